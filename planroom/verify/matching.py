"""Whether an assertion holds. Scaffolded projects get a copy, so it imports only the standard library."""

import math
import operator
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

_ORDERS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Record(dict[str, Any]):
    """It equals a plain dict that gives only some of its fields."""


class Email(str):
    """It may come back in lower case."""


def _moment(value: Any) -> Any:
    """A date or a time is the same however it is written. One with no zone is taken as UTC."""
    if isinstance(value, date):
        value = value.isoformat()
    if not isinstance(value, str) or "T" not in value or value[4:5] != "-":
        return value
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        return value
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _as_bytes(value: Any) -> Any:
    return value.encode("utf-8", "surrogateescape") if isinstance(value, str) else value


def _comparable(one: Any, other: Any) -> tuple[Any, ...]:
    if isinstance(one, bytes) or isinstance(other, bytes):  # a file's content is read as text
        return _as_bytes(one), _as_bytes(other)
    if isinstance(one, Email) or isinstance(other, Email):
        return tuple(each.lower() if isinstance(each, str) else each for each in (one, other))
    if not isinstance(one, Decimal) and not isinstance(other, Decimal):
        return _moment(one), _moment(other)
    try:
        return Decimal(str(one)), Decimal(str(other))
    except ArithmeticError:
        return one, other


def equals(one: Any, other: Any) -> bool:
    """Floats need agree only to six places."""
    if isinstance(one, dict) and isinstance(other, dict):
        whole, given = (other, one) if isinstance(other, Record) else (one, other)
        return has_fields(whole, given) and (isinstance(whole, Record) or len(whole) == len(given))
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(equals, one, other))
    if isinstance(one, bool) or isinstance(other, bool):
        return one is other
    if {type(one), type(other)} in ({float}, {int, float}):
        return one == other or (max(abs(one), abs(other)) < 1e300 and math.isclose(one, other, abs_tol=1e-6))
    return bool(operator.eq(*_comparable(one, other)))


def has_fields(record: Any, fields: dict[str, Any]) -> bool:
    """The record may have others too."""
    return isinstance(record, dict) and all(name in record and equals(record[name], fields[name]) for name in fields)


def includes(whole: Any, entry: Any) -> bool:
    """Raises TypeError for something that cannot hold the entry."""
    if not isinstance(whole, list):
        return _as_bytes(entry) in _as_bytes(whole) if isinstance(entry, bytes) else entry in whole
    fits = has_fields if isinstance(entry, dict) else equals
    return any(fits(each, entry) for each in whole)


def holds(left: Any, test: str, right: Any = None) -> bool:
    """Values that cannot be compared in this way fail it, and its opposite too."""
    try:
        if test in ("==", "!="):
            return equals(left, right) == (test == "==")
        if test in ("in", "not in"):
            return includes(right, left) == (test == "in")
        if test in _ORDERS:
            return bool(_ORDERS[test](*_comparable(left, right)))
    except (TypeError, ArithmeticError):
        return False
    return bool(left) == (test == "is true")
