"""Whoever `who` lets in gets in, and nobody else does."""

from contextlib import suppress
from functools import partial

from pydantic import JsonValue

from planroom.spec.access import by_record, is_open, roles_of
from planroom.spec.contract import Column, Endpoint, Parameter
from planroom.spec.standard_cases.kinds import MOST_INPUTS, Kinds
from planroom.spec.standard_cases.kinds.deleting import deleting_call
from planroom.spec.standard_cases.rows import Arguments, keeps_checks
from planroom.spec.standard_cases.samples import CannotTell, unknown_key, valid_value
from planroom.spec.standard_cases.script import Script, key_of
from planroom.spec.standard_cases.sources import Excerpt, Sources
from planroom.spec.standard_cases.steps import Call, Record
from planroom.spec.standard_cases.varying import change, other_value, some_change, updating_call
from planroom.spec.standard_cases.watching import length, unchanged, views_around


def _telling_call(script: Script, operation: Endpoint, *, is_refused: bool = False) -> Call:
    """One that would change something if it got in."""
    call = script.prepare(operation, is_refused=is_refused, must_succeed=not is_refused)
    with suppress(CannotTell):
        if operation.effect == "update":
            return some_change(script, script.subject_of(call), call)
    return call


def _turn_away(script: Script, call: Call, actor: Record | None, error: str) -> None:
    is_real = actor in script.users
    with unchanged(script, views_around(script, call.by(actor) if is_real else call)):
        script.send(call.by(actor), error=error)


def _call_at_the_door(script: Script, operation: Endpoint) -> Call:
    """If none of its records can be made, it names unknown ones. The token is looked at first."""
    with suppress(CannotTell):
        _telling_call(Script(script.sources), operation, is_refused=True)  # on scrap, since it may stop half-way
        return _telling_call(script, operation, is_refused=True)
    arguments: Arguments = {}
    for each in (each for each in operation.inputs if each.required):
        arguments[each.name] = (unknown_key if each.references else valid_value)(script.contract, each)
    return Call(operation, None, arguments)


def _anonymous(script: Script, operation: Endpoint) -> str:
    call = _call_at_the_door(script, operation)
    _turn_away(script, call, None, "unauthenticated")
    with suppress(CannotTell):  # or anyone could learn which records there are
        unknown = {each.name: unknown_key(script.contract, each) for each in operation.inputs if each.references}
        astray = call.given({name: value for name, value in unknown.items() if name in call.arguments})
        if astray != call:
            script.send(astray.by(None), error="unauthenticated")
    return "A call without a token is refused"


def _made_up_token(script: Script, operation: Endpoint) -> str:
    _turn_away(script, _call_at_the_door(script, operation), script.impostor(), "unauthenticated")
    return "A call with a made-up token is refused"


def _stranger(role: str, script: Script, operation: Endpoint) -> str:
    call = _telling_call(script, operation, is_refused=True)
    if script.may_call(operation, script.anybody(role), call.arguments):
        raise CannotTell
    is_by_role = not script.may_call(operation, script.anybody(role), {})
    _turn_away(script, call, script.new_user(role), "forbidden")
    if is_by_role:
        return f"A user who is {role}, and not {' or '.join(operation.who)}, is refused"
    key = next(each for each in operation.inputs if each.who and each.name in call.arguments)
    table = script.contract.entity(key.references)
    return f"Another {role or 'user'} cannot reach this {table.name if table else key.name}"


def _stranger_before_a_rule(excerpt: Excerpt, script: Script, operation: Endpoint) -> str:
    """The rule's refusal would tell them of a record that is not theirs."""
    call, subject = script.borrow(excerpt.steps), operation.subject()
    own = {subject.name: call.arguments[subject.name]} if subject else {}
    if script.may_call(operation, script.anybody(script.roles()[0]), own):
        raise CannotTell
    script.send(call.by(script.new_user()), error="forbidden")
    return f"A user who may not call it is told so, and not of the rule that {excerpt.case.name} shows"


def _bystanders(script: Script, operation: Endpoint) -> str:
    """Being named in a record gives no rights but those in `who`."""
    call = _telling_call(script, operation, is_refused=True)
    named = [each for each in map(script.named_by, call.arguments.values()) if each and not each.is_stale]
    parties = dict.fromkeys(user for record in named for user in script.parties(record))
    guarded = [script.named_by(call.arguments.get(each.name)) for each in operation.inputs if each.who]
    refused = [user for user in parties if not script.may_call(operation, user, call.arguments)]
    if not refused or not all(each and not each.is_stale for each in guarded):
        raise CannotTell
    for user in refused:
        _turn_away(script, call, user, "forbidden")
    return "A user who has some other part in the record is refused"


def _bystanders_later(script: Script, operation: Endpoint) -> str:
    """The set-up may have given the record to other users. So a success is wrong only if it shows the same ones."""
    call = _telling_call(script, operation, is_refused=True)
    record = script.subject_of(call)
    holders: JsonValue = {each.name: record.row.get(each.name) for each in _holding(script, record, operation.who)}
    others = [user for user in script.parties(record) if user is not call.actor]
    refused = [user for user in others if not script.may_call(operation, user, call.arguments)]
    if not record.is_stale or operation.returns != record.table.name or not refused:
        raise CannotTell
    for user in refused:
        script.claim(holders, "not in", script.together([call.by(user)], "reached"))
    return "A user who has some other part in the record is refused"


