"""Plays the scenarios, and judges each answer by the contract."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pydantic import JsonValue

from planroom.plan import notation
from planroom.plan.contract import ACCOUNT_EFFECTS, Step, referred
from planroom.plan.datatypes import NOTHING, has_type, split_type
from planroom.plan.model import Case, Endpoint, Plan
from planroom.verify.apart import own_part, set_apart
from planroom.verify.matching import equals, has_fields, includes, same_records
from planroom.verify.reach import first_risk
from planroom.verify.target import Answer, Session, Target

Status = Literal["passing", "failing", "not built", "held back"]
Record = dict[str, JsonValue]


@dataclass
class Result:
    case: Case
    status: Status = "passing"
    operation: str = ""  # of the call that went wrong
    call: str = ""
    expected: str = ""
    actual: str = ""
    reason: str = ""  # why it was held back
    doubted: str = ""  # an operation whose refusal passed, though it would look the same if it were not built


def _keys(value: JsonValue) -> set[str]:
    if isinstance(value, dict):
        return set(value).union(*map(_keys, value.values()))
    return set().union(*map(_keys, value)) if isinstance(value, list) else set()


def _leak(plan: Plan, operation: Endpoint, step: Step, answer: Answer) -> str:
    """An account's answer may hold nothing beyond its fields, since a hash can go by any name."""
    declared = {field.name for field in operation.outputs}
    secrets = {column.name for entity in plan.tables() for column in entity.columns if column.secret}
    found = _keys(answer.value) - declared
    if found := found if operation.effect == "register" and answer.kind == "ok" else found & secrets:
        return f"no field called {min(found)}"
    password = step.arguments.get("password") if operation.effect in ACCOUNT_EFFECTS else None
    return "no password in the answer" if password and json.dumps(password) in json.dumps(answer.value) else ""


def _has_shape(operation: Endpoint, value: JsonValue) -> bool:
    container, inner = split_type(operation.returns)
    if operation.returns == NOTHING or container == "stream":
        return True
    if not operation.outputs:
        return has_type(value, operation.returns)
    if container and not isinstance(value, list):
        return False
    for record in value if container and isinstance(value, list) else [value]:
        if not isinstance(record, dict):
            return False
        declared = {field.name: record.get(field.name) for field in operation.outputs}
        if not has_type(declared, inner, operation.outputs):
            return False
    return True


def _is_expected(operation: Endpoint, step: Step, value: JsonValue) -> bool:
    if step.includes is not None and not includes(value, step.includes):
        return False
    if step.excludes is not None and includes(value, step.excludes):
        return False
    if step.result is None:
        return True
    if operation.outputs and isinstance(step.result, dict):
        return has_fields(value, step.result)
    if operation.outputs and isinstance(step.result, list):
        return same_records(value, [fields for fields in step.result if isinstance(fields, dict)])
    return equals(value, step.result)


def _shown_call(plan: Plan, step: Step) -> str:
    operation = plan.operation(step.call)
    return notation.call(step) + (f" as {operation.signature()}" if operation and operation.method else "")


