"""The Reviewer answers concrete questions about meaning, which code cannot judge.

A plan is approved only if every question is answered well and no check reports an error.
"""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import JsonValue

from planroom.errors import ModelError
from planroom.llm.forms import Text, choice, form
from planroom.plan.asks import excluded_subject
from planroom.plan.checks import Stage, errors
from planroom.plan.checks.finding import error
from planroom.plan.model import Endpoint, Plan, Review, Rule
from planroom.roles import briefing, examples
from planroom.roles.context import TurnContext
from planroom.text import count

REVIEW_RULE = "review"
_ANSWER_TOKENS, _WORKING_TOKENS = 70, 130
_LISTED_IN_A_QUESTION = 25


@dataclass(frozen=True)
class Question:
    item: str
    step: str  # its template in prompts/reviewer.md
    subject: str
    evidence: tuple[str, ...]
    fix: str
    expected: str = "yes"  # as text; a small model in doubt says yes, so that is made the good answer

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr((self.step, self.subject, self.evidence, self.expected)).encode()).hexdigest()[:12]


def _described(operation: Endpoint) -> str:
    inputs = ", ".join(parameter.name for parameter in operation.inputs)
    return f"{operation.operation}({inputs}): {operation.summary}"


def _comparable(result: JsonValue) -> str:
    """The order of a list is not judged."""
    entries = sorted(result, key=str) if isinstance(result, list) else result
    return json.dumps(entries, sort_keys=True, ensure_ascii=False)


def _example_questions(plan: Plan, rule: Rule) -> Iterator[Question]:
    """The Reviewer works the outcome out unseen, and code compares. Shown an outcome, a small model agrees with it."""
    last, operation, fix = rule.steps[-1], plan.operation(rule.operation), "Work the example out again."
    calls = briefing.bare_calls(rule)
    if operation and last.result is not None and examples.result_type(plan, operation):
        rules = dict.fromkeys([rule.text, operation.summary, briefing.starting_values(plan, operation)])
        subject = " ".join(text.rstrip(".") + "." for text in rules if text)
        yield Question(rule.id, "gives", subject, (calls,), fix, _comparable(last.result))
    elif not rule.assumed:
        subject = rule.text.rstrip(".") + "."
        yield Question(rule.id, "breaks", subject, (calls,), fix, "forbidden" if last.error else "allowed")


def questions(plan: Plan) -> Iterator[Question]:
    in_prose = plan.in_prose()
    for ask in plan.asks:
        texts = [r.text for r in plan.requirements if ask.id in r.asks]
        if ask.kind == "feature" and texts and ask.text not in texts:
            yield Question(ask.id, "covered", ask.text, tuple(texts), "Add the missing requirement.")
    for requirement in plan.functional():
        work = [_described(each) for each in plan.operations() if requirement.id in each.requirements]
        if requirement.id in in_prose:
            work = [task.gist() for task in plan.tasks if requirement.id in task.requirements]
        if work and not requirement.is_rule:
            yield Question(requirement.id, "served", requirement.text, tuple(work), "Design it again.")
    for rule in plan.rules:
        if rule.steps and not rule.edge_case and not rule.origin:
            yield from _example_questions(plan, rule)
    built = [requirement.text for requirement in plan.functional()]
    for ask in plan.asks:
        for start in range(0, len(built), _LISTED_IN_A_QUESTION) if ask.fate == "excluded" else ():
            part = tuple(built[start : start + _LISTED_IN_A_QUESTION])
            yield Question(
                ask.id, "ruled out", excluded_subject(ask.text) or ask.text, part, "Remove that requirement."
            )


def doubt(turn: TurnContext, question: Question) -> str:
    """What is wrong, or nothing. The reason is asked first, so that the answer can follow from it."""
    rule = turn.plan.by_id().get(question.item) if question.step == "gives" else None
    operation = turn.plan.operation(rule.operation) if isinstance(rule, Rule) else None
    if operation:
        reply_type = form("Outcome", reason=Text, result=examples.result_type(turn.plan, operation))
    elif question.step == "breaks":
        reply_type = form("Ruling", reason=Text, call=choice(["allowed", "forbidden"]))
    else:
        reply_type = form("Answer", reason=Text, answer=choice(["yes", "no"]))

    def compared(said: Any) -> str:
        if not operation:
            return "" if question.expected == (said.call if question.step == "breaks" else said.answer) else said.reason
        result = _comparable(examples.result_value(operation, said.result))
        return "" if result == question.expected else f"{said.reason} That gives {result}, not {question.expected}."

    is_number = bool(operation and examples.is_numeric(operation))
    prompt = turn.prompt(f"reviewer/{question.step}", with_idea=False, question=question, is_number=is_number)
    label = f"question on {question.item} {question.digest[:4]}"
    room = _WORKING_TOKENS if operation else _ANSWER_TOKENS
    try:
        return turn.form(label, prompt, reply_type, room, compared, needs_thought=True, optional=True)
    except ModelError:  # what nobody has judged is not approved
        return "The Reviewer gave no usable answer about it."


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
    answers = turn.side_by_side([partial(doubt, turn, question) for question in fresh])
    doubts = {question: reason for question, reason in zip(fresh, answers, strict=True) if reason}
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
