"""A table's unique values and checks hold, for every write."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from itertools import combinations, islice, product

from pydantic import JsonValue

from planroom.spec.contract import Check, Contract, Endpoint, Entity, Parameter
from planroom.spec.standard_cases.edges import at_the_limits, distinct
from planroom.spec.standard_cases.kinds import MOST_INPUTS, Kinds
from planroom.spec.standard_cases.kinds.deleting import deleting_call
from planroom.spec.standard_cases.rows import Arguments, clash, columns_in, in_zone, moved, unique_groups, verdict_of
from planroom.spec.standard_cases.samples import CannotTell, as_number, is_valid, valid_value
from planroom.spec.standard_cases.script import Script
from planroom.spec.standard_cases.sources import Sources, adds_a_record
from planroom.spec.standard_cases.steps import Call, Record
from planroom.spec.standard_cases.varying import change, in_full, other_value, sibling, updating_call, varied
from planroom.spec.standard_cases.watching import length, unchanged, views_around
from planroom.spec.types import NUMBERS

RIVALS = 4  # calls in a race
_MOST_EXAMPLES, _MOST_PAIRS = 4, 100


def first_holder(script: Script, operation: Endpoint, group: list[str]) -> Call:
    call = script.prepare(operation, must_succeed=True)
    row = script.foreseen(call).row
    call = call if row.keys() >= set(group) else in_full(script, call)
    if any(script.foreseen(call).row.get(name) is None for name in group):
        raise CannotTell
    return call


def _rival(script: Script, first: Record, group: list[str]) -> Call:
    """It shares the group's values with the record, and those of no other group."""
    assert first.call
    call = first.call
    for other in unique_groups(first.table):
        for parameter in filter(None, map(call.operation.input, [name for name in other if name not in group][:1])):
            with suppress(CannotTell):
                call = call.given({parameter.name: other_value(script, call, parameter, first.row.get(parameter.name))})
    return call


def _taken(group: list[str], script: Script, operation: Endpoint) -> str:
    first = script.make(first_holder(script, operation, group))
    calls = [_rival(script, first, group)]
    owner = first.table.owner_column()
    if owner and owner.name not in group and calls[0].actor and operation.effect == "create":
        other = script.new_user(calls[0].actor.role)
        calls += [calls[0].by(other)] if script.may_call(operation, other, calls[0].arguments) else []
    with unchanged(script, views_around(script, calls[0])):
        for call in calls:
            script.send(call, error="conflict")
        if calls[0].actor and not script.may_call(operation, script.anybody(script.roles()[0]), {}):
            script.send(calls[0].by(script.new_user()), error="forbidden")  # who must not learn that it is taken
    with suppress(CannotTell):
        if operation.effect == "create" and (delete := script.contract.with_effect("delete", first.table)):
            script.send(deleting_call(script, delete, first)[0], setup=True)
            script.send(calls[0])
    return f"A second {first.table.name} with the same {', '.join(group)} is refused"


def _partly_taken(group: list[str], script: Script, operation: Endpoint) -> str:
    first = script.make(first_holder(script, operation, group))
    assert first.call
    for name in group:
        call, parameter = first.call, operation.input(name)
        kept = {each: first.row[each] for each in group if each != name and operation.input(each)}
        with suppress(CannotTell):
            if parameter:
                kept[name] = other_value(script, call, parameter, first.row[name])
            elif call.actor and operation.effect == "create":
                call = call.by(script.new_user(call.actor.role))
            if not call.actor or script.may_call(operation, call.actor, call.arguments | kept):
                script.make(varied(script, call, kept), setup=False)
    if script.steps[-1].setup:
        raise CannotTell
    return f"Two records may share some of {', '.join(group)}"


def _left_empty(empty: str, script: Script, operation: Endpoint) -> str:
    call = script.prepare(operation)
    for _ in range(2):
        call = replace(call, arguments={name: value for name, value in call.arguments.items() if name != empty})
        script.make(varied(script, call), setup=False)
    return f"Two records may both have no {empty}"


