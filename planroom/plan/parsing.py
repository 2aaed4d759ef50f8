"""The format of plan.json: a plan's own fields, and for other tools the contract that its spec compiles to."""

import hashlib
import json
from collections import Counter
from typing import Any

from pydantic import Field, TypeAdapter, ValidationError
from pydantic_core import to_json

from planroom import __version__
from planroom.errors import UsageError
from planroom.plan.model import FORMAT, Plan
from planroom.spec.base import Id, Part
from planroom.spec.contract import Accounts, Case, Endpoint, Entity, RefusalKind, Relation
from planroom.spec.numbering import Numbering
from planroom.text import shorten

_DIGEST = "compiled_digest"


class Unusable(ValueError):
    """Says what is wrong with a plan's data."""


class CompiledEdit(Unusable):
    def __init__(self, what: str, line: int) -> None:
        super().__init__(f"{what} was edited, but it is compiled from the spec")
        self.line = line


class CompiledParts(Part):
    accounts: Accounts | None = None
    refusals: list[RefusalKind] = []
    entities: list[Entity] = []
    relations: list[Relation] = []
    endpoints: list[Endpoint] = []
    tests: list[Case] = Field(default=[], description="The written ones, and then the standard scenarios.")


def refuse_newer(version: object, name: str) -> None:
    if isinstance(version, int) and version > FORMAT:
        raise UsageError(
            f"{name} has format {version}, but Planroom {__version__} reads up to format {FORMAT}. Upgrade Planroom."
        )


def explain(error: ValidationError) -> str:
    """The fields at fault, each with its value."""
    problems = []
    for problem in error.errors()[:4]:
        where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]).lstrip(".")
        what = {"extra_forbidden": "is not a known field", "missing": "is missing"}.get(problem["type"])
        what = what or f"= {shorten(repr(problem['input']), 40)}: {problem['msg'].removeprefix('Value error, ')}"
        problems.append(f"{shorten(where, 80) or 'the top level'} {what}")
    return "; ".join(problems)


def _compiled_parts(plan: Plan) -> dict[str, Any]:
    parts = {name: getattr(plan.contract, name) for name in CompiledParts.model_fields} | {"tests": plan.tests()}
    return CompiledParts.model_validate(parts).model_dump(mode="json")


def _digest(parts: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def plan_data(plan: Plan) -> dict[str, Any]:
    """What plan.json holds."""
    parts = _compiled_parts(plan)
    return plan.model_dump(mode="json") | parts | {_DIGEST: _digest(parts)}


def plan_json(plan: Plan) -> str:
    return to_json(plan_data(plan), indent=2).decode() + "\n"


def file_schema() -> dict[str, Any]:
    schema, compiled = Plan.model_json_schema(), CompiledParts.model_json_schema()
    digest = {"type": "string", "description": "Of the compiled parts, so that an edit to them is noticed."}
    for name, described in (compiled["properties"] | {_DIGEST: digest}).items():
        schema["properties"][name] = described | {"readOnly": True}
    schema["$defs"] = dict(sorted((schema["$defs"] | compiled["$defs"]).items()))
    return schema | {"description": "A plan. What is marked readOnly is compiled from its spec."}


def plan_of(data: object) -> Plan:
    """The plan in a plan.json. Raises Unusable or ValidationError for anything in it that would not take effect."""
    if not isinstance(data, dict):
        return Plan.model_validate(data)
    compiled = {name: data[name] for name in CompiledParts.model_fields if name in data}
    plan = Plan.model_validate({name: value for name, value in data.items() if name not in (*compiled, _DIGEST)})
    _take_in_ids(plan)
    _refuse_overruled_asks(plan, data.get("asks", []))
    # The digest tells what was written from what was edited, even once the spec or the compiler has changed.
    if compiled and _digest(compiled) != data.get(_DIGEST) and (difference := _first_difference(plan, compiled)):
        raise CompiledEdit(*difference)
    return plan


def _take_in_ids(plan: Plan) -> None:
    for key, uses in Counter(plan.ids.values()).items():
        try:
            TypeAdapter(Id).validate_python(key)
        except ValidationError:
            raise Unusable(f'ids holds "{shorten(key, 40)}", which is no ID') from None
        if uses > 1:
            raise Unusable(f"ids gives {key} to {uses} names")
        for prefix in Numbering.PREFIXES:
            if key.startswith(prefix) and (number := key.removeprefix(prefix)).isdigit():
                plan.last_ids[prefix] = max(plan.last_ids.get(prefix, 0), int(number))


def _refuse_overruled_asks(plan: Plan, given: list[dict[str, Any]]) -> None:
    for ask, written in zip(plan.asks, given, strict=True):
        for name, cause in (("fate", "kind"), ("priority", "optional")):
            if written.get(name, getattr(ask, name)) != getattr(ask, name):
                raise Unusable(f'{ask.id} cannot have the {name} "{written[name]}" unless its `{cause}` changes too')


def _line_of(plan: Plan, section: str, item: dict[str, Any]) -> int:
    if section == "relations":
        return next(table.line for table in plan.contract.entities if table.id == item["target"])
    name = "accounts()" if section == "accounts" else item.get("declaration") or item.get("name")
    return item.get("line") or next((each.line for each in plan.declarations() if each.name == name), 0)


def _first_difference(plan: Plan, given: dict[str, Any]) -> tuple[str, int] | None:
    """What differs from the spec, and the line that it comes from, if there is one."""
    for section, own in _compiled_parts(plan).items():
        theirs = given.get(section)
        if theirs == own:
            continue
        if not isinstance(own, list):
            return section, _line_of(plan, section, {})
        for item in own:
            if not isinstance(theirs, list) or item not in theirs:
                return f"{item.get('id') or item['name']} in {section}", _line_of(plan, section, item)
        return section, 0
    return None
