"""Holds a value to the type and the limits that its annotation gives."""

import dataclasses
import inspect
import json
import math
import operator
import os
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache, wraps
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints, is_typeddict
from uuid import UUID

from .errors import Invalid, require

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])
OMITTED: Any = object()  # an input that was left out, where None would mean "empty it"
_BOUNDS = {
    "gt": (operator.gt, "above"),
    "ge": (operator.ge, "at least"),
    "lt": (operator.lt, "below"),
    "le": (operator.le, "at most"),
}


@dataclasses.dataclass(frozen=True)
class Field:
    alias: str = ""  # its name in a request and an answer
    gt: float | None = None
    ge: float | None = None
    lt: float | None = None
    le: float | None = None
    min_length: int | None = None
    max_length: int | None = None
    pattern: str = ""

    def check(self, value: Any, name: str) -> None:
        for limit, (holds, words) in _BOUNDS.items():
            if (bound := getattr(self, limit)) is not None:
                require(holds(Decimal(str(value)), Decimal(str(bound))), f"{name} must be {words} {bound}.")
        sized = str(value) if isinstance(value, Path) else value
        if self.min_length is not None:
            require(len(sized) >= self.min_length, f"The length of {name} must be at least {self.min_length}.")
        if self.max_length is not None:
            require(len(sized) <= self.max_length, f"The length of {name} must be at most {self.max_length}.")
        if self.pattern:
            require(bool(re.search(self.pattern, sized)), f"{name} must match {self.pattern}.")


Email = Annotated[str, Field(pattern=r"^[^@\s]+@[^@\s]+\Z")]
Url = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9+.-]*://\S+\Z")]


def _finite(number: float | Decimal) -> float | Decimal:
    if not math.isfinite(number):
        raise ValueError(number)
    return number


def _moment(value: datetime | str) -> datetime:
    moment = datetime.fromisoformat(value) if isinstance(value, str) else value
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


# For each type, what it can be made from, and how.
_SCALARS: dict[Any, tuple[tuple[type, ...], Callable[[Any], Any]]] = {
    str: ((str,), str),
    int: ((int,), int),
    bool: ((bool,), bool),
    float: ((int, float), lambda value: _finite(float(value))),
    Decimal: ((str, int, float, Decimal), lambda value: _finite(Decimal(str(value)))),
    date: ((str, date), lambda value: date.fromisoformat(str(value))),
    datetime: ((str, datetime), _moment),
    UUID: ((str, UUID), lambda value: UUID(str(value))),
    Path: ((str, Path), Path),
}


def _read_scalar(value: Any, kind: type, name: str) -> Any:
    sources, make = _SCALARS[kind]
    if isinstance(value, sources) and isinstance(value, bool) == (kind is bool):
        with suppress(ValueError, ArithmeticError):
            return make(value)
    raise Invalid(f"{name} must be of type {kind.__name__}.")


def is_record(kind: Any) -> bool:
    return is_typeddict(kind) or dataclasses.is_dataclass(kind)


@cache
def fields_of(owner: Any) -> dict[str, Any]:
    """The types of a record's fields, or of a function's parameters."""
    return get_type_hints(owner, include_extras=True)


def wire_name(name: str, kind: Any) -> str:
    return next((field.alias for field in getattr(kind, "__metadata__", ()) if field.alias), name)


def bare(kind: Any) -> Any:
    """Without its limits, and its `| None`."""
    return bare(get_args(kind)[0]) if get_origin(kind) in (Annotated, Union, UnionType) else kind


def _read_record(value: Any, kind: Any, name: str) -> Any:
    fields = fields_of(kind)
    if not is_typeddict(kind) and isinstance(value, kind):
        for own in fields:
            read(getattr(value, own), fields[own], f"{name}.{own}")
        return value
    require(isinstance(value, dict), f"{name} must be an object.")
    names = {own: own for own in fields} | {wire_name(own, fields[own]): own for own in fields}
    given = {}
    for key, entry in value.items():
        require(key in names, f"{name} has no field called {key!r}.")
        given[names[key]] = read(entry, fields[names[key]], f"{name}.{key}")
    try:
        return kind(**given)
    except TypeError:
        raise Invalid(f"{name} lacks a field.") from None


def read(value: Any, kind: Any, name: str) -> Any:
    """The value as its type, from that or from JSON. Raises Invalid if it does not fit."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Annotated:
        value = read(value, inner[0], name)
        for field in inner[1:] if value is not None else ():
            field.check(value, name)
    elif origin in (Union, UnionType):
        value = None if value is None else read(value, inner[0], name)
    elif origin is Literal:
        is_allowed = type(value) is type(inner[0]) and value in inner
        require(is_allowed, f"{name} must be one of {', '.join(map(str, inner))}.")
    elif origin is list:
        require(isinstance(value, list | tuple), f"{name} must be a list.")
        value = [read(entry, inner[0], name) for entry in value]
    elif origin is dict:
        require(isinstance(value, dict), f"{name} must be an object.")
        value = {key: read(entry, inner[1], name) for key, entry in value.items()}
    elif is_record(kind):
        value = _read_record(value, kind, name)
    elif kind in _SCALARS:
        value = _read_scalar(value, kind, name)
    return value


def checked(function: Function) -> Function:
    """Has each argument read by its annotation before the function runs."""
    signature = inspect.signature(function)

    @wraps(function, updated=())
    def call(*given: Any, **named: Any) -> Any:
        try:
            bound = signature.bind(*given, **{name: value for name, value in named.items() if value is not OMITTED})
        except TypeError as error:
            raise Invalid(f"{error}.") from None
        bound.apply_defaults()
        kinds = fields_of(function.__init__ if isinstance(function, type) else function)  # type: ignore[misc]
        for name, value in bound.arguments.items():
            if name in kinds and value is not OMITTED:
                bound.arguments[name] = read(value, kinds[name], wire_name(name, kinds[name]))
        return function(*bound.args, **bound.kwargs)

    return cast(Function, call)


def or_none(value: T) -> T | None:
    return None if value is OMITTED else value


def from_text(text: str, kind: Any) -> Any:
    """What a command's argument or a variable stands for, ready for `read`. All but a text is written as JSON."""
    kind = bare(kind)
    if get_origin(kind) is Literal:
        kind = type(get_args(kind)[0])
    if kind not in (str, Decimal, date, datetime, UUID, Path):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text


def from_environment(settings: type[T]) -> T:
    """Each setting is in the variable that has its name in capitals."""
    given = {}
    for field in dataclasses.fields(cast(Any, settings)):
        kind = fields_of(cast(Any, settings))[field.name]
        variable = wire_name(field.name.upper(), kind)
        if variable in os.environ:
            given[field.name] = read(from_text(os.environ[variable], kind), kind, variable)
        else:
            is_needed = field.default is field.default_factory is dataclasses.MISSING
            require(not is_needed, f"Set the environment variable {variable}.")
    return settings(**given)
