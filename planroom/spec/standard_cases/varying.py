"""Makes more calls and records like one that is known to be valid."""

from contextlib import suppress
from datetime import timedelta

from pydantic import JsonValue

from planroom.spec.contract import Column, Entity, Parameter
from planroom.spec.references import referred
from planroom.spec.standard_cases.rows import Arguments, clash, columns_in, fitted, keeps_checks, moved
from planroom.spec.standard_cases.samples import CannotTell, value_like
from planroom.spec.standard_cases.script import Script, key_of
from planroom.spec.standard_cases.sources import adds_a_record
from planroom.spec.standard_cases.steps import Call, Record
from planroom.spec.types import TEXTS

_MOST_TRIES, _MOST_LIKE_ONE_TEXT = 6, 8


def other_value(script: Script, call: Call, parameter: Parameter, value: JsonValue, number: int = 1) -> JsonValue:
    if not parameter.references:
        return value_like(script.contract, parameter, value, number)
    if (parent := script.named_by(value)) and not script.is_user(parameter):
        return key_of(sibling(script, parent), parameter)
    return script.new_key(call.given({parameter.name: value}), parameter)


def _made_new(script: Script, call: Call, number: int) -> Arguments:
    """What sets it apart from the earlier ones, where a rule in words may compare them."""
    operation, found = call.operation, Arguments()
    for parameter in operation.inputs if number else ():
        value = call.arguments.get(parameter.name)
        if not isinstance(value, str) or parameter.values:
            continue
        if parameter.type in ("date", "datetime") and "conflict" in call.unless:
            found[parameter.name] = moved(value, timedelta(weeks=number))
        elif operation.effect == "custom" and parameter.type in ("str", "url", "email"):
            with suppress(CannotTell):
                found[parameter.name] = value_like(script.contract, parameter, value, number)
    return found


def _new_parents(script: Script, call: Call, changes: Arguments) -> Arguments:
    """Where a rule may allow a parent only one such record. A list that needs the parent could not hold them both."""
    operation, found = call.operation, Arguments()
    listing = script.contract.with_effect("list", script.table_of(operation))
    for key in operation.inputs if operation.effect == "custom" and script.sources.is_one_at_a_time(operation) else ():
        in_list = listing.input(key.name) if listing else None
        is_free = key.references and key.required and not script.is_user(key) and not (in_list and in_list.required)
        if is_free and key.name not in changes:
            with suppress(CannotTell):
                found[key.name] = other_value(script, call, key, call.arguments.get(key.name))
    return found


def _unclashed(script: Script, call: Call, names: list[str], number: int) -> Call:
    inputs = sorted(filter(None, map(call.operation.input, names)), key=lambda each: bool(each.references))
    for parameter in inputs:
        with suppress(CannotTell):
            value = call.arguments.get(parameter.name, parameter.default)
            is_free = not parameter.references and not parameter.values and parameter.type != "bool"
            if parameter.type in TEXTS and number >= _MOST_LIKE_ONE_TEXT and not parameter.references:
                value = None
            if is_free or parameter is inputs[-1] or parameter.references:
                other = script.new_user().part() if script.is_user(parameter) else None
                return call.given({parameter.name: other or other_value(script, call, parameter, value, number)})
    raise CannotTell


def varied(script: Script, call: Call, changes: Arguments | None = None) -> Call:
    """A call that adds a record, with these changes and any others that it takes to add one more."""
    table, changes, operation = script.table_of(call.operation), changes or {}, call.operation
    earlier = script.rows_of(table)
    if earlier and not adds_a_record(script.contract, operation):
        raise CannotTell
    call = call.given(_made_new(script, call, len(earlier)))
    call = call.given(_new_parents(script, call, changes)) if earlier else call
    call = call.given(fitted(script.contract, table, operation.inputs, script.foreseen(call).row, changes))
    for number in range(len(earlier), len(earlier) + _MOST_TRIES):
        row = script.foreseen(call).row
        names = next(filter(None, (clash(table, row, other) for other in earlier)), [])
        if not names and operation.effect == "custom" and row in earlier:  # it might give the same record again
            names = list(row)
        if not names:
            if operation.effect != "custom" and not keeps_checks(table, row):
                break
            return call
        call = _unclashed(script, call, [name for name in names if name not in changes], number)
    raise CannotTell


