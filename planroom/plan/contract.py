"""The typed parts of a plan: columns, parameters, refusals and the steps of a scenario."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue

from planroom.text import clean, one_line

Line = Annotated[str, AfterValidator(one_line)]
Multiline = Annotated[str, AfterValidator(clean)]
Id = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9-]{0,23}$")]
Effect = Literal["create", "list", "read", "update", "delete", "register", "login", "logout", "notify", "custom", ""]
Access = Literal["public", "user", "owner"]
Visibility = Literal["owner", "users", "anyone"]
ErrorCode = Literal["invalid", "unauthenticated", "forbidden", "not_found", "conflict"]
Filling = Literal["input", "default", "id", "now", "random", "hash", "caller"]

RECORD_EFFECTS = ("create", "list", "read", "update", "delete")
ACCOUNT_EFFECTS = ("register", "login", "logout")
HTTP_STATUS = {"invalid": 422, "unauthenticated": 401, "forbidden": 403, "not_found": 404, "conflict": 409}
REFERENCE = "$ref"


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Value(Part):
    """A named, typed value, and what it may hold."""

    name: Line
    type: Line
    required: bool = True
    default: JsonValue = None
    values: list[Line] = Field(default=[], description="The allowed values, if they are few.")
    above: float | None = None
    minimum: float | None = None
    maximum: float | None = None
    min_length: int | None = None
    references: Id | None = Field(default=None, description="The entity whose record this value names.")


class Column(Value):
    unique: bool = False
    secret: bool = False
    filled_by: Filling = "input"
    sample: JsonValue = None


class Parameter(Value):
    place: Literal["path", "query", "body", "argument"] = "argument"


class Ordering(Part):
    """Two columns of which the first may not exceed the second."""

    first: Line
    second: Line
    may_equal: bool = True


class Refusal(Part):
    code: ErrorCode
    when: Line


class Step(Part):
    """One call in a scenario. In any value, {"$ref": "task.id"} stands for a field of a saved result."""

    call: Line
    actor: Line = Field(default="", description="Who calls. Once they have logged in, their calls carry their token.")
    arguments: dict[str, JsonValue] = {}
    setup: bool = False
    save: Line = ""
    error: ErrorCode | None = None
    result: JsonValue = Field(default=None, description="A record need only have these fields. null is any result.")
    includes: JsonValue = None
    excludes: JsonValue = None

    def references(self) -> Iterator[str]:
        """Each "task.id" that its arguments and expectations name."""
        return _references([self.arguments, self.result, self.includes, self.excludes])


def reference(saved: str, field: str = "id") -> JsonValue:
    return {REFERENCE: f"{saved}.{field}"}


def referred(value: JsonValue) -> str | None:
    """The "task.id" of a reference, or None for a plain value."""
    if isinstance(value, dict) and list(value) == [REFERENCE]:
        return str(value[REFERENCE])
    return None


def _references(value: JsonValue) -> Iterator[str]:
    if target := referred(value):
        yield target
    elif isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from _references(entry)
