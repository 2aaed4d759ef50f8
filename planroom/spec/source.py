"""Splits a spec's text into its top-level declarations, each parsed apart, so that one fault hides no other."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from planroom.errors import UsageError
from planroom.text import clean

MOST_CHARS = 2_000_000
MOST_DEPTH = 40
SHORTHANDS = ("accounts", "standard", "events", "api", "rule")
VERBS = ("get", "post", "put", "patch", "delete")
WAYS_IN = ("route", "command", "function", "every", "on", *VERBS)
Kind = Literal[
    "docstring", "import", "class", "choices", "refusal", "function", "test", "shorthand", "comment", "other"
]

_ENUMS = ("Enum", "StrEnum", "IntEnum")
_HEAD = re.compile(r"^(?:(?:async +)?def|(class)) +(\w+)", re.MULTILINE)
_OPENS_A_DECLARATION = re.compile(rf"(?:async +)?def +\w+ *\(|class +\w+ *[(:]|@[\w.]+\(|(?:{'|'.join(SHORTHANDS)})\(")
_MAY_BE_DECORATED = ("@", "def ", "async ", "class ")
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


def last_name(node: ast.expr) -> str:
    """ "date" for both `date` and `datetime.date`."""
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def unparsed(node: ast.AST) -> str:
    try:
        return ast.unparse(node)
    except ValueError:  # Python reads some numbers and f-strings that it cannot write
        return "…"


def split(text: str) -> list[Piece]:
    _require_size(len(text))
    lines = clean(text).split("\n")
    try:
        pieces = list(_pieces(lines, 0, len(lines)))
    except SyntaxError:
        pieces = list(_apart(lines))
    _require_size(sum(map(_repeated_chars, pieces)))
    for place, piece in enumerate(pieces):
        match piece.node:
            case ast.Expr(value=ast.Constant(value=str())):
                pieces[place] = replace(piece, kind="docstring", name="the docstring")
        if piece.kind != "import":
            break
    return pieces


def _require_size(chars: int) -> None:
    if chars > MOST_CHARS:
        raise TooLarge(f"The spec is longer than the limit of {MOST_CHARS:,} characters. Split it into several.")


def _repeated_chars(piece: Piece) -> int:
    """Those of each "x" * 300, which take room only once they are written out."""
    chars = 0
    for node in ast.walk(piece.node) if piece.node and "*" in piece.text else ():
        match node:
            case ast.BinOp(left=ast.Constant(value=str(text)), op=ast.Mult(), right=ast.Constant(value=int(times))):
                chars += len(text) * times
    return chars


def parse(text: str, lines_before: int) -> list[ast.stmt]:
    too_deep = TooLarge(f"The spec is nested deeper than the limit of {MOST_DEPTH} levels. Write it more plainly.")
    try:
        with warnings.catch_warnings(action="ignore"):  # such as for the \d of a pattern
            tree = ast.parse(text)
    except (RecursionError, MemoryError):
        raise too_deep from None
    except ValueError as problem:
        raise SyntaxError(str(problem)) from None
    except SyntaxError as problem:
        if problem.msg.startswith("too many"):
            raise too_deep from None
        raise
    level: list[ast.AST] = [tree]
    for _ in range(MOST_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise too_deep
    return ast.increment_lineno(tree, lines_before).body if lines_before else tree.body


def _pieces(lines: list[str], start: int, end: int) -> Iterator[Piece]:
    nodes = parse("\n".join(lines[start:end]), start)
    column = 0  # in bytes. It is past 0 only after a semicolon.
    for node, following in zip(nodes, [*nodes[1:], None], strict=False):
        last = node.end_lineno or node.lineno
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        if following and following.lineno == last:
            own = [*lines[start : last - 1], lines[last - 1].encode()[: node.end_col_offset].decode()]
            start, next_column = last - 1, following.col_offset
        else:
            while last < end and lines[last][:1].isspace() and lines[last].lstrip().startswith("#"):
                last += 1
            own, start, next_column = lines[start:last], last, 0
        yield Piece(*_identify(node), "\n".join(own).encode()[column:].decode().strip(), first, node)
        column = next_column
    if rest := "\n".join(lines[start:end]).strip():
        yield Piece("comment", rest.partition("\n")[0], rest, start + 1)


def _identify(node: ast.stmt) -> tuple[Kind, str]:
    """A declaration's name is what it keeps its ID by."""
    match node:
        case ast.ClassDef(name=name):
            base = last_name(node.bases[-1]) if node.bases else ""
            return "refusal" if base == "Refusal" else "choices" if base in _ENUMS else "class", name
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.Subscript(value=of)) if last_name(of) == "Literal":
            return "choices", name
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
            has_way_in = any(last_name(getattr(each, "func", each)) in WAYS_IN for each in node.decorator_list)
            return "test" if name.startswith("test_") and not has_way_in else "function", name
        case ast.Import() | ast.ImportFrom():
            return "import", unparsed(node)
        case ast.Expr(value=ast.Call(func=ast.Name(id=name)) as call) if name in SHORTHANDS:
            named = call.args[: {"accounts": 0, "api": 0, "rule": 1}.get(name)]
            given = [*named, *(one for one in call.keywords if one.arg == "name")]
            return "shorthand", f"{name}({', '.join(_plainly(given))})"
    return "other", unparsed(node).partition("\n")[0][:60]


