"""A run that this process is writing."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from planroom.errors import UsageError
from planroom.files import new_folder, writing
from planroom.plan.model import Plan
from planroom.plan.patch import Patch, diff
from planroom.runs.events import Event, Turn, TurnKind
from planroom.runs.folders import ROOT
from planroom.runs.journal import LOCK_SECONDS, Journal, read_journal
from planroom.runs.migration.journals import mark, needs_mark
from planroom.runs.record import Record


def refuse_used_folder(folder: Path | None) -> None:
    if folder and folder.exists() and (not folder.is_dir() or any(f.name != ".lock" for f in folder.iterdir())):
        raise UsageError(f"{folder} is in use already. Choose another --out, or `resume` the run in it.")


def _make_private(path: Path) -> None:
    with suppress(OSError):  # some disks keep no modes, and a shared run is not ours to change
        path.chmod(path.stat().st_mode & ~0o077)


class Run(Record):
    def __init__(self, folder: Path, journal: Journal, events: list[Event], *, is_new: bool = False) -> None:
        super().__init__(folder, events)
        self._journal, self.is_new = journal, is_new
        self._is_marked, self._marking = not needs_mark(events), threading.Lock()
        self.listeners: list[Callable[[Event], None]] = []

    @classmethod
    def create(cls, events: list[Event], name: str, out: Path | None = None) -> Self:
        """A new run in `out`, or in a free folder called `name` under plans/."""
        refuse_used_folder(out)
        with writing(out or ROOT):
            (out or ROOT).mkdir(mode=0o700, parents=True, exist_ok=True)  # the names in plans/ tell the ideas
        folder = out or new_folder(ROOT, name)
        _make_private(folder)
        journal = Journal(folder)
        if not journal.is_empty():  # another process came first
            journal.close()
            refuse_used_folder(folder)
        journal.append(*events)
        return cls(folder, journal, events, is_new=True)

    @classmethod
    def open(cls, folder: Path, patience: float = LOCK_SECONDS) -> Self:
        journal = Journal(folder, patience)
        try:
            if journal.path.stat().st_mode & 0o004:  # from an older release, or a clone
                _make_private(folder)
                _make_private(journal.path)
            return cls(folder, journal, read_journal(folder))
        except UsageError:
            journal.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._journal.close()

    def append_quietly(self, event: Event) -> None:
        with self._marking:
            if not self._is_marked:
                self._add(mark(self.plan if self.start.kind == "plan" else None))
                self._is_marked = True
        self._add(event)

    def _add(self, event: Event) -> None:
        self._journal.append(event)
        self.events.append(event)

    def append(self, event: Event) -> None:
        self.append_quietly(event)
        for listener in self.listeners:
            listener(event)

    def add_turn(
        self,
        agent: str,
        message: str,
        kind: TurnKind = "work",
        plan: Plan | None = None,
        data: dict[str, Any] | None = None,
    ) -> str:
        patch = diff(self.plan, plan) if plan else Patch()
        self.append(
            Turn(number=len(self.turns) + 1, agent=agent, kind=kind, message=message, patch=patch, data=data or {})
        )
        return message
