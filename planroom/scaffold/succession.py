"""Works out what becomes of each stored table and column, and refuses whatever would lose data unasked."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import JsonValue

from planroom.errors import UsageError
from planroom.scaffold.migrations import Change, Place
from planroom.scaffold.models import code_length, filling
from planroom.scaffold.python import Names
from planroom.scaffold.tables import JSON, Schema, Stored, key_of
from planroom.spec.contract import USERS, Column, Entity
from planroom.spec.types import TEXTS
from planroom.spec.values import field_type, has_type, is_allowed


@dataclass(frozen=True)
class Orders:
    """What the user has said, as it stands on the command line."""

    drop: Sequence[str] = ()  # Table, or Table.field
    rename: Sequence[str] = ()  # Table=New, or Table.field=new
    fill: Sequence[str] = ()  # Table.field=VALUE
    as_is: Sequence[str] = ()  # Table.field


def _is_own(table: str) -> bool:
    """It holds nothing of the user's."""
    return table.startswith("(")


def _column(schema: Schema, table: str, name: str) -> str:
    """A key may be named without its _id."""
    columns = schema[table].columns if table in schema else {}
    return next((each for each in (name, f"{name}_id") if each in columns), "")


def _fits_still(before: Stored, after: Stored) -> bool:
    """Whether all JSON that was stored can be read whole."""
    places = {each.partition(":")[0] for each in before.holds}
    is_needed = [each for each in after.needs if each.rpartition(".")[0] in places and each not in before.needs]
    is_open = {each.partition(":")[0] for each in after.holds if each.endswith(": any")}
    lost = [each for each in set(before.holds) - set(after.holds) if not each.startswith(tuple(is_open))]
    return not is_needed and not lost


