"""The export command."""

import argparse
from pathlib import Path

from planroom.cli.process import print_json, say
from planroom.errors import Exit, UsageError
from planroom.outputs import exports
from planroom.outputs.plan_document import caution
from planroom.outputs.publish import open_plan
from planroom.plan.checks import require_sound
from planroom.plan.model import Plan
from planroom.runs.layout import is_being_written
from planroom.runs.progress import NO_STATUSES, progress_of
from planroom.runs.record import Record
from planroom.text import clean


def _require_tasks(source: Path, plan: Plan) -> None:
    if plan.is_bare_spec:
        if not plan.contract.endpoints:
            raise UsageError(f"{source} declares no operation, so there is no task to export. Declare one.")
    elif not plan.tasks:
        if is_being_written(source):
            raise UsageError(f"{source} is still under way, and has no tasks yet. Wait for it to finish.")
        raise UsageError(f"{source} has no tasks yet. `resume` it first.")


def export(args: argparse.Namespace) -> int:
    source, plan = open_plan(args.run, say)
    if plan.is_bare_spec and args.to != "spec":
        require_sound(plan, str(source))
    if args.to not in exports.WITHOUT_TASKS:
        _require_tasks(source, plan)
    if plan.status == "incomplete" and is_being_written(source):
        say(f"{source} is still under way, so this is the plan as it stands.")
    usual = (source if source.is_dir() else source.parent) / "exports" / args.to
    statuses = progress_of(Record.read(source), plan).statuses if source.is_dir() else NO_STATUSES
    written = exports.export(plan, args.to, args.out or usual, statuses, force=args.force)
    if caution(plan):
        say(caution(plan))
    if args.json:
        print_json(run=source, status=None if plan.is_bare_spec else plan.status, files=written)
    else:
        print(clean("\n".join(map(str, written))))
    return Exit.DONE
