"""Gives a scenario other values where those that it has meet an earlier record's. Each keeps its meaning."""

import random
import re
from collections.abc import Iterator
from datetime import date, timedelta

from pydantic import JsonValue

from planroom.spec.contract import Contract, Endpoint, Entity, Step
from planroom.spec.references import parts_of, reference, references_in, referred
from planroom.spec.signing import flat_arguments, is_signing
from planroom.spec.standard_cases.rows import lone_unique_columns
from planroom.spec.standard_cases.samples import is_valid
from planroom.spec.standard_cases.sources import rules_of
from planroom.spec.types import TEXTS, type_of

_MOST_WEEKS, _LARGEST_OFFSET, _DIGITS_OF_A_CODE, _REDRAWN, _MOST_DRAWS = 2500, 10**6, 6, 6, 5000
_ALPHABETS = ("0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ")


def gives_groups(operation: Endpoint | None) -> bool:
    return bool(operation and type_of(operation.returns).name == "dict")


def group_names(contract: Contract, steps: list[Step]) -> set[str]:
    """The keys by which the assertions look into a computed table."""
    tables = {step.save for step in steps if gives_groups(contract.operation(step.call))}
    names: set[str] = set()
    for step in steps:
        sides = [step.left, step.right]
        paths = [parts for name, parts in map(parts_of, references_in(sides)) if name in tables]
        names.update(str(parts[0]) for parts in paths if parts)
        for side in sides if paths else ():
            names.update(side if isinstance(side, dict) else [side] if isinstance(side, str) else [])
    return names


def day_of(text: str) -> date | None:
    try:
        return date.fromisoformat(text[:10]) if re.match(r"\d{4}-\d\d-\d\d(?:T|$)", text) else None
    except ValueError:
        return None


def _redrawn(text: str, alphabets: tuple[str, ...]) -> str:
    """Its last few characters are others of their kind. The first stays, and with it the text's place in an order."""
    start = max(len(text) - _REDRAWN, len(text) > 1)
    return text[:start] + "".join(random.choice(next((a for a in alphabets if c in a), c)) for c in text[start:])


def _with_check_digit(code: str, like: str) -> str:
    """If `like` passes the check of an ISBN, a barcode or a card number, so does the code."""

    def remainders(text: str) -> list[int]:
        digits = [int(char) for char in reversed(text) if char.isdecimal()]
        barcode = sum(digit * (3 if place % 2 else 1) for place, digit in enumerate(digits))
        card = sum(sum(divmod(digit * (2 if place % 2 else 1), 10)) for place, digit in enumerate(digits))
        return [barcode % 10, card % 10, sum(digit * place for place, digit in enumerate(digits, 1)) % 11]

    passed = [place for place, remainder in enumerate(remainders(like)) if not remainder]
    for _ in range(_MOST_DRAWS):
        if code != like and not any(remainders(code)[place] for place in passed):
            break
        code = _redrawn(like, _ALPHABETS[:1])
    return code


def _other_texts(text: str) -> Iterator[str]:
    """The first have its length and its shape."""
    if "@" in text:
        name, _, host = text.partition("@")
        yield f"{name}{_redrawn('a' * _REDRAWN, _ALPHABETS)}@{host}"
        yield f"{_redrawn(name, _ALPHABETS)}@{host}"
        return
    if sum(map(str.isdecimal, text)) >= _DIGITS_OF_A_CODE:
        yield _with_check_digit(_redrawn(text, _ALPHABETS[:1]), text)
    if "://" not in text and "." not in text:
        yield _redrawn(text, _ALPHABETS)
    stem, dot, ending = text.rpartition(".") if "." in text and "/" not in text else (text, "", "")
    yield f"{stem}{'/' * (text.count('/') == 2)}{_redrawn('a' * _REDRAWN, _ALPHABETS)}{dot}{ending}"
    yield _redrawn(text, _ALPHABETS)


def _in_its_case(text: str, twin: str, other: str) -> str:
    """`other` stands for `twin`, from which `text` differs only in case. What stands for `text` differs likewise."""
    chars = list(other)
    for place in (at for at, pair in enumerate(zip(text, twin, strict=False)) if pair[0] != pair[1]):
        own = place if other.startswith(twin[: place + 1]) else place + len(other) - len(twin)
        chars[own] = chars[own].swapcase()
    return "".join(chars)


