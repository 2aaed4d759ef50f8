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
LABELLED_MAIN = [sys.executable, str(ROOT / "tests/support/labels.py")]  # its requests can be matched by a Step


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
    command = [*LABELLED_MAIN, *arguments]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
