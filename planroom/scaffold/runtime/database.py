"""Opens the SQLite database, and reads and writes single records."""

import json
import os
import re
import secrets
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Any, Literal
from uuid import UUID

from .encoding import public
from .errors import Conflict, Exit, Forbidden, Invalid, NotFound
from .values import OMITTED, read

PACKAGE = Path(__file__).parent
SCHEMA = (PACKAGE / "schema.sql").read_text("utf-8")
_CONFLICTS = (sqlite3.SQLITE_CONSTRAINT_UNIQUE, sqlite3.SQLITE_CONSTRAINT_FOREIGNKEY)

Rule = Callable[[sqlite3.Connection, Any], None]
rules: dict[str, Rule] = {}  # by table
watchers: list[Callable[[str, dict[str, Any]], None]] = []  # each is told of every saved event, and its record's keys

sqlite3.register_adapter(date, date.isoformat)
# In one zone, times compare rightly as text.
sqlite3.register_adapter(datetime, lambda moment: read(moment, datetime, "A time").astimezone(UTC).isoformat())
sqlite3.register_adapter(Decimal, str)
sqlite3.register_adapter(UUID, str)
sqlite3.register_adapter(type(PACKAGE), PurePath.as_posix)
sqlite3.register_converter("DATE", lambda raw: date.fromisoformat(raw.decode()[:10]))
sqlite3.register_converter("DATETIME", lambda raw: read(raw.decode(), datetime, "A time"))
sqlite3.register_converter("BOOLEAN", lambda raw: raw != b"0")
sqlite3.register_converter("DECIMAL", lambda raw: Decimal(raw.decode()))
sqlite3.register_converter("UUID", lambda raw: UUID(raw.decode()))
sqlite3.register_converter("JSON", json.loads)


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class Connection(sqlite3.Connection):
    """The triggers in schema.sql tell it of each write, so no query goes round a rule or an event."""

    def __init__(self, *given: Any, **named: Any) -> None:
        super().__init__(*given, **named)
        self.row_factory = sqlite3.Row
        self._written: list[tuple[str, Any]] = []
        self._events: list[tuple[str, str]] = []
        self.create_function("written", 2, lambda *row: self._written.append(row))
        self.create_function("announce", 2, lambda *event: self._events.append(event))
        self.create_function("regexp", 2, lambda pattern, text: text is None or bool(re.search(pattern, text)))
        self.executescript(f"PRAGMA foreign_keys = ON;\n{SCHEMA}")

    def commit(self) -> None:
        for table, record_id in dict.fromkeys(self._written):
            if record := find(self, table, record_id):
                rules[table](self, record)
        super().commit()
        events, self._written, self._events = self._events, [], []
        for event, keys in events:
            for watcher in watchers:
                watcher(event, json.loads(keys))

    def rollback(self) -> None:
        super().rollback()
        self._written, self._events = [], []

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> Literal[False]:
        try:
            if kind in (None, Exit):
                self.commit()
        finally:
            self.rollback()
        return False


@contextmanager
def transaction(path: str | Path | None = None) -> Iterator[sqlite3.Connection]:
    """Saves all that its block does, or nothing. What the tables refuse becomes a Refusal."""
    path = path or os.environ.get(f"{PACKAGE.name.upper()}_DATABASE") or f"{PACKAGE.name}.db"
    with closing(Connection(path, timeout=30, detect_types=sqlite3.PARSE_DECLTYPES)) as db:
        try:
            with db:
                yield db
        except sqlite3.IntegrityError as error:
            raise (Conflict if error.sqlite_errorcode in _CONFLICTS else Invalid)(str(error)) from error
        except (OverflowError, UnicodeEncodeError) as error:
            raise Invalid("A value cannot be stored.") from error


