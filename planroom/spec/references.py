"""The marked values in a scenario: a part of a saved result, a length, and bytes."""

import ast
from collections.abc import Iterator
from functools import lru_cache

from pydantic import JsonValue

REFERENCE, LENGTH, BYTES = "$ref", "$len", "$bytes"  # the last holds hexadecimal digits


def reference(path: str) -> JsonValue:
    """`path` is Python, as in places.booked[0].name."""
    return {REFERENCE: path}


def marked(value: JsonValue, mark: str) -> bool:
    return isinstance(value, dict) and list(value) == [mark]


def referred(value: JsonValue) -> str | None:
    """The path of a reference, or None for any other value."""
    return str(value[REFERENCE]) if isinstance(value, dict) and marked(value, REFERENCE) else None


@lru_cache(maxsize=4096)
def parts_of(path: str) -> tuple[str, tuple[str | int, ...]]:
    """The saved name, and each field, key or index after it."""
    node, parts = ast.parse(path, mode="eval").body, list[str | int]()
    while isinstance(node, ast.Attribute | ast.Subscript):
        parts.insert(0, node.attr if isinstance(node, ast.Attribute) else ast.literal_eval(node.slice))
        node = node.value
    return ast.unparse(node), tuple(parts)


def references_in(value: JsonValue) -> Iterator[str]:
    if path := referred(value):
        yield path
    elif isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from references_in(entry)
