"""How a plan names a definition or a file of the existing code."""

import re
from collections.abc import Iterable, Sequence
from posixpath import basename, dirname

from planroom.text import did_you_mean

_WORD = re.compile(r"[\w$]+[?!]?")
_RECEIVER = re.compile(r"^(?:func *)?\((?:\w+ +)?\*?(\w+)[^)]*\)[. ]*")
_PARAMETERS = re.compile(r"<[^()]*>|\(.*")


def parts_of(symbol: str) -> tuple[str, ...]:
    """`Server.start`, `Server::start`, `Server#start`, `(*Server).start` and `def Server.start(a)` are one name."""
    words = _PARAMETERS.sub("", _RECEIVER.sub(r"\1.", symbol.strip("` "))).split()
    return tuple(word for word in _WORD.findall("".join(words[-1:])) if word not in ("prototype", "self", "this"))


def is_called(whole_name: Sequence[str], symbol: str, path: str) -> bool:
    """A symbol may leave out the classes around a definition, and may begin with its module."""
    said, whole = parts_of(symbol), tuple(whole_name)
    if not said or said[-1] != whole[-1]:
        return False
    if len(said) <= len(whole):
        remaining = iter(whole)
        return all(part in remaining for part in said)
    module = {*_WORD.findall(path), "crate", "module", "exports"}
    return said[-len(whole) :] == whole and module.issuperset(said[: -len(whole)])


def path_hint(path: str, paths: Iterable[str]) -> str:
    """A sentence that names the likeliest of the paths, or nothing. Comparing with all of them would take seconds."""
    folder, name = dirname(path), basename(path)
    near = [each for each in paths if basename(each) == name or dirname(each) == folder]
    namesakes = [each for each in near if basename(each) == name]
    return did_you_mean(path, namesakes, cutoff=0) or did_you_mean(path, near, cutoff=0.85)
