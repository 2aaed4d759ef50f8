"""The PM turns asks into requirements, and sets the scope."""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from planroom.llm.budget import TooMuch
from planroom.llm.schema import between, one_of
from planroom.plan.asks import excluded_subject, split_idea
from planroom.plan.checks.coverage import exclusion_broken_by, wanted_asks
from planroom.plan.checks.wording import text_fault
from planroom.plan.model import Ask, AskKind, Decision, Line, Plan, Priority, Requirement, Risk
from planroom.plan.tidy import usable_lines
from planroom.plan.words import terms
from planroom.roles.briefing import Upto
from planroom.roles.desk import Desk, Narrowed, Subject
from planroom.roles.phrasing import phrase, phrases

_SALES_TALK = re.compile(r", (?:ensuring|making it|enhancing|providing a)\b\D*$")
_OVERVIEW_PHRASES = {
    "summary": "sentence",
    "missing_features.": "ability",
    "qualities.requirement": "quality",
    "qualities.check": "verify",
    "out_of_scope.": "label",
    "assumptions.": "assumption",
    "open_questions.": "question",
    "risks.risk": "sentence",
    "risks.mitigation": "sentence",
}


class OpenQuestion(BaseModel):
    question: Line
    suggested_answer: Line


class Questions(BaseModel):
    questions: list[OpenQuestion]


class AskRow(BaseModel):
    ask: Line
    kind: Literal["feature", "constraint", "background", "exclusion"] = "feature"
    requirements: list[Line]


class Quality(BaseModel):
    aspect: str = ""  # naming one first keeps a small model from writing another feature
    requirement: Line
    check: Line


class RiskNote(BaseModel):
    risk: Line
    mitigation: Line


class Overview(BaseModel):
    name: Line
    summary: Line
    missing_features: list[Line] = []
    qualities: list[Quality]
    out_of_scope: list[Line] = []
    assumptions: list[Line] = []
    open_questions: list[Line] = []
    risks: list[RiskNote] = []
    later: list[Line] = []


def read_idea(plan: Plan) -> None:
    for piece in split_idea(plan.idea):
        plan.add(Ask, text=piece.text, kind=piece.kind, optional=piece.optional)


def questions(desk: Desk) -> list[Decision]:
    """Up to three questions, each with its suggested answer."""
    narrowed: Narrowed = {"questions": between(1, 3), "questions.question": phrase(desk, "question")}
    form = desk.form("questions", desk.prompt("pm/questions", Upto.IDEA, ()), Questions, narrowed, 200)
    asked = {
        q.question: q.suggested_answer for q in form.questions if q.suggested_answer and not text_fault(q.question)
    }
    return [Decision(question=question, answer=answer) for question, answer in asked.items()][:3]


def work(desk: Desk) -> None:
    cover_asks(desk)
    if not desk.plan.title:
        _overview(desk, [r.id for r in desk.plan.requirements])


