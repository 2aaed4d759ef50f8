"""The Reviewer answers concrete questions about meaning, which code cannot judge.

A plan is approved only if every question is answered well and no check reports an error.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pydantic import JsonValue

from planroom.llm import briefing
from planroom.llm.caller import ATTEMPTS
from planroom.llm.forms import Text, choice, form, keyed, some
from planroom.plan.amend import is_narrowed
from planroom.plan.checks import Stage, errors
from planroom.plan.checks.coverage import refused_technologies
from planroom.plan.checks.finding import error
from planroom.plan.contract import Step
from planroom.plan.model import Endpoint, Plan, Review, Rule
from planroom.roles import examples
from planroom.roles.context import TurnContext
from planroom.roles.packing import SmallQuestion, ask_all
from planroom.text import count

REVIEW_RULE = "review"
_ANSWER_TOKENS, _WORKING_TOKENS = 70, 130
_SECOND_FORMS = {"covered": "matched", "served": "matched", "gives": "steps"}
_LISTED_IN_A_QUESTION, _MOST_ACTIONS = 25, 8


@dataclass(frozen=True)
class ReviewQuestion:
    item: str
    step: str  # its template in prompts/reviewer.md
    subject: str
    evidence: tuple[str, ...]
    fix: str
    expected: str = "yes"  # as text; a small model in doubt says yes, so that is made the good answer
    operation: str = ""  # whose result is asked for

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


def _with_names(plan: Plan, rule: Rule) -> list[Step]:
    """With a record's name in place of its number, since a small model does not count calls."""
    names: dict[str | None, list[JsonValue]] = defaultdict(list)
    steps = []
    for step in rule.steps:
        operation, arguments = plan.operation(step.call), dict(step.arguments)
        for parameter in operation.inputs if operation else ():
            number, known = arguments.get(parameter.name), names[parameter.references]
            if parameter.references and isinstance(number, int) and 0 < number <= len(known):
                arguments[parameter.name] = known[number - 1]
        if operation and operation.effect == "create":
            texts = (value for value in step.arguments.values() if isinstance(value, str))
            names[operation.entity].append(next(texts, len(names[operation.entity]) + 1))
        steps.append(step.model_copy(update={"arguments": arguments}))
    return steps


def _example_questions(plan: Plan, rule: Rule) -> Iterator[ReviewQuestion]:
    """The Reviewer works the outcome out unseen, and code compares. Shown an outcome, a small model agrees with it."""
    last, operation, fix = rule.steps[-1], plan.operation(rule.operation), "Work the example out again."
    calls = briefing.bare_calls(rule, _with_names(plan, rule))
    if operation and last.result is not None and examples.result_type(plan, operation):
        rules = dict.fromkeys([rule.text, operation.summary, briefing.starting_values(plan, operation)])
        subject = " ".join(text.rstrip(".") + "." for text in rules if text)
        yield ReviewQuestion(rule.id, "gives", subject, (calls,), fix, _comparable(last.result), operation.operation)
    elif not rule.assumed:
        subject = rule.text.rstrip(".") + "."
        yield ReviewQuestion(rule.id, "breaks", subject, (calls,), fix, "forbidden" if last.error else "allowed")


def questions(plan: Plan) -> Iterator[ReviewQuestion]:
    in_prose = plan.in_prose()
    for ask in plan.asks:
        texts = [r.text for r in plan.requirements if ask.id in r.asks]
        if ask.kind == "feature" and texts and ask.text not in texts and not is_narrowed(plan, ask.id):
            yield ReviewQuestion(ask.id, "covered", ask.text, tuple(texts), "Add the missing requirement.")
    for requirement in plan.functional():
        work = [_described(each) for each in plan.operations() if requirement.id in each.requirements]
        if requirement.id in in_prose:
            work = [task.gist() for task in plan.tasks if requirement.id in task.requirements]
        if work and not requirement.is_rule and not is_narrowed(plan, requirement.id):
            yield ReviewQuestion(requirement.id, "served", requirement.text, tuple(work), "Design it again.")
    for rule in plan.rules:
        if rule.steps and not rule.edge_case and not rule.origin:
            yield from _example_questions(plan, rule)
    yield from _exclusion_questions(plan)


def _exclusion_questions(plan: Plan) -> Iterator[ReviewQuestion]:
    stack_names = refused_technologies(plan)  # a check enforces these
    built = [requirement.text for requirement in plan.functional()]
    for ask in plan.asks:
        for thing in ask.ruled_out():
            for start in range(0, len(built), _LISTED_IN_A_QUESTION) if thing not in stack_names else ():
                part = tuple(built[start : start + _LISTED_IN_A_QUESTION])
                yield ReviewQuestion(ask.id, "ruled out", thing, part, "Drop the requirement that needs it.")


class Doubt(NamedTuple):
    reason: str  # empty if there is none
    result: str = ""  # the Reviewer's own, for an example


Form = tuple[type[Any], Callable[[Any], Doubt]]  # a reply's type, and what that reply finds wrong


