"""Task Master's tasks.json."""

from datetime import UTC, datetime
from pathlib import Path

from planroom.outputs.exports.shared import as_json, caution, work_items
from planroom.plan.model import Plan
from planroom.text import shorten

_PRIORITIES = {"must": "high", "should": "medium", "could": "low"}


def files(plan: Plan, folder: Path) -> dict[str, str]:
    items = work_items(plan)
    numbers = {item.task.id: number for number, item in enumerate(items, 1)}
    tasks = [
        {
            "id": number,
            "title": shorten(item.task.title, 200) or item.task.id,
            "description": " ".join(r.text for r in item.requirements) or item.task.title or item.task.id,
            "status": "pending",
            "priority": _PRIORITIES[item.priority],
            "dependencies": [numbers[need] for need in item.needs],
            "details": f"{item.task.detail}\nFiles: {', '.join(item.task.files)}",
            "testStrategy": "\n".join(item.acceptance()),
            "subtasks": [],
            "metadata": {"planroomId": item.task.id, "requirements": item.task.requirements},
        }
        for number, item in enumerate(items, 1)
    ]
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    metadata = {"created": now, "updated": now, "description": f"{plan.summary} {caution(plan)}".strip()}
    return {".taskmaster/tasks/tasks.json": as_json({"master": {"tasks": tasks, "metadata": metadata}})}
