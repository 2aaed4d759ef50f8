"""Changes to one declaration's way in, fields or inputs. Its rule, comments and layout stay as they were written."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from planroom.plan.spec_text import Located, Text
from planroom.spec.functions import Function
from planroom.spec.source import SHORTHANDS, WAYS_IN, last_name, split


class WayIn(NamedTuple):
    """A shorthand, or a decorator such as `route`, with its arguments as they are written."""

    name: str
    arguments: list[str]
    options: dict[str, str]

    def text(self) -> str:
        options = [f"{name}={value}" for name, value in self.options.items()]
        return f"{self.name}({', '.join([*self.arguments, *options])})"

    def without(self, *options: str) -> "WayIn":
        return self._replace(options={name: value for name, value in self.options.items() if name not in options})


class Slot(NamedTuple):
    """A field of a class, or an input of a function or a method."""

    owner: str
    name: str
    is_input: bool


def _tree(text: str) -> ast.stmt | None:
    return next((piece.node for piece in split(text) if piece.node), None)


def _written(source: Text, first: Located, last: Located | None = None) -> str:
    return source.text[source.span(first).start : source.span(last or first).stop]


def _call_of(text: str) -> ast.Call | None:
    node = _tree(text)
    written = [node.value] if isinstance(node, ast.Expr) else node.decorator_list if isinstance(node, Function) else []
    calls = (each for each in written if isinstance(each, ast.Call))
    return next((each for each in calls if last_name(each.func) in (*WAYS_IN, *SHORTHANDS)), None)


def way_in(text: str) -> WayIn | None:
    if not (call := _call_of(text)):
        return None
    source = Text(text)
    options = {each.arg or "": _written(source, each.value) for each in call.keywords}
    return WayIn(_written(source, call.func), [_written(source, each) for each in call.args], options)


def with_way_in(text: str, new: WayIn) -> str:
    source, call = Text(text), _call_of(text)
    return source.replacing(source.span(call), new.text()) if call else text


def _owners(node: ast.stmt | None, within: str = "") -> Iterator[tuple[str, ast.ClassDef | Function]]:
    if isinstance(node, ast.ClassDef | Function):
        yield within + node.name, node
    if isinstance(node, ast.ClassDef):
        for each in node.body:
            yield from _owners(each, f"{node.name}.")


def _fields(node: ast.ClassDef) -> dict[str, ast.AnnAssign]:
    return {last_name(each.target): each for each in node.body if isinstance(each, ast.AnnAssign)}


def slots(text: str) -> Iterator[Slot]:
    for owner, node in _owners(_tree(text)):
        if isinstance(node, ast.ClassDef):
            yield from (Slot(owner, name, is_input=False) for name in _fields(node))
        else:
            inputs = (each.arg for each in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs))
            yield from (Slot(owner, name, is_input=True) for name in inputs if name not in ("self", "cls"))


def without_slot(text: str, slot: Slot) -> str:
    if slot not in slots(text):
        return text
    source, node = Text(text), dict(_owners(_tree(text)))[slot.owner]
    if isinstance(node, ast.ClassDef):
        return _without_field(source, node, _fields(node)[slot.name])
    return _without_input(source, node, slot.name)


def _without_field(source: Text, node: ast.ClassDef, field: ast.AnnAssign) -> str:
    span = source.span(field)
    if len(node.body) == 1 or sum(each.lineno == field.lineno for each in node.body) > 1:
        return source.replacing(span, "...")
    lines = source.text.split("\n")
    return "\n".join([*lines[: field.lineno - 1], *lines[field.end_lineno or field.lineno :]])


def _without_input(source: Text, node: Function, name: str) -> str:
    given = node.args
    positional = [*given.posonlyargs, *given.args]
    padding: list[ast.expr | None] = [None] * (len(positional) - len(given.defaults))
    before = list(zip(positional, [*padding, *given.defaults], strict=True))
    after = list(zip(given.kwonlyargs, given.kw_defaults, strict=True))
    plain, named = ([_written(source, *each) for each in own if each[0].arg != name] for own in (before, after))
    last, default = (*before, *after)[-1]
    start = source.text.index("(", source.span(node).start) + 1
    stop = source.text.index(")", source.span(default or last).stop)
    return source.replacing(range(start, stop), ", ".join([*plain, *["*"] * bool(named), *named]))
