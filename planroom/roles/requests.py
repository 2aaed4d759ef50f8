"""Carries out what the user asks for after the idea: an answer, a comment, or a change to a finished plan."""

import re

from planroom.llm.forms import Text, choice, form
from planroom.plan.amend import ids_in, items_about, remove, switch_technology
from planroom.plan.asks import Piece, excluded_subject, split_idea
from planroom.plan.model import Ask, Decision, Item, Plan, Requirement, Rule, Snippet
from planroom.plan.tidy import tidy
from planroom.plan.words import affirms, mentions, shared
from planroom.roles import briefing, pm
from planroom.roles.context import TurnContext, as_is
from planroom.roles.rewriting import rewrite

_ADDITION = re.compile(r"(?:add|include|support|allow|let|also)\b", re.IGNORECASE)
_CANDIDATES = 6


def record_answer(plan: Plan, suggested: Decision, typed: str) -> None:
    """A suggestion that the user let stand is an assumption. Their own answer binds the team."""
    plan.decisions.append(Decision(question=suggested.question, answer=typed or suggested.answer))
    if not typed:
        plan.assumptions.append(f"{suggested.question} {suggested.answer}")
        return
    pieces = [piece for piece in split_idea(typed) if piece.kind in ("technology", "exclusion")]
    for piece in pieces or [Piece(f"{suggested.question} {typed}", "constraint")]:
        plan.add(Ask, text=piece.text, kind=piece.kind)


def carry_out(turn: TurnContext, request: str) -> None:
    plan = turn.plan
    plan.requests.append(request)
    for piece in split_idea(request, is_change=True):
        if piece.kind == "technology":
            switch_technology(plan, piece.text)
            if not any(ask.kind == "technology" and ask.text == piece.text for ask in plan.asks):
                plan.add(Ask, text=piece.text, kind="technology")
        elif piece.kind == "exclusion":
            _rule_out(turn, piece.text)
        else:
            _change_or_add(turn, piece)
    tidy(plan)
    pm.cover_asks(turn)


def _is_typed(item: Item) -> bool:
    return isinstance(item, Rule) or bool(getattr(item, "operation", "") or getattr(item, "columns", ""))


def _is_written(item: Item) -> bool:
    """Whether its words can be changed as prose, with nothing else following from them but a new design."""
    return not (item.origin or _is_typed(item) or isinstance(item, Ask | Snippet))


def _source_of(plan: Plan, item_id: str) -> list[str]:
    """A typed item is changed through the requirement that it serves."""
    item = plan.by_id()[item_id]
    if not _is_typed(item):
        return [item_id]
    users = [operation for operation in plan.operations() if operation.entity == item_id]
    return list(getattr(users[0] if users else item, "requirements", []))[:1]


def _locate(turn: TurnContext, request: str, *, removal: bool) -> list[str]:
    """The items that a request is about: by their IDs, or the model's choice among those with the same words."""
    plan = turn.plan
    if named := ids_in(plan, request):
        return list(dict.fromkeys(key for item_id in named for key in _source_of(plan, item_id)))
    items = [item for item in plan.items() if _is_written(item) and shared(item.gist(), request)]
    candidates = sorted(items, key=lambda item: -shared(item.gist(), request))[:_CANDIDATES]
    if not candidates:
        return []
    prompt = turn.prompt("team/locate", request=request, lines=[*map(briefing.line, candidates)], removal=removal)
    reply_type = form("Target", item=choice([*(item.id for item in candidates), "none"]))
    return ids_in(plan, turn.form("target of the change", prompt, reply_type, 30, as_is, shows_example=False).item)


def _rule_out(turn: TurnContext, request: str) -> None:
    plan, subject = turn.plan, excluded_subject(request)
    if named := ids_in(plan, request):
        # A derived item would only come back, so what goes is the requirement that it exists for.
        tasks = [task for task in plan.tasks if task.id in named and task.origin]
        remove(plan, {*named, *(key for task in tasks for key in task.requirements)})
        return
    if found := items_about(plan, subject):
        remove(plan, found, subject)
    elif located := _locate(turn, request, removal=True):
        rewrite(turn, dict.fromkeys(located, f"The user asks: {request}"))  # only a part of the item is to go
    plan.add(Ask, text=request, kind="exclusion")
    if affirms(plan.summary, subject):
        tidy(plan)
        plan.summary = ""
        needs = briefing.block("Requirements:", (f"- {requirement.text}" for requirement in plan.functional()[:12]))
        prompt = turn.prompt("team/summary", [needs], with_idea=False)
        reply_type = form("Summary", summary=Text)
        plan.summary = turn.form("new summary", prompt, reply_type, 100, as_is, shows_example=False).summary


def _change_or_add(turn: TurnContext, piece: Piece) -> None:
    plan = turn.plan
    is_addition = _ADDITION.match(piece.text) and not ids_in(plan, piece.text)
    targets = [] if is_addition else _locate(turn, piece.text, removal=False)
    before = {key: plan.by_id()[key].model_copy(deep=True) for key in targets}
    rewrite(turn, dict.fromkeys(targets, f"The user asks: {piece.text}"))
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
