"""What several export formats need."""

import json
from dataclasses import dataclass

from planroom.outputs.document import Block, Paragraph, strong
from planroom.outputs.plan_document import status_note
from planroom.plan.model import Case, Plan, Priority, Requirement, Task
from planroom.plan.order import dependencies, is_test_of, ordered_tasks, task_priorities


@dataclass(frozen=True)
class WorkItem:
    """A task, with everything that someone needs to do it."""

    task: Task
    needs: list[str]
    priority: Priority
    requirements: list[Requirement]
    tests: list[Case]

    def acceptance(self) -> list[str]:
        return [f"{case.id}: {case.action} Expected: {case.expected}" for case in self.tests]


def work_items(plan: Plan) -> list[WorkItem]:
    """In dependency order. Dependencies that dangle or form a cycle are left out, as other tools refuse them."""
    needs, priorities = dependencies(plan), task_priorities(plan)
    return [
        WorkItem(
            task,
            needs[task.id],
            priorities[task.id],
            [r for r in plan.requirements if r.id in task.requirements],
            [case for case in plan.tests if is_test_of(task, case)],
        )
        for task in ordered_tasks(plan)
    ]


def caution(plan: Plan) -> str:
    return "" if plan.status == "approved" else status_note(plan)


def caution_blocks(plan: Plan) -> list[Block]:
    return [Paragraph(strong(caution(plan)))] if caution(plan) else []


def as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"
