"""What a drawing is made of, and how much room its text takes. All sizes are in pixels."""

import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache

from planroom.outputs.document import Node
from planroom.text import one_line

LINE, PADDING, MARGIN, HEAD = 16, 8, 4, 8
_PLAIN, _BOLD = 7.4, 8.4  # of an average letter, in the widest of the usual system fonts
_SHARES = {c: share for own, share in (("ijlI.,:;' ", 0.5), ("frt()-/", 0.68), ("mwMW@%…", 1.55)) for c in own}
_MOST_LINES = 3
Point = tuple[float, float]
Row = tuple[str, str]  # a part in bold, and then a plain one


@dataclass(frozen=True)
class Box:
    node: Node
    x: float
    y: float
    width: float
    height: float
    rows: list[Row]


@dataclass(frozen=True)
class Label:
    text: str
    at: Point
    anchor: str = "start"


@dataclass
class Arrow:
    path: str
    heads: list[tuple[Point, Point]]  # each tip, and the way that it points
    marked: bool
    labels: list[Label] = field(default_factory=list)


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    boxes: list[Box]
    arrows: list[Arrow]


def _share(char: str) -> float:
    if unicodedata.east_asian_width(char) in "WF":
        return 1.7
    return _SHARES.get(char, 1.16 if char.isupper() else 1)


@lru_cache(maxsize=2**14)
def width_of(text: str, *, bold: bool = False) -> float:
    return sum(map(_share, text)) * (_BOLD if bold else _PLAIN)


def _fitting(text: str, room: float, bold: bool) -> int:
    """How many of its characters fit."""
    used = 0.0
    for place, char in enumerate(text):
        if (used := used + width_of(char, bold=bold)) > room + 0.01:
            return max(place, 1)
    return len(text)


def _wrapped(text: str, room: float, *, bold: bool = False) -> list[str]:
    rest, lines = one_line(text), list[str]()
    while (end := _fitting(rest, room, bold)) < len(rest):
        if len(lines) == _MOST_LINES - 1:
            return [*lines, rest[: _fitting(rest, room - width_of("…", bold=bold), bold)] + "…"]
        end = space if (space := rest.rfind(" ", 0, end + 1)) > 0 else end
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return [*lines, rest]


def rows_of(node: Node, width: float, *, may_join: bool = False) -> list[Row]:
    room = width - 2 * PADDING
    if may_join and len(node.lines) == 1:
        title, line = one_line(node.title), f" {one_line(node.lines[0])}"
        if width_of(title, bold=True) + width_of(line) <= room:
            return [(title, line)]
    plain = [("", part) for line in node.lines for part in _wrapped(line, room)]
    return [(part, "") for part in _wrapped(node.title, room, bold=True)] + plain


def height_of(rows: list[Row]) -> float:
    return len(rows) * LINE + 10


def widths_of(node: Node) -> tuple[float, float]:
    """That of a box in which no word is broken, and of one in which no line is."""
    texts = [(one_line(node.title), True), *((one_line(line), False) for line in node.lines)]
    words = (width_of(word, bold=bold) for text, bold in texts for word in text.split())
    return max(words, default=0) + 2 * PADDING, max(width_of(text, bold=bold) for text, bold in texts) + 2 * PADDING