class _Play:
    """One scenario under way."""

    def __init__(self, plan: Plan, session: Session, *, keeps_data: bool) -> None:
        self._plan, self._session, self._keeps_data = plan, session, keeps_data
        self._saved: dict[str, Record] = {}
        self._tokens: defaultdict[str, str] = defaultdict(str)
        self._made: defaultdict[str, list[Record]] = defaultdict(list)
        self._undoing: list[tuple[Endpoint, Record, str]] = []

    def _resolved(self, value: JsonValue) -> JsonValue:
        if target := referred(value):
            name, _, field = target.partition(".")
            return self._saved[name].get(field)
        if isinstance(value, dict):
            return {key: self._resolved(entry) for key, entry in value.items()}
        return [*map(self._resolved, value)] if isinstance(value, list) else value

    def _remember(self, operation: Endpoint, step: Step, record: Record) -> None:
        self._saved[step.save] = record
        entity = self._plan.entity(operation.entity)
        if operation.effect == "login":
            self._tokens[step.actor] = str(record.get("token")) if step.actor else ""
        elif entity and operation.effect == "create":
            self._made[entity.name].append(record)
            if self._keeps_data and (delete := self._plan.with_effect("delete", entity)) and delete.inputs:
                self._undoing.append((delete, {delete.inputs[0].name: record.get("id")}, self._tokens[step.actor]))

    def _unmet(self, operation: Endpoint, step: Step, answer: Answer) -> str:
        """What was expected, if this answer is not it."""
        expected = notation.outcome(self._plan, step)
        if step.error:
            is_met = answer.kind == "refused" and answer.refusal in ("", step.error)
            return _leak(self._plan, operation, step, answer) if is_met else expected
        if answer.kind != "ok":
            return expected
        if not _has_shape(operation, answer.value):
            fields = ", ".join(map(notation.typed, operation.outputs))
            return f"a result of type {operation.returns}" + (f" with {fields}" if fields else "")
        value = answer.value
        if self._keeps_data and step.result is not None:
            value = own_part(self._plan, operation, value, step.result, self._made)
        return _leak(self._plan, operation, step, answer) if _is_expected(operation, step, value) else expected

    def step(self, written: Step, result: Result) -> bool:
        """Whether it went as expected. If not, `result` says how."""
        names = ("arguments", "result", "includes", "excludes")
        step = written.model_copy(update={name: self._resolved(getattr(written, name)) for name in names})
        operation, token = self._plan.operation(step.call), self._tokens[step.actor]
        assert operation, "the checks have passed"
        if split_type(operation.returns)[0] == "stream":
            answer = self._session.events(operation, token, step.includes)
        else:
            answer = self._session.call(operation, step.arguments, token)
        if expected := self._unmet(operation, step, answer):
            result.status = "not built" if answer.kind == "missing" or answer.may_be_missing else "failing"
            result.operation, result.expected, result.actual = step.call, expected, answer.shown
            result.call = _shown_call(self._plan, step)
            return False
        if answer.may_be_missing:
            result.doubted = step.call
        if answer.kind == "ok" and isinstance(answer.value, dict):
            self._remember(operation, step, answer.value)
        return True

    def tidy_up(self) -> None:
        for operation, arguments, token in reversed(self._undoing):
            self._session.call(operation, arguments, token)


def _play(plan: Plan, case: Case, target: Target) -> Result:
    if not target.is_disposable and (risk := first_risk(plan, case)):
        step, reason = risk
        return Result(case, "held back", step.call, _shown_call(plan, step), reason=reason)
    result = Result(case)
    with target.session(case) as session:
        play = _Play(plan, session, keeps_data=target.keeps_data)
        for step in set_apart(plan, case) if target.keeps_data else case.steps:
            if not play.step(step, result):
                break
        play.tidy_up()
    return result


def _settle_doubts(results: list[Result]) -> None:
    """A bare 404 is a refusal if its route works elsewhere, and a missing route if it never does."""
    working = {step.call for r in results if r.status == "passing" for step in r.case.steps if not step.error}
    untried = {step.call for r in results if r.status == "held back" for step in r.case.steps if not step.error}
    for result in results:
        if result.status == "passing" and result.doubted and result.doubted not in working:
            result.operation = result.call = result.doubted
            if result.doubted in untried:
                result.status, result.reason = "held back", "only a call that was held back can show that it is built"
            else:
                result.status, result.expected, result.actual = "not built", "a route that works", "only 404"
        elif result.status == "not built" and result.operation in working:
            result.status = "failing"


def run_scenarios(plan: Plan, target: Target, on_result: Callable[[Result], None]) -> list[Result]:
    results = []
    for case in plan.tests:
        if case.steps:
            results.append(_play(plan, case, target))
            on_result(results[-1])
    _settle_doubts(results)
    return results
