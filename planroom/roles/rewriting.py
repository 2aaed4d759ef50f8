"""Rewrites the prose of named items in place, for a review's findings and a user's changes."""

from collections.abc import Iterable, Mapping

from planroom.llm import briefing
from planroom.llm.budget import Prompt
from planroom.llm.forms import Text, form
from planroom.plan.checks.wording import text_fault
from planroom.plan.model import Ask, Case, File, Item, Requirement, Task
from planroom.plan.tidy import relative_path
from planroom.roles.context import Subject, TurnContext

_ITEM_TOKENS = 120


def _editable(item: Item) -> tuple[str, ...]:
    if isinstance(item, Requirement) and item.kind != "non_functional":
        return ("text",)
    return () if isinstance(item, Ask) else item.prose


def rewrite(turn: TurnContext, notes: Mapping[str, str]) -> None:
    """`notes` say, by ID, what to change. A derived item keeps its new words from then on."""
    plan = turn.plan
    known = plan.by_id()
    items = {key: known[key] for key in notes if key in known and _editable(known[key])}
    subjects = [
        Subject(
            key, key, form("Item", **dict.fromkeys(_editable(item), Text)), f"{briefing.line(item)}\n  {notes[key]}"
        )
        for key, item in items.items()
    ]

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("team/rewrite", subjects=batch)

    for key, answer in turn.each("new words", subjects, prompt, _ITEM_TOKENS).items():
        item, values = items[key], answer.model_dump()
        if any(map(text_fault, values.values())):
            continue
        if isinstance(item, File):
            new = values["path"] = relative_path(values["path"]) or item.path
            for task in plan.tasks:
                task.files = [new if path == item.path else path for path in task.files]
            for snippet in plan.snippets:
                snippet.path = new if snippet.path == item.path else snippet.path
        for name, value in values.items():
            setattr(item, name, value)
        if item.origin:
            plan.pin(key, *values)


def follow_requirements(turn: TurnContext, items: Iterable[Task | Case]) -> None:
    """Rewrites the written tasks or tests that have stayed the same while their requirement changed."""
    old = turn.baseline.by_id() if turn.baseline else {}
    changed = {r.id: r.text for r in turn.plan.requirements if r.id in old and old[r.id].gist() != r.gist()}
    notes = {
        item.id: f"Its requirement is now: {changed[key]}"
        for item in items
        for key in item.requirements
        if key in changed and not item.origin and item.id in old and item.gist() == old[item.id].gist()
    }
    rewrite(turn, notes)