def _plainly(arguments: list[ast.AST]) -> list[str]:
    """The same for "create list" and for ["create", "list"]."""
    shown, words = [], []
    for argument in arguments:
        for node in argument.elts if isinstance(argument, ast.List | ast.Tuple) else [argument]:
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                words += node.value.replace(",", " ").split()
            else:
                shown.append(unparsed(node))
    return [*shown, repr(" ".join(words))] if words else shown


def _apart(lines: list[str]) -> Iterator[Piece]:
    """The pieces of a text that does not parse as a whole."""
    start = 0
    while start < len(lines):
        problems = []
        # A docstring may hold what looks like a declaration, unless it was never closed.
        for end in dict.fromkeys(_end(lines, start, trusting=each) for each in (True, False)):
            try:
                yield from _pieces(lines, start, end)
                break
            except SyntaxError as problem:
                problems.append(problem)
        else:
            yield _broken(lines, start, end, problems[-1])
        start = end


def _end(lines: list[str], start: int, *, trusting: bool) -> int:
    """Where the declaration after the one at `start` begins. Unless `trusting`, quotes and brackets may stay open."""
    quotes, head, comments, strings = "", "", 0, 0
    first_in_quotes = 0  # where it ends, if those quotes turn out never to be closed
    for place in range(start, len(lines)):
        line = lines[place]
        opens, is_unindented = _OPENS_A_DECLARATION.match(line), line[:1].strip() and line[0] not in "#)]}"
        if quotes and is_unindented and not trusting and _OPENS_A_DECLARATION.match(head):
            first_in_quotes = first_in_quotes or place - comments
        # A trusting search stops too, or each of many unclosed docstrings would be read to the end of the text.
        if quotes and opens and (not trusting or strings > 1):
            return first_in_quotes or place - comments
        may_go_on = trusting and not opens and _OPENS_A_DECLARATION.match(head)
        if not quotes and is_unindented and not may_go_on:
            if head and not (head.startswith("@") and line.startswith(_MAY_BE_DECORATED)):
                return place - comments
            head = line
        is_remark = not line.strip() or (line.startswith("#") and not (quotes and quotes in line))
        comments = comments + 1 if is_remark else 0
        head = head or ("" if line.strip()[:1] in ("", "#") else line)
        quotes = _open_quotes(line, quotes)
        first_in_quotes = first_in_quotes if quotes else 0
        strings += bool(quotes) and quotes in line
    return first_in_quotes or len(lines)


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
    line = start + min(max(problem.lineno or 1, 1), end - start)
    while line > start + 1 and not lines[line - 1].strip():
        line -= 1
    problem.text = lines[line - 1]
    head = _HEAD.search(text)
    if not head:
        code = next((each for each in text.split("\n") if each.strip() and not each.startswith("#")), text)
        return Piece("other", code.strip()[:60], text, line, problem=problem)
    kind: Kind = "class" if head[1] else "test" if head[2].startswith("test_") else "function"
    return Piece(kind, head[2], text, line, problem=problem)
