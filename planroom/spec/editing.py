"""Adds, replaces and removes declarations in a spec's text. All the rest stays as it was written."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from planroom.spec.source import Piece, split
from planroom.text import clean

# A new declaration goes after the last of its own kind or an earlier one.
_ORDER = ("docstring", "import", "accounts", "choices", "refusal", "class", "shorthand", "function", "other", "test")
_LAST = len(_ORDER)
_HEADING = re.compile(r"(?:[ \t]*(?:#.*)?\n)*\n")  # comments that a blank line parts from what follows


@dataclass
class _Part:
    name: str | None  # None for a heading, which outlives the declaration below it
    rank: int
    text: str
    gap: str  # what stood before it, or "" if it has yet to be given a place


def _rank(piece: Piece) -> int:
    if piece.kind == "comment":
        return _LAST
    if piece.name.startswith("rule("):
        return _ORDER.index("function")
    return _ORDER.index("accounts" if piece.name in ("accounts()", "api()") else piece.kind)


def _parts(spec: str) -> list[_Part]:
    parts, end, pieces = [], 0, split(spec)
    spec = clean(spec)
    for piece in pieces:
        start = spec.index(piece.text, end)
        gap, text, end = spec[end:start], piece.text, start + len(piece.text)
        if piece.kind != "comment" and (found := _HEADING.match(text)):
            heading = found[0].rstrip()
            parts.append(_Part(None, _rank(piece), heading, gap))
            gap, text = found[0].removeprefix(heading), text[found.end() :]
        parts.append(_Part(piece.name, _rank(piece), text, gap))
    return parts


def _usual_gap(before: str, after: str) -> str:
    """Declarations of one line stand together."""
    return "\n" if "\n" not in before + after and not before.startswith(('"', "#")) else "\n\n\n"


def _joined(parts: Iterable[_Part]) -> str:
    texts: list[str] = []
    for part in parts:
        texts += [part.gap or _usual_gap(texts[-1], part.text), part.text] if texts else [part.text]
    return "".join(texts) + "\n" if texts else ""


def _wider(*gaps: str) -> str:
    """Only one that ends a line will do between new neighbours."""
    return "\n" * max(gap.count("\n") for gap in gaps)


def _edited(old: list[_Part], gone: Collection[str], added: dict[int, list[_Part]]) -> str:
    """What is `added` at a place goes before the part there, or in its stead if that is `gone`."""
    kept: list[_Part] = []
    left_over = None  # the gap before what was just removed
    for place, part in enumerate([*old, _Part(None, _LAST, "", "")]):
        new = added.get(place, [])
        for each in new:
            each.gap = _wider(part.gap, left_over or "") if each is new[0] and part.name in gone else ""
        kept += new
        if part.name in gone:
            left_over = "" if new else _wider(part.gap, left_over or "")
            continue
        if new or left_over is not None:
            part.gap = "" if new else _wider(part.gap, left_over or "")
        kept.append(part)
        left_over = None
    return _joined(kept[:-1])


def put(spec: str, text: str, instead_of: str = "") -> tuple[str, list[str]]:
    """The spec with the declarations of `text`, and their names."""
    old, new = _parts(spec), _parts(text)
    places = {part.name: place for place, part in reversed([*enumerate(old)]) if part.name}
    ends = [max((at + 1 for at, part in enumerate(old) if part.rank <= rank), default=0) for rank in range(_LAST + 1)]
    headings = {part.text for part in old if part.name is None}
    added: dict[int, list[_Part]] = {}
    for heading, part in zip([None, *new], new, strict=False):
        if part.name is None:
            continue
        place = places.get(part.name)
        if place is None and instead_of in places and old[places[instead_of]].rank == part.rank:
            place = places[instead_of]
        if heading and heading.name is None and (place is None or heading.text not in headings):
            part.text = heading.text + part.gap + part.text
        if place is None and (ruled := places.get(part.name.removeprefix("rule(").removesuffix(")"))) is not None:
            place = ruled + 1
        added.setdefault(ends[part.rank] if place is None else place, []).append(part)
    for parts in added.values():
        parts.sort(key=lambda part: (part.rank, not str(part.name).startswith("rule(")))
    names = list(dict.fromkeys(part.name for part in new if part.name))
    return _edited(old, {instead_of, *names}, added), names


def without(spec: str, names: Collection[str]) -> str:
    old = _parts(spec)
    gone = set(names) & {part.name for part in old if part.name}
    return _edited(old, gone, {}) if gone else spec
