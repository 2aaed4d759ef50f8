"""The export command."""

import argparse

from planroom.cli.process import print_json, say
from planroom.errors import Exit, UsageError
from planroom.outputs import exports
from planroom.outputs.plan_document import status_note
from planroom.outputs.publish import open_plan
from planroom.runs.journal import is_being_written
from planroom.text import clean


def export(args: argparse.Namespace) -> int:
    source, plan = open_plan(args.run, say)
    if plan.status == "incomplete" and is_being_written(source):
        if not plan.tasks:
            raise UsageError(f"{source} is still under way, and has no tasks yet. Wait for it to finish.")
        say(f"{source} is still under way, so this is the plan as it stands.")
    if not plan.tasks:
        raise UsageError(f"{source} has no tasks yet. `resume` it first.")
    usual = (source if source.is_dir() else source.parent) / "exports" / args.to
    written = exports.export(plan, args.to, args.out or usual, force=args.force)
    if plan.status != "approved":
        say(status_note(plan))
    if args.json:
        print_json(run=source, status=plan.status, files=written)
    else:
        print(clean("\n".join(map(str, written))))
    return Exit.DONE
