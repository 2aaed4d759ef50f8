"""Makes values that a field allows."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from string import ascii_lowercase
from uuid import UUID

from pydantic import JsonValue
from pydantic_core import SchemaError, SchemaValidator, core_schema

from planroom.spec.contract import Contract, Value
from planroom.spec.references import BYTES, referred
from planroom.spec.standard_cases.patterns import matching_text
from planroom.spec.types import NUMBERS, TEXTS, UNION, Type, type_of
from planroom.spec.values import as_field, has_type, is_allowed

# What stands where a key must name no record.
UNKNOWN_KEYS: tuple[JsonValue, ...] = (999_999_999, "no-such-key", "00000000-0000-4000-8000-000000000000")
_FIRST_MOMENT = datetime(2040, 5, 1, 9)
_LONGEST, _MOST_ENTRIES, _DEEPEST, _MOST_DAYS = 1000, 10, 3, 100_000


class CannotTell(Exception):
    """The spec does not say enough to be sure of a scenario."""


@lru_cache(maxsize=1024)
def matcher_of(pattern: str) -> SchemaValidator | None:
    """Pydantic's engine takes linear time, which Python's does not. It has no look-around."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern))
    except SchemaError:
        return None


def is_valid(contract: Contract, value: JsonValue, field: Value) -> bool:
    if not has_type(contract, value, type_of(field.type), whole=True) or not is_allowed(value, field):
        return False
    if not field.pattern or value in (field.sample, field.default):
        return True
    matcher = matcher_of(field.pattern)
    return bool(matcher and matcher.isinstance_python(value))


def valid_value(contract: Contract, field: Value, number: int = 0, depth: int = 0) -> JsonValue:
    """A higher `number` gives another, and a later or larger one, where the limits allow."""
    for candidate in _candidates(contract, field, number, depth):
        if candidate is not None and is_valid(contract, candidate, field):
            return candidate
    raise CannotTell


def _candidates(contract: Contract, field: Value, number: int, depth: int) -> Iterator[JsonValue]:
    if field.sample is not None:
        yield from _varied(field, number) if number else [field.sample]
    kind = type_of(field.type)
    if field.values:
        yield field.values[number % len(field.values)]
    elif kind.name in NUMBERS:
        yield from (as_number(each, kind.name) for each in _numbers(field, number))
    elif kind.name == UNION:
        for each in kind.arguments if depth < _DEEPEST else ():
            with suppress(CannotTell):
                yield valid_value(contract, as_field(each, field.name), number, depth + 1)
    elif field.format and kind.name == "str":
        yield None  # nothing here knows what that format takes
    elif kind.name in (*TEXTS, "any"):
        yield from _texts(field, number)
        if field.pattern:
            yield from (matching_text(field.pattern, number, size) for size in (3, 1, field.min_length or 0))
    elif kind.arguments or kind.is_record:
        yield _compound(contract, field, number, depth + 1)
    else:
        yield _plain(kind.name, number)
    yield from (field.sample, field.default)


def _varied(field: Value, number: int) -> Iterator[JsonValue]:
    """Values like the field's example."""
    sample = field.sample
    if field.values or not isinstance(sample, str | int | float) or isinstance(sample, bool):
        return
    try:
        if field.type in NUMBERS:
            yield as_number(Decimal(str(sample)) + number, field.type)
        elif field.type in ("date", "datetime"):  # whole weeks keep the weekday
            day = date.fromisoformat(str(sample)[:10]) + timedelta(weeks=number % _MOST_DAYS)
            yield day.isoformat() + str(sample)[10:]
        elif field.type in TEXTS:
            text = str(sample)[:_LONGEST]
            counted = re.sub(r"[0-9]{1,9}(?=[^0-9]*$)", lambda found: _counted_on(found[0], number), text)
            yield from [counted] if counted != text else []  # a code keeps its length
            yield f"{number}{sample}" if "@" in text else f"{sample}-{number + 1}"
    except (ValueError, ArithmeticError):
        return


