"""Starts a service on a free port, with scratch data, and stops it."""

import os
import re
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from itertools import islice

import httpx2
import psutil

from planroom.errors import UsageError
from planroom.spec.contract import Contract
from planroom.verify.keeping import digest_of
from planroom.verify.processes import Process, last_lines, scratch_place, words_of
from planroom.verify.service import Service

START_SECONDS, _STOP_SECONDS = 60.0, 2.0
_PORT = re.compile(r"\$PORT\b|\$\{PORT\}")
_DATA = re.compile(r".*\.(db|sqlite3?|duckdb|json|jsonl|csv|pickle|pkl|dat)(-wal|-journal)?", re.IGNORECASE)
_NOT_SEARCHED = (".git", ".venv", "venv", "node_modules", "__pycache__", "target", ".mypy_cache", "obj")
_MOST_FOLDERS = 2000


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _data_files() -> Iterator[tuple[str, int]]:
    """Those under the working folder, with the times when they last changed."""
    for folder, inner, names in islice(os.walk("."), _MOST_FOLDERS):
        inner[:] = [name for name in inner if name not in _NOT_SEARCHED]
        for path in (os.path.join(folder, name) for name in names if _DATA.fullmatch(name)):
            with suppress(OSError):
                yield os.path.normpath(path), os.stat(path).st_mtime_ns


class Started:
    def __init__(self, contract: Contract, command: str, passed_on: Mapping[str, str], stack: ExitStack) -> None:
        self._words, self._passed_on = words_of(command, "--start"), passed_on
        self._data = stack.enter_context(ExitStack())
        self.service, self._running = Service(contract, stack, is_local=True), stack.enter_context(ExitStack())
        self._files_before = dict(_data_files())
        self.restart()

    def restart(self) -> None:
        """On new, empty data."""
        self._running.close()
        self._data.close()
        self.place, self.is_fresh = self._data.enter_context(scratch_place(self._passed_on)), True
        self.resume()
        self.first_files = digest_of(self.place.folder)

    def resume(self) -> None:
        """On the data that it has."""
        self._running.close()
        port = str(_free_port())
        self.place.variables |= {"PORT": port, "HOST": "127.0.0.1"}
        self._process = self._running.enter_context(Process([_PORT.sub(port, w) for w in self._words], self.place))
        self._running.callback(self._ask_to_stop)
        deadline = time.monotonic() + START_SECONDS
        while not any(self.service.is_at(httpx2.URL(f"http://{host}:{port}")) for host in ("127.0.0.1", "[::1]")):
            if self.has_ended() or time.monotonic() > deadline:
                raise UsageError(self._why_not())
            time.sleep(0.03)
        self.service.shown_base = self.service.shown_base.replace(f":{port}", ':"$PORT"').replace("'", "")

    def _why_not(self) -> str:
        code = self._process.so_far().code
        what = (
            f"did not answer in {START_SECONDS:g} s" if code is None else f"ended with exit {code} before it answered"
        )
        fix = (
            "It must stay in the foreground, and listen on the port in PORT. It runs in an empty folder, "
            "with only the variables that --pass-env names."
        )
        return f"The service of --start {what}. {fix}" + (f" It said:\n{log}" if (log := self.log()) else "")

    def _ask_to_stop(self) -> None:
        """The supervisor then kills what is left. A launcher such as `docker run` needs the chance to pass it on."""
        with suppress(psutil.Error):
            children = [] if self.has_ended() else psutil.Process(self._process.supervisor.pid).children(recursive=True)
            for child in children:
                with suppress(psutil.Error):
                    child.terminate()
            self._process.wait(_STOP_SECONDS)
            for child in children:  # one may have left the process group
                with suppress(psutil.Error):
                    child.kill()

    def has_ended(self, within: float = 0) -> bool:
        return self._process.wait(within).code is not None if within else self._process.supervisor.poll() is not None

    def log(self) -> str:
        ending = self._process.so_far()
        return last_lines(ending.err if ending.err.strip() else ending.out)

    def _files_held(self) -> Iterator[str]:
        """Those that it has open for writing, where the system tells."""
        with suppress(psutil.Error):
            for child in psutil.Process(self._process.supervisor.pid).children(recursive=True):
                yield from (file.path for file in child.open_files() if getattr(file, "mode", "r") != "r")

    def real_data(self) -> str | None:
        """A file of the user's that it writes to, as it would if it kept its data beside its code."""
        before, held = self._files_before, set(self._files_held())
        for path, changed in _data_files():
            is_written = changed != before.get(path) or os.path.realpath(path) in held
            if is_written and (path in before or path.rpartition("-")[0] in before):
                return path
        return None
