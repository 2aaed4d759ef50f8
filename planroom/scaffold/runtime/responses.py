"""What a route's own code may say of its answer, beside the result."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class Wishes:
    status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)


wishes: ContextVar[Wishes] = ContextVar("wishes")


def set_response(*, status: int | None = None, headers: Mapping[str, str] | None = None) -> None:
    """Gives this call's success another status, or further headers."""
    own = wishes.get(Wishes())
    own.status = status or own.status
    own.headers |= headers or {}
