"""Each kind of change reaches those who may see its record, and nobody else."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from pydantic import JsonValue

from planroom.spec.access import by_record, is_open, roles_of
from planroom.spec.contract import ANYONE, Effect, Endpoint, Entity
from planroom.spec.names import snake
from planroom.spec.standard_cases.edges import beyond_the_limits
from planroom.spec.standard_cases.kinds import MOST_INPUTS, Kinds
from planroom.spec.standard_cases.kinds.access import holder
from planroom.spec.standard_cases.kinds.deleting import child_and_parent, deleting_call, doomed_with
from planroom.spec.standard_cases.samples import CannotTell
from planroom.spec.standard_cases.script import Script
from planroom.spec.standard_cases.sources import Excerpt, Sources, adds_a_record
from planroom.spec.standard_cases.steps import Call, Record
from planroom.spec.standard_cases.varying import some_change

_CHANGES: dict[str, Effect] = {"created": "create", "updated": "update", "deleted": "delete"}


def _cause(script: Script, operation: Endpoint, role: str = "") -> tuple[Call, Record]:
    """With a `role`, its caller has that role, and no part in the record."""
    if role:
        call, record = _cause(script, operation)
        if (
            not call.actor
            or call.actor.role == role
            or not script.may_call(operation, script.anybody(role), call.arguments)
        ):
            raise CannotTell
        return call.by(script.new_user(role)), record
    if operation.effect == "delete":
        return deleting_call(script, operation)
    call = script.prepare(operation, must_succeed=True)
    if not operation.subject():
        return call, script.foreseen(call)
    record = script.subject_of(call)
    return some_change(script, record, call) if operation.effect == "update" else call, record


def _insiders(script: Script, who: list[str], record: Record) -> list[Record | None]:
    if is_open(who):
        return [None if ANYONE in who else script.new_user()]
    found: list[Record | None] = []
    for entry in who:
        with suppress(CannotTell):
            if entry not in roles_of(script.contract) or not found:
                found.append(holder(script, record, entry))
    return found


def _outsiders(script: Script, operation: Endpoint, who: list[str], record: Record) -> list[Record]:
    role = script.roles()[0]
    users = [script.anybody(role), *([] if record.is_stale else script.parties(record))]
    users = [each for each in users if not script.admits(who, each, record) and script.may_call(operation, each, {})]
    return [each if each.name else script.new_user(role) for each in users]


def _listen(script: Script, operation: Endpoint, user: Record | None, name: str) -> JsonValue:
    return script.send(Call(operation, user, {}), name)


def _event(
    table: Entity, name: str, cause: Endpoint, script: Script, operation: Endpoint, *, role: str = "", by: str = ""
) -> str:
    """With a `role`, the one listener has that role, and no part in the record."""
    (call, record), who = _cause(script, cause, by), operation.watches[table.id]
    insiders: list[Record | None] = [] if role else _insiders(script, who, record)
    outsiders = [] if role else _outsiders(script, operation, who, record)
    if role and script.may_call(operation, script.anybody(role), {}):
        (insiders if role in who else outsiders).append(script.new_user(role))
    if cause.effect == "custom" and record.name:  # it may give the record to someone else
        insiders = [each for each in insiders if not each or each is call.actor or each.role in who or is_open(who)]
        outsiders = [each for each in outsiders if each not in script.parties(record)]
    if not insiders and not (role and outsiders):
        raise CannotTell
    heard = [_listen(script, operation, user, "heard") for user in (*insiders, *insiders[: not role])]  # two tabs
    unheard = [_listen(script, operation, user, "theirs") for user in outsiders]
    if record.name:
        script.send(call, setup=True)
    else:
        record = script.make(call)
    _claim_heard(script, {"event": name, "id": record.part()}, heard, unheard)
    if role:
        return f"{name} is {'pushed to a' if heard else 'kept from another'} user who is {role}"
    return f"{name} is pushed after {_call_of(cause, by)}" + ", and only to those who may see it" * bool(unheard)


def _call_of(cause: Endpoint, role: str) -> str:
    return cause.operation + f" by a user who is {role}" * bool(role)


def _event_for_parties(
    table: Entity, name: str, cause: Endpoint, script: Script, operation: Endpoint, *, by: str = ""
) -> str:
    """An operation of one's own may give the record to others. Whoever can still read it has kept their part."""
    (call, record), who = _cause(script, cause, by), operation.watches[table.id]
    read = script.contract.with_effect("read", table)
    if not record.name or not read or is_open(read.who) or not set(by_record(script.contract, read.who)) <= set(who):
        raise CannotTell
    view = script.prepare(read, record, is_refused=True).excusing("forbidden")
    users = [each for each in script.parties(record) if each.role not in read.who]
    users = [each for each in users if script.may_call(read, each, view.arguments)]
    users = [each for each in users if script.may_call(operation, each, {})]
    if not users or (users == [call.actor] and not record.is_stale):
        raise CannotTell
    heard = [_listen(script, operation, user, "heard") for user in users]
    unheard = [_listen(script, operation, user, "theirs") for user in _strangers(script, operation, who, record)]
    script.send(call, setup=True)
    for user in users:
        script.send(view.by(user), setup=True)
    _claim_heard(script, {"event": name, "id": record.part()}, heard, unheard)
    return f"{name} is pushed after {_call_of(cause, by)} to each user who has a part in the {table.name}"


