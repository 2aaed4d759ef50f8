"""Merges a plan's tasks into a tasks.json that is in use. Statuses, subtasks, numbers and all else there are kept."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from planroom.errors import UsageError
from planroom.outputs.exports.updating import digest
from planroom.text import parse_json

Json = dict[str, Any]
TAG = "master"
_FROM_THE_PLAN = ("title", "description", "priority", "details", "testStrategy")


class _Task(BaseModel):
    id: int
    dependencies: list[int | str] | None = None
    metadata: Json | None = None


class _Tag(BaseModel):
    """As much of its shape as a merge relies on. Task Master writes a number as 1 or as "1"."""

    tasks: list[_Task] = []
    metadata: Json | None = None


def read_tags(path: Path, text: str) -> Json:
    try:
        tags = parse_json(text.strip() or "{}")
        if isinstance(tags, dict) and isinstance(tags.get("tasks"), list):  # from before Task Master had tags
            tags = {TAG: tags}
        if isinstance(tags, dict):
            _Tag.model_validate(tags.get(TAG, {}))
            return tags
        problem = "it is no JSON object"
    except ValidationError as error:
        problem = f"see {'.'.join(map(str, (TAG, *error.errors()[0]['loc'])))}"
    except ValueError as error:
        problem = str(error)
    raise UsageError(f"{path} is not a Task Master file ({problem}), so nothing was written. Mend it, or move it away.")


def text_digest(task: Json, needs: list[str]) -> str:
    """Of all that the plan decides. `needs` has the plan's own IDs."""
    return digest(json.dumps([*(task.get(name) for name in _FROM_THE_PLAN), sorted(needs)]))


def _note(task: Json, name: str) -> Any:
    return (task.get("metadata") or {}).get(name)


def _dependencies(task: Json) -> list[int | str]:
    return task.get("dependencies") or []


def _cancelled(task: Json) -> Json:
    if task.get("status") != "pending":
        return task
    return task | {"status": "cancelled", "metadata": task["metadata"] | {"planroomDropped": True}}


def _brought_back(task: Json) -> Json:
    """It is in the plan again, so our own cancelling of it is undone."""
    metadata = dict(task["metadata"])
    if metadata.pop("planroomDropped", False) and task.get("status") == "cancelled":
        return task | {"status": "pending", "metadata": metadata}
    return task | {"metadata": metadata}


def _with_status(task: Json, fresh: Json) -> Json:
    """The journal's status counts if it has changed since the last export. It never undoes the user's own "done"."""
    status, exported = _note(fresh, "planroomStatus"), _note(task, "planroomStatus") or "pending"
    if status in (None, exported):
        return task
    is_done_here = task.get("status") == "done" and exported != "done"
    metadata = task["metadata"] | {"planroomStatus": status}
    return task | {"status": "done" if is_done_here else status, "metadata": metadata}


class Merge:
    def __init__(self, old: Json, new: Json, plan_key: str) -> None:
        self._old, self._new, self._plan_key = old, new, plan_key
        self._fresh = {_note(task, "planroomId"): task for task in new["tasks"]}
        self._present: dict[str, Json] = {}
        for task in old.get("tasks", []):
            if self._is_of_the_plan(task):
                self._present.setdefault(_note(task, "planroomId"), task)
        self._plan_ids = {str(task["id"]): key for key, task in self._present.items()}
        # The user's tasks and commits name a task by its number, so it keeps the one that it has.
        self._numbers = {key: task["id"] for key, task in self._present.items()}
        highest = max((int(task["id"]) for task in old.get("tasks", [])), default=0)
        added = [key for key in self._fresh if key not in self._present]
        self._numbers |= {key: number for number, key in enumerate(added, highest + 1)}

    def _is_of_the_plan(self, task: Json) -> bool:
        if not isinstance(_note(task, "planroomId"), str):
            return False
        if _note(task, "planroomPlan"):
            return bool(_note(task, "planroomPlan") == self._plan_key)
        return self._unmarked_are_of_the_plan()

    def _unmarked_are_of_the_plan(self) -> bool:
        """Tasks that do not name their plan are this one's if half have its requirements. Titles recur across plans."""
        unmarked = [t for t in self._old["tasks"] if _note(t, "requirements") and not _note(t, "planroomPlan")]
        texts = {key: task["description"] for key, task in self._fresh.items()}
        alike = [task for task in unmarked if task.get("description") == texts.get(str(_note(task, "planroomId")))]
        return 2 * len(alike) >= len(unmarked)

    @property
    def finds_the_plan(self) -> bool:
        return bool(self._present)

    def _present_digest(self, task: Json) -> str:
        return text_digest(task, [self._plan_ids[str(n)] for n in _dependencies(task) if str(n) in self._plan_ids])

    def clashes(self) -> list[str]:
        """The tasks whose text both the user and the plan have changed."""
        found = []
        for key, task in self._present.items():
            if key in self._fresh:
                versions = {_note(each, "planroomDigest") for each in (task, self._fresh[key])}
                if len(versions) > 1 and self._present_digest(task) not in versions:
                    found.append(key)
        return found

    def _updated(self, key: str) -> Json:
        fresh: Json = self._fresh[key]
        needs = [self._numbers[_note(self._new["tasks"][n - 1], "planroomId")] for n in fresh["dependencies"]]
        if key not in self._present:
            return fresh | {"id": self._numbers[key], "dependencies": needs}
        task = _with_status(_brought_back(self._present[key]), fresh)
        if _note(task, "planroomDigest") == _note(fresh, "planroomDigest"):
            return task
        needs += [number for number in _dependencies(task) if str(number) not in self._plan_ids]
        texts = {name: fresh[name] for name in _FROM_THE_PLAN}
        return task | texts | {"dependencies": needs, "metadata": task["metadata"] | fresh["metadata"]}

    def _is_untouched(self, task: Json) -> bool:
        is_edited = self._present_digest(task) != _note(task, "planroomDigest")
        return task.get("status") == "pending" and not is_edited and not task.get("subtasks")

    def _tasks(self) -> list[Json]:
        tasks = [self._updated(key) for key in self._fresh]
        tasks += [task for task in self._old.get("tasks", []) if str(task["id"]) not in self._plan_ids]
        # A task that has left the plan stays if anyone has worked on it, or waits for it.
        dropped = {str(task["id"]): task for key, task in self._present.items() if key not in self._fresh}
        for number in [number for number, task in dropped.items() if not self._is_untouched(task)]:
            tasks.append(_cancelled(dropped.pop(number)))
        for task in tasks:  # which grows as it goes
            tasks += [_cancelled(dropped.pop(str(n))) for n in _dependencies(task) if str(n) in dropped]
        return sorted(tasks, key=lambda task: int(task["id"]))

    def tag(self) -> Json:
        tasks, old, new = self._tasks(), self._old.get("metadata") or {}, self._new["metadata"]
        metadata = new | old | {"updated": new["updated"]}
        if _note(tasks[0], "planroomPlan") == self._plan_key:  # else the tag was begun for other work
            metadata["description"] = new["description"]
        return self._old | {"tasks": tasks, "metadata": metadata}
