"""Gives a table or an operation the user's new name, in the spec and in the team's sentences."""

import re
from collections.abc import Callable
from typing import Any

from planroom.errors import UsageError
from planroom.plan.model import SECTIONS, Plan
from planroom.plan.names import class_name, identifier
from planroom.spec.names import dashed, plural, snake

Swap = Callable[[str], str]
_REWRITTEN = (*(set(SECTIONS.values()) - {"asks"}), "summary", "approach", "acceptance", "assumptions", "spec")
_NOT_WORDS = ("id", "origin", "kind", "priority", "change", "by", "concern", "language")


def _swapper(pairs: dict[str, str]) -> Swap:
    """Replaces whole words, and whole parts of an identifier."""
    words = "|".join(map(re.escape, sorted(pairs, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![^\W_])(?:{words})(?![^\W_])")
    return lambda text: pattern.sub(lambda found: pairs[found[0]], text)


def _swapped(value: Any, swap: Swap) -> Any:
    if isinstance(value, dict):
        return {key: each if key in _NOT_WORDS else _swapped(each, swap) for key, each in value.items()}
    if isinstance(value, list):
        return [_swapped(each, swap) for each in value]
    return swap(value) if isinstance(value, str) else value


def _rename(plan: Plan, pairs: dict[str, str]) -> None:
    swap, data = _swapper(pairs), plan.model_dump()
    data |= {name: _swapped(data[name], swap) for name in _REWRITTEN}
    data["links"] = {swap(name): served for name, served in plan.links.items()}
    data["ids"] = plan.ids | {swap(name): key for name, key in plan.ids.items() if swap(name) != name}
    data["ids"] = {name: key for name, key in data["ids"].items() if swap(name) == name or name not in plan.ids}
    vars(plan).update(vars(Plan.model_validate(data)))


def _new_name(plan: Plan, typed: str, shape: Callable[[str], str]) -> str:
    name = shape(identifier(typed, ""))
    if not name or name.startswith("_"):
        raise UsageError(f'"{typed}" cannot be a name in the spec. Use Latin letters, and no keyword of Python.')
    if plan.contract.record(name) or plan.contract.operation(name):
        raise UsageError(f"The spec has a {name} already. Choose another name.")
    return name


def rename_entity(plan: Plan, old: str, typed: str) -> None:
    new = _new_name(plan, typed, class_name)
    pairs = {}
    for number in (plural, snake):
        for shape in (lambda name: name.replace("_", " "), dashed, str, class_name):
            pairs[shape(number(old))] = shape(number(new))
    _rename(plan, pairs | {old: new})


def rename_operation(plan: Plan, old: str, typed: str) -> None:
    """Only where it stands as code, since an operation may be called `book` or `cancel`."""
    new, operation = _new_name(plan, typed, str), plan.contract.operation(old)
    if not operation or operation.declaration != old:
        raise UsageError(f"{old} has its name by a convention. Write it out in spec.py under the name that you want.")
    plan.spec = re.sub(rf"\b{re.escape(old)}(?=\()", new, plan.spec)
    plan.links = {new if name == old else name: served for name, served in plan.links.items()}
    plan.ids = {f"API-{new}" if name == f"API-{old}" else name: key for name, key in plan.ids.items()}
    for task in plan.tasks:
        task.operations = [new if name == old else name for name in task.operations]
    if "_" in old:
        _rename(plan, {old: new})
