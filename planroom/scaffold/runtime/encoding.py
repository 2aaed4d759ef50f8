"""Turns a result into what may be shown to the caller."""

import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from datetime import date
from decimal import Decimal
from pathlib import PurePath
from typing import Any, get_args
from uuid import UUID

from .values import bare, fields_of, is_record, wire_name

SECRET_FIELDS = {"password_hash", "token_hash"}


def _public_fields(given: dict[str, Any], kind: Any) -> dict[str, Any]:
    if is_record(kind):
        fields = {name: each for name, each in fields_of(kind).items() if name in given}
        return {wire_name(name, each): public(given[name], each) for name, each in fields.items()}
    entry = get_args(kind)[-1] if get_args(kind) else Any
    return {name: public(value, entry) for name, value in given.items() if name not in SECRET_FIELDS}


def public(value: Any, kind: Any = Any) -> Any:
    """As JSON values. A record shows only the fields that its type declares, under their aliases."""
    kind = bare(kind)
    if value is None:
        return None
    if isinstance(value, sqlite3.Row | dict):
        return _public_fields(dict(value), kind)
    if is_dataclass(value):
        return _public_fields(vars(value), kind)
    if isinstance(value, list | tuple | Iterator):
        entry = get_args(kind)[0] if len(get_args(kind)) == 1 else Any
        return [public(each, entry) for each in value]
    if isinstance(value, date):
        return value.isoformat()
    if kind is Decimal or isinstance(value, Decimal | UUID):
        return str(value)
    if kind is bool and value in (0, 1):  # as SQLite gives it
        return bool(value)
    return value.as_posix() if isinstance(value, PurePath) else value


def result_type(operation: Callable[..., Any]) -> Any:
    return fields_of(operation)["return"]
