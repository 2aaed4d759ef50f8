"""Registering, logging in and logging out."""

from contextlib import suppress

from planroom.spec.contract import Endpoint
from planroom.spec.conventions import PASSWORD
from planroom.spec.standard_cases.kinds import Kinds
from planroom.spec.standard_cases.rows import clash, credentials, registration
from planroom.spec.standard_cases.samples import CannotTell, is_valid
from planroom.spec.standard_cases.script import Script
from planroom.spec.standard_cases.sources import Sources
from planroom.spec.standard_cases.steps import Call
from planroom.spec.standard_cases.varying import in_full
from planroom.spec.standard_cases.watching import part

_OTHER_PASSWORD = "Wrong-horse-22"
_NOBODYS_NUMBER = 987_654


def _login_call(script: Script, account: Call) -> Call:
    login = script.contract.with_effect("login")
    given = credentials(login, account.arguments) if login else {}
    if not login or any(each.required and each.name not in given for each in login.inputs):
        raise CannotTell
    return script.call(login, None, given)


def _registered(script: Script) -> Call:
    """Returns the call that logs them in."""
    register = script.contract.with_effect("register")
    if not register:
        raise CannotTell
    account = script.prepare(register)
    script.send(account, setup=True)
    return _login_call(script, account)


def _twice(script: Script, operation: Endpoint) -> str:
    call, password = script.prepare(operation), operation.input(PASSWORD)
    user = script.make(call, setup=False)
    script.claim(user.whole(), "==", user.fields())
    is_other = password and is_valid(script.contract, _OTHER_PASSWORD, password)
    script.send(call.given({PASSWORD: _OTHER_PASSWORD} if is_other else {}), error="conflict")
    with suppress(CannotTell):
        script.send(_login_call(script, call), setup=True)
    return f"A second {user.table.name} with the same {', '.join(clash(user.table, user.row, user.row))} is refused"


def _in_full(script: Script, operation: Endpoint) -> str:
    plain = script.prepare(operation)
    call = in_full(script, plain)
    if call == plain:
        raise CannotTell
    user = script.make(call, setup=False)
    script.claim(user.whole(), "==", user.fields())
    script.send(_login_call(script, call), setup=True)
    return f"Every field of a new {user.table.name} is kept, and no hidden one is shown"


def _login(script: Script, operation: Endpoint) -> str:
    call = _registered(script)
    first = script.send(call, "session")
    script.claim(part(first, ".token"), "!=", "")
    return "A new user can log in"


def _as_typed(script: Script, operation: Endpoint) -> str:
    """Registering may tidy what logging in does not, or the other way round."""
    register = script.contract.with_effect("register")
    if not register:
        raise CannotTell
    account = script.prepare(register)
    for each in filter(None, map(register.input, credentials(operation, account.arguments))):
        value = account.arguments[each.name]
        odd = f" {value}é " if each.name == PASSWORD else str(value).capitalize()
        if (each.name == PASSWORD or each.type == "email") and is_valid(script.contract, odd, each):
            account = account.given({each.name: odd})
    script.send(account, setup=True)
    script.send(account, error="conflict", setup=True)
    script.send(_login_call(script, account), setup=True)
    return "A user logs in with the capitals and spaces that they registered with"


def _wrong_password(script: Script, operation: Endpoint) -> str:
    call, password = _registered(script), operation.input(PASSWORD)
    right = str(call.arguments.get(PASSWORD))
    for wrong in (right[:-1] + "~", right.swapcase()):
        if not password or wrong == right or not is_valid(script.contract, wrong, password):
            raise CannotTell
        script.send(call.given({PASSWORD: wrong}), error="unauthenticated")
    return "A wrong password is refused"


def _unknown_account(script: Script, operation: Endpoint) -> str:
    account = Call(operation, None, registration(script.contract, _NOBODYS_NUMBER))
    script.send(_login_call(script, account), error="unauthenticated")
    return "An unknown account is refused"


def _any_users_call(script: Script) -> Endpoint | None:
    """One that needs nothing but a token, and changes nothing."""
    for each in script.contract.endpoints:
        is_plain = each.effect == "list" and not any(parameter.required for parameter in each.inputs)
        if is_plain and each.access != "public" and script.may_call(each, script.anybody(script.roles()[0]), {}):
            return each
    return None


def _logout(script: Script, operation: Endpoint) -> str:
    call, probe = script.prepare(operation), _any_users_call(script)
    other = script.new_user()
    if probe:
        script.send(script.call(probe, call.actor, {}), setup=True)  # so that a cache of tokens has it
    script.send(call)
    script.send(call, error="unauthenticated")
    if probe:
        script.send(script.call(probe, call.actor, {}), error="unauthenticated", setup=True)
    script.send(script.call(probe, other, {}) if probe else call.by(other), setup=True)
    return "A token is dead after logging out, and another user's is not"


def _altered_token(script: Script, operation: Endpoint) -> str:
    probe = _any_users_call(script) or script.contract.with_effect("logout")
    if not probe:
        raise CannotTell
    script.send(script.call(probe, script.impostor(script.new_user()), {}), error="unauthenticated")
    return "A token that was tampered with is refused"


def kinds(sources: Sources, operation: Endpoint) -> Kinds:
    if operation.effect == "register":
        yield from (("twice", _twice), ("keeps_every_field", _in_full))
    elif operation.effect == "login":
        yield from (("succeeds", _login), ("with_a_wrong_password", _wrong_password))
        yield from (("with_an_unknown_account", _unknown_account), ("with_an_altered_token", _altered_token))
        yield "as_typed", _as_typed
    elif operation.effect == "logout":
        yield "ends_the_token", _logout