def _strangers(script: Script, operation: Endpoint, who: list[str], record: Record) -> list[Record]:
    return [each for each in _outsiders(script, operation, who, record) if each not in script.parties(record)]


def _claim_heard(script: Script, event: JsonValue, heard: list[JsonValue], unheard: list[JsonValue]) -> None:
    for stream in heard:
        script.claim(event, "in", stream)
    for stream in unheard:
        script.claim(event, "not in", stream)


def _no_event(table: Entity, name: str, cause: Endpoint, script: Script, operation: Endpoint) -> str:
    call, record = _cause(script, cause)
    insiders, refused = _insiders(script, operation.watches[table.id], record), list[tuple[Call, str]]()
    if cause.access != "public" and not script.may_call(cause, script.anybody(script.roles()[0]), call.arguments):
        refused.append((call.by(script.new_user()), "forbidden"))
    for each in (each for each in cause.inputs if each.place == "body" and not each.references):
        refused += [(call.given({each.name: bad}), "invalid") for bad in beyond_the_limits(script.contract, each)[:1]]
    if not insiders or not refused:
        raise CannotTell
    heard = _listen(script, operation, insiders[0], "heard")
    for each_call, error in refused[:MOST_INPUTS]:
        script.send(each_call, error=error, setup=True)
    script.claim({"event": name, "id": record.part()}, "not in", heard)
    return f"A refused {cause.operation} is not announced"


def _claim_unannounced(script: Script, operation: Endpoint, name: str, call: Call, error: str | None) -> None:
    if operation.access != "public" and not (call.actor and script.may_call(operation, call.actor, {})):
        raise CannotTell
    record, heard = script.subject_of(call), _listen(script, operation, call.actor, "heard")
    script.send(call, error=error, setup=True)
    script.claim({"event": name, "id": record.part()}, "not in", heard)


def _no_event_after_a_rule(name: str, excerpt: Excerpt, script: Script, operation: Endpoint) -> str:
    _claim_unannounced(script, operation, name, script.borrow(excerpt.steps), excerpt.steps[-1].error)
    return f"The {excerpt.steps[-1].call} that is refused in {excerpt.case.name} is not announced"


def _no_event_while_in_use(table: Entity, name: str, cause: Endpoint, script: Script, operation: Endpoint) -> str:
    for other, key in script.contract.keys_to(table):
        if key.on_delete == "refuse":
            child, parent = child_and_parent(script, other, key)
            if child not in doomed_with(script, parent):
                _claim_unannounced(script, operation, name, script.prepare(cause, parent), "conflict")
                return f"A {cause.operation} that a {other.name} stands in the way of is not announced"
    raise CannotTell


def _causes(sources: Sources, table: Entity, change: str) -> Iterator[Endpoint]:
    for each in sources.contract.endpoints:
        if each.entity != table.id or each.via != "http":
            continue
        is_adding = change == "created" and adds_a_record(sources.contract, each)
        if each.effect == _CHANGES[change] or is_adding or change in sources.changes[each.operation]:
            yield each


def _about_a_record(sources: Sources, table: Entity, name: str, cause: Endpoint, roles: list[str]) -> Kinds:
    pushed, refused = _event_for_parties if cause.effect == "custom" else _event, f"after_a_refused_{cause.operation}"
    for role in roles if cause.effect != "custom" or name.endswith(".updated") else ():
        yield f"after_{cause.operation}_by_another", partial(pushed, table, name, cause, by=role)
    yield refused, partial(_no_event, table, name, cause)
    for excerpt in sources.rule_refusals(cause):
        yield f"{refused}_by_a_rule", partial(_no_event_after_a_rule, name, excerpt)
    if cause.effect == "delete":
        yield f"{refused}_in_use", partial(_no_event_while_in_use, table, name, cause)


def kinds(sources: Sources, operation: Endpoint) -> Kinds:
    contract = sources.contract
    event = contract.record(operation.returns.removeprefix("stream[")[:-1]) if operation.effect == "notify" else None
    names = set(event.columns[0].values) if event else set()
    for table in filter(None, map(contract.entity, operation.watches)):
        roles = [] if is_open(operation.watches[table.id]) else roles_of(contract)[1:]
        for change in _CHANGES:
            name = f"{snake(table.name)}.{change}"
            for cause in _causes(sources, table, change) if name in names else ():
                yield f"after_{cause.operation}", partial(_event, table, name, cause)
                for role in roles:
                    yield f"after_{cause.operation}_by_role", partial(_event, table, name, cause, role=role)
                if cause.effect == "custom" and change == "updated" and not is_open(operation.watches[table.id]):
                    yield f"after_{cause.operation}_for_each_party", partial(_event_for_parties, table, name, cause)
                if cause.subject():
                    yield from _about_a_record(sources, table, name, cause, roles)
