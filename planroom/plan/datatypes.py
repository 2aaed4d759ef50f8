"""The types of the contract, and whether a value has one."""

import math
from collections.abc import Sequence
from datetime import date, datetime

from pydantic import JsonValue

from planroom.plan.contract import Value, referred

SCALARS = ("str", "int", "float", "bool", "date", "datetime", "path")
NOTHING, REDIRECT = "none", "redirect"
_CONTAINERS = {"list[": "list", "stream[": "stream", "dict[str, ": "dict"}


def split_type(name: str) -> tuple[str, str]:
    """("list", "Task") for "list[Task]", and ("", "int") for "int"."""
    for opening, container in _CONTAINERS.items():
        if name.startswith(opening) and name.endswith("]"):
            return container, name[len(opening) : -1]
    return "", name


def is_known(name: str, fields: Sequence[Value] = ()) -> bool:
    """`fields` describe the record that the type may name."""
    container, inner = split_type(name)
    if container:
        return is_known(inner, fields)
    return name in (*SCALARS, NOTHING, REDIRECT) or (name[:1].isupper() and bool(fields))


def _is_scalar(value: JsonValue, name: str) -> bool:
    if name == "bool" or isinstance(value, bool):
        return name == "bool" and isinstance(value, bool)
    if name == "int":
        return isinstance(value, int)
    if name == "float":
        return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    if not isinstance(value, str):
        return False
    try:
        if name in ("date", "datetime"):
            (date if name == "date" else datetime).fromisoformat(value)
    except ValueError:
        return False
    return True


def has_type(value: JsonValue, name: str, fields: Sequence[Value] = ()) -> bool:
    """A record may leave fields out. A reference has any type here; the scenario's check follows it."""
    if referred(value):
        return True
    container, inner = split_type(name)
    if container == "dict":
        return isinstance(value, dict) and all(has_type(entry, inner, fields) for entry in value.values())
    if container:
        return isinstance(value, list) and all(has_type(entry, inner, fields) for entry in value)
    if name == NOTHING:
        return value is None
    if name in (*SCALARS, REDIRECT):
        return _is_scalar(value, name)
    known = {field.name: field for field in fields}
    return isinstance(value, dict) and all(
        key in known and (has_type(entry, known[key].type) or (entry is None and not known[key].required))
        for key, entry in value.items()
    )


def is_allowed(value: JsonValue, field: Value) -> bool:
    """Whether a value of the right type is also within the field's limits."""
    if isinstance(value, str):
        return (not field.values or value in field.values) and len(value) >= (field.min_length or 0)
    if not isinstance(value, int | float):
        return True
    too_low = (field.above is not None and value <= field.above) or (
        field.minimum is not None and value < field.minimum
    )
    return not too_low and (field.maximum is None or value <= field.maximum)
