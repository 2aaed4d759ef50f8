"""A document's content, apart from its markup. Each renderer escapes every string, so text stays text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

_LIST_ENTRY = re.compile(r"\n\n|\n(?:[-*] |(?=\d+[.)] ))")


@dataclass(frozen=True)
class Span:
    style: Literal["strong", "code", "anchor", "link", "badge"]
    text: str


Text = str | Span | Sequence[str | Span]


def strong(text: str) -> Span:
    return Span("strong", text)


def code(text: str) -> Span:
    return Span("code", text)


def anchor(item_id: str) -> Span:
    """An ID where its item is described."""
    return Span("anchor", item_id)


def badge(text: str) -> Span:
    return Span("badge", text)


def joined(texts: Iterable[Text], separator: str = ", ") -> list[str | Span]:
    """Without the empty ones."""
    return [part for text in texts if text for part in (separator, *parts_of(text))][1:]


def links(ids: Iterable[str]) -> list[str | Span]:
    return joined(Span("link", item_id) for item_id in ids)


def labelled(label: str, text: Text) -> Text:
    return [f"{label}: ", *parts_of(text)] if text else ""


def parts_of(text: Text) -> Sequence[str | Span]:
    return [text] if isinstance(text, str | Span) else text


def with_code(text: str) -> list[str | Span]:
    """Words between backticks are set as code. If the backticks do not pair off, they all stay as they are."""
    pieces = text.split("`")
    if len(pieces) % 2 == 0 or not all(piece.strip() for piece in pieces[1:-1]):
        return [text]
    return [code(piece) if place % 2 else piece for place, piece in enumerate(pieces)]


def paragraphs_of(docstring: str) -> list[str]:
    """Each paragraph, and each entry of a list."""
    return [text.strip() for text in _LIST_ENTRY.split(f"\n{docstring}") if text.strip()]


@dataclass(frozen=True)
class Heading:
    text: Text
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    text: Text


@dataclass(frozen=True)
class Code:
    text: str
    language: str = "text"


@dataclass(frozen=True)
class Bullets:
    """Each entry is a line, then any lines and code that stand under it."""

    entries: Sequence[Sequence[Text | Code]]
    marker: str = "-"


def bullets(lines: Iterable[Text], marker: str = "-") -> Bullets:
    return Bullets([[line] for line in lines], marker)


@dataclass(frozen=True)
class Table:
    head: Sequence[str]
    rows: Sequence[Sequence[Text]]


def table(head: Sequence[str], rows: Sequence[Sequence[Text]]) -> list["Block"]:
    """Without the columns that are empty in every row, and nothing at all if there is no row."""
    kept = [place for place in range(len(head)) if any(row[place] for row in rows)]
    cells = [[row[place] or "–" for place in kept] for row in rows]
    return [Table([head[place] for place in kept], cells)] if rows else []


@dataclass(frozen=True)
class Node:
    id: str
    title: str
    lines: Sequence[str] = ()
    marked: bool = False
    linked: bool = True
    outside: bool = False


@dataclass(frozen=True)
class Edge:
    source: str
    target: str
    label: str = ""
    marked: bool = False


@dataclass(frozen=True)
class Diagram:
    title: str
    nodes: Sequence[Node]
    edges: Sequence[Edge] = field(default_factory=list)
    is_in_order: bool = False  # it is read from its first box to its last, whichever way the arrows point
    start: str = ""  # a box that stands before all the others


@dataclass(frozen=True)
class Folded:
    """What few readers want. A page unfolds it, and Markdown has only the summary."""

    summary: Text
    blocks: Sequence["Block"]
    is_open: bool = False


Block = Heading | Paragraph | Bullets | Table | Code | Diagram | Folded


def _is_empty(block: Block) -> bool:
    match block:
        case Paragraph():
            return not block.text
        case Bullets():
            return not block.entries
    return False


def section(title: Text, *blocks: Block, level: int = 2) -> list[Block]:
    """Nothing, unless something stands under the heading."""
    filled = [block for block in blocks if not _is_empty(block)]
    return [Heading(title, level), *filled] if filled else []


def subsections(groups: dict[str, list[Block]]) -> list[Block]:
    return [block for title, blocks in groups.items() for block in section(title, *blocks, level=3)]
