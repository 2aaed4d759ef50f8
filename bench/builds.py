"""Builds each plan in bench/built, and tries its idea's probe from outside. It can be resumed, within a build too."""

import argparse
import os
import shutil
import tomllib
from pathlib import Path
from textwrap import indent

from bench.results import Results, Row, absolute, model_parser, model_settings, print_table
from bench.scaffolds import PLANS, result_of, verified
from tests.support.projects import App

PROBES = tomllib.loads((PLANS / "probes.toml").read_text("utf-8"))


def built_app(folder: Path) -> App:
    return App(folder, python=str(folder / ".venv/bin/python"))


def build(key: str, args: argparse.Namespace) -> Row:
    home, variables = args.out / key, model_settings(args) | {"LLM_THINK": "off", "LLM_TIMEOUT": "3000"}
    home.mkdir(parents=True, exist_ok=True)
    if begun := next(home.glob("plans/build-*"), None):
        return result_of("resume", begun, "--yes", folder=home, variables=variables)
    shutil.copy(PLANS / f"{key}.json", home / "plan.json")
    return result_of("build", "plan.json", "--out", "project", "--yes", folder=home, variables=variables)


def measure(key: str, args: argparse.Namespace) -> Row:
    built, app = build(key, args), built_app(args.out / key / "project")
    if "tasks" not in built:
        raise SystemExit(f"The build of {key} stopped, and will go on from there: {built.get('error')}")
    statuses = [*built["tasks"].values()]
    row = {"exit": built["exit"], "tokens": built["tokens"], "seconds": built["seconds"]}
    row |= {"tasks": ", ".join(f"{statuses.count(each)} {each}" for each in sorted(set(statuses)))}
    if key not in PROBES:
        return row
    spec = app.folder.with_name("probe.spec.py")
    text = f"{(app.folder / 'spec.py').read_text('utf-8')}\n\ndef test_probe():\n{indent(PROBES[key], '    ')}"
    spec.write_text(text, "utf-8")
    tried = verified(app, spec, "-k", "test_probe")
    return row | {"probe": "passes" if tried["passed"] == 1 else "fails", "tried": tried}


def main() -> None:
    parser = model_parser(__doc__)
    parser.set_defaults(out=absolute("bench/results/builds"))
    parser.add_argument("--only", nargs="+", default=PROBES, help="the IDs to build (default: those with a probe)")
    parser.add_argument("--jobs", type=int, default=1, help="how many to build at once")
    args = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    results = Results(args.out / "builds.jsonl")
    results.fill(args.only, lambda key: measure(key, args), args.jobs)
    columns = ["id", "exit", "tasks", "probe", "tokens", "seconds"]
    print_table(columns, ([row.get(name, "") for name in columns] for row in results.rows.values()))


if __name__ == "__main__":
    main()
