"""The Architect ties the given operations to the requirements, and says what is behind a fixed API's routes."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from planroom.llm.budget import Prompt
from planroom.llm.forms import choice, some
from planroom.plan.items import Requirement
from planroom.plan.model import Plan
from planroom.roles import notation, repair
from planroom.roles.context import Subject, TurnContext, span
from planroom.roles.given import dictating
from planroom.roles.given.showing import given_operations, outline_of, require_it_kept
from planroom.roles.views import Upto
from planroom.spec.contract import Endpoint

_NONE = "none"
_MOST_OFFERED, _MOST_FOR_A_REQUIREMENT, _MOST_FOR_A_SMALL_MODEL = 100, 20, 2
_NAME_TOKENS, _DATA_TOKENS, _RULE_TOKENS = 10, 1400, 260


def serve(turn: TurnContext, requirements: Sequence[Requirement]) -> list[Requirement]:
    """Returns those that no given operation serves."""
    plan = turn.plan
    if not requirements or not plan.components:
        return []
    is_first = not any(each.requirements for each in given_operations(plan))
    _link_requirements(turn, requirements)
    if is_first:
        _link_operations(turn)
    ids = {each.id for each in requirements}
    served = [each for each in given_operations(plan) if ids.intersection(each.requirements)]
    if plan.contract.is_fixed:
        if is_first and not plan.contract.tables() and not plan.changes_code:
            _write_data(turn)
        _write_rules(turn, [each for each in served if each.effect == "custom"], ids)
    return [each for each in requirements if not any(each.id in own.requirements for own in served)]


def _link(plan: Plan, name: str, keys: Sequence[str]) -> None:
    plan.links[name] = list(dict.fromkeys([*plan.links.get(name, ()), *keys]))


def _link_requirements(turn: TurnContext, requirements: Sequence[Requirement]) -> None:
    """Asked about several at once, a smaller model pairs the first with the first."""
    homes = {each.operation: each.declaration for each in given_operations(turn.plan)}
    if not 0 < len(homes) <= _MOST_OFFERED:
        return
    most = _MOST_FOR_A_REQUIREMENT if turn.profile.reads_the_notation else _MOST_FOR_A_SMALL_MODEL

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.about_plan("given/operations", Upto.IDEA, subjects=batch)

    subjects = [Subject(each.id, some(choice(homes), 0, most), each.text) for each in requirements]
    said = turn.each("given operations", subjects, prompt, _NAME_TOKENS * most // 2, turn.profile.questions_a_call)
    for key, names in said.items():
        for name in names:
            _link(turn.plan, homes[name], [key])


def _link_operations(turn: TurnContext) -> None:
    """The other way round, for those that are left. It needs no list of them all, so it suits an API of any size."""
    plan, left = turn.plan, {each.id: each for each in given_operations(turn.plan) if not each.requirements}
    answer = choice([*(each.id for each in plan.functional()), _NONE])

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.about_plan("given/requirement", Upto.REQUIREMENTS, subjects=batch)

    subjects = [Subject(key, answer, outline_of(each)) for key, each in left.items()]
    for key, said in turn.each(
        "given requirement", subjects, prompt, _NAME_TOKENS, turn.profile.questions_a_call
    ).items():
        if said != _NONE:
            _link(plan, left[key].declaration, [said])


def _declare(turn: TurnContext, step: str, label: str, tokens: int, focus: Sequence[str], **values: Any) -> list[str]:
    def read(reply: str) -> str:
        return require_it_kept(turn.plan, notation.declarations_in(reply))

    prompt = notation.prompt(turn, f"given/{step}", Upto.SPEC, "", focus, **values)
    return turn.plan.declare(turn.ask(label, prompt, tokens, read, **notation.options(turn, focus)))


def _write_data(turn: TurnContext) -> None:
    contract = turn.plan.contract
    if turn.profile.reads_the_notation:
        values = {"has_tokens": contract.has_outside_tokens, "refusals": contract.refusals}
        turn.tried(partial(_declare, turn, "data", "data behind the API", _DATA_TOKENS, [], **values))
    else:
        dictating.write_data(turn)
    repair.mend_spec(turn, whole=False)


def _write_rules(turn: TurnContext, operations: Sequence[Endpoint], new: set[str]) -> None:
    """An operation that has a rule already has it mended, so that nothing in it is lost."""
    plan, ruled = turn.plan, {each.name: each.id for each in turn.plan.declarations()}
    notes = {}
    for each in (each for each in operations if _rule(each) in ruled and _rule(each) not in plan.given):
        wishes = (own.text for own in plan.requirements if own.id in new.intersection(each.requirements))
        notes[ruled[_rule(each)]] = f"It must now also do this: {' '.join(wishes)}"
    repair.mend(turn, notes)

    def write(batch: Sequence[Endpoint]) -> None:
        ids = [each.id for each in batch]
        values = {"operations": batch, "has_accounts": bool(plan.contract.accounts)}
        _declare(turn, "rules", f"rules for {span(ids)}", _RULE_TOKENS * len(batch), ids, **values)

    waiting = [each for each in operations if _rule(each) not in ruled]
    if turn.profile.reads_the_notation:
        turn.in_batches(waiting, turn.profile.features_a_call, write)
    else:
        dictating.write_rules(turn, waiting)
    for each in operations:
        _link(plan, _rule(each), each.requirements)
    plan.count_ids()
    repair.mend_spec(turn)


def _rule(operation: Endpoint) -> str:
    return f"rule({operation.operation})"


def add_to_a_fixed_api(turn: TurnContext, requirements: Sequence[Requirement], fault: str) -> None:
    """What no route serves may be a job or a function. A smaller model leaves it to the design."""

    def write(batch: Sequence[Requirement]) -> None:
        ids = [each.id for each in batch]
        _declare(turn, "beside", f"operations for {span(ids)}", _DATA_TOKENS, ids, features=batch, fault=fault)

    if turn.profile.reads_the_notation:
        turn.in_batches(requirements, turn.profile.features_a_call, write)
        repair.mend_spec(turn)
