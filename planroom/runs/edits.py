"""Makes one plan of a user's edits to a run's plan.json and spec.py, or says why it cannot."""

from collections.abc import Iterator
from pathlib import Path

from planroom.errors import UsageError
from planroom.plan.checks import check
from planroom.plan.filling import fill_in
from planroom.plan.model import SECTIONS, Plan
from planroom.runs.events import Turn
from planroom.runs.folders import PLAN_JSON, SPEC_PY
from planroom.runs.hashes import is_edited, since_on_disk
from planroom.runs.plan_files import read_plan_file, read_spec_file
from planroom.runs.record import Record
from planroom.spec.base import WHOLE_PLAN, error
from planroom.spec.numbering import Numbering

VERDICT = ("status", "reviews", "findings")


def without_approval(plan: Plan, why: str) -> Plan:
    """The plan with today's checks, and with the faults of its last review that still stand."""
    findings, known = check(plan), plan.by_id()
    for review in plan.reviews[-1:]:
        findings += [f for f in review.findings if f in plan.findings and f not in findings and f.item in known]
    if not any(finding.severity == "error" for finding in findings):
        findings.insert(0, error("not-approved", WHOLE_PLAN, why, "Run `revise` on its run to have it reviewed."))
    return plan.model_copy(update={"status": "needs_attention", "findings": findings})


def _is_from_a_lost_turn(found: Plan, record: Record) -> bool:
    """Once a journal is cut short, plan.json is ahead of it in what only Planroom counts."""
    plan = record.plan
    later = {prefix for prefix, number in found.last_ids.items() if number > plan.last_ids.get(prefix, 0)}
    # A user's new declaration is counted as it is read.
    has_later_ids = bool(later if found.status != "incomplete" else later.difference(Numbering.PREFIXES))
    most_reviews = max((len(after.reviews) for _, _, after in record.steps()), default=0)
    return len(found.reviews) > most_reviews or (has_later_ids and plan.status == "incomplete")


def _says_the_same(plan: Plan, other: Plan) -> bool:
    ours = {*VERDICT, "last_ids"}
    return plan.model_dump(exclude=ours) == other.model_dump(exclude=ours)


def _plan_file(record: Record) -> Plan | None:
    """What plan.json holds, unless it is as Planroom wrote it."""
    return read_plan_file(record.folder / PLAN_JSON, record) if is_edited(record, PLAN_JSON) else None


def _edits(record: Record) -> tuple[Plan | None, str | None]:
    """What plan.json holds and what spec.py holds, each only if a user has changed it."""
    plan, found = record.plan, _plan_file(record)
    spec = read_spec_file(record.folder / SPEC_PY) if is_edited(record, SPEC_PY) else None
    if found and _is_from_a_lost_turn(found, record):
        return None, None if spec in (found.spec, plan.spec) else spec
    return None if found and _says_the_same(found, plan) else found, None if spec == plan.spec else spec


def _take_spec(edited: Plan, spec: str | None, before: Plan, folder: Path) -> None:
    """With the title and the summary, where its docstring has changed them."""
    both = f"{folder / PLAN_JSON} and {folder / SPEC_PY} were both edited"
    if spec is not None:
        if not spec.strip():
            fix = "Delete it, and `resume` writes it again. To declare nothing, leave it only its docstring."
            raise UsageError(f"{folder / SPEC_PY} is empty. {fix}")
        if edited.spec not in (before.spec, spec):
            raise UsageError(f"{both}, and each now holds another spec. Undo one of the two edits, or delete one file.")
        edited.spec = spec
    old, new = before.contract, edited.contract
    for name in ("title", "summary"):
        if getattr(new, name) in ("", getattr(old, name)):
            continue
        if getattr(edited, name) == getattr(before, name):
            setattr(edited, name, getattr(new, name))
        elif spec is not None and getattr(edited, name) != getattr(new, name):
            raise UsageError(f"{both}, and each gives another {name}. Make them the same, or undo one.")


def _claim_changed_items(edited: Plan, record: Record) -> None:
    """What a person has changed or copied is theirs, so code no longer keeps it in step."""
    versions = [after for _, _, after in record.steps()]
    for section in SECTIONS.values():
        for item in getattr(edited, section):
            if item.origin and not any(item in getattr(version, section) for version in reversed(versions)):
                item.origin = ""


