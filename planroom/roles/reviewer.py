"""The Reviewer answers concrete questions about meaning, which code cannot judge.

A plan is approved only if every question is answered well and no check reports an error.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from planroom.errors import ModelError
from planroom.llm.forms import Text, choice, form
from planroom.plan.asks import excluded_subject
from planroom.plan.checks import Stage, errors
from planroom.plan.checks.finding import error
from planroom.plan.model import Endpoint, Plan, Review
from planroom.roles import briefing
from planroom.roles.context import TurnContext, as_is
from planroom.text import count

REVIEW_RULE = "review"
_ANSWER_TOKENS = 70
_LISTED_IN_A_QUESTION = 25


@dataclass(frozen=True)
class Question:
    """Each is put so that yes is the good answer, since a small model in doubt says yes."""

    item: str
    step: str  # its template in prompts/reviewer.md
    subject: str
    evidence: tuple[str, ...]
    fix: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr((self.step, self.subject, self.evidence)).encode()).hexdigest()[:12]


def _described(operation: Endpoint) -> str:
    inputs = ", ".join(parameter.name for parameter in operation.inputs)
    return f"{operation.operation}({inputs}): {operation.summary}"


def questions(plan: Plan) -> Iterator[Question]:
    in_prose = plan.in_prose()
    for ask in plan.asks:
        texts = [r.text for r in plan.requirements if ask.id in r.asks]
        if ask.kind in ("feature", "goal") and ask.text not in texts:
            evidence = texts or [requirement.text for requirement in plan.functional()][:_LISTED_IN_A_QUESTION]
            yield Question(ask.id, "covered", ask.text, tuple(evidence), "Add the missing requirement.")
    for requirement in plan.functional():
        work = [_described(each) for each in plan.operations() if requirement.id in each.requirements]
        if requirement.id in in_prose:
            work = [task.gist() for task in plan.tasks if requirement.id in task.requirements]
        if work and not requirement.is_rule:
            yield Question(requirement.id, "served", requirement.text, tuple(work), "Design it again.")
    for rule in plan.rules:
        if rule.steps and not rule.edge_case:
            example = (briefing.worked_example(rule),)
            yield Question(rule.id, "follows", rule.text, example, "Work the example out again.")
    built = [requirement.text for requirement in plan.functional()]
    for ask in plan.asks:
        for start in range(0, len(built), _LISTED_IN_A_QUESTION) if ask.fate == "excluded" else ():
            part = tuple(built[start : start + _LISTED_IN_A_QUESTION])
            yield Question(
                ask.id, "ruled out", excluded_subject(ask.text) or ask.text, part, "Remove that requirement."
            )


def answer(turn: TurnContext, question: Question) -> Any:
    """The reason comes first, so that the answer can follow from it."""
    prompt = turn.prompt(f"reviewer/{question.step}", with_idea=False, question=question)
    reply_type = form("Answer", reason=Text, answer=choice(["yes", "no"]))
    label = f"question on {question.item}"
    try:
        return turn.form(
            f"{label} {question.digest[:4]}",
            prompt,
            reply_type,
            _ANSWER_TOKENS,
            as_is,
            needs_thought=True,
            optional=True,
        )
    except ModelError:  # what nobody has judged is not approved
        return reply_type(reason="The Reviewer gave no usable answer about it.", answer="no")


def _overruled(asked: list[Question], baseline: Plan | None) -> set[str]:
    """A sentence no longer has to be covered once the user has dropped or reworded a part of it."""
    before = {q.item: set(q.evidence) for q in questions(baseline) if q.step == "covered"} if baseline else {}
    return {q.digest for q in asked if q.step == "covered" and not before.get(q.item, set()) <= set(q.evidence)}


def reply(turn: TurnContext) -> None:
    plan = turn.plan
    found = errors(plan, Stage.IMPLEMENTATION)
    asked = list(questions(plan))
    settled = set(plan.reviews[-1].passed) if plan.reviews else set()
    settled |= _overruled(asked, turn.baseline)
    fresh = [question for question in asked if question.digest not in settled]
    answers = turn.side_by_side([partial(answer, turn, question) for question in fresh])
    doubts = {q: said.reason for q, said in zip(fresh, answers, strict=True) if said.answer == "no"}
    raised = [error(REVIEW_RULE, question.item, reason, question.fix) for question, reason in doubts.items()]
    summary = (
        f"The Reviewer found {count(len(raised), 'fault')} in {count(len(asked), 'question')} of meaning, "
        f"and the checks found {count(len(found), 'error')}."
    )
    plan.reviews.append(
        Review(
            approved=not found and not raised,
            summary=summary,
            findings=found + raised,
            passed=[question.digest for question in asked if question not in doubts],
        )
    )
