"""The one repair step. A model is given an item's present text and what is wrong, and changes only that item."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from planroom.llm import briefing
from planroom.llm.budget import estimate
from planroom.llm.fences import read_fences
from planroom.llm.forms import Text, Type, choice, either, form, some
from planroom.llm.replies import Unusable
from planroom.llm.speaker import OPTIONAL
from planroom.plan import amend
from planroom.plan.checks import spec as spec_checks
from planroom.plan.items import (
    Ask,
    CodeChange,
    Component,
    Decision,
    Declaration,
    File,
    Flow,
    Hop,
    Snippet,
    Task,
    Technology,
    Written,
)
from planroom.plan.model import Plan
from planroom.plan.technologies import names
from planroom.roles import notation
from planroom.roles.context import TurnContext
from planroom.roles.existing import changing
from planroom.roles.given.showing import require_it_kept
from planroom.roles.parts import is_known
from planroom.roles.views import APPROACH, Upto
from planroom.spec.base import Finding
from planroom.spec.source import split

PLAN_FIELDS = (APPROACH, "summary", "test_strategy")
_KEEP, _REMOVE = "keep", "remove"
_SPARE_TOKENS, _SPEC_ROUNDS, _MOST_LISTED = 150, 2, 12
_OF_A_WHOLE_SPEC = ("never-created",)


def notes_from(plan: Plan, findings: Iterable[Finding]) -> dict[str, str]:
    """By the ID of the written item behind each error, all that is wrong with it."""
    lines, notes = plan.spec.split("\n"), dict[str, list[str]]()
    for finding in findings:
        item = plan.source_of(finding.item)
        if finding.severity == "error" and (item or finding.item in PLAN_FIELDS):
            place = f"At `{lines[finding.line - 1].strip()}`: " if 0 < finding.line <= len(lines) else ""
            notes.setdefault(item.id if item else finding.item, []).append(f"{place}{finding.message} {finding.fix}")
    return {key: "\n".join(dict.fromkeys(own)) for key, own in notes.items()}


def mend(turn: TurnContext, notes: Mapping[str, str]) -> None:
    """`notes` say, by ID, what to change. Each call reads the plan as it was at first, which a server has cached."""
    reader = replace(turn, plan=turn.plan.model_copy(deep=True))
    for key, note in notes.items():
        if key in PLAN_FIELDS:
            turn.tried(lambda key=key, note=note: _mend_field(turn, reader, key, note))  # type: ignore[misc]
        elif (item := turn.plan.by_id().get(key)) and not isinstance(item, Ask):
            step: Any = _mend_declaration if isinstance(item, Declaration) else _mend_item
            turn.tried(lambda step=step, item=item, note=note: step(turn, reader, item, note))  # type: ignore[misc]


def mend_spec(turn: TurnContext, *, whole: bool = True) -> None:
    """Sends the spec's own findings back. A round that mends nothing is the last."""
    for _ in range(_SPEC_ROUNDS):
        before = turn.plan.spec
        faults = (each for each in spec_checks.faults(turn.plan) if whole or each.rule not in _OF_A_WHOLE_SPEC)
        mend(turn, notes_from(turn.plan, faults))
        if turn.plan.spec == before:
            return


def _errors(plan: Plan) -> list[Finding]:
    return [each for each in spec_checks.faults(plan) if each.severity == "error" and each.rule not in _OF_A_WHOLE_SPEC]


def fresh_errors(before: Plan, after: Plan, text: str) -> list[Finding]:
    """The errors that the declarations in `text` have brought in."""
    own = {each.id for each in after.declarations() if each.text in text}
    known = {(each.rule, each.message) for each in _errors(before)}
    fresh = (each for each in _errors(after) if (each.rule, each.message) not in known)
    return [each for each in fresh if (source := after.source_of(each.item)) and source.id in own]


def _without_copies(plan: Plan, item: Declaration, note: str, code: str) -> str:
    """A smaller model goes on to write out the rest of the spec, with slips, and with classes that nothing uses.

    A fix may lie in a shorthand.
    """
    others = {each.name for each in plan.declarations()} - {item.name}
    pieces = [
        each for each in split(code) if each.name not in others or each.kind == "shorthand" or names(note, each.name)
    ]
    fresh = {each.name: each.kind for each in pieces if each.name not in others}
    # Under a new name, a class stands only for a class.
    if code and item.name not in fresh and (not fresh or ("class" in fresh.values()) != (item.kind == "class")):
        raise Unusable(f"it left out {item.name}")
    beside = [each for each in pieces if item.name in fresh and each.name != item.name and each.kind == "class"]
    needed = " ".join([note, *(each.text for each in pieces if each not in beside)])
    return "\n\n".join(each.text for each in pieces if each not in beside or names(needed, each.name))


def _mend_declaration(turn: TurnContext, _: TurnContext, item: Declaration, note: str) -> None:
    plan = turn.plan
    text = "\n\n".join(each.text for each in plan.declarations() if each.name == item.name)
    example = notation.tests_example_for(plan) if item.kind == "test" else ""
    focus = [item.id, *item.requirements]
    prompt = notation.prompt(turn, "team/mend declaration", Upto.SPEC, example, focus, text=text, note=note)
    if not turn.profile.reads_the_notation:
        spec = "\n\n".join(each.text for each in plan.declarations() if each.kind not in ("test", "docstring"))
        about = notation.prompt(turn, "team/mend declaration", Upto.IDEA, example, focus, text=text, note=note)
        asked = notation.instruction(turn, "architect/data", stubs=False)
        prompt = replace(about, earlier=[(asked, notation.fenced(spec))])

    def changed(reply: str) -> Plan:
        trial = plan.model_copy(deep=True)
        code = notation.declarations_in(reply)
        code = code if turn.profile.reads_the_notation else _without_copies(plan, item, note, code)
        if new := require_it_kept(plan, code):
            trial.declare(new, instead_of=item.name)
            amend.forget_lost_operations(trial)
        elif _REMOVE in reply.lower():
            amend.remove(trial, {item.id})
        fresh = fresh_errors(plan, trial, new)
        if fresh and len(_errors(trial)) >= len(_errors(plan)):
            raise Unusable(f"{fresh[0].message} {fresh[0].fix}".rstrip("."))
        return trial

    tokens = estimate(text) + _SPARE_TOKENS
    vars(plan).update(vars(turn.ask(f"repair of {item.id}", prompt, tokens, changed, **notation.options(turn))))


