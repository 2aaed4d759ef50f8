"""The results that a scenario has named, and the values that refer to them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import JsonValue

from planroom.spec.references import LENGTH, marked, parts_of, referred
from planroom.text import shorten

Saved = dict[str, Any]


class NoSuchPart(Exception):
    """Says what is there instead."""


@dataclass(frozen=True)
class Stream:
    so_far: Callable[[], list[Any]]


def shown(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False, default=str), 300)


def resolved(value: JsonValue, saved: Saved) -> Any:
    if path := referred(value):
        return _part(path, saved)
    if isinstance(value, list):
        return [resolved(entry, saved) for entry in value]
    if not isinstance(value, dict):
        return value
    if not marked(value, LENGTH):
        return {key: resolved(entry, saved) for key, entry in value.items()}
    whole = resolved(value[LENGTH], saved)
    if not isinstance(whole, str | list | dict):
        raise NoSuchPart(f"{shown(whole)}, which has no length")
    return len(whole)


def _part(path: str, saved: Saved) -> Any:
    name, parts = parts_of(path)
    found: Any = saved.get(name)
    if isinstance(found, Stream):
        found = found.so_far()
    for part in parts:
        try:
            found = found[part]
        except (LookupError, TypeError):
            raise NoSuchPart(f"{shown(found)}, which has no [{part!r}]") from None
    return found
