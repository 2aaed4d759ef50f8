"""Reads code from Markdown fences, the way models really write them."""

import re
from dataclasses import dataclass

# Small models follow their code with a long explanation. Stopping here saves the time of writing it.
FENCE_END = "\n```\n"
_FENCE = re.compile(r"( *)(`{3,}|~{3,})([^`]*)")
_PATH = re.compile(r"(?<![\w./\\:~-])(?:[A-Za-z]:)?[\w./\\~-]*[\w-]\.[A-Za-z]\w{0,5}\b")
_PATH_COMMENT = re.compile(r"\s*(?:#|//)\s*(?:file(?:name)?:|path:)?\s*(\S+)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Fence:
    language: str
    path: str  # from the label, a first-line comment or the line above; "" if there is none
    code: str
    closed: bool


def _path(label: str, first_line: str, line_above: str) -> str:
    comment = _PATH_COMMENT.fullmatch(first_line[:300])
    heading = line_above.strip("#*`:_ ").removeprefix("File").strip("*`: ")[:300]
    if found := _PATH.search(label[:300].replace(":", " ", 1)):
        return found[0]
    return next((text for text in (comment[1] if comment else "", heading) if _PATH.fullmatch(text)), "")


def _end(lines: list[str], start: int, marker: str) -> int | None:
    """The line that closes a fence. Fences inside it, or inside its Python strings, do not."""
    depth, in_string = 0, False
    for place in range(start, len(lines)):
        inner = _FENCE.fullmatch(lines[place].rstrip())
        if not inner:
            in_string ^= (lines[place].count('"""') + lines[place].count("'''")) % 2 == 1
        elif inner[2].startswith(marker) and not (
            in_string and any('"""' in s or "'''" in s for s in lines[place : place + 60])
        ):
            if inner[3].strip():
                if _PATH.search(inner[3][:300]) and not depth:  # the next file begins
                    return None
                depth += 1
            elif depth:
                depth -= 1
            else:
                return place
    return None


def read_fences(text: str) -> list[Fence]:
    lines = text.replace("\r\n", "\n").split("\n")
    fences: list[Fence] = []
    place = 0
    while place < len(lines) and len(fences) < 100:
        opening = _FENCE.fullmatch(lines[place].rstrip())
        place += 1
        if not opening:
            continue
        indent, marker, label = opening[1], opening[2], opening[3].strip()
        end = _end(lines, place, marker)
        # An unclosed fence runs to the next fence, or to the end.
        stop = (
            end
            if end is not None
            else next((n for n in range(place, len(lines)) if lines[n].lstrip().startswith(marker)), len(lines))
        )
        body = [line.removeprefix(indent) for line in lines[place:stop]]
        above = next((line for line in reversed(lines[max(0, place - 3) : place - 1]) if line.strip()), "")
        language = re.split(r"[\s:]", label)[0].lower()
        code = "\n".join(body).strip("\n").rstrip()
        fences.append(
            Fence(
                "" if "." in language else language,
                _path(label, "".join(body[:1]), above),
                code + "\n",
                end is not None,
            )
        )
        place = stop + (end is not None)
    return [fence for fence in fences if fence.code.strip()]
