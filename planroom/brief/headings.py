"""What a common heading or label says about the text under it."""

import re
import tomllib
import unicodedata
from functools import cache
from importlib.resources import files

_BRACKETED_END = re.compile(r"[(（]([^()（）]*)[)）]\W*$")
_NUMBERING = re.compile(r"^(?:\d+ )+")


@cache
def _roles() -> dict[str, str]:
    groups = tomllib.loads(files("planroom.brief").joinpath("headings.toml").read_text("utf-8"))
    return {heading: role for role, headings in groups.items() for heading in headings}


def label_role(text: str) -> str:
    """The name of its group in headings.toml, or "" for a label that is not there."""
    letters = (char if char.isalnum() else " " for char in unicodedata.normalize("NFKC", text[:100]).casefold())
    return _roles().get(_NUMBERING.sub("", " ".join("".join(letters).split())), "")


def note_role(text: str) -> str:
    """The role of a closing note, as in "Weather alerts (optional)"."""
    note = _BRACKETED_END.search(text[-100:])
    return label_role(note[1]) if note else ""


def heading_role(text: str) -> str:
    return label_role(text) or note_role(text) or label_role(_BRACKETED_END.sub("", text[:100]))