def _raced(group: list[str], script: Script, operation: Endpoint) -> str:
    call = first_holder(script, operation, group)
    script.claim(length(script.together([call] * RIVALS, "won")), "==", 1)
    return f"Of several calls at once, only one takes the same {', '.join(group)}"


def _taken_by_update(group: list[str], script: Script, operation: Endpoint) -> str:
    """Each column of the group is tried alone, against the stored values of the others."""
    table = script.table_of(operation)
    maker, names = script.sources.makers.get(table.id), [name for name in group if operation.input(name)]
    first = script.make(first_holder(script, maker, group)) if maker else script.record(table)
    tries = []
    for parameter in (each for each in operation.inputs if each.name in names and each.place != "path"):
        column = table.column(parameter.name)
        assert column
        with suppress(CannotTell):
            changes: Arguments = {}
            if first.call:
                changes = {each: first.row[each] for each in group if first.call.operation.input(each)}
                changes[column.name] = other_value(script, first.call, parameter, first.row[column.name])
            second = sibling(script, first, changes)
            taken = {column.name: first.value(column)}
            if not first.call or (clash(table, second.row | taken, first.row) and _keeps(table, second.row | taken)):
                tries.append(script.prepare(operation, second).given(taken))
    if not tries or (not first.call and (group[1:] or not (column := table.column(group[0])) or not column.required)):
        raise CannotTell
    for call in tries:
        with unchanged(script, views_around(script, call)):
            script.send(call, error="conflict")
    return f"A change to the {', '.join(group)} of another {table.name} is refused"


def _partly_taken_by_update(group: list[str], script: Script, operation: Endpoint) -> str:
    maker = script.sources.makers.get(operation.entity)
    if not maker or maker.effect != "create":
        raise CannotTell
    call = first_holder(script, maker, group)
    first, inputs = script.make(call), [each for each in maker.inputs if each.name in group]
    for name in (each.name for each in operation.inputs if each.name in group and each.place != "path"):
        with suppress(CannotTell):
            number = len(script.rows_of(first.table))
            changes = {each.name: other_value(script, call, each, first.row[each.name], number) for each in inputs}
            if name in changes and len(changes) > 1:
                second = sibling(script, first, changes)
                change(script, second, updating_call(script, second, {name: first.row[name]}), setup=False)
    if all(step.setup for step in script.steps):
        raise CannotTell
    return f"A change may share some of {', '.join(group)} with another {first.table.name}"


def _keeps(table: Entity, row: Arguments) -> bool:
    return verdict_of(table, table.checks, row) is True


def _near(parameter: Parameter, value: JsonValue) -> Iterator[JsonValue]:
    """The value, and its neighbours. An earlier time is spelt so that it would sort later as a text."""
    with suppress(ValueError, ArithmeticError, CannotTell):
        if parameter.type in NUMBERS:
            step = Decimal(1) if parameter.type == "int" else Decimal("0.01")
            yield from (as_number(Decimal(str(value)) + way * step, parameter.type) for way in (0, -1, 1))
            return
        yield value
        if parameter.type == "date":
            yield from (moved(value, timedelta(days=way)) for way in (-1, 1))
        elif parameter.type == "datetime" and datetime.fromisoformat(str(value)).tzinfo:
            yield in_zone(moved(value, timedelta(hours=-1)), 12)


def _candidates(contract: Contract, check: Check, parameter: Parameter, others: list[JsonValue]) -> list[JsonValue]:
    if parameter.references:
        return [each for each in others if isinstance(each, dict)]
    bare = re.sub(r'"[^"]*"', "", check.sql)
    constants: list[JsonValue] = [*re.findall(r"'([^']*)'", bare), *re.findall(r"-?\d+(?:\.\d+)?", bare)]
    found = [near for value in (*others, *constants) for near in _near(parameter, value)]
    found += [*parameter.values, True, False, *at_the_limits(contract, parameter)]
    for number in (0, 100, 10_000):
        with suppress(CannotTell):
            found.append(valid_value(contract, parameter, number))
    valid = (each for each in found if not isinstance(each, dict) and is_valid(contract, each, parameter))
    return distinct(valid)