def lock(db: sqlite3.Connection) -> None:
    """Keeps other writers out, so that what a rule has checked is still so when the change is saved."""
    if not db.in_transaction:
        db.execute("BEGIN IMMEDIATE")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _given(values: dict[str, Any], lacking: Any) -> dict[str, Any]:
    return {_quoted(name): value for name, value in values.items() if value is not lacking}


def as_json(value: Any) -> Any:
    """For a column that holds a list, a dict or a value."""
    return value if value is None or value is OMITTED else json.dumps(public(value))


def without(record: dict[str, Any], *hidden: str) -> Any:
    return {name: value for name, value in record.items() if name not in hidden}


def find(db: sqlite3.Connection, table: str, value: Any, column: str = "id") -> Any:
    """The record, or None."""
    row = db.execute(f"SELECT * FROM {_quoted(table)} WHERE {_quoted(column)} = ?", [value]).fetchone()
    return row and dict(row)


def fetch(db: sqlite3.Connection, table: str, value: Any, column: str = "id") -> Any:
    record = find(db, table, value, column)
    if not record:
        raise NotFound(f"There is no such record in {table}.")
    return record


def require_match(record: dict[str, Any], values: dict[str, Any]) -> None:
    """A record is not found under another record's path."""
    if any(value not in (None, record[name]) for name, value in values.items()):
        raise NotFound("There is no such record here.")


def has_role(db: sqlite3.Connection, caller: Any, *roles: str) -> bool:
    user = find(db, "users", caller)
    return bool(user) and user["role"] in roles


def allow(is_allowed: bool, message: str = "The record belongs to another user.") -> None:
    if not is_allowed:
        raise Forbidden(message)


def select(
    db: sqlite3.Connection,
    table: str,
    where: dict[str, Any],
    limit: int | None = None,
    offset: int | None = None,
    on_day: dict[str, date | None] | None = None,
    held_by: dict[str, Any] | None = None,
    order: Sequence[str] = (),
) -> list[Any]:
    """A filter that is None is not applied. One column of `held_by` must match. Ties go to the newest."""
    terms = {f"{name} = ?": value for name, value in _given(where, None).items()}
    terms |= {f"substr({name}, 1, 10) = ?": day for name, day in _given(on_day or {}, None).items()}
    holders = " OR ".join(f"{_quoted(name)} = ?" for name in held_by or {})
    query = f"SELECT * FROM {_quoted(table)} WHERE {' AND '.join(terms) or 1} AND ({holders or 1})"
    query += f" ORDER BY {', '.join([*order, '_rowid_ DESC'])} LIMIT ? OFFSET ?"
    given = [*terms.values(), *(held_by or {}).values(), -1 if limit is None else limit, offset or 0]
    return [dict(row) for row in db.execute(query, given)]


def insert(db: sqlite3.Connection, table: str, values: dict[str, Any]) -> Any:
    """A value that is OMITTED takes the column's default."""
    given = _given(values, OMITTED)
    row = f"({', '.join(given)}) VALUES ({', '.join('?' * len(given))})" if given else "DEFAULT VALUES"
    inserted = db.execute(f"INSERT INTO {_quoted(table)} {row}", list(given.values()))
    return fetch(db, table, inserted.lastrowid, "_rowid_")


def update(db: sqlite3.Connection, table: str, record_id: Any, values: dict[str, Any]) -> Any:
    """A value that is OMITTED is left as it was."""
    if given := _given(values, OMITTED):
        changes = ", ".join(f"{name} = ?" for name in given)
        db.execute(f"UPDATE {_quoted(table)} SET {changes} WHERE id = ?", [*given.values(), record_id])
    return fetch(db, table, record_id)


def delete(db: sqlite3.Connection, table: str, value: Any, column: str = "id") -> None:
    db.execute(f"DELETE FROM {_quoted(table)} WHERE {_quoted(column)} = ?", [value])


def unused_code(db: sqlite3.Connection, table: str, column: str, length: int = 10) -> str:
    code = secrets.token_hex(length)[:length]
    return unused_code(db, table, column, length) if find(db, table, code, column) else code
