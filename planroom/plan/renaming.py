"""Gives a table or an operation the user's new name, in the spec and in the team's sentences."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from planroom.errors import UsageError
from planroom.plan.model import SECTIONS, Plan
from planroom.plan.names import class_name, identifier
from planroom.plan.spec_text import in_a_sentence, renamed
from planroom.spec.compiler import Compilation
from planroom.spec.names import dashed, plural, snake
from planroom.spec.numbering import prefix_of

_SECTIONS = [section for section in SECTIONS.values() if section not in ("asks", "stack")]
_REWRITTEN = (*_SECTIONS, "summary", "approach", "test_strategy", "acceptance", "assumptions")
_NOT_WORDS = "id origin kind priority change by concern language operations operation code action surface topic".split()


def _words(pairs: dict[str, str]) -> re.Pattern[str]:
    """Whole words, and whole parts of an identifier."""
    words = "|".join(map(re.escape, sorted(pairs, key=len, reverse=True)))
    return re.compile(rf"(?<![^\W_])(?:{words})(?![^\W_])")


def _swapped(value: Any, swap: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: each if key in _NOT_WORDS else _swapped(each, swap) for key, each in value.items()}
    if isinstance(value, list):
        return [_swapped(each, swap) for each in value]
    return swap(value) if isinstance(value, str) else value


def _rename_in_sentences(plan: Plan, pattern: re.Pattern[str], pairs: dict[str, str]) -> None:
    def swap(text: str) -> str:
        return pattern.sub(lambda found: in_a_sentence(found, pairs[found[0]]), text)

    for snippet in plan.snippets:
        snippet.code = pattern.sub(lambda found: pairs[found[0]], snippet.code)
    data = plan.model_dump()
    data |= {name: _swapped(data[name], swap) for name in _REWRITTEN}
    vars(plan).update(vars(Plan.model_validate(data)))


def _ids(compilation: Compilation) -> Iterator[str]:
    """In the order of the text, which a new name does not change."""
    yield from (compilation.numbering.id_of(prefix_of(piece.kind), piece.name) for piece in compilation.pieces)
    yield from (item.id for item in (*compilation.contract.items(), *compilation.contract.relations))


def _faults(compilation: Compilation) -> list[str]:
    return [each.message for each in compilation.findings if each.severity == "error"]


def _rename_in_spec(plan: Plan, old: str, pattern: re.Pattern[str], pairs: dict[str, str]) -> None:
    """Everything keeps its ID, its links and its task."""
    spec = renamed(plan.spec, pattern, pairs)
    before, after = plan.compilation, Plan(idea="", spec=spec).compilation
    new_ids, old_ids = list(_ids(after)), list(_ids(before))
    if len(_faults(after)) > len(_faults(before)) or len(new_ids) != len(old_ids):
        reason = next((each for each in _faults(after) if each not in _faults(before)), "Two names would clash.")
        raise UsageError(f"{old} cannot be given that name. {reason} Choose another, or edit spec.py.")
    for was, now in zip(before.pieces, after.pieces, strict=True):
        if was.name in plan.given and was.text != now.text:
            raise UsageError(f"That would change {was.name}, which was given with --spec. Edit spec.py instead.")
    kept = dict(zip(new_ids, old_ids, strict=True))
    names = {was.name: now.name for was, now in zip(before.pieces, after.pieces, strict=True)}
    pairs_of_operations = zip(before.contract.endpoints, after.contract.endpoints, strict=True)
    operations = {was.operation: now.operation for was, now in pairs_of_operations}
    plan.spec, plan.links = spec, {names.get(name, name): served for name, served in plan.links.items()}
    plan.ids = {name: key for name, key in plan.ids.items() if key not in kept.values()}
    plan.ids |= {name: kept[key] for name, key in after.numbering.ids.items() if key in kept}
    for task in plan.tasks:
        task.operations = [operations.get(name, name) for name in task.operations]
    for snippet in plan.snippets:
        snippet.operation = operations.get(snippet.operation, snippet.operation)


def _new_name(plan: Plan, typed: str, shape: Callable[[str], str]) -> str:
    plain = identifier(typed, "")
    name = shape(plain)
    if not plain or plain.startswith("_"):
        raise UsageError(f'"{typed}" cannot be a name in the spec. Use Latin letters, and no keyword of Python.')
    if plan.contract.record(name) or plan.contract.operation(name):
        raise UsageError(f"The spec has {name} already. Choose another name.")
    return name


def rename_entity(plan: Plan, old: str, typed: str) -> None:
    new = _new_name(plan, typed, class_name)
    pairs = {}
    for number in (plural, snake):
        for shape in (lambda name: name.replace("_", " "), dashed, str, class_name):
            pairs[shape(number(old))] = shape(number(new))
    pairs[old] = new
    _rename_in_spec(plan, old, _words(pairs), pairs)
    _rename_in_sentences(plan, _words(pairs), pairs)


def rename_operation(plan: Plan, old: str, typed: str) -> None:
    """A plain word, such as `book` or `cancel`, only where it is called."""
    new, operation = _new_name(plan, typed, str), plan.contract.operation(old)
    if not operation or operation.declaration != old:
        raise UsageError(f"{old} is not a function of its own. Write it in spec.py under the name that you want.")
    pattern = re.compile(rf"\b{re.escape(old)}" + (r"\b" if "_" in old else r"(?=\()"))
    _rename_in_spec(plan, old, pattern, {old: new})
    _rename_in_sentences(plan, pattern, {old: new})
