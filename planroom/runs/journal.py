"""Reads and appends events.jsonl."""

import json
import os
import threading
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from planroom.errors import StorageError, UsageError
from planroom.files import writing
from planroom.plan.parsing import refuse_newer
from planroom.runs.events import EVENT, Event, Started, Turn
from planroom.runs.layout import JOURNAL as JOURNAL
from planroom.runs.layout import LOCK
from planroom.runs.migration.journals import migrated_events
from planroom.text import parse_json

LOCK_SECONDS = 0.3


def _damaged(name: str, number: int) -> UsageError:
    return UsageError(f"{name}: line {number} is damaged. Restore it, or delete it and the lines after it.")


def _saved_events(data: bytes, name: str) -> list[Event]:
    """A last line with no newline was torn by a crash, and is left out."""
    events: list[Event] = []
    turns = 0
    for number, line in enumerate(data.split(b"\n")[:-1], 1):
        if not line.strip():
            continue
        try:
            entry = parse_json(line.decode("utf-8-sig"))
            if isinstance(entry, dict):
                refuse_newer(entry.get("format"), name)
            events.append(EVENT.validate_python(entry))
        except ValueError:
            raise _damaged(name, number) from None
        if isinstance(last := events[-1], Turn) and last.number != (turns := turns + 1):
            raise UsageError(
                f"{name}: line {number} holds turn {last.number}, where turn {turns} belongs. "
                "Restore what is missing, or delete that line and the lines after it."
            )
    if not events or not isinstance(events[0], Started):
        raise UsageError(f"{name} does not begin with the start of a run. Start a new run.")
    return events


def parse_journal(data: bytes, name: str) -> list[Event]:
    """The events in a journal, in today's format."""
    events = _saved_events(data, name)
    try:
        return migrated_events(events)
    except ValidationError:
        raise _damaged(name, 1) from None


def _bytes_of(folder: Path) -> bytes:
    try:
        return (folder / JOURNAL).read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {folder / JOURNAL}: {error.strerror}. `list` shows the runs.") from None


def read_journal(folder: Path) -> list[Event]:
    return parse_journal(_bytes_of(folder), str(folder / JOURNAL))


def read_as_saved(folder: Path) -> list[Event]:
    """With nothing migrated."""
    return _saved_events(_bytes_of(folder), str(folder / JOURNAL))


def read_start(folder: Path) -> Started | None:
    """The journal's first line, if that can be read."""
    try:
        with (folder / JOURNAL).open("rb") as file:
            first = next((line for line in file if line.strip()), b"")
        return Started.model_validate(parse_json(first.decode("utf-8-sig")))
    except (OSError, ValueError):
        return None


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


class Journal:
    """The one writer of a run. The system frees its lock when the process ends, however it ends."""

    def __init__(self, folder: Path, patience: float = LOCK_SECONDS) -> None:
        self.path = folder / JOURNAL
        self._threads = threading.Lock()
        self._lock = FileLock(folder / LOCK, timeout=patience, thread_local=False)
        with writing(self.path):
            try:
                self._lock.acquire()
            except Timeout:
                raise UsageError(f"Another Planroom is writing {folder}. Wait for it, or stop it first.") from None
            self._size = self.path.read_bytes().rfind(b"\n") + 1 if self.path.exists() else 0

    def is_empty(self) -> bool:
        return self._size == 0

    def append(self, *events: Event) -> None:
        lines = "".join(json.dumps(event.model_dump(), ensure_ascii=False) + "\n" for event in events)
        data = lines.encode("utf-8", "replace")
        with self._threads, writing(self.path):
            if not self._lock.is_locked:
                raise StorageError(f"{self.path} is closed.")
            with open(self.path, "ab", opener=_open_privately) as file:
                file.truncate(self._size)  # whatever a crash or a full disk left of the last line
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            self._size += len(data)

    def close(self) -> None:
        with self._threads:
            self._lock.release()
