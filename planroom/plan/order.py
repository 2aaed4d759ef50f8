"""The order of tasks, the MVP, the critical path, and the links from each requirement."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any

from planroom.plan.items import Priority, Task
from planroom.plan.model import Plan
from planroom.spec.contract import Case


def split_by_cycle(plan: Plan) -> tuple[list[Task], list[Task]]:
    """Tasks in dependency order, and those that a cycle keeps from ever starting."""
    tasks = plan.tasks
    place = {task.id: index for index, task in enumerate(tasks)}
    sorter = TopologicalSorter({at: [place[d] for d in task.depends_on if d in place] for at, task in enumerate(tasks)})
    with suppress(CycleError):  # it still yields all that the cycle does not block
        sorter.prepare()
    ready: list[int] = []  # a heap, so that the listed order holds wherever it can
    done: dict[int, Task] = {}
    while True:
        for index in sorter.get_ready():
            heapq.heappush(ready, index)
        if not ready:
            return list(done.values()), [task for index, task in enumerate(tasks) if index not in done]
        index = heapq.heappop(ready)
        done[index] = tasks[index]
        sorter.done(index)


def ordered_tasks(plan: Plan) -> list[Task]:
    """Every task after those it depends on, the MVP first."""
    ordered, stuck = split_by_cycle(plan)
    mvp = mvp_tasks(plan)
    return sorted(ordered, key=lambda task: task.id not in mvp) + stuck


def dependencies(plan: Plan) -> dict[str, list[str]]:
    """Each task's dependencies, in task order, less any that dangle or close a cycle."""
    found: dict[str, list[str]] = {}
    for task in ordered_tasks(plan):
        found.setdefault(task.id, [need for need in dict.fromkeys(task.depends_on) if need in found])
    return found


def mvp_tasks(plan: Plan) -> set[str]:
    """The tasks of must-have requirements, and all that they depend on."""
    must = {r.id for r in plan.requirements if r.priority == "must"}
    needs = {task.id: task.depends_on for task in plan.tasks}
    pending = [task.id for task in plan.tasks if must.intersection(task.requirements)]
    found: set[str] = set()
    while pending:
        if (task_id := pending.pop()) in needs and task_id not in found:
            found.add(task_id)
            pending += needs[task_id]
    return found


def task_priorities(plan: Plan) -> dict[str, Priority]:
    mvp = mvp_tasks(plan)
    optional = {r.id for r in plan.requirements if r.priority == "could"}
    return {
        task.id: "must" if task.id in mvp else "could" if optional.intersection(task.requirements) else "should"
        for task in plan.tasks
    }


def tests_by_task(plan: Plan) -> dict[str, list[Case]]:
    """A scenario belongs to the task after which it can first pass."""
    tasks = ordered_tasks(plan)
    builders: dict[str, int] = {}  # by operation, the first task to name it
    servers: dict[str, int] = {}  # by requirement or decision, the last
    for place, task in enumerate(tasks):
        builders |= {name: place for name in task.operations if name not in builders}
        servers |= dict.fromkeys([*task.requirements, *task.decisions], place)
    found: dict[str, list[Case]] = {task.id: [] for task in tasks}
    for case in plan.tests():
        places = [builders[step.call] for step in case.flat_steps() if step.call in builders]
        if places := places or [servers[key] for key in case.requirements if key in servers]:
            found[tasks[max(places)].id].append(case)
    return found


def critical_path(plan: Plan) -> list[str]:
    """The longest chain of tasks. Plans hold no estimates, so each task counts as one."""
    chains: dict[str, list[str]] = {}
    for task_id, needs in dependencies(plan).items():
        chains[task_id] = [*max((chains[need] for need in needs), key=len, default=[]), task_id]
    return max(chains.values(), key=len, default=[])


@dataclass
class Trace:
    design: list[str] = field(default_factory=list)  # parts, decisions, details and changes to code
    endpoints: list[str] = field(default_factory=list)
    tasks: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)


def traces(plan: Plan, *, with_tests: bool = True) -> defaultdict[str, Trace]:
    """For the ID of each requirement and decision, the items that serve it. Standard tests are slow to derive."""
    found: defaultdict[str, Trace] = defaultdict(Trace)
    sections: dict[str, Sequence[Any]] = {
        "design": [*plan.components, *plan.decisions, *plan.details, *plan.code_changes],
        "endpoints": plan.contract.endpoints,
        "tasks": plan.tasks,
        "tests": plan.tests() if with_tests else [],
    }
    for section, items in sections.items():
        for item in items:
            for key in (*item.requirements, *getattr(item, "decisions", ())):
                getattr(found[key], section).append(item.id)
    return found
