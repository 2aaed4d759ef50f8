"""Tells a user's edits of a run's files from Planroom's own output."""

import hashlib

from planroom import limits
from planroom.files import read_text, writing
from planroom.plan.checks import check
from planroom.plan.checks.finding import WHOLE_PLAN, error
from planroom.plan.model import Plan
from planroom.plan.parsing import parse_plan
from planroom.runs.events import Event, Turn, Wrote
from planroom.runs.folders import PLAN_JSON
from planroom.runs.record import Record


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _since_on_disk(record: Record, name: str) -> list[Event]:
    """The events from the last write of a file that is known to have been finished."""
    writes = [(at, e) for at, e in enumerate(record.events) if isinstance(e, Wrote) and name in e.hashes]
    finished = [at for at, write in writes if write.done]
    if not finished and record.ending:  # older releases did not say when a write was done
        finished = [at for at, _ in writes]
    return record.events[max(finished, default=0) :]


def is_edited(record: Record, name: str) -> bool:
    """An earlier version of ours, copied back, is an edit too."""
    path = record.folder / name
    ours = {event.hashes.get(name) for event in _since_on_disk(record, name) if isinstance(event, Wrote)}
    with writing(path):
        return path.is_file() and digest(path.read_bytes()) not in ours


def read_plan_file(record: Record) -> Plan:
    path = record.folder / PLAN_JSON
    return parse_plan(read_text(path, limits.PLAN_FILE_BYTES), str(path)) if path.exists() else record.plan


def _is_from_a_lost_turn(found: Plan, record: Record) -> bool:
    """Once a journal is cut short, plan.json is ahead of it in what only Planroom counts."""
    plan = record.plan
    has_later_ids = any(number > plan.last_ids.get(prefix, 0) for prefix, number in found.last_ids.items())
    most_reviews = max((len(after.reviews) for _, _, after in record.steps()), default=0)
    return len(found.reviews) > most_reviews or (has_later_ids and plan.status == "incomplete")


def _with_verdict_of(plan: Plan, other: Plan, *more: str) -> Plan:
    names = ("status", "reviews", "findings", "last_ids", *more)
    return plan.model_copy(update={name: getattr(other, name) for name in names})


def without_approval(plan: Plan, why: str) -> Plan:
    """The plan with today's checks, and with the faults of its last review that still stand."""
    findings, known = check(plan), plan.by_id()
    for review in plan.reviews[-1:]:
        findings += [f for f in review.findings if f in plan.findings and f not in findings and f.item in known]
    if not any(finding.severity == "error" for finding in findings):
        findings.insert(0, error("not-approved", WHOLE_PLAN, why, "Run `revise` on its run to have it reviewed."))
    return plan.model_copy(update={"status": "needs_attention", "findings": findings})


def edited_plan(record: Record) -> Plan | None:
    """The user's edit of plan.json, if there is one. The verdict is not theirs to edit."""
    if not is_edited(record, PLAN_JSON):
        return None
    plan, found = record.plan, read_plan_file(record)
    if _is_from_a_lost_turn(found, record):
        return None
    # An edit that was adopted just before a crash is still in the file.
    since = _since_on_disk(record, PLAN_JSON)
    adopted = [record.plan_after(turn.number) for turn in since if isinstance(turn, Turn) and turn.kind == "edit"]
    if any(_with_verdict_of(found, known, "pinned") == known for known in (plan, *adopted[-1:])):
        return None
    edited = without_approval(_with_verdict_of(found, plan), "It has edits that nobody has reviewed.")
    if plan.status == "incomplete":
        edited.status = "incomplete"
    return edited


def current_status(record: Record) -> str:
    """The run's status, with any edit taken into account."""
    edited = edited_plan(record) if record.start.kind == "plan" else None
    return edited.status if edited else record.status
