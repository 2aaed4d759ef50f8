"""Runs each job when it is due. No two runs of a job overlap, in one process or in several."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from pathlib import Path

from filelock import FileLock, Timeout

from . import PACKAGE, settings
from .calls import Operation
from .errors import Conflict, Refusal, SetupError

Schedule = Callable[[datetime], datetime]  # from a run's start to the next one's
_LONGEST_SLEEP, _RETRY_SECONDS, _STOP_SECONDS = 60, 5, 10
log = logging.getLogger(f"{PACKAGE}.jobs")


@dataclass
class Every:
    """It is first due at once."""

    seconds: float

    def __call__(self, last: datetime) -> datetime:
        return last.astimezone(UTC) + timedelta(seconds=self.seconds)


@dataclass
class At:
    """By the clock of JOBS_TIME_ZONE. Monday is 0."""

    hour: int
    minute: int
    weekdays: Sequence[int] = range(7)

    def __call__(self, last: datetime) -> datetime:
        days = (last.date() + timedelta(days=ahead) for ahead in range(9))
        clock = time(self.hour, self.minute, tzinfo=last.tzinfo)
        moments = (datetime.combine(day, clock).astimezone(UTC) for day in days if day.weekday() in self.weekdays)
        return next(moment for moment in moments if moment > last)


class Running(Conflict):
    pass


class Ledger:
    """Who has a job's turn, and when it last started. This one keeps both in files, so it serves one machine."""

    def folder(self) -> Path:
        return Path(f".{PACKAGE}-jobs")

    @contextmanager
    def turn(self, name: str) -> Iterator[None]:
        """The system frees the lock if the process dies."""
        self.folder().mkdir(exist_ok=True)
        try:
            held = FileLock(self.folder() / f"{name}.lock").acquire(blocking=False)
        except Timeout:
            raise Running(f"{name} is running already.") from None
        with held:
            yield

    def last_start(self, name: str) -> datetime | None:
        with suppress(FileNotFoundError, ValueError):
            return datetime.fromisoformat((self.folder() / f"{name}.last").read_text())
        return None

    def note_start(self, name: str, moment: datetime) -> None:
        (self.folder() / f"{name}.last").write_text(moment.isoformat())

    def turn_of(self, name: str) -> Callable[[], AbstractContextManager[None]]:
        return lambda: self.turn(name)


@dataclass
class Job:
    name: str
    operation: Operation
    schedule: Schedule
    ledger: Ledger
    is_endless: bool = False  # it listens, so it starts at once, and nothing waits for its end

    def _due(self, last: datetime) -> datetime:
        return self.schedule(last.astimezone(settings.service().jobs_time_zone or UTC))

    def run_if_due(self) -> datetime:
        """Returns when it is next due. However many runs were missed, one makes up for them."""
        with self.ledger.turn(self.name):
            now, last = datetime.now(UTC), None if self.is_endless else self.ledger.last_start(self.name)
            if last is None and not isinstance(self.schedule, Every):
                self._due(now)  # it may not be written yet
                self.ledger.note_start(self.name, last := now)
            if last and (due := self._due(last)) > now >= last:
                return due
            self.ledger.note_start(self.name, now)
            self._run()
            return self._due(now)

    def _run(self) -> None:
        try:
            with self.operation.refusals():
                self.operation.perform({}, "", lambda _: None)
        except (Refusal, SetupError) as error:
            log.warning("%s did not run: %s", self.name, error)
        except NotImplementedError:
            raise
        except Exception:
            log.exception("%s failed, and will run again when it is next due.", self.name)
        else:
            log.info("%s has run.", self.name)

    def keep_running(self, stopping: threading.Event) -> None:
        seconds = 0.0
        while not stopping.wait(min(max(seconds, 0), _LONGEST_SLEEP)):
            try:
                seconds = (self.run_if_due() - datetime.now(UTC)).total_seconds()
            except NotImplementedError as error:
                log.warning("%s is not written yet, so %s does not run.", error, self.name)
                return
            except Running:
                seconds = min(getattr(self.schedule, "seconds", _RETRY_SECONDS), _RETRY_SECONDS)
            except Exception:
                log.exception("%s could not be started.", self.name)
                seconds = _RETRY_SECONDS


@contextmanager
def scheduled(jobs: Sequence[Job]) -> Iterator[list[threading.Thread]]:
    """Each job has a thread, so a slow one holds up no other."""
    stopping, own = threading.Event(), jobs if settings.service().run_jobs else ()
    threads = [threading.Thread(target=job.keep_running, args=[stopping], daemon=True) for job in own]
    for thread in threads:
        thread.start()
    try:
        yield threads
    finally:
        stopping.set()
        for job, thread in zip(own, threads, strict=True):
            thread.join(0 if job.is_endless else _STOP_SECONDS)


def work(jobs: Sequence[Job]) -> None:
    """Runs the jobs until the process is told to stop."""
    settings.start_logging()
    if not settings.service().run_jobs:
        raise SetupError("RUN_JOBS is off, and this program has nothing else to run.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), scheduled(jobs) as threads:
        while any(thread.is_alive() for thread in threads):
            threading.Event().wait(0.2)
        raise NotImplementedError(", ".join(job.name for job in jobs))
