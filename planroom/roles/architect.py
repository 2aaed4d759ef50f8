"""The Architect chooses the stack, and gives every requirement a component."""

import re
from collections.abc import Sequence
from functools import partial

from pydantic import BaseModel

from planroom.llm.caller import read_form
from planroom.llm.schema import between, exactly, one_of, schema_of
from planroom.llm.wire import Schema
from planroom.plan.amend import rivals
from planroom.plan.checks.coverage import exclusion_broken_by, foreign_technologies, wanted_asks
from planroom.plan.model import (
    USER,
    Cardinality,
    Component,
    Entity,
    Flow,
    Interface,
    Item,
    Line,
    Plan,
    Relation,
    Requirement,
    Technology,
)
from planroom.plan.order import traces
from planroom.plan.technologies import KNOWN, LANGUAGES, family, named_in, names
from planroom.plan.tidy import tidy
from planroom.plan.words import shared, words
from planroom.roles.briefing import Upto
from planroom.roles.desk import Desk, Narrowed, Subject, in_parts, span
from planroom.roles.phrasing import phrase, phrases

# In other languages, a small model makes its libraries up.
_BEST_KNOWN_LANGUAGES = ["Python", "JavaScript"]
_CATEGORIES = {"http": ("server", "database"), "ui": ("front end", "toolkit", "database")}
_INTERFACE_CUES: list[tuple[Interface, str]] = [
    ("http", r"\b(?:(?:rest|restful|http|graphql|json|web) api|web service|microservice)\b"),
    ("cli", r"\b(?:cli|command[- ]line)\b"),
    ("ui", r"\b(?:buttons?|clicks?|text box|input field|gui|on screen|browser|web page)\b"),
]


class Choice(BaseModel):
    name: Line
    reason: Line


class Stack(BaseModel):
    stack: list[Choice]


class ComponentNote(BaseModel):
    name: Line
    responsibility: Line


class EntityNote(BaseModel):
    name: Line
    fields: list[Line]


class Parts(BaseModel):
    components: list[ComponentNote]
    entities: list[EntityNote]


class Design(BaseModel):
    interface: Interface
    language: Line
    language_reason: Line = ""
    stack: list[Choice] = []
    components: list[ComponentNote]
    entities: list[EntityNote]


class Step(BaseModel):
    sender: Line
    receiver: Line
    data: Line


class RelationNote(BaseModel):
    entity: Line
    other: Line
    kind: Cardinality


class Wiring(BaseModel):
    steps: list[Step]
    relations: list[RelationNote] = []


class Assignment(BaseModel):
    requirement: Line
    component: Line


def work(desk: Desk) -> None:
    plan = desk.plan
    if not plan.components:
        in_parts(plan.requirements, lambda part: _extend(desk, part) if plan.components else _design(desk, part))
    elif homeless := [r for r in _unassigned(plan) if not any(shared(r.text, c.gist()) for c in plan.components)]:
        in_parts(homeless, partial(_extend, desk))
    elif desk.baseline and desk.baseline.language != plan.language and not desk.mending:
        prompt = desk.prompt("architect/stack", Upto.REQUIREMENTS, (), language=plan.language)
        most = desk.depth.stack
        _add_stack(desk, desk.form("stack", prompt, Stack, {"stack": between(1, most)}, 40 * most).stack)
    keep_named_stack(plan)
    tidy(plan)
    if not plan.flows and plan.components:
        _wire(desk)
    assign_components(desk)


def _named(plan: Plan) -> list[str]:
    return [ask.text for ask in plan.asks if ask.kind == "technology"]


def _fixed_language(plan: Plan) -> str:
    """The language that the user or the existing code has settled, if any."""
    for texts in (_named(plan), plan.codebase.stack if plan.codebase else []):
        known = [each for text in texts for each in named_in(text) if each.language]
        if known:
            return min(known, key=lambda each: each.category != "language").language
    return ""


def _parts_narrowed(desk: Desk, least: int, most: int) -> Narrowed:
    depth = desk.depth
    return {
        "components": between(least * 2, min(most, depth.components)),
        "entities": between(least, min(most, depth.entities)),
        "entities.fields": between(2, depth.fields),
        **phrases(desk, {"entities.fields.": "field", "components.responsibility": "sentence"}),
    }


