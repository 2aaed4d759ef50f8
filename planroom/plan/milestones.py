"""Groups the tasks into milestones: by priority and, in a long brief, by its own sections."""

from planroom.plan.items import Requirement, Task
from planroom.plan.model import Plan
from planroom.plan.order import mvp_tasks, ordered_tasks

MVP, AFTER_MVP = "MVP", "after the MVP"
_FEWEST_REQUIREMENTS = 10  # a shorter plan reads best as one list


def sections(plan: Plan) -> dict[str, list[Requirement]]:
    """The functional requirements under each of the brief's headings. Empty unless that divides a long plan."""
    of_ask = {ask.id: ask.section for ask in plan.asks}
    found: dict[str, list[Requirement]] = {}
    for requirement in plan.functional():
        found.setdefault(next((of_ask.get(key, "") for key in requirement.asks), ""), []).append(requirement)
    return found if len(found) > 1 and len(plan.functional()) >= _FEWEST_REQUIREMENTS else {}


def milestones(plan: Plan) -> list[tuple[str, list[Task]]]:
    """Each can be built once those before it are done, so a task moves up to the first one that needs it."""
    tasks, mvp, by_section = ordered_tasks(plan), mvp_tasks(plan), sections(plan)
    titles = [f"{MVP}, {name}" if name else MVP for name in by_section] or [MVP]
    place_of = {r.id: place for place, own in enumerate(by_section.values()) for r in own}
    places = {task.id: min((place_of.get(key, 0) for key in task.requirements), default=0) for task in tasks}
    places |= {task.id: len(titles) for task in tasks if task.id not in mvp}
    for task in reversed(tasks):
        for need in places.keys() & set(task.depends_on):
            places[need] = min(places[need], places[task.id])
    grouped: list[list[Task]] = [[] for _ in range(len(titles) + 1)]
    for task in tasks:
        grouped[places[task.id]].append(task)
    return [(title, own) for title, own in zip([*titles, AFTER_MVP], grouped, strict=True) if own]