def _without_effect(before: Plan, edited: Plan, filled: Plan) -> Iterator[str]:
    """The edits that filling in would undo, each with what to do instead."""
    if not edited.idea:
        yield "The idea is empty. Put it back."
    for name in edited.links.keys() - filled.links.keys() - before.links.keys():
        yield f"links has {name}, but links it to nothing, or the spec declares no such name. Remove or correct it."
    paths = {file.path for file in filled.files} - {file.path for file in edited.files}
    for file in before.files:
        if file.path in paths:
            yield f"{file.path} is still named by a task or a snippet. Change it there too."
    written, was = {task.id: task for task in edited.tasks}, {task.id: task for task in before.tasks}
    unbuilt = {name for task in filled.tasks if task.id not in written for name in task.operations}
    for task in before.tasks:
        if task.origin and task.id not in written and (names := sorted(unbuilt.intersection(task.operations))):
            yield f"Without {task.id}, nothing builds {', '.join(names)}. Name another task, or change the spec."
    for task in (each for each in filled.tasks if each.id in written and each.id in was):
        for field in ("operations", "decisions"):
            removed = set(getattr(was[task.id], field)) - set(getattr(written[task.id], field))
            for name in sorted(removed.intersection(getattr(task, field))):
                yield f"{name} was taken from {task.id}, and no other task has it. Give it to one, or remove it."


def _merged(record: Record, found: Plan | None, spec: str | None) -> Plan:
    before = record.plan
    edited = (found or before).model_copy(deep=True)
    for name in VERDICT:
        setattr(edited, name, getattr(before, name))
    # An earlier version that was copied back knows nothing of the IDs that have been given out since.
    taken = set(edited.ids.values())
    edited.ids = {name: key for name, key in before.ids.items() if key not in taken} | edited.ids
    edited.last_ids |= {prefix: max(last, edited.last_ids.get(prefix, 0)) for prefix, last in before.last_ids.items()}
    _take_spec(edited, spec, before, record.folder)
    _claim_changed_items(edited, record)
    filled = edited.model_copy(deep=True)
    filled.count_ids()
    if before.tasks:
        fill_in(filled)
    if found and (reasons := list(_without_effect(before, edited, filled))):
        raise UsageError(f"Your edits to {record.folder / PLAN_JSON} cannot be adopted yet. {' '.join(reasons[:5])}")
    return filled


def edited_plan(record: Record) -> Plan | None:
    """The plan with the user's edits, if there are any. The verdict is not theirs to edit."""
    found, spec = _edits(record)
    if not found and spec is None:
        return None
    edited = _merged(record, found, spec)
    # An edit that was adopted just before a crash is still in the file.
    since = since_on_disk(record, PLAN_JSON)
    adopted = [record.plan_after(turn.number) for turn in since if isinstance(turn, Turn) and turn.kind == "edit"]
    if any(_says_the_same(edited, known) for known in (record.plan, *adopted[-1:])):
        return None
    edited = without_approval(edited, "It has edits that nobody has reviewed.")
    if record.plan.status == "incomplete":
        edited.status = "incomplete"
    return edited


def edited_files(record: Record) -> list[Path]:
    """Also those whose edit is refused."""
    names = PLAN_JSON, SPEC_PY
    try:
        return [record.folder / name for name, edit in zip(names, _edits(record), strict=True) if edit is not None]
    except UsageError:
        return [record.folder / name for name in names if is_edited(record, name)]


def only_the_spec_was_edited(record: Record) -> bool:
    return edited_files(record) == [record.folder / SPEC_PY]


def has_edited_verdict(record: Record) -> bool:
    found = _plan_file(record)
    if not found or _is_from_a_lost_turn(found, record) or not _says_the_same(found, record.plan):
        return False
    return any(getattr(found, name) != getattr(record.plan, name) for name in VERDICT)


def current_status(record: Record) -> str:
    """The run's status, with any edit taken into account."""
    edited = edited_plan(record) if record.start.kind == "plan" else None
    return edited.status if edited else record.status
