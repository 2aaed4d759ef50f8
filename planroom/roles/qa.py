"""QA gives the sample values and the edge cases. Code derives the scenarios from them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from planroom.errors import ModelError
from planroom.llm import briefing
from planroom.llm.budget import Prompt
from planroom.llm.forms import Text, form
from planroom.llm.replies import Unusable
from planroom.llm.speaker import OPTIONAL
from planroom.plan import notation
from planroom.plan.checks.scenarios import contradiction, step_faults
from planroom.plan.checks.wording import text_fault
from planroom.plan.contract import Column, Step
from planroom.plan.conventions import stack_of
from planroom.plan.datatypes import has_type, is_allowed
from planroom.plan.derive import derive_tests
from planroom.plan.derive.script import breaks_ordering
from planroom.plan.model import Case, Endpoint, Entity, Plan, Rule
from planroom.plan.order import traces
from planroom.roles import rewriting
from planroom.roles.context import Subject, TurnContext
from planroom.roles.examples import arguments_type
from planroom.roles.packing import SmallQuestion, ask_all

_RECORD_TOKENS, _CASE_TOKENS = 70, 80


def reply(turn: TurnContext) -> None:
    plan = turn.plan
    _choose_samples(turn)
    tested = {step.call for case in plan.tests for step in case.steps}
    new = [each for each in plan.operations() if each.effect == "custom" and each.operation not in tested]
    jobs = [job for operation in new[: turn.profile.edge_cases] if (job := _edge_case(turn, operation))]
    for rule in filter(None, ask_all(turn, jobs)):
        plan.add(Rule, **rule.model_dump(exclude={"id"}))
    rewriting.follow_requirements(turn, plan.tests)
    _test_prose(turn)
    if not plan.test_tools and (plan.codebase or not stack_of(plan.language)):
        _choose_tool(turn)
    derive_tests(plan)


def _sampled_columns(plan: Plan, entity: Entity) -> list[Column]:
    if not plan.with_effect("create", entity):
        return []
    return [column for column in entity.columns if column.filled_by == "input" and not column.references]


def _choose_samples(turn: TurnContext) -> None:
    """A value that does not fit is left out, and the scenarios then use a plain one."""
    plan = turn.plan
    waiting = {
        entity.id: (entity, columns)
        for entity in plan.tables()
        if (columns := _sampled_columns(plan, entity)) and all(column.sample is None for column in columns)
    }
    subjects = [
        Subject(key, entity.table, arguments_type("Record", columns), ", ".join(map(notation.typed, columns)))
        for key, (entity, columns) in waiting.items()
    ]

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("qa/samples", briefing.samples(plan), subjects=batch)

    for key, record in turn.each("samples", subjects, prompt, _RECORD_TOKENS).items():
        entity, columns = waiting[key]
        values = record.given()
        ordered = {name for pair in entity.orderings for name in (pair.first, pair.second)}
        for column in columns:
            value = values.get(column.name)
            is_out_of_order = column.name in ordered and breaks_ordering(entity, values)
            if (
                value not in (None, "")
                and has_type(value, column.type)
                and is_allowed(value, column)
                and not is_out_of_order
            ):
                column.sample = value


def _edge_case(turn: TurnContext, operation: Endpoint) -> SmallQuestion | None:
    """An input that must be refused. Any flag is valid, and a key or a column has its limits in the contract."""
    plan = turn.plan
    inputs = [parameter for parameter in operation.inputs if parameter.required]
    columns = {column.name for entity in briefing.neighbours(plan, operation) for column in entity.columns}
    if all(each.references or each.type == "bool" or each.name in columns for each in inputs):
        return None

    def as_rule(reply: Any) -> Rule:
        step = Step(call=operation.operation, arguments=reply.arguments.given(), error="invalid")
        links: dict[str, Any] = {"operation": operation.operation, "requirements": operation.requirements[:1]}
        rule = Rule(id="new", text=reply.rule, steps=[step], edge_case=True, **links)
        accepted = [r.steps[-1] for r in plan.rules if r.steps and not r.steps[-1].error]
        is_accepted = any(s.call == step.call and step.arguments.items() <= s.arguments.items() for s in accepted)
        if text_fault(rule.text) or any(step_faults(plan, rule)) or contradiction(plan, rule) or is_accepted:
            raise Unusable("those arguments are valid")
        return rule

    prompt = turn.prompt("qa/edge", with_idea=False, signature=notation.signature(operation), rule=operation.summary)
    reply_type = form("EdgeCase", rule=Text, arguments=arguments_type("Arguments", inputs))
    return SmallQuestion(f"edge case of {operation.operation}", prompt, reply_type, _CASE_TOKENS, as_rule)


def _test_prose(turn: TurnContext) -> None:
    """A requirement that format 1 planned has no operation to call, so its test is prose too."""
    plan = turn.plan
    links, in_prose = traces(plan), plan.in_prose()
    case = form("Case", action=Text, expected=Text)
    subjects = [Subject(r.id, r.text, case) for r in plan.functional() if r.id in in_prose and not links[r.id].tests]

    def prompt(_: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("qa/prose", [briefing.block("The interface:", map(briefing.line, plan.endpoints)), ""])

    for key, said in turn.each("written tests", subjects, prompt, _CASE_TOKENS).items():
        plan.add(Case, requirements=[key], action=said.action, expected=said.expected)


def _choose_tool(turn: TurnContext) -> None:
    stack = ", ".join(technology.name for technology in turn.plan.stack)
    prompt = turn.prompt("qa/tool", with_idea=False, topic="test", stack=stack)
    with suppress(ModelError):
        said = turn.form("test tool", prompt, form("Tool", tool=Text), _CASE_TOKENS, **OPTIONAL)
        turn.plan.test_tools = [said.tool]