class _Renaming:
    def __init__(self, contract: Contract, steps: list[Step]) -> None:
        self._contract, self._groups = contract, group_names(contract, steps)
        self._texts: dict[str, JsonValue] = {}
        self._numbers: dict[tuple[str, int], JsonValue] = {}  # by the column's name too, since a 1 can be anything
        self._moves_dates = any(map(day_of, self._groups))
        self._weeks = random.randint(1, _MOST_WEEKS)  # whole weeks keep every weekday
        self._offsets = [random.randint(1, most) for most in (_LARGEST_OFFSET, 1000, 10)]  # so an order stays
        for step in (each for whole in steps for each in (whole, *whole.calls)):
            operation = contract.with_effect("register") if step.do == "user" else contract.operation(step.call)
            if not operation:
                continue
            is_unlinked = operation.effect == "custom" and (contract.is_fixed or is_signing(contract, operation))
            arguments = step.arguments if step.do == "user" else flat_arguments(contract, operation, step.arguments)
            for table in contract.tables() if is_unlinked else filter(None, [contract.entity(operation.entity)]):
                self._moves_dates |= "conflict" in rules_of(operation)
                self._note(table, arguments)

    def _note(self, table: Entity, arguments: dict[str, JsonValue]) -> None:
        unique = lone_unique_columns(table)
        self._moves_dates |= any(column.type in ("date", "datetime") for column in unique)
        for column in table.columns:
            value = arguments.get(column.name)
            is_group = isinstance(value, str) and value in self._groups
            if not (column in unique or is_group) or not is_valid(self._contract, value, column):
                continue
            others: list[JsonValue] = [value + each for each in self._offsets] if isinstance(value, int) else []
            others += _other_texts(value) if isinstance(value, str) else []
            others = [each for each in others if each != value and is_valid(self._contract, each, column)]
            other = next(iter(others), value)
            if isinstance(value, str) and column.type in (*TEXTS, "uuid"):
                twin = next((each for each in self._texts if each.lower() == value.lower()), None)
                self._texts.setdefault(value, _in_its_case(value, twin, str(self._texts[twin])) if twin else other)
            elif isinstance(value, int) and column.type == "int":
                self._numbers.setdefault((column.name, value), other)

    def _text(self, text: str) -> str:
        day = day_of(text) if self._moves_dates and text not in self._texts else None
        if not day or not 100 < day.year < 9900:
            return str(self._texts.get(text, text))
        # The past stays past, and the future stays future.
        weeks = self._weeks if day > date.today() else -self._weeks
        return (day + timedelta(weeks=weeks)).isoformat() + text[10:]

    def value(self, value: JsonValue, name: str = "") -> JsonValue:
        if path := referred(value):
            for part in self._groups.intersection(parts_of(path)[1]):
                path = path.replace(f"[{part!r}]", f"[{self._text(part)!r}]")
            return reference(path)
        if isinstance(value, dict):
            keys = {key: self._text(key) if key in self._groups else key for key in value}
            return {keys[key]: self.value(entry, key) for key, entry in value.items()}
        if isinstance(value, list):
            return [self.value(entry, name) for entry in value]
        if isinstance(value, int) and not isinstance(value, bool):
            return self._numbers.get((name, value), value)
        return self._text(value) if isinstance(value, str) else value

    def step(self, step: Step) -> Step:
        parts = [part for path in references_in([step.left, step.right]) for part in parts_of(path)[1][-1:]]
        field = str(parts[0]) if parts else ""
        changes = {"left": self.value(step.left, field), "right": self.value(step.right, field)}
        arguments = {name: self.value(value, name) for name, value in step.arguments.items()}
        return step.model_copy(update=changes | {"arguments": arguments, "calls": [*map(self.step, step.calls)]})


def set_apart(contract: Contract, steps: list[Step]) -> list[Step]:
    """The same steps, with other values wherever an earlier record could stand in their way."""
    renaming = _Renaming(contract, steps)
    return [renaming.step(step) for step in steps]