def _holding(script: Script, record: Record, who: list[str]) -> list[Column]:
    """The fields by which `who` lets users in, if each is known and shown."""
    columns = [each for each in map(record.table.column_for, by_record(script.contract, who)) if each]
    if not columns or any(each.secret or each.name not in record.row for each in columns):
        raise CannotTell
    return columns


def _foreign_key(key: Parameter, script: Script, operation: Endpoint) -> str:
    is_a_change = operation.effect == "update" and key.place == "path"
    call = _telling_call(script, operation) if is_a_change else script.prepare(operation)
    table = script.contract.entity(key.references)
    if not table or not call.actor:
        raise CannotTell
    with script.apart(call.actor):
        theirs = call.given({key.name: key_of(script.record(table), key)})
    if script.may_call(operation, call.actor, theirs.arguments):
        raise CannotTell
    with unchanged(script, views_around(script, call)):
        in_path = [each for each in operation.inputs if each.references and each.place == "path"]
        if key.place == "path" and in_path[1:]:  # one is then under the wrong parent too
            script.claim(length(script.together([theirs], "reached")), "==", 0)
        else:
            script.send(theirs, error="forbidden")
    return f"Another user's {table.name} is refused as {key.name}"


def _wrong_parent(key: Parameter, script: Script, operation: Endpoint) -> str:
    call = _telling_call(script, operation)
    astray = call.given({key.name: other_value(script, call, key, call.arguments[key.name])})
    with unchanged(script, views_around(script, call)):
        script.claim(length(script.together([astray], "reached")), "==", 0)
    return f"A record is not reached under another {key.name}"


def holder(script: Script, record: Record, who: str) -> Record:
    """The user whom an entry of `who` stands for. A field that is still empty is filled first."""
    column = record.table.column_for(who) if by_record(script.contract, [who]) else None
    if who in roles_of(script.contract):
        return script.new_user(who)
    if not column or record.is_stale:
        raise CannotTell
    if record.row.get(column.name) is None and record.name:
        change(script, record, updating_call(script, record, {column.name: script.new_user().part()}))
    user = script.named_by(record.row.get(column.name))
    if not user:
        raise CannotTell
    return user


def _admitted(who: str, script: Script, operation: Endpoint) -> str:
    call = deleting_call(script, operation)[0] if operation.effect == "delete" else _telling_call(script, operation)
    judged = next((each for each in operation.inputs if each.who == operation.who), None)
    record = script.named_by(call.arguments.get(judged.name)) if judged else None
    if not record and who not in roles_of(script.contract):
        raise CannotTell
    user = holder(script, record, who) if record else script.new_user(who)
    if user is call.actor or not script.may_call(operation, user, call.arguments):
        raise CannotTell
    script.send(call.by(user))
    return f"It is open to the {who}"


def _admitted_by_a_key(key: Parameter, who: str, script: Script, operation: Endpoint) -> str:
    call = script.prepare(operation)
    parent = script.named_by(call.arguments.get(key.name))
    if not parent:
        raise CannotTell
    user = holder(script, parent, who)
    row = script.foreseen(call.by(user)).row
    if user is call.actor or not script.may_call(operation, user, call.arguments):
        raise CannotTell
    if not keeps_checks(script.table_of(operation), row) or script.rows_of(script.table_of(operation)):
        raise CannotTell
    record = script.make(call.by(user), setup=False)
    script.claim(record.whole(), "==", record.fields())
    return f"The {who} may name a {parent.table.name} as {key.name} too"


def _word(who: str, otherwise: str) -> str:
    return who if who.isidentifier() else otherwise


def _let_in(operation: Endpoint, guarded: list[Parameter]) -> Kinds:
    if operation.who[1:] and not is_open(operation.who) and operation.effect not in ("list", "notify"):
        yield from ((f"as_the_{_word(who, 'role')}", partial(_admitted, who)) for who in operation.who)
    for key in guarded if operation.effect == "create" else ():
        for who in key.who if key.who[1:] else ():
            yield f"with_the_{key.name}_of_the_{_word(who, 'role')}", partial(_admitted_by_a_key, key, who)


def kinds(sources: Sources, operation: Endpoint) -> Kinds:
    contract, subject = sources.contract, operation.subject()
    for key in operation.inputs if subject and operation.effect != "custom" else ():
        if key.references and key.place == "path" and key is not subject:
            yield f"under_another_{key.name}", partial(_wrong_parent, key)
    if operation.access == "public":
        return
    yield from (("without_a_token", _anonymous), ("with_a_made_up_token", _made_up_token))
    guarded = [each for each in operation.inputs if each.who][:MOST_INPUTS]
    if guarded or not is_open(operation.who):
        for role in roles_of(contract)[:MOST_INPUTS] or [""]:
            yield f"as_another_{_word(role, 'user')}", partial(_stranger, role)
        yield from (("as_a_bystander", _bystanders), ("as_a_bystander", _bystanders_later))
        for excerpt in sources.rule_refusals(operation):
            yield "as_a_stranger_to_a_rule", partial(_stranger_before_a_rule, excerpt)
    for key in guarded if operation.effect != "list" else ():
        if guarded[1:] or not key.required:
            yield f"with_anothers_{key.name}", partial(_foreign_key, key)
    yield from _let_in(operation, guarded)
