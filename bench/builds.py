"""Takes each plan that bench.plans left through scaffold, build and verify. A judge then tries each idea's probe."""

import argparse
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bench.results import ROOT, Results, Row, absolute, model_parser, model_settings, print_table
from planroom.runs.record import Record


def result_of(*arguments: object, folder: Path, variables: dict[str, str] | None = None) -> Row:
    command = [sys.executable, str(ROOT / "main.py"), *map(str, arguments), "--json"]
    done = subprocess.run(command, cwd=folder, env=os.environ | (variables or {}), capture_output=True, check=False)
    return {"exit": done.returncode} | json.loads(done.stdout)


@contextmanager
def serving(command: list[str], folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, env=os.environ | {"PORT": str(port)}, **quiet) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def verified(command: list[str], folder: Path) -> Row:
    if not (folder / "openapi.json").exists():
        return result_of("verify", "plan.json", "--command", shlex.join(command), folder=folder)
    with serving(command, folder) as url:
        return result_of("verify", "plan.json", "--url", url, "--disposable", folder=folder)


def measure(run: Path, args: argparse.Namespace) -> Row:
    bare, built = args.work / f"{run.name}-scaffold", args.work / run.name
    for folder in (bare, built):
        shutil.rmtree(folder, ignore_errors=True)
    started = time.monotonic()
    made = result_of("scaffold", run, "--out", bare, folder=args.work)
    row: Row = {"scaffold": made["status"], "scaffold_seconds": round(time.monotonic() - started, 1)}
    if made["status"] != "scaffolded":
        return row
    standard = {case.id for case in Record.read(run).plan.tests() if case.origin}
    scenarios = verified(made["run_command"], bare)["scenarios"]
    # One that waits for a stub is "not built".
    row["standard_failing"] = [
        each["id"] for each in scenarios if each["id"] in standard and each["status"] == "failing"
    ]
    variables = model_settings(args) | {"LLM_THINK": "off"}
    build = result_of("build", run, "--out", built, "--yes", folder=args.work, variables=variables)
    command = [str(built / ".venv/bin/python"), *made["run_command"][1:]]
    return row | {
        "stubs": len(made["stubs"]),
        "build_exit": build["exit"],
        "tokens": build["tokens"],
        "verify": verified(command, built)["status"],
        "report": (args.work / build["run"] / "report.md").read_text("utf-8"),
    }


def main() -> None:
    parser = model_parser(__doc__)
    parser.add_argument("--work", type=absolute, default="bench/results/builds")
    parser.add_argument("--only", nargs="+", help="the IDs to build")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    ideas = [json.loads(line)["id"] for line in (ROOT / "bench/ideas.jsonl").read_text("utf-8").splitlines()]
    results = Results(args.out / "builds.jsonl")
    results.fill(args.only or ideas, lambda key: measure(args.runs / key, args))
    columns = ["id", "scaffold", "scaffold_seconds", "standard_failing", "stubs", "build_exit", "tokens", "verify"]
    print_table(columns, ([row.get(name, "") for name in columns] for row in results.rows.values()))


if __name__ == "__main__":
    main()
