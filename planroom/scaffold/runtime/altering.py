"""What migrations need beyond Alembic's own operations."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from alembic import op
from alembic.operations import BatchOperations

from . import columns
from .engines import is_postgresql
from .errors import SetupError


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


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
    last = (
        connection.exec_driver_sql("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)).scalar()
        if counts
        else None
    )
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


def require_values(table: str, column: str) -> None:
    own = sa.table(table, sa.column(column))
    if op.get_bind().scalar(sa.select(1).select_from(own).where(own.c[column].is_(None)).limit(1)):
        raise SetupError(
            f"No migration was applied, since {table} has rows with no {column}. "
            "In the migration, give them one with fill(…) in place of require_values(…)."
        )
