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
from planroom.plan.datatypes import NOTHING
from planroom.plan.model import Case, Endpoint
from planroom.plan.names import dashed
from planroom.text import parse_json, shorten
from planroom.verify import target
from planroom.verify.target import ANSWER_BYTES, Answer, as_text
from planroom.verify.variables import clean_variables, passed_on

TOKEN_VARIABLE = "AUTH_TOKEN"
_REFUSED = 2


def options(arguments: dict[str, JsonValue]) -> list[str]:
    words = []
    for name, given in arguments.items():
        for value in given if isinstance(given, list) else [given]:
            text = json.dumps(value) if isinstance(value, dict) else as_text(value)
            if isinstance(value, bool):
                words.append(f"--{'' if value else 'no-'}{dashed(name)}")
            elif isinstance(value, str) and value.startswith("-"):
                words.append(f"--{dashed(name)}={text}")
            elif value is not None:
                words += [f"--{dashed(name)}", text]
    return words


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
    return file.read(ANSWER_BYTES).decode("utf-8", "replace")


def _refusal(stderr: str) -> str:
    with suppress(ValueError):
        said = parse_json(stderr.strip().rpartition("\n")[2])
        return str(said.get("error", "")) if isinstance(said, dict) else ""
    return ""


class _Session:
    def __init__(self, words: list[str], folder: Path, variables: dict[str, str]) -> None:
        self._words, self._folder, self._variables = words, folder, variables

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

    def call(self, operation: Endpoint, arguments: dict[str, JsonValue], token: str) -> Answer:
        try:
            code, out, err = self._run([operation.name, *options(arguments)], token)
        except ValueError:
            return Answer("broken", "no call, since a command line cannot hold these arguments")
        if code is None:
            return Answer("broken", f"no end in {target.CALL_SECONDS:g} s")
        shown = shorten(f"exit {code} {err[-280:] if code else out}", 300)
        refusal = _refusal(err) if code else ""
        if refusal == "not_built" or (code and not refusal and self._run([operation.name, "--help"])[0]):
            return Answer("missing", shown)
        if code:
            return Answer("refused" if code == _REFUSED else "broken", shown, refusal=refusal)
        try:
            return Answer("ok", shown, None if operation.returns == NOTHING else parse_json(out))
        except ValueError:
            return Answer("broken", f"{shown}, which is not JSON")

    def events(self, operation: Endpoint, token: str, awaited: JsonValue) -> Answer:
        return Answer("broken", "no events, since a command has no stream")


class Program:
    keeps_data = False
    is_disposable = True

    def __init__(self, command: str, variable_names: Iterable[str] = ()) -> None:
        self._words, self._passed_on = _words(command), passed_on(variable_names)

    @contextmanager
    def session(self, case: Case) -> Iterator[_Session]:
        with TemporaryDirectory(prefix="planroom-", ignore_cleanup_errors=True) as scratch:
            home, temporary = Path(scratch, "home"), Path(scratch, "tmp")
            home.mkdir()
            temporary.mkdir()
            for path, text in case.files.items():
                write_text(home / path, text)
            yield _Session(self._words, home, clean_variables(str(home), str(temporary)) | self._passed_on)