class _Succession:
    def __init__(self, names: Names, old: Schema, new: Schema, orders: Orders) -> None:
        self.names, self.old, self.new, self.orders = names, old, new, orders
        self.change, self.problems, self.notes = Change(old, new), list[str](), list[str]()
        self.renamed = dict(self._table_renames())  # by the old name
        self.dropped = {self._old_place("--drop", each) for each in orders.drop}
        self.renamed_columns = dict(self._column_renames())
        self.as_is = {self._new_place("--as-is", each) for each in orders.as_is}
        self.given = {self._new_place("--fill", each.partition("=")[0]): each for each in orders.fill}

    def _table_renames(self) -> Iterator[tuple[str, str]]:
        for order in self.orders.rename:
            old, _, new = order.partition("=")
            if "." in old:
                continue
            is_free = new not in self.old or new in self.orders.drop
            if old not in self.old or new not in self.new or not is_free:
                raise UsageError(f"--rename {order} needs a stored table, and then a new one of the spec: Old=New.")
            yield old, new

    def _old_place(self, flag: str, text: str) -> Place:
        table, _, name = text.partition(".")
        table = next((old for old, new in self.renamed.items() if new == table and table not in self.old), table)
        if table not in self.old or (name and not _column(self.old, table, name)):
            raise UsageError(
                f"{flag} {text} names nothing that is stored. Write Table or Table.field, as the spec had it."
            )
        return table, _column(self.old, table, name) if name else ""

    def _new_place(self, flag: str, text: str) -> Place:
        table, _, name = text.partition(".")
        if not _column(self.new, table, name):
            raise UsageError(f"{flag} {text} names no field of a table. Write Table.field, as the spec has it.")
        return table, _column(self.new, table, name)

    def _column_renames(self) -> Iterator[tuple[Place, str]]:
        for order in (each for each in self.orders.rename if "." in each.partition("=")[0]):
            old, _, new = order.partition("=")
            table, column = self._old_place("--rename", old)
            name = _column(self.new, self.renamed.get(table, table), new.rpartition(".")[2])
            if not name or (name in self.old[table].columns and (table, name) not in self.dropped):
                raise UsageError(
                    f"--rename {order} needs a new field of that table after the =, as in Task.title=name."
                )
            yield (table, column), name

    def _follow_table(self, old: str) -> None:
        new = self.renamed.get(old, old)
        # A token must never pass to another user with the same ID.
        is_stale = _is_own(old) and (new not in self.new or (USERS, "") in self.dropped)
        if (old, "") in self.dropped or is_stale:
            return
        if new not in self.new:
            self.problems.append(f"{old} is gone. Pass --drop {old} to delete its records, or --rename {old}=NEW.")
            return
        self.change.tables[new] = old
        for column in self.old[old].columns:
            name = self.renamed_columns.get((old, column), column)
            if (old, column) in self.dropped and column != "id":
                continue
            if name in self.new[new].columns:
                self.change.columns[new, name] = column
            else:
                place = f"{old}.{column}"
                self.problems.append(
                    f"{place} is gone. Pass --drop {place} to delete its values, or --rename {place}=NEW."
                )

    def _given_value(self, column: Column, order: str) -> JsonValue:
        value: JsonValue = order.partition("=")[2]
        with suppress(ValueError):
            value = value if column.type in (*TEXTS, "decimal") else json.loads(str(value))
        is_fit = has_type(self.names.contract, value, field_type(column), whole=True) and is_allowed(value, column)
        if "=" not in order or value is None or not is_fit:
            raise UsageError(f"--fill {order} gives no value that the field may hold. Write Table.field=VALUE.")
        return value

    def _first_value(self, entity: Entity, column: Column, stored: Stored) -> str:
        order = self.given.pop((entity.name, column.name), None)
        value = column.default if order is None else self._given_value(column, order)
        if value is not None:
            return repr(value) if stored.type == JSON else self.names.literal(value, field_type(column))
        if column.filled_by == "random" and column.type != "uuid":
            return f"lambda: columns.random_code({code_length(column)})"
        return filling(entity, column) + "()" * (column.filled_by in ("now", "updated"))

    def _judge(self, entity: Entity, column: Column) -> None:
        table, place = key_of(entity), f"{entity.name}.{column.name}"
        before, after = self.change.before(table, column.name), self.new[table].columns[column.name]
        is_left = (table, column.name) in self.as_is
        if before:
            self._judge_type(place, before, after, is_left=is_left)
        if before and (not before.nullable or after.nullable):
            return
        if value := self._first_value(entity, column, after):
            self.change.fills[table, column.name] = value
        elif not after.nullable and not is_left:
            self.problems.append(
                f"{place} needs a value, and the records that exist may have none. Give it a default or `| None`, "
                f"or pass --fill {place}=VALUE. If no record lacks one, pass --as-is {place}."
            )
        if not after.nullable and column.default is None and not filling(entity, column):
            self.notes.append(f"Any code of yours that makes a {entity.name} must now give its {column.name}.")

    def _judge_type(self, place: str, before: Stored, after: Stored, *, is_left: bool) -> None:
        table, _, name = place.partition(".")
        is_retyped = before.type != after.type
        if name == "id" and is_retyped:
            self.problems.append(f"{place} cannot change its type. Put it back, or pass --drop {table} to start empty.")
        elif is_retyped and JSON in (before.type, after.type):
            self.problems.append(f"{place} cannot be converted. Add a field with another name, or pass --drop {place}.")
        elif before.target and after.target and self.renamed.get(before.target, before.target) != after.target:
            self.problems.append(f"{place} points at another table now. Pass --drop {place} to delete the old keys.")
        elif not _fits_still(before, after) and not is_left:
            self.problems.append(
                f"What is stored in {place} may no longer fit its type. Only add fields that have a default, or pass "
                f"--drop {place}. If it fits, or a migration of yours converts it, pass --as-is {place}."
            )

    def run(self) -> None:
        for name in self.old:
            self._follow_table(name)
        for entity in (each for each in self.names.contract.tables() if each.name in self.change.tables):
            for column in entity.columns:
                self._judge(entity, column)
        self.problems += [
            f"--fill {each}: only a new or newly required field is filled." for each in self.given.values()
        ]


def succession(names: Names, old: Schema, new: Schema, orders: Orders) -> tuple[Change, list[str]]:
    """With what the user should know."""
    own = _Succession(names, old, new, orders)
    own.run()
    if own.problems:
        raise UsageError("\n".join(["Nothing was written, because of the data that is stored:", *own.problems]))
    return own.change, own.notes
