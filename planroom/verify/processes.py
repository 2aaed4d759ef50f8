"""Starts the user's programs: with no shell, in a scratch folder, and so that none outlives us."""

import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from planroom.errors import UsageError
from planroom.supervisor import supervised
from planroom.verify.variables import clean_variables

ANSWER_BYTES = 5_000_000
_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\t": "\\t"}


def words_of(command: str, flag: str) -> list[str]:
    """The program runs elsewhere, so each word that names a file here becomes its whole path."""
    try:
        words = shlex.split(command, posix=os.name != "nt")
    except ValueError as error:
        raise UsageError(f"{flag} cannot be read: {error}. Close its quotes.") from None
    words = [word.strip('"') for word in words] if os.name == "nt" else words
    program = shutil.which(words[0]) if words else None
    if not program:
        raise UsageError(f'"{"".join(words[:1])}" is no program. {flag} takes one and its arguments, with no shell.')
    return [os.path.abspath(program), *(os.path.abspath(word) if _is_a_path(word) else word for word in words[1:])]


def _is_a_path(word: str) -> bool:
    """A folder's bare name is left alone, since in `python -m app` it is a module's."""
    return os.path.isfile(word) or (os.path.isdir(word) and (word == "." or "/" in word or os.sep in word))


@dataclass
class Place:
    """Where a scenario's programs run."""

    folder: Path
    variables: dict[str, str]
    history: list[str] = field(default_factory=list)  # what has been done here, as a shell would do it

    def write(self, path: str, data: bytes) -> None:
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_bytes(data)
        text = data.decode("utf-8", "surrogateescape")
        escaped = "".join(_ESCAPES.get(char) or (char if char.isprintable() else _octal(char)) for char in text)
        if os.path.dirname(path):
            self.history.append(shlex.join(["mkdir", "-p", "--", os.path.dirname(path)]))
        self.history.append(f"printf %b {shlex.quote(escaped)} > {shlex.quote(path)}")

    def repeat(self, line: str) -> str:
        """The line, after all that led up to it."""
        start = ['export PYTHONPATH="$PWD:$PWD/src:$PYTHONPATH"', 'cd "$(mktemp -d)"', 'export HOME="$PWD"']
        return f"({' && '.join(start)} && {{ {'; '.join([*self.history, line])}; }})"


def _octal(char: str) -> str:
    return "".join(f"\\0{byte:03o}" for byte in char.encode("utf-8", "surrogateescape"))


@contextmanager
def scratch_place(passed_on: Mapping[str, str]) -> Iterator[Place]:
    with TemporaryDirectory(prefix="planroom-", ignore_cleanup_errors=True) as scratch:
        home, temporary = Path(scratch, "home"), Path(scratch, "tmp")
        home.mkdir()
        temporary.mkdir()
        yield Place(home, clean_variables(str(home), str(temporary)) | dict(passed_on))


class Ending(NamedTuple):
    code: int | None  # none if it has not ended
    out: str
    err: str


class Process:
    """It ends with its `with` block at the latest, and so do its children."""

    def __init__(self, words: Sequence[str], place: Place, variables: Mapping[str, str] | None = None) -> None:
        self._outputs = TemporaryDirectory(prefix="planroom-", ignore_cleanup_errors=True)
        self._out, self._err = Path(self._outputs.name, "out"), Path(self._outputs.name, "err")
        command = supervised(words)
        env = place.variables | dict(variables or {})
        try:
            with self._out.open("ab") as out, self._err.open("ab") as err:
                # In a session of its own, Ctrl-C cannot end the supervisor before it has done its job.
                self.supervisor = subprocess.Popen(
                    command,
                    cwd=place.folder,
                    env=env,
                    stdin=subprocess.PIPE,
                    stdout=out,
                    stderr=err,
                    start_new_session=True,
                )
        except BaseException:
            self._outputs.cleanup()
            raise

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.supervisor.communicate()  # which closes its input
        self._outputs.cleanup()

    def so_far(self) -> Ending:
        return Ending(self.supervisor.poll(), _text(self._out), _text(self._err))

    def wait(self, seconds: float, *, or_output: bool = False) -> Ending:
        deadline, most = time.monotonic() + seconds, 0 if or_output else ANSWER_BYTES
        while self.supervisor.poll() is None and time.monotonic() < deadline:
            if self._out.stat().st_size > most or self._err.stat().st_size > ANSWER_BYTES:
                break
            time.sleep(0.003)
        return self.so_far()


def _text(path: Path) -> str:
    """Its end, if it is too long."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - ANSWER_BYTES, 0))
        return file.read(ANSWER_BYTES).decode("utf-8", "surrogateescape").replace(os.linesep, "\n")


def last_lines(text: str, count: int = 8) -> str:
    return "\n".join(line[:300] for line in text.strip().splitlines()[-count:])
