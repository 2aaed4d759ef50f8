"""Connects to the database that DATABASE_URL names, and says in plain words what it refuses."""

import re
import sqlite3
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import exc

from . import columns
from .errors import Conflict, Invalid, Refusal, SetupError, Unavailable
from .records import Record

WAIT_SECONDS = 30
_URL_ADVICE = "Write DATABASE_URL as sqlite:///FILE or as postgresql://USER:PASSWORD@HOST/NAME."
_SQLITE_STATES = {"UNIQUE": "23505", "PRIMARYKEY": "23505", "FOREIGNKEY": "23503", "NOTNULL": "23502", "BUSY": "55P03"}
_BUSY_STATES = ("55P03", "40001", "40P01", "53300", "57P01", "57P03")


def is_postgresql(connection: sa.Connection | sa.Engine) -> bool:
    return connection.dialect.name == "postgresql"


def _open_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # a transaction begins where its lock is taken
    connection.create_collation(columns.DECIMAL_ORDER, columns.compare_decimals)
    connection.execute("PRAGMA foreign_keys = ON")


def _open_postgresql(connection: Any, _: object) -> None:
    connection.execute("SET TIME ZONE 'UTC'")
    connection.commit()


def new_engine(address: str) -> sa.Engine:
    try:
        url = sa.make_url(address)
    except (exc.ArgumentError, ValueError):
        raise SetupError(_URL_ADVICE) from None
    options: dict[str, Any] = {"hide_parameters": True, "pool_size": 10, "max_overflow": 10}
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        url = url.set(drivername="sqlite", database=str(Path(str(url.database)).expanduser().absolute()))
        engine = sa.create_engine(url, connect_args={"timeout": WAIT_SECONDS}, **options)
        sa.event.listen(engine, "connect", _open_sqlite)
    elif url.get_backend_name() in ("postgres", "postgresql"):
        # Each statement must see all that was saved before its lock was granted.
        options |= {"isolation_level": "READ COMMITTED", "pool_pre_ping": True, "connect_args": {"connect_timeout": 10}}
        engine = sa.create_engine(url.set(drivername="postgresql+psycopg"), **options)
        sa.event.listen(engine, "connect", _open_postgresql)
    else:
        raise SetupError(_URL_ADVICE)
    return engine


def _state(cause: Any) -> str:
    """As PostgreSQL numbers it."""
    if not isinstance(cause, sqlite3.Error):
        return getattr(cause, "sqlstate", None) or ""
    words = getattr(cause, "sqlite_errorname", "").split("_")
    return next((state for word, state in _SQLITE_STATES.items() if word in words), "")


def _said(cause: Any) -> str:
    """What the broken constraint says of itself. SQLite names a unique index by its columns."""
    named = getattr(getattr(cause, "diag", None), "constraint_name", None) or str(cause).partition(": ")[2]
    for table in Record.metadata.tables.values():
        rules: list[sa.Index | sa.Constraint] = [*table.indexes, *table.constraints]
        for rule in rules:
            own = ", ".join(f"{table.name}.{column.name}" for column in getattr(rule, "columns", ()))
            if "refusal" in rule.info and named in (rule.name, f"index '{rule.name}'", own):
                return str(rule.info["refusal"])
    return ""


def refusal_for(error: exc.SQLAlchemyError) -> Refusal | None:
    """None for a fault in the code. No SQL and no other record's value is in the message."""
    cause: Any = getattr(error, "orig", None)
    state = _state(cause)
    is_cut_off = isinstance(error, exc.OperationalError) and not state and not isinstance(cause, sqlite3.Error)
    if isinstance(error, exc.TimeoutError) or state in _BUSY_STATES or is_cut_off:
        return Unavailable("The database is busy or out of reach. Try again.")
    if state == "23505":
        return Conflict(_said(cause) or "Another record has the same value.")
    if state == "23503":
        return Conflict("Other records still point at it, or a key names no record.")
    if state == "23502":
        name = getattr(getattr(cause, "diag", None), "column_name", None) or re.split(r"[ .]", str(cause))[-1]
        return Invalid(f"{name}: needs a value.")
    if isinstance(error, exc.IntegrityError):
        return Invalid(_said(cause) or "A value is not allowed.")
    if isinstance(error, exc.DataError) or state == "54000" or isinstance(cause, OverflowError | UnicodeError):
        return Invalid("A value is too large or too long, or cannot be stored.")
    return None
