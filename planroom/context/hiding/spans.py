"""Stretches of a text, and the text without them."""

import re
from collections.abc import Iterable, Iterator

Span = tuple[int, int]
HIDDEN = "(hidden)"
_GAP = re.compile(r"""[ \t]*|(["']),\s*\1""")


def moved(spans: Iterable[Span], by: int) -> Iterator[Span]:
    return ((start + by, end + by) for start, end in spans)


def merged(text: str, spans: Iterable[Span]) -> list[Span]:
    """In order, with no white space at their ends, and joined where only spaces or a list's commas part them."""
    result: list[Span] = []
    for start, end in sorted(spans):
        piece = text[start:end]
        if not piece.strip():
            continue
        first, last = end - len(piece.lstrip()), start + len(piece.rstrip())
        if result and _GAP.fullmatch(text[result[-1][1] : first]):
            result[-1] = (min(first, result[-1][0]), max(last, result[-1][1]))
        else:
            result.append((first, last))
    return result


def without(text: str, spans: Iterable[Span], offset: int = 0) -> str:
    """`text` starts at `offset` in the file that the merged spans belong to."""
    pieces, place = [], 0
    for start, end in moved(spans, -offset):
        if end > 0 and start < len(text):
            pieces += [text[place : max(start, 0)], HIDDEN]
            place = end
    return "".join([*pieces, text[place:]])
