"""What the scenarios are run against, and what it answers. There is one target for each way in."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, Protocol

from pydantic import JsonValue

from planroom.spec.contract import Endpoint, Step

CALL_SECONDS = 10.0
ANSWER_BYTES = 5_000_000
Arguments = dict[str, JsonValue]


@dataclass(frozen=True)
class Answer:
    """`missing` means that the operation is not built, and `broken` that its answer is outside the contract."""

    kind: Literal["ok", "refused", "missing", "broken"]
    shown: str  # for the report
    value: JsonValue = None  # as it travelled. A stream's is a list that grows.
    refusals: tuple[str, ...] = ()  # the codes that it could stand for; none if it does not say
    may_be_missing: bool = False  # an operation that is not built could have given this refusal too


class Session(Protocol):
    """The steps of one scenario that reach the implementation."""

    def call(self, operation: Endpoint, arguments: Arguments, token: str) -> Answer:
        """`arguments` are by each input's name in Python, and their values are as they travel."""

    def act(self, step: Step, arguments: Arguments) -> Answer:
        """Takes a step of one of its target's `own_steps`."""


class Target(Protocol):
    ways_in: tuple[str, ...]
    own_steps: tuple[str, ...]  # beyond those that every target has, such as "run"
    keeps_data: bool  # one scenario sees what the others left
    is_disposable: bool  # none of its data matters to anyone

    def session(self) -> AbstractContextManager[Session]: ...

    def outcome(self, operation: Endpoint, refusal: str | None) -> str:
        """How a success or a refusal looks here, for the report."""


def as_text(value: JsonValue) -> str:
    """A value in a path, a query or a command line."""
    return str(value).lower() if isinstance(value, bool) else str(value)
