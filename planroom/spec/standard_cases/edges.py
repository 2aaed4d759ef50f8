"""The values on either side of an input's limits, and those that programs often get wrong."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal

from pydantic import JsonValue

from planroom.spec.contract import Contract, Value
from planroom.spec.standard_cases.samples import CannotTell, as_number, entry_field, is_valid, matcher_of, valid_value
from planroom.spec.types import NUMBERS, TEXTS, type_of

_LONGEST, _MOST_ENTRIES, _MOST_CHOICES = 20_000, 100, 8
_WIDE = "𠮷"  # one character, in four bytes or two UTF-16 units
_AWKWARD: dict[str, list[JsonValue]] = {
    "str": ['Zoë\'s "naïve" <b> & 100% 日本', " O'B  é ", ""],
    "int": [0],
    "float": [2.75],
    "decimal": ["19.99", "2.125"],
    "datetime": ["2040-05-01T23:30:15-04:00", "2040-05-03T23:30:15"],
    "date": ["2040-02-29"],
}
# No spelling of these types, even to a lenient reader.
_MISSPELT: dict[str, list[JsonValue]] = {
    "int": ["3 or so", 1.5],
    "float": ["3 or so"],
    "decimal": ["3 or so", "NaN"],
    "date": ["soon", "2040-02-30"],
    "datetime": ["soon", "2040-02-30T09:00:00Z"],
    "uuid": ["none"],
    "email": ["nobody"],
    "url": ["no address"],
}
_MISTYPED_IN_JSON: dict[str, JsonValue] = {"bool": "maybe", "str": 5, "list": 5, "dict": 5}


def distinct(values: Iterable[JsonValue]) -> list[JsonValue]:
    return list({repr(value): value for value in values}.values())


def _sides(field: Value) -> Iterator[tuple[JsonValue, JsonValue]]:
    """For each bound, the last number within it and the first beyond it."""
    step = Decimal(1) if field.type == "int" else Decimal("0.01")
    for bound, way, is_within in (
        (field.minimum, -1, True),
        (field.above, -1, False),
        (field.maximum, 1, True),
        (field.below, 1, False),
    ):
        if bound is not None:
            edge = Decimal(str(bound))
            if field.type == "int" and edge % 1:
                edge, is_within = Decimal(math.floor(edge) if way > 0 else math.ceil(edge)), True
            last = edge if is_within else edge - way * step
            yield as_number(last, field.type), as_number(last + way * step, field.type)


def _of_size(contract: Contract, field: Value, size: int | None) -> Iterator[JsonValue]:
    kind = type_of(field.type)
    if size is None or size < 0:
        return
    if field.type in ("str", "secret") and size <= _LONGEST:
        yield "x" * size
    elif kind.name == "list" and size <= _MOST_ENTRIES:
        with suppress(CannotTell):
            yield [valid_value(contract, entry_field(field.name, kind.entry.bare), place) for place in range(size)]


def _in_wide_characters(field: Value, size: int) -> list[JsonValue]:
    is_free = field.type == "str" and not field.pattern and field.name != "email"
    return [_WIDE * size] if is_free and 0 < size <= _LONGEST else []


def at_the_limits(contract: Contract, field: Value) -> list[JsonValue]:
    found = [inside for inside, _ in _sides(field)] if field.type in NUMBERS else []
    if field.sample is None and not field.format:  # an example hints at a rule that filler would break
        found += [*_of_size(contract, field, field.min_length), *_of_size(contract, field, field.max_length)]
        found += _in_wide_characters(field, field.max_length or 0)
    return distinct(each for each in found if is_valid(contract, each, field))


def allowed_values(contract: Contract, field: Value) -> list[JsonValue]:
    """Those at its limits, each of its few choices, and those that look like nothing or are easily garbled."""
    found: list[JsonValue] = [*field.values[:_MOST_CHOICES], True, False]
    if not field.values and field.sample is None and field.name != "email" and field.type in _AWKWARD:
        found += _AWKWARD[field.type]
    if field.default in ("", []):
        found.append(field.default)
    found = [each for each in found if field.type != "any" and is_valid(contract, each, field)]
    return distinct([*at_the_limits(contract, field), *found])


def _off_the_pattern(contract: Contract, field: Value) -> Iterator[JsonValue]:
    matcher, texts = matcher_of(field.pattern) if field.pattern else None, ["?!"]
    with suppress(CannotTell):
        good = str(valid_value(contract, field))
        texts += [f"{good}?", f"?{good}", good + good[-1:], good[:-1], good.swapcase()]
    yield from (text for text in texts if text and matcher and not matcher.isinstance_python(text))


def _with_a_bad_part(contract: Contract, field: Value) -> Iterator[JsonValue]:
    kind = type_of(field.type)
    entry = kind.entry.bare if kind.name == "list" else kind
    record, parts = contract.record(entry.name), list[JsonValue]()
    with suppress(CannotTell):
        if (
            record
            and record.kind == "value"
            and isinstance(good := valid_value(contract, entry_field(field.name, entry)), dict)
        ):
            plain = [column for column in record.columns if not type_of(column.type).arguments]
            plain = [column for column in plain if not type_of(column.type).is_record]
            parts = [good | {each.name: bad} for each in plain for bad in beyond_the_limits(contract, each)[:2]]
        elif kind.name == "list" and entry.values:
            parts = beyond_the_limits(contract, entry_field(field.name, entry))
    yield from ([part] if kind.name == "list" else part for part in parts[:_MOST_CHOICES])


def beyond_the_limits(contract: Contract, field: Value) -> list[JsonValue]:
    """Each has the right type, and breaks one limit by as little as it can."""
    if field.values:
        if numbers := [each for each in field.values if isinstance(each, int)]:
            return [max(numbers) + 1]
        unlisted = next(text for size in range(1, 99) if (text := "un" * size + "listed") not in field.values)
        return [each for each in (unlisted, str(field.values[0]).swapcase()) if each not in field.values]
    if field.type in NUMBERS:
        return distinct(outside for _, outside in _sides(field))
    found = [*_of_size(contract, field, (field.min_length or 0) - 1)]
    found += _of_size(contract, field, None if field.max_length is None else field.max_length + 1)
    found += _in_wide_characters(field, (field.min_length or 0) - 1)
    found += _off_the_pattern(contract, field) if field.type in TEXTS else _with_a_bad_part(contract, field)
    return distinct(found)


def mistyped_values(field: Value, *, is_json: bool) -> list[JsonValue]:
    name = type_of(field.type).name
    found = [] if field.values else list(_MISSPELT.get(name, []))
    return [*found, _MISTYPED_IN_JSON[name]] if is_json and name in _MISTYPED_IN_JSON else found
