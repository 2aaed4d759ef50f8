"""Transactions. One that runs a rule is the only writer, so what the rule has read is still so when it saves."""

import asyncio
import atexit
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy import exc
from sqlalchemy.orm import Session, SessionTransaction

from . import changes, migrating, records, settings
from .calls import Finish, Operation, Wait, one_by_one, pause
from .engines import WAIT_SECONDS, is_postgresql, new_engine, refusal_for
from .errors import Exit

# alone     No other transaction writes meanwhile.
# shared    For a plain write with no rule. On PostgreSQL, these run side by side.
# on write  It is alone from its first write on. Until then it holds nobody up.
# never     It only reads.
Lock = Literal["alone", "shared", "on write", "never"]
_engines: list[sa.Engine] = []
_opening = threading.Lock()


class Database(Session):
    """A SQLAlchemy session. An operation's is committed when it returns, and rolled back if it raises."""

    def lock(self, kind: Literal["alone", "shared"] = "alone") -> None:
        """Keeps other writers out until the next commit. Records that were read before are read again."""
        if not self.connection().info["locked"]:
            self.flush()
            _lock(self.connection(), kind)
            self.expire_all()

    def wait(self, seconds: float) -> None:
        """For a stream that looks for news now and then. It commits, so that it holds nobody up while it sleeps."""
        self.commit()
        pause(seconds)
        self.expire_all()


_of_this_operation: ContextVar[Database | None] = ContextVar("database", default=None)


class _NeedsLock(BaseException):
    """No `except Exception` in a rule may swallow it."""


def _lock(connection: sa.Connection, kind: Lock) -> None:
    if connection.info["locked"]:
        return
    connection.info["locked"] = True
    if is_postgresql(connection):
        noting = "on" if changes.watched else "off"  # an earlier spec's triggers may still be there
        connection.exec_driver_sql(
            f"SELECT set_config('lock_timeout', '{WAIT_SECONDS}s', true), set_config('app.noting', '{noting}', true), "
            f"pg_advisory_xact_lock{'_shared' if kind == 'shared' else ''}({migrating.WRITERS})"
        )
    else:
        connection.exec_driver_sql("BEGIN IMMEDIATE")


@sa.event.listens_for(Database, "after_begin")
def _begin(db: Database, begun: SessionTransaction, connection: sa.Connection) -> None:
    if not begun.nested:
        connection.info.update(lock=db.info["lock"], locked=False)
        if db.info["lock"] in ("alone", "shared"):
            _lock(connection, db.info["lock"])


def _before_statement(connection: sa.Connection, _: object, statement: str, *__: object) -> None:
    if connection.info.get("locked") is not False or statement.lstrip()[:6].upper() == "SELECT":
        return
    if connection.info["lock"] == "never":
        raise _NeedsLock
    _lock(connection, "alone")


sa.event.listen(Database, "before_flush", lambda db, *_: records.check_changes(db))
sa.event.listen(Database, "after_flush", lambda db, _: records.remember_saved(db))


@sa.event.listens_for(Database, "before_commit")
def _before_commit(db: Database) -> None:
    records.notice_inner_changes(db)
    db.flush()
    if changes.watched and not db.in_nested_transaction() and db.connection().info["locked"]:
        changes.settle(db)


def engine() -> sa.Engine:
    """The first call applies any migrations that are due."""
    with _opening:
        if not _engines:
            address = settings.service().database_url
            migrating.bring_up_to_date(address)
            new = new_engine(address)
            if not is_postgresql(new):
                sa.event.listen(new, "connect", changes.note_on_sqlite)
            sa.event.listen(new, "before_cursor_execute", _before_statement)
            sa.event.listen(new, "checkin", lambda _, entry: entry.info.pop("locked", None))
            _engines.append(new)
        return _engines[0]


@atexit.register
def close() -> None:
    while _engines:
        _engines.pop().dispose()


@contextmanager
def _plain_refusals() -> Iterator[None]:
    try:
        yield
    except exc.SQLAlchemyError as error:
        if refusal := refusal_for(error):
            raise refusal from error
        raise


@contextmanager
def transaction(lock: Lock = "alone") -> Iterator[Database]:
    """Saves all that its block does, or nothing. What the tables refuse becomes a Refusal."""
    with _plain_refusals(), Database(engine(), expire_on_commit=False, info={"lock": lock}) as db:
        db.connection()
        try:
            yield db
        except Exit:
            db.commit()
            raise
        db.commit()


class Transaction(Operation):
    """An operation whose context is the database, and then whatever `caller` makes of the token."""

    def __init__(self, work: Callable[..., Any], *, lock: Lock, **options: Any) -> None:
        super().__init__(work, **options)
        self.lock = lock

    def _context(self, db: Database, token: str) -> list[Any]:
        return [db, self.caller(db, token)] if self.caller else [db]

    def admit(self, token: str) -> None:
        if self.caller:
            with transaction("never") as db:
                self.caller(db, token)

    def _settle(self, context: Sequence[Any]) -> None:
        context[0].flush()

    def perform(self, arguments: dict[str, Any], token: str, finish: Finish, wait: Wait = asyncio.run) -> Any:
        if outer := _of_this_operation.get():  # a second transaction would wait for the first one's lock
            return self._finished(self._context(outer, token), arguments, finish, wait)
        try:
            with transaction(self.lock) as db:
                mark = _of_this_operation.set(db)
                try:
                    return self._finished(self._context(db, token), arguments, finish, wait)
                finally:
                    _of_this_operation.reset(mark)
        except _NeedsLock:  # a GET that writes after all, as when it counts a visit
            self.lock = "alone"
            return self.perform(arguments, token, finish, wait)

    def stream(self, arguments: dict[str, Any], token: str, finish: Finish) -> Iterator[Any]:
        """It holds neither a lock nor a connection between two entries, and ends with the caller's token."""
        with transaction("on write") as db:
            for entry in one_by_one(self.work(*self._context(db, token), **arguments)):
                db.flush()
                shown = finish(entry)
                db.commit()
                self.admit(token)
                yield shown


def operation(**options: Any) -> Callable[[Callable[..., Any]], Operation]:
    return lambda work: Transaction(work, **options)


def check_health() -> None:
    with transaction("never") as db:
        db.execute(sa.select(1))
