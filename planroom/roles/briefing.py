"""The plan as the models read it: blocks in a fixed order, each in full and as the slice that one call needs."""

from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum

from planroom.plan.model import Ask, Component, Endpoint, Entity, File, Item, Plan, Requirement, Snippet, Task
from planroom.plan.words import shared


class Upto(IntEnum):
    """The last block that a call reads. Each call's text is then a prefix of the next one's."""

    IDEA = 1
    REQUIREMENTS = 2
    DESIGN = 3
    INTERFACE = 5
    EVERYTHING = 7


def line(item: Item) -> str:
    match item:
        case Requirement():
            text = item.text
        case Entity():
            text = f"{item.name}({', '.join(item.fields)})"
        case Endpoint():
            text = f"{item.signature()} ({item.request}) -> {item.response}"
        case File():
            text = item.path
        case Task():
            text = (
                f"{'(' + ', '.join(item.requirements) + ') ' if item.requirements else ''}{item.title}: {item.detail}"
            )
        case Snippet():
            text = f"{item.path}\n{item.code.rstrip()}"
        case _:
            text = ": ".join(item.texts())
    return f"{item.id} {text}"


def _block(heading: str, lines: Iterable[str]) -> str:
    text = "\n".join(lines)
    return f"{heading}\n{text}" if text else ""


def _idea_forms(plan: Plan, focus: Collection[str], *, idea_first: bool, listed: bool) -> list[str]:
    # An ask that became a requirement word for word is in the next block already.
    quoted = {r.text for r in plan.requirements} if listed else set()
    asks = [ask for ask in plan.asks if ask.kind != "background"]
    in_focus = {ask for r in plan.requirements if r.id in focus for ask in r.asks}.union(focus)

    def listing(chosen: list[Ask], note: str = "") -> str:
        wanted = [
            f"- {ask.text}"
            for ask in chosen
            if ask.kind != "exclusion" and (ask.text not in quoted or ask.id not in in_focus)
        ]
        unwanted = [f"- {ask.text}" for ask in chosen if ask.kind == "exclusion"]
        head = f"PRODUCT\n{plan.title}: {plan.summary}" if plan.title else ""
        return "\n".join(
            filter(None, [head, _block(f"THE USER ASKS FOR{note}", wanted), _block("THE USER RULES OUT", unwanted)])
        )

    settled = [f"- {d.question} {d.answer}" for d in plan.decisions] + [f"- {request}" for request in plan.requests]
    whole = "\n".join(
        filter(None, [f"THE USER'S IDEA\n{plan.idea}", _block("THE USER ADDED LATER (this wins)", settled)])
    )
    essential = [ask for ask in asks if ask.kind in ("goal", "technology", "exclusion")][:12]
    part = listing([a for a in asks if a.id in in_focus or a in essential], " (one part of a long brief)")
    return [*([whole] if idea_first else []), listing(asks), part]


def _design(plan: Plan, components: Sequence[Component], entities: Sequence[Entity]) -> str:
    parts: list[Component | Entity] = [*plan.components, *plan.entities]
    others = [f"{item.id} {item.name}" for item in parts if item not in (*components, *entities)]
    stack = ", ".join(f"{technology.id} {technology.name}" for technology in plan.stack)
    return _block("DESIGN", filter(None, [stack, *map(line, components), *map(line, entities), ", ".join(others)]))


def blocks(
    plan: Plan, upto: Upto, focus: Collection[str] | None, *, deep: bool, sliced: bool, whole: bool = False
) -> list[list[str]]:
    """`focus` holds the IDs of the asks or requirements that the call is about; None means all of them.

    `sliced` starts from the slices, to save tokens. `whole` forbids leaving a block out.
    """
    focus = {item.id for item in (*plan.asks, *plan.requirements)} if focus is None else set(focus)
    needs = [r for r in plan.requirements if r.id in focus]
    topic = " ".join(r.text for r in needs)
    components = [c for c in plan.components if c.id in focus or focus.intersection(c.requirements)]
    tasks = [task for task in plan.tasks if task.id in focus or focus.intersection(task.requirements)]
    owners, task_ids = {c.id for c in components}, {task.id for task in tasks}
    endpoints = sorted(plan.endpoints, key=lambda e: (e.id not in focus, -shared(e.gist(), topic)))[
        : 2 * len(needs) + 1
    ]
    entities = [entity for entity in plan.entities if entity.id in focus or shared(entity.name, topic)]

    def forms(heading: str, everything: Sequence[Item], part: Sequence[Item]) -> list[str]:
        note = f" ({len(part)} of {len(everything)})" if len(part) < len(everything) else ""
        return [_block(heading, map(line, everything)), _block(heading + note, map(line, part))]

    later = [
        forms("REQUIREMENTS", plan.requirements, needs),
        [_design(plan, plan.components, plan.entities), _design(plan, components, entities)],
        forms("FILES", plan.files, [file for file in plan.files if file.component in owners or file.id in focus]),
        forms("INTERFACE", plan.endpoints, [endpoint for endpoint in plan.endpoints if endpoint in endpoints]),
        forms("TASKS", plan.tasks, tasks),
        forms("SNIPPETS", plan.snippets, [s for s in plan.snippets if s.task in task_ids or s.id in focus]),
    ][: upto - 1]
    for place, block in enumerate(later):
        block[0] = block[1] if sliced else block[0]
        block.append(block[1] if whole or place == 0 else "")
    listed = upto > Upto.IDEA
    if listed and not sliced:
        # With every requirement in view, no ask needs repeating; with a slice, the others do.
        everything = {item.id for item in plan.requirements}
        later[0][1:] = ["\n\n".join(filter(None, [_unquoted(plan, focus), later[0][1]])), later[0][1]]
        idea = _idea_forms(plan, everything, idea_first=deep or not plan.title, listed=True)
        return [[*idea[:-1], _idea_forms(plan, focus, idea_first=False, listed=True)[-1]], *later]
    return [_idea_forms(plan, focus, idea_first=not sliced, listed=listed), *later]


def _unquoted(plan: Plan, focus: Collection[str]) -> str:
    own_words = {ask.text for ask in plan.asks}
    return _block(
        "THE USER ALSO ASKS FOR",
        (f"- {r.text}" for r in plan.requirements if r.id not in focus and r.text in own_words),
    )
