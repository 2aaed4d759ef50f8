"""Makes a text that a regular expression matches. The caller tries it, so this need not know every construct."""

import re
from re import _parser  # type: ignore[attr-defined]
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any

_CHARACTERS = ascii_lowercase + ascii_uppercase + digits + "-_. "
_CATEGORIES = {"DIGIT": r"\d", "NOT_DIGIT": r"\D", "WORD": r"\w", "NOT_WORD": r"\W", "SPACE": r"\s", "NOT_SPACE": r"\S"}
_LONGEST = 300


def _choices(entries: list[tuple[Any, Any]]) -> str:
    """The characters of a class such as [^a-f]."""
    found = ""
    for kind, value in entries:
        if kind.name == "LITERAL":
            found += chr(value)
        elif kind.name == "RANGE":
            found += "".join(map(chr, range(value[0], min(value[1], value[0] + 127) + 1)))
        elif kind.name == "CATEGORY":
            found += "".join(re.findall(_CATEGORIES[value.name.removeprefix("CATEGORY_")], _CHARACTERS))
    if entries[0][0].name == "NEGATE":
        return "".join(each for each in _CHARACTERS if each not in found)
    return "".join(filter(str.isalnum, found)) or found


def _places(parts: Any, repeats: int) -> list[str]:
    """For each place in the text, the characters that may stand there."""
    places: list[str] = []
    for kind, value in parts:
        match kind.name:
            case "LITERAL":
                places.append(chr(value))
            case "ANY" | "NOT_LITERAL":
                places.append(ascii_lowercase.replace(chr(value or 0), ""))
            case "IN":
                places.append(_choices(value) or "?")
            case "BRANCH":
                places += _places(value[1][0], repeats)
            case "SUBPATTERN":
                places += _places(value[-1], repeats)
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, inner = value
                places += _places(inner, repeats) * min(max(least, repeats), most, _LONGEST)
        del places[_LONGEST:]
    return places


def matching_text(pattern: str, number: int, repeats: int) -> str | None:
    """Each `number` gives another, as far as there are any."""
    try:
        places = _places(_parser.parse(pattern), repeats)
    except (re.error, RecursionError, OverflowError):
        return None
    text = ""
    for choices in reversed(places):
        number, place = divmod(number, len(choices))
        text = choices[place] + text
    return text