def _counted_on(digits: str, number: int) -> str:
    return str(int(digits) + number).zfill(len(digits))[-len(digits) :]


def as_number(value: Decimal, kind: str) -> JsonValue:
    if kind == "decimal":
        return f"{value:f}"
    return int(value) if kind == "int" else float(value)


def bounds_of(field: Value) -> tuple[Decimal | None, Decimal | None]:
    lows = [Decimal(str(each)) for each in (field.minimum, field.above) if each is not None]
    highs = [Decimal(str(each)) for each in (field.maximum, field.below) if each is not None]
    return max(lows, default=None), min(highs, default=None)


def _numbers(field: Value, number: int) -> Iterator[Decimal]:
    low, high = bounds_of(field)
    if low is None or low < 1:
        yield Decimal(1 + number)
    if low is not None:
        yield low + number + (low != field.minimum)
    if low is not None and high is not None:
        yield from (high - (high - low) / (number + 2), high, low)
    elif high is not None:
        yield high - number - 1


def _letters(number: int) -> str:
    return "".join(ascii_lowercase[int(digit)] for digit in str(number))


def _texts(field: Value, number: int) -> Iterator[str]:
    """Several spellings, in the hope that a pattern takes one."""
    word = re.sub("[^a-z]", "", field.name.lower()) or "text"
    forms = {"email": "{}@example.com", "url": "https://example.com/{}", "path": "{}.txt"}
    form = forms.get("email" if field.name == "email" else field.type, "{}")
    around = len(form) - 2
    shortest = min((field.min_length or 0) - around, _LONGEST)
    longest = _LONGEST if field.max_length is None else max(field.max_length - around, 0)
    lettered = word + _letters(number)
    for text in (f"{word}-{number + 1}", f"{word}{number + 1}", lettered, lettered.upper(), str(number + 1)):
        padded = text.rjust(shortest, text[0])
        yield form.format(padded[max(len(padded) - longest, 0) :].lstrip("-"))


def _plain(kind: str, number: int) -> JsonValue:
    moment = _FIRST_MOMENT + timedelta(days=number % _MOST_DAYS)
    values: dict[str, JsonValue] = {
        "bool": number % 2 == 0,
        "date": moment.date().isoformat(),
        "datetime": f"{moment.isoformat()}Z",
        "uuid": str(UUID(int=number + 1, version=4)),
        "upload": {BYTES: f"sample {number + 1}\n".encode().hex()},
    }
    return values.get(kind)


def _compound(contract: Contract, field: Value, number: int, depth: int) -> JsonValue:
    kind, size = type_of(field.type), field.min_length or int(field.max_length != 0)
    record = contract.record(kind.name)
    if depth > _DEEPEST or size > _MOST_ENTRIES:
        return None
    try:
        if record and record.kind == "value":
            needed = [each for each in record.columns if each.is_needed]
            return {each.name: valid_value(contract, each, number, depth) for each in needed}
        if kind.name not in ("list", "dict"):
            return None
        entry = entry_field(field.name, kind.entry.bare)
        entries = [valid_value(contract, entry, number + place, depth) for place in range(size)]
    except CannotTell:
        return [] if kind.name == "list" else None
    return entries if kind.name == "list" else {f"key{place + 1}": each for place, each in enumerate(entries)}


def entry_field(name: str, kind: Type) -> Value:
    return as_field(kind, name) if kind.limits else Value(name=name, type=str(kind), values=list(kind.values))


def value_like(contract: Contract, field: Value, value: JsonValue, number: int) -> JsonValue:
    """Another than `value`, and as near to it as can be, since a rule that allows one is likely to allow both."""
    near = field if value is None or referred(value) else field.model_copy(update={"sample": value})
    for each in range(number, number + 3):
        if (found := valid_value(contract, near, each)) != value:
            return found
    raise CannotTell


def unknown_key(contract: Contract, key: Value) -> JsonValue:
    for candidate in UNKNOWN_KEYS:
        if is_valid(contract, candidate, key):
            return candidate
    raise CannotTell
