"""The order of tasks, the MVP, the critical path, and the links from each requirement."""

import heapq
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from planroom.plan.model import Case, Plan, Priority, Task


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


def is_test_of(task: Task, case: Case) -> bool:
    """A scenario belongs to the task that builds the first operation that it tests."""
    if task.operations and case.steps:
        return next((step.call for step in case.steps if not step.setup), "") in task.operations
    return not set(task.requirements).isdisjoint(case.requirements)


def critical_path(plan: Plan) -> list[str]:
    """The longest chain of tasks. Plans hold no estimates, so each task counts as one."""
    chains: dict[str, list[str]] = {}
    for task_id, needs in dependencies(plan).items():
        chains[task_id] = [*max((chains[need] for need in needs), key=len, default=[]), task_id]
    return max(chains.values(), key=len, default=[])


@dataclass
class Trace:
    components: list[str] = field(default_factory=list)
    endpoints: list[str] = field(default_factory=list)
    tasks: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)


def traces(plan: Plan) -> defaultdict[str, Trace]:
    """For each requirement ID, the items that link to it."""
    found: defaultdict[str, Trace] = defaultdict(Trace)
    for section in ("components", "endpoints", "tasks", "tests"):
        for item in getattr(plan, section):
            for requirement in item.requirements:
                getattr(found[requirement], section).append(item.id)
    return found
