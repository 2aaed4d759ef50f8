"""Splits a spec's text into its top-level declarations, each parsed apart, so that one fault hides no other."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from planroom.errors import UsageError

MOST_CHARS = 2_000_000
MOST_DEPTH = 40
SHORTHANDS = ("accounts", "standard", "events")
Kind = Literal["docstring", "import", "class", "refusal", "function", "test", "shorthand", "comment", "other"]

_HEAD = re.compile(r"^(?:(?:async +)?def|(class)) +(\w+)", re.MULTILINE)
_OPENS_A_DECLARATION = re.compile(r"(?:async +)?def +\w+ *\(|class +\w+ *[(:]|@\w+\(")
_QUOTES = re.compile(r"""\\.|\"\"\"|'''|#.*|"(?:[^"\\]|\\.)*+"(?!")|'(?:[^'\\]|\\.)*+'(?!')""")


@dataclass(frozen=True)
class Piece:
    """One declaration with the comments above it. Its tree's lines count from the top of the spec."""

    kind: Kind
    name: str
    text: str
    line: int
    node: ast.stmt | None = None
    problem: SyntaxError | None = None


class TooLarge(UsageError):
    pass


def split(text: str) -> list[Piece]:
    if len(text) > MOST_CHARS:
        raise TooLarge(f"The spec is longer than the limit of {MOST_CHARS:,} characters. Split it into several.")
    lines = text.split("\n")
    try:
        return list(_pieces(lines, 0, len(lines)))
    except SyntaxError:
        starts = [*_starts(lines), len(lines)]
    pieces: list[Piece] = []
    for start, end in zip(starts, starts[1:], strict=False):
        try:
            pieces += _pieces(lines, start, end)
        except SyntaxError as problem:
            pieces.append(_broken(lines, start, end, problem))
    return pieces


def _parse(text: str, lines_before: int) -> list[ast.stmt]:
    too_deep = TooLarge(f"The spec is nested deeper than the limit of {MOST_DEPTH} levels. Write it more plainly.")
    try:
        with warnings.catch_warnings(action="ignore"):  # such as for the \d of a pattern
            tree = ast.parse(text)
    except (RecursionError, MemoryError):
        raise too_deep from None
    except ValueError as problem:
        raise SyntaxError(str(problem)) from None
    except SyntaxError as problem:
        if "too many" in problem.msg:
            raise too_deep from None
        raise
    level: list[ast.AST] = [tree]
    for _ in range(MOST_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise too_deep
    return ast.increment_lineno(tree, lines_before).body if lines_before else tree.body


def _pieces(lines: list[str], start: int, end: int) -> Iterator[Piece]:
    nodes = _parse("\n".join(lines[start:end]), start)
    for place, node in enumerate(nodes):
        last = node.end_lineno or node.lineno
        while last < end and lines[last][:1].isspace() and lines[last].lstrip().startswith("#"):
            last += 1
        kind, name = _identify(node, is_first=start == 0 and place == 0)
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        yield Piece(kind, name, "\n".join(lines[start:last]).strip(), first, node)
        start = last
    if rest := "\n".join(lines[start:end]).strip():
        yield Piece("comment", rest.partition("\n")[0], rest, start + 1)


def _identify(node: ast.stmt, *, is_first: bool) -> tuple[Kind, str]:
    """A declaration's name is what it keeps its ID by."""
    match node:
        case ast.ClassDef(name=name, bases=[ast.Name(id="Refusal")]):
            return "refusal", name
        case ast.ClassDef(name=name):
            return "class", name
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
            return "test" if name.startswith("test_") else "function", name
        case ast.Import() | ast.ImportFrom():
            return "import", ast.unparse(node)
        case ast.Expr(value=ast.Constant(value=str())) if is_first:
            return "docstring", "the docstring"
        case ast.Expr(value=ast.Call(func=ast.Name(id=name), args=given)) if name in SHORTHANDS:
            return "shorthand", f"{name}({', '.join(map(ast.unparse, [] if name == 'accounts' else given))})"
    return "other", ast.unparse(node).partition("\n")[0][:60]


def _starts(lines: list[str]) -> Iterator[int]:
    """Where each declaration begins, in a text that does not parse as a whole."""
    yield 0
    quotes, is_decorated, comments = "", False, 0
    for place, line in enumerate(lines):
        if _OPENS_A_DECLARATION.match(line):
            quotes = ""  # a docstring that was never closed
        if not quotes and line[:1].strip() and line[0] not in "#)]}":
            if place - comments > 0 and not is_decorated:
                yield place - comments
            is_decorated = line.startswith("@")
        comments = comments + 1 if line.startswith("#") and not quotes else 0
        quotes = _open_quotes(line, quotes)


def _open_quotes(line: str, quotes: str) -> str:
    """The triple quotes that are open at the end of a line, given those at its start."""
    place = 0
    while True:
        if quotes:
            if (closing := line.find(quotes, place)) < 0:
                return quotes
            place, quotes = closing + 3, ""
        elif found := _QUOTES.search(line, place):
            place, quotes = found.end(), found[0] if found[0] in ('"""', "'''") else ""
        else:
            return ""


def _broken(lines: list[str], start: int, end: int, problem: SyntaxError) -> Piece:
    text = "\n".join(lines[start:end]).strip()
    line = start + min(problem.lineno or 1, end - start)
    head = _HEAD.search(text)
    if not head:
        return Piece("other", text.partition("\n")[0][:60], text, line, problem=problem)
    kind: Kind = "class" if head[1] else "test" if head[2].startswith("test_") else "function"
    return Piece(kind, head[2], text, line, problem=problem)
