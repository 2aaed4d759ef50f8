"""The entities as SQLite tables."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache

from pydantic import JsonValue

from planroom.plan.contract import Column
from planroom.plan.model import Entity, Plan

_SQL_TYPES = {"int": "INTEGER", "float": "REAL", "bool": "BOOLEAN", "date": "DATE", "datetime": "DATETIME"}


@cache
def quoted(name: str) -> str:
    """Quotes only what needs it, which SQLite itself knows best."""
    if name.isascii() and name.isidentifier():
        with closing(sqlite3.connect(":memory:")) as database:
            try:
                database.execute(f"CREATE TABLE {name} ({name} TEXT, other TEXT, UNIQUE ({name}))")
            except sqlite3.Error:
                pass
            else:
                return name
    return '"' + name.replace('"', '""') + '"'


def literal(value: JsonValue) -> str:
    if isinstance(value, int | float):
        return str(value).upper()
    return "'" + str(value).replace("'", "''") + "'"


def _column(plan: Plan, column: Column) -> str:
    name = quoted(column.name)
    words = [name, _SQL_TYPES.get(column.type, "TEXT")]
    if column.filled_by == "id":
        return " ".join([*words, "PRIMARY KEY"])
    if column.required:
        words.append("NOT NULL")
    if column.unique:
        words.append("UNIQUE")
    if column.filled_by == "now":
        words.append("DEFAULT CURRENT_DATE" if column.type == "date" else "DEFAULT CURRENT_TIMESTAMP")
    elif column.default is not None:
        words.append(f"DEFAULT {literal(column.default)}")
    if column.values:
        words.append(f"CHECK ({name} IN ({', '.join(map(literal, column.values))}))")
    for sign, bound in ((">", column.above), (">=", column.minimum), ("<=", column.maximum)):
        if bound is not None:
            words.append(f"CHECK ({name} {sign} {bound:.15g})")
    if parent := plan.entity(column.references):
        on_delete = "CASCADE" if column.required else "SET NULL"
        words.append(f"REFERENCES {quoted(parent.table)}(id) ON DELETE {on_delete}")
    return " ".join(words)


def create_table(plan: Plan, entity: Entity) -> str:
    lines = [_column(plan, column) for column in entity.columns]
    for names in entity.unique_together:
        lines.append(f"UNIQUE ({', '.join(map(quoted, names))})")
    for pair in entity.orderings:
        lines.append(f"CHECK ({quoted(pair.first)} {'<=' if pair.may_equal else '<'} {quoted(pair.second)})")
    body = ",\n  ".join(lines)
    return f"CREATE TABLE {quoted(entity.table)} (\n  {body}\n);"


def visible_rows(entity: Entity, *conditions: str) -> str:
    """What follows FROM in a query of the records that the caller may see."""
    owners = [c.name for c in entity.columns if c.filled_by == "caller" and entity.visibility == "owner"]
    terms = " AND ".join([*(f"{quoted(name)} = :caller" for name in owners), *conditions])
    return f"{quoted(entity.table)} WHERE {terms}" if terms else quoted(entity.table)


def schema(plan: Plan) -> str:
    return "\n".join(create_table(plan, entity) for entity in plan.tables()) + "\n"


@contextmanager
def loaded(plan: Plan) -> Iterator[tuple[sqlite3.Connection, dict[str, str]]]:
    """An empty database in memory, and by entity ID why SQLite refused a table."""
    with closing(sqlite3.connect(":memory:")) as database:
        refused = {}
        for entity in plan.tables():
            try:
                database.execute(create_table(plan, entity))
            except sqlite3.Error as error:
                refused[entity.id] = str(error)
        yield database, refused
