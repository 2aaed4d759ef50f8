"""What the scenarios are run against, and what it answers. There is one target for each way in."""

import json
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from planroom.spec.contract import Endpoint
from planroom.verify.processes import Place

CALL_SECONDS = 10.0
MOST_EVENTS = 1000
Arguments = dict[str, Any]
_LINING_UP_SECONDS = 1.0


@dataclass(frozen=True)
class Request:
    operation: Endpoint
    arguments: Arguments  # by each input's name in Python, with their values as they travel
    token: str = ""
    extra: Arguments = field(default_factory=dict)
    on: Any = None  # the instance whose method it is


@dataclass
class Answer:
    """`missing` means that the operation is not built, `broken` that its answer is outside the contract, and `silent`
    that there was none."""

    kind: Literal["ok", "refused", "missing", "broken", "silent"]
    shown: str  # for the report
    value: Any = None  # as it travelled. A stream's is a function that gives its entries so far.
    refusals: tuple[str, ...] = ()  # the codes that it stands for; none if it does not say
    request: str = ""  # as it was sent
    repeat: str = ""  # a line for a shell
    returns: str = ""  # its type, where a route's status decides that


class Session(Protocol):
    """The calls of one scenario."""

    def call(self, request: Request) -> Answer: ...

    def together(self, requests: Sequence[Request]) -> list[Answer]: ...


class Target(Protocol):
    def session(self, place: Place) -> AbstractContextManager[Session]: ...

    def outcome(self, operation: Endpoint, refusal: str | None) -> str:
        """How a success or a refusal looks here, for the report."""


def as_text(value: Any) -> str:
    """A value in a path, a query, a form or a command line."""
    return value if isinstance(value, str) else json.dumps(value)


def at_once(requests: Sequence[Request], call: Callable[[Request, Callable[[], None]], Answer]) -> list[Answer]:
    """Each call gets ready, and then waits for the others."""
    barrier = threading.Barrier(len(requests))

    def line_up() -> None:
        with suppress(threading.BrokenBarrierError):
            barrier.wait(_LINING_UP_SECONDS)

    with ThreadPoolExecutor(len(requests)) as pool:
        return list(pool.map(lambda request: call(request, line_up), requests))