def _result_form(plan: Plan, question: ReviewQuestion, operation: Endpoint) -> Form:
    def difference(said: Any) -> Doubt:
        result = _comparable(examples.result_value(operation, said.result))
        reason = f"{said.reason} That gives {result}, not {question.expected}."
        return Doubt("" if result == question.expected else reason, result)

    return form("Outcome", reason=Text, result=examples.result_type(plan, operation)), difference


def _matching_form(question: ReviewQuestion) -> Form:
    numbers = [str(number) for number, _ in enumerate(question.evidence, 1)]
    match = keyed("Match", {"action": Text, "in": choice([*numbers, "none"])})

    def missing(said: Any) -> Doubt:
        lost = [each.given()["action"] for each in said.actions if each.given()["in"] == "none"]
        return Doubt(f"Nothing has this: {'; '.join(lost)}." if lost else "")

    return form("Actions", actions=some(match, 1, _MOST_ACTIONS)), missing


def _verdict_form(question: ReviewQuestion) -> Form:
    """The reason comes first, so that the answer can follow from it."""
    options = ["allowed", "forbidden"] if question.step == "breaks" else ["yes", "no"]
    name = "call" if question.step == "breaks" else "answer"
    reply_type = form("Answer", reason=Text, **{name: choice(options)})
    return reply_type, lambda said: Doubt("" if getattr(said, name) == question.expected else said.reason)


def _small_question(turn: TurnContext, question: ReviewQuestion) -> SmallQuestion:
    operation = turn.plan.operation(question.operation)
    if operation:
        (reply_type, fault), reply_tokens = _result_form(turn.plan, question, operation), _WORKING_TOKENS
    elif question.step == "matched":
        (reply_type, fault), reply_tokens = _matching_form(question), _WORKING_TOKENS
    else:
        (reply_type, fault), reply_tokens = _verdict_form(question), _ANSWER_TOKENS
    is_number = bool(operation and examples.is_numeric(operation))
    values: dict[str, Any] = {
        "question": question,
        "is_number": is_number,
        "returns": operation.returns if operation else "",
    }
    prompt = turn.prompt(f"reviewer/{question.step}", with_idea=False, **values)
    label = f"question on {question.item} {question.digest[:4]}"
    options = {"needs_thought": True, "attempts": ATTEMPTS}
    return SmallQuestion(label, prompt, reply_type, reply_tokens, fault, options)


def _doubts(turn: TurnContext, asked: Sequence[ReviewQuestion]) -> dict[ReviewQuestion, Doubt]:
    """What nobody has judged is not approved."""
    answers = ask_all(turn, [_small_question(turn, question) for question in asked])
    doubts = [said or Doubt("The Reviewer gave no usable answer about it.") for said in answers]
    return {question: doubt for question, doubt in zip(asked, doubts, strict=True) if doubt.reason}


def _reason(question: ReviewQuestion, first: Doubt, second: Doubt) -> str:
    """A result that the Reviewer could not repeat is kept back: the Developer would copy it, and so be agreed with."""
    if not first.result or first.result == second.result:
        return first.reason
    return f"The Reviewer could not confirm {question.expected}: it worked the example out twice, with other results."


def doubts_about(
    turn: TurnContext, asked: Sequence[ReviewQuestion], doubted_before: Collection[str] = ()
) -> dict[ReviewQuestion, str]:
    """It takes a second question, in another form, to raise a doubt, and also to lift one.

    A small model often doubts what is only worded differently, or slips in its own sum. What is then done again is
    worse than what it replaces. And asked the same thing each round, it agrees at last by chance.
    """
    doubts = _doubts(turn, asked)
    suspect = [question for question in asked if question in doubts or question.digest in doubted_before]
    again = {q: replace(q, step=_SECOND_FORMS[q.step]) for q in suspect if q.step in _SECOND_FORMS}
    upheld = _doubts(turn, list(again.values()))
    reasons = {}
    for question in suspect:
        first = doubts.get(question)
        second = upheld.get(again[question]) if question in again else first
        if first and second:
            reasons[question] = _reason(question, first, second)
        elif (only := first or second) and question.digest in doubted_before:
            reasons[question] = _reason(question, only, Doubt(""))
    return reasons


def _standing_doubts(turn: TurnContext, asked: Sequence[ReviewQuestion]) -> dict[ReviewQuestion, str]:
    """The answers that were given to the very same questions before the user's request."""
    earlier = set(questions(turn.baseline)) if turn.baseline and turn.left_open else set()
    return {
        question: finding.message
        for question in asked
        for finding in turn.left_open.get(question.item, ())
        if question in earlier and finding.rule == REVIEW_RULE
    }


def reply(turn: TurnContext) -> None:
    plan = turn.plan
    found = errors(plan, Stage.IMPLEMENTATION)
    asked = list(questions(plan))
    settled = set(plan.reviews[-1].passed) if plan.reviews else set()
    doubted_before = set(plan.reviews[-1].doubted) if plan.reviews else set()
    fresh = [question for question in asked if question.digest not in settled]
    doubts = _standing_doubts(turn, fresh)
    doubts |= doubts_about(turn, [question for question in fresh if question not in doubts], doubted_before)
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
            doubted=[question.digest for question in doubts],
        )
    )
