"""The results that a scenario has named, and the values that refer to them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import JsonValue

from planroom.spec.references import BYTES, LENGTH, marked, parts_of, referred

Saved = dict[str, Any]
_LONGEST_SHOWN = 4000


class NoSuchPart(Exception):
    """Says what is there instead."""


@dataclass(frozen=True)
class Stream:
    so_far: Callable[[], list[Any]]


class Instance:
    """Stands for an object in a library's process, and passes on what is done to it."""

    def __init__(self, number: int, classes: list[str], use: Callable[..., Any]) -> None:
        self.number, self.classes, self._use = number, classes, use

    def __repr__(self) -> str:
        return f"<{self.classes[0]}>"

    def __getitem__(self, name: str | int) -> Any:
        return self._use(self, "attribute" if isinstance(name, str) else "getitem", name)

    def __len__(self) -> Any:
        return self._use(self, "len")

    def __bool__(self) -> Any:
        return self._use(self, "bool")

    def __contains__(self, entry: Any) -> Any:
        return self._use(self, "contains", entry)

    def __eq__(self, other: Any) -> Any:
        return self._use(self, "eq", other)

    def __lt__(self, other: Any) -> Any:
        return self._use(self, "lt", other)

    def __le__(self, other: Any) -> Any:
        return self._use(self, "le", other)

    def __gt__(self, other: Any) -> Any:
        return self._use(self, "gt", other)

    def __ge__(self, other: Any) -> Any:
        return self._use(self, "ge", other)


def shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)[:_LONGEST_SHOWN]


def resolved(value: JsonValue, saved: Saved) -> Any:
    if path := referred(value):
        return _part(path, saved)
    if isinstance(value, list):
        return [resolved(entry, saved) for entry in value]
    if not isinstance(value, dict):
        return value
    if marked(value, BYTES):
        return bytes.fromhex(str(value[BYTES]))
    if not marked(value, LENGTH):
        return {key: resolved(entry, saved) for key, entry in value.items()}
    whole = resolved(value[LENGTH], saved)
    if not isinstance(whole, str | bytes | list | dict | Instance):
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
