"""Opens the SQLite database, and reads and writes single records."""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from .errors import Conflict, Forbidden, Invalid, NotFound

PACKAGE = Path(__file__).parent
SCHEMA = (PACKAGE / "schema.sql").read_text("utf-8")

sqlite3.register_adapter(date, date.isoformat)
sqlite3.register_adapter(datetime, datetime.isoformat)
sqlite3.register_converter("DATE", lambda raw: date.fromisoformat(raw.decode()[:10]))
sqlite3.register_converter("DATETIME", lambda raw: datetime.fromisoformat(raw.decode()))
sqlite3.register_converter("BOOLEAN", lambda raw: raw != b"0")


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


@contextmanager
def transaction(path: str | Path | None = None) -> Iterator[sqlite3.Connection]:
    """Saves all that its block does, or nothing. What the tables refuse becomes a Refusal."""
    path = path or os.environ.get(f"{PACKAGE.name.upper()}_DATABASE") or f"{PACKAGE.name}.db"
    with closing(sqlite3.connect(path, timeout=30, detect_types=sqlite3.PARSE_DECLTYPES)) as db:
        db.row_factory = sqlite3.Row
        db.executescript(f"PRAGMA foreign_keys = ON;\n{SCHEMA}")
        try:
            with db:
                yield db
        except sqlite3.IntegrityError as error:
            is_taken = error.sqlite_errorcode == sqlite3.SQLITE_CONSTRAINT_UNIQUE
            raise (Conflict if is_taken else Invalid)(str(error)) from error
        except (OverflowError, UnicodeEncodeError) as error:
            raise Invalid("A value cannot be stored.") from error


def lock(db: sqlite3.Connection) -> None:
    """Keeps other writers out, so that what a rule has checked is still so when the change is saved."""
    if not db.in_transaction:
        db.execute("BEGIN IMMEDIATE")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {_quoted(name): value for name, value in values.items() if value is not None}


def find(db: sqlite3.Connection, table: str, value: Any, column: str = "id") -> Any:
    """The record, or None."""
    row = db.execute(f"SELECT * FROM {_quoted(table)} WHERE {_quoted(column)} = ?", [value]).fetchone()
    return row and dict(row)


def fetch(db: sqlite3.Connection, table: str, value: Any, column: str = "id") -> Any:
    record = find(db, table, value, column)
    if not record:
        raise NotFound(f"There is no such record in {table}.")
    return record


def check_owner(owner: int, caller: int) -> None:
    if owner != caller:
        raise Forbidden("The record belongs to another user.")


def select(
    db: sqlite3.Connection,
    table: str,
    where: dict[str, Any],
    limit: int = -1,
    offset: int = 0,
    on_day: dict[str, date | None] | None = None,
) -> list[Any]:
    """Newest first. A filter that is None is not applied."""
    terms = {f"{name} = ?": value for name, value in _given(where).items()}
    terms |= {f"substr({name}, 1, 10) = ?": day for name, day in _given(on_day or {}).items()}
    query = f"SELECT * FROM {_quoted(table)} WHERE {' AND '.join(terms) or 1} ORDER BY id DESC LIMIT ? OFFSET ?"
    return [dict(row) for row in db.execute(query, [*terms.values(), limit, offset])]


def insert(db: sqlite3.Connection, table: str, values: dict[str, Any]) -> Any:
    """A value that is None takes the column's default."""
    given = {"id": None} | _given(values)
    query = f"INSERT INTO {_quoted(table)} ({', '.join(given)}) VALUES ({', '.join('?' * len(given))})"
    return fetch(db, table, db.execute(query, list(given.values())).lastrowid)


def update(db: sqlite3.Connection, table: str, record_id: int, values: dict[str, Any]) -> Any:
    """A value that is None is left as it was."""
    if given := _given(values):
        changes = ", ".join(f"{name} = ?" for name in given)
        db.execute(f"UPDATE {_quoted(table)} SET {changes} WHERE id = ?", [*given.values(), record_id])
    return fetch(db, table, record_id)


def delete(db: sqlite3.Connection, table: str, value: Any, column: str = "id") -> None:
    db.execute(f"DELETE FROM {_quoted(table)} WHERE {_quoted(column)} = ?", [value])


def unused_code(db: sqlite3.Connection, table: str, column: str) -> str:
    code = secrets.token_hex(5)
    return unused_code(db, table, column) if find(db, table, code, column) else code
