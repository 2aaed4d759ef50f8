"""Each kind of standard scenario is a function that writes its steps, and returns its title."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from pydantic import JsonValue

from planroom.spec.access import by_record, is_open
from planroom.spec.contract import ANYONE, Contract, Effect, Endpoint, Entity, Parameter
from planroom.spec.conventions import DAY, PASSWORD, day_column
from planroom.spec.names import snake
from planroom.spec.references import reference
from planroom.spec.standard_cases.rows import Arguments, clash, credentials, keeps_checks, registration
from planroom.spec.standard_cases.samples import CannotTell, invalid_value, is_valid, unknown_key, valid_value
from planroom.spec.standard_cases.script import Call, Record, Script
from planroom.spec.standard_cases.sources import CALLABLE

Kind = Callable[[Script, Endpoint], str]
_MOST_LIMITS, _MOST_CHANGES_TRIED = 20, 20  # so that the scenarios of a wide table stay linear in its width
LISTED = "holds_a_new_record"
_WRONG_PASSWORD = "Wrong-horse-22"
_CHANGES: dict[str, Effect] = {"created": "create", "updated": "update", "deleted": "delete"}


def _valid_call(script: Script, operation: Endpoint) -> Call:
    if operation.effect == "register":
        return Call(operation, None, registration(script.contract, 0))
    return script.prepare(operation)


def _with(call: Call, changes: Arguments) -> Call:
    return replace(call, arguments=call.arguments | changes)


def _subject(script: Script, call: Call) -> Record:
    key = call.operation.subject()
    record = script.named_by(call.arguments.get(key.name)) if key else None
    if not record:
        raise CannotTell
    return record


def _registered_twice(script: Script, operation: Endpoint) -> str:
    call, users = _valid_call(script, operation), script.table_of(operation)
    script.claim_fields(script.send(call, save="account"), users, call.arguments)
    script.send(call, error="conflict")
    return f"A second {users.name} with the same {', '.join(clash(users, call.arguments, call.arguments))} is refused"


def _login_call(script: Script, operation: Endpoint) -> Call:
    register, account = script.contract.with_effect("register"), registration(script.contract, 0)
    given = credentials(operation, account)
    if not register or any(each.required and each.name not in given for each in operation.inputs):
        raise CannotTell
    script.send(Call(register, None, account), setup=True)
    return Call(operation, None, given)


def _login(script: Script, operation: Endpoint) -> str:
    session = script.send(_login_call(script, operation), save="session")
    script.claim(reference(f"{session}.token"), "!=", "")
    return "A new user can log in"


def _wrong_password(script: Script, operation: Endpoint) -> str:
    call, password = _login_call(script, operation), operation.input(PASSWORD)
    if not password or not is_valid(script.contract, _WRONG_PASSWORD, password):
        raise CannotTell
    script.send(_with(call, {PASSWORD: _WRONG_PASSWORD}), error="unauthenticated")
    return "A wrong password is refused"


def _logout(script: Script, operation: Endpoint) -> str:
    call = script.prepare(operation)
    script.send(call)
    script.send(call, error="unauthenticated")
    return "A token is dead after logging out"


def _create(script: Script, operation: Endpoint) -> str:
    record = script.make(script.prepare(operation))
    script.claim_fields(record.name, record.table, record.row)
    return f"A new {record.table.name} is saved as given"


def _missing(script: Script, operation: Endpoint) -> str:
    needed = [each.name for each in operation.inputs if each.required and each.place != "path"]
    if not needed or operation.via == "function":  # there, Python itself refuses
        raise CannotTell
    call = script.prepare(operation)
    call.arguments.pop(needed[-1], None)
    script.send(call, error="invalid")
    return f"Leaving out {needed[-1]} is refused"


def _out_of_range(parameter: Parameter, script: Script, operation: Endpoint) -> str:
    script.send(_with(_valid_call(script, operation), {parameter.name: invalid_value(parameter)}), error="invalid")
    return f"A value of {parameter.name} that is not allowed is refused"


def _taken(script: Script, operation: Endpoint) -> str:
    call = script.prepare(operation)
    record = script.make(call, setup=True)
    names = clash(record.table, record.row, record.row)
    if not names:
        raise CannotTell
    script.send(call, error="conflict")
    return f"A second {record.table.name} with the same {', '.join(names)} is refused"


def _filters(operation: Endpoint, record: Record) -> Arguments:
    """They narrow the list to records like this one, so that it is on the first page."""
    row = record.row if record.is_known else {}
    found = {each.name: row[each.name] for each in operation.inputs if row.get(each.name) is not None}
    moment = day_column(record.table)
    if moment and operation.input(DAY) and str(row.get(moment.name)).endswith("Z"):
        found[DAY] = str(row[moment.name])[:10]
    for parameter in operation.inputs:
        if parameter.required and parameter.name not in record.row:
            raise CannotTell
        if parameter.required:
            found[parameter.name] = record.row[parameter.name]
    return found


def _list(script: Script, operation: Endpoint) -> str:
    record = script.record(script.table_of(operation))
    filters, reader, who = _filters(operation, record), None, operation.who
    needed = {each.name: filters[each.name] for each in operation.inputs if each.required}
    if operation.access != "public":
        reader = script.someone(lambda one: script.admits(who, one, record) and script.may_call(operation, one, needed))
        filters = filters if script.may_call(operation, reader, filters) else needed
    entry: JsonValue = {"id": record.part()}
    script.claim(entry, "in", reference(script.send(Call(operation, reader, filters), save="listed")))
    if by_record(script.contract, who) and not any(each.who for each in operation.inputs if each.required):
        with suppress(CannotTell):
            theirs = script.send(Call(operation, script.stranger(who), needed), save="theirs")
            script.claim(entry, "not in", reference(theirs))
    return f"The list holds the new {record.table.name}"


def accepted(script: Script, operation: Endpoint) -> str:
    """For a list of which no record can be made."""
    script.send(script.prepare(operation))
    return "A valid call is accepted"


def _read(script: Script, operation: Endpoint) -> str:
    call = script.prepare(operation)
    record = _subject(script, call)
    row = record.row if record.is_known else {}
    script.claim_fields(script.send(call, save="found"), record.table, {"id": record.part()} | row)
    return f"A saved {record.table.name} is read back unchanged"


def _changes(contract: Contract, operation: Endpoint, record: Record) -> Iterator[Arguments]:
    """Free text first, since a rule is least likely to be about that."""
    inputs = [each for each in operation.inputs if not each.references and each.place != "path"]
    for parameter in sorted(inputs, key=lambda each: each.type != "str" or bool(each.values))[:_MOST_CHANGES_TRIED]:
        column = record.table.column(parameter.name)
        if not column or column.secret or column.type == "secret":
            continue
        if not record.is_known and any(f'"{column.name}"' in check.sql for check in record.table.checks):
            continue
        with suppress(CannotTell):
            for value in (valid_value(contract, parameter, number) for number in (7, 8, 1, 0)):
                change = {column.name: value}
                is_kept = not record.is_known or keeps_checks(record.table, record.row | change)
                if value != record.row.get(column.name, column.default) and is_kept:
                    yield change


def _changing_call(script: Script, operation: Endpoint) -> tuple[Call, Record, Arguments]:
    call = script.prepare(operation)
    record = _subject(script, call)
    for change in _changes(script.contract, operation, record):
        return _with(call, change), record, change
    raise CannotTell


def _reading_call(script: Script, record: Record) -> Call | None:
    read = script.contract.with_effect("read", record.table)
    with suppress(CannotTell):
        return script.prepare(read, record) if read else None
    return None


def _update(script: Script, operation: Endpoint) -> str:
    call, record, change = _changing_call(script, operation)
    script.claim_fields(script.send(call, save="changed"), record.table, change)
    if reading := _reading_call(script, record):
        script.claim_fields(script.send(reading, save="found"), record.table, change)
    return f"A change to {', '.join(change)} is kept"


def _deleting_call(script: Script, operation: Endpoint) -> tuple[Call, Record]:
    call = script.prepare(operation)
    record = _subject(script, call)
    could_be_in_use = script.contract.blocker_of(record.table)
    if could_be_in_use and not record.is_known and record.table is not script.contract.users():
        raise CannotTell  # what made it may have made others that point at it
    return call, record


def _delete(script: Script, operation: Endpoint) -> str:
    call, record = _deleting_call(script, operation)
    script.send(call)
    again = _reading_call(script, record) or call
    script.send(again, error="unauthenticated" if again.actor is record else "not_found")
    return f"A deleted {record.table.name} is gone"


def _event_call(script: Script, operation: Endpoint) -> tuple[Call, Record]:
    if operation.effect == "create":
        call = script.prepare(operation)
        return call, script.foreseen(call)
    return _deleting_call(script, operation) if operation.effect == "delete" else _changing_call(script, operation)[:2]


def _event(table: Entity, name: str, cause: Endpoint, script: Script, operation: Endpoint) -> str:
    call, record = _event_call(script, cause)
    who, listener, theirs = operation.watches[table.id], None, ""
    if operation.access != "public" or ANYONE not in who:
        listener = script.someone(lambda user: script.admits(who, user, record))
    heard = script.send(Call(operation, listener, {}), save="heard")
    if by_record(script.contract, who):
        with suppress(CannotTell):
            theirs = script.send(Call(operation, script.stranger(who), {}), save="theirs")
    if record.name:
        script.send(call, setup=True)
    else:
        record = script.make(call, setup=True)
    event: JsonValue = {"event": name, "id": record.part()}
    script.claim(event, "in", reference(heard))
    if theirs:
        script.claim(event, "not in", reference(theirs))
    return f"A change to a {table.name} is pushed to a connected client"


def _unknown(script: Script, operation: Endpoint) -> str:
    keys = [each for each in (operation.subject(), *operation.inputs) if each and each.references and each.required]
    table = script.contract.entity(keys[0].references) if keys else None
    if not table:
        raise CannotTell
    unknown = {keys[0].name: unknown_key(script.contract, keys[0])}
    script.send(_with(script.prepare(operation, given=unknown), unknown), error="not_found")
    return f"An unknown {table.name} is refused"


def _stranger(script: Script, operation: Endpoint) -> str:
    key = next((each for each in operation.inputs if each.who and each.required), None)
    table = script.contract.entity(key.references) if key else None
    if not key or not table:
        raise CannotTell
    call = script.prepare(operation, is_refused=True)
    script.send(replace(call, actor=script.stranger(key.who)), error="forbidden")
    return f"Another user cannot reach this {table.name}"


def _without_role(script: Script, operation: Endpoint) -> str:
    call = script.prepare(operation, is_refused=True)
    script.send(replace(call, actor=script.stranger(operation.who)), error="forbidden")
    return f"A user who is not {' or '.join(operation.who)} is refused"


def _anonymous(script: Script, operation: Endpoint) -> str:
    script.send(script.prepare(operation, is_refused=True), error="unauthenticated")
    return "A call without a token is refused"


_BY_EFFECT: dict[Effect, dict[str, Kind]] = {
    "register": {"twice": _registered_twice},
    "login": {"succeeds": _login, "with_a_wrong_password": _wrong_password},
    "logout": {"ends_the_token": _logout},
    "create": {"saves": _create, "with_an_input_missing": _missing, "twice": _taken},
    "list": {LISTED: _list},
    "read": {"gives_what_was_saved": _read},
    "update": {"keeps_a_change": _update},
    "delete": {"removes_it": _delete},
}


def _event_kinds(contract: Contract, operation: Endpoint) -> Iterator[tuple[str, Kind]]:
    """For each table, the first kind of change that a standard operation can cause."""
    event = contract.record(operation.returns.removeprefix("stream[")[:-1])
    names = set(event.columns[0].values) if event else set()
    for table in filter(None, map(contract.entity, operation.watches)):
        for change, effect in _CHANGES.items():
            name, cause = f"{snake(table.name)}.{change}", contract.with_effect(effect, table)
            if cause and name in names:
                yield f"tell_of_a_{snake(table.name)}", partial(_event, table, name, cause)
                break


def kinds_for(contract: Contract, operation: Endpoint) -> Iterator[tuple[str, Kind]]:
    """Each with the end of its test's name."""
    if operation.via not in CALLABLE or operation.binding:
        return
    yield from _BY_EFFECT.get(operation.effect, {}).items()
    if operation.effect in ("create", "register"):
        limited = [each for each in operation.inputs if each.place != "path" and invalid_value(each) is not None]
        yield from ((f"with_a_bad_{each.name}", partial(_out_of_range, each)) for each in limited[:_MOST_LIMITS])
    if operation.effect == "notify":
        yield from _event_kinds(contract, operation)
    if operation.effect in ("register", "login", "logout"):
        return
    yield from (("with_an_unknown_key", _unknown), ("as_another_user", _stranger))
    if not is_open(operation.who) and not by_record(contract, operation.who):
        yield "without_the_role", _without_role
    if operation.access != "public":
        yield "without_a_token", _anonymous
