"""Task Master's tasks.json."""

from datetime import UTC, datetime
from pathlib import Path

from planroom.errors import UsageError
from planroom.outputs.document import Heading, Paragraph
from planroom.outputs.exports.shared import WorkItem, as_json, background, caution_blocks, work_items
from planroom.outputs.exports.taskmaster_merge import TAG, Json, Merge, read_tags, text_digest
from planroom.outputs.exports.updating import Update, plan_key, present_text, stamped, update_stamped
from planroom.outputs.markdown import to_markdown
from planroom.outputs.plan_document import caution, title
from planroom.plan.model import Plan
from planroom.runs.progress import NO_STATUSES, Statuses
from planroom.text import parse_json, shorten

_TASKS = ".taskmaster/tasks/tasks.json"
_PRIORITIES = {"must": "high", "should": "medium", "could": "low"}


def _design_path(plan: Plan) -> str:
    """Several plans may share one project."""
    return f".taskmaster/docs/design_{plan_key(plan)[:6]}.md"


def _design_file(plan: Plan) -> dict[str, str]:
    blocks = background(plan)
    if not blocks:
        return {}
    text = to_markdown([Heading(f"Design: {title(plan)}", 1), Paragraph(plan.summary), *caution_blocks(plan), *blocks])
    return stamped(plan, {_design_path(plan): text}, _design_path(plan), {})


def _details(item: WorkItem, design_path: str) -> str:
    lines = [item.detail, f"Files: {', '.join(item.task.files)}" if item.task.files else ""]
    lines += [f"Follow {each.id}: {each.question} {each.answer}" for each in item.decisions]
    lines.append(f"The design is in {design_path}." if design_path else "")
    lines.append(f"From the spec:\n{item.declarations}" if item.declarations else "")
    return "\n".join(filter(None, lines))


def _test_strategy(item: WorkItem) -> str:
    lines = [f"Done when: {item.task.done_when}" if item.task.done_when else ""]
    for check in item.checks:
        lines += [f"{check.case.id}: {check.words}", check.source]
    return "\n".join(filter(None, lines))


def _tasks(plan: Plan, design_path: str, statuses: Statuses) -> list[Json]:
    items, key, tasks = work_items(plan), plan_key(plan), []
    numbers = {item.task.id: number for number, item in enumerate(items, 1)}
    for item in items:
        task: Json = {
            "id": numbers[item.task.id],
            "title": shorten(item.task.title, 200) or item.task.id,
            "description": " ".join(r.text for r in item.requirements) or item.task.title or item.task.id,
            "status": "pending",
            "priority": _PRIORITIES[item.priority],
            "dependencies": [numbers[need] for need in item.needs],
            "details": _details(item, design_path),
            "testStrategy": _test_strategy(item),
            "subtasks": [],
        }
        task["metadata"] = {
            "planroomId": item.key,
            "planroomPlan": key,
            "planroomDigest": text_digest(task, [items[number - 1].key for number in task["dependencies"]]),
            "requirements": item.task.requirements,
        }
        if status := statuses.get(item.task.id):
            task["status"] = task["metadata"]["planroomStatus"] = status.replace("_", "-")
        tasks.append(task)
    return tasks


def files(plan: Plan, folder: Path, statuses: Statuses = NO_STATUSES) -> dict[str, str]:
    design_file = _design_file(plan)
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    metadata = {"created": now, "updated": now, "description": f"{plan.summary} {caution(plan)}".strip()}
    tasks = _tasks(plan, _design_path(plan) if design_file else "", statuses)
    return {_TASKS: as_json({TAG: {"tasks": tasks, "metadata": metadata}})} | design_file


def update(plan: Plan, folder: Path, new: dict[str, str], force: bool) -> Update:
    name = _design_path(plan)
    found = update_stamped(plan, folder, {name: new[name]}, name, force=force) if name in new else Update()
    path = folder / _TASKS
    text = present_text(path)
    if text is None:
        return found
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
    found.replaced[_TASKS] = as_json(tags | {TAG: merge.tag()})
    return found