def sibling(script: Script, record: Record, changes: Arguments | None = None) -> Record:
    """Made by the same user, and under the same parents if the table allows that."""
    if record.table is script.contract.users() and not changes:
        return script.new_user(record.role)
    if not record.call:
        raise CannotTell
    return script.make(varied(script, record.call, changes))


def in_full(script: Script, call: Call) -> Call:
    """With every optional field given too, and never as its default, so that losing one shows."""
    table = script.table_of(call.operation)
    for parameter in call.operation.inputs:
        if parameter.name in call.arguments or not table.column(parameter.name):
            continue
        with suppress(CannotTell):
            if parameter.references != table.id:
                fuller = call.given({parameter.name: other_value(script, call, parameter, parameter.default)})
                row = script.foreseen(fuller).row
                if keeps_checks(table, row) and not any(clash(table, row, each) for each in script.rows_of(table)):
                    call = fuller
    return call


def full_record(script: Script, table: Entity) -> Record:
    if table is script.contract.users():
        return script.record(table)
    call = script.making_call(table)
    # A rule in words may refuse the additions, and the scenario is worth more than they are.
    return script.make(call if call.unless - {"conflict"} else in_full(script, call))


def updating_call(script: Script, record: Record, changes: Arguments, base: Call | None = None) -> Call:
    """The standard update, with these changes and any others that the table's checks then want."""
    update = base.operation if base else script.contract.with_effect("update", record.table)
    if not update or not all(map(update.input, changes)):
        raise CannotTell
    call, table = base or script.prepare(update, record), record.table
    checked = set(columns_in(table, table.checks))
    if not record.is_known and checked & changes.keys() and checked - record.row.keys():
        raise CannotTell
    if checked & changes.keys() and not keeps_checks(table, record.row | changes):
        changes = fitted(script.contract, table, update.inputs, record.row, changes)
    if any(set(clash(table, record.row | changes, each)) & set(changes) for each in script.rows_of(table, record)):
        raise CannotTell
    for parameter in update.inputs:  # or its default would be a change too
        if parameter.default is not None and (column := table.column(parameter.name)):
            call = call.given({parameter.name: record.value(column)})
    return call.given(changes)


def change(script: Script, record: Record, call: Call, *, setup: bool = True) -> JsonValue:
    """Sends an update, and notes what it changed."""
    result = script.send(call, "" if setup else "changed", setup=setup)
    own = call.operation.subject()
    given = {name: value for name, value in call.arguments.items() if not own or name != own.name}
    record.row |= {name: value for name, value in given.items() if record.table.column(name)}
    return result


def some_change(script: Script, record: Record, base: Call) -> Call:
    """Free text first, since a rule is least likely to be about that."""
    inputs = [each for each in base.operation.inputs if not each.references and each.place != "path"]
    unique = {column.name for column in record.table.columns if column.unique}
    for parameter in sorted(inputs, key=lambda each: (each.name in unique, each.type != "str" or bool(each.values))):
        column = record.table.column(parameter.name)
        with suppress(CannotTell):
            if column and not column.secret and column.type not in ("secret", "upload"):
                value = other_value(script, base, parameter, record.row.get(column.name, column.default), 7)
                return updating_call(script, record, {column.name: value}, base)
    raise CannotTell


def differing(script: Script, record: Record, column: Column, value: JsonValue = None) -> Record:
    """A sibling with another value in one column, which is given as it is made or else by an update."""
    maker, update = record.call and record.call.operation, script.contract.with_effect("update", record.table)
    parameter = (maker and maker.input(column.name)) or (update and update.input(column.name))
    if not record.call or not parameter or (referred(record.value(column)) and not column.references):
        raise CannotTell
    if value is None:
        value = other_value(script, record.call, parameter, record.value(column))
    if maker and maker.input(column.name):
        return sibling(script, record, {column.name: value})
    other = sibling(script, record)
    change(script, other, updating_call(script, other, {column.name: value}))
    return other
