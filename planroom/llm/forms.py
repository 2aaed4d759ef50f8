"""Builds the type of a reply. That one type gives the schema for the server, and validates what comes back.

No server can be trusted to enforce a schema, so each type also forgives what does no harm: another case for a
choice or a key, or more entries in a list than were asked for.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, reduce
from operator import or_
from typing import Annotated, Any, Literal, TypeVar, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
    WrapValidator,
    create_model,
    model_validator,
)

from planroom.text import one_line

PLACEHOLDER = "..."
_NEXT_ENTRY = re.compile(r"['’”]\]?\},\s*\{$")  # where a schema allows no more, a model opens one inside its text
Type = Any  # whatever may annotate a field
Builder = TypeVar("Builder", bound=Callable[..., Any])


def remembered(build: Builder) -> Builder:
    """A plan asks for the same forms many times, and Pydantic builds one slowly."""
    return cast(Builder, lru_cache(maxsize=512)(build))


def _written(text: str) -> str:
    if not one_line(text).strip(".… {["):  # a schema can force a model that meant to open an object into a text
        raise ValueError("it is empty")
    return _NEXT_ENTRY.sub("", one_line(text))


Text = Annotated[str, AfterValidator(_written)]


@remembered
def either(*kinds: Type) -> Type:
    """The first of the types that fits."""
    return Annotated[reduce(or_, kinds), Field(union_mode="left_to_right")]


def lenient(kind: Type) -> Type:
    """Becomes None if it is wrong, so that one bad answer does not spoil the others in a reply."""

    def or_nothing(said: object, validate: Callable[[object], object]) -> object:
        try:
            return validate(said)
        except ValidationError:
            return None

    return Annotated[kind, WrapValidator(or_nothing)]


def steered(pattern: str) -> Type:
    """Text that the server is asked to shape. The pattern only steers, so other text is still accepted."""
    return Annotated[Text, Field(json_schema_extra={"pattern": pattern})]


def preferably(values: Iterable[str]) -> Type:
    """Like `steered`, towards one of these."""
    return Annotated[Text, Field(json_schema_extra={"enum": list(dict.fromkeys(values))})]


def choice(values: Iterable[str]) -> Type:
    return _choice(*dict.fromkeys(values))


@remembered
def _choice(*options: str) -> Type:
    def plain(said: object) -> str:
        text = {True: "yes", False: "no"}[said] if isinstance(said, bool) else str(said)
        return text.strip(" .").lower().replace("_", " ")

    by_plain = {plain(option): option for option in options}

    def nearest(said: object) -> object:
        return said if said in options else by_plain.get(plain(said), said)

    return Annotated[Literal[options], BeforeValidator(nearest)]


@remembered
def some(entry: Type, least: int, most: int, hoped: int = 0) -> Type:
    """`most` and `hoped`, a higher least, only steer the server. Nothing that a model wrote is cut."""

    def listed(said: object) -> object:
        return [] if said is None else said if isinstance(said, list) else [said]

    steering: dict[str, Any] = {"minItems": hoped} if hoped else {}
    limits = Field(min_length=min(least, most), json_schema_extra={"maxItems": most} | steering)
    return Annotated[list[entry], limits, BeforeValidator(listed)]


def form(name: str, /, **fields: Type) -> type[Any]:
    """A field's type alone makes it required; (type, default) lets a reply leave it out."""
    return _model(name, BaseModel, *map(_hashable, fields.items()))


def _hashable(field: tuple[str, Type]) -> tuple[str, Type, str]:
    key, kind = field
    return (key, kind[0], json.dumps(kind[1])) if isinstance(kind, tuple) else (key, kind, "")


@remembered
def _model(name: str, base: type[BaseModel], *fields: tuple[str, Type, str]) -> type[Any]:
    definitions: dict[str, Any] = {}
    for place, (key, kind, written) in enumerate(fields):
        default = json.loads(written) if written else ...
        definitions |= (
            {f"field_{place}": (kind, Field(default, alias=key))} if base is Keyed else {key: (kind, default)}
        )
    return create_model(name, __base__=base, **definitions)


class Keyed(BaseModel):
    """An object whose keys are given text, such as the sentences that are asked about."""

    @model_validator(mode="before")
    @classmethod
    def _align(cls, said: Any) -> Any:
        keys = [field.alias for field in cls.model_fields.values()]
        if not isinstance(said, dict) or not keys:
            return said
        by_plain = {str(key).strip(" .").lower(): key for key in keys}
        return {key if key in keys else by_plain.get(key.strip(" .").lower(), key): each for key, each in said.items()}

    def values(self) -> list[Any]:
        return [getattr(self, name) for name in type(self).model_fields]

    def given(self) -> dict[str, Any]:
        """As plain data, without the keys that were left empty."""
        return self.model_dump(by_alias=True, exclude_none=True)


def keyed(name: str, fields: Mapping[str, Type]) -> type[Keyed]:
    """Like `form`, for keys that need not be identifiers."""
    return _model(name, Keyed, *map(_hashable, fields.items()))
