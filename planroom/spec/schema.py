"""The tables as SQLite statements."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache

from pydantic import JsonValue

from planroom.spec.contract import Column, Contract, Entity

_SQL_TYPES = {"int": "INTEGER", "float": "REAL", "bool": "BOOLEAN", "date": "DATE", "datetime": "DATETIME"}
_ON_DELETE = {"refuse": "NO ACTION", "cascade": "CASCADE", "null": "SET NULL"}
_SIGNS = {"above": ">", "minimum": ">=", "below": "<", "maximum": "<="}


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
    text = value if isinstance(value, str) else json.dumps(value)
    return "'" + text.replace("'", "''") + "'"


def _limits(name: str, column: Column) -> Iterator[str]:
    if column.values:
        yield f"{name} IN ({', '.join(map(literal, column.values))})"
    number = f"CAST({name} AS NUMERIC)" if column.type == "decimal" else name
    for limit, sign in _SIGNS.items():
        if (bound := getattr(column, limit)) is not None:
            yield f"{number} {sign} {bound:.15g}"


def _column(contract: Contract, column: Column) -> str:
    name = quoted(column.name)
    words = [name, _SQL_TYPES.get(column.type, "TEXT")]
    if column.filled_by == "id":
        return " ".join([*words, "PRIMARY KEY"])
    if column.required:
        words.append("NOT NULL")
    if column.unique:
        words.append("UNIQUE")
    if column.filled_by in ("now", "updated"):
        words.append("DEFAULT CURRENT_DATE" if column.type == "date" else "DEFAULT CURRENT_TIMESTAMP")
    elif column.default is not None:
        words.append(f"DEFAULT {literal(column.default)}")
    words += [f"CHECK ({condition})" for condition in _limits(name, column)]
    if parent := contract.entity(column.references):
        words.append(f"REFERENCES {quoted(parent.table)}(id) ON DELETE {_ON_DELETE[column.on_delete]}")
    return " ".join(words)


def create_table(contract: Contract, entity: Entity) -> str:
    lines = [_column(contract, column) for column in entity.columns]
    lines += [f"UNIQUE ({', '.join(map(quoted, names))})" for names in entity.unique_together]
    lines += [f"CHECK ({check.sql})" for check in entity.checks]
    body = ",\n  ".join(lines)
    return f"CREATE TABLE {quoted(entity.table)} (\n  {body}\n);"


def schema(contract: Contract) -> str:
    return "\n".join(create_table(contract, entity) for entity in contract.tables()) + "\n"


def why_refused(contract: Contract, entity: Entity) -> str:
    """What SQLite has against a table, or "". Each is tried alone, since a long schema takes more than linear time."""
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute(create_table(contract, entity))
        except (sqlite3.Error, ValueError) as error:
            return str(error)
    return ""


@contextmanager
def loaded(contract: Contract) -> Iterator[sqlite3.Connection]:
    """An empty database in memory, with the tables that SQLite takes."""
    with closing(sqlite3.connect(":memory:")) as database:
        for entity in contract.tables():
            with suppress(sqlite3.Error, ValueError):
                database.execute(create_table(contract, entity))
        yield database