def _known_choices(languages: list[str], interface: str | None) -> list[str]:
    """Real technologies that suit the product, for a model that would otherwise name the language again."""
    categories = _CATEGORIES.get(interface, ("database",)) if interface else (*_CATEGORIES["ui"], "server")
    usable = {"", *map(family, languages)}
    return ["Standard library", *(k.name for k in KNOWN if k.category in categories and k.language in usable)]


def _design(desk: Desk, requirements: Sequence[Requirement]) -> None:
    plan, depth = desk.plan, desk.depth
    language = _fixed_language(plan)
    wanted = " ".join(ask.text for ask in wanted_asks(plan))
    interface = next((kind for kind, cue in _INTERFACE_CUES if re.search(cue, wanted, re.IGNORECASE)), None)
    languages = [language] if language else list(LANGUAGES) if depth.deep else _BEST_KNOWN_LANGUAGES
    narrowed = _parts_narrowed(desk, 1, depth.components) | {
        "interface": one_of([interface] if interface else []),
        "language": one_of(languages),
        "stack.name": {} if depth.deep else one_of(_known_choices(languages, interface)),
        "language_reason": None if language else phrase(desk, "sentence"),
        "stack.reason": phrase(desk, "sentence"),
        "stack": between(2 if interface == "http" else 1, depth.stack),
    }
    if plan.codebase and plan.codebase.stack:  # given the chance, a small model adds a library that nothing needs
        narrowed["stack"] = between(0, depth.stack if depth.deep else 0)
    prompt = desk.prompt("architect/design", Upto.REQUIREMENTS, [r.id for r in requirements])
    form = desk.form(
        "design", prompt, Design, narrowed, 80 + 35 * (depth.stack + depth.components) + 50 * depth.entities
    )
    plan.interface = interface or form.interface
    plan.language = language or next(
        (known.language for known in named_in(form.language) if known.language), form.language
    )
    plan.add(Technology, name=plan.language, reason="" if language else form.language_reason)
    for name in plan.codebase.stack if plan.codebase else []:
        if named_in(name)[0].category != "language":
            plan.add(Technology, name=name)
    _add_stack(desk, form.stack)
    _add_parts(plan, form)


def _extend(desk: Desk, requirements: Sequence[Requirement]) -> None:
    ids = [requirement.id for requirement in requirements]
    prompt = desk.prompt("architect/extension", Upto.DESIGN, ids, ids=span(ids))
    most = 2 if desk.depth.deep else 1
    _add_parts(
        desk.plan, desk.form(f"design for {span(ids)}", prompt, Parts, _parts_narrowed(desk, 0, most), 100 * most)
    )


def _add_stack(desk: Desk, choices: list[Choice]) -> None:
    plan = desk.plan
    named = _named(plan)
    for choice in choices:
        overrules_user = any(rivals(name, choice.name) for name in named) and not any(
            names(choice.name, n) for n in named
        )
        foreign = [
            name
            for name in foreign_technologies(plan, choice.name)
            if not (name == "JavaScript" and plan.interface == "ui")
        ]
        is_the_language = [known.name for known in named_in(choice.name)] == [plan.language] and " " not in choice.name
        ruled_out = exclusion_broken_by(plan, Technology(id="new", name=choice.name))
        second_framework = not desk.depth.deep and any(rivals(each.name, choice.name) for each in plan.stack)
        if not (overrules_user or foreign or is_the_language or ruled_out or second_framework):
            plan.add(Technology, name=choice.name, reason=choice.reason)


def _add_parts(plan: Plan, form: Design | Parts) -> None:
    for component in form.components:
        if not exclusion_broken_by(plan, Component(id="new", name=component.name)):
            plan.add(Component, name=component.name, responsibility=component.responsibility)
    for entity in form.entities:
        plan.add(Entity, name=entity.name, fields=list(dict.fromkeys(filter(None, entity.fields))))


def keep_named_stack(plan: Plan) -> None:
    for name in _named(plan):
        if not any(names(technology.name, name) for technology in plan.stack):
            plan.add(Technology, name=named_in(name)[0].name if named_in(name) else name)


