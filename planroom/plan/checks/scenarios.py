"""Type-checks scenarios and worked examples against the operations that they call."""

from collections.abc import Iterator

from pydantic import JsonValue

from planroom.plan import notation
from planroom.plan.checks.finding import error
from planroom.plan.contract import Step, referred
from planroom.plan.datatypes import has_type, is_allowed, split_type
from planroom.plan.derive.script import breaks_ordering
from planroom.plan.model import Endpoint, Example, Finding, Plan, Rule
from planroom.plan.technologies import path_problem

Fault = tuple[str, str]  # the rule, and what is wrong


def _argument_faults(plan: Plan, step: Step, operation: Endpoint) -> Iterator[Fault]:
    inputs = {parameter.name: parameter for parameter in operation.inputs}
    for name in step.arguments:
        if name not in inputs:
            yield "unknown-field", f"{step.call} has no input called {name}."
    if step.error == "invalid":  # bad arguments are then the point
        return
    for name, parameter in inputs.items():
        value = step.arguments.get(name)
        if value is None:
            if parameter.required:
                yield "missing-argument", f"{step.call} needs {name}."
        elif not has_type(value, parameter.type):
            yield "wrong-type", f"{name} must be of type {parameter.type}, and is {notation.literal(value)}."
        elif not is_allowed(value, parameter):
            yield "wrong-type", f"{name} may not be {notation.literal(value)}."
    entity = plan.entity(operation.entity)
    if entity and operation.effect == "create" and breaks_ordering(entity, step.arguments):
        yield "wrong-type", f"The arguments of {step.call} are in an order that {entity.name} forbids."


def _result_faults(step: Step, operation: Endpoint) -> Iterator[Fault]:
    entry_type = split_type(operation.returns)[1]
    for value, kind in ((step.result, operation.returns), (step.includes, entry_type), (step.excludes, entry_type)):
        if value is None or has_type(value, kind, operation.outputs):
            continue
        known = {field.name for field in operation.outputs}
        if known and isinstance(value, dict) and (unknown := sorted(value.keys() - known)):
            yield "unknown-field", f"{step.call} returns no field called {unknown[0]}."
        else:
            yield "wrong-type", f"{step.call} returns {operation.returns}, not {notation.literal(value)}."


def _reference_faults(step: Step, operation: Endpoint, saved: dict[str, str]) -> Iterator[Fault]:
    """`saved` has the type of each field that an earlier step saved, as in {"task.id": "int"}."""
    for target in step.references():
        if target not in saved:
            yield "unknown-field", f"No earlier step saved {target}."
    for parameter in operation.inputs:
        named = referred(step.arguments.get(parameter.name))
        if named and saved.get(named, parameter.type) != parameter.type:
            yield "wrong-type", f"{parameter.name} must be of type {parameter.type}, and {named} is not."


def step_faults(plan: Plan, example: Example, *, with_setup: bool = False) -> Iterator[Fault]:
    """A worked example has no set-up, so only a scenario is held to logging in and to the declared refusals."""
    saved: dict[str, str] = {}
    logged_in = set()
    for path in example.files:
        if problem := path_problem(path):
            yield "bad-path", f"Its file {path} {problem}."
    for step in example.steps:
        operation = plan.operation(step.call)
        if not operation:
            yield "unknown-operation", f"It calls {step.call}, which is no operation."
            continue
        yield from _argument_faults(plan, step, operation)
        yield from _result_faults(step, operation)
        yield from _reference_faults(step, operation, saved)
        if with_setup and step.error and all(refusal.code != step.error for refusal in operation.errors):
            yield "unknown-error", f"{step.call} is never refused as {step.error}."
        is_stranger = operation.access != "public" and step.actor not in logged_in
        if with_setup and is_stranger and step.error != "unauthenticated" and not plan.codebase:
            yield "no-login", f"{step.call} is called by someone who has not logged in."
        if operation.effect == "login" and not step.error:
            logged_in.add(step.actor)
        if step.save:
            saved |= {f"{step.save}.{field.name}": field.type for field in operation.outputs}


def contradiction(plan: Plan, example: Rule) -> Rule | None:
    """An earlier worked example that makes the same calls, and expects something else."""

    def calls(each: Example) -> object:
        return each.files, [(step.call, step.arguments) for step in each.steps]

    for other in plan.rules:
        if other.id == example.id:
            break
        if other.steps and other.operation == example.operation and calls(other) == calls(example):
            mine, theirs = example.steps[-1], other.steps[-1]
            both_say = mine.result is not None and theirs.result is not None
            if bool(mine.error) != bool(theirs.error) or (both_say and mine.result != theirs.result):
                return other
    return None


def invented_record(plan: Plan, example: Example) -> JsonValue:
    """A record in the expected list that the example's own calls did not create."""
    operation = plan.operation(example.steps[-1].call) if example.steps else None
    if not operation or not operation.outputs or not isinstance(result := example.steps[-1].result, list):
        return None
    if plan.codebase and example.given:  # only the existing code can make its records, so they are stated in words
        return None
    created = [step.arguments for step in example.steps[:-1]]
    for record in result:
        fields = record.items() if isinstance(record, dict) else ()
        source = next((given for given in created if all(given.get(name) == value for name, value in fields)), None)
        if source is None:
            return record
        created.remove(source)
    return None


def rules_have_sound_examples(plan: Plan) -> Iterator[Finding]:
    for rule in plan.rules:
        if not rule.steps:
            yield error("no-example", rule.id, "The rule has no worked example.", "Work one out.")
        for name, message in step_faults(plan, rule):
            yield error(name, rule.id, message, "Correct the example.")
        if record := invented_record(plan, rule):
            message = f"It expects {notation.literal(record)}, which none of its calls created."
            yield error("contradiction", rule.id, message, "Correct the example.")
        if other := contradiction(plan, rule):
            message = f"{other.id} makes the same calls, and expects something else."
            yield error("contradiction", rule.id, message, "Correct one of the examples.")


def tests_are_sound(plan: Plan) -> Iterator[Finding]:
    for case in plan.tests:
        for name, message in step_faults(plan, case, with_setup=True):
            yield error(name, case.id, message, "Correct the scenario.")
    tested = {step.call for case in plan.tests for step in case.steps if not step.setup}
    for operation in plan.operations():
        if operation.operation not in tested:
            yield error("no-test", operation.id, f"No scenario tests {operation.operation}.", "Give it one.")
