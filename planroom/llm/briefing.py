"""The plan as the models read it. Each block lists its forms, from the fullest to the barest."""

from collections.abc import Collection, Iterable, Sequence

from planroom.llm.budget import estimate
from planroom.plan.items import Component, Decision, Declaration, File, Flow, Requirement, Snippet, Task, Written
from planroom.plan.model import Plan
from planroom.text import shorten

_SHORT_IDEA_CHARS, _MOST_SAMPLES = 600, 3


def text_of(item: Written) -> str:
    match item:
        case Requirement():
            return item.text
        case Component():
            place = f" ({item.runs_on})" if item.runs_on else ""
            return f"{item.name}{place}: {item.responsibility}" + (
                f" Talks to {', '.join(item.talks_to)}." if item.talks_to else ""
            )
        case Flow():
            return f"{item.name}: {'; '.join(item.texts()[1:])}"
        case Decision():
            return f"{item.question} {item.answer}"
        case File():
            return item.path
        case Task():
            return f"{item.title}: {item.detail}"
        case Snippet():
            return f"{item.path}\n{item.code.rstrip()}"
        case Declaration():
            return item.text
    return ": ".join(item.texts())


def line(item: Written) -> str:
    return f"{item.id} {text_of(item)}"


def block(heading: str, lines: Iterable[str]) -> str:
    text = "\n".join(lines)
    return f"{heading}\n{text}" if text else ""


def gist(plan: Plan, most_tokens: int) -> str:
    """The idea if it is short enough, and else its summary."""
    if estimate(plan.idea) <= most_tokens:
        return plan.idea
    return f"{plan.title}. {plan.summary}" if plan.title else shorten(plan.idea, _SHORT_IDEA_CHARS)


def idea(plan: Plan, most_tokens: int) -> list[str]:
    later = [f"- {d.question} {d.answer}" for d in plan.decisions if d.by == "user"] + [
        f"- {request}" for request in plan.requests
    ]
    added = block("\nThe user added later, and this wins:", later)
    forms = [gist(plan, most_tokens) + added, gist(plan, 0) + added, gist(plan, 0)]
    return [f"The user's idea: {text}" for text in forms]


def samples(plan: Plan) -> list[str]:
    """The brief's blocks of code and data, which a long idea's summary leaves out."""
    shown = [shorten(ask.text, _SHORT_IDEA_CHARS) for ask in plan.asks if ask.is_sample][:_MOST_SAMPLES]
    return [block("The user's samples:", shown), ""]


def whole_plan(plan: Plan, focus: Collection[str]) -> list[list[str]]:
    """For a conversation about the plan. Each block can shrink to what serves the requirements in focus."""
    stack = ", ".join(technology.name for technology in plan.stack)
    blocks = [idea(plan, most_tokens=2000), [block("APPROACH", [plan.approach]), ""], [block("STACK", [stack]), ""]]
    sections: list[tuple[str, Sequence[Written]]] = [
        ("REQUIREMENTS", plan.requirements),
        ("PARTS", plan.components),
        ("DECISIONS", plan.decisions),
        ("SPEC", [each for each in plan.declarations() if each.kind not in ("docstring", "test")]),
        ("TASKS", plan.tasks),
    ]
    sections += [("CHANGES", [*plan.code_changes, *plan.carryovers])] if plan.code_changes else []
    for heading, items in sections:
        part = [item for item in items if not {item.id, *getattr(item, "requirements", ())}.isdisjoint(focus)]
        note = f"{heading} ({len(part)} of {len(items)})"
        blocks.append([block(heading, map(line, items)), block(note, map(line, part)), ""])
    return blocks
