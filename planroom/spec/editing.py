"""Adds, replaces and removes declarations in a spec's text. All the rest stays as it was written."""

from collections.abc import Collection

from planroom.spec.source import Piece, split

# A new declaration goes after the last of its own kind or an earlier one.
_ORDER = ("docstring", "import", "accounts", "refusal", "class", "shorthand", "function", "other", "comment", "test")


def _rank(piece: Piece) -> int:
    return _ORDER.index("accounts" if piece.name == "accounts()" else piece.kind)


def _gap(before: str, after: str) -> str:
    """Declarations of one line stand together."""
    return "\n" if "\n" not in before + after and not before.startswith('"') else "\n\n\n"


def _joined(parts: list[tuple[Piece, str | None]]) -> str:
    """Each piece comes with the blank lines that stood before it, or None if it is new."""
    text, last = "", ""
    for piece, gap in parts:
        text += (_gap(last, piece.text) if gap is None else gap) + piece.text if last else piece.text
        last = piece.text
    return text + "\n" if text else ""


def _parts(spec: str) -> list[tuple[Piece, str | None]]:
    parts: list[tuple[Piece, str | None]] = []
    end = 0
    for piece in split(spec):
        start = spec.index(piece.text, end)
        parts.append((piece, spec[end:start] or None))
        end = start + len(piece.text)
    return parts


def put(spec: str, text: str, instead_of: str = "") -> tuple[str, list[str]]:
    """The spec with the declarations of `text`, and their names."""
    parts, new = _parts(spec), split(text)
    stale = {instead_of, *(piece.name for piece in new)}
    old = [piece for piece, _ in parts if piece.name in stale]
    for piece in new:
        twin = next((each for each in old if each.name == piece.name), None)
        twin = twin or next((each for each in old if each.name == instead_of and _rank(each) == _rank(piece)), None)
        places = [at for at, (each, _) in enumerate(parts) if each is twin]
        places = places or [at + 1 for at, (each, _) in enumerate(parts) if _rank(each) <= _rank(piece)]
        parts.insert(max(places, default=0), (piece, None))
    return _joined(_leaving_out(parts, old)), list(dict.fromkeys(piece.name for piece in new))


def _leaving_out(parts: list[tuple[Piece, str | None]], gone: list[Piece]) -> list[tuple[Piece, str | None]]:
    kept: list[tuple[Piece, str | None]] = []
    marks, follows_a_change = {id(piece) for piece in gone}, False
    for piece, gap in parts:
        if id(piece) not in marks:
            kept.append((piece, None if follows_a_change else gap))
        follows_a_change = id(piece) in marks or (gap is None and len(kept) > 1)
    return kept


def without(spec: str, names: Collection[str]) -> str:
    parts = _parts(spec)
    gone = [piece for piece, _ in parts if piece.name in names]
    return _joined(_leaving_out(parts, gone)) if gone else spec
