"""An old name, type or field as the spec's. What the notation would refuse is kept in the field's description."""

import keyword
import re
import unicodedata
from collections.abc import Container, Mapping
from typing import Any

from planroom.runs.migration import old
from planroom.spec.contract import Contract, Value
from planroom.spec.fields import key_name
from planroom.spec.types import type_of
from planroom.spec.values import field_type, has_type, is_allowed

_SCALARS = ("str", "int", "float", "bool", "date", "datetime", "path", "none", "redirect")
_CONTAINERS = re.compile(r"((?:list\[|stream\[|dict\[str, ){0,16})(.*?)(\]*)")
_BOUNDS = ("above", "minimum", "maximum")


def python_name(name: str) -> str:
    name = "".join(char if f"_{char}".isidentifier() else "_" for char in unicodedata.normalize("NFKC", name))
    if keyword.iskeyword(name):
        return f"{name}_"
    return name if name.isidentifier() else f"_{name}"


def free_name(name: str, taken: Container[str]) -> str:
    found, number = name, 1
    while found in taken:
        found = f"{name}_{(number := number + 1)}"
    return found


def innermost(kind: str) -> str:
    """Task, for list[Task]."""
    parts = _CONTAINERS.fullmatch(kind)
    return parts[2] if parts and parts[1].count("[") == len(parts[3]) else kind


def new_type(kind: str, records: Mapping[str, str]) -> str:
    """`records` has today's name for each record that it may name. It is "any" if there is no such type."""
    inner = innermost(kind)
    name = inner if inner in _SCALARS else records.get(inner)
    if not name:
        return "any"
    before, _, after = kind.rpartition(inner)
    return before + name + after


def _limits(field: old.Value, kind: str) -> dict[str, Any]:
    """Those that apply to its type."""
    found: dict[str, Any] = {}
    for name in _BOUNDS if kind in ("int", "float") else ():
        bound = getattr(field, name)
        found[name] = int(bound) if bound is not None and bound.is_integer() else bound
    if kind in ("str", "path"):
        found["min_length"] = field.min_length
    if kind == "str":
        found["values"] = field.values
    elif kind == "int" and all(re.fullmatch(r"-?[0-9]{1,18}", value) for value in field.values):
        found["values"] = [int(value) for value in field.values]
    return found


def value_of(field: old.Value, *, is_key: bool = False) -> dict[str, Any]:
    """The fields of today's Value. With `is_key`, its name has to end in _id."""
    kind, name = new_type(field.type, {}), python_name(field.name)
    name = key_name(name) if is_key else name
    found = {"name": name, "alias": field.name if name != field.name else "", "type": kind, "required": field.required}
    found |= _limits(field, type_of(kind).name)
    value = Value.model_validate(found)
    for option in ("default", "sample"):
        given = getattr(field, option, None)
        if has_type(Contract(), given, field_type(value)) and is_allowed(given, value):
            found[option] = given
    options = ("values", *_BOUNDS, "min_length", "default", "sample")
    unfit = ["type"] * (kind == "any") + [option for option in options if option not in found]
    said = [f"{option}: {given}" for option in unfit if (given := getattr(field, option, None)) not in (None, [])]
    return found | {"description": "; ".join(said)}
