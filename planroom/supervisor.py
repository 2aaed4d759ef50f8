"""Runs a command for as long as our standard input is open.

The system closes that pipe when Planroom ends, even by `kill -9`, so neither the command nor its children outlive it.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading


def keep(command: list[str]) -> int:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)

    def stop() -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                subprocess.run(["taskkill", "/T", "/F", "/PID", str(child.pid)], check=False)
            else:
                os.killpg(child.pid, signal.SIGKILL)

    def stop_when_input_closes() -> None:
        os.read(0, 1)
        stop()

    threading.Thread(target=stop_when_input_closes, daemon=True).start()
    code = child.wait()
    stop()
    return code


if __name__ == "__main__":
    sys.exit(keep(sys.argv[1:]))
