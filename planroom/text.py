"""Makes text from users and models safe to store, print and use as a name."""

import difflib
import json
import re
import shlex
import sys
import unicodedata
from collections.abc import Iterable
from typing import Any

from planroom import limits

_TERMINAL_ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff\ud800-\udfff]")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


def clean(text: str) -> str:
    """Text with plain newlines and no terminal escapes, control characters or direction overrides."""
    if text.isprintable():  # nearly all text, and far quicker to tell
        return text
    text = re.sub("\r\n?|[\u2028\u2029]", "\n", text)
    return _INVISIBLE.sub("", _TERMINAL_ESCAPE.sub("", text))


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


def shorten(text: str, width: int) -> str:
    text = one_line(text)
    return text if len(text) <= width else text[: width - 1].rstrip() + "…"


def last_line(text: str) -> str:
    return text.rstrip().rpartition("\n")[2].strip()


def slug(text: str, fallback: str = "plan", *, ascii_only: bool = False) -> str:
    """A folder name that is safe on every system: letters of any script, digits and hyphens."""
    text = unicodedata.normalize("NFKD" if ascii_only else "NFKC", text[:400]).lower()
    if ascii_only:
        text = text.encode("ascii", "ignore").decode()
    words = "".join(c if unicodedata.category(c)[0] in "LN" or _is_vowel_sign(c) else " " for c in text).split()
    name = words[0][:48] if words else fallback
    for word in words[1:]:
        if len(name) + len(word) >= 48:
            break
        name += f"-{word}"
    return f"{name}-{fallback}" if _WINDOWS_DEVICE.fullmatch(name) else name


def _is_vowel_sign(char: str) -> bool:
    # Indic and Thai words need their marks; the marks above this range decorate emoji.
    return unicodedata.category(char)[0] == "M" and ord(char) < 0x2000


def as_argument(text: str) -> str:
    """Quoted for the shell that the user is likely to be in."""
    if sys.platform != "win32":
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.:\\/-]+", text) else '"' + text.replace('"', '""') + '"'


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def did_you_mean(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence to append to an error, or nothing when no known word is close."""
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=cutoff)
    return f" Did you mean {by_lower[close[0]]}?" if close else ""


def parse_json(text: str) -> Any:
    """Like json.loads, but deep nesting is a ValueError too, and line breaks may stand in strings."""
    depth = 0
    for token in _JSON_TOKEN.findall(text) if text.count("[") + text.count("{") > limits.JSON_DEPTH else ():
        depth += (token in "[{") - (token in "]}")
        if depth > limits.JSON_DEPTH:
            raise ValueError(f"JSON is nested more than {limits.JSON_DEPTH} levels deep")
    return json.loads(text, strict=False)
