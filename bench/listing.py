"""Times `list` and the first load of `serve`'s index over 500 runs: python -m bench.listing [RUN ...]

The runs are copies of those named, or else of one that the scripted model plans. Each figure is the median of five.
On a busy machine, the processor time says more than the clock.
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import httpx
import psutil

from bench.results import print_table
from bench.speed import timed
from tests.support.command import MAIN
from tests.support.server import ScriptedServer

RUNS = 500


def scripted_run(folder: Path) -> Path:
    with ScriptedServer() as server:
        variables = os.environ | {"LLM_BASE_URL": server.url, "PLANROOM_NO_WAIT": "1"}
        subprocess.run([*MAIN, "plan", "--out", "run"], cwd=folder, env=variables, capture_output=True, check=True)
    return folder / "run"


def listing(folder: Path) -> tuple[float, float]:
    """The seconds on the clock, and on the processor."""
    before = sum(os.times()[2:4])
    seconds = timed(lambda: subprocess.check_output([*MAIN, "list"], cwd=folder))
    return seconds, sum(os.times()[2:4]) - before


def index(folder: Path) -> tuple[float, float]:
    with subprocess.Popen([*MAIN, "serve", "--port", "0"], cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        port = re.findall(r"localhost:(\d+)", process.stderr.readline())[0]
        server = psutil.Process(process.pid)
        with httpx.Client(trust_env=False, timeout=600) as client:
            before = sum(server.cpu_times()[:2])
            seconds = timed(lambda: client.get(f"http://127.0.0.1:{port}/").raise_for_status())
            used = sum(server.cpu_times()[:2]) - before
        process.terminate()
    return seconds, used


def medians(measure: Callable[[Path], tuple[float, float]], folder: Path) -> list[str]:
    trials = [measure(folder) for _ in range(5)]
    return [f"{statistics.median(each):.2f} s" for each in zip(*trials, strict=True)]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sources = [Path(path) for path in sys.argv[1:]] or [scripted_run(folder)]
        for number in range(RUNS):
            shutil.copytree(sources[number % len(sources)], folder / "plans" / f"run-{number}")
        rows = [
            (what, "0.5 s", *medians(measure, folder))
            for what, measure in ((f"`list` of {RUNS} runs", listing), ("`serve`'s index of them, at first", index))
        ]
    print_table(["What", "Target", "Clock", "Processor"], rows)


if __name__ == "__main__":
    main()
