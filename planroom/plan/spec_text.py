"""Changes to single words of a spec's text, for which its syntax matters. All the rest stays as it was written."""

import ast
import json
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import accumulate

from planroom.spec.source import Piece, last_name, split
from planroom.text import clean

_IN_TESTS = ("user", "file", "run", "raises", "len", "needs")
_FIXED_OPTIONS = ("filled", "on_delete", "via", "only")
_FIXED_WHO = ("anyone", "user", "owner")
Located = ast.expr | ast.stmt | ast.keyword | ast.arg


class Text:
    """A spec, and where in it each node of its pieces stands."""

    def __init__(self, spec: str) -> None:
        self.text = clean(spec)
        self._lines = self.text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]

    def _place(self, line: int, column: int) -> int:
        """Python counts columns in bytes."""
        return self._starts[line - 1] + len(self._lines[line - 1].encode()[:column].decode())

    def span(self, node: Located) -> range:
        end = self._place(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return range(self._place(node.lineno, node.col_offset), end)

    def opening(self, node: Located, chars: int) -> range:
        return self.span(node)[:chars]

    def replacing(self, span: range, new: str) -> str:
        return self.text[: span.start] + new + self.text[span.stop :]


def _nodes(piece: Piece) -> Iterator[ast.AST]:
    return ast.walk(piece.node) if piece.node else iter(())


def _named(node: ast.AST) -> list[str]:
    texts = [each.value for each in ast.walk(node) if isinstance(each, ast.Constant) and isinstance(each.value, str)]
    return " ".join(texts).replace(",", " ").split()


def without_needs(spec: str, ids: Collection[str], but: Collection[str] = ()) -> str:
    """Takes IDs out of each `needs=[…]` and `@needs(…)`, `but` in the declarations of those names."""
    if not any(key in spec for key in ids):
        return spec
    source, changes = Text(spec), list[tuple[range, str]]()
    for node in (node for piece in split(spec) if piece.name not in but for node in _nodes(piece)):
        match node:
            case ast.keyword(arg="needs"):
                shape = "needs=[{}]"
            case ast.Call(func=ast.Name(id="needs")):
                shape = "needs({})"
            case _:
                continue
        kept = [key for key in _named(node) if key not in ids]
        if kept != _named(node):
            changes.append((source.span(node), shape.format(", ".join(map(json.dumps, kept)))))
    text = source.text
    for span, new in sorted(changes, key=lambda change: -change[0].start):
        text = text[: span.start] + new + text[span.stop :]
    return text


def _words_of_call(source: Text, call: ast.Call) -> Iterator[range]:
    yield source.span(call.func)
    if last_name(call.func) == "standard":
        yield from map(source.span, call.args[1:])
    for option in call.keywords:
        is_fixed = option.arg in _FIXED_OPTIONS or (option.arg == "who" and set(_named(option)) <= set(_FIXED_WHO))
        yield source.span(option) if is_fixed else source.opening(option, len(option.arg or ""))


def _words_of_the_notation(source: Text, piece: Piece, own: Collection[str]) -> Iterator[range]:
    """`own` are the names that the spec declares."""
    for node in _nodes(piece):
        match node:
            case ast.Call(func=func) if piece.kind != "test":
                yield from _words_of_call(source, node)
            case ast.Call(func=ast.Name(id=name) as func) if name in _IN_TESTS and name not in own:
                yield source.span(func)
            case ast.Name(id=name, ctx=ast.Load()) if piece.kind != "test" and name not in own:
                yield source.span(node)
            case ast.Assign(targets=[target]) if piece.kind == "refusal":
                yield source.span(target)
            case ast.Import() | ast.ImportFrom():
                yield source.span(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef() if piece.kind == "test":
                span = source.span(node)
                yield range(span.start, source.text.index("test_", span.start) + len("test_"))


def in_a_sentence(found: re.Match[str], new: str) -> str:
    """A name of several words is written with spaces, unless it stands in an identifier, a path or a call."""
    before, after = found.string[found.start() - 1 : found.start()], found.string[found.end() : found.end() + 2]
    is_code = "_" in found[0] or before in ("_", "/", ".", "`") or re.match(r"[_/(`]|\.\w", after)
    return new if is_code else new.replace("_", " ")


def _docstrings(source: Text, piece: Piece) -> Iterator[range]:
    for node in _nodes(piece):
        match node:
            case ast.Expr(value=ast.Constant(value=str())):
                yield source.span(node)


def renamed(spec: str, pattern: re.Pattern[str], pairs: Mapping[str, str]) -> str:
    """Swaps each match, unless it is the notation's own word: a table may be called Event, Order or List."""
    source, pieces = Text(spec), split(spec)
    own = {piece.name for piece in pieces}
    fixed = {place for piece in pieces for span in _words_of_the_notation(source, piece, own) for place in span}
    prose = {place for piece in pieces for span in _docstrings(source, piece) for place in span}

    def swap(found: re.Match[str]) -> str:
        if found.start() in fixed:
            return found[0]
        return in_a_sentence(found, pairs[found[0]]) if found.start() in prose else pairs[found[0]]

    return pattern.sub(swap, source.text)
