"""Whether a value has a type, and is within a field's limits."""

import math
import operator
import re
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from functools import cache
from itertools import product
from typing import Annotated, Any
from uuid import UUID

from pydantic import AllowInfNan, JsonValue, StrictBool, StrictFloat, StrictInt, TypeAdapter

from planroom.spec.contract import Contract, Entity, Value
from planroom.spec.limits import BOUNDS, LIMITS
from planroom.spec.references import BYTES, LENGTH, marked, referred
from planroom.spec.types import MORE, NOTHING, NUMBERS, OPTIONAL, Type, type_of

_SCALARS: dict[str, Any] = {
    "bool": StrictBool,
    "int": StrictInt,
    "float": Annotated[StrictFloat, AllowInfNan(False)],
    "decimal": Decimal,
    "uuid": UUID,
    "date": date,
    "datetime": datetime,
}
# Pydantic would take a number for a time, and a midnight for a date. Its addresses are stricter than the spec's.
_SHAPES = {"date": r"\d{4}-\d\d-\d\d", "datetime": r"\d{4}-[^z]+", "email": r"[^@]+@.+", "url": r"[^:]+://.+"}
_BOUNDS = {"above": operator.gt, "minimum": operator.ge, "below": operator.lt, "maximum": operator.le}


@cache
def _validator(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(_SCALARS[name])


def _is_scalar(value: JsonValue, name: str) -> bool:
    if isinstance(value, dict | list):
        return name in ("bytes", "upload", "file") and marked(value, BYTES)
    if name in _SHAPES and not (isinstance(value, str) and re.fullmatch(_SHAPES[name], value, re.DOTALL)):
        return False
    return _validator(name).validator.isinstance_python(value) if name in _SCALARS else isinstance(value, str)


def has_type(contract: Contract, value: JsonValue, kind: Type, *, whole: bool = False) -> bool:
    """Unless it has to be `whole`, a record may leave fields out. A reference has any type here."""
    if kind.name in ("any", "callable", "self") or referred(value) or marked(value, LENGTH):
        return True
    if value is None:
        return kind.name in (NOTHING, OPTIONAL)
    if kind.limits:
        return is_allowed(value, as_field(kind)) and has_type(contract, value, kind.unlimited, whole=whole)
    return _has_shape(contract, value, kind, whole=whole)


def _has_shape(contract: Contract, value: JsonValue, kind: Type, *, whole: bool) -> bool:
    def fits(entry: JsonValue, inner: Type) -> bool:
        return has_type(contract, entry, inner, whole=whole)

    match kind.name, value:
        case "optional", _:
            return fits(value, kind.entry)
        case "one_of", _:
            return any(fits(value, each) for each in kind.arguments)
        case "literal", _:
            return value in kind.values and not isinstance(value, bool)
        case "tuple", list(entries) if kind.entry.name != MORE:
            return len(entries) == len(kind.arguments) and all(map(fits, entries, kind.arguments))
        case "list" | "stream" | "tuple", list(entries):
            return all(fits(entry, kind.arguments[0]) for entry in entries)
        case "dict", dict(entries):
            return all(fits(entry, kind.entry) for entry in entries.values())
    if record := contract.record(kind.name):
        return isinstance(value, dict) and _is_record(contract, value, record, whole=whole)
    return not kind.arguments and kind.name != NOTHING and _is_scalar(value, kind.name)


def _is_record(contract: Contract, value: dict[str, JsonValue], record: Entity, *, whole: bool) -> bool:
    if whole and any(each.is_needed and each.name not in value for each in record.columns):
        return False
    for name, entry in value.items():
        column = record.column(name)
        if not column or not has_type(contract, entry, field_type(column), whole=whole):
            return False
    return True


def field_type(field: Value) -> Type:
    """With its allowed values, and its None."""
    kind = Type("literal", values=tuple(field.values)) if field.values else type_of(field.type)
    nullable = getattr(field, "nullable", None)
    return Type(OPTIONAL, (kind,)) if nullable or (nullable is None and not field.required) else kind


def as_field(kind: Type, name: str = "entry") -> Value:
    """One that has the type's limits."""
    limits: dict[str, Any] = {BOUNDS.get(option, option): limit for option, limit in kind.limits}
    base = type(kind.values[0]).__name__ if kind.values else str(kind.unlimited)
    return Value(name=name, type=base, values=list(kind.values), **limits)


def limits_of(field: Value) -> dict[str, Any]:
    """By their option of Field."""
    found = {option: getattr(field, BOUNDS.get(option, option)) for option in LIMITS}
    return {
        option: limit for option, limit in found.items() if limit is not None and limit is not False and limit != ""
    }


def is_allowed(value: JsonValue, field: Value) -> bool:
    """For a value of the right type. A pattern is not tried, since matching one can take any length of time."""
    if referred(value) or value is None or marked(value, LENGTH):
        return True
    if field.values and value not in field.values:
        return False
    if field.unique_items and isinstance(value, list) and len(set(map(repr, value))) < len(value):
        return False
    if field.type in NUMBERS and _is_scalar(value, "decimal"):
        number: Any = Decimal(str(value))
        if field.multiple_of and Fraction(number) % Fraction(str(field.multiple_of)):
            return False
        bounds = ((holds, getattr(field, name)) for name, holds in _BOUNDS.items())
        return all(bound is None or holds(number, Decimal(str(bound))) for holds, bound in bounds)
    if isinstance(value, str | list | dict) and field.type != "upload" and not marked(value, BYTES):
        return (field.min_length or 0) <= len(value) <= (math.inf if field.max_length is None else field.max_length)
    return True


def limits_text(field: Value) -> str:
    """As Field(…) gives them."""
    return ", ".join(f"{name}={limit}" for name, limit in limits_of(field).items() if name not in ("pattern", "format"))


def leaves_no_value(field: Value) -> bool:
    for low, high in product(("above", "minimum"), ("below", "maximum")):
        least, most = getattr(field, low), getattr(field, high)
        if None not in (least, most) and (least > most or (least == most and (low, high) != ("minimum", "maximum"))):
            return True
    return field.max_length is not None and max(field.min_length or 0, 0) > field.max_length


def breaks_ordering(entity: Entity, arguments: dict[str, JsonValue]) -> bool:
    for pair in entity.orderings:
        column = entity.column(pair.first)
        try:
            first, second = (_comparable(arguments[name], column) for name in (pair.first, pair.second))
            if first > second or (first == second and not pair.may_equal):
                return True
        except (KeyError, TypeError, ValueError, ArithmeticError):
            continue
    return False


def _comparable(value: Any, column: Value | None) -> Any:
    if column and column.type == "datetime":
        return datetime.fromisoformat(value)
    return Decimal(str(value)) if column and column.type in NUMBERS else value
