"""What the scenarios are run against, and what it answers."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, Protocol

from pydantic import JsonValue

from planroom.plan.model import Case, Endpoint

CALL_SECONDS = 10.0
ANSWER_BYTES = 5_000_000


@dataclass(frozen=True)
class Answer:
    """`missing` means that the operation is not built, and `broken` that its answer is outside the contract."""

    kind: Literal["ok", "refused", "missing", "broken"]
    shown: str  # for the report
    value: JsonValue = None
    refusal: str = ""  # its code, if the answer says
    may_be_missing: bool = False  # an operation that is not built could have given this refusal too


class Session(Protocol):
    """The calls of one scenario."""

    def call(self, operation: Endpoint, arguments: dict[str, JsonValue], token: str) -> Answer: ...

    def events(self, operation: Endpoint, token: str, awaited: JsonValue) -> Answer:
        """What has come since the caller subscribed, once `awaited` is there or the time is up."""


class Target(Protocol):
    keeps_data: bool  # one scenario sees what the others left
    is_disposable: bool  # none of its data matters to anyone

    def session(self, case: Case) -> AbstractContextManager[Session]: ...


def as_text(value: JsonValue) -> str:
    """A value in a path, a query or an option."""
    return str(value).lower() if isinstance(value, bool) else str(value)
