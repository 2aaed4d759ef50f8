"""Tests in calls, as the Developer writes them for rules and QA for edge cases."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from planroom.plan.checks import spec as spec_checks
from planroom.plan.items import Requirement
from planroom.plan.model import Plan
from planroom.roles import notation, repair
from planroom.roles.context import TurnContext, span
from planroom.roles.views import Upto
from planroom.spec.source import split

_TEST_TOKENS, _LARGE_TEST_TOKENS = 220, 500
_CALLABLE = ("http", "command", "function")


def can_be_called(plan: Plan) -> bool:
    is_sound = not any(each.severity == "error" for each in spec_checks.faults(plan))
    return is_sound and any(each.via in _CALLABLE for each in plan.contract.endpoints)


def writes_calls(turn: TurnContext) -> bool:
    """A model of middle size cannot set up the records that a test needs."""
    needs_too_much = turn.profile.is_of_middle_size and turn.plan.contract.tables()
    return turn.profile.writes_tests and not needs_too_much and can_be_called(turn.plan)


def write_tests(turn: TurnContext) -> None:
    """For each requirement with a rule that no test shows yet. Standard operations have standard scenarios."""
    plan = turn.plan
    if not writes_calls(turn):
        return
    custom = [each for each in plan.contract.endpoints if each.effect == "custom" and each.via in _CALLABLE]
    with_rules = {key for each in custom for key in each.requirements}
    tested = {key for case in plan.contract.tests for key in case.requirements}
    tested |= {key for each in plan.tasks for key in each.requirements} if turn.faults else set()  # they had their turn
    waiting = [r for r in plan.functional() if r.id not in tested and (r.id in with_rules or (r.is_rule and custom))]

    def for_batch(batch: Sequence[Requirement]) -> None:
        ids = [each.id for each in batch]
        add_tests(turn, "developer/tests", f"tests for {span(ids)}", ids, len(ids), features=batch)

    turn.in_batches(waiting, turn.profile.features_a_call, for_batch)


def add_tests(turn: TurnContext, step: str, label: str, ids: Sequence[str], number: int, **values: Any) -> None:
    """A draft that does not compile is sent back, and if that fails too, QA describes the test in words."""
    plan, is_large = turn.plan, turn.profile.reads_the_notation
    example = notation.tests_example_for(plan)
    prompt = notation.prompt(turn, step, Upto.TESTS if is_large else Upto.IDEA, example, ids, **values)
    if not is_large:
        spec = "\n\n".join(each.text for each in plan.declarations() if each.kind not in ("test", "docstring"))
        prompt = replace(prompt, blocks=[*prompt.blocks, [notation.spec_with_calls(plan, spec)]])
    tokens = number * (_LARGE_TEST_TOKENS if is_large else _TEST_TOKENS)
    code = turn.ask(label, prompt, tokens, notation.declarations_in, **notation.options(turn, ids))
    drafts = plan.declare("\n\n".join(each.text for each in split(code) if each.kind == "test"), ids[: len(ids) == 1])

    def broken() -> dict[str, str]:
        own = {each.id for each in plan.declarations() if each.name in drafts}
        return repair.notes_from(plan, (each for each in spec_checks.faults(plan) if each.item in own))

    repair.mend(turn, broken())
    for key, why in broken().items():
        turn.caller.watcher.say(f"The draft of {plan.by_id()[key].gist().partition('(')[0]} does not compile. {why}")
        plan.drop({key})
