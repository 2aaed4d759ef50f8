"""A document's content, apart from its markup. Each renderer escapes every string, so text stays text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal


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


def joined(spans: Iterable[Span], empty: str = "–") -> list[str | Span]:
    return [part for span in spans for part in (", ", span)][1:] or [empty]


def links(ids: Iterable[str]) -> list[str | Span]:
    return joined(Span("link", item_id) for item_id in ids)


def parts_of(text: Text) -> Sequence[str | Span]:
    return [text] if isinstance(text, str | Span) else text


@dataclass(frozen=True)
class Heading:
    text: Text
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    text: Text


@dataclass(frozen=True)
class Bullets:
    """Each entry is a line, then any lines that stand under it."""

    entries: Sequence[Sequence[Text]]
    marker: str = "-"


def bullets(lines: Iterable[Text], marker: str = "-") -> Bullets:
    return Bullets([[line] for line in lines], marker)


@dataclass(frozen=True)
class Table:
    head: Sequence[str]
    rows: Sequence[Sequence[Text]]


@dataclass(frozen=True)
class Code:
    text: str
    language: str = "text"


@dataclass(frozen=True)
class Node:
    id: str
    title: str
    lines: Sequence[str] = ()
    marked: bool = False
    linked: bool = True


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


Block = Heading | Paragraph | Bullets | Table | Code | Diagram
