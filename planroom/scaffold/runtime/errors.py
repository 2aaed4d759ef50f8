"""The ways in which a call is refused."""


class Refusal(Exception):
    code = "invalid"
    status = 422


class Invalid(Refusal):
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


def require(condition: bool, message: str) -> None:
    if not condition:
        raise Invalid(message)
