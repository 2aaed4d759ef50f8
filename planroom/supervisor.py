"""Runs a command for as long as our standard input is open.

The system closes that pipe when Planroom ends, even by `kill -9`, so neither the command nor its children outlive it.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress


def supervised(command: Sequence[str]) -> list[str]:
    """The supervisor loads no site-packages, so that it starts at once. It is told where psutil is."""
    import psutil

    return [sys.executable, "-I", "-S", __file__, os.path.dirname(psutil.__path__[0]), *command]


def end_tree(pid: int) -> None:
    import psutil

    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (*root.children(recursive=True), root):
            with suppress(psutil.Error):
                process.kill()


def _signal_group(pid: int, name: str) -> None:
    """The group also has the orphans, which no tree does."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.Signals[name])


def keep(command: list[str]) -> int:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)

    def stop_when_input_closes() -> None:
        os.read(0, 1)
        _signal_group(child.pid, "SIGSTOP")  # so that it starts nothing more while its tree is read
        end_tree(child.pid)

    threading.Thread(target=stop_when_input_closes, daemon=True).start()
    code = child.wait()
    _signal_group(child.pid, "SIGKILL")
    return code


if __name__ == "__main__":
    sys.path.append(sys.argv[1])
    sys.exit(keep(sys.argv[2:]))
