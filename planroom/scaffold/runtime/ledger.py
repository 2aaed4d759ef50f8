"""Keeps the jobs' turns in the database, so that they hold across machines."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa

from . import database
from .engines import is_postgresql
from .jobs import Ledger, Running
from .records import Record


class StoredLedger(Ledger):
    def folder(self) -> Path:
        return Path(f"{database.engine().url.database}-jobs")

    @contextmanager
    def turn(self, name: str) -> Iterator[None]:
        if not is_postgresql(database.engine()):
            with super().turn(name):
                yield
            return
        key, given = "hashtext(current_schema() || ' job ' || :name)", {"name": name}
        with database.engine().connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            if not connection.scalar(sa.text(f"SELECT pg_try_advisory_lock({key})"), given):
                raise Running(f"{name} is running already.")
            try:
                yield
            finally:
                connection.execute(sa.text(f"SELECT pg_advisory_unlock({key})"), given)

    def last_start(self, name: str) -> datetime | None:
        runs = Record.metadata.tables["_jobs"]
        with database.transaction("never") as db:
            last: datetime | None = db.scalar(sa.select(runs.c.started_at).where(runs.c.name == name))
        return last

    def note_start(self, name: str, moment: datetime) -> None:
        runs = Record.metadata.tables["_jobs"]
        with database.transaction("shared") as db:
            db.execute(runs.delete().where(runs.c.name == name))
            db.execute(runs.insert().values(name=name, started_at=moment))
