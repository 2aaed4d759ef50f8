"""The parts of a change request that code can carry out: dropping a feature and switching a technology."""

import re

from planroom.plan.checks.coverage import foreign_technologies
from planroom.plan.model import Ask, Case, Component, Endpoint, Entity, Item, Plan, Requirement, Task, Technology
from planroom.plan.technologies import family, name_pattern, named_in, names
from planroom.plan.words import affirms, mentions, terms


def ids_in(plan: Plan, text: str) -> list[str]:
    known = plan.by_id()
    return [word for word in dict.fromkeys(re.findall(r"[A-Z]+-?\d+", text.upper())) if word in known]


def items_about(plan: Plan, subject: str) -> set[str]:
    """The items that exist only for the subject."""
    # An ask that is little more than the subject takes all of its requirements with it.
    asks = {
        a.id
        for a in plan.asks
        if a.kind != "goal" and mentions(a.text, subject) and len(terms(a.text) - terms(subject)) <= 2
    }
    found = {r.id for r in plan.requirements if affirms(r.text, subject) or (r.asks and asks.issuperset(r.asks))}
    written: list[Component | Entity | Endpoint | Technology] = [
        *plan.components,
        *plan.entities,
        *plan.endpoints,
        *plan.stack,
    ]
    # Derived items and typed operations go when their requirements do.
    parts = [
        part for part in written if not (part.origin or getattr(part, "operation", "") or getattr(part, "table", ""))
    ]
    named = [(part.id, part.name) for part in parts]
    named += (
        [(f.id, f.path) for f in plan.files if not f.origin]
        + [(f.id, f.data) for f in plan.flows if not f.origin]
        + [(note.id, note.gist()) for note in (*plan.risks, *plan.suggestions)]
    )
    return found | {item_id for item_id, name in named if mentions(name, subject)}


def remove(plan: Plan, ids: set[str], subject: str = "") -> None:
    """Drops items, and with them whatever served only those."""
    gone = set(ids)
    serving: list[Component | Task | Case] = [*plan.components, *plan.tasks, *plan.tests]
    gone |= {item.id for item in serving if item.requirements and gone.issuperset(item.requirements)}
    reached = {ask for requirement in plan.requirements if requirement.id not in gone for ask in requirement.asks}
    gone |= {ask for r in plan.requirements if r.id in gone for ask in r.asks} - reached
    used = {path for task in plan.tasks if task.id not in gone and task.requirements for path in task.files}
    gone |= {file.id for file in plan.files if file.component in gone and file.path not in used}
    paths = {file.path for file in plan.files if file.id in gone}
    gone |= {snippet.id for snippet in plan.snippets if snippet.path in paths}
    needs = {task.id: task.depends_on for task in plan.tasks}
    for task in plan.tasks:
        task.files = [path for path in task.files if path not in paths]
        task.depends_on = _surviving(task.depends_on, needs, gone)
    plan.drop(gone)
    if subject:
        plan.test_strategy = "" if affirms(plan.test_strategy, subject) else plan.test_strategy
        for field in ("assumptions", "open_questions", "acceptance"):
            setattr(plan, field, [line for line in getattr(plan, field) if not affirms(line, subject)])


def _surviving(wanted: list[str], needs: dict[str, list[str]], gone: set[str]) -> list[str]:
    """Dependencies, with each dropped task replaced by its own."""
    pending, seen = list(wanted), list[str]()
    while pending:
        if (task_id := pending.pop(0)) not in seen:
            seen.append(task_id)
            pending += needs.get(task_id, []) if task_id in gone else []
    return [task_id for task_id in seen if task_id not in gone]


def rivals(name: str, text: str) -> list[str]:
    """The technologies in `text` that do the same job as `name`."""
    chosen = named_in(name)[:1]
    return [k.name for c in chosen for k in named_in(text) if c.category and k.category == c.category and k != c]


def _reword(item: Item, old: str, new: str) -> None:
    for field in item.prose:
        if field != "path":
            setattr(item, field, name_pattern(old).sub(new, getattr(item, field)))


def switch_technology(plan: Plan, name: str) -> None:
    """Puts a technology in the place of its rivals, in the stack and wherever the text names them."""
    known = named_in(name)[0]
    overruled = [ask for ask in plan.asks if ask.kind == "technology" and rivals(name, ask.text)]
    replaced = rivals(name, ", ".join([*(t.name for t in plan.stack), *(ask.text for ask in overruled)]))
    remove(plan, {r.id for r in plan.requirements if {ask.id for ask in overruled} & set(r.asks)})
    for technology in plan.stack:
        if rivals(name, technology.name):
            technology.name, technology.reason = known.name, ""  # the old reason was for the old choice
            technology.origin = ""
    for old in replaced:
        plan.drop({snippet.id for snippet in plan.snippets if old.lower() in snippet.code.lower()})
        plan.summary = name_pattern(old).sub(known.name, plan.summary)
        plan.assumptions = [line for line in plan.assumptions if not names(line, old)]
        for item in plan.items():
            if not isinstance(item, Ask) and not (isinstance(item, Requirement) and item.kind == "constraint"):
                _reword(item, old, known.name)
    switches = known.category == "language" or (
        known.category in ("server", "runtime") and family(known.language) != family(plan.language)
    )
    if plan.language and switches and known.language != plan.language:
        _switch_language(plan, known.language)


def _switch_language(plan: Plan, language: str) -> None:
    plan.language, plan.test_tools, plan.layout = language, [], {}
    setup = {task.id for task in plan.tasks if not task.requirements and not task.origin}
    foreign = {technology.id for technology in plan.stack if foreign_technologies(plan, technology.name)}
    remove(plan, setup | foreign | {file.id for file in plan.files if not file.origin})
    if not any(names(technology.name, language) for technology in plan.stack):
        plan.add(Technology, name=language)
