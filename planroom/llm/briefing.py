"""The plan as the models read it. Each block lists its forms, from the fullest to the barest."""

from collections.abc import Collection, Iterable, Sequence

from planroom.llm.budget import estimate
from planroom.plan import notation
from planroom.plan.contract import Step
from planroom.plan.model import Endpoint, Entity, Example, File, Item, Plan, Requirement, Snippet, Task
from planroom.text import shorten

_SHORT_IDEA_CHARS, _MOST_SAMPLES = 600, 3
_OPENING_CHARS, _MOST_OPENINGS = 80, 30


def line(item: Item) -> str:
    match item:
        case Requirement():
            text = item.text
        case Entity():
            text = f"{item.table or item.name}({', '.join(item.fields)})"
        case Endpoint():
            text = f"{item.signature()} ({item.request}) -> {item.response}"
        case File():
            text = item.path
        case Task():
            text = f"{item.title}: {item.detail}"
        case Snippet():
            text = f"{item.path}\n{item.code.rstrip()}"
        case _:
            text = ": ".join(item.texts())
    return f"{item.id} {text}"


def block(heading: str, lines: Iterable[str]) -> str:
    text = "\n".join(lines)
    return f"{heading}\n{text}" if text else ""


def gist(plan: Plan, most_tokens: int) -> str:
    """The idea if it is short enough, and else its summary."""
    if estimate(plan.idea) <= most_tokens:
        return plan.idea
    return f"{plan.title}. {plan.summary}" if plan.title else shorten(plan.idea, _SHORT_IDEA_CHARS)


def idea(plan: Plan, most_tokens: int) -> list[str]:
    later = [f"- {d.question} {d.answer}" for d in plan.decisions] + [f"- {request}" for request in plan.requests]
    added = block("\nThe user added later, and this wins:", later)
    forms = [gist(plan, most_tokens) + added, gist(plan, 0) + added, gist(plan, 0)]
    return [f"The user's idea: {text}" for text in forms]


def beyond_the_gist(plan: Plan, most_tokens: int) -> list[str]:
    """The start of each requirement and constraint, where a summary stands in for the idea."""
    is_whole = gist(plan, most_tokens) == plan.idea
    lines = [] if is_whole else [f"- {shorten(each.text, _OPENING_CHARS)}" for each in plan.requirements]
    return [block("The user also wrote:", lines[:_MOST_OPENINGS]), ""]


def samples(plan: Plan) -> list[str]:
    """The brief's blocks of code and data, which a long idea's summary leaves out."""
    shown = [shorten(ask.text, _SHORT_IDEA_CHARS) for ask in plan.asks if ask.is_sample][:_MOST_SAMPLES]
    return [block("The user's samples:", shown), ""]


def table(entity: Entity) -> str:
    """Without the columns that only the conventions care about."""
    columns = [column for column in entity.columns if column.filled_by not in ("caller", "hash")]
    return f"{entity.table}({', '.join(column.name for column in columns)})"


def tables(entities: Sequence[Entity]) -> list[str]:
    shown = [entity for entity in entities if not entity.origin]
    return [f"Tables: {', '.join(map(table, shown))}" if shown else "", ""]


def neighbours(plan: Plan, operation: Endpoint) -> list[Entity]:
    """The tables that an operation may touch: its own, those that it names, and those linked to them."""
    near = {operation.entity, *(parameter.references for parameter in operation.inputs)} - {None}
    if not near:
        return [entity for entity in plan.tables() if not entity.origin]
    found = set(near)
    for entity in plan.tables():
        keys = {column.references for column in entity.columns if column.references and column.filled_by != "caller"}
        if entity.id in near or keys & near:
            found |= {entity.id, *keys}
    return [entity for entity in plan.tables() if entity.id in found]


def starting_values(plan: Plan, operation: Endpoint) -> str:
    """What a new record holds beyond its arguments, which an example's result may depend on."""
    lines = []
    for entity in neighbours(plan, operation):
        values = [f"{c.name}={notation.literal(c.default)}" for c in entity.columns if c.default is not None]
        lines += [f"A new {entity.name} has {', '.join(values)}."] if values else []
    return " ".join(lines)


def bare_calls(rule: Example, steps: Sequence[Step]) -> str:
    """A worked example without its outcome."""
    return "; ".join([*notation.starting_point(rule), *map(notation.call, steps)])


def worked_example(rule: Example) -> str:
    """Without status codes, which a small model takes for part of the result."""
    if not rule.steps:
        return ""
    last = rule.steps[-1]
    result = "accepted" if last.result is None else notation.literal(last.result)
    return f"{bare_calls(rule, rule.steps)} → {'refused' if last.error else result}"


def whole_plan(plan: Plan, focus: Collection[str]) -> list[list[str]]:
    """For a conversation about the plan. Each block can shrink to what serves the requirements in focus."""
    stack = ", ".join(technology.name for technology in plan.stack)
    blocks = [idea(plan, most_tokens=2000), [block("STACK", [stack]), ""]]
    sections: list[tuple[str, Sequence[Item]]] = [
        ("REQUIREMENTS", plan.requirements),
        ("COMPONENTS", plan.components),
        ("DATA", plan.entities),
        ("OPERATIONS", plan.endpoints),
        ("RULES", plan.rules),
        ("TASKS", plan.tasks),
    ]
    for heading, items in sections:
        part = [item for item in items if not {item.id, *getattr(item, "requirements", ())}.isdisjoint(focus)]
        note = f"{heading} ({len(part)} of {len(items)})"
        blocks.append([block(heading, map(line, items)), block(note, map(line, part)), ""])
    return blocks
