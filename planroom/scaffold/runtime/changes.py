"""Triggers note each write, so that no query and no cascade goes round a table's rules or its events."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from .engines import is_postgresql
from .records import Record

CHANNEL = "events"
KEPT_EVENTS = 10_000  # on SQLite, for the workers that have not read them yet
_WRITES = {"INSERT": "created", "UPDATE": "updated", "DELETE": "deleted"}
_NOTING = """
CREATE UNLOGGED TABLE IF NOT EXISTS _changes (n bigserial, name text, write text, keys text);
CREATE OR REPLACE FUNCTION _note_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF current_setting('app.noting', true) = 'on' THEN
    INSERT INTO _changes (name, write, keys)
    VALUES (TG_TABLE_NAME, TG_OP, to_jsonb(CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END));
  END IF;
  RETURN NULL;
END $$
"""


@dataclass
class Watch:
    model: type[Record]
    rule: Callable[[Any, Any], None] | None
    event: str  # what its events are called, as in task.created
    holders: Sequence[str]  # the columns that decide who may see one


watched: dict[str, Watch] = {}


def watch(
    model: type[Record],
    *,
    rule: Callable[[Any, Any], None] | None = None,
    event: str = "",
    holders: Sequence[str] = (),
) -> None:
    watched[model.__tablename__] = Watch(model, rule, event, holders)


def note_on_sqlite(connection: sqlite3.Connection, _: object) -> None:
    """These last as long as the connection, so other programs can still write to the file."""
    connection.execute("CREATE TEMP TABLE _changes (n INTEGER PRIMARY KEY, name, write, keys)")
    for name, own in watched.items():
        for write in _WRITES:
            row = "OLD" if write == "DELETE" else "NEW"
            keys = ", ".join(f"""'{key}', {row}."{key}\"""" for key in ("id", *own.holders))
            connection.execute(
                f'CREATE TEMP TRIGGER "{name} {write}" AFTER {write} ON "{name}" BEGIN '
                f"INSERT INTO _changes (name, write, keys) VALUES ('{name}', '{write}', json_object({keys})); END"
            )


def note_on_postgresql(connection: sa.Connection) -> None:
    """The caller holds the lock. A transaction deletes its own notes before it commits, so it sees no other's."""
    has_trigger = sa.text("SELECT 1 FROM pg_trigger WHERE tgname = '_noting' AND tgrelid = to_regclass(:table)")
    for table in (f'"{name}"' for name in watched):
        if not connection.scalar(has_trigger, {"table": table}):
            connection.exec_driver_sql(_NOTING)
            connection.exec_driver_sql(
                f"CREATE TRIGGER _noting AFTER INSERT OR UPDATE OR DELETE ON {table} "
                "FOR EACH ROW EXECUTE FUNCTION _note_change()"
            )


def _taken(db: Session) -> list[tuple[Watch, str, dict[str, Any]]]:
    db.flush()
    rows = sorted(db.execute(sa.text("DELETE FROM _changes RETURNING n, name, write, keys")))
    return [(watched[name], _WRITES[write], json.loads(keys)) for _, name, write, keys in rows if name in watched]


def send(db: Session, events: Sequence[dict[str, Any]]) -> None:
    """They reach every worker when the transaction commits, and nobody if it does not."""
    texts = [{"text": json.dumps(event)} for event in events]
    if is_postgresql(db.connection()):
        db.execute(sa.text(f"SELECT pg_notify(current_schema() || '_{CHANNEL}', :text)"), texts)
    else:
        db.execute(sa.text("INSERT INTO _events (text) VALUES (:text)"), texts)
        db.execute(sa.text(f"DELETE FROM _events WHERE id <= (SELECT max(id) FROM _events) - {KEPT_EVENTS}"))


def settle(db: Session) -> None:
    """Before a commit: has each written row judged by its table's rules, and sends the events."""
    events: list[dict[str, Any]] = []
    judged = set()
    while changes := _taken(db):
        for own, write, keys in changes:
            if own.event:
                told = {name: keys[name] for name in ("id", *own.holders)}
                events.append({"event": f"{own.event}.{write}", "keys": told, "n": len(events)})
            if own.rule and write != "deleted" and (own.model, keys["id"]) not in judged:
                judged.add((own.model, keys["id"]))
                if record := db.get(own.model, keys["id"], populate_existing=True):
                    own.rule(db, record)
    if events:
        send(db, events)
