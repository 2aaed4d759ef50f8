"""Type-checks one step of a scenario against the operation that it calls."""

import json
from collections.abc import Iterator

from pydantic import JsonValue

from planroom.spec.access import by_record, is_open
from planroom.spec.contract import Endpoint, Parameter, Step
from planroom.spec.expressions import Reading
from planroom.spec.paths import path_problem
from planroom.spec.references import LENGTH, marked, parts_of, referred
from planroom.spec.scope import Fault
from planroom.spec.types import NUMBERS, TEXTS, UNION, Type, type_text
from planroom.spec.values import breaks_ordering, field_type, has_type, is_allowed, limits_text
from planroom.text import did_you_mean, shorten

REFUSED_EXIT = 2
_OR_INVALID = "or put the call under `with raises(Invalid):`."
_EXAMPLES = {
    "date": 'a date such as "2030-01-07"',
    "datetime": 'a time such as "2030-01-07T18:00:00Z"',
    "email": 'an address such as "ann@example.com"',
    "url": 'an address such as "https://example.com/a"',
    "uuid": 'a UUID such as "00000000-0000-4000-8000-000000000001"',
}
_BEFORE_A_LOOK = ("not_found", "unauthenticated", "forbidden")  # refusals that need no record
_SIZED = (*TEXTS, "list", "stream", "tuple", "dict", "bytes", "any", "redirect", "file", UNION)
_ALIKE = (NUMBERS, (*TEXTS, "upload", "redirect", "file", "uuid"), ("list", "tuple", "stream"))


def _shown(value: JsonValue) -> str:
    return referred(value) or shorten(json.dumps(value, ensure_ascii=False), 60)


def step_faults(reading: Reading, step: Step) -> Iterator[Fault]:
    operation = reading.contract.operation(step.call)
    if step.do == "assert":
        yield from _claim_faults(reading, step)
    elif step.do == "file" and (problem := path_problem(str(step.arguments["path"]))):
        yield Fault(step.line, "bad-path", f"The file's path {problem}.", "Use a relative path, such as a.txt.")
    elif step.do == "together":
        for call in step.calls:  # a lone attempt may well be wrong
            yield from step_faults(reading, call) if len(step.calls) > 1 else _unknown_inputs(reading, call)
    elif step.do == "call" and operation:
        yield from _argument_faults(reading, step, operation)
        yield from _caller_faults(reading, step, operation)
        if step.error and all(refusal.code != step.error for refusal in operation.errors):
            yield _undeclared(reading, step, operation)
        if operation.is_async != step.is_async and operation.via == "function":
            fix = "Put await before the call, in an async def test." if operation.is_async else "Remove the await."
            yield Fault(step.line, "wrong-type", f"{step.call} is {'' if operation.is_async else 'not '}async.", fix)


def _undeclared(reading: Reading, step: Step, operation: Endpoint) -> Fault:
    names = {kind.code: kind.name for kind in reading.scope.refusals.values()}
    name, table = names[str(step.error)], reading.contract.entity(operation.entity)
    own = ", ".join(dict.fromkeys(names[each.code] for each in operation.errors))
    holder = table.name if table and operation.origin else step.call
    fix = f'Add a line "{name}: …" to the docstring of {holder}' + (f", or expect one of {own}." if own else ".")
    if reading.contract.is_fixed:
        fix = fix.replace(f"the docstring of {holder}", f"rule({holder}, …)")
    if operation.origin and not operation.changes_data:
        fix = f"Expect one of {own}, or assert on its result."
    return Fault(step.line, "unknown-error", f"{step.call} never refuses with {name}.", fix)


def _caller_faults(reading: Reading, step: Step, operation: Endpoint) -> Iterator[Fault]:
    contract = reading.contract
    if operation.access == "public" or not (contract.accounts or contract.has_outside_tokens):
        return
    if not step.actor and step.error != "unauthenticated":
        fix = f"Sign someone in with ann = user(), and write ann.{step.call}(…)."
        yield Fault(step.line, "no-login", f"{step.call} is called by nobody, and needs a login.", fix)
    is_by_role = not is_open(operation.who) and not by_record(contract, operation.who)
    is_turned_away = step.error in ("forbidden", "unauthenticated")
    if step.actor and is_by_role and reading.roles.get(step.actor) not in operation.who and not is_turned_away:
        message = f"{step.actor} is not {' or '.join(operation.who)}, so may not call {step.call}."
        yield Fault(step.line, "wrong-role", message, f'Have a user("{operation.who[0]}") call it.')


def _fits(given: Type, wanted: Type) -> bool:
    """Whether a saved result may stand where a type is wanted."""
    one, other = (_family(kind.bare) for kind in (given, wanted))
    return one == other or not {"any", "callable", UNION}.isdisjoint((one, other))


def _family(kind: Type) -> str:
    name = type(kind.values[0]).__name__ if kind.values else kind.name
    return next((group[0] for group in _ALIKE if name in group), name)


def _unknown_inputs(reading: Reading, step: Step) -> Iterator[Fault]:
    operation = reading.contract.operation(step.call)
    known = [each.name for each in operation.inputs] if operation else []
    for name in step.arguments:
        if name not in known:
            fix = f"Its inputs are: {', '.join(known) or 'none'}.{did_you_mean(name, known)}"
            yield Fault(step.line, "unknown-field", f"{step.call} has no input called {name}.", fix)


