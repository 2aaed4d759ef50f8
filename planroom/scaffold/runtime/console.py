"""What every command shares: its result goes to stdout, and a refusal is JSON on stderr with exit code 2."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NoReturn

from .calls import TOKEN_VARIABLE, Input, Operation
from .errors import Exit, Invalid, Refusal, SetupError
from .files import Download, Upload

_COMMAND = "the command"  # no input can have this name
Prints = Literal["json", "text", "file", "lines", "lines of text"]


@dataclass
class Command:
    operation: Operation
    prints: Prints = "json"

    def _show(self, result: Any) -> Any:
        return result if self.prints == "file" else self.operation.as_json(result)

    def _print(self, shown: Any) -> None:
        is_ascii = sys.stdout.encoding.lower() != "utf-8"
        if shown is None:
            return
        if self.prints == "file":
            sys.stdout.buffer.write(shown.content if isinstance(shown, Download) else Path(shown).read_bytes())
        elif self.prints in ("text", "lines of text") and isinstance(shown, str):
            print(shown, end="\n" if shown and not shown.endswith("\n") else "", flush=True)
        else:
            print(json.dumps(shown, indent=2 if self.prints == "json" else None, ensure_ascii=is_ascii), flush=True)

    def run(self, words: dict[str, Any]) -> int:
        operation, token = self.operation, os.environ.get(TOKEN_VARIABLE, "")
        operation.admit(token)
        given = {each.wire_name: _value(each, words[each.name]) for each in operation.inputs if each.name in words}
        arguments = operation.read(given, from_wire=True)
        try:
            with operation.refusals(), operation.around():
                if self.prints.startswith("lines"):
                    for entry in operation.stream(arguments, token, self._show):
                        self._print(entry)
                else:
                    self._print(operation.perform(arguments, token, self._show))
        except Exit as ending:
            self._print(ending.result)
            return ending.code
        return 0


def _value(wanted: Input, given: Any) -> Any:
    words = given if isinstance(given, list) else [given]
    return wanted.from_words([Path(each) for each in words] if wanted.entry is Upload else words)


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An option that is left out is not passed on, so that the operation's own default applies.
        super().__init__(argument_default=argparse.SUPPRESS, conflict_handler="resolve", allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise Invalid(f"{message}. See {self.prog} --help.")


def _literal(text: str) -> str:
    return text.replace("%", "%%")


class Program:
    def __init__(self, name: str, description: str) -> None:
        self._parser = Parser(prog=name, description=description)
        self._names: set[str] = set()

    @cached_property
    def _commands(self) -> Any:
        return self._parser.add_subparsers(required=True, metavar="COMMAND")

    def add(self, name: str, summary: str | None, command: Command) -> argparse.ArgumentParser:
        """With no name, it is the program itself. With no summary, --help does not list it."""
        listed = {} if summary is None else {"help": _literal(summary)}
        parser: argparse.ArgumentParser = self._commands.add_parser(name, **listed) if name else self._parser
        parser.description = summary or parser.description
        parser.set_defaults(**{_COMMAND: command})
        self._names.add(name)
        return parser

    def _run(self, words: list[str]) -> int:
        # A command's name may have several words, and the longest one wins.
        sizes = [size for size in range(2, len(words) + 1) if " ".join(words[:size]) in self._names]
        if sizes:
            words = [" ".join(words[: sizes[-1]]), *words[sizes[-1] :]]
        given = vars(self._parser.parse_args(words))
        command: Command = given.pop(_COMMAND)
        return command.run(given)

    def main(self, words: list[str]) -> int:
        return reporting(lambda: self._run(words))


def reporting(work: Callable[[], int | None]) -> int:
    """The exit code. What went wrong is one line on stderr."""
    try:
        return work() or 0
    except Refusal as refusal:
        return _fail(refusal.code, refusal.message, 2)
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (OSError, UnicodeError) as error:
        return _fail(Invalid.code, str(error), 2)
    except SetupError as error:
        return _fail("not_set_up", str(error), 1)
    except NotImplementedError as error:
        return _fail("not_built", f"{error} is not written yet.", 1)
    except KeyboardInterrupt:
        return 130


def _fail(code: str, message: str, exit_code: int) -> int:
    print(json.dumps({"error": code, "message": message}), file=sys.stderr)
    return exit_code
