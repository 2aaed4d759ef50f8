"""Keeps a scenario apart from what was in a service's database before it.

A result can be judged on the records that the scenario made alone. And where its values meet those of an earlier
record, it can be played again with others.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from pydantic import JsonValue

from planroom.spec.contract import Column, Contract, Endpoint, Entity, Step
from planroom.spec.references import parts_of, reference, references_in, referred
from planroom.spec.standard_cases.rows import unique_groups
from planroom.spec.standard_cases.samples import is_valid
from planroom.spec.standard_cases.sources import rules_of
from planroom.spec.types import TEXTS, type_of
from planroom.verify.reach import adds_a_record

_MOST_WEEKS, _LARGEST_OFFSET, _DIGITS_OF_A_CODE = 2500, 10**6, 6
_ALPHABETS = ("0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ")


def gives_groups(operation: Endpoint | None) -> bool:
    return bool(operation and type_of(operation.returns).name == "dict")


class Belongings:
    """The records that a scenario has made."""

    def __init__(self, contract: Contract, steps: list[Step]) -> None:
        self._contract, self._groups = contract, _group_names(contract, steps)
        self._made: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)  # by their table's name
        self._deletions: list[tuple[Endpoint, dict[str, Any], str]] = []

    def note(self, operation: Endpoint, result: Any, token: str) -> None:
        table = self._contract.entity(operation.entity)
        if not table or not isinstance(result, dict) or not adds_a_record(self._contract, operation):
            return
        self._made[table.name].append(result)
        delete = self._contract.with_effect("delete", table) if operation.effect == "create" else None
        if delete and (key := delete.subject()):
            arguments = {each.name: result.get(each.name) for each in delete.inputs if each.required}
            self._deletions.append((delete, arguments | {key.name: result.get(key.key_column)}, token))

    def deletions(self) -> list[tuple[Endpoint, dict[str, Any], str]]:
        """The calls that remove them, each with its token."""
        return self._deletions[::-1]

    def own_part(self, operation: Endpoint, result: Any) -> Any:
        kind = type_of(operation.returns)
        if operation.access == "owner" or not self._made:  # a new account has nothing from before
            return result
        if kind.name == "list" and (records := self._made.get(kind.entry.name)):
            keys = [record["id"] for record in records]
            return [entry for entry in result if entry["id"] in keys]
        if kind.name == "dict":
            texts = {str(value) for records in self._made.values() for record in records for value in record.values()}
            periods = {text[:size] for text in texts if _day(text) for size in (4, 7, 10)}  # its year, month and day
            own = texts | periods | self._groups
            return {key: entry for key, entry in result.items() if key in own}
        return result


def _unique_columns(table: Entity) -> list[Column]:
    """A set of columns that holds a key is apart already, since the scenario makes its own parents."""
    keys = {column.name for column in table.columns if column.references}
    names = {name for group in unique_groups(table) if keys.isdisjoint(group) for name in group}
    return [column for column in table.columns if column.name in names]


def _group_names(contract: Contract, steps: list[Step]) -> set[str]:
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


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text[:10]) if re.match(r"\d{4}-\d\d-\d\d(?:T|$)", text) else None
    except ValueError:
        return None


def _redrawn(text: str, alphabets: tuple[str, ...]) -> str:
    """Its last few characters are others of their kind."""
    ending = [random.choice(next((each for each in alphabets if char in each), char)) for char in text[-6:]]
    return text[:-6] + "".join(ending)


def _other_values(value: JsonValue) -> Iterator[JsonValue]:
    if isinstance(value, int):
        yield from (value + random.randint(1, most) for most in (_LARGEST_OFFSET, 1000, 10))
    elif isinstance(value, str):
        if sum(map(str.isdigit, value)) >= _DIGITS_OF_A_CODE and _redrawn(value, _ALPHABETS[:1]) != value:
            yield _redrawn(value, _ALPHABETS[:1])
        mark = _redrawn("aaaaaa", _ALPHABETS)
        yield f"{mark}{value}" if "@" in value else f"{value}{mark}"
        yield _redrawn(value, _ALPHABETS)


class _Renaming:
    def __init__(self, contract: Contract, steps: list[Step]) -> None:
        self._contract, self._groups = contract, _group_names(contract, steps)
        self._texts: dict[str, JsonValue] = {}
        self._numbers: dict[tuple[str, int], JsonValue] = {}  # by the column's name too, since a 1 can be anything
        self._moves_dates = any(map(_day, self._groups))
        self._weeks = random.randint(1, _MOST_WEEKS)  # whole weeks keep every weekday
        for step in steps:
            operation = contract.with_effect("register") if step.do == "user" else contract.operation(step.call)
            if operation and (table := contract.entity(operation.entity)):
                self._moves_dates |= "conflict" in rules_of(operation)
                self._note(table, step)

    def _note(self, table: Entity, step: Step) -> None:
        unique = _unique_columns(table)
        self._moves_dates |= any(column.type in ("date", "datetime") for column in unique)
        for column in table.columns:
            value = step.arguments.get(column.name)
            is_group = isinstance(value, str) and value in self._groups
            if not (column in unique or is_group) or not is_valid(self._contract, value, column):
                continue
            other = next((each for each in _other_values(value) if is_valid(self._contract, each, column)), value)
            if isinstance(value, str) and column.type in (*TEXTS, "uuid"):
                self._texts.setdefault(value, other)
            elif isinstance(value, int) and column.type == "int":
                self._numbers.setdefault((column.name, value), other)

    def _text(self, text: str) -> str:
        day = _day(text) if self._moves_dates and text not in self._texts else None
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
        return step.model_copy(update=changes | {"arguments": arguments})


def set_apart(contract: Contract, steps: list[Step]) -> list[Step]:
    """The same steps, with other values wherever an earlier record could stand in their way."""
    renaming = _Renaming(contract, steps)
    return [renaming.step(step) for step in steps]
