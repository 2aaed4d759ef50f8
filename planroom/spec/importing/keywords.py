"""Reads a JSON Schema's keywords, from all the schemas that hold for one value."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from planroom.spec.importing.document import Node
from planroom.spec.limits import LIMITS, pattern_problem
from planroom.spec.literals import constant
from planroom.spec.printing import value_text
from planroom.spec.scope import Fault
from planroom.spec.source import MOST_DEPTH
from planroom.spec.types import Type
from planroom.spec.values import as_field, leaves_no_value
from planroom.text import one_line

Parts = Sequence[Node]
_NUMERIC = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_COUNTED = {"str": "Length", "list": "Items", "dict": "Properties"}
_SHAPING = {"properties", "items", "enum", "const", "oneOf", "anyOf", "additionalProperties", "required", "format"}
_SHAPING |= {*_NUMERIC, "pattern", "uniqueItems", *(end + each for each in _COUNTED.values() for end in ("min", "max"))}
_HINTS = {"properties": "object", "additionalProperties": "object", "required": "object", "items": "array"}
_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null", "file")
_MOST_NESTED = 50


class Gathered(NamedTuple):
    parts: list[Node]  # the outermost first
    name: str  # of the one referenced schema that gives it all its shape, if there is one


def shapes(node: Node, but: Sequence[str] = ()) -> bool:
    """Whether it says more of a value than its type. A parameter's own `required` does not."""
    keys = _SHAPING.intersection(node.value).difference(but)
    return bool(keys) and (keys != {"required"} or isinstance(node.value["required"], list))


def gather(nodes: Parts, seen: set[int] | None = None, depth: int = 0) -> Gathered:
    """With all that they take in by $ref and allOf."""
    seen, parts, names = set() if seen is None else seen, list[Node](), list[str]()
    for node in nodes:
        if not isinstance(node.value, dict) or id(node.value) in seen:
            if node and node.value is not True and not isinstance(node.value, dict):
                node.leave("It is no schema, so any value is taken")
            continue
        seen.add(id(node.value))
        parts.append(node)
        names += [""] * shapes(node)
        target = node.target() if "$ref" in node and depth < _MOST_NESTED else None
        others = node.get("allOf", list).entries() if "allOf" in node and depth < _MOST_NESTED else []
        for inner in (*filter(None, [target]), *others):
            found = gather([inner], seen, depth + 1)
            parts += found.parts
            own = (inner.key or inner.file.rpartition("/")[2].rpartition(".")[0]) * (inner is target)
            names += [found.name or own] * any(map(shapes, found.parts))
    return Gathered(parts, names[0] if len(names) == 1 else "")


def each(parts: Parts, key: str, *kinds: type) -> list[Node]:
    return [found for part in parts if key in part.value and (found := part.get(key, *kinds))]


def is_set(parts: Parts, *keys: str) -> bool:
    return any([found.value for key in keys for found in each(parts, key, bool)])  # noqa: C419 - each counts as read


def _is_shallow(value: Any, levels: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return levels > 0 and all(_is_shallow(entry, levels - 1) for entry in inner)


def is_writable(value: Any) -> bool:
    """Whether a spec can hold it as a constant."""
    text = value_text(value) if _is_shallow(value, MOST_DEPTH // 4) else "..."
    with suppress(SyntaxError, ValueError, Fault):
        return bool(constant(ast.parse(text, mode="eval").body) == value)
    return False


def types_of(parts: Parts) -> list[str]:
    """Those that all of them allow."""
    found: list[str] = []
    for node in each(parts, "type", str, list):
        own = node.value if isinstance(node.value, list) else [node.value]
        both = [name for name in own if name in found or (name == "integer" and "number" in found)]
        both += ["integer"] * ("number" in own and "integer" in found and "integer" not in both)
        if any(name not in _TYPES for name in own) or (found and not both):
            node.leave("No value has that type")
        else:
            found = both or own
    hinted = (
        name for key, name in _HINTS.items() if any(isinstance(part.value.get(key), dict | list) for part in parts)
    )
    return found or list(hinted)[:1]


def choices(parts: Parts) -> tuple[Node, list[Any]] | None:
    """The values that each enum and const allows."""
    found = [(node, node.value) for node in each(parts, "enum", list) if node.value]
    found += [(node, [node.take()]) for node in (part.peek("const") for part in parts if "const" in part)]
    if not found:
        return None
    for node, _ in found:
        node.take()
    return found[0][0], [value for value in found[0][1] if all(value in others for _, others in found[1:])]


def _numeric(part: Node) -> Iterator[tuple[str, Node]]:
    for key, inclusive, exclusive in (("Minimum", "ge", "gt"), ("Maximum", "le", "lt")):
        yield exclusive if part.flag(f"exclusive{key}") else inclusive, part.get(key.lower(), int, float)
        yield exclusive, part.get(f"exclusive{key}", int, float)
    yield "multiple_of", part.get("multipleOf", int, float)


def _limits(part: Node, base: str) -> Iterator[tuple[str, Node]]:
    if base in ("int", "float"):
        yield from _numeric(part)
    if counted := _COUNTED.get(base):
        yield from ((f"{end}_length", part.get(end + counted, int)) for end in ("min", "max"))
    for option, key, kind in (
        ("pattern", "pattern", str),
        ("unique_items", "uniqueItems", bool),
        ("format", "format", str),
    ):
        if base in LIMITS[option]:
            yield option, part.get(key, kind)


def _problem(option: str, value: Any, earlier: Any) -> str:
    if not is_writable(value) or (option == "multiple_of" and value <= 0):
        return "A spec cannot hold that value"
    if option == "format" and value != one_line(value):
        return "It is no format's name"
    if option == "pattern" and (problem := pattern_problem(value)):
        return f"Python cannot read the pattern: {problem}"
    is_a_bound = option not in ("pattern", "format", "multiple_of")
    return "" if is_a_bound or earlier in (None, value) else "A value has only one of these"


def limited(kind: Type, parts: Parts, base: str = "") -> Type:
    """With the strictest of each limit."""
    found: dict[str, Any] = {}
    for part in (part for part in parts if shapes(part)):
        for option, node in _limits(part, base or kind.name):
            if node.value is None or node.value is False or node.value == "":
                continue
            strictest = min if option in ("le", "lt", "max_length") else max
            problem = _problem(option, node.value, found.get(option))
            wanted = found if problem else found | {option: strictest(node.value, found.get(option, node.value))}
            if not problem and found and leaves_no_value(as_field(Type("int", limits=tuple(wanted.items())))):
                problem = "No value could keep to it and to its other limits"
            if problem or (option == "max_length" and node.value < 0):
                node.leave(problem or "No value could keep to it")
            else:
                found = wanted
    return Type(kind.name, kind.arguments, kind.values, tuple((name, found[name]) for name in LIMITS if name in found))
