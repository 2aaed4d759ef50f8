"""Scaffolds specs and plans, and puts each through ruff, mypy, its own tests and `verify`. It can be resumed."""

import argparse
import json
import os
import re
import resource
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

from bench.results import ROOT, Results, Row, absolute, print_table
from planroom.plan.model import Plan
from planroom.runs.plan_files import read_spec_file
from tests.support.projects import App

PLANS = ROOT / "bench" / "built"
COUNTS = ("passed", "failed", "not_built", "not_run")


def result_of(*arguments: object, folder: Path, variables: dict[str, str] | None = None) -> Row:
    command = [sys.executable, str(ROOT / "main.py"), *map(str, arguments), "--json"]
    done = subprocess.run(command, cwd=folder, env=os.environ | (variables or {}), capture_output=True, check=False)
    return {"exit": done.returncode} | json.loads(done.stdout)


def verified(app: App, spec: Path, *options: str) -> Row:
    """Through each way in that the spec has."""
    contract, program = Plan.of_spec(read_spec_file(spec)).contract, [app.python, "-m", app.package]
    vias = {each.via for each in contract.endpoints}
    flags = ["--start", shlex.join(program)] * ("http" in vias) + ["--command", shlex.join(program)] * (
        "command" in vias
    )
    if contract.accounts and contract.accounts.roles:
        flags += ["--grant", shlex.join([app.python, "-m", f"{app.package}.manage", "grant"])]
    result = result_of("verify", spec, *flags, *options, folder=app.folder)
    failing = [each for each in result.get("scenarios", ()) if each["status"] == "failing"]
    return {name: result.get(name) for name in ("exit", "error", *COUNTS)} | {"failing": failing[:5]}


def _processor_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(source: Path, app: App) -> Row:
    shutil.rmtree(app.folder, ignore_errors=True)
    began, used = time.monotonic(), _processor_seconds()
    made = result_of("scaffold", source, "--out", app.folder, folder=app.folder.parent)
    row = {"seconds": round(time.monotonic() - began, 2), "processor_seconds": round(_processor_seconds() - used, 2)}
    row |= {"status": made.get("error") or made["status"]}
    if row["status"] != "scaffolded":
        return row
    checks = ["ruff check .", "ruff format --check .", f"mypy --cache-dir {app.folder.parent / '.mypy_cache'}"]
    done = [app.run(*shlex.split(each)) for each in (*checks, "pytest -q --tb=short")]
    return row | {
        "stubs": len(made["stubs"]),
        "tests": re.sub(r" in [\d.]+s.*", "", done[-1].stdout.splitlines()[-1]),
        "complaints": [each.stdout[-3000:] for each in done if each.returncode],
        "verify": verified(app, app.folder / "spec.py"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = [*sorted((ROOT / "tests/spec/cases").glob("*.spec.py")), *sorted(PLANS.glob("*.json"))]
    parser.add_argument("sources", nargs="*", type=absolute, default=usual, help="specs, plan files or runs")
    parser.add_argument("--out", type=absolute, default="bench/results/scaffolds", help="the folder of results")
    args = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sources, results = (
        {f"{each.parent.name}-{each.name}": each for each in args.sources},
        Results(args.out / "rows.jsonl"),
    )
    results.fill(sources, lambda key: measure(sources[key], App(args.out / key)))
    columns = ["id", "status", "seconds", "processor_seconds", "stubs", "tests"]
    rows = []
    for row in results.rows.values():
        counts = [row.get("verify", {}).get(name, "") for name in COUNTS]
        rows.append([*(row.get(name, "") for name in columns), len(row.get("complaints", ())), *counts])
    print_table([*columns, "complaints", *COUNTS], rows)


if __name__ == "__main__":
    main()
