"""A run as its journal tells it: the turns, the plan they add up to, and what they cost."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from planroom.errors import UsageError
from planroom.plan.model import Plan
from planroom.plan.patch import apply
from planroom.runs.events import Called, Connected, Ended, Event, Setup, Started, Turn
from planroom.runs.journal import JOURNAL, read_journal

EventT = TypeVar("EventT", bound=Event)
NEW_VERSION = ("idea", "request", "edit")


@dataclass
class Usage:
    messages: int = 0
    calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0
    seconds: float = 0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.reply_tokens


class Record:
    def __init__(self, folder: Path, events: list[Event]) -> None:
        self.folder = folder
        self.events = events
        self.start = self.all(Started)[0]
        self._plans = [Plan(idea=self.start.idea)]

    @staticmethod
    def read(folder: Path) -> "Record":
        return Record(folder, read_journal(folder))

    def all(self, kind: type[EventT]) -> list[EventT]:
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def turns(self) -> list[Turn]:
        return self.all(Turn)

    def plan_after(self, turn: int) -> Plan:
        """The plan as a turn left it; after turn 0, just the idea. Copy it before changing it."""
        for pending in self.turns[len(self._plans) - 1 : turn]:
            try:
                self._plans.append(apply(self._plans[-1], pending.patch))
            except (ValidationError, KeyError, TypeError, AttributeError):
                raise UsageError(
                    f"{self.folder / JOURNAL}: turn {pending.number} is damaged. `rewind` to the turn before it."
                ) from None
        return self._plans[turn]

    @property
    def plan(self) -> Plan:
        return self.plan_after(len(self.turns))

    def steps(self) -> Iterator[tuple[Turn, Plan, Plan]]:
        """Each turn, with the plan before and after it."""
        for place, turn in enumerate(self.turns):
            yield turn, self.plan_after(place), self.plan_after(place + 1)

    def version_starts(self) -> list[int]:
        """For each version of the plan, the number of turns before it."""
        return [place for place, turn in enumerate(self.turns) if turn.kind in NEW_VERSION] or [0]

    @property
    def ending(self) -> Ended | None:
        last = next((event for event in reversed(self.events) if isinstance(event, Ended | Turn)), None)
        return last if isinstance(last, Ended) else None

    @property
    def status(self) -> str:
        if self.start.kind == "plan":
            return self.plan.status
        return self.ending.status if self.ending else "incomplete"

    @property
    def revisions(self) -> int:
        return sum(now.agent == "developer" and before.agent == "reviewer" for before, now in pairwise(self.turns))

    @property
    def setup(self) -> Setup | None:
        """The settings that the run last used."""
        return next((event.setup for event in reversed(self.all(Connected)) if event.setup), None)

    def models(self) -> list[str]:
        return list(dict.fromkeys(model for event in self.all(Connected) for model in event.models.values()))

    def usage(self) -> dict[str, Usage]:
        by_agent: dict[str, Usage] = defaultdict(Usage)
        for turn in self.turns:
            by_agent[turn.agent].messages += 1
        for call in self.all(Called):
            usage = by_agent[call.agent]
            usage.calls += 1
            usage.prompt_tokens += call.prompt_tokens
            usage.reply_tokens += call.reply_tokens
            usage.seconds += call.seconds
        return dict(by_agent)

    def total(self) -> Usage:
        return Usage(*map(sum, zip(*(vars(usage).values() for usage in self.usage().values()), strict=True)))
