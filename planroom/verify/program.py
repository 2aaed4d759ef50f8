"""Runs a program once for each call, in a scratch folder for each scenario."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from pydantic import JsonValue

from planroom import supervisor
from planroom.errors import UsageError
from planroom.files import write_text
from planroom.outputs.usage import option_name
from planroom.spec.contract import Contract, Endpoint, Parameter, Step
from planroom.spec.step_checks import REFUSED_EXIT
from planroom.spec.types import FILE, NOTHING, OPTIONAL, type_of
from planroom.text import parse_json, shorten
from planroom.verify import target
from planroom.verify.target import ANSWER_BYTES, Answer, Arguments, as_text
from planroom.verify.variables import clean_variables, passed_on

TOKEN_VARIABLE = "AUTH_TOKEN"


def _word(value: JsonValue) -> str:
    return json.dumps(value) if isinstance(value, dict | list) else as_text(value)


def _option(parameter: Parameter, value: JsonValue) -> list[str]:
    name, text = option_name(parameter).removeprefix("--"), _word(value)
    if isinstance(value, bool) and parameter.type == "bool":
        return [f"--{name}" if value else f"--no-{name}"]
    return [f"--{name}={text}"] if text.startswith("-") else [f"--{name}", text]


def command_line(operation: Endpoint, arguments: Arguments) -> list[str]:
    """The program around a library takes each input of a function as an option."""
    options, positional = [], []
    for parameter in operation.inputs:
        given = arguments.get(parameter.name)
        for value in given if isinstance(given, list) else [] if given is None else [given]:
            if operation.via == "command" and parameter.place == "argument":
                positional.append(_word(value))
            else:
                options += _option(parameter, value)
    end_of_options = ["--"] if any(word.startswith("-") for word in positional) else []
    return [*operation.name.split(), *options, *end_of_options, *positional]


def _words(command: str) -> list[str]:
    """The program runs elsewhere, so each word that names a file here becomes its whole path."""
    try:
        words = (
            [word.strip('"') for word in shlex.split(command, posix=False)] if os.name == "nt" else shlex.split(command)
        )
    except ValueError as error:
        raise UsageError(f"--command cannot be read: {error}. Close its quotes.") from None
    program = shutil.which(words[0]) if words else None
    if not program:
        raise UsageError(f'"{"".join(words[:1])}" is no program. --command takes one and its arguments, with no shell.')
    return [os.path.abspath(program), *(os.path.abspath(word) if os.path.isfile(word) else word for word in words[1:])]


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(ANSWER_BYTES).decode("utf-8", "replace").replace(os.linesep, "\n")


def _refusal(stderr: str) -> str:
    with suppress(ValueError):
        said = parse_json(stderr.strip().rpartition("\n")[2])
        return str(said.get("error", "")) if isinstance(said, dict) else ""
    return ""


def _result(operation: Endpoint, out: str, shown: str) -> Answer:
    kind = type_of(operation.returns)
    if kind.name == NOTHING or (kind.name == OPTIONAL and not out.strip()):
        return Answer("ok", shown)
    if kind.name == FILE:
        return Answer("ok", shown, out)
    if operation.via == "command" and kind.name == "str" and not operation.prints_json:
        return Answer("ok", shown, out.removesuffix("\n"))
    try:
        return Answer("ok", shown, parse_json(out))
    except ValueError:
        return Answer("broken", f"{shown}, which is not JSON")


class _Session:
    def __init__(self, contract: Contract, words: list[str], folder: Path, variables: dict[str, str]) -> None:
        self._contract, self._words, self._folder, self._variables = contract, words, folder, variables

    def _run(self, arguments: list[str], token: str = "") -> tuple[int | None, str, str]:
        """The exit code, which is None if it had to be stopped, and both outputs."""
        command = [sys.executable, "-I", "-S", supervisor.__file__, *self._words, *arguments]
        variables = self._variables | ({TOKEN_VARIABLE: token} if token else {})
        deadline = time.monotonic() + target.CALL_SECONDS
        with TemporaryFile() as out, TemporaryFile() as err:
            # Leaving the block closes the supervisor's input, and it then ends the program and its children.
            with subprocess.Popen(
                command, cwd=self._folder, env=variables, stdin=subprocess.PIPE, stdout=out, stderr=err
            ) as process:
                while (code := process.poll()) is None and time.monotonic() < deadline:
                    if max(os.fstat(file.fileno()).st_size for file in (out, err)) > ANSWER_BYTES:
                        break
                    time.sleep(0.005)
            return code, _text(out), _text(err)

    def _is_missing(self, operation: Endpoint | None, code: int, refusal: str) -> bool:
        """Parsers of command lines exit 2 for a command that they do not know, as a refusal does."""
        if refusal or code != REFUSED_EXIT or not operation:
            return refusal == "not_built"
        return self._run([*operation.name.split(), "--help"])[0] == REFUSED_EXIT

    def _finished(self, operation: Endpoint | None, words: list[str], token: str = "") -> tuple[int, str, str] | Answer:
        """The exit code and both outputs, or else what went wrong."""
        try:
            code, out, err = self._run(words, token)
        except (ValueError, OSError):
            return Answer("broken", "no call, since a command line cannot hold these arguments")
        if code is None:
            return Answer("broken", f"no end in {target.CALL_SECONDS:g} s")
        if code and self._is_missing(operation, code, _refusal(err)):
            return Answer("missing", shorten(f"exit {code} {err[-280:]}", 300))
        return code, out, err

    def call(self, operation: Endpoint, arguments: Arguments, token: str) -> Answer:
        done = self._finished(operation, command_line(operation, arguments), token)
        if isinstance(done, Answer):
            return done
        code, out, err = done
        shown = shorten(f"exit {code} {(err[-280:] if code else '') or out}", 300)
        if code == REFUSED_EXIT:
            return Answer("refused", shown, refusals=tuple(filter(None, [_refusal(err)])))
        if code and all(each.code != code for each in operation.exits):
            return Answer("broken", shown)
        return _result(operation, out, shown)

    def act(self, step: Step, arguments: Arguments) -> Answer:
        if step.do == "file":
            write_text(self._folder / str(arguments["path"]), _word(arguments["text"]))
            return Answer("ok", "", arguments["path"])
        done = self._finished(self._contract.operation(step.call), shlex.split(str(arguments["line"])))
        if isinstance(done, Answer):
            return done
        return Answer("ok", f"exit {done[0]}", {"code": done[0], "out": done[1], "err": done[2]})


class Program:
    ways_in: tuple[str, ...] = ("command", "function")
    own_steps: tuple[str, ...] = ("file", "run")
    keeps_data = False
    is_disposable = True

    def __init__(self, contract: Contract, command: str, variable_names: Iterable[str] = ()) -> None:
        self._contract, self._words, self._passed_on = contract, _words(command), passed_on(variable_names)

    @contextmanager
    def session(self) -> Iterator[_Session]:
        with TemporaryDirectory(prefix="planroom-", ignore_cleanup_errors=True) as scratch:
            home, temporary = Path(scratch, "home"), Path(scratch, "tmp")
            home.mkdir()
            temporary.mkdir()
            variables = clean_variables(str(home), str(temporary)) | self._passed_on
            yield _Session(self._contract, self._words, home, variables)

    def outcome(self, operation: Endpoint, refusal: str | None) -> str:
        if refusal:
            return f"exit {REFUSED_EXIT} {refusal}"
        return "exit " + " or ".join(["0", *(str(each.code) for each in operation.exits)])
