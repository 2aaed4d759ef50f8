"""Runs one of Planroom's commands for as long as our standard input is open. Its first line holds the arguments.

So an idea may have any length and shows in no list of processes, and the command stops as it does on Ctrl-C when the
server ends, even by `kill -9`.
"""

import json
import os
import runpy
import signal
import sys
import threading
from pathlib import Path


def _stop_when_input_closes() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    sys.argv[1:] = json.loads(sys.stdin.buffer.readline())
    threading.Thread(target=_stop_when_input_closes, daemon=True).start()
    runpy.run_path(str(Path(__file__).parents[1] / "__main__.py"), run_name="__main__")
