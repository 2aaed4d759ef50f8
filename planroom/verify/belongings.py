"""Tells the records that a scenario made from those that were there before it."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from planroom.spec.contract import ACCOUNT_EFFECTS, Contract, Endpoint, Entity, Step
from planroom.spec.standard_cases.sources import adds_a_record
from planroom.spec.types import type_of
from planroom.verify.apart import day_of, group_names
from planroom.verify.target import Request

Key = tuple[str, Any]  # a table's ID, and a record's
_UNKNOWN = object()  # the ID of a user, where signing up does not give it


@dataclass
class Made:
    table: Entity
    record: dict[str, Any]  # as it was last seen
    token: str


class Belongings:
    def __init__(self, contract: Contract, steps: list[Step]) -> None:
        self._contract, self._groups = contract, group_names(contract, steps)
        self.made: dict[Key, Made] = {}
        self._own: set[Key] = set()  # those, and any other that its calls are known to have brought about
        self._first_lists: dict[str, set[Any]] = {}
        self.has_unknown_effects = False

    def note_user(self, user: dict[str, Any]) -> None:
        if users := self._contract.users():
            self._own.add((users.id, user.get("id", _UNKNOWN)))

    def note(self, request: Request, result: Any) -> None:
        """After a success."""
        operation, table = request.operation, self._contract.entity(request.operation.entity)
        self.has_unknown_effects |= operation.effect == "custom" and operation.changes_data
        if not table or operation.returns != table.name or not isinstance(result, dict) or "id" not in result:
            return
        key = table.id, result["id"]
        if adds_a_record(self._contract, operation):
            self._own.add(key)
            if operation.effect not in ACCOUNT_EFFECTS:
                self.made[key] = Made(table, result, request.token)
        elif key in self.made:
            self.made[key].record = result

    def _is_own(self, table: Entity, record: dict[str, Any]) -> bool:
        keys = [(column.references, record.get(column.name)) for column in table.columns if column.references]
        return (table.id, record["id"]) in self._own or not self._own.isdisjoint(keys)

    def own_part(self, request: Request, result: Any) -> Any:
        operation, kind = request.operation, type_of(request.operation.returns)
        table = self._contract.record(kind.entry.name) if kind.name == "list" else None
        if table and table.kind == "table":
            first = self._first_lists.setdefault(repr(request), {entry["id"] for entry in result})
            self._own.update((table.id, entry["id"]) for entry in result if entry["id"] not in first)
            if operation.access == "owner":  # a new account has nothing from before
                return result
            return [entry for entry in result if self._is_own(table, entry)]
        if kind.name == "dict" and self.made and operation.access != "owner":
            texts = {str(value) for made in self.made.values() for value in made.record.values()}
            periods = {text[:size] for text in texts if day_of(text) for size in (4, 7, 10)}  # its year, month and day
            return {key: entry for key, entry in result.items() if key in texts | periods | self._groups}
        return result

    def knows_all_of(self, operation: Endpoint) -> bool:
        """Whether it can name each record that it added to the operation's table."""
        return not self.has_unknown_effects and any(made.table.id == operation.entity for made in self.made.values())


def _figures(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        for entry in value.values():
            yield from _figures(entry)
    elif isinstance(value, list | int | float | Decimal) and not isinstance(value, bool):
        yield value


def counts_something(value: Any) -> bool:
    return any(_figures(value))


def since(now: Any, before: Any) -> Any:
    """What a count, a sum or a list has gained."""
    if isinstance(now, dict) and isinstance(before, dict):
        return type(now)({name: since(entry, before.get(name)) for name, entry in now.items()})
    if isinstance(now, list) and isinstance(before, list):
        gained = list(now)
        for entry in before:
            if entry in gained:
                gained.remove(entry)
        return gained
    if all(isinstance(each, int | float | Decimal) and not isinstance(each, bool) for each in (now, before)):
        return now - before
    return now
