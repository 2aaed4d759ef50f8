"""A command that may outlast a call. It has a process of its own, so nothing that it prints can reach the protocol."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import anyio

from planroom.mcp import worker
from planroom.text import last_line, shorten

PATIENCE_SECONDS = 45  # clients give up on a call after a minute
_STOP_SECONDS = 5


def as_words(text: str) -> str:
    """With a space before it, no text is taken for an option or a file's name. Commands strip it."""
    return f" {text}"


class Job:
    def __init__(self, arguments: Sequence[str]) -> None:
        self.arguments, self.started = [*arguments, "--json"], time.monotonic()
        self._folder = TemporaryDirectory(prefix="planroom-", ignore_cleanup_errors=True)
        self._out, self._err = Path(self._folder.name, "out"), Path(self._folder.name, "err")
        with self._out.open("wb") as out, self._err.open("wb") as err:
            # With -P, no file in the working folder can stand in for a module.
            command = [sys.executable, "-P", "-X", "utf8", worker.__file__]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out, stderr=err)
        assert self._process.stdin
        self._input = self._process.stdin
        self._input.write(json.dumps(self.arguments).encode() + b"\n")
        self._input.flush()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    async def wait(self) -> None:
        while self.is_running:
            await anyio.sleep(0.05)

    def last_words(self) -> str:
        return shorten(last_line(self._err.read_text("utf-8", "replace")), 300)

    def result(self) -> dict[str, Any]:
        """What it printed for --json, once it has ended."""
        try:
            return dict(json.loads(last_line(self._out.read_text("utf-8", "replace"))))
        except ValueError:
            return {"error": f"`{self.arguments[0]}` ended with exit {self._process.returncode}. {self.last_words()}"}

    def has_spoken_since(self, moment: float) -> bool:
        return max(path.stat().st_mtime for path in (self._out, self._err)) >= moment

    def ask_to_stop(self) -> None:
        with suppress(OSError):
            self._input.close()

    def close(self) -> None:
        self.ask_to_stop()
        try:
            self._process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._folder.cleanup()
