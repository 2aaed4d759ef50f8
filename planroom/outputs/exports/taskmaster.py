"""Task Master's tasks.json."""

from datetime import UTC, datetime
from pathlib import Path

from planroom.errors import UsageError
from planroom.outputs.exports.shared import WorkItem, as_json, caution, work_items
from planroom.outputs.exports.taskmaster_merge import TAG, Json, Merge, read_tags, text_digest
from planroom.outputs.exports.updating import Update, plan_key, present_text
from planroom.plan.model import Plan
from planroom.text import parse_json, shorten

_TASKS = ".taskmaster/tasks/tasks.json"
_PRIORITIES = {"must": "high", "should": "medium", "could": "low"}


def _task(plan: Plan, item: WorkItem, numbers: dict[str, int]) -> Json:
    task: Json = {
        "id": numbers[item.task.id],
        "title": shorten(item.task.title, 200) or item.task.id,
        "description": " ".join(r.text for r in item.requirements) or item.task.title or item.task.id,
        "status": "pending",
        "priority": _PRIORITIES[item.priority],
        "dependencies": [numbers[need] for need in item.needs],
        "details": f"{item.task.detail}\nFiles: {', '.join(item.task.files)}",
        "testStrategy": "\n".join(item.acceptance()),
        "subtasks": [],
    }
    task["metadata"] = {
        "planroomId": item.task.id,
        "planroomPlan": plan_key(plan),
        "planroomDigest": text_digest(task, item.needs),
        "requirements": item.task.requirements,
    }
    return task


def files(plan: Plan, folder: Path) -> dict[str, str]:
    items = work_items(plan)
    numbers = {item.task.id: number for number, item in enumerate(items, 1)}
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    metadata = {"created": now, "updated": now, "description": f"{plan.summary} {caution(plan)}".strip()}
    return {_TASKS: as_json({TAG: {"tasks": [_task(plan, item, numbers) for item in items], "metadata": metadata}})}


def update(plan: Plan, folder: Path, new: dict[str, str], force: bool) -> Update:
    path = folder / _TASKS
    text = present_text(path)
    if text is None:
        return Update()
    tags = read_tags(path, text)
    old = tags.get(TAG, {})
    merge = Merge(old, parse_json(new[_TASKS])[TAG], plan_key(plan))
    if not force and old.get("tasks") and not merge.finds_the_plan:
        raise UsageError(
            f"Nothing was written, because {path} has other tasks. "
            "Pass --force to add this plan's after them, or choose another --out."
        )
    if not force and (clashes := merge.clashes()):
        raise UsageError(
            f"Nothing was written, because it could replace your edits to {shorten(', '.join(clashes), 200)} "
            f"in {path}. Pass --force to take the plan's text; statuses and subtasks are kept."
        )
    return Update({_TASKS: as_json(tags | {TAG: merge.tag()})})
