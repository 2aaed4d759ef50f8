"""Carries out what the user asks for after the idea: an answer, a comment, or a change to a finished plan."""

import re

from pydantic import BaseModel

from planroom.llm.schema import one_of
from planroom.plan.amend import ids_in, items_about, remove, switch_technology
from planroom.plan.asks import Piece, excluded_subject, split_idea
from planroom.plan.model import Ask, Decision, Line, Plan, Requirement, Snippet
from planroom.plan.tidy import tidy
from planroom.plan.words import affirms, mentions, shared
from planroom.roles import briefing, pm
from planroom.roles.briefing import Upto
from planroom.roles.desk import Desk, Narrowed
from planroom.roles.rewriting import rewrite

_ADDITION = re.compile(r"(?:add|include|support|allow|let|also)\b", re.IGNORECASE)
_CANDIDATES = 6


class Target(BaseModel):
    item: Line


class Summary(BaseModel):
    summary: Line


def record_answer(plan: Plan, suggested: Decision, typed: str) -> None:
    """A suggestion that the user let stand is an assumption. Their own answer binds the team."""
    plan.decisions.append(Decision(question=suggested.question, answer=typed or suggested.answer))
    if not typed:
        plan.assumptions.append(f"{suggested.question} {suggested.answer}")
        return
    pieces = [piece for piece in split_idea(typed) if piece.kind in ("technology", "exclusion")]
    for piece in pieces or [Piece(f"{suggested.question} {typed}", "constraint")]:
        plan.add(Ask, text=piece.text, kind=piece.kind)


def carry_out(desk: Desk, request: str) -> None:
    plan = desk.plan
    plan.requests.append(request)
    for piece in split_idea(request, is_change=True):
        if piece.kind == "technology":
            switch_technology(plan, piece.text)
            if not any(ask.kind == "technology" and ask.text == piece.text for ask in plan.asks):
                plan.add(Ask, text=piece.text, kind="technology")
        elif piece.kind == "exclusion":
            _rule_out(desk, piece.text)
        else:
            _change_or_add(desk, piece)
    tidy(plan)
    pm.cover_asks(desk)


def _locate(desk: Desk, request: str, *, removal: bool) -> list[str]:
    """The items that a request is about: by their IDs, or the model's choice among those with the same words."""
    plan = desk.plan
    if named := ids_in(plan, request):
        return named
    items = [item for item in plan.items() if not isinstance(item, Ask | Snippet) and shared(item.gist(), request)]
    candidates = sorted(items, key=lambda item: -shared(item.gist(), request))[:_CANDIDATES]
    if removal and not candidates:  # perhaps the user has other words for a feature
        candidates = [*plan.functional()[:30]]
    if not candidates:
        return []
    prompt = desk.prompt(
        "team/locate", Upto.IDEA, (), request=request, lines=[*map(briefing.line, candidates)], removal=removal
    )
    narrowed: Narrowed = {"item": one_of([*(item.id for item in candidates), "none"])}
    return ids_in(plan, desk.form("finding what to change", prompt, Target, narrowed, 30).item)


def _rule_out(desk: Desk, request: str) -> None:
    plan, subject = desk.plan, excluded_subject(request)
    if named := ids_in(plan, request):
        remove(plan, set(named))
        return
    if found := items_about(plan, subject):
        remove(plan, found, subject)
    elif located := _locate(desk, request, removal=True):
        # Words in common mean that only a part of the item is to go.
        if shared(plan.by_id()[located[0]].gist(), subject):
            rewrite(desk, dict.fromkeys(located, f"The user asks: {request}"), by_user=True)
        elif desk.depth.deep:  # a small model's guess is no ground for deleting work
            remove(plan, set(located))
    plan.add(Ask, text=request, kind="exclusion")
    if affirms(plan.summary, subject):
        tidy(plan)
        plan.summary = ""
        prompt = desk.prompt("team/summary", Upto.REQUIREMENTS, [r.id for r in plan.functional()[:12]])
        plan.summary = desk.form("summary", prompt, Summary, {}, 100).summary


def _change_or_add(desk: Desk, piece: Piece) -> None:
    plan = desk.plan
    is_addition = _ADDITION.match(piece.text) and not ids_in(plan, piece.text)
    targets = [] if is_addition else _locate(desk, piece.text, removal=False)
    before = {key: plan.by_id()[key].model_copy(deep=True) for key in targets}
    rewrite(desk, dict.fromkeys(targets, f"The user asks: {piece.text}"), by_user=True)
    changed = [item for key in targets if (item := plan.by_id()[key]) != before[key]]
    requirements = [item for item in changed if isinstance(item, Requirement)]
    if changed and not requirements:
        return
    # What the user asks for now overrules what they ruled out before.
    overruled = {
        a.id: excluded_subject(a.text)
        for a in plan.asks
        if a.kind == "exclusion" and mentions(piece.text, excluded_subject(a.text))
    }
    plan.drop(set(overruled))
    plan.out_of_scope = [entry for entry in plan.out_of_scope if entry not in overruled.values()]
    # A change that the model failed to make still binds the plan, as a constraint.
    kind = "constraint" if targets and not changed else piece.kind
    ask = plan.add(Ask, text=piece.text, kind=kind, optional=piece.optional)
    for requirement in requirements:
        requirement.asks.append(ask.id)
