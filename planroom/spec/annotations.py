"""Reads a type as a spec spells it."""

import ast
from contextlib import suppress
from dataclasses import replace
from typing import Any

from planroom.spec.limits import LIMITS, read_limits
from planroom.spec.literals import constant, keywords, last_name
from planroom.spec.scope import Fault, Scope, quote
from planroom.spec.source import parse
from planroom.spec.types import ANY, CONTAINERS, MORE, NOTHING, OPTIONAL, RESULTS, SCALARS, SIZED_INTEGERS, UNION, Type
from planroom.text import did_you_mean

_SPELLINGS = {
    "list": "List Sequence",
    "dict": "Dict Mapping",
    "tuple": "Tuple",
    "Callable": "callable",
    "str": "string String Text",
    "int": "integer Integer",
    "float": "Float",
    "bool": "boolean Boolean",
    "date": "Date",
    "datetime": "DateTime Datetime AwareDatetime",
    "Decimal": "decimal",
    "UUID": "uuid Uuid UUID4",
    "Any": "any object",
    "Email": "EmailStr",
    "Url": "URL HttpUrl AnyUrl",
    "Secret": "SecretStr",
    "Upload": "UploadFile",
    "File": "FileResponse",
    "Redirect": "RedirectResponse",
    "Stream": "Iterator AsyncIterator",
}
_OTHER_SPELLINGS = {other: name for name, others in _SPELLINGS.items() for other in others.split()}
_INSTEAD = {
    "set": "Write list[T].",
    "Set": "Write list[T].",
    "Iterable": "Write list[T], or Stream[T] for a result that arrives bit by bit.",
    "Generator": "Write Stream[T].",
    "AsyncGenerator": "Write Stream[T].",
    "Awaitable": "Write the awaited type itself, and declare the function with async def.",
    "time": 'Write str, for a time of day such as "18:30".',
    "timedelta": "Write int or float, and put the unit in the name, as in wait_seconds.",
    "Literal": 'List its values, as in Literal["open", "done"].',
    "User": "Add accounts(), which declares User.",
}
_FIX = (
    "Use str, int, float, bool, Decimal, date, datetime, UUID, Path, Url, Email, Secret, Upload, Any, Literal[…], "
    "list[T], dict[str, T], T | None, or a class of the spec."
)
_MOST_NAMES_SUGGESTED = 200


def read_type(node: ast.expr, scope: Scope) -> Type:
    match node:
        case ast.Constant(value=None):
            return Type(NOTHING)
        case ast.Constant(value=str(text)):
            return read_type(_unquoted(node, text), scope)
        case ast.Name() | ast.Attribute():
            return _named(node, last_name(node), scope)
        case ast.BinOp(op=ast.BitOr()):
            return _union(node, [node.left, node.right], scope)
        case ast.Subscript(value=of, slice=ast.Tuple(elts=[only, ast.Call(args=[]) as call])) if (
            last_name(of) == "Annotated" and last_name(call.func) == "Field"
        ):
            return _limited(read_type(only, scope), call, scope)
        case ast.Subscript():
            inner = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            return _container(node, last_name(node.value), inner, scope)
    raise _unknown(node)


def _unquoted(node: ast.expr, text: str) -> ast.expr:
    with suppress(SyntaxError):
        match parse(text.strip(), node.lineno - 1):
            case [ast.Expr(value=inner)]:
                return inner
    raise _unknown(node)


def _unknown(node: ast.expr, hint: str = "") -> Fault:
    return Fault(node, "unknown-type", f"{quote(node)} is not a type.", hint.strip() or _FIX)


