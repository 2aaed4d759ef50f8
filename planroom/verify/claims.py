"""Judges a scenario's assertions, and says what is wrong with one that fails."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import JsonValue

from planroom.spec.contract import Contract, Step
from planroom.spec.printing import step_text, value_text
from planroom.spec.references import LENGTH, marked, parts_of, reference, references_in, referred
from planroom.text import shorten
from planroom.verify import target
from planroom.verify.calling import Exchange, Failure
from planroom.verify.matching import equals, holds
from planroom.verify.saved import NoSuchPart, Saved, Stream, resolved, shown

_QUIET_SECONDS = 0.3  # how long an event that must not come is waited for


@dataclass
class Outcome:
    """A named result. Where earlier records may be in it, either of its two readings can be the right one."""

    whole: Any
    own: Any
    source: Exchange | None
    is_crowded: bool = False  # earlier records may have changed it in a way that neither reading undoes


def names_in(values: Any) -> list[str]:
    return [parts_of(path)[0] for path in references_in(values)]


class Outcomes:
    def __init__(self, contract: Contract) -> None:
        self._contract, self._named = contract, dict[str, Outcome]()
        self._last_call = time.monotonic()

    def save(self, name: str, outcome: Outcome) -> None:
        self._named.pop(name, None)
        self._named[name], self._last_call = outcome, time.monotonic()

    def _readings(self) -> tuple[Saved, Saved]:
        items = self._named.items()
        return {name: each.own for name, each in items}, {name: each.whole for name, each in items}

    def value(self, value: JsonValue) -> Any:
        own, whole = self._readings()
        try:
            return resolved(value, own)
        except NoSuchPart:
            return resolved(value, whole)

    def behind(self, values: Any) -> list[Outcome]:
        """Those that some values come from, the latest first."""
        names = names_in(values)
        return [outcome for name, outcome in reversed(self._named.items()) if name in names]

    def source_of(self, values: Any) -> Exchange | None:
        return next((outcome.source for outcome in self.behind(values)), None)

    def _wait(self, values: Any, is_ready: Callable[[], bool]) -> bool:
        """Gives the streams among some values their time. Returns whether there is one."""
        if not any(isinstance(outcome.whole, Stream) for outcome in self.behind(values)):
            return False
        deadline = self._last_call + target.CALL_SECONDS
        while time.monotonic() < deadline:
            try:
                if is_ready():
                    break
            except NoSuchPart:
                pass
            time.sleep(0.005)
        return True

    def name(self, step: Step) -> None:
        self._wait(step.left, lambda: self.value(step.left) is not None)
        own, is_crowded = self.value(step.left), any(each.is_crowded for each in self.behind(step.left))
        try:
            whole = resolved(step.left, self._readings()[1])
        except NoSuchPart:
            whole = own
        self.save(step.save, Outcome(whole, own, self.source_of(step.left), is_crowded))

    def judge(self, step: Step) -> None:
        sides, (own, whole) = [step.left, step.right], self._readings()

        def is_true(saved: Saved) -> bool:
            return holds(resolved(step.left, saved), str(step.test), resolved(step.right, saved))

        is_denial = step.test in ("not in", "is false")
        if self._wait(sides, lambda: is_denial or is_true(whole)) and step.test != "in":
            time.sleep(max(self._last_call + _QUIET_SECONDS - time.monotonic(), 0))
        try:
            if is_true(own):
                return
        except NoSuchPart:
            pass
        if any(each.own is not each.whole for each in self.behind(sides)) and is_true(whole):
            return
        raise Failure(self.source_of(sides), shown_step(self._contract, step), self._actual(step), is_assertion=True)

    def _actual(self, step: Step) -> str:
        left, right = self.value(step.left), self.value(step.right)
        are_records = step.test == "==" and isinstance(left, dict) and isinstance(right, dict) and referred(step.left)
        others = [name for name in right if name in left and not equals(left[name], right[name])] if are_records else []
        if others:
            path = value_text(_worded(step.left))
            return "; ".join(f"{path}.{name} is {shown(left[name])}, not {shown(right[name])}" for name in others)
        pairs = [(side, value) for side, value in ((step.left, left), (step.right, right)) if names_in(side)]
        return (
            " and ".join(f"{shorten(value_text(_worded(side)), 80)} is {shown(value)}" for side, value in pairs)
            or "it does not hold"
        )


def _worded(value: JsonValue) -> JsonValue:
    """A result that the test did not name has a name such as _3, which would tell the reader nothing."""
    if path := referred(value):
        return reference(re.sub(r"^_\d+\b", "the result", path))
    return {LENGTH: _worded(value[LENGTH])} if isinstance(value, dict) and marked(value, LENGTH) else value


def shown_step(contract: Contract, step: Step) -> str:
    changes = {"left": _worded(step.left), "right": _worded(step.right), "save": "", "error": None}
    return step_text(contract, step.model_copy(update=changes))
