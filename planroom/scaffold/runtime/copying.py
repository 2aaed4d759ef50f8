"""Brings in the records of a SQLite file, with their IDs: to move to PostgreSQL, or from an older program."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from pydantic import ValidationError

from . import columns, database, kinds, migrating, settings
from .engines import is_postgresql, new_engine, refusal_for
from .errors import Conflict, Invalid
from .limits import TRUSTED
from .records import Field, Record, fields_of


def _value(field: Field, row: sqlite3.Row) -> Any:
    stored = row[field.column.name]
    try:
        plain = json.loads(stored) if stored is not None and isinstance(field.column.type, columns.Json) else stored
        return field.adapter.validate_python(plain, strict=False, context=TRUSTED)
    except ValueError as error:
        said = kinds.explain(error) if isinstance(error, ValidationError) else "it is not JSON."
        raise Invalid(f"Nothing was copied. {field.column} of row {row['id']} does not fit: {said}") from None


def _copy_table(source: sqlite3.Connection, connection: sa.Connection, model: type[Record]) -> tuple[str, list[Any]]:
    """Returns what to report, and the statements that set its optional keys, whose records may come later."""
    table = Record.metadata.tables[model.__tablename__]
    if connection.scalar(sa.select(1).select_from(table).limit(1)):
        raise Conflict(f"Nothing was copied, since {table.name} has records already.")
    rows = source.execute(f'SELECT * FROM "{table.name}"')
    present = [each[0] for each in rows.description]
    fields, later, count = [each for each in fields_of(model) if each.column.name in present], [], 0
    for row in rows:
        values = {each.column.name: _value(each, row) for each in fields}
        keys = [each.column.name for each in fields if each.column.foreign_keys and each.column.nullable]
        if postponed := {name: values[name] for name in keys if values[name] is not None}:
            stamps = {each.name: each for each in table.c if each.onupdate}
            later.append(table.update().where(table.c.id == values["id"]).values(postponed | stamps))
        connection.execute(table.insert(), values | dict.fromkeys(postponed))
        count += 1
    if is_postgresql(connection) and table.autoincrement_column is not None:
        counter = sa.func.pg_get_serial_sequence(f'"{table.name}"', "id")
        connection.execute(sa.select(sa.func.setval(counter, sa.func.max(table.c.id))))
    unknown = ", ".join(name for name in present if name not in table.c)
    return f"{table.name}: {count}" + (f", without {unknown}, which the spec lacks" if unknown else ""), later


def _in_order(models: list[type[Record]]) -> list[type[Record]]:
    """Each after those that its required keys name."""
    by_table: dict[Any, type[Record]] = {each.__table__: each for each in models}

    def is_optional(key: Any) -> bool:
        return bool(key.parent.nullable)

    return [by_table[each] for each in sa.schema.sort_tables(by_table, skip_fn=is_optional)]


def copy_from(file: Path) -> list[str]:
    """All of them or none. The tables' rules are not run, and no event is sent. Returns a line for each table."""
    database.engine()
    engine, report, later = new_engine(settings.service().database_url), [], []
    try:
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as source:
            source.row_factory = sqlite3.Row
            names = {row[0] for row in source.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
            names = {name for name in names if not name.startswith(("_", "sqlite_", "alembic_"))}
            with migrating.alone(engine) as connection:
                for model in _in_order([each for each in Record.__subclasses__() if each.__tablename__ in names]):
                    line, statements = _copy_table(source, connection, model)
                    report.append(line)
                    later += statements
                for statement in later:
                    connection.execute(statement)
    except sqlite3.Error as error:
        raise Invalid(f"{file} cannot be read as a SQLite database: {error}.") from None
    except sa.exc.SQLAlchemyError as error:
        raise Invalid(f"Nothing was copied. {refusal_for(error) or 'The database refused a record.'}") from None
    finally:
        engine.dispose()
    return report + [
        f"{name}: not copied, since the spec lacks it" for name in sorted(names - set(Record.metadata.tables))
    ]