def _twin(plan: Plan, text: str, leeway: int = 0) -> Requirement | None:
    """A functional requirement that already says all but `leeway` words of this."""
    said = terms(text)
    return next((r for r in plan.functional() if len(said - terms(r.text)) <= min(leeway, len(said) // 4)), None)


def _require(plan: Plan, text: str, ask: Ask | None, priority: Priority) -> Requirement | None:
    """Adds a functional requirement, unless it is there already or the user ruled it out."""
    text = _SALES_TALK.sub(".", text)
    if not terms(text) or exclusion_broken_by(plan, Requirement(id="new", text=text)):
        return None
    # The same words in another order can be another feature, as with "CSV to JSON".
    twin = _twin(plan, text, leeway=0 if ask else 2)
    if twin and not (
        ask and terms(twin.text) == terms(text) and twin.text.lower() != text.lower() and ask.id not in twin.asks
    ):
        if ask and ask.id not in twin.asks:
            twin.asks.append(ask.id)
        return None
    return plan.add(Requirement, text=text, priority=priority, asks=[ask.id] if ask else [])


def _keep_own_words(desk: Desk, ask: Ask) -> None:
    """Stories and constraints are requirements already, so they are kept as the user wrote them."""
    priority = "could" if ask.optional else "must"
    if ask.kind == "story":
        desk.plan.add(Requirement, text=ask.text, priority=priority, asks=[ask.id])
    else:
        text = f"Use {ask.text}" if ask.kind == "technology" and desk.in_english else ask.text
        desk.plan.add(Requirement, kind="constraint", text=text, priority=priority, asks=[ask.id])


def _subject(desk: Desk, ask: Ask) -> Subject:
    least, most, kinds = 1, desk.depth.per_ask, []
    if ask.kind == "unsorted":
        # Code has found the exclusions of an English idea, so a model may not invent one there.
        least, kinds = 0, ["feature", "constraint", "background"] + ([] if desk.in_english else ["exclusion"])
    elif sum(other.kind in ("goal", "feature", "story") for other in desk.plan.asks) == 1:
        least, most = 2, most + 2
    elif not desk.depth.deep:
        least = most = 1 if ask.kind == "goal" else most  # the other asks spell the goal out
    narrowed: Narrowed = {
        "kind": one_of(kinds) if kinds and _model_sorts(desk) else None,
        "requirements": between(least, most),
        "requirements.": phrase(desk, "ability" if least > 1 else "requirement"),
    }
    return Subject(ask.id, ask.text, ask.text, narrowed=narrowed)


def _model_sorts(desk: Desk) -> bool:
    """A small model calls every sentence a constraint. But it does leave background without requirements."""
    return desk.depth.deep or not desk.in_english


def _sorted_kind(desk: Desk, row: AskRow) -> AskKind:
    if row.kind == "exclusion" and desk.in_english:
        return "feature"
    return row.kind if row.requirements or _model_sorts(desk) else "background"


def cover_asks(desk: Desk) -> None:
    plan = desk.plan
    reached = {ask for requirement in plan.requirements for ask in requirement.asks}
    waiting = [ask for ask in wanted_asks(plan) if ask.id not in reached]
    # The goal goes last: it then gets only the requirements that no narrower ask has claimed.
    for_model = sorted(
        (a for a in waiting if a.kind in ("goal", "feature", "unsorted")), key=lambda a: a.kind == "goal"
    )
    subjects = [_subject(desk, ask) for ask in for_model]
    unsorted = any(ask.kind == "unsorted" for ask in for_model)
    rows = desk.rows(
        "pm/requirements",
        Upto.IDEA,
        subjects,
        AskRow,
        25 + 30 * desk.depth.per_ask,
        unsorted=unsorted,
        sorting=_model_sorts(desk),
        foreign=not desk.in_english,
    )
    for ask in waiting:
        if ask.kind == "unsorted" and ask.id in rows:
            ask.kind = _sorted_kind(desk, rows[ask.id])
        if ask.kind in ("story", "constraint", "technology"):
            _keep_own_words(desk, ask)
    for ask in for_model:
        if ask.id in rows and ask.kind in ("goal", "feature"):
            for text in rows[ask.id].requirements:
                _require(plan, text, ask, "could" if ask.optional else "must")
    ruled_out = [excluded_subject(ask.text) for ask in plan.asks if ask.kind == "exclusion"]
    plan.out_of_scope = list(dict.fromkeys([*filter(None, ruled_out), *plan.out_of_scope]))


def _overview_form(desk: Desk, ids: Sequence[str]) -> Overview:
    depth = desk.depth
    can_wait = [r.id for r in desk.plan.functional()[1:] if r.id in ids] if depth.deep else []
    narrowed: Narrowed = {
        "missing_features": between(0 if depth.deep else 1, depth.implied),
        "qualities": between(1, depth.qualities),
        "qualities.aspect": None if depth.deep else one_of(["speed", "reliability", "security"]),
        "out_of_scope": between(1, depth.notes + 1),
        **dict.fromkeys(("assumptions", "open_questions", "risks"), between(1, depth.notes)),
        "later": between(0, len(can_wait) // 2),
        "later.": one_of(can_wait),
        **phrases(desk, _OVERVIEW_PHRASES),
    }
    prompt = desk.prompt("pm/overview", Upto.REQUIREMENTS, ids, implied=depth.implied)
    return desk.form(
        "overview", prompt, Overview, narrowed, 150 + 30 * depth.implied + 50 * depth.qualities + 90 * depth.notes
    )


def _overview(desk: Desk, ids: Sequence[str]) -> None:
    plan = desk.plan
    try:
        form = _overview_form(desk, ids)
    except TooMuch:
        if len(ids) < 2:
            raise
        # A name and a summary can be drawn from a sample; the prompt says that it is one.
        _overview(desk, ids[::2])
        return
    plan.title, plan.summary = form.name or plan.asks[0].text, form.summary
    for requirement in plan.functional()[1:]:
        if requirement.id in form.later and requirement.priority == "must":
            requirement.priority = "should"
    for text in usable_lines(form.missing_features):
        _require(plan, text, None, "should")
    for quality in form.qualities:
        is_new = not _twin(plan, quality.requirement)
        if is_new and not exclusion_broken_by(plan, Requirement(id="new", text=quality.requirement)):
            plan.add(
                Requirement, kind="non_functional", text=quality.requirement, verify=quality.check, priority="should"
            )
    plan.out_of_scope = usable_lines(
        [*plan.out_of_scope, *(entry for entry in form.out_of_scope if not _twin(plan, entry, leeway=1))]
    )
    plan.assumptions += usable_lines(form.assumptions)
    plan.open_questions += usable_lines(form.open_questions)
    for note in form.risks:
        plan.add(Risk, text=note.risk, mitigation=note.mitigation)
