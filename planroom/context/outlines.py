"""What a source file defines, and the names that each definition uses.

`queries/` has a tree-sitter query for each language. It captures a definition as @class, @function or @value, with its
@name and perhaps its @owner; a @field that belongs to the class around its method; a @scope that only qualifies the
names inside it; and every @use of a name.
"""

import importlib
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from itertools import pairwise

from pygments.token import Keyword, Name
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from planroom.context.formats import format_of
from planroom.context.hiding.tokens import lexed
from planroom.context.notebooks import cells, is_notebook, without_magics

# By the name of its lexer: the module, its function, and the query.
_GRAMMARS = {
    "python": ("tree_sitter_python", "language", "python"),
    "tsx": ("tree_sitter_typescript", "language_tsx", "typescript"),
    "typescript": ("tree_sitter_typescript", "language_typescript", "typescript"),
    "go": ("tree_sitter_go", "language", "go"),
    "rust": ("tree_sitter_rust", "language", "rust"),
    "java": ("tree_sitter_java", "language", "java"),
    "kotlin": ("tree_sitter_kotlin", "language", "kotlin"),
    "csharp": ("tree_sitter_c_sharp", "language", "csharp"),
    "c": ("tree_sitter_cpp", "language", "cpp"),
    "cpp": ("tree_sitter_cpp", "language", "cpp"),
    "ruby": ("tree_sitter_ruby", "language", "ruby"),
    "php": ("tree_sitter_php", "language_php", "php"),
}
_KINDS = ("class", "function", "scope", "value", "field")  # where two patterns match, the first stands
_WRAPPERS = ("decorated_definition", "template_declaration", "export_statement", "type_declaration")
_PREAMBLES = ("comment", "attribute_item", "decorator")
_DECLARES = set(
    "def defp defmodule defmacro defn func function fn proc sub class struct enum trait object interface protocol "
    "contract message service rpc table view type".split()
)
_SCRIPT = re.compile(r"(?s)<script\b[^>]*>(.*?)</script>")
_WORD = re.compile(r"[^\W\d]\w*")
_MOST_LEXED_CHARS, _MOST_NESTED = 100_000, 20


@dataclass(eq=False)
class Definition:
    """Lines count from 0."""

    parts: tuple[str, ...]  # its name, after those of what it belongs to
    kind: str
    head: int  # the line that names it
    start: int  # with its comments and decorators
    end: int  # the line after it
    parent: "Definition | None" = None
    uses: set[str] = field(default_factory=set)  # apart from what its members use

    @property
    def name(self) -> str:
        return self.parts[-1]

    @property
    def is_inner_test(self) -> bool:
        """Rust keeps its tests in the file that they test."""
        return self.parts[0] == "tests"


@dataclass
class Outline:
    definitions: list[Definition] = field(default_factory=list)  # in the order of the text
    uses: dict[str, int] = field(default_factory=dict)  # outside any definition, each with its last line
    is_whole: bool = False  # a parser read all of it, so what is not listed is not defined


@cache
def _tools(lexer: str) -> tuple[Language, Query]:
    module, function, query = _GRAMMARS[lexer]
    language = Language(getattr(importlib.import_module(module), function)())
    return language, Query(language, (files(__package__) / "queries" / f"{query}.scm").read_text("utf-8"))


def syntax_tree(text: str, lexer: str) -> Node:
    return Parser(_tools(lexer)[0]).parse(text.encode()).root_node


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def python_imports(text: str) -> list[str]:
    bound = "name: [(dotted_name . (identifier) @name) (aliased_import alias: (_) @name)]"
    query = Query(_tools("python")[0], f"(import_statement {bound}) (import_from_statement {bound})")
    matches = QueryCursor(query).matches(syntax_tree(text, "python"))
    return [text_of(captures["name"][0]) for _, captures in matches]


def _whole(node: Node) -> Node:
    """C names a function deep inside its definition."""
    while node.parent and node.type in ("function_declarator", "pointer_declarator", "reference_declarator"):
        node = node.parent
    return node


def _first_line(node: Node) -> int:
    while node.parent and (node.parent.type in _WRAPPERS or node.parent.type.endswith("lexical_declaration")):
        if node.parent.type == "type_declaration" and node.parent.named_child_count > 1:
            break
        node = node.parent
    line = node.start_point.row
    while (before := node.prev_named_sibling) and before.type.endswith(_PREAMBLES) and before.end_point.row >= line - 1:
        node, line = before, before.start_point.row
    return line


def _owner(node: Node) -> tuple[str, ...]:
    """`*Server[T]` is Server, and `Reply.prototype` is Reply."""
    words = _WORD.findall(text_of(node)[:200])
    return tuple(word for word in words[:1] if word not in ("this", "module", "exports"))


