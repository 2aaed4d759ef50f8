"""Inputs that must be refused, and fields that a caller must not be able to set."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from pydantic import JsonValue

from planroom.spec.contract import Column, Endpoint, Parameter
from planroom.spec.conventions import PASSWORD
from planroom.spec.references import referred
from planroom.spec.refusals import is_creating
from planroom.spec.standard_cases.edges import at_the_limits, beyond_the_limits, mistyped_values
from planroom.spec.standard_cases.kinds import MOST_INPUTS, Kinds
from planroom.spec.standard_cases.rows import USUAL_PASSWORD, Arguments, unique_groups
from planroom.spec.standard_cases.samples import CannotTell, is_valid, unknown_key, value_like
from planroom.spec.standard_cases.script import Script
from planroom.spec.standard_cases.sources import Sources, adds_a_record
from planroom.spec.standard_cases.steps import Call, shown_columns
from planroom.spec.standard_cases.varying import other_value, some_change, updating_call, varied
from planroom.spec.standard_cases.watching import part, reading, unchanged, views_around
from planroom.spec.types import NUMBERS, type_of

_MOST_CHOICES = 8
_FORGED: dict[str, JsonValue] = {
    "int": 987_654_321,
    "str": "chosen-by-the-caller",
    "uuid": "00000000-0000-4000-8000-00000000abcd",
    "datetime": "2001-02-03T04:05:06Z",
    "date": "2001-02-03",
}


def _is_json(operation: Endpoint, parameter: Parameter | None = None) -> bool:
    has_body = operation.method in ("POST", "PUT", "PATCH") and not any("upload" in e.type for e in operation.inputs)
    return has_body and (not parameter or parameter.place == "body")


def _refuse_all(script: Script, valid: Call, calls: list[Call], error: str = "invalid") -> None:
    if not calls:
        raise CannotTell
    with unchanged(script, views_around(script, valid)):
        for call in calls:
            script.send(call, error=error)
    if valid.operation.effect == "register":  # nothing lists accounts, but one that was saved would be in the way
        script.send(valid)


def _may_be_missed(script: Script, operation: Endpoint, parameter: Parameter) -> bool:
    """Whether leaving it out can be told from giving something else."""
    if not parameter.required or parameter.nullable or parameter.place == "path" or operation.via == "function":
        return False
    if parameter.references and not adds_a_record(script.contract, operation):
        return False  # a faulty service might then act on any record
    positional = [each for each in operation.inputs if each.place == "argument"]
    if parameter.place == "argument" and parameter is not positional[-1]:
        return False
    return _is_json(operation, parameter) or (type_of(parameter.type).name != "list" and parameter.type != "bool")


def _missing(script: Script, operation: Endpoint) -> str:
    needed = [each for each in operation.inputs if _may_be_missed(script, operation, each)][:MOST_INPUTS]
    if not needed:
        raise CannotTell
    valid, calls = script.prepare(operation), []
    for parameter in needed:
        calls.append(replace(valid, arguments={k: v for k, v in valid.arguments.items() if k != parameter.name}))
        if _is_json(operation, parameter) and parameter.type != "any":
            calls.append(valid.given({parameter.name: None}))
    _refuse_all(script, valid, calls)
    return f"Leaving out {' or '.join(each.name for each in needed)} is refused"


def _bad_values(sources: Sources, operation: Endpoint, parameter: Parameter) -> list[JsonValue]:
    values, is_json = beyond_the_limits(sources.contract, parameter), _is_json(operation, parameter)
    if operation.via != "function":  # Python itself checks no types
        values += mistyped_values(parameter, is_json=is_json)
    values += ["maybe"] if parameter.type == "bool" and parameter.place == "query" else []
    can_be_empty = is_json or operation.via == "function"
    return [each for each in values if can_be_empty or (each != [] and (each != "" or operation.via == "command"))]


def _not_allowed(parameter: Parameter, script: Script, operation: Endpoint) -> str:
    valid = script.prepare(operation)
    values = _bad_values(script.sources, operation, parameter)
    _refuse_all(script, valid, [valid.given({parameter.name: value}) for value in values])
    return f"A value of {parameter.name} that is not allowed is refused"


def _all_or_nothing(script: Script, operation: Endpoint) -> str:
    """Each input is wrong in turn, among changes that are right."""
    base = script.prepare(operation)
    record, changes = script.subject_of(base), Arguments()
    inputs = [
        each for each in operation.inputs[:MOST_INPUTS] if each.place != "path" and each is not operation.subject()
    ]
    unique = {name for group in unique_groups(record.table) for name in group}
    for parameter in (each for each in inputs if not each.references and each.name not in unique):
        with suppress(CannotTell):
            if column := record.table.column(parameter.name):
                value = other_value(script, base, parameter, record.row.get(column.name, column.default), 7)
                changes = updating_call(script, record, changes | {column.name: value}, base).arguments
    valid, wrong = base.given(changes), list[tuple[Call, str]]()
    for parameter in (each for each in inputs if changes.keys() - base.arguments.keys() - {each.name}):
        if parameter.references:
            wrong.append((valid.given({parameter.name: unknown_key(script.contract, parameter)}), "not_found"))
        elif values := _bad_values(script.sources, operation, parameter):
            wrong.append((valid.given({parameter.name: values[0]}), "invalid"))
    views = views_around(script, valid)
    if not wrong or not views:
        raise CannotTell
    with unchanged(script, views):
        for call, error in wrong:
            script.send(call, error=error)
    return "A refused update keeps none of its changes"


def _nulls(script: Script, operation: Endpoint) -> str:
    """Refusing a null and taking it for a field that was left out are both right."""
    valid = script.prepare(operation)
    record = script.subject_of(valid)
    kept = [column for column in shown_columns(record.table) if column.required and column.type != "any"]
    names = [each.name for each in kept if (given := operation.input(each.name)) and _is_json(operation, given)]
    view = reading(script, record)
    before = script.send(view, "before", setup=True)
    for name in names[:MOST_INPUTS]:
        script.together([valid.given({name: None})])
    if not names or any(each.required and each.place == "body" for each in operation.inputs):
        raise CannotTell
    script.claim(script.send(view, "after", setup=True), "==", {name: part(before, f".{name}") for name in names})
    return "A null does not empty a field that needs a value"


def _at_a_limit(parameter: Parameter, value: JsonValue, script: Script, operation: Endpoint) -> str:
    call = script.prepare(operation, must_succeed=True)
    if parameter.name == PASSWORD and isinstance(value, str):  # as strong as the usual one
        value = USUAL_PASSWORD[1:].rjust(len(value), "x")[-len(value) + 1 :].rjust(len(value), "H")
    if not is_valid(script.contract, value, parameter):
        raise CannotTell
    changes = {parameter.name: value}
    script.send(varied(script, call, changes) if adds_a_record(script.contract, operation) else call.given(changes))
    return f"A value of {parameter.name} at its limit is accepted"


def _with_a_choice(parameter: Parameter, value: JsonValue, script: Script, operation: Endpoint) -> str:
    script.send(script.prepare(operation, must_succeed=True).given({parameter.name: value}))
    return f"{value} is accepted as {parameter.name}"


def _lone_choices(operation: Endpoint) -> Kinds:
    """Beside another input, a choice may call for other values. One that writes may suit only some records."""
    plain = [each for each in operation.inputs if not each.references]
    only_reads = not operation.changes_data or (operation.via == "command" and not operation.entity)
    if operation.effect == "custom" and len(plain) == 1 and only_reads:
        for value in plain[0].values[:_MOST_CHOICES]:
            yield f"with_each_{plain[0].name}", partial(_with_a_choice, plain[0], value)


def _has_a_rival(operation: Endpoint, parameter: Parameter) -> bool:
    """The docstring of a custom operation may well compare two numbers."""
    numbers = [each for each in operation.inputs if each.type in NUMBERS and not each.references]
    return operation.effect == "custom" and parameter.type in NUMBERS and len(numbers) > 1


def _unknown(key: Parameter, script: Script, operation: Endpoint) -> str:
    table, unknown = script.contract.entity(key.references), {key.name: unknown_key(script.contract, key)}
    try:
        call = script.prepare(operation)
    except CannotTell:
        call = _with_no_record(script, operation, key)
    if not table:
        raise CannotTell
    if operation.effect == "update" and key is operation.subject():
        with suppress(CannotTell):
            call = some_change(script, script.subject_of(call), call)
    _refuse_all(script, call, [call.given(unknown)], "not_found")
    return f"An unknown {table.name} is refused" + f" as {key.name}" * (key is not operation.subject())


def _with_no_record(script: Script, operation: Endpoint, key: Parameter) -> Call:
    """For a table of which no record can be made."""
    if any(each.required and each is not key for each in operation.inputs):
        raise CannotTell
    actor = None if operation.access == "public" else script.someone(lambda one: script.may_call(operation, one, {}))
    return script.call(operation, actor, {})


def _forged_value(script: Script, call: Call, column: Column) -> JsonValue:
    if column.references:
        if script.contract.entity(column.references) is script.contract.users():
            return script.new_user().part()
        key = Parameter(name=column.name, type=column.type, references=column.references)
        now = script.subject_of(call).value(column) if call.operation.subject() else call.arguments.get(column.name)
        if now is not None and not script.named_by(now):
            raise CannotTell
        return other_value(script, call, key, now)
    if column.filled_by not in ("input", "default") or call.operation.effect == "custom":
        value = _FORGED.get(column.type)
        if is_valid(script.contract, value, column):
            return value
        return value_like(script.contract, column, None, 98_765)
    now = column.default if is_creating(script.contract, call.operation) else script.subject_of(call).value(column)
    if referred(now) and column.values:
        now = column.default
    elif referred(now) and column.type == "bool":
        raise CannotTell
    return value_like(script.contract, column, now, 7)


def _forged(column: Column, script: Script, operation: Endpoint) -> str:
    """Refusing the field and ignoring it are both right."""
    call = script.prepare(operation, must_succeed=True)
    record = script.subject_of(call) if operation.subject() else None
    if record and operation.effect == "update":
        with suppress(CannotTell):
            call = some_change(script, record, call)
    value = _forged_value(script, call, column)
    if record and record.table is script.contract.users() and value == record.role:
        raise CannotTell
    saved = script.together([replace(call, extra={column.wire_name: value})], "saved")
    script.claim({column.name: value}, "not in", saved)
    with suppress(CannotTell):
        if record and operation.effect == "update":
            found = script.send(reading(script, record), "found", setup=True)
            script.claim(part(found, f".{column.name}"), "!=", value)
    return f"A caller cannot set {column.name}"


def _closed_columns(sources: Sources, operation: Endpoint) -> list[Column]:
    table = sources.contract.entity(operation.entity)
    is_a_command = operation.via == "command" and operation.effect in ("create", "update", "register")
    if not table or operation.returns != table.name or not (_is_json(operation) or is_a_command):
        return []
    taken = {each.wire_name for each in operation.inputs if each.place != "path"}
    closed = [each for each in shown_columns(table) if each.wire_name not in taken]
    if operation.effect == "custom":  # it may set the others as it likes, but not to so odd a value by chance
        odd = [
            each for each in closed if not each.references and is_valid(sources.contract, _FORGED.get(each.type), each)
        ]
        odd = [each for each in odd if each.type in _FORGED and not operation.subject()]
        closed = [each for each in closed if each.filled_by not in ("input", "default") or each in odd]
    return closed[:MOST_INPUTS]


def kinds(sources: Sources, operation: Endpoint) -> Kinds:
    if operation.effect in ("login", "logout", "notify"):
        return
    yield "with_an_input_missing", _missing
    for parameter in operation.inputs[:MOST_INPUTS]:
        if parameter.references:
            if parameter.required or operation.effect != "list":  # a filter may simply match nothing
                yield f"with_an_unknown_{parameter.name}", partial(_unknown, parameter)
            continue
        if parameter.place != "path" and _bad_values(sources, operation, parameter):
            yield f"with_a_bad_{parameter.name}", partial(_not_allowed, parameter)
        if operation.effect in ("custom", "register", "list") and not _has_a_rival(operation, parameter):
            for value in at_the_limits(sources.contract, parameter) if parameter.place != "path" else ():
                yield f"with_{parameter.name}_at_a_limit", partial(_at_a_limit, parameter, value)
    yield from _lone_choices(operation)
    if operation.effect == "update":
        yield from (("with_nulls", _nulls), ("keeps_all_or_nothing", _all_or_nothing))
    yield from ((f"with_a_forged_{e.name}", partial(_forged, e)) for e in _closed_columns(sources, operation))
