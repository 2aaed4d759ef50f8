"""What is saved is what was given: creating, reading and updating."""

from contextlib import suppress
from functools import partial

from pydantic import JsonValue

from planroom.spec.contract import Column, Endpoint, Parameter
from planroom.spec.references import referred
from planroom.spec.standard_cases.edges import allowed_values, distinct
from planroom.spec.standard_cases.kinds import MOST_INPUTS, Kinds
from planroom.spec.standard_cases.rows import Arguments, keeps_checks
from planroom.spec.standard_cases.samples import CannotTell
from planroom.spec.standard_cases.script import Script
from planroom.spec.standard_cases.sources import Sources
from planroom.spec.standard_cases.steps import Call, Record, shown_columns
from planroom.spec.standard_cases.varying import (
    change,
    full_record,
    in_full,
    other_value,
    sibling,
    some_change,
    updating_call,
    varied,
)
from planroom.spec.standard_cases.watching import claim_kept, part, unchanged, views_of


def _create(script: Script, operation: Endpoint) -> str:
    example = script.sources.examples.get(operation.operation)
    is_ruled = example and script.sources.rules(operation)
    record = script.make(
        script.borrow(example.steps) if example and is_ruled else script.prepare(operation), setup=False
    )
    script.claim(record.whole(), "==", record.fields())
    return f"A new {record.table.name} is saved as given"


def _create_in_full(script: Script, operation: Endpoint) -> str:
    record = script.make(in_full(script, script.prepare(operation)), setup=False)
    script.claim(record.whole(), "==", record.fields())
    claim_kept(script, views_of(script, record), record.fields())
    return f"Every field of a new {record.table.name} is kept"


def _values_of(script: Script, operation: Endpoint, parameter: Parameter) -> list[JsonValue]:
    """In a form, an empty text may pass for one that was left out. A table that tidies its texts may refuse a blank."""
    values = [each for each in allowed_values(script.contract, parameter) if each != "" or not _is_a_form(operation)]
    if operation.entity not in script.sources.prepared:
        return values
    return [each for each in values if not isinstance(each, str) or (each and each == " ".join(each.split()))]


def _create_with_nulls(script: Script, operation: Endpoint) -> str:
    call = script.prepare(operation)
    nulls: Arguments = {each.name: None for each in _changeable(operation) if each.nullable}
    if not nulls or not keeps_checks(script.table_of(operation), script.foreseen(call.given(nulls)).row):
        raise CannotTell
    record = script.make(call.given(nulls), setup=False)
    script.claim(record.whole(), "==", record.fields())
    return f"A null is taken for {', '.join(nulls)}"


def _create_with(parameter: Parameter, script: Script, operation: Endpoint) -> str:
    call, records = script.prepare(operation), list[Record]()
    for value in _values_of(script, operation, parameter):
        with suppress(CannotTell):
            records.append(script.make(varied(script, call, {parameter.name: value}), setup=False))
            script.claim(records[-1].whole(), "==", records[-1].fields())
            claim_kept(script, views_of(script, records[-1])[:1], records[-1].fields())
    if not records:
        raise CannotTell
    return f"The values of {parameter.name} that are allowed are kept"


def _read(script: Script, operation: Endpoint) -> str:
    records = [full_record(script, script.table_of(operation))]
    with suppress(CannotTell):
        records.append(sibling(script, records[0]))
    for record in records:
        script.claim(script.send(script.prepare(operation, record), "found"), "==", record.fields())
    return f"A saved {records[0].table.name} is read back unchanged"


def _as_it_stands(script: Script, record: Record) -> Arguments:
    """Each field that an update must leave alone, unless it is given."""
    read = [view for view in views_of(script, record) if view.operation.effect == "read"]
    whole = script.send(read[0], "before", setup=True) if read else record.whole()
    kept = (column for column in shown_columns(record.table) if column.filled_by != "updated")
    return {column.name: part(whole, f".{column.name}") for column in kept}


def _claim_changed(script: Script, record: Record, call: Call, fields: Arguments) -> JsonValue:
    result = change(script, record, call, setup=False)
    fields |= {name: value for name, value in call.arguments.items() if name in fields}
    script.claim(result, "==", dict(fields))
    claim_kept(script, views_of(script, record)[:1], dict(fields))
    return result


def _update_of(parameter: Parameter, script: Script, operation: Endpoint) -> str:
    record = full_record(script, script.table_of(operation))
    column, base, values = record.table.column(parameter.name), script.prepare(operation, record), list[JsonValue]()
    if not column:
        raise CannotTell
    with suppress(CannotTell):
        values.append(other_value(script, base, parameter, record.row.get(column.name, column.default), 7))
    if not parameter.references and record.table is not script.contract.users():
        values += _values_of(script, operation, parameter)
    values += [None] if parameter.nullable and _can_say_null(operation) else []
    fields, count = _as_it_stands(script, record), 0
    for value in distinct(values):
        with suppress(CannotTell):
            call = updating_call(script, record, {column.name: value}, script.prepare(operation, record))
            if not call.actor or script.may_call(operation, call.actor, call.arguments):
                _claim_changed(script, record, call, fields)
                count += 1
    if not count:
        raise CannotTell
    return f"A change to {column.name} is kept, and no other field changes"