def _find(items: Sequence[Component] | Sequence[Entity], said: str) -> Item | None:
    """The item that a model means by a name or an ID."""
    exact = next((item for item in items if words(item.name) == words(said)), None)
    return exact or next((item for item in items if item.id in said), None)


def _wiring_schema(desk: Desk) -> Schema:
    parties = ["User", *(component.name for component in desk.plan.components)]
    entities = [entity.name for entity in desk.plan.entities]
    narrowed: Narrowed = {
        "steps": between(2, desk.depth.flows),
        **dict.fromkeys(("steps.sender", "steps.receiver"), one_of(parties)),
        "relations": between(1, len(entities) + 1 if len(entities) > 1 else 0),
        **dict.fromkeys(("relations.entity", "relations.other"), one_of(entities)),
    }
    schema = schema_of(Wiring, narrowed)
    if desk.depth.deep:
        return schema
    # A small model links each thing to itself. So every part gets one link, from a part before it.
    data = phrase(desk, "label")
    steps = [
        schema_of(Step, {"sender": one_of(parties[:place]), "receiver": {"const": name}, "data": data})
        for place, name in enumerate(parties)
    ]
    relations = [
        schema_of(RelationNote, {"entity": one_of(entities[:place]), "other": {"const": name}})
        for place, name in enumerate(entities)
    ]
    links = {"steps": exactly(steps[1:]), "relations": exactly(relations[1:])}
    return schema | {"properties": {name: links[name] for name in schema["properties"]}}


def _wire(desk: Desk) -> None:
    plan = desk.plan
    prompt = desk.prompt(
        "architect/wiring", Upto.DESIGN, [c.id for c in plan.components], related=len(plan.entities) > 1
    )
    room = 40 * max(desk.depth.flows, len(plan.components)) + 30 * len(plan.entities)
    form = desk.ask("data flow", prompt, room, partial(read_form, Wiring), schema=_wiring_schema(desk))
    for step in form.steps:
        ends = [item.id if (item := _find(plan.components, said)) else USER for said in (step.sender, step.receiver)]
        if ends[0] != ends[1] and step.data:
            plan.add(Flow, source=ends[0], target=ends[1], data=step.data)
    for note in form.relations:
        source, target = _find(plan.entities, note.entity), _find(plan.entities, note.other)
        if source and target and (source != target or desk.depth.deep):
            plan.add(Relation, source=source.id, target=target.id, kind=note.kind)


def _unassigned(plan: Plan) -> list[Requirement]:
    links = traces(plan)
    return [requirement for requirement in plan.functional() if not links[requirement.id].components]


def _clear_home(plan: Plan, requirement: Requirement) -> Component | None:
    """The component that shares the most words with a requirement and its asks."""
    # The feature that it came from says more than its wording, which often names the whole product.
    feature = " ".join(ask.text for ask in plan.asks if ask.id in requirement.asks and ask.kind == "feature")
    scores = [
        sum(shared(requirement.text, text) + 2 * shared(feature, text) for text in (c.name, c.gist()))
        for c in plan.components
    ]
    best, runner_up = sorted([*scores, 0], reverse=True)[:2]
    return plan.components[scores.index(best)] if len(scores) == 1 or best > runner_up else None


def assign_components(desk: Desk) -> None:
    plan = desk.plan
    if not plan.components:
        return
    waiting = _unassigned(plan)
    # Shared words choose better than a small model does, and cost nothing.
    homes: dict[str, Item | None] = {} if desk.depth.deep else {r.id: _clear_home(plan, r) for r in waiting}
    narrowed: Narrowed = {"component": one_of([component.name for component in plan.components])}
    subjects = [Subject(r.id, r.text, narrowed=narrowed) for r in waiting if not homes.get(r.id)]
    for key, row in desk.rows("architect/assignment", Upto.DESIGN, subjects, Assignment, 25).items():
        homes[key] = _find(plan.components, row.component)
    for requirement in waiting:
        if isinstance(home := homes.get(requirement.id), Component):
            home.requirements.append(requirement.id)