def _both_sides(script: Script, call: Call, check: Check, row: Arguments) -> tuple[list[Arguments], list[Arguments]]:
    """Changes that break this check and no other, and changes near them that keep it."""
    table, operation = script.table_of(call.operation), call.operation
    names, rest = columns_in(table, [check]), [each for each in table.checks if each is not check]
    choices: dict[str, list[JsonValue]] = {}
    for parameter in (each for each in operation.inputs if each.name in names and each.place != "path"):
        alike = [each for each in table.columns if each.name in names and each.references == parameter.references]
        others = [row.get(each.name, each.default) for each in alike if each.name != parameter.name]
        choices[parameter.name] = _candidates(script.contract, check, parameter, [e for e in others if e is not None])
        choices[parameter.name] += [None] if parameter.nullable and operation.via != "command" else []
    singles = [[{name: value} for value in values] for name, values in choices.items()]
    pairs = (one | two for first, second in combinations(singles, 2) for one, two in product(first, second))
    breaking: list[Arguments] = []
    keeping: list[Arguments] = []
    for group in (*singles, islice(pairs, _MOST_PAIRS)):
        if breaking and not isinstance(group, list):
            break
        verdicts = [
            (each, verdict_of(table, [check], row | each)) for each in group if _keeps_all(table, rest, row | each)
        ]
        breaking += [each for each, verdict in verdicts if verdict is False][: _MOST_EXAMPLES // 2]
        keeping += [each for each, verdict in verdicts if verdict and row | each != row][:1]
    return breaking[:_MOST_EXAMPLES], keeping[:_MOST_EXAMPLES]


def _keeps_all(table: Entity, checks: list[Check], row: Arguments) -> bool:
    return not checks or verdict_of(table, checks, row) is True


def _checked(check: Check, script: Script, operation: Endpoint) -> str:
    call = script.prepare(operation, must_succeed=True)
    is_update = operation.effect == "update"
    record = script.subject_of(call) if is_update else script.foreseen(call)
    names = columns_in(record.table, [check])
    known = [each for each in record.table.columns if each.name in names and each.filled_by in ("input", "default")]
    if not all(name in record.row or (record.is_known and name in (each.name for each in known)) for name in names):
        raise CannotTell
    breaking, keeping = _both_sides(script, call, check, record.row)
    if not breaking:
        raise CannotTell
    with unchanged(script, views_around(script, call)):
        for changes in breaking:
            script.send(call.given(changes), error="invalid")
    pinned = {name: record.row[name] for name in names if name in record.row and operation.input(name)}
    for changes in keeping[: 1 if is_update or call.unless else None]:
        with suppress(CannotTell):
            if is_update:
                change(script, record, call.given(changes), setup=False)
            else:
                script.make(varied(script, call, pinned | changes), setup=False)
    return f"The check {check.text} holds"


def kinds(sources: Sources, operation: Endpoint) -> Kinds:
    table = sources.contract.entity(operation.entity)
    is_adding = adds_a_record(sources.contract, operation)
    if not table or not (is_adding or operation.effect in ("create", "update")):
        return
    yield from ((f"keeps_check_{n}", partial(_checked, each)) for n, each in enumerate(table.checks[:MOST_INPUTS], 1))
    if operation.effect == "custom" and not any(e.code == "conflict" and not e.origin for e in operation.errors):
        return  # it may answer a repeat with the first record
    for group in unique_groups(table)[:MOST_INPUTS]:
        name = "_and_".join(group)
        if operation.effect == "update":
            yield f"to_a_taken_{name}", partial(_taken_by_update, group)
            yield from [(f"to_a_partly_taken_{name}", partial(_partly_taken_by_update, group))] * bool(group[1:])
            continue
        if operation.effect != "register" or len(unique_groups(table)) > 1:
            yield f"with_a_taken_{name}", partial(_taken, group)
        if group[1:]:
            yield f"with_a_partly_taken_{name}", partial(_partly_taken, group)
        for column in filter(None, map(table.column, group)):
            if not column.required and column.default is None and operation.input(column.name):
                yield f"with_no_{column.name}_twice", partial(_left_empty, column.name)
        if operation.via != "function":  # a library need not expect threads
            yield f"in_a_race_for_{name}", partial(_raced, group)
