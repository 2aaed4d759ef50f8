"""What every command shares: its result goes to stdout, and a refusal is JSON on stderr with exit code 2."""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NoReturn, get_args

from .encoding import public, result_type
from .errors import Exit, Invalid, Refusal
from .values import bare, fields_of, from_text

_COMMAND = "the command"  # no input can have this name


@dataclass
class Command:
    operation: Callable[..., Any]
    prints: Literal["json", "text", "file"] = "json"
    takes: Literal["", "caller", "any caller", "token"] = ""
    refusing: tuple[tuple[type[Exception], str, int], ...] = ()


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An option that is left out is not passed on, so that the operation's own default applies.
        super().__init__(argument_default=argparse.SUPPRESS, conflict_handler="resolve", allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise Invalid(f"{message}. See {self.prog} --help.")


class Program:
    def __init__(self, name: str, description: str) -> None:
        self._parser = Parser(prog=name, description=description)
        self._commands = self._parser.add_subparsers(required=True, metavar="COMMAND")

    def add(self, name: str, summary: str | None, command: Command) -> argparse.ArgumentParser:
        """With no summary, --help does not list it."""
        listed: dict[str, Any] = {} if summary is None else {"help": summary.replace("%", "%%")}
        parser = self._commands.add_parser(name, **listed)
        parser.set_defaults(**{_COMMAND: command})
        return parser

    def parse(self, words: list[str]) -> tuple[Command, dict[str, Any]]:
        """A command's name may have several words, and the longest one wins."""
        sizes = [size for size in range(2, len(words) + 1) if " ".join(words[:size]) in self._commands.choices]
        if sizes:
            words = [" ".join(words[: sizes[-1]]), *words[sizes[-1] :]]
        given = vars(self._parser.parse_args(words))
        command = given.pop(_COMMAND)
        return command, {name: _argument(value, fields_of(command.operation)[name]) for name, value in given.items()}

    def main(self, words: list[str], run: Callable[[Command, dict[str, Any]], Any]) -> int:
        """Prints what `run` gives, and returns the exit code."""
        try:
            command, arguments = self.parse(words)
            try:
                result, code = run(command, arguments), 0
            except Exit as ending:
                result, code = ending.result, ending.code
            _show(command, result)
        except Refusal as refusal:
            return _fail(refusal.code, str(refusal), 2)
        except OSError as error:
            return _fail(Invalid.code, str(error), 2)
        except NotImplementedError as error:
            return _fail("not_built", f"{error} is not written yet.", 1)
        return code


def _argument(given: str | bool | list[str], kind: Any) -> Any:
    if isinstance(given, list):
        return [from_text(each, get_args(bare(kind))[0]) for each in given]
    return from_text(given, kind) if isinstance(given, str) else given


def _show(command: Command, result: Any) -> None:
    if result is None:
        return
    if command.prints == "file":
        sys.stdout.buffer.write(result.read_bytes())
    elif command.prints == "text":
        print(result, end="\n" if result and not result.endswith("\n") else "")
    else:
        shown = public(result, result_type(command.operation))
        print(json.dumps(shown, indent=2, ensure_ascii=sys.stdout.encoding.lower() != "utf-8"))


def _fail(code: str, message: str, exit_code: int) -> int:
    print(json.dumps({"error": code, "message": message}), file=sys.stderr)
    return exit_code
