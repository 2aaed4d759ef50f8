"""Runs the command line, and reads what it left."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from planroom.runs.record import Record

ROOT = Path(__file__).parents[2]
MAIN = [sys.executable, str(ROOT / "main.py")]
EDITS, EXTENT = "the fewest edits", "which words the request cuts"


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def record(folder="run"):
    return Record.read(Path(folder))


def speakers(folder="run"):
    return [turn.agent for turn in record(folder).turns]


def edit_plan(change, path="run/plan.json"):
    data = json.loads(Path(path).read_text())
    change(data)
    Path(path).write_text(json.dumps(data))


def in_process_of_its_own(*arguments, typed=b""):
    done = subprocess.run([*MAIN, *arguments], input=typed, capture_output=True, timeout=120, check=False)
    return Result(done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))


def start(*arguments):
    return subprocess.Popen([*MAIN, *arguments], stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def rejection(reason="It loses data."):
    """The Reviewer's answer to a question whose good answer is yes."""
    return {"reason": reason, "answer": "no"}


def edits(*made):
    return {"means": "So.", "edits": list(made)}
