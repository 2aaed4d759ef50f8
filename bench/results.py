"""Saves each result as it comes, so that a benchmark can be stopped and continued."""

import argparse
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
WINDOW = 16384
Row = dict[str, Any]


class Results:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._lock = path, threading.Lock()
        lines = path.read_text("utf-8").split("\n")[:-1] if path.exists() else []
        self.rows: dict[str, Row] = {row["id"]: row for row in map(json.loads, lines)}

    def fill(self, ids: Iterable[str], measure: Callable[[str], Row], jobs: int = 1) -> None:
        def one(key: str) -> None:
            row = {"id": key} | measure(key)
            with self._lock, self._path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(row) + "\n")
                self.rows[key] = row
            print(f"{self._path.stem}: {key} done", file=sys.stderr)

        waiting = [key for key in ids if key not in self.rows]
        with ThreadPoolExecutor(jobs) as pool:
            # One job stays on the main thread, where a time limit's signal can reach it.
            list((map if jobs == 1 else pool.map)(one, waiting))


@dataclass(frozen=True)
class Finished:
    code: int
    seconds: float
    peak_mb: float


def absolute(text: str) -> Path:
    return Path(text).resolve()


def model_parser(description: str | None) -> argparse.ArgumentParser:
    """With the flags that the model benchmarks share."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--url", default="http://127.0.0.1:8080/v1")
    parser.add_argument("--model", default="smollm3-3b")
    parser.add_argument("--out", type=absolute, default="bench/results/plans", help="the folder of results")
    parser.add_argument("--runs", type=absolute, default="bench/results/runs", help="the folder of plans")
    parser.add_argument("--seed", type=int, default=1)
    return parser


def model_settings(args: argparse.Namespace) -> dict[str, str]:
    return {
        "LLM_BASE_URL": args.url,
        "REASONING_MODEL": args.model,
        "LLM_NUM_CTX": str(WINDOW),
        "LLM_SEED": str(args.seed),
    }


def planroom(arguments: list[str], folder: Path, log: Path, variables: dict[str, str]) -> Finished:
    """Runs the real command line in a process of its own."""
    started = time.monotonic()
    with log.open("a") as output:
        command = [sys.executable, str(ROOT / "main.py"), *arguments]
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Finished(process.returncode, round(time.monotonic() - started, 1), round(usage.ru_maxrss / 1024))


def print_table(head: list[str], rows: Iterable[Iterable[object]]) -> None:
    for cells in (head, ["---"] * len(head), *rows):
        print("| " + " | ".join(map(str, cells)) + " |")
    print()
