"""What every command shares: safe output, signals, and errors without a traceback."""

import io
import json
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from planroom.console import command_line as command_line
from planroom.console import say as say
from planroom.errors import Exit, PlanroomError, Unfinished, expected


def _drop_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_result(text: str) -> None:
    """A reader that has left, as in `check | head`, does not change the exit code."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        _drop_output()


def print_json(**result: Any) -> None:
    print_result(json.dumps(result, default=str))


def _interrupt(*_: object) -> None:
    raise KeyboardInterrupt


def guarded(command: Callable[[], int], *, as_json: bool) -> int:
    """Runs a command, and turns what stops it into a message and an exit code."""
    sys.stdout = sys.stdout or io.StringIO()  # it is None when closed
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a console that is not UTF-8 shows ? for what it lacks
    signal.signal(signal.SIGTERM, _interrupt)
    try:
        code = command()
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # as in `show | head`
        _drop_output()
        return Exit.DONE
    except Unfinished as stop:
        return _report(stop.cause, stop.folder, as_json=as_json)
    except BaseException as error:
        if cause := expected(error):
            return _report(cause, None, as_json=as_json)
        raise


def _report(error: BaseException, run: Path | None, *, as_json: bool) -> int:
    if isinstance(error, PlanroomError):
        code, message = error.exit_code, str(error)
    elif isinstance(error, OSError):
        code, message = Exit.FAILED, f"{error}. Check the path, its permissions and the free space."
    else:
        code, message = Exit.INTERRUPTED, "Interrupted."
    say(message if code == Exit.INTERRUPTED else f"Error: {message}")
    if run:
        say(f"Nothing is lost. Continue with: {command_line('resume', run)}")
    if as_json:
        print_json(run=run, status="incomplete" if run else "error", error=message)
    return code
