"""Checks that the tests agree with each other, and show the rules. A gap is a warning here, and a plan raises it."""

import hashlib
import json
from collections.abc import Iterator

from pydantic import JsonValue

from planroom.spec.base import Finding, error, warning
from planroom.spec.contract import Case, Contract, Step
from planroom.spec.references import references_in

_CALLABLE = ("http", "command", "function")


def _outcomes(case: Case) -> Iterator[tuple[str, JsonValue, Step]]:
    """What the test expects, each under a digest of all that it has done by then."""
    done = hashlib.sha256(case.given.encode())
    for step in case.steps:
        if step.do != "assert":
            done.update(step.model_dump_json(exclude={"line", "error"}).encode())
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
                yield error("contradiction", case.id, message, "Correct one of the two.", step.line)
                break


def tests_show_something(contract: Contract) -> Iterator[Finding]:
    for case in contract.tests:
        claims = [step for step in case.steps if any(references_in([step.left, step.right])) and step.do == "assert"]
        if not (claims or any(step.error for step in case.steps) or (case.given and not case.steps)):
            fix = "Assert on a result, expect a refusal, or give it only a docstring that says what must hold."
            yield warning("weak-test", case.id, f"{case.name} shows nothing.", fix, case.line)


def operations_are_tested(contract: Contract) -> Iterator[Finding]:
    """Standard operations have standard scenarios. What calls cannot show needs a scenario in words."""
    steps = [step for case in contract.tests for step in case.steps]
    called, refused = {step.call for step in steps}, {(step.call, step.error) for step in steps}
    run = {step.call for step in steps if step.do == "run"}
    in_words = {key for case in contract.tests if not case.steps for key in case.requirements or [""]}
    for operation in contract.endpoints:
        name = operation.operation
        is_described = not in_words.isdisjoint(operation.requirements or [""])
        is_implicit = name.endswith("__") and f"{name.partition('.')[0]}.__init__" in called
        if operation.effect == "custom" and name not in called:
            if not is_implicit and not (is_described and (operation.via not in _CALLABLE or operation.requirements)):
                yield warning("no-test", operation.id, f"No test calls {name}.", "Write one.", operation.line)
            continue
        for refusal in operation.errors:
            is_a_rule = refusal.origin == "" and refusal.code not in ("not_found", "unauthenticated")
            if is_a_rule and (name, refusal.code) not in refused and name not in run and not is_described:
                message = f'No test shows that {name} refuses when "{refusal.when}"'
                yield warning("no-example", operation.id, message, "Write one, with raises(…).", operation.line)
    rules_shown = {(each.entity, error) for name, error in refused if (each := contract.operation(name))}
    for table in contract.tables():
        for rule in table.rules:
            if (table.id, rule.code) not in rules_shown:
                message = f'No test shows that a {table.name} is refused when "{rule.when}"'
                yield warning("no-example", table.id, message, "Write one, with raises(…).", table.line)