def _is_a_form(operation: Endpoint) -> bool:
    return any("upload" in each.type for each in operation.inputs)


def _can_say_null(operation: Endpoint) -> bool:
    return operation.via != "command" and not _is_a_form(operation)


def _update_of_nothing(script: Script, operation: Endpoint) -> str:
    """Refusing it is right too."""
    record = full_record(script, script.table_of(operation))
    call, views = script.prepare(operation, record), views_of(script, record)[:1]
    if not views or any(each.required or each.default is not None for each in _changeable(operation)):
        raise CannotTell
    fields = _as_it_stands(script, record)
    script.together([call])
    claim_kept(script, views, fields)
    return "An update that gives no field changes none"


def _update_of_all(script: Script, operation: Endpoint) -> str:
    record = script.record(script.table_of(operation))
    base, changes = script.prepare(operation, record), Arguments()
    for parameter in _changeable(operation):
        column = record.table.column(parameter.name)
        with suppress(CannotTell):
            if column and not parameter.references:
                value = other_value(script, base, parameter, record.row.get(column.name, column.default), 7)
                changes = updating_call(script, record, changes | {column.name: value}, base).arguments
    if len(changes.keys() - base.arguments.keys()) < 2:
        raise CannotTell
    _claim_changed(script, record, base.given(changes), _as_it_stands(script, record))
    return "Several fields change at once"


def _update_to_the_same(script: Script, operation: Endpoint) -> str:
    """A record must not be taken for its own rival. It keeps its table's rules as it stands, so they excuse nothing."""
    record = script.record(script.table_of(operation))
    columns = filter(None, (record.table.column(each.name) for each in _changeable(operation)))
    same = {each.name: record.value(each) for each in columns if each in shown_columns(record.table)}
    same = {name: value for name, value in same.items() if value is not None}
    base, own_rules = script.prepare(operation, record), {each.code for each in operation.errors if not each.origin}
    if not same or not (record.is_known or all(map(referred, same.values()))):
        raise CannotTell
    call = Call(operation, base.actor, base.arguments | same, base.unless & own_rules)
    _claim_changed(script, record, call, _as_it_stands(script, record))
    return f"A {record.table.name} can be saved again as it is"


def _update_of_one(script: Script, operation: Endpoint) -> str:
    first = script.record(script.table_of(operation))
    record = sibling(script, first)
    others = [first, sibling(script, first)]
    call = some_change(script, record, script.prepare(operation, record))
    views = [view for other in others for view in views_of(script, other) if view.operation.effect == "read"]
    with unchanged(script, views):
        change(script, record, call, setup=False)
    lists = [] if views else views_of(script, first)
    if not views and not (lists and first.is_known):
        raise CannotTell
    for other in others if lists else ():
        claim_kept(script, views_of(script, other), other.fields())
    return f"No other {record.table.name} changes"


def _update_and_the_clock(script: Script, operation: Endpoint) -> str:
    record = script.record(script.table_of(operation))
    call = some_change(script, record, script.prepare(operation, record))
    fields, start = _as_it_stands(script, record), len(script.steps)
    result = _claim_changed(script, record, call, fields)
    script.steps[start].later = True
    for column in record.table.public_columns():
        if column.filled_by == "updated" and column.type == "datetime":
            script.claim(part(result, f".{column.name}"), ">", record.part(column.name))
    with suppress(CannotTell):  # the clock may have been read once, as the program began
        if record.call and record.call.operation.effect == "create" and not record.call.unless:
            times = [each for each in record.table.public_columns() if _is_a_time(each)]
            later = sibling(script, record)
            for column in times:
                script.claim(later.part(column.name), ">", record.part(column.name))
    return "Only the time of the last change moves on"


def _is_a_time(column: Column) -> bool:
    return column.filled_by in ("now", "updated") and column.type == "datetime"


def _changeable(operation: Endpoint) -> list[Parameter]:
    return [each for each in operation.inputs if each is not operation.subject() and each.place != "path"][:MOST_INPUTS]


def kinds(sources: Sources, operation: Endpoint) -> Kinds:
    table = sources.contract.entity(operation.entity)
    if operation.effect == "create":
        yield from (("saves", _create), ("keeps_every_field", _create_in_full))
        plain = [each for each in _changeable(operation) if not each.references]
        yield from ((f"with_each_allowed_{each.name}", partial(_create_with, each)) for each in plain)
    elif operation.effect == "read":
        yield "gives_what_was_saved", _read
    elif operation.effect == "update" and table:
        yield from ((f"changes_only_{each.name}", partial(_update_of, each)) for each in _changeable(operation))
        yield from (("changes_several_fields", _update_of_all), ("to_the_same_values", _update_to_the_same))
        yield from (("leaves_others_alone", _update_of_one), ("with_no_field", _update_of_nothing))
        if any(map(_is_a_time, table.public_columns())):
            yield "keeps_its_times", _update_and_the_clock
    if operation.effect in ("create", "register") and _can_say_null(operation):
        yield "with_nulls", _create_with_nulls
