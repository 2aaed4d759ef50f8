"""Tokens that another system gives out. Your own `identify` says whose each one is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .errors import Unauthenticated


@dataclass
class Callers:
    """Each method takes the database, if there is one, and then the token."""

    identify: Callable[..., str | None]

    def anyone(self, *given: Any) -> str | None:
        return (self.identify(*given) or None) if given[-1] else None

    def user(self, *given: Any) -> str:
        caller = self.anyone(*given)
        if caller is None:
            raise Unauthenticated("The token is missing, unknown or expired.")
        return caller

    def optional(self, *given: Any) -> str | None:
        """No token is needed, but one that is sent must be good."""
        return self.user(*given) if given[-1] else None
