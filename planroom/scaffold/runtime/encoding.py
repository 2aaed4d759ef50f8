"""Turns a result into what may be shown to the caller."""

import sqlite3
from datetime import date
from pathlib import PurePath
from typing import Any

SECRET_FIELDS = {"password_hash", "token_hash"}


def public(value: Any) -> Any:
    """As JSON values, and with no secret."""
    if isinstance(value, sqlite3.Row | dict):
        return {name: public(field) for name, field in dict(value).items() if name not in SECRET_FIELDS}
    if isinstance(value, list | tuple):
        return [public(entry) for entry in value]
    if isinstance(value, date):
        return value.isoformat()
    return value.as_posix() if isinstance(value, PurePath) else value
