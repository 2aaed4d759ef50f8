"""Writes a run's derived files from its journal, and notices when a user has edited them."""

import hashlib
import os
from collections.abc import Callable
from itertools import count
from pathlib import Path

from planroom import limits
from planroom.files import read_text, write_text, writing
from planroom.outputs.html import plan_html
from planroom.outputs.plan_document import history, plan_markdown
from planroom.outputs.transcript import transcript
from planroom.plan.checks import check, errors
from planroom.plan.model import Plan
from planroom.plan.parsing import parse_plan
from planroom.runs.events import Wrote
from planroom.runs.folders import find_run, locate
from planroom.runs.record import Record
from planroom.runs.run import Run

PLAN_JSON = "plan.json"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _as_json(plan: Plan) -> str:
    return plan.model_dump_json(indent=2) + "\n"


def _is_edited(record: Record, name: str) -> bool:
    path = record.folder / name
    with writing(path):
        return path.is_file() and _digest(path.read_bytes()) not in {
            event.hashes.get(name) for event in record.all(Wrote)
        }


def read_plan_file(record: Record) -> Plan:
    path = record.folder / PLAN_JSON
    return parse_plan(read_text(path, limits.PLAN_FILE_BYTES), str(path)) if path.exists() else record.plan


def _is_from_a_lost_turn(found: Plan, plan: Plan) -> bool:
    """Once a journal is cut short, plan.json is ahead of it in what only Planroom counts."""
    has_later_ids = any(number > plan.last_ids.get(prefix, 0) for prefix, number in found.last_ids.items())
    return len(found.reviews) > len(plan.reviews) or (has_later_ids and plan.status == "incomplete")


def edited_plan(record: Record) -> Plan | None:
    """The user's edit of plan.json, if there is one. The verdict is not theirs to edit."""
    if not _is_edited(record, PLAN_JSON):
        return None
    plan, found = record.plan, read_plan_file(record)
    if _is_from_a_lost_turn(found, plan):
        return None
    edited = found.model_copy(update={name: getattr(plan, name) for name in ("status", "reviews", "findings")})
    edited.last_ids = plan.last_ids
    # An edit that was adopted just before a crash is still in the file.
    adopted = [after for turn, _, after in record.steps() if turn.kind == "edit"][-1:]
    if any(
        edited.model_copy(update={n: getattr(p, n) for n in ("status", "reviews", "findings", "last_ids", "pinned")})
        == p
        for p in (plan, *adopted)
    ):
        return None
    return edited.model_copy(update={"status": "needs_attention", "findings": check(edited)})


def current_plan(record: Record, say: Callable[[str], None]) -> Plan:
    """The plan to show or hand on: the user's edit if there is one, which no review has approved."""
    edited = edited_plan(record)
    if edited:
        say(f"{record.folder / PLAN_JSON} has edits that nobody has reviewed. `revise {record.folder}` adopts them.")
    return edited or record.plan


def bare_plan(name: str | None) -> Plan | None:
    """A plan file that stands outside any run. It keeps its approval only while it passes the checks."""
    if not name or locate(name) or not name.lower().endswith(".json") or not os.path.isfile(name):
        return None
    plan = parse_plan(read_text(Path(name), limits.PLAN_FILE_BYTES), name)
    if plan.status == "approved" and errors(plan):
        plan.status, plan.findings = "needs_attention", check(plan)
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
        if _is_edited(run, name) and path.read_bytes() != files[name].encode("utf-8", "replace"):
            copy = next(
                p
                for number in count(1)
                if not (p := path.with_name(f"{path.stem}.edited-{number}{path.suffix}")).exists()
            )
            with writing(copy):
                path.rename(copy)
            say(f"{path} was edited, or the journal was cut short; your version is kept as {copy.name}.")
    # Hashes first: after a crash between the two steps, either version of a file is known as ours.
    run.append(Wrote(hashes={name: _digest(text.encode("utf-8", "replace")) for name, text in files.items()}))
    for name, text in files.items():
        write_text(run.folder / name, text)


def publish(run: Run, say: Callable[[str], None]) -> None:
    files = {"transcript.md": transcript(run)}
    if run.start.kind == "plan":
        plan, models, rounds = run.plan, run.models(), history(run)
        files |= {
            PLAN_JSON: _as_json(plan),
            "plan.md": plan_markdown(plan, models, rounds),
            "plan.html": plan_html(plan, models, rounds),
        }
        for version, end in enumerate(run.version_starts()[1:], 1):
            if not (run.folder / "versions" / f"plan-{version}.md").exists():
                earlier = run.plan_after(end)
                files |= {
                    f"versions/plan-{version}.json": _as_json(earlier),
                    f"versions/plan-{version}.md": plan_markdown(earlier, models),
                }
    write_derived(run, files, say)
