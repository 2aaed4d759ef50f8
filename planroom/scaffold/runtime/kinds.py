"""The spec's types, as Pydantic reads them. None takes a value of another type, or one that cannot be stored."""

import pathlib
import re
import uuid
from base64 import b64decode, b64encode
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    AllowInfNan,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    Strict,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from . import files, limits

T = TypeVar("T")
CONFIG = ConfigDict(
    extra="forbid",
    arbitrary_types_allowed=True,
    revalidate_instances="always",
    validate_by_name=True,
    hide_input_in_errors=True,
)
_DIGITS_OF_A_FLOAT, _LARGEST_DECIMAL, _MOST_PLACES, _MOST_PROBLEMS = 15, Decimal(10) ** 20, 40, 10


class _Omitted(Enum):
    OMITTED = "omitted"

    def __bool__(self) -> bool:
        return False


OMITTED: Any = _Omitted.OMITTED  # an input that was left out, where None would mean "empty it"


def _text(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise ValueError("must hold no NUL and no half of a surrogate pair")
    return text


def _exact(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, float):
        return value
    rounded = f"{value:.{_DIGITS_OF_A_FLOAT}g}"
    if float(rounded) != value and info.context is None:
        raise ValueError("has too many digits for a number, so send it as text")
    return rounded


def _modest(number: Decimal, info: ValidationInfo) -> Decimal:
    exponent = int(number.as_tuple().exponent)
    if info.context != limits.TRUSTED and (number.copy_abs() >= _LARGEST_DECIMAL or abs(exponent) > _MOST_PLACES):
        raise ValueError(f"must have at most 20 digits before the point, and {_MOST_PLACES} after it")
    return number


def _no_timestamp(value: Any) -> Any:
    """Pydantic would take any number for seconds since 1970."""
    if not isinstance(value, date) and not (isinstance(value, str) and re.match(r"\d{4}-\d\d-", value)):
        raise ValueError("must be written as in RFC 3339")
    return value


def in_utc(moment: datetime) -> datetime:
    """A time with no zone is taken as UTC."""
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("is out of range") from None


def _upload(value: Any, info: ValidationInfo) -> files.Upload:
    if isinstance(value, files.Download):
        return files.Upload(value.filename, value.content, value.content_type)
    if isinstance(value, bytes):
        return files.Upload("upload", value)
    if isinstance(value, pathlib.Path):
        return files.Upload(value.name, value.read_bytes())
    if isinstance(value, dict) and info.context == limits.TRUSTED:
        return files.Upload(value["filename"], b64decode(value["content"]), value["content_type"])
    raise ValueError("must be a file")


def _upload_as_json(upload: files.Upload, info: SerializationInfo) -> Any:
    """An answer has only its name. A table has all of it."""
    return vars(upload) | {"content": b64encode(upload.content).decode()} if info.round_trip else upload.filename


def _path(path: pathlib.Path) -> pathlib.Path:
    _text(str(path))
    return path


def _never_null(value: Any, info: ValidationInfo) -> Any:
    if value is None and info.context is None:
        raise ValueError("must have a value")
    return value


def _unless_omitted(value: Any, read: ValidatorFunctionWrapHandler) -> Any:
    return value if value is OMITTED else read(value)


def closed(value: type[T]) -> type[T]:
    """For a value that takes no key but its fields, though the others do."""
    value.__pydantic_config__ = CONFIG | {"extra": "forbid"}  # type: ignore[attr-defined]
    return value


# For a fixed API, which tells a field that is left out from one that is null.
NEVER_NULL, NEEDED = BeforeValidator(_never_null), Field(validate_default=True)
UNLESS_NONE, NEVER_SHOWN = Field(exclude_if=lambda value: value is None), Field(exclude=True)
MAY_BE_OMITTED, UNLESS_OMITTED = WrapValidator(_unless_omitted), Field(exclude_if=lambda value: value is OMITTED)

Text = Annotated[str, AfterValidator(_text)]
Email = Annotated[limits.Email, AfterValidator(_text), AfterValidator(str.lower)]
Url = Annotated[limits.Url, AfterValidator(_text)]
Path = Annotated[pathlib.Path, AfterValidator(_path)]
Integer = Annotated[int, Strict(), limits.Limits(ge=-(2**63), le=2**63 - 1)]
Float = Annotated[float, Strict(), AllowInfNan(False)]
Boolean = Annotated[bool, Strict()]
Exact = Annotated[
    Decimal, BeforeValidator(_exact), AfterValidator(_modest), PlainSerializer("{:f}".format, when_used="json")
]
Date = Annotated[date, BeforeValidator(_no_timestamp)]
Moment = Annotated[datetime, BeforeValidator(_no_timestamp), AfterValidator(in_utc)]
Uuid = Annotated[uuid.UUID, "uuid"]
Upload = Annotated[files.Upload, PlainValidator(_upload), PlainSerializer(_upload_as_json)]


def explain(error: ValidationError) -> str:
    """Without the values themselves, since one may be a password."""
    problems = []
    for problem in error.errors()[:_MOST_PROBLEMS]:
        place = ".".join(map(str, problem["loc"]))[:100]
        said = "is not known here" if problem["type"] == "extra_forbidden" else problem["msg"]
        problems.append(f"{place}: {said.removeprefix('Value error, ')}".removeprefix(": "))
    return "; ".join(problems) + "."
