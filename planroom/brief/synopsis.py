"""Reads a usage synopsis, such as `tool add <text> [--tag TAG] [--quiet]`."""

import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePosixPath

_OPENING = re.compile(r"(?i)(?:usage: )?(?:\$ )?((?:(?:python3?(?: -m)?|node|npx|ruby) )?(\S+)) ")
_OPTIONAL_OPTION = re.compile(r"(?<!\S)\[(?:-\w ?[,|] ?)?--\w")
_NEXT_HEADING = re.compile(r" [A-Za-z]+: ")  # as in "Options:", under a help text's synopsis
_WORD = re.compile("[a-z][a-z0-9-]*")
_ARGUMENT = re.compile(
    r"(?<!\S)(?P<bracket>\[)?(?:"
    r"(?:-\w ?[,|] ?)?--(?P<option>\w[\w-]*)(?P<value>[ =](?!\[?-|[|\\])\S+)?"
    r"|-\w(?: (?!\[?-)\S+)?"  # a short option alone has no name to go by
    r"|<(?P<angled>[\w -]+)>|(?P<capitals>[A-Z][A-Z0-9_]*)\b)"
)
_BUILT_IN = ("help", "version", "options")


@dataclass(frozen=True)
class Argument:
    name: str
    is_optional: bool
    is_flag: bool


@dataclass(frozen=True)
class Command:
    program: str
    name: str  # empty if the program has no subcommands
    arguments: tuple[Argument, ...]


def _command(program: str, line: str) -> Command:
    arguments = {}
    for found in _ARGUMENT.finditer(line):
        name = (found["option"] or found["angled"] or found["capitals"] or "").lower()
        if name and name not in _BUILT_IN:
            arguments[name] = Argument(name, bool(found["bracket"]), bool(found["option"]) and not found["value"])
    return Command(program, " ".join(takewhile(_WORD.fullmatch, line.split())), tuple(arguments.values()))


def commands_in(sample: str) -> list[Command]:
    """Empty unless an option stands in brackets, which sets a synopsis apart from a line to be run as it is."""
    text = " ".join(sample.split())
    opening = _OPENING.match(text)
    if not opening or not _OPTIONAL_OPTION.search(text):
        return []
    synopsis = _NEXT_HEADING.split(text[opening.end() :])[0]
    commands = [_command(PurePosixPath(opening[2]).stem, line) for line in synopsis.split(f" {opening[1]} ")]
    return [command for command in commands if command.name or command.arguments]
