"""Checks that the tests agree with each other, and show the rules. A gap is a warning here, and a plan raises it."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pydantic import JsonValue

from planroom.spec.base import Finding, error, warning
from planroom.spec.contract import Case, Contract, Endpoint, Entity, Refusal, Step
from planroom.spec.linking import returned_table
from planroom.spec.references import references_in, referred
from planroom.spec.refusals import implied

_CALLABLE = ("http", "command", "function")
_NO_PART_OF_A_CALL: Any = {"line": True, "error": True, "calls": {"__all__": {"line"}}}


def _outcomes(case: Case) -> Iterator[tuple[str, JsonValue, Step]]:
    """What the test expects, each under a digest of all that it has done by then."""
    done = hashlib.sha256(case.given.encode())
    for step in case.steps:
        if step.do != "assert":
            done.update(step.model_dump_json(exclude=_NO_PART_OF_A_CALL).encode())
            yield done.hexdigest(), step.error, step
            done.update(str(step.error).encode())
        elif step.test == "==" and not any(references_in(step.right)) and not isinstance(step.right, dict | list):
            yield done.hexdigest() + json.dumps(step.left), step.right, step


def tests_agree(contract: Contract) -> Iterator[Finding]:
    expected: dict[str, tuple[JsonValue, Case]] = {}
    for case in contract.tests:
        for key, outcome, step in _outcomes(case):
            earlier, other = expected.setdefault(key, (outcome, case))
            if earlier != outcome:
                message = f"{other.name} makes the same calls, and expects something else."
                yield error(
                    "contradiction",
                    case.id,
                    message,
                    "Expect the same in both, or remove the one that is wrong.",
                    step.line,
                )
                break


def _may_be(expected: dict[str, JsonValue], given: dict[str, JsonValue], table: Entity) -> bool:
    """Only values with one spelling are compared."""
    for name in expected.keys() & given.keys():
        column, pair = table.column(name), [expected[name], given[name]]
        if column and column.type in ("str", "int", "bool") and pair[0] != pair[1] and not any(references_in(pair)):
            return False
    return True


def _expected_records(step: Step) -> tuple[str, list[JsonValue]]:
    """The result that an assert is about, and the entries that it must have."""
    if step.test == "in":
        return referred(step.right) or "", [step.left]
    return referred(step.left) or "", step.right if step.test == "==" and isinstance(step.right, list) else []


def _invented(contract: Contract, case: Case) -> Iterator[tuple[Step, Entity]]:
    """What the tables hold is known for as long as only standard creates have written to them."""
    created: dict[str | None, list[dict[str, JsonValue]]] = {}
    lists: dict[str, Entity | None] = {}
    for step in case.steps:
        operation = contract.operation(step.call)
        if step.do in ("run", "together") or (operation and operation.changes_data and operation.effect != "create"):
            return
        if operation and operation.effect == "create":
            created.setdefault(operation.entity, []).append(step.arguments)
        lists[step.save] = returned_table(contract, operation) if operation else None
        result, records = _expected_records(step)
        table = lists.get(result) if result else None
        if not table or table is contract.users():
            continue
        for record in records:
            if isinstance(record, dict) and not any(_may_be(record, each, table) for each in created.get(table.id, [])):
                yield step, table


def tests_invent_no_record(contract: Contract) -> Iterator[Finding]:
    for case in contract.tests:
        for step, table in () if case.given else _invented(contract, case):  # a docstring may say what exists
            message = f"A test starts with no data, and none of its calls created the {table.name} that it expects."
            fix = f"Create that {table.name} first, or expect the values that were given."
            yield error("contradiction", case.id, message, fix, step.line)


def tests_show_something(contract: Contract) -> Iterator[Finding]:
    for case in contract.tests:
        claims = [step for step in case.steps if any(references_in([step.left, step.right])) and step.do == "assert"]
        if not (claims or any(step.error for step in case.steps) or (case.given and not case.steps)):
            fix = "Assert on a result, expect a refusal, or give it only a docstring that says what must hold."
            yield warning("weak-test", case.id, f"{case.name} shows nothing.", fix, case.line)


def _in_words(contract: Contract) -> set[str]:
    """The requirements of the scenarios in words, and "" for one that has none."""
    return {key for case in contract.tests if case.given and not case.steps for key in case.requirements or [""]}


def operations_are_tested(contract: Contract) -> Iterator[Finding]:
    """Standard operations have standard scenarios. What calls cannot show needs a scenario in words."""
    called, in_words = {step.call for case in contract.tests for step in case.flat_steps()}, _in_words(contract)
    if any(step.do == "user" for case in contract.tests for step in case.steps):
        called |= {each.operation for each in contract.stand_ins}
    for operation in contract.endpoints:
        name = operation.operation
        is_described = not in_words.isdisjoint(operation.requirements or [""])
        is_described = is_described and (operation.via not in _CALLABLE or bool(operation.requirements))
        is_implicit = name.endswith("__") and f"{name.partition('.')[0]}.__init__" in called
        if operation.effect == "custom" and name not in called and not is_implicit and not is_described:
            body = (
                "calls it and asserts on the result"
                if operation.via in _CALLABLE
                else "says in a docstring what must hold"
            )
            fix = f"Add a def test_{name.rpartition('.')[2].strip('_')}() that {body}."
            yield warning("no-test", operation.id, f"No test calls {name}.", fix, operation.line)


def own_rules(contract: Contract, operation: Endpoint) -> list[Refusal]:
    """The refusals that the docstring declares, and that unique values, keys or a token do not account for."""
    declared = [each for each in operation.errors if not each.origin]
    spare = Counter(each.code for each in declared)
    spare["conflict"] -= any(code == "conflict" for code, _ in implied(contract, operation))
    spare["not_found"] = spare["unauthenticated"] = 0
    found = []
    for refusal in reversed(declared):
        found += [refusal] * (spare[refusal.code] > 0)
        spare[refusal.code] -= 1
    return found[::-1]


def rules_are_tested(contract: Contract) -> Iterator[Finding]:
    steps = [step for case in contract.tests for step in case.flat_steps()]
    called, refused = {step.call for step in steps}, {(step.call, step.error) for step in steps}
    run, in_words = {step.call for step in steps if step.do == "run"}, _in_words(contract)
    shown = {(each.entity, code) for name, code in refused if (each := contract.operation(name))}
    unshown: list[tuple[Endpoint | Entity, str, str, str]] = []
    for operation in contract.endpoints:
        name = operation.operation
        is_untested = operation.effect == "custom" and name not in called  # which is a finding already
        if not is_untested and name not in run and in_words.isdisjoint(operation.requirements or [""]):
            rules = {rule.code: rule.when for rule in own_rules(contract, operation)}.items()
            unshown += [(operation, name, code, when) for code, when in rules if (name, code) not in refused]
    for table in contract.tables():
        rules_left = [each for each in table.rules if (table.id, each.code) not in shown]
        unshown += [(table, f"a write of a {table.name}", each.code, each.when) for each in rules_left]
    for item, what, code, when in unshown:
        fix = f"Add a test that brings it about, with the call under `with raises({contract.refusal(code).name}):`."
        yield warning("no-example", item.id, f'No test shows that {what} is refused when "{when}"', fix, item.line)
