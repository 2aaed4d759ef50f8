"""Writes the Alembic migration from one schema to the next."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from planroom.scaffold.python import call, function, listing, module
from planroom.scaffold.tables import INTEGER, Rule, Schema, Stored, Table

_HEAD = """from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import sqlalchemy as sa
from alembic import op

from {package}.generated.runtime import columns
from {package}.generated.runtime.altering import altering, convert, fill, rename_column, require_values, sql
"""
PYTHON_TYPES = {
    "sa.Text()": "str",
    "columns.FilePath()": "Path",
    INTEGER: "int",
    "sa.Double()": "float",
    "sa.Boolean()": "bool",
    "columns.Exact()": "Decimal",
    "sa.Date()": "date",
    "columns.Moment()": "datetime",
    "columns.Uuid()": "UUID",
}
Place = tuple[str, str]  # a table's name in the spec, and a column's


@dataclass
class Change:
    """How what is there becomes what is wanted. What is old and has no successor is dropped."""

    old: Schema
    new: Schema
    tables: dict[str, str] = field(default_factory=dict)  # by each new table that stays, its old name
    columns: dict[Place, str] = field(default_factory=dict)  # likewise
    fills: dict[Place, str] = field(default_factory=dict)  # as Python, the value for rows that have none

    def before(self, table: str, column: str) -> Stored | None:
        name = self.columns.get((table, column))
        return self.old[self.tables[table]].columns[name] if name else None

    def dropped_columns(self, table: str) -> list[str]:
        kept = {old for (own, _), old in self.columns.items() if own == table}
        return [name for name in self.old[self.tables[table]].columns if name not in kept]

    def dropped_tables(self) -> list[Table]:
        return [table for name, table in self.old.items() if name not in self.tables.values()]

    def converted(self, table: str) -> list[str]:
        own = self.new[table].columns.items()
        return [name for name, stored in own if (before := self.before(table, name)) and before.type != stored.type]

    def kept_rules(self, table: str) -> set[str]:
        """One with the same name says the same. But it would go with a column or a table that is made anew."""
        if table not in self.tables:
            return set()
        old, new = self.old[self.tables[table]], self.new[table]
        moved = {column for (own, name), column in self.columns.items() if own == table and column != name}
        if self.converted(table) or new.columns.keys() & {*self.dropped_columns(table), *moved}:
            return set()
        gone = {each.name for each in self.dropped_tables()}
        return {name for name in old.rules.keys() & new.rules.keys() if old.rules[name].target not in gone}


def _sql(part: tuple[str, str]) -> str:
    return call("sql", *map(repr, dict.fromkeys(part)))


def _block(table: str, lines: list[str]) -> list[str]:
    return [f"with altering({table!r}) as table:", *(f"    table.{line}" for line in lines)] if lines else []


def _drop_rules(table: Table, kept: set[str]) -> Iterator[str]:
    rules = {name: rule for name, rule in table.rules.items() if name not in kept}
    constraints = {name: rule.kind for name, rule in rules.items() if rule.kind in ("check", "foreignkey")}
    yield from (f"op.drop_index({name!r}, {table.name!r})" for name in rules if name not in constraints)
    yield from _block(table.name, [f"drop_constraint({name!r}, type_={kind!r})" for name, kind in constraints.items()])


def _take_away(change: Change) -> Iterator[str]:
    for name, old in change.tables.items():
        yield from _drop_rules(change.old[old], change.kept_rules(name))
    dropped = change.dropped_tables()
    for table in dropped if dropped[1:] else ():  # they may point at each other
        yield from _drop_rules(table, {name for name, rule in table.rules.items() if rule.kind != "foreignkey"})
    yield from (f"op.drop_table({table.name!r})" for table in dropped)
    for name, old in change.tables.items():
        yield from _block(change.old[old].name, [f"drop_column({each!r})" for each in change.dropped_columns(name)])


def _rename(change: Change) -> Iterator[str]:
    for name, old in change.tables.items():
        if change.old[old].name != change.new[name].name:
            yield f"op.rename_table({change.old[old].name!r}, {change.new[name].name!r})"
    for (table, column), old in change.columns.items():
        if column != old:
            yield f"rename_column({change.new[table].name!r}, {old!r}, {column!r})"


def _key(name: str, rule: Rule, *, is_inline: bool) -> str:
    on_delete = rule.on_delete and repr(rule.on_delete)
    if is_inline:
        ends = repr(rule.columns), repr([f"{rule.target}.id"])
        return call("sa.ForeignKeyConstraint", *ends, name=repr(name), ondelete=on_delete)
    return call("create_foreign_key", repr(name), repr(rule.target), repr(rule.columns), "['id']", ondelete=on_delete)


def _create(table: Table, existing: set[str], done: set[str]) -> str:
    """Adds the names of the rules that it holds to `done`. A key to a later table has to wait."""
    parts = []
    for name, stored in table.columns.items():
        option = "primary_key=True" if name == "id" else f"nullable={stored.nullable}"
        parts.append(call("sa.Column", repr(name), stored.type, option))
    for name, rule in table.rules.items():
        if rule.kind == "check":
            parts.append(call("sa.CheckConstraint", _sql(rule.parts[0]), name=repr(name)))
        elif rule.kind == "foreignkey" and rule.target in (*existing, table.name):
            parts.append(_key(name, rule, is_inline=True))
        else:
            continue
        done.add(name)
    return call("op.create_table", repr(table.name), *parts, sqlite_autoincrement=table.columns["id"].type == INTEGER)


def _in_order(tables: list[Table]) -> Iterator[Table]:
    """Each after those that it points at, as far as that can be."""
    while tables:
        waiting = {each.name for each in tables}
        ready = (t for t in tables if not any(rule.target in waiting - {t.name} for rule in t.rules.values()))
        table = next(ready, tables[0])
        tables = [each for each in tables if each is not table]
        yield table


def _add_columns(change: Change, name: str, alterations: list[str]) -> Iterator[str]:
    table = change.new[name]
    for column, stored in table.columns.items():
        before, place = change.before(name, column), f"{table.name!r}, {column!r}"
        was_open = not before or before.nullable or before.type != stored.type
        if not before:
            yield f"op.add_column({table.name!r}, sa.Column({column!r}, {stored.type}))"
        elif before.type != stored.type:
            yield f"convert({place}, {before.type}, {stored.type}, {PYTHON_TYPES[stored.type]})"
        if value := change.fills.get((name, column)):
            yield f"fill({place}, {stored.type}, {value})"
        elif not stored.nullable and (not before or before.nullable):
            yield f"require_values({place})"
        if was_open != stored.nullable:
            alterations.append(f"alter_column({column!r}, nullable={stored.nullable})")


def _add_rules(table: Table, done: set[str], alterations: list[str]) -> Iterator[str]:
    rules = {name: rule for name, rule in table.rules.items() if name not in done}
    for name, rule in rules.items():
        if rule.kind == "check":
            alterations.append(f"create_check_constraint({name!r}, {_sql(rule.parts[0])})")
        elif rule.kind == "foreignkey":
            alterations.append(_key(name, rule, is_inline=False))
    yield from _block(table.name, alterations)
    for name, rule in rules.items():
        if rule.kind in ("index", "unique"):
            parts = listing([*map(repr, rule.columns), *map(_sql, rule.parts)])
            yield call("op.create_index", repr(name), repr(table.name), parts, unique=rule.kind == "unique")


def statements(change: Change) -> list[str]:
    """Empty if the database can stay as it is."""
    lines, existing = [*_take_away(change), *_rename(change)], {change.new[name].name for name in change.tables}
    done = {rule for name in change.tables for rule in change.kept_rules(name)}
    for table in _in_order([table for name, table in change.new.items() if name not in change.tables]):
        lines.append(_create(table, existing, done))
        existing.add(table.name)
    alterations: dict[str, list[str]] = {name: [] for name in change.new}
    for name in change.tables:
        lines += _add_columns(change, name, alterations[name])
    for name, table in change.new.items():
        lines += _add_rules(table, done, alterations[name])
    return lines


def migration_source(package: str, lines: list[str], revision: str, previous: str | None) -> str:
    about = "Brings the tables up to spec.py." if previous else "Makes the tables."
    return module(
        f'"""{about} It is yours to change until a database has had it."""',
        _HEAD.format(package=package),
        f"revision = {revision!r}\ndown_revision = {previous!r}",
        function("upgrade() -> None", lines),
    )