def _named(node: ast.expr, name: str, scope: Scope) -> Type:
    if name in scope.records:
        return Type(name)
    if name in scope.choices:
        return scope.choices[name]
    if name in scope.broken:
        return ANY
    name = _OTHER_SPELLINGS.get(name, name)
    if known := (SCALARS | RESULTS).get(name):
        return Type(known)
    if name in SIZED_INTEGERS:
        return Type("int", limits=(("format", SIZED_INTEGERS[name]),))
    bare = {"list": (ANY,), "dict": (Type("str"), ANY), "tuple": (ANY, Type(MORE)), "Callable": (Type(MORE), ANY)}
    if name in bare:
        return Type(CONTAINERS[name], bare[name])
    if name in _INSTEAD:
        raise _unknown(node, _INSTEAD[name])
    records = list(scope.records) if len(scope.records) < _MOST_NAMES_SUGGESTED else []
    hint = did_you_mean(name, [*records, *SCALARS], cutoff=0.8)
    raise _unknown(node, f"Declare class {name}(Table) if it is stored, or else class {name}(Value).{hint}")


def _union(node: ast.expr, sides: list[ast.expr], scope: Scope) -> Type:
    kinds = [read_type(side, scope) for side in sides]
    bare = (kind.bare for kind in kinds if kind.name != NOTHING)
    others = list(dict.fromkeys(each for kind in bare for each in (kind.arguments if kind.name == UNION else [kind])))
    values = [value for kind in others for value in kind.values]
    is_mixed = scope.has_unions and (len(set(map(type, values))) > 1 or any(kind.limits for kind in others))
    if others and all(kind.name == "literal" for kind in others) and not is_mixed:
        others = [_literal(node, values)]
    if not others:
        return Type(NOTHING)
    if len(others) > 1 and not scope.has_unions:
        raise Fault(node, "unknown-type", f"{quote(node)} offers several types.", "Choose one, or use Any.")
    others = [Type(UNION, tuple(others))] if others[1:] else others
    is_optional = any(kind.name in (NOTHING, OPTIONAL) for kind in kinds)
    return Type(OPTIONAL, (others[0],)) if is_optional else others[0]


def _literal(node: ast.expr, values: list[Any]) -> Type:
    if None in values and (others := [value for value in values if value is not None]):
        return Type(OPTIONAL, (_literal(node, others),))
    if {type(value) for value in values} not in ({str}, {int}):
        raise Fault(node, "unknown-type", f"{quote(node)} mixes kinds of value.", "List only texts, or only integers.")
    return Type("literal", values=tuple(dict.fromkeys(values)))


def _container(node: ast.expr, name: str, inner: list[ast.expr], scope: Scope) -> Type:
    match _OTHER_SPELLINGS.get(name, name), inner:
        case "Optional", [only]:
            return _union(node, [only, ast.Constant(None)], scope)
        case "Union", _:
            return _union(node, inner, scope)
        case "Literal", _:
            return _literal(node, [constant(entry) for entry in inner])
        case "list" | "Stream" as container, [only]:
            return Type(CONTAINERS[container], (read_type(only, scope),))
        case "dict", [key, value] if read_type(key, scope).name == "str":
            return Type("dict", (Type("str"), read_type(value, scope)))
        case "dict", _:
            raise _unknown(node, "Write dict[str, T]. For other keys, use a list of a class(Value).")
        case "tuple", [first, *rest] if not _is_ellipsis(first):
            return Type("tuple", _each([first, *rest], scope))
        case "Callable", [ast.List(elts=arguments), result] if not any(map(_is_ellipsis, inner + arguments)):
            return Type("callable", _each([*arguments, result], scope))
        case "Callable", [arguments, result] if _is_ellipsis(arguments):
            return Type("callable", (Type(MORE), read_type(result, scope)))
    raise _unknown(node, _INSTEAD.get(name, ""))


def _limited(kind: Type, call: ast.Call, scope: Scope) -> Type:
    limits = read_limits("an entry", kind.bare, keywords(call, LIMITS, scope.report))
    limited = replace(kind.bare, limits=tuple(limits.items()))
    return Type(OPTIONAL, (limited,)) if kind.name == OPTIONAL else limited


def _each(nodes: list[ast.expr], scope: Scope) -> tuple[Type, ...]:
    return tuple(Type(MORE) if _is_ellipsis(entry) else read_type(entry, scope) for entry in nodes)


def _is_ellipsis(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is Ellipsis
