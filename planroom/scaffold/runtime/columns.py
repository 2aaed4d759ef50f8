"""Column types that mean the same on SQLite and on PostgreSQL. Migrations use them too."""

import json
import os
import secrets
import string
import time
import uuid
from collections.abc import Callable
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.types import TypeDecorator, TypeEngine

from .calls import adapter
from .kinds import in_utc
from .limits import TRUSTED

DECIMAL_ORDER = "decimal"  # the name that the sqlite3 shell has for this collation
Integer = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _is_sqlite(dialect: sa.Dialect) -> bool:
    return dialect.name == "sqlite"


class Moment(TypeDecorator[datetime]):
    """In UTC, so that instants compare rightly whatever zone they were given in."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: date | None, dialect: sa.Dialect) -> datetime | None:
        if value is None:
            return None
        return in_utc(value if isinstance(value, datetime) else datetime(value.year, value.month, value.day))

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and in_utc(value)


class Exact(TypeDecorator[Decimal]):
    """SQLite has no decimals, so there it is text that sorts as a number."""

    impl = sa.Numeric
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> TypeEngine[Any]:
        return sa.Text(collation=DECIMAL_ORDER) if _is_sqlite(dialect) else sa.Numeric()

    def coerce_compared_value(self, op: Any, value: Any) -> TypeEngine[Any]:
        return sa.Numeric()  # to SQLite, a SUM is less than any text

    def process_bind_param(self, value: Decimal | None, dialect: sa.Dialect) -> Any:
        return f"{Decimal(str(value)):f}" if value is not None and _is_sqlite(dialect) else value

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Decimal | None:
        return None if value is None else Decimal(f"{value:.15g}" if isinstance(value, float) else value)


def compare_decimals(one: str, other: str) -> int:
    return int(Decimal(one).compare(Decimal(other)))


class Uuid(TypeDecorator[uuid.UUID]):
    impl = sa.Uuid
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> TypeEngine[Any]:
        return sa.Text() if _is_sqlite(dialect) else sa.Uuid()

    def process_bind_param(self, value: uuid.UUID | None, dialect: sa.Dialect) -> Any:
        if value is None:
            return None
        return str(value) if _is_sqlite(dialect) else uuid.UUID(str(value))

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> uuid.UUID | None:
        return None if value is None else uuid.UUID(str(value))


class FilePath(TypeDecorator[Path]):
    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Path | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else PurePath(value).as_posix()

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Path | None:
        return None if value is None else Path(value)


class Json(TypeDecorator[Any]):
    """A list, a dict, a value or an upload."""

    impl = sa.Text
    cache_ok = False  # a type may hold what cannot be hashed

    def __init__(self, kind: Any = Any) -> None:
        super().__init__()
        self.kind = kind

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return adapter(self.kind)

    def load_dialect_impl(self, dialect: sa.Dialect) -> TypeEngine[Any]:
        return sa.Text() if _is_sqlite(dialect) else JSONB(none_as_null=True)

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> Any:
        if value is None:
            return None
        typed = self._adapter.validate_python(value, strict=False, context=TRUSTED)
        plain = self._adapter.dump_python(typed, mode="json", round_trip=True)
        return json.dumps(plain) if _is_sqlite(dialect) else plain

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Any:
        plain = json.loads(value) if value is not None and _is_sqlite(dialect) else value
        # A field that the spec has lost since is left out.
        return self._adapter.validate_python(plain, strict=False, extra="ignore", context=TRUSTED)


def now() -> datetime:
    return datetime.now(UTC)


def today() -> date:
    return now().date()


def new_id() -> uuid.UUID:
    """Version 7, which sorts by its time, so that a list can have the newest first."""
    milliseconds, rest = divmod(time.time_ns(), 10**6)
    ordered = milliseconds << 16 | 0x7000 | rest * 4096 // 10**6
    return uuid.UUID(int=ordered << 64 | 2 << 62 | int.from_bytes(os.urandom(8)) >> 2)


def new_text_id() -> str:
    return str(new_id())


def random_uuid() -> uuid.UUID:
    return uuid.uuid4()


def random_code(length: int) -> str:
    return "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(length))


def unused_code(table: str, column: str, length: int) -> Callable[[Any], str]:
    """A default for a unique column. If it is so short that few codes are left, the write may end in a Conflict."""

    def make(context: Any) -> str:
        query = sa.select(1).select_from(sa.table(table))
        codes = [random_code(length) for _ in range(20)]
        free = (code for code in codes if not context.connection.scalar(query.where(sa.column(column) == code)))
        return next(free, codes[0])

    return make
