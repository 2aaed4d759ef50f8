"""The two actions of whoever builds a plan: taking a task, and saying how far it is."""

from collections.abc import Callable
from typing import Any, NamedTuple

from planroom.errors import UsageError
from planroom.outputs.assignment import Assignment, named_task
from planroom.outputs.publish import current_plan, preview
from planroom.outputs.work_sections import progress_note
from planroom.plan.model import Plan
from planroom.runs.events import TaskStatus
from planroom.runs.folders import note_as_latest
from planroom.runs.layout import is_being_written
from planroom.runs.progress import STATUS_WORDS, Progress, marking, progress_of
from planroom.runs.record import Record
from planroom.runs.run import Run

_PATIENCE_SECONDS = 10  # several agents may share a plan, and each holds it for a moment
_AT_THE_END = "Now `verify` the whole plan, and try any tests in words that you put off."
Say = Callable[[str], None]


class Answer(NamedTuple):
    """The same, for a reader and for a program."""

    text: str
    data: dict[str, Any]


def _plan_to_build(record: Record, say: Say) -> Plan:
    plan = current_plan(record, say)
    if plan.status == "incomplete" and is_being_written(record.folder):
        raise UsageError(f"{record.folder} is still under way. Wait for it to finish.")
    if plan.status == "incomplete":
        raise UsageError(f"{record.folder} is not finished. `resume` it first.")
    if not plan.tasks:
        raise UsageError(f"{record.folder} has no tasks. `revise` it, and the team writes them.")
    return plan


def standing(plan: Plan, progress: Progress) -> dict[str, Any]:
    return {"done": progress.number("done"), "total": len(plan.tasks), "revised_since_done": list(progress.outdated)}


def take_task(record: Record, task_id: str | None, say: Say) -> Answer:
    """The named task, or else the next. It changes nothing."""
    plan = _plan_to_build(record, say)
    progress = progress_of(record, plan)
    task = progress.next_task(plan) if task_id is None else named_task(plan, task_id)
    data = {"run": str(record.folder), "status": "open" if progress.next_task(plan) else "done"}
    if not task:
        return Answer(
            f"{progress_note(plan, progress)} {_AT_THE_END}", data | standing(plan, progress) | {"task": None}
        )
    assignment = Assignment.of(plan, progress, task)
    return Answer(assignment.markdown().rstrip(), data | standing(plan, progress) | {"task": assignment.data()})


def mark_task(record: Record, task_id: str, status: TaskStatus, say: Say) -> Answer:
    """Only the pages are written again, so an edit of plan.json or spec.py stays where it is."""
    named_task(_plan_to_build(record, say), task_id)  # before any wait for the lock
    with Run.open(record.folder, patience=_PATIENCE_SECONDS) as run:
        plan = _plan_to_build(run, lambda _: None)
        task = named_task(plan, task_id)
        run.append(marking(plan, task, status))
        preview(run, run.plan, say)
    note_as_latest(run)
    progress = progress_of(run, plan)
    following = progress.next_task(plan)
    text = f"{task.id} is {STATUS_WORDS[status]}. {progress_note(plan, progress)}"
    if status == "done":
        text += f" Next: {following.id} {following.title}" if following else f" {_AT_THE_END}"
    data = {"run": str(run.folder), "status": status, "id": task.id, "next_task": following and following.id}
    return Answer(text, data | standing(plan, progress))
