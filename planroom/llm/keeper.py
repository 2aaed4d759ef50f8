"""Runs a server for as long as our standard input is open.

The system closes that pipe when Planroom ends, even by `kill -9`, so the server never outlives it.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading


def keep(command: list[str]) -> None:
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)

    def stop() -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                subprocess.run(["taskkill", "/T", "/F", "/PID", str(server.pid)], check=False)
            else:
                os.killpg(server.pid, signal.SIGKILL)  # its model runners too

    def stop_when_input_closes() -> None:
        os.read(0, 1)
        stop()

    threading.Thread(target=stop_when_input_closes, daemon=True).start()
    server.wait()
    stop()


if __name__ == "__main__":
    keep(sys.argv[1:])
