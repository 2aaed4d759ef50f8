"""The PM turns asks into requirements, and names what is still open."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from planroom.llm import briefing
from planroom.llm.forms import Text, form, some, steered
from planroom.llm.speaker import OPTIONAL
from planroom.plan.checks.coverage import wanted_asks
from planroom.plan.items import Ask, Requirement
from planroom.plan.model import Plan
from planroom.roles import wishes
from planroom.roles.context import TurnContext
from planroom.roles.views import Upto

_NOTE_TOKENS, _SUMMARY_TOKENS = 55, 80
_OPENING_QUESTIONS, _FEATURES_SUMMED_UP = 3, 12
_KINDS = {"feature": "functional", "rule": "functional", "quality": "non_functional"}
_PROSE = steered(r'^[^{"\\\n][^"\\\n]*$')  # or a tiny model writes JSON inside the text, until it is cut off
_NUMBER = re.compile(r"(?<!\(#)(?<!\d)\d+")  # "(#123)" only refers to a ticket


class OpeningQuestion(NamedTuple):
    question: str
    answer: str


def questions(turn: TurnContext) -> list[OpeningQuestion]:
    """For --interactive: a few questions, each with its suggested answer."""
    reply = form("Questions", questions=some(form("Question", question=Text, assumed=Text), 0, _OPENING_QUESTIONS))
    prompt = turn.about_plan("pm/questions", Upto.IDEA)
    asked = turn.form("opening questions", prompt, reply, _NOTE_TOKENS * _OPENING_QUESTIONS).questions
    return [OpeningQuestion(*pair) for pair in {each.question: each.assumed for each in asked}.items()]


def reply(turn: TurnContext) -> None:
    cover_asks(turn)
    if not turn.plan.title:
        _outline(turn)
    elif turn.baseline and _outdates_summary(turn.baseline, turn.plan):
        turn.tried(lambda: _summarise_again(turn))


def cover_asks(turn: TurnContext) -> None:
    """Writes the requirements of each wanted ask that has none."""
    plan = turn.plan
    reached = {ask for requirement in plan.requirements for ask in requirement.asks}
    waiting = [a for a in wanted_asks(plan) if a.id not in reached and a.kind not in ("goal", "technology")]
    unread = [ask for ask in waiting if ask.kind != "constraint" and not ask.is_sample]
    readings = wishes.read(turn, unread)
    for ask in waiting:
        if ask in unread:
            _add_reading(plan, ask, readings.get(ask.id))
        else:
            _require(plan, ask, ask.text, kind="constraint")
    if waiting and not plan.functional():  # nobody asks for a plan of nothing, so the opening has been misread
        waiting[0].kind, waiting[0].fate = "feature", "wanted"
        plan.add(Requirement, text=waiting[0].text, asks=[waiting[0].id])


def _add_reading(plan: Plan, ask: Ask, reading: Sequence[wishes.Wish] | None) -> None:
    """Where the reading has lost the ask, or one of its numbers, the user's own words stand as well."""
    if reading == [] and ask.kind == "unsorted":
        ask.kind, ask.fate = "background", "context"
        return
    for text, label, verify in reading or ():
        _require(plan, ask, text, kind=_KINDS.get(label, "constraint"), is_rule=label == "rule", verify=verify)
    kept = {number for wish in reading or () for number in _NUMBER.findall(wish.text)}
    if not reading:
        _require(plan, ask, ask.text)
    elif not kept.issuperset(_NUMBER.findall(ask.text)):
        is_built = any(wish.label in ("feature", "rule") for wish in reading)
        _require(plan, ask, ask.text, is_rule=is_built, kind="functional" if is_built else "constraint")
    ask.kind = "feature" if ask.kind == "unsorted" else ask.kind


def _require(plan: Plan, ask: Ask, text: str, **fields: Any) -> None:
    """Adds a requirement, unless it is there already."""
    twin = next((r for r in plan.requirements if r.text.casefold() == text.casefold()), None)
    if not twin:
        plan.add(Requirement, text=text, priority=ask.priority, asks=[ask.id], **fields)
    elif ask.id not in twin.asks:
        twin.asks.append(ask.id)


def _outdates_summary(before: Plan, after: Plan) -> bool:
    kept = after.by_id()
    is_lost = any(requirement.id not in kept for requirement in before.functional())
    return before.summary == after.summary and (is_lost or before.interface != after.interface)


def _summarise_again(turn: TurnContext) -> None:
    """The old summary stays out of view, since a small model copies it."""
    plan = turn.plan
    features = briefing.block("Requirements:", (f"- {each.text}" for each in plan.functional()[:_FEATURES_SUMMED_UP]))
    prompt = turn.prompt("pm/summary", [features])
    plan.summary = turn.form("summary", prompt, form("Summary", summary=Text), _SUMMARY_TOKENS, **OPTIONAL).summary


def _outline(turn: TurnContext) -> None:
    plan, most = turn.plan, turn.profile.questions
    summary = Text if turn.profile.works_from_the_design else _PROSE
    reply_type = form("Outline", name=Text, summary=summary, questions=(some(Text, 0, most), []))
    prompt = turn.about_plan("pm/outline", Upto.REQUIREMENTS)
    outline = turn.form("outline", prompt, reply_type, _SUMMARY_TOKENS + _NOTE_TOKENS * most)
    plan.title, plan.summary = outline.name, outline.summary
    plan.open_questions += dict.fromkeys(outline.questions)