def _argument_faults(reading: Reading, step: Step, operation: Endpoint) -> Iterator[Fault]:
    yield from _unknown_inputs(reading, step)
    if step.error in ("invalid", "value_error", "type_error"):  # bad arguments are then the point
        return
    for parameter in operation.inputs:
        if parameter.name in step.arguments:
            yield from _value_faults(reading, step, parameter)
        elif parameter.required:
            fix = f"Add {parameter.name}=…, of type {type_text(field_type(parameter))}."
            yield Fault(step.line, "missing-argument", f"{step.call} needs {parameter.name}.", fix)
    entity = reading.contract.entity(operation.entity)
    if entity and operation.effect == "create" and breaks_ordering(entity, step.arguments):
        message = f"These arguments break a check of {entity.name}."
        fix = f"Give values for which {' and '.join(each.text for each in entity.checks)}, {_OR_INVALID}"
        yield Fault(step.line, "wrong-type", message, fix)


def _value_faults(reading: Reading, step: Step, parameter: Parameter) -> Iterator[Fault]:
    value, kind = step.arguments[parameter.name], field_type(parameter)
    table = reading.contract.entity(parameter.references)
    if not has_type(reading.contract, value, kind, whole=True) or not _fits(reading.type_of(value), kind):
        message = f"{parameter.name} must be of type {type_text(kind)}, and {_shown(value)} is not."
        example = "the record's .id" if table else _EXAMPLES.get(kind.bare.name, "a value of that type")
        yield Fault(step.line, "wrong-type", message, f"Give {example}, {_OR_INVALID}")
    elif not is_allowed(value, parameter):
        message = f"{parameter.name} may not be {_shown(value)}."
        yield Fault(step.line, "wrong-type", message, f"Keep to {limits_text(parameter)}, {_OR_INVALID}")
    elif table and parameter.key_column == "id" and isinstance(value, str | int) and step.error not in _BEFORE_A_LOOK:
        message = f"A test starts with no data, so no {table.name} has the id {_shown(value)}."
        fix = f"Create a {table.name} in the test, name the result, and give its .id."
        yield Fault(step.line, "never-created", message, fix)


def _claim_faults(reading: Reading, step: Step) -> Iterator[Fault]:
    sides = [step.left, step.right]
    for side in sides:
        if isinstance(side, dict) and marked(side, LENGTH):
            kind = reading.type_of(side[LENGTH]).bare
            if kind.name not in _SIZED and not reading.contract.operation(f"{kind.name}.__len__"):
                message = f"A result of type {type_text(kind)} has no length."
                yield Fault(step.line, "wrong-type", message, "Assert on the result or its fields, without len.")
    if step.test in ("in", "not in"):
        yield from _membership_faults(reading, step)
    elif step.test not in ("is true", "is false"):
        result, expected = sides if referred(step.left) else reversed(sides)
        kind = reading.type_of(result)
        is_loose = (expected is None and step.test == "!=") or (step.test not in ("==", "!=") and kind.name in NUMBERS)
        if not is_loose and not _could_be(reading, expected, kind):
            message = f"{_shown(result)} is of type {type_text(kind)}, and {_shown(expected)} is not."
            yield Fault(step.line, "wrong-type", message, f"Expect {_expectation(reading, kind)}.")
        yield from _exit_faults(reading, step, referred(result) or "", expected)


def _expectation(reading: Reading, kind: Type) -> str:
    if record := reading.record(kind.bare):
        return f"a value of one of its fields: {', '.join(each.name for each in record.public_columns()[:20])}"
    return _EXAMPLES.get(kind.bare.name, "a value of that type")


def _could_be(reading: Reading, expected: JsonValue, kind: Type) -> bool:
    return has_type(reading.contract, expected, kind) and _fits(reading.type_of(expected), kind)


def _membership_faults(reading: Reading, step: Step) -> Iterator[Fault]:
    whole = reading.type_of(step.right).bare
    if whole.name not in _SIZED and not reading.contract.operation(f"{whole.name}.__contains__"):
        message = f"Nothing can be in a result of type {type_text(whole)}."
        yield Fault(step.line, "wrong-type", message, "Compare the result, or one of its fields, with ==.")
        return
    entry = whole.arguments[0] if whole.arguments else Type("any" if whole.is_record or whole.name == "any" else "str")
    if whole.name != UNION and not _could_be(reading, step.left, entry):
        message = f"{_shown(step.right)} holds {type_text(entry)}, and {_shown(step.left)} is not one."
        yield Fault(step.line, "wrong-type", message, 'Look for one of those. For a record, write {"field": value}.')


def _exit_faults(reading: Reading, step: Step, path: str, expected: JsonValue) -> Iterator[Fault]:
    if step.test != "==" or not path.endswith(".code") or not isinstance(expected, int):
        return
    source = next((each for each in reversed(reading.steps) if each.save == parts_of(path)[0]), None)
    command = reading.contract.operation(source.call) if source and source.do == "run" else None
    if command and expected not in (0, REFUSED_EXIT, *(each.code for each in command.exits)):
        fix = f'Add a line "Exit {expected}: …" to its docstring. A refusal exits {REFUSED_EXIT}.'
        yield Fault(step.line, "unknown-error", f"{command.name or command.operation} never exits {expected}.", fix)
