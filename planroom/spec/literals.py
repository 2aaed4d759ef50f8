"""Reads the constants of a spec: defaults, options and a test's values."""

import ast
import math
import operator
from collections.abc import Callable, Collection
from datetime import UTC, date, datetime
from typing import Any

from pydantic import JsonValue

from planroom.spec.references import BYTES
from planroom.spec.scope import Fault, quote
from planroom.spec.source import last_name as last_name
from planroom.text import did_you_mean, one_line

_ARITHMETIC: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_WITH_ZERO = (operator.add, operator.sub, operator.mul)
_AS_TEXT = ("Decimal", "Path", "UUID", "Url", "Email", "Secret")
_LARGEST = 10**40
_SAME_OPTIONS = {
    "gte": "ge",
    "lte": "le",
    "regex": "pattern",
    "min_items": "min_length",
    "max_items": "max_length",
    "status_code": "status",
    "order_by": "order",
}
_INSTEAD = {
    "nullable": "A value that may be missing has the type T | None.",
    "optional": "A value that may be missing has the type T | None.",
    "required": "A value is required unless it has a default, or the type T | None.",
    "foreign_key": "A key has its table as its type, as in team: Team.",
    "primary_key": "Every table has an id. For another field, write unique=True.",
    "auto_now_add": 'Write filled="now".',
    "auto_now": 'Write filled="updated".',
    "choices": 'Give it a type such as Literal["open", "done"].',
    "response_model": "Give the result's type after ->.",
}
Reader = Callable[[ast.expr], JsonValue]


def constant(node: ast.expr) -> JsonValue:
    return literal(node, constant)


def literal(node: ast.expr, inner: Reader) -> JsonValue:
    """A value that is written out. `inner` reads its parts."""
    match node:
        case ast.Constant(value=bytes() as data):
            return {BYTES: data.hex()}
        case ast.Constant(value=str() | int() | float() | None as value):
            return _storable(node, value)
        case ast.UnaryOp(op=ast.USub()):
            return _computed(node, operator.sub, 0, inner(node.operand))
        case ast.BinOp(left=ast.Constant(value=str(text)), op=ast.Mult(), right=ast.Constant(value=int(times))):
            return _storable(node, text and text * times)
        case ast.BinOp() if type(node.op) in _ARITHMETIC:
            return _computed(node, _ARITHMETIC[type(node.op)], inner(node.left), inner(node.right))
        case ast.List(elts=entries) | ast.Tuple(elts=entries):
            return [inner(entry) for entry in entries]
        case ast.Dict():
            return {_key(key or node): inner(value) for key, value in zip(node.keys, node.values, strict=True)}
        case ast.Call() if last_name(node.func) in (*_AS_TEXT, "date", "datetime"):
            return _spelt_out(node)
    fix = f'For a text, write it in quotes: "{node.id}".' if isinstance(node, ast.Name) else "Write the value itself."
    raise Fault(node, "not-in-notation", f"{quote(node)} is not a plain value.", fix)


def _storable(node: ast.expr, value: str | float | None) -> JsonValue:
    if isinstance(value, str) and value != value.encode("utf-8", "replace").decode():
        raise Fault(node, "wrong-type", "The text holds half of a surrogate pair.", "Write the character itself.")
    if isinstance(value, int | float) and not (abs(value) < _LARGEST and math.isfinite(value)):
        raise Fault(node, "wrong-type", "The number is too large.", "Use one with at most 40 digits.")
    return value


def _computed(node: ast.expr, apply: Callable[[Any, Any], Any], left: JsonValue, right: JsonValue) -> JsonValue:
    """Models get arithmetic wrong, so they may leave it to us."""
    if isinstance(left, int | float) and isinstance(right, int | float) and (right or apply in _WITH_ZERO):
        return _storable(node, apply(left, right))
    if isinstance(left, str) and isinstance(right, str) and apply is operator.add:
        return left + right
    raise Fault(node, "not-in-notation", f"{quote(node)} cannot be worked out beforehand.", "Write the value itself.")


def _key(node: ast.expr) -> str:
    key = constant(node) if isinstance(node, ast.Constant) else None
    if not isinstance(key, str) or key.startswith("$"):
        raise Fault(node, "wrong-type", f"{quote(node)} cannot be a key.", "Use a text that does not begin with $.")
    return key


def _spelt_out(call: ast.Call) -> JsonValue:
    """Decimal("1.5") and date(2030, 1, 7), as they travel."""
    name, given = last_name(call.func), [constant(each) for each in call.args]
    if name in _AS_TEXT and len(given) == 1 and isinstance(given[0], str | int | float) and not call.keywords:
        return str(given[0])
    numbers: list[Any] = given
    is_utc = [(each.arg, last_name(each.value).lower()) for each in call.keywords] in ([], [("tzinfo", "utc")])
    try:
        if name == "date" and not call.keywords:
            return date(*numbers).isoformat()
        if name == "datetime" and is_utc:
            return datetime(*numbers).replace(tzinfo=UTC).isoformat().replace("+00:00", "Z")
    except (TypeError, ValueError, OverflowError):
        pass
    fix = 'Write it as text, such as "2030-01-07T18:00:00Z" or "1.50".'
    raise Fault(call, "wrong-type", f"{quote(call)} is not a valid {name}.", fix)


def keywords(call: ast.Call, known: Collection[str], report: Callable[[Fault], None]) -> dict[str, ast.expr]:
    """The options that are known. The others are reported."""
    found: dict[str, ast.expr] = {}
    for each in call.keywords:
        given = each.arg or "**"
        name = _SAME_OPTIONS.get(given, given)
        if name in found:
            report(Fault(each, "unknown-option", f"{last_name(call.func)} is given {name} twice.", "Remove one."))
        elif name in known:
            found[name] = each.value
        else:
            usual = f"Its options are: {', '.join(known) or 'none'}.{did_you_mean(given, known, cutoff=0.75)}"
            message = f"{last_name(call.func)} has no option called {given}."
            report(Fault(each, "unknown-option", message, f"Remove it. {_INSTEAD.get(given, usual)}"))
    return found


def of_type(node: ast.expr, kind: type[Any], what: str) -> Any:
    value = constant(node)
    if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
        expected, example = {str: ("a text", '"text"'), int: ("a whole number", "3"), bool: ("true or false", "True")}[
            kind
        ]
        message = f"{what} must be {expected}, and is {quote(node)}."
        raise Fault(node, "wrong-type", message, f"Write one, such as {example}.")
    return value


def one_of(node: ast.expr, choices: Collection[str], what: str) -> Any:
    value = constant(node)
    if not isinstance(value, str) or value not in choices:
        fix = "Use one of " + ", ".join(f'"{each}"' for each in choices) + "."
        raise Fault(node, "wrong-type", f"{what} cannot be {quote(node)}.", fix)
    return value


def texts(node: ast.expr, what: str) -> list[str]:
    """One text, or a list of them."""
    entries = node.elts if isinstance(node, ast.List | ast.Tuple) else [node]
    return list(dict.fromkeys(one_line(of_type(entry, str, what)) for entry in entries))
