"""Python names for an API's own, and its prose as docstrings."""

import builtins
import keyword
import re
import textwrap
import unicodedata
from collections.abc import Iterable

import inflection

from planroom.spec.fields import PLACES
from planroom.spec.names import snake
from planroom.spec.scope import USUAL_REFUSALS
from planroom.spec.types import CONTAINERS, RESULTS, SCALARS, SIZED_INTEGERS
from planroom.text import clean

_REFUSALS = [*(kind.name for kind in USUAL_REFUSALS), *(name for name in dir(builtins) if name.endswith("Error"))]
_OF_THE_NOTATION = "Table Value Settings Refusal Field Annotated Union Optional Enum Assumed".split()
OWN_CLASSES = {*_OF_THE_NOTATION, *_REFUSALS, *SCALARS, *RESULTS, *CONTAINERS, *SIZED_INTEGERS, *PLACES}
OWN_FUNCTIONS = (
    "accounts api approx attempt events file impostor len raises route rule run standard together user".split()
)
OWN_FIELDS = "builtins data_field dt kinds".split()  # which a field would hide in a project's class
_LONGEST, _WIDTH = 60, 112
_STATUS = r"(?:[1-5](?:\d\d|XX)|default)"
_LABEL = re.compile(
    rf"\b((?:Assumed|Exit \d+|Not Found|{'|'.join(_REFUSALS)})(?: \(\d+\))?|{_STATUS}(?: \([^\n]*?\))?):"
)


def _words(text: str) -> list[str]:
    if text.isascii():
        return re.findall("[A-Za-z0-9]+", text[:400])
    plain = "".join(char if f"a{char}".isidentifier() else " " for char in unicodedata.normalize("NFKC", text[:400]))
    return plain.replace("_", " ").split()


def class_name(text: str) -> str:
    name = "".join(word[0].upper() + word[1:] for word in _words(text))[-_LONGEST * 2 :]
    return name if name[:1].isidentifier() and not name[0].islower() and not keyword.iskeyword(name) else f"Api{name}"


def singular(name: str) -> str:
    """For the entries of a list."""
    return own if name.endswith("s") and (own := inflection.singularize(name)) != name else f"{name}Item"


def snake_name(text: str, otherwise: str) -> str:
    name = "_".join(snake(word) for word in _words(text))[: _LONGEST * 2]
    is_whole = name.isidentifier() and unicodedata.is_normalized("NFKC", name)
    return name if is_whole else "_".join([otherwise, *re.findall("[0-9a-z]+", name)])


def field_name(wire_name: str) -> str:
    """The API's own wherever Python allows it, so that tests read like the API's manual."""
    is_plain = wire_name.isascii() and wire_name.isidentifier() and wire_name[0].islower()
    return wire_name if is_plain else snake_name(wire_name, "field")


class Namer:
    """It gives no name twice."""

    def __init__(self, reserved: Iterable[str] = (), joint: str = "_") -> None:
        self._reserved, self._joint = set(reserved), joint
        self._uses: dict[str, int] = {}

    def free(self, wanted: str) -> str:
        if wanted in self._reserved or keyword.iskeyword(wanted):
            wanted = f"{wanted}_" if self._joint else f"Api{wanted}"
        name = wanted
        while name in self._uses:
            self._uses[wanted] += 1
            name = f"{wanted.rstrip('_')}{self._joint}{self._uses[wanted]}"
        self._uses[name] = 1
        return name


def unlabelled(text: str) -> str:
    """So that no line of it declares a refusal or a status."""
    return _LABEL.sub(r"\1 –", text) if ":" in text else text


def prose(text: str) -> str:
    lines = []
    for line in clean(text).expandtabs(4).strip().split("\n"):
        indent, words = line[: len(line) - len(line.lstrip())][:20], unlabelled(" ".join(line.split()))
        if len(words) <= _WIDTH:
            lines.append(indent + words if words else "")
        else:
            lines += textwrap.wrap(indent + words, _WIDTH, break_long_words=False, break_on_hyphens=False)
    return "\n".join(lines)
