"""The ways in which a call is refused."""

from collections.abc import Iterator
from contextlib import contextmanager


class Refusal(Exception):
    """Nothing of the call is saved. Its message is shown to the caller."""

    code = "invalid"
    status = 422

    @property
    def message(self) -> str:
        return str(self) or self.code.replace("_", " ").capitalize() + "."


class Invalid(Refusal, ValueError):
    """An input is missing, mistyped or out of range, or a rule refuses it."""


class Unauthenticated(Refusal):
    code = "unauthenticated"
    status = 401


class Forbidden(Refusal):
    code = "forbidden"
    status = 403


class NotFound(Refusal):
    code = "not_found"
    status = 404


class Conflict(Refusal):
    """A unique value is taken, or an earlier call stands in the way."""

    code = "conflict"
    status = 409


class BodyTooLarge(Refusal):
    code = "too_large"
    status = 413


class TooManyLogins(Unauthenticated):
    """To the caller it is Unauthenticated, which is what the spec declares for a login."""


class Unavailable(Refusal):
    """The database is busy or out of reach, so the call may be tried again."""

    code = "unavailable"
    status = 503


class SetupError(Exception):
    """A setting or the database keeps the program from working. Its message is for the operator."""


class Exit(Exception):
    """Ends a command with an exit code of its own. Its result is still printed, and its changes are saved."""

    def __init__(self, code: int, result: object = None) -> None:
        super().__init__(code, result)
        self.code, self.result = code, result


@contextmanager
def refusing(kind: type[Exception], code: str, status: int) -> Iterator[None]:
    """Turns one of Python's own exceptions into a refusal, for an operation that declares it."""
    try:
        yield
    except Refusal:
        raise
    except kind as error:
        refusal = Refusal(str(error))
        refusal.code, refusal.status = code, status
        raise refusal from error
