"""Runs a plan's scenarios, and gives each its verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from planroom.plan.model import Plan
from planroom.spec.contract import Case, Contract, Step
from planroom.spec.printing import step_text
from planroom.verify.apart import gives_groups, set_apart
from planroom.verify.choosing import CannotRun, target_for
from planroom.verify.playing import Failure, Play
from planroom.verify.reach import first_risk
from planroom.verify.target import Target

Status = Literal["passing", "failing", "not built", "held back", "not run", "in words"]
_MOST_REPLAYS = 3
_NEEDS_ROOM = "an earlier record stands in its way, and other values are refused; run it on an empty database"


@dataclass
class Result:
    case: Case
    status: Status = "passing"
    operation: str = ""  # of the call that went wrong
    line: int = 0
    call: str = ""
    expected: str = ""
    actual: str = ""
    reason: str = ""  # why it was held back, or not run
    worked: set[str] = field(default_factory=set)  # the operations that gave a success
    doubted: list[str] = field(default_factory=list)


def _attempt(contract: Contract, steps: list[Step], target: Target, result: Result) -> Failure | None:
    with target.session() as session:
        play = Play(contract, steps, target, session)
        found = play.run()
    result.worked |= play.worked
    result.doubted = play.doubted
    return found


def _was_refused(failure: Failure | None, code: str) -> bool:
    return bool(failure and failure.answer and code in failure.answer.refusals)


def _play(contract: Contract, case: Case, target: Target) -> Result:
    """As it was written. Only if an earlier record may have failed it is it played again, with other values."""
    result = Result(case)
    failure = _attempt(contract, case.steps, target, result)
    is_about_groups = failure and not failure.answer and gives_groups(contract.operation(failure.operation))
    for replay in range(_MOST_REPLAYS if target.keeps_data else 0):
        if not _was_refused(failure, "conflict") and (replay or not is_about_groups):
            break
        steps = set_apart(contract, case.steps)
        if steps == case.steps and all(step.do != "user" for step in steps):  # each play makes up its users anew
            continue
        first, failure = failure, _attempt(contract, steps, target, result)
        if steps != case.steps and _was_refused(failure, "invalid") and not _was_refused(failure, "conflict"):
            if not is_about_groups:
                return Result(case, "not run", reason=_NEEDS_ROOM, worked=result.worked)
            failure = first
    if failure:
        answer = failure.answer
        result.status = "not built" if answer and (answer.kind == "missing" or answer.may_be_missing) else "failing"
        result.operation, result.line, result.call = failure.operation, failure.line, failure.call
        result.expected, result.actual = failure.expected, failure.actual
    return result


def _verdict(contract: Contract, case: Case, targets: Sequence[Target]) -> Result:
    if not case.steps:
        return Result(case, "in words")
    try:
        target = target_for(contract, case, targets)
    except CannotRun as why:
        return Result(case, "not run", reason=str(why))
    if not target.is_disposable and (risk := first_risk(contract, case)):
        step, reason = risk
        operation = contract.operation(step.call)
        call = step_text(contract, step.model_copy(update={"save": "", "error": None}))
        call += f" as {operation.signature()}" if operation else ""
        return Result(case, "held back", step.call, step.line, call, reason=reason)
    return _play(contract, case, target)


def settle_doubts(results: list[Result]) -> None:
    """A bare 404 is a refusal if its route works elsewhere, and a missing route if it never does."""
    working = {name for result in results for name in result.worked}
    untried: dict[str, Status] = {}
    for result in results:
        if result.status in ("held back", "not run"):
            untried |= {step.call: result.status for step in result.case.steps if not step.error}
    for result in results:
        doubted = next((name for name in result.doubted if name not in working), "")
        if result.status == "passing" and doubted:
            result.operation = result.call = doubted
            result.status = untried.get(doubted, "not built")
            if doubted in untried:
                result.reason = f"only a scenario that was {result.status} can show that it is built"
            else:
                result.expected, result.actual = "a route that works", "only 404"
        elif result.status == "not built" and result.operation in working:
            result.status = "failing"


def run_scenarios(plan: Plan, targets: Sequence[Target], on_result: Callable[[Result], None]) -> list[Result]:
    contract, results = plan.contract, []
    for case in plan.tests():
        results.append(_verdict(contract, case, targets))
        on_result(results[-1])
    settle_doubts(results)
    return results
