"""Imports OpenAPI files, exports each again, and counts what was kept, what was listed as not held, and what was lost.

python -m bench.imports FILE…
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.api_comparison import KINDS, Comparison
from planroom.text import parse_json

_MAIN = [sys.executable, str(Path(__file__).parents[1] / "main.py")]


def _planroom(*arguments: object) -> tuple[int, dict]:
    done = subprocess.run([*_MAIN, *map(str, arguments), "--json"], capture_output=True, text=True, check=False)
    return done.returncode, parse_json(done.stdout) if done.stdout else {"error": done.stderr[-600:]}


def _seconds_so_far() -> float:
    return os.times().children_user + os.times().children_system


def measure(api: Path, folder: Path, most_shown: int) -> None:
    began = _seconds_so_far()
    code, said = _planroom("import", api, "--out", folder / "spec.py")
    seconds = _seconds_so_far() - began
    if code or not said["operations"]:
        print(f"{api.name}: exit {code} with {said.get('operations')} routes. {said.get('error', '')}")
        return
    _planroom("export", folder / "spec.py", "--to", "openapi", "--out", folder)
    tally = Comparison(api.resolve(), folder / "openapi.json", {each["place"] for each in said["not_held"]}).run()
    lines = (folder / "spec.py").read_text("utf-8").count("\n")
    megabytes, notes = api.stat().st_size / 1e6, len(said["not_held"])
    print(f"{api.name}: {megabytes:.1f} MB in {seconds:.1f} s of CPU, to {lines:,} lines with {notes:,} notes")
    for kind in KINDS:
        lost = sum(own == kind for own, _ in tally.lost)
        print(f"  {kind}: {tally.kept[kind]:,} kept, {tally.listed[kind]:,} listed, {lost:,} lost")
    print(f"  {len(tally.added)} routes or statuses added")
    for line in [*(f"lost {kind}: {place}" for kind, place in dict.fromkeys(tally.lost)), *tally.added][:most_shown]:
        print(f"    {line}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--show", type=int, default=10, help="how many of the lost and the added to name")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave each spec and its export")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for api in args.files:
            measure(api, (args.keep or Path(scratch)) / api.stem, args.show)


if __name__ == "__main__":
    main()
