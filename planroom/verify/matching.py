"""Whether a result is the one that a scenario expects."""

import math
from datetime import UTC, date, datetime
from typing import Any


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


def equals(actual: Any, expected: Any) -> bool:
    """Numbers need agree only to six places."""
    if isinstance(expected, dict):
        return isinstance(actual, dict) and actual.keys() == expected.keys() and has_fields(actual, expected)
    if isinstance(expected, list):
        return isinstance(actual, list) and len(actual) == len(expected) and all(map(equals, actual, expected))
    if isinstance(expected, bool) or isinstance(actual, bool):
        return actual is expected
    if isinstance(expected, int | float) and isinstance(actual, int | float):
        return actual == expected or (abs(actual) < 1e300 and math.isclose(actual, expected, abs_tol=1e-6))
    return bool(_moment(actual) == _moment(expected))


def has_fields(record: Any, fields: dict[str, Any]) -> bool:
    """The record may have others too."""
    return isinstance(record, dict) and all(name in record and equals(record[name], fields[name]) for name in fields)


def includes(entries: Any, entry: Any) -> bool:
    fits = has_fields if isinstance(entry, dict) else equals
    return isinstance(entries, list) and any(fits(each, entry) for each in entries)


def same_records(records: Any, expected: list[dict[str, Any]]) -> bool:
    """In any order."""
    if not isinstance(records, list):
        return False
    left = list(records)
    for fields in expected:
        found = next((record for record in left if has_fields(record, fields)), None)
        if found is None:
            return False
        left.remove(found)
    return not left