def _matched(root: Node, query: Query) -> tuple[list[tuple[Node, str, dict[str, list[Node]]]], list[Node]]:
    """The definitions, outer ones first, and the names that are used."""
    found, uses = [], []
    for _, captures in QueryCursor(query).matches(root):
        if "use" in captures:
            uses += captures["use"]
        else:
            kind = next(each for each in _KINDS if each in captures)
            found.append((_whole(captures[kind][0]), kind, captures))
    found.sort(key=lambda each: (each[0].start_byte, -each[0].end_byte, _KINDS.index(each[1])))
    return found, sorted(uses, key=lambda node: node.start_byte)


def _definition(node: Node, kind: str, captures: dict[str, list[Node]], parent: Definition | None) -> Definition | None:
    name = text_of(captures["name"][0]).lstrip(":#")
    if kind == "field":
        kind, parent = "value", parent and parent.parent
    elif kind == "value" and parent and parent.kind == "function":
        return None  # a local variable
    outer = _owner(captures["owner"][0]) if "owner" in captures else ()
    parts = (*(outer or (parent.parts if parent else ())), name)
    end = node.end_point.row + (node.end_point.column > 0)
    head = captures["name"][0].start_point.row
    return Definition(parts, kind, head, _first_line(node), max(end, head + 1), parent)


def _parsed(text: str, lexer: str) -> Outline:
    root = syntax_tree(text, lexer)
    found, uses = _matched(root, _tools(lexer)[1])
    outline, named, fields = Outline(is_whole=not root.has_error), set[int](), set[tuple[str, ...]]()
    places = [node.start_byte for node in uses]
    owners: list[Definition | None] = [None] * len(uses)
    around: list[tuple[int, Definition]] = []
    for node, kind, captures in found:
        while around and around[-1][0] <= node.start_byte:
            around.pop()
        if (place := captures["name"][0].start_byte) in named or len(around) > _MOST_NESTED:
            continue
        new = _definition(node, kind, captures, around[-1][1] if around else None)
        if not new or (kind == "field" and new.parts in fields):
            continue
        named.add(place)
        fields.add(new.parts)
        outline.definitions.append(new)
        if kind != "field":
            around.append((node.end_byte, new))
            first, last = bisect_left(places, node.start_byte), bisect_left(places, node.end_byte)
            owners[first:last] = [new] * (last - first)
    for node, owner in zip(uses, owners, strict=True):
        if node.start_byte in named:
            continue
        if owner:
            owner.uses.add(text_of(node).lstrip("#"))
        else:
            outline.uses[text_of(node)] = node.start_point.row
    return outline


def _lexed(text: str, lexer: str) -> Outline:
    """With no grammar, a definition is a name that the lexer or a keyword marks, and it lasts until the next."""
    outline, line, is_declared = Outline(), 0, False
    for _, kind, value in lexed(text, lexer):
        if kind in Name and _WORD.fullmatch(value.replace(".", "_")):
            if is_declared:
                outline.definitions.append(Definition(tuple(value.split(".")), "function", line, line, line + 1))
            elif outline.definitions:
                outline.definitions[-1].uses.add(value)
        if value.strip() and value.lower() not in ("if", "not", "exists"):
            is_declared = value.lower().strip() in _DECLARES and (kind in Keyword or kind in Name.Builtin)
        line += value.count("\n")
    for each, following in pairwise([*outline.definitions, None]):
        assert each
        each.end = max(following.start if following else line, each.end)
    return outline


def _stretches(path: str, text: str) -> Iterator[tuple[int, str, str]]:
    """Each stretch of code in one language, after its place, and with its lexer."""
    found = format_of(path)
    if is_notebook(path):
        for cell in cells(text):
            lexer = "python" if cell.is_python else format_of(cell.as_file).lexer
            yield cell.start, without_magics(text[cell.start : cell.end]), lexer
    elif found.lexer == "html":
        yield from ((script.start(1), script[1], "typescript") for script in _SCRIPT.finditer(text))
    elif found.kind == "code" and not path.endswith(".prisma"):
        yield 0, text, found.lexer


def outline_of(path: str, text: str) -> Outline:
    whole, verdicts = Outline(), []
    for place, code, lexer in _stretches(path, text):
        if lexer in _GRAMMARS:
            part = _parsed(code, lexer)
        elif lexer and lexer != "scss" and len(code) <= _MOST_LEXED_CHARS:
            part = _lexed(code, lexer)
        else:
            continue
        lines = text.count("\n", 0, place)
        for each in part.definitions:
            each.head, each.start, each.end = each.head + lines, each.start + lines, each.end + lines
        whole.definitions += part.definitions
        whole.uses |= {name: line + lines for name, line in part.uses.items()}
        verdicts.append(part.is_whole)
    whole.is_whole = bool(verdicts) and all(verdicts) and format_of(path).lexer != "html"
    return whole
