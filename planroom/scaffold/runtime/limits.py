"""The spec's limits on a value. They need only the standard library, and Pydantic keeps them too."""

import dataclasses
import inspect
import operator
import re
import sys
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import cache, wraps
from pathlib import PurePath
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from . import PACKAGE
from .errors import Invalid

Function = TypeVar("Function", bound=Callable[..., Any])
TRUSTED = "trusted"  # Pydantic's context for results and stored values, whose limits are not checked again
_BOUNDS = {
    "gt": (operator.gt, "above"),
    "ge": (operator.ge, "at least"),
    "lt": (operator.lt, "below"),
    "le": (operator.le, "at most"),
}


@dataclasses.dataclass(frozen=True)
class Limits:
    gt: float | None = None
    ge: float | None = None
    lt: float | None = None
    le: float | None = None
    min_length: int | None = None
    max_length: int | None = None
    pattern: str = ""
    multiple_of: float | None = None
    unique_items: bool = False
    otherwise: str = ""  # what to say when the pattern does not match

    def problem(self, value: Any) -> str:
        if value is None:
            return ""
        for limit, (holds, words) in _BOUNDS.items():
            bound = getattr(self, limit)
            if bound is not None and (value != value or not holds(Decimal(str(value)), Decimal(str(bound)))):
                return f"must be {words} {bound}"
        if self.multiple_of and Fraction(str(value)) % Fraction(str(self.multiple_of)):
            return f"must be a multiple of {self.multiple_of}"
        if self.unique_items and len(set(map(repr, value))) < len(value):
            return "must not hold an entry twice"
        sized = str(value) if isinstance(value, PurePath) else value
        if self.min_length is not None and len(sized) < self.min_length:
            return f"must have a length of at least {self.min_length}"
        if self.max_length is not None and len(sized) > self.max_length:
            return f"must have a length of at most {self.max_length}"
        # In Python alone, $ also matches before a last line break.
        if self.pattern and not re.search(re.sub(r"(?<!\\)\$\Z", r"\\Z", self.pattern), sized):
            return self.otherwise or f"must match {self.pattern}"
        return ""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        def check(value: Any, info: Any) -> Any:
            if info.context != TRUSTED and (problem := self.problem(value)):
                raise ValueError(problem)
            return value

        function = {"type": "with-info", "function": check}
        return {"type": "function-after", "function": function, "schema": handler(source)}


Email = Annotated[str, Limits(max_length=254, pattern=r"^[^@\s]+@[^@\s]+$", otherwise="must be an email address")]
Url = Annotated[str, Limits(pattern=r"^[A-Za-z][A-Za-z0-9+.-]*://\S+$", otherwise="must be a URL")]


@cache
def hints_of(owner: Any) -> dict[str, Any]:
    """The package's own names stand in for those that a module imports only for type checkers."""
    exported = vars(sys.modules[PACKAGE])
    classes = {each.__name__: each for each in exported.values() if isinstance(each, type)}
    return get_type_hints(owner, localns=classes | vars(sys.modules[owner.__module__]), include_extras=True)


def _check(value: Any, kind: Any, name: str) -> None:
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Annotated:
        _check(value, inner[0], name)
        for limits in (each for each in inner[1:] if isinstance(each, Limits)):
            if problem := limits.problem(value):
                raise Invalid(f"{name} {problem}.")
    elif origin in (Union, UnionType) and value is not None:
        _check(value, inner[0], name)
    elif origin is Literal and value not in inner:
        raise Invalid(f"{name} must be one of {', '.join(map(str, inner))}.")
    elif origin in (list, dict) and isinstance(value, list | dict):
        for entry in value.values() if isinstance(value, dict) else value:
            _check(entry, inner[-1], name)
    elif dataclasses.is_dataclass(kind) and type(value) is kind:
        for own, own_kind in hints_of(cast(Any, kind)).items():
            _check(getattr(value, own), own_kind, f"{name}.{own}")


def checked(function: Function) -> Function:
    """Raises Invalid, before the function runs, for an argument that is outside its limits."""
    signature = inspect.signature(function)

    def check(given: tuple[Any, ...], named: dict[str, Any]) -> None:
        for name, value in signature.bind(*given, **named).arguments.items():
            try:
                _check(value, hints_of(function).get(name), name)
            except (TypeError, ArithmeticError):
                raise Invalid(f"{name} has the wrong type.") from None

    @wraps(function)
    def call(*given: Any, **named: Any) -> Any:
        check(given, named)
        return function(*given, **named)

    @wraps(function)
    async def call_async(*given: Any, **named: Any) -> Any:
        check(given, named)
        return await function(*given, **named)

    return cast(Function, call_async if inspect.iscoroutinefunction(function) else call)
