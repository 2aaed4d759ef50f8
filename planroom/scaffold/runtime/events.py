"""Brings each saved change to this worker's subscribers, whichever process saved it."""

import json
import logging
import secrets
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from . import PACKAGE, changes, database, settings
from .engines import is_postgresql
from .errors import Unavailable

Event = dict[str, Any]
_POLL_SECONDS, _CATCH_UP_SECONDS = 0.1, 10
log = logging.getLogger(PACKAGE)


@dataclass
class Audience:
    """What one caller may see."""

    user: Any
    events: dict[str, list[str] | None]  # each with the columns of which one must hold the user, or None for all

    def covers(self, event: Event) -> bool:
        columns = self.events.get(event["event"], [])
        holders = (str(event["keys"][name]) for name in columns or ())
        return columns is None or (self.user is not None and str(self.user) in holders)


@dataclass(eq=False)
class Subscriber:
    """One who falls too far behind, or may have missed an event, is ended, and so knows to load afresh."""

    authorize: Callable[[], Audience]
    audience: Audience
    wake: Callable[[], object] = lambda: None
    is_ended: bool = False
    _queue: deque[Event] = field(default_factory=deque)

    def offer(self, event: Event) -> None:
        if self.is_ended or not self.audience.covers(event):
            return
        if len(self._queue) < settings.service().max_queued_events:
            self._queue.append(event)
            self.wake()
        else:
            self.end()

    def end(self) -> None:
        self.is_ended = True
        self.wake()

    def take(self) -> list[Event]:
        """Asks again what the caller may see. So it raises a Refusal once their token or their role is gone."""
        waiting = [self._queue.popleft() for _ in range(len(self._queue))]
        self.audience = self.authorize()
        return [{"event": each["event"], "id": each["keys"]["id"]} for each in waiting if self.audience.covers(each)]


class Hub:
    """One thread listens to PostgreSQL, or reads SQLite's table of events, while there are subscribers."""

    def __init__(self) -> None:
        self._subscribers: set[Subscriber] = set()
        self._guard, self._reading = threading.RLock(), threading.Lock()
        self._thread: threading.Thread | None = None
        self._listening, self._stopping = threading.Event(), threading.Event()
        self._marks: dict[str, threading.Event] = {}
        self._last: int | None = None

    def subscribe(self, authorize: Callable[[], Audience]) -> Subscriber:
        """They get every event from now on, and none from before."""
        subscriber = Subscriber(authorize, authorize())
        self.catch_up()
        self._subscribers.add(subscriber)
        return subscriber

    def unsubscribe(self, subscriber: Subscriber) -> None:
        self._subscribers.discard(subscriber)

    def catch_up(self) -> None:
        """Returns once all that has been saved so far is handed out."""
        with self._guard:
            if not self._thread or not self._thread.is_alive():
                self._stopping.clear()
                self._thread = threading.Thread(target=self._run, args=[database.engine()], daemon=True)
                self._thread.start()
        if not is_postgresql(database.engine()):
            self._poll(database.engine())
            return
        mark = secrets.token_hex(8)
        self._marks[mark] = arrived = threading.Event()
        try:
            if self._listening.wait(_CATCH_UP_SECONDS):
                with database.transaction("never") as db:
                    changes.send(db, [{"mark": mark}])
            if not self._listening.is_set() or not arrived.wait(_CATCH_UP_SECONDS):
                raise Unavailable("Events are out of reach. Try again.")
        finally:
            del self._marks[mark]

    def stop(self) -> None:
        with self._guard:
            self._stopping.set()
            if self._thread:
                self._thread.join()
            self._last = None

    def _hand_out(self, text: str) -> None:
        event = json.loads(text)
        if "mark" not in event:
            for subscriber in self._subscribers.copy():
                subscriber.offer(event)
        elif arrived := self._marks.get(event["mark"]):
            arrived.set()

    def _end_all(self) -> None:
        for subscriber in self._subscribers.copy():
            self.unsubscribe(subscriber)
            subscriber.end()

    def _poll(self, engine: sa.Engine) -> None:
        with self._reading, engine.connect() as connection:
            if self._last is None or not self._subscribers:
                self._last = connection.scalar(sa.text("SELECT seq FROM sqlite_sequence WHERE name = '_events'")) or 0
            new = sa.text("SELECT id, text FROM _events WHERE id > :last ORDER BY id")
            for number, text in connection.execute(new, {"last": self._last}):
                if number != self._last + 1:
                    self._end_all()
                self._last = number
                self._hand_out(text)

    def _listen(self, engine: sa.Engine) -> None:
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            try:
                channel = connection.scalar(sa.text(f"SELECT quote_ident(current_schema() || '_{changes.CHANNEL}')"))
                driver: Any = connection.connection.driver_connection
                driver.execute(f"LISTEN {channel}")
                self._listening.set()
                while not self._stopping.is_set():
                    for notice in driver.notifies(timeout=2 * _POLL_SECONDS):
                        self._hand_out(notice.payload)
            finally:
                connection.invalidate()  # it must not go back to the pool still listening

    def _run(self, engine: sa.Engine) -> None:
        try:
            if is_postgresql(engine):
                self._listen(engine)
            while not self._stopping.wait(_POLL_SECONDS):
                if self._subscribers:
                    self._poll(engine)
        except Exception as error:
            log.warning("The events were cut off, so each open stream is ended: %s", type(error).__name__)
        finally:
            self._listening.clear()
            self._end_all()


hub = Hub()
