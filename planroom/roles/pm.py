"""The PM turns asks into requirements, and names what is still open."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

from pydantic import BaseModel

from planroom.brief.pieces import bare
from planroom.errors import ModelError
from planroom.llm import briefing
from planroom.llm.forms import Text, form, some
from planroom.llm.speaker import OPTIONAL
from planroom.plan.checks.coverage import wanted_asks
from planroom.plan.checks.wording import text_fault
from planroom.plan.model import Ask, Decision, Plan, Requirement, Risk, Suggestion
from planroom.roles.architect import KINDS
from planroom.roles.clauses import Clause, missing_action, read_clauses
from planroom.roles.context import TurnContext
from planroom.roles.fates import MOST_IN_A_SHORT_BRIEF
from planroom.roles.sentences import read_sentences

_NOTE_TOKENS, _SUMMARY_TOKENS = 55, 80
_OPENING_QUESTIONS, _FEATURES_SUMMED_UP = 3, 12


class OpeningQuestion(BaseModel):
    question: Text
    assumed: Text


class RiskNote(BaseModel):
    risk: Text
    mitigation: Text


def questions(turn: TurnContext) -> list[Decision]:
    """For --interactive: a few questions, each with its suggested answer."""
    reply = form("Questions", questions=some(OpeningQuestion, 1, _OPENING_QUESTIONS))
    reply_tokens = _NOTE_TOKENS * _OPENING_QUESTIONS
    asked = turn.form("opening questions", turn.prompt("pm/questions"), reply, reply_tokens)
    answers = {each.question: each.assumed for each in asked.questions if not text_fault(each.question)}
    return [Decision(question=question, answer=answer) for question, answer in answers.items()]


def reply(turn: TurnContext) -> None:
    cover_asks(turn)
    if not turn.plan.title:
        _outline(turn)
    elif turn.baseline and _outdates_summary(turn.baseline, turn.plan):
        _summarise_again(turn)


def cover_asks(turn: TurnContext) -> None:
    plan = turn.plan
    reached = {ask for requirement in plan.requirements for ask in requirement.asks}
    waiting = [a for a in wanted_asks(plan) if a.id not in reached and a.kind not in ("goal", "technology")]
    unread = [ask for ask in waiting if ask.kind != "constraint"]
    readings = (read_sentences if len(unread) > MOST_IN_A_SHORT_BRIEF else read_clauses)(turn, unread)
    for ask in waiting:
        if ask.id in readings:
            _add_reading(plan, ask, readings[ask.id])
        else:
            _require(plan, ask, ask.text, kind="constraint")
    # The Reviewer's doubt outweighs the first reading, and an idea with no action at all has been misread.
    doubted = [ask for ask in plan.asks if turn.notes.get(ask.id) and ask.fate == "wanted" and ask.kind != "technology"]
    if waiting and all(requirement.is_rule for requirement in plan.functional()):
        doubted += [ask for ask in waiting if ask.kind in ("goal", "background")][:1] or waiting[:1]
    for ask in doubted:
        ask.kind, ask.fate = "feature", "wanted"
        _require(plan, ask, missing_action(turn, ask) or ask.text)


def _add_reading(plan: Plan, ask: Ask, reading: Sequence[Clause]) -> None:
    """Rules and constraints keep the user's own words."""
    for label, group in groupby(reading, key=lambda clause: clause.label):
        clauses = list(group)
        own_words = bare("".join(clause.text for clause in clauses))
        if label == "rule":
            _require(plan, ask, own_words, is_rule=True)
        elif label == "constraint":
            _require(plan, ask, own_words, kind="constraint")
        elif label == "feature":
            for clause in clauses:
                _require(plan, ask, clause.action)
    labels = {clause.label for clause in reading}
    if any(ask.id in requirement.asks for requirement in plan.requirements):
        ask.kind = "story" if ask.kind == "story" else "feature"
    elif labels == {"background"} and ask.kind == "unsorted":
        ask.kind, ask.fate = "background", "context"
    elif "title" in labels and ask.kind == "unsorted":
        ask.kind = "goal"
    else:  # a list entry or a requested change is wanted, whatever the model made of it
        _require(plan, ask, ask.text)


def _require(plan: Plan, ask: Ask, text: str, **fields: Any) -> None:
    """Adds a requirement, unless it is there already."""
    if text not in ask.text and text_fault(text):
        return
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
    kind = next((name for name, interface in KINDS.items() if interface == plan.interface), "product")
    prompt = turn.prompt("pm/summary", [features], with_idea=False, kind=kind)
    with suppress(ModelError):
        said = turn.form("summary", prompt, form("Summary", summary=Text), _SUMMARY_TOKENS, **OPTIONAL)
        plan.summary = plan.summary if text_fault(said.summary) else said.summary


def _outline(turn: TurnContext) -> None:
    plan, profile = turn.plan, turn.profile
    reply_type = form(
        "Outline",
        name=Text,
        summary=Text,
        questions=(some(Text, 1, profile.questions), []),
        risks=(some(RiskNote, 1, profile.risks), []),
        suggestions=(some(Text, 0, profile.suggestions), []),
    )
    reply_tokens = _SUMMARY_TOKENS + _NOTE_TOKENS * (profile.questions + profile.risks + profile.suggestions)
    outline = turn.form("outline", turn.prompt("pm/outline"), reply_type, reply_tokens)
    plan.title, plan.summary = outline.name, outline.summary

    def is_usable(text: str) -> bool:
        """An extra that quotes something ruled out is dropped unread, since nothing is lost by that."""
        return not text_fault(text) and not any(thing.casefold() in text.casefold() for thing in plan.out_of_scope)

    plan.open_questions += filter(is_usable, dict.fromkeys(outline.questions))
    for note in outline.risks:
        if is_usable(note.risk) and is_usable(note.mitigation):
            plan.add(Risk, text=note.risk, mitigation=note.mitigation)
    for text in filter(is_usable, dict.fromkeys(outline.suggestions)):
        plan.add(Suggestion, text=text)