def _mend_field(turn: TurnContext, reader: TurnContext, name: str, note: str) -> None:
    text = getattr(turn.plan, name)
    prompt = reader.about_plan("team/mend text", Upto.TASKS, name=name, text=text, note=note)
    said = turn.form(
        f"repair of the {name}", prompt, form("Text", text=Text), estimate(text) + _SPARE_TOKENS, **OPTIONAL
    )
    setattr(turn.plan, name, said.text)


def _fields(item: Written) -> dict[str, Type]:
    """What a model may write of an item. Only its first field must have words."""
    fields: dict[str, Type] = {name: str if place else Text for place, name in enumerate(item.prose)}
    lists = {Component: "talks_to", Task: "files"}
    if name := lists.get(type(item)):
        fields[name] = some(Text, 0, _MOST_LISTED)
    if isinstance(item, Flow):
        fields["steps"] = some(Hop, 1, _MOST_LISTED)
    return fields


def _mend_item(turn: TurnContext, reader: TurnContext, item: Written, note: str) -> None:
    if isinstance(item, Snippet):
        return _mend_snippet(turn, reader, item, note)
    if isinstance(item, CodeChange):
        return changing.mend(turn, item, note)
    fields = _fields(item)
    text = item.model_dump_json(include=set(fields))
    reply = form("Repair", item=either(form("Item", **fields), choice([_KEEP, _REMOVE])))
    focus = [item.id, *getattr(item, "requirements", ())]
    prompt = reader.about_plan("team/mend item", Upto.TASKS, focus=focus, id=item.id, text=text, note=note)
    said = turn.form(f"repair of {item.id}", prompt, reply, estimate(text) + _SPARE_TOKENS, **OPTIONAL).item
    if said == _REMOVE or _is_there_already(turn.plan, item, said):
        amend.remove(turn.plan, {item.id})
    elif said != _KEEP:
        # A small model also gives those two words as a field's text.
        fresh = {name: each for name, each in said.model_dump().items() if str(each).lower() not in (_KEEP, _REMOVE)}
        _rewrite(turn, item, fresh)
    return None


def _is_there_already(plan: Plan, item: Written, said: Any) -> bool:
    """To be rid of a technology or a decision, a model may write another one in its place."""
    if said == _KEEP or not isinstance(item, Technology | Decision):
        return False
    others, field = (plan.stack, "name") if isinstance(item, Technology) else (plan.decisions, "answer")
    return any(each.id != item.id and getattr(each, field) == getattr(said, field) for each in others)


def _rewrite(turn: TurnContext, item: Written, values: dict[str, Any]) -> None:
    new = type(item).model_validate(item.model_dump() | values | {"origin": ""})
    if isinstance(item, File) and isinstance(new, File):
        amend.move_file(turn.plan, item.path, new.path)
    if isinstance(item, Technology) and isinstance(new, Technology) and new.name != item.name:
        new.verified = is_known(turn, new.name)
    vars(item).update(vars(new))


def _mend_snippet(turn: TurnContext, reader: TurnContext, snippet: Snippet, note: str) -> None:
    prompt = reader.about_plan("team/mend snippet", Upto.TASKS, focus=[snippet.task], snippet=snippet, note=note)
    tokens = estimate(snippet.code) + _SPARE_TOKENS
    fences = turn.ask(f"repair of {snippet.id}", prompt, tokens, read_fences, **OPTIONAL)
    if fences:
        snippet.code = fences[0].code
    else:
        turn.plan.drop({snippet.id})


def follow(turn: TurnContext, before: Plan, why: str = "") -> None:
    """Mends what is unchanged, though a requirement or decision that it serves, or a name that it uses, is not."""
    plan, old, notes = turn.plan, before.by_id(), dict[str, list[str]]()
    now = plan.by_id()
    unchanged = [each for key, each in now.items() if key in old and each.texts() == old[key].texts()]
    followers = [each for each in unchanged if not isinstance(each, Ask)]
    for item in (*before.requirements, *before.decisions):
        if item.id in now and now[item.id].texts() != item.texts():
            note = f'{item.id} was "{briefing.text_of(item)}", and is now "{briefing.text_of(now[item.id])}"'
            for each in followers:
                if item.id in (*getattr(each, "requirements", ()), *getattr(each, "decisions", ())):
                    notes.setdefault(each.id, []).append(note)
    named: list[Technology | Component] = [*before.stack, *before.components]
    still = {each.name for each in (*plan.stack, *plan.components)}  # type: ignore[attr-defined]
    for gone in (each for each in named if each.name not in still):
        instead = getattr(now.get(gone.id), "name", "")
        note = f"{gone.name} has been replaced by {instead}." if instead else f"{gone.name} is no longer in the plan."
        users = [each.id for each in followers if names(each.gist(), gone.name)]
        users += [name for name in PLAN_FIELDS if names(getattr(plan, name), gone.name)]
        for key in users:
            notes.setdefault(key, []).append(note)
    mend(turn, {key: "\n".join(filter(None, [*own, why])) for key, own in notes.items()})
