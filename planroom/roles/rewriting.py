"""Patches named items in place. It serves a hand-off's faults, a review's findings and a user's changes."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from pydantic import create_model

from planroom.llm.schema import between
from planroom.plan.checks import Stage, errors
from planroom.plan.model import SECTIONS, Ask, Case, Entity, File, Finding, Item, Line, Plan, Requirement, Snippet, Task
from planroom.plan.tidy import relative_path
from planroom.roles import briefing, developer, snippets
from planroom.roles.briefing import Upto
from planroom.roles.desk import Desk, Narrowed, Subject
from planroom.roles.phrasing import phrases

# A gap is filled, not rewritten; and these are the user's to change.
_GAPS = ("no-component", "no-task", "no-test", "ask-missing", "stack-dropped")


def notes_from(findings: Iterable[Finding]) -> dict[str, str]:
    notes: dict[str, str] = defaultdict(str)
    for finding in findings:
        if finding.rule not in _GAPS:
            notes[finding.item] = f"{notes[finding.item]} {finding.message} {finding.fix}".strip()
    return dict(notes)


def _editable(item: Item, plan: Plan) -> tuple[str, ...]:
    if isinstance(item, Requirement) and item.kind != "non_functional":
        return ("text",)
    extra = {Entity: ("fields",), File: ("change",) if plan.codebase else ()}.get(type(item), ())
    return () if isinstance(item, Ask) else item.prose + extra


def _subject(desk: Desk, item: Item, note: str, *, by_user: bool) -> Subject:
    linked = item.requirements if isinstance(item, Task | Case) else []
    about = next((r.text for r in desk.plan.requirements if r.id in linked), item.id)
    narrowed: Narrowed = phrases(desk, {name: name for name in ("verify", "title", "detail", "action", "expected")})
    if isinstance(item, File):
        narrowed["path"] = {**developer.path_pattern(desk)}
    elif isinstance(item, Entity):
        narrowed["fields"] = between(1, max(desk.depth.fields, len(item.fields) + 2))
    # Shown its own faulty text, a small model copies it.
    afresh = linked and not by_user and not desk.depth.deep
    shown = (
        f"{item.id}, the {'test' if isinstance(item, Case) else 'task'} for: {about}" if afresh else briefing.line(item)
    )
    return Subject(item.id, about, f"{shown}\n  Problem: {note}", linked, narrowed)


def rewrite(desk: Desk, notes: dict[str, str], *, by_user: bool = False) -> None:
    """Rewrites each item as its note asks. A version that fails more checks than the old one is thrown away."""
    plan = desk.plan
    known = plan.by_id()
    own_words = set() if by_user else {ask.text for ask in plan.asks}
    named = [known[key] for key in notes if key in known and getattr(known[key], "text", None) not in own_words]
    if not named:
        return
    before = plan.model_copy(deep=True)
    groups: dict[tuple[type[Item], tuple[str, ...]], list[Item]] = defaultdict(list)
    for item in named:
        if isinstance(item, Snippet):
            if isinstance(task := known.get(item.task), Task):
                item.code = snippets.write(desk, task, item.path, notes[item.id]) or item.code
        elif fields := _editable(item, plan):
            groups[type(item), fields].append(item)
    for (item_type, fields), items in groups.items():
        definitions: dict[str, Any] = {
            name: (item_type.model_fields[name].rebuild_annotation(), ...) for name in fields
        }
        row = create_model("Rewrite", about=(Line, ...), **definitions)
        subjects = [_subject(desk, item, notes[item.id], by_user=by_user) for item in items]
        upto = Upto.REQUIREMENTS if item_type is Requirement else Upto.INTERFACE
        for key, answer in desk.rows("team/rewrite", upto, subjects, row, 140 if desk.depth.deep else 80).items():
            _update(plan, known[key], {name: getattr(answer, name) for name in fields})
    _undo_harm(plan, before, named)


def _update(plan: Plan, item: Item, values: dict[str, Any]) -> None:
    if isinstance(item, File):
        new = values["path"] = relative_path(values["path"]) or item.path
        for task in plan.tasks:
            task.files = [new if path == item.path else path for path in task.files]
        for snippet in plan.snippets:
            snippet.path = new if snippet.path == item.path else snippet.path
    for name, value in values.items():
        setattr(item, name, value)


def _undo_harm(plan: Plan, before: Plan, items: list[Item]) -> None:
    faults_before, faults_now = (
        Counter(finding.item for finding in errors(p, Stage.IMPLEMENTATION)) for p in (before, plan)
    )
    for item in items:
        if faults_now[item.id] > faults_before[item.id]:
            old = next(each for each in getattr(before, SECTIONS[type(item)]) if each.id == item.id)
            _update(plan, item, dict(old))


def outdated(plan: Plan, baseline: Plan | None, items: Iterable[Task | Case]) -> dict[str, str]:
    """Notes for the items that have stayed the same while their requirement changed."""
    old = baseline.by_id() if baseline else {}
    changed = {r.id: r.text for r in plan.requirements if r.id in old and old[r.id].gist() != r.gist()}
    return {
        item.id: f"Its requirement is now: {changed[key]}"
        for item in items
        for key in item.requirements
        if key in changed and item.id in old and item.gist() == old[item.id].gist()
    }
