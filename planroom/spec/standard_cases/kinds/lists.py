"""A list holds what its caller may see, and obeys its filters, order, limit and offset."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial

from pydantic import JsonValue

from planroom.spec.access import by_record, is_open, roles_of
from planroom.spec.contract import Column, Endpoint, Entity, Parameter
from planroom.spec.conventions import DAY, PAGING, day_column
from planroom.spec.references import referred
from planroom.spec.standard_cases.kinds import MOST_INPUTS, Kinds
from planroom.spec.standard_cases.kinds.access import holder
from planroom.spec.standard_cases.kinds.ordering import most_records
from planroom.spec.standard_cases.rows import Arguments, in_zone, moved
from planroom.spec.standard_cases.samples import CannotTell, is_valid
from planroom.spec.standard_cases.script import Script
from planroom.spec.standard_cases.sources import Sources
from planroom.spec.standard_cases.steps import Call, Record
from planroom.spec.standard_cases.varying import differing, full_record, other_value, sibling, varied
from planroom.spec.standard_cases.watching import length, listing, part

_LARGEST_PAGE, _MOST_CHOICES, _BEYOND_THE_END = 100, 5, 1_000_000_000


def _claim_listed(script: Script, call: Call, present: list[Record], absent: list[Record]) -> None:
    listed = script.send(call, "listed")
    for record in present:
        script.claim({"id": record.part()}, "in", listed)
    for record in absent:
        script.claim({"id": record.part()}, "not in", listed)


def _is_paged(operation: Endpoint, table: Entity) -> bool:
    return all(operation.input(each.name) and not table.column(each.name) for each in PAGING)


def _holds(script: Script, operation: Endpoint) -> str:
    try:
        record = full_record(script, script.table_of(operation))
    except CannotTell:
        script.send(script.prepare(operation))
        return "A valid call is accepted"
    script.claim(record.fields(), "in", script.send(listing(script, record, operation), "listed"))
    return f"The list holds the new {record.table.name}"


def _filters(script: Script, operation: Endpoint) -> list[tuple[Parameter, Column]]:
    table = script.table_of(operation)
    pairs = ((each, table.column(each.name)) for each in operation.inputs[:MOST_INPUTS])
    return [(each, column) for each, column in pairs if column and not column.secret]


def _own_filters(script: Script, operation: Endpoint, record: Record) -> Arguments:
    """Those that the record is known to match."""
    found = {column.name: record.value(column) for _, column in _filters(script, operation) if _is_set(record, column)}
    moment = day_column(record.table)
    if moment and operation.input(DAY) and record.is_known and isinstance(record.row.get(moment.name), str):
        with suppress(ValueError):
            at = datetime.fromisoformat(str(record.row[moment.name]))
            found[DAY] = (at.astimezone(UTC) if at.tzinfo else at).date().isoformat()
    return found


def _is_set(record: Record, column: Column) -> bool:
    return record.value(column) is not None and (column.required or record.is_known or column.name in record.row)


def _private(role: str, script: Script, operation: Endpoint) -> str:
    record = full_record(script, script.table_of(operation))
    call, filters = listing(script, record, operation), _own_filters(script, operation, record)
    if script.admits(operation.who, script.anybody(role), record):
        raise CannotTell
    readers = [script.new_user(role), *(script.parties(record) if role == script.roles()[0] else [])]
    readers = [user for user in readers if not script.admits(operation.who, user, record)]
    readers = [user for user in readers if script.may_call(operation, user, call.arguments)]
    if not readers:
        raise CannotTell
    _claim_listed(script, call, [record], [])  # so that a cache has it
    for user in readers:
        _claim_listed(script, call.by(user), [], [record])
    theirs = call.by(readers[0])
    for name, value in (filters | ({"offset": 0} if _is_paged(operation, record.table) else {})).items():
        if name in call.arguments:
            continue
        if script.may_call(operation, readers[0], {name: value}):
            _claim_listed(script, theirs.given({name: value}), [], [record])
        else:  # refusing the key and matching nothing both keep the secret
            script.claim([{"id": record.part()}], "not in", script.together([theirs.given({name: value})], "lists"))
    return f"The list of another {role or 'user'} lacks the {record.table.name}, however it is filtered"


def _seen_by(who: str, script: Script, operation: Endpoint) -> str:
    record = full_record(script, script.table_of(operation))
    user = holder(script, record, who)
    call = listing(script, record, operation)
    if not script.may_call(operation, user, call.arguments):
        raise CannotTell
    _claim_listed(script, call.by(user), [record], [])
    return f"The list of the {who} holds the {record.table.name}"


def _narrowed(script: Script, call: Call, filters: Arguments) -> Call:
    if call.actor and not script.may_call(call.operation, call.actor, filters):
        raise CannotTell
    return call.given(filters)


def _filter(parameter: Parameter, column: Column, script: Script, operation: Endpoint) -> str:
    record = full_record(script, script.table_of(operation))
    records = [record] if _is_set(record, column) else []
    with suppress(CannotTell):
        records.append(differing(script, record, column))
    if not records:
        raise CannotTell
    call = listing(script, records[0], operation)
    for each in records:
        narrowed = _narrowed(script, listing(script, each, operation), {column.name: each.value(column)})
        others = [other for other in dict.fromkeys([record, *records]) if other is not each]
        _claim_listed(script, narrowed, [each], others)
        if others and _is_paged(operation, record.table):  # the page is cut afterwards
            script.claim(length(script.send(narrowed.given({"limit": 1}), "page")), "==", 1)
    choices: list[JsonValue] = [True, False] if column.type == "bool" else [*column.values[:_MOST_CHOICES]]
    for choice in choices:
        listed = script.send(call.given({column.name: choice}), "listed")
        for other in (each for each in choices if each != choice):
            script.claim({column.name: other}, "not in", listed)
    if not choices and not records[1:]:
        value = other_value(script, call, parameter, records[0].value(column))
        _claim_listed(script, _narrowed(script, call, {column.name: value}), [], records)
    return f"The list is filtered by {column.name}"


def _all_filters(script: Script, operation: Endpoint) -> str:
    record = full_record(script, script.table_of(operation))
    filters = _own_filters(script, operation, record)
    call = _narrowed(script, listing(script, record, operation), filters)
    if len(filters) < 2:
        raise CannotTell
    _claim_listed(script, call, [record], [])
    for parameter in filter(None, map(operation.input, filters)):
        with suppress(CannotTell):
            if parameter.references or not referred(filters[parameter.name]):
                other = {parameter.name: other_value(script, call, parameter, filters[parameter.name])}
                _claim_listed(script, _narrowed(script, call, other), [], [record])
    return "A record must match every filter"


def _day(script: Script, operation: Endpoint) -> str:
    table = script.table_of(operation)
    call, moment = script.making_call(table), day_column(table)
    if not moment or not isinstance(at := call.arguments.get(moment.name, "2040-05-01"), str):
        raise CannotTell
    day = at[:10]
    # A rule in words may be about the hours, so then the example's own time is kept.
    midnight = f"{moved(day, timedelta(days=-1))}T19:00:00-05:00"
    times = [midnight, f"{day}T23:59:59Z"]
    if "invalid" in call.unless and at.endswith("Z"):
        times = [in_zone(at, 12 if at[11:13] >= "12" else -12)]  # where it is another day
    if not call.operation.input(moment.name):
        raise CannotTell
    records = []
    for weeks, time in enumerate(times):
        made = script.make(varied(script, call, {moment.name: moved(time, timedelta(weeks=weeks))}))
        records.append((made, moved(day, timedelta(weeks=weeks))))
    for record, own in records:
        view = listing(script, record, operation)
        _claim_listed(script, view.given({DAY: own}), [record], [])
        for way in (-1, 1):
            _claim_listed(script, view.given({DAY: moved(own, timedelta(days=way))}), [], [record])
    return f"The list is filtered by the day of {moment.name}, in UTC"


def _several(script: Script, operation: Endpoint, count: int) -> Call:
    """Makes records that one call lists, and gives that call."""
    first = script.record(script.table_of(operation))
    view = listing(script, first, operation)
    for _ in range(count - 1):
        if listing(script, sibling(script, first), operation) != view:
            raise CannotTell
    return view


def _paged(script: Script, operation: Endpoint) -> str:
    count = most_records(script, script.sources.makers.get(operation.entity))
    view, half = _several(script, operation, count), count // 2
    whole = script.send(view.given({"limit": count}), "whole")
    script.claim(length(whole), "==", count)
    for limit, offset in dict.fromkeys([(1, 0), (half, 1), (1, count - 1)]) if operation.input("offset") else [(1, 0)]:
        page = script.send(view.given({"limit": limit} | ({"offset": offset} if offset else {})), "page")
        script.claim(page, "==", [{"id": part(whole, f"[{offset + place}].id")} for place in range(limit)])
    if operation.input("offset"):
        rest = script.send(view.given({"offset": half}), "rest")
        script.claim(part(rest, "[0].id"), "==", part(whole, f"[{half}].id"))
        if (offset_input := operation.input("offset")) and is_valid(script.contract, _BEYOND_THE_END, offset_input):
            script.claim(length(script.send(view.given({"offset": _BEYOND_THE_END}), "beyond")), "==", 0)
    return "The limit and the offset cut out a page"


def _paged_privately(script: Script, operation: Endpoint) -> str:
    table = script.table_of(operation)
    first = script.record(table)
    with script.apart(*script.parties(first)):
        second = script.record(table)
    for view in [listing(script, each, operation) for each in (first, second)]:
        script.claim(length(script.send(view.given({"limit": 1}), "page")), "==", 1)
    return "Another user's records take up no room on a page"


def _usual_page(size: int, script: Script, operation: Endpoint) -> str:
    maker = script.sources.makers.get(operation.entity)
    if not maker or maker.effect != "create" or script.sources.rules(maker):
        raise CannotTell
    view, limit = _several(script, operation, size + 1), operation.input("limit")
    script.claim(length(script.send(view.given({"offset": 0}), "page")), "==", size)
    if limit and is_valid(script.contract, size + 1, limit):
        script.claim(length(script.send(view.given({"limit": size + 1}), "page")), "==", size + 1)
    return f"A page has {size} records unless a limit is given"


def kinds(sources: Sources, operation: Endpoint) -> Kinds:
    contract, table = sources.contract, sources.contract.entity(operation.entity)
    if operation.effect != "list" or not table:
        return
    yield "holds_a_new_record", _holds
    is_private = bool(by_record(contract, operation.who)) and not is_open(operation.who)
    for role in (roles_of(contract)[:MOST_INPUTS] or [""]) if is_private else ():
        yield f"of_another_{role if role.isidentifier() else 'user'}", partial(_private, role)
    for who in operation.who if operation.who[1:] and not is_open(operation.who) else ():
        yield f"of_the_{who if who.isidentifier() else 'role'}", partial(_seen_by, who)
    if table is contract.users():
        return
    for parameter, column in _filters(Script(sources), operation):
        yield f"by_{column.name}", partial(_filter, parameter, column)
    if operation.input(DAY) and day_column(table):
        yield "by_day", _day
    yield "by_every_filter", _all_filters
    limit = None if table.column("limit") or table.column("offset") else operation.input("limit")
    if limit and all(is_valid(contract, size, limit) for size in (1, 4)):
        yield from [("in_pages", _paged), *[("in_pages_of_ones_own", _paged_privately)] * is_private]
        if isinstance(limit.default, int) and 0 < limit.default <= _LARGEST_PAGE and operation.input("offset"):
            yield "with_no_limit", partial(_usual_page, limit.default)
