"""What migrations need beyond Alembic's own operations."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from alembic import op
from alembic.operations import BatchOperations
from pydantic import TypeAdapter, ValidationError

from . import columns
from .engines import is_postgresql
from .errors import SetupError


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sql(for_sqlite: str, for_postgresql: str = "") -> sa.TextClause:
    return sa.text(for_postgresql if for_postgresql and is_postgresql(op.get_bind()) else for_sqlite)


@contextmanager
def altering(table: str) -> Iterator[BatchOperations]:
    """Alembic's batch. On SQLite that copies the table, and would forget its last ID, its indexes and its decimals."""
    connection = op.get_bind()
    if is_postgresql(connection):
        with op.batch_alter_table(table) as batch:
            yield batch
        return
    about = "SELECT type, name, sql FROM sqlite_master WHERE tbl_name = ? AND sql NOT NULL ORDER BY type != 'table'"
    (_, _, definition), *attached = connection.exec_driver_sql(about, (table,)).all()
    counts = "AUTOINCREMENT" in definition
    last = counts and connection.exec_driver_sql("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)).scalar()
    decimals = re.findall(rf'(\w+)"? TEXT COLLATE "?{columns.DECIMAL_ORDER}', definition)

    def keep_decimal(_: object, __: object, column: dict[str, Any]) -> None:
        if column["name"] in decimals:
            column["type"] = sa.Text(collation=columns.DECIMAL_ORDER)

    for kind, name, _ in attached:
        connection.exec_driver_sql(f"DROP {kind} {_quoted(name)}")
    reflecting = {"listeners": [("column_reflect", keep_decimal)], "resolve_fks": False}
    with op.batch_alter_table(table, table_kwargs={"sqlite_autoincrement": counts}, reflect_kwargs=reflecting) as batch:
        yield batch
    for _, _, statement in attached:
        connection.exec_driver_sql(statement)
    if last:
        connection.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
        connection.exec_driver_sql("INSERT INTO sqlite_sequence (name, seq) VALUES (?, ?)", (table, last))


def rename_column(table: str, old: str, new: str) -> None:
    op.get_bind().exec_driver_sql(f"ALTER TABLE {_quoted(table)} RENAME COLUMN {_quoted(old)} TO {_quoted(new)}")


def fill(table: str, column: str, kind: Any, value: Any) -> None:
    """Gives the value to each row that has none. A function is called for each row."""
    own = sa.table(table, sa.column("id"), sa.column(column, kind))
    empty, connection = own.c[column].is_(None), op.get_bind()
    if not callable(value):
        connection.execute(own.update().where(empty).values({column: value}))
        return
    make: Callable[[], Any] = value
    for key in connection.scalars(sa.select(own.c.id).where(empty)).all():
        connection.execute(own.update().where(own.c.id == key).values({column: make()}))


def convert(table: str, column: str, old: Any, new: Any, kind: type) -> None:
    """Gives a column another type, if every value has a form in that type. It is left open to null."""
    connection, reader = op.get_bind(), TypeAdapter[Any](kind)
    before, after = (sa.table(table, sa.column("id"), sa.column(column, each)) for each in (old, new))
    rows = []
    for key, value in connection.execute(before.select().where(before.c[column].is_not(None))):
        try:
            rows.append({"key_": key, "value_": str(value) if kind is str else reader.validate_python(value)})
        except ValidationError:
            raise SetupError(
                f"No migration was applied, since the {column} of row {key} in {table} is no {kind.__name__}. "
                "Change that value, or the migration."
            ) from None
    with altering(table) as batch:
        batch.drop_column(column)
    op.add_column(table, sa.Column(column, new))
    setting = after.update().where(after.c.id == sa.bindparam("key_")).values({column: sa.bindparam("value_")})
    if rows:
        connection.execute(setting, rows)


def require_values(table: str, column: str) -> None:
    own = sa.table(table, sa.column(column))
    if op.get_bind().scalar(sa.select(1).select_from(own).where(own.c[column].is_(None)).limit(1)):
        raise SetupError(
            f"No migration was applied, since {table} has rows with no {column}. "
            "In the migration, give them one with fill(…) in place of require_values(…)."
        )
