"""How far the building of a plan has come. It is kept beside the plan, by task ID, so no revision changes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import takewhile

from planroom.plan.items import Task
from planroom.plan.model import Plan
from planroom.plan.order import ordered_tasks
from planroom.plan.task_needs import changes_of, own_declarations
from planroom.runs.events import Marked, TaskStatus, Turn
from planroom.runs.layout import digest
from planroom.runs.record import Record

Statuses = Mapping[str, TaskStatus]  # by ID, for the tasks that have been given one
NO_STATUSES: Statuses = {}
STATUS_WORDS: dict[TaskStatus, str] = {"pending": "pending", "in_progress": "in progress", "done": "done"}


@dataclass(frozen=True)
class Progress:
    statuses: Statuses = field(default_factory=dict)
    outdated: tuple[str, ...] = ()  # tasks that are done, and have been revised since

    def status(self, task_id: str) -> TaskStatus:
        return self.statuses.get(task_id, "pending")

    def number(self, status: TaskStatus) -> int:
        return sum(each == status for each in self.statuses.values())

    def next_task(self, plan: Plan) -> Task | None:
        """One that has been begun comes first."""
        left = [task for task in ordered_tasks(plan) if self.status(task.id) != "done"]
        return min(left, key=lambda task: self.status(task.id) != "in_progress", default=None)


NO_PROGRESS = Progress()


def _task_digest(plan: Plan, task: Task) -> str:
    """Of all that was written about what the task must achieve."""
    served = [each for each in (*plan.requirements, *plan.decisions) if each.id in task.requirements + task.decisions]
    texts = [each.gist() for each in (task, *served, *changes_of(plan, task))] + own_declarations(plan, task)
    return digest("\n".join(texts).encode("utf-8", "replace"))


def marking(plan: Plan, task: Task, status: TaskStatus) -> Marked:
    return Marked(task=task.id, status=status, digest=_task_digest(plan, task))


def _was_revised(record: Record, mark: Marked, today: str) -> bool:
    """Another release may make another digest of the same task, so the journal must show a change too."""
    if mark.digest == today:
        return False
    before = takewhile(lambda event: event is not mark, record.events)
    plans = map(record.plan_after, range(sum(isinstance(event, Turn) for event in before), len(record.turns) + 1))
    return any(_task_digest(plan, task) != today for plan in plans for task in plan.tasks if task.id == mark.task)


def progress_of(record: Record, plan: Plan) -> Progress:
    marks = {mark.task: mark for mark in record.all(Marked)}
    marked = [task for task in plan.tasks if task.id in marks]
    done = [task for task in marked if marks[task.id].status == "done"]
    outdated = tuple(task.id for task in done if _was_revised(record, marks[task.id], _task_digest(plan, task)))
    return Progress({task.id: marks[task.id].status for task in marked}, outdated)
