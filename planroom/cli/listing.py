"""The list command. It imports nothing heavy."""

import argparse

from planroom.cli.process import print_json, say
from planroom.errors import Exit
from planroom.runs.layout import ROOT, all_runs
from planroom.runs.listing import summary_of
from planroom.text import one_line, shorten


def list_runs(args: argparse.Namespace) -> int:
    rows = [{"run": str(folder)} | vars(summary_of(folder)) for folder in all_runs()]
    if args.json:
        print_json(run=None, status="ok", runs=rows)
    elif not rows:
        say(f"There are no runs in {ROOT}/ yet.")
    else:
        width = max(len(row["run"]) for row in rows)
        for row in rows:
            status = "running" if row["running"] else row["status"]
            print(
                f"{one_line(row['run']):<{width}}  {row['kind']:<5}  {status:<15}  {row['updated']:<16}  "
                f"{shorten(row['idea'], 50)}"
            )
    return Exit.DONE
