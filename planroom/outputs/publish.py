"""Writes a run's derived files from its journal, and opens the plan that a command is to work from."""

import os
from collections.abc import Callable
from itertools import count
from pathlib import Path

from planroom import console
from planroom.errors import UsageError
from planroom.files import write_text, writing
from planroom.outputs.html import plan_html
from planroom.outputs.plan_document import history, plan_markdown
from planroom.outputs.transcript import transcript
from planroom.plan.checks import errors
from planroom.plan.model import Plan
from planroom.plan.parsing import plan_json
from planroom.runs.edits import VERDICT, edited_files, edited_plan, has_edited_verdict, without_approval
from planroom.runs.events import Wrote
from planroom.runs.folders import PLAN_JSON, ROOT, SPEC_PY, find_run, is_run, locate
from planroom.runs.hashes import is_edited
from planroom.runs.layout import digest
from planroom.runs.plan_files import read_plan_file, read_spec_file
from planroom.runs.progress import progress_of
from planroom.runs.record import Record
from planroom.runs.run import Run


def current_plan(record: Record, say: Callable[[str], None]) -> Plan:
    """The plan to show or hand on: the user's edit if there is one, which no review has approved."""
    edited = edited_plan(record)
    if not edited:
        if has_edited_verdict(record):
            say(f"Your edit of {record.folder / PLAN_JSON} does not count: only Planroom sets {', '.join(VERDICT)}.")
        return record.plan
    adopt = console.command_line("resume" if edited.status == "incomplete" else "revise", record.folder)
    files = edited_files(record)
    verb = "has" if len(files) == 1 else "have"
    say(f"{' and '.join(map(str, files))} {verb} edits that nobody has reviewed. Adopt them with: {adopt}")
    return edited


def _has_earned_approval(plan: Plan) -> bool:
    return bool(plan.reviews) and plan.reviews[-1].approved and not plan.errors() and not errors(plan)


def bare_plan(name: str | None) -> Plan | None:
    """A spec, or a plan file that is not a run's own, whose status counts only if review and checks bear it out."""
    if name and name.lower().endswith(".py") and not is_run(Path(name)) and not is_run(ROOT / name):
        if not (text := read_spec_file(Path(name))).strip():
            raise UsageError(f"{name} is empty. Write a spec in it, or name another file.")
        return Plan.of_spec(text)
    if not name or locate(name) or not os.path.isfile(name):
        return None
    plan = read_plan_file(Path(name))
    console.say(f"Using the plan file: {name}")
    if plan.status == "approved" and not _has_earned_approval(plan):
        return without_approval(plan, "Its status says approved, but its review and findings do not.")
    return plan


def open_plan(name: str | None, say: Callable[[str], None]) -> tuple[Path, Plan]:
    """The plan of a run or of a bare file, and where it is."""
    if name and (plan := bare_plan(name)):
        return Path(name), plan
    record = find_run(name, "plan")
    return record.folder, current_plan(record, say)


def write_derived(run: Run, files: dict[str, str], say: Callable[[str], None]) -> None:
    for name in files:
        path = run.folder / name
        if is_edited(run, name) and path.read_bytes() != files[name].encode("utf-8", "replace"):
            copy = next(
                p
                for number in count(1)
                if not (p := path.with_name(f"{path.stem}.edited-{number}{path.suffix}")).exists()
            )
            with writing(copy):
                path.rename(copy)
            say(f"{path} was edited, or the journal was cut short; your version is kept as {copy.name}.")
    # Hashes first: after a crash before they are done, either version of a file is known as ours.
    hashes = {name: digest(text.encode("utf-8", "replace")) for name, text in files.items()}
    run.append(Wrote(hashes=hashes))
    for name, text in files.items():
        write_text(run.folder / name, text)
    run.append(Wrote(hashes=hashes, done=True))


def _pages(run: Run, plan: Plan) -> dict[str, str]:
    facts = plan, run.models(), history(run), progress_of(run, plan)
    return {"plan.md": plan_markdown(*facts), "plan.html": plan_html(*facts)}


def preview(run: Run, plan: Plan, say: Callable[[str], None]) -> None:
    """Writes only the pages. The plan need not be in the journal yet, and the next `publish` replaces them."""
    write_derived(run, _pages(run, plan), say)


def publish(run: Run, say: Callable[[str], None]) -> None:
    files = {"transcript.md": transcript(run)}
    if run.start.kind == "plan":
        files |= {PLAN_JSON: plan_json(run.plan), SPEC_PY: run.plan.spec} | _pages(run, run.plan)
        for version, end in enumerate(run.version_starts()[1:], 1):
            if not (run.folder / "versions" / f"plan-{version}.md").exists():
                earlier = run.plan_after(end)
                files |= {
                    f"versions/plan-{version}.json": plan_json(earlier),
                    f"versions/plan-{version}.md": plan_markdown(earlier, run.models()),
                }
    write_derived(run, files, say)
