"""Accounts on the spec's own routes, whose email, password and token may stand anywhere in a body."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from planroom.spec.contract import ANYONE, Contract, Effect, Endpoint, Parameter, Value
from planroom.spec.conventions import PASSWORD
from planroom.spec.fields import as_input
from planroom.spec.scope import Fault
from planroom.spec.types import type_of
from planroom.text import did_you_mean

_MOST_NAMES_SUGGESTED = 200


class Leaf(NamedTuple):
    path: tuple[str, ...]
    field: Value
    is_needed: bool


def leaves(contract: Contract, fields: Iterable[Value]) -> dict[str, Leaf]:
    """By name, each field that is no value, also inside the values. Of two with one name, it has the outer."""
    found: dict[str, Leaf] = {}
    pending, seen = [Leaf((each.name,), each, each.is_needed) for each in fields], set()
    for path, field, is_needed in pending:
        record = contract.record(type_of(field.type).bare.name)
        if not record:
            found.setdefault(field.name, Leaf(path, field, is_needed))
        elif record.name not in seen:
            seen.add(record.name)
            for each in record.public_columns():
                pending.append(Leaf((*path, each.name), each, is_needed and each.is_needed))
    return found


def result_leaves(contract: Contract, operation: Endpoint) -> dict[str, tuple[str, ...]]:
    """The path of each. A result that is no value is called `result`."""
    found = leaves(contract, [Value(name="result", type=operation.returns)])
    return {name: leaf.path[1:] for name, leaf in found.items()}


def is_signing(contract: Contract, operation: Endpoint) -> bool:
    return bool(contract.accounts and operation.operation in (contract.accounts.sign_up, contract.accounts.sign_in))


def rival_refusals(contract: Contract, operation: Endpoint) -> list[str]:
    """Those that a call in `together` may meet. A caller's own token is good, so only a password can be bad."""
    codes = dict.fromkeys(each.code for each in operation.errors)
    return [code for code in codes if code != "unauthenticated" or is_signing(contract, operation)]


def _inputs(contract: Contract, operation: Endpoint) -> dict[str, Leaf]:
    """With the password under its usual name."""
    own = contract.accounts.password if contract.accounts else PASSWORD
    return {PASSWORD if name == own else name: leaf for name, leaf in leaves(contract, operation.inputs).items()}


def _named(contract: Contract, name: str, line: int) -> Endpoint:
    operation = contract.operation(name)
    if not operation or operation.via != "http" or operation.effect != "custom":
        hint = did_you_mean(name, [each.operation for each in contract.endpoints[:_MOST_NAMES_SUGGESTED]])
        fix = f"Name a function that has a @route and no does=.{hint}"
        raise Fault(line, "unknown-operation", f"{name} is no route of the spec's own.", fix)
    if ANYONE not in operation.who:
        raise Fault(line, "no-login", f"{name} itself needs a login.", 'Name a route that has who="anyone".')
    return operation


def _require(names: Iterable[str], name: str, lack: str, option: str, line: int) -> None:
    if name not in names:
        fix = f"Give accounts {option}= with one of: {', '.join(list(names)[:20]) or 'none'}."
        raise Fault(line, "unknown-field", f"{lack} no field called {name}.", fix)


def _flat(contract: Contract, operation: Endpoint, effect: Effect, line: int) -> Endpoint:
    accounts, users = contract.accounts, contract.users()
    assert accounts
    assert users
    taken = leaves(contract, operation.inputs)
    _require(taken, accounts.login, f"{operation.operation} takes", "login", line)
    _require(taken, accounts.password, f"{operation.operation} takes", "password", line)
    inputs: list[Parameter] = []
    for name, leaf in _inputs(contract, operation).items():
        column = users.column(name)
        is_needed = leaf.is_needed or name in (accounts.login, PASSWORD)
        is_limited = leaf.field.pattern or leaf.field.min_length or leaf.field.max_length or leaf.field.values
        inputs.append(as_input(leaf.field if is_limited or not column else column, name=name, required=is_needed))
    return operation.model_copy(update={"effect": effect, "entity": users.id, "inputs": inputs})


def stand_ins(contract: Contract, line: int) -> list[Endpoint]:
    """The two routes as if they were the usual register and log_in, with each field an input of its own."""
    accounts = contract.accounts
    assert accounts
    sign_up, sign_in = (_named(contract, name, line) for name in (accounts.sign_up, accounts.sign_in))
    _require(result_leaves(contract, sign_in), accounts.token, f"{sign_in.operation} gives", "token", line)
    return [_flat(contract, sign_up, "register", line), _flat(contract, sign_in, "login", line)]


def real_call(contract: Contract, operation: Endpoint, given: dict[str, Any]) -> tuple[Endpoint, dict[str, Any]]:
    """For register or log_in, or the stand-in for one."""
    real = contract.operation(operation.operation)
    if not real or not is_signing(contract, real):
        return operation, given
    paths, arguments = _inputs(contract, real), dict[str, Any]()
    for name, value in given.items():
        *outer, last = paths[name].path
        holder = arguments
        for part in outer:
            holder = holder.setdefault(part, {})
        holder[last] = value
    return real, arguments


def flat_arguments(contract: Contract, operation: Endpoint, arguments: dict[str, Any]) -> dict[str, Any]:
    """The other way round, and for any route of a fixed API, whose tables' fields may be deep in its bodies."""
    if not is_signing(contract, operation) and not (contract.is_fixed and operation.effect == "custom"):
        return arguments
    found = {name: part_at(arguments, leaf.path) for name, leaf in _inputs(contract, operation).items()}
    return {name: value for name, value in found.items() if value is not None}


def part_at(value: Any, path: Iterable[str]) -> Any:
    for part in path:
        value = value.get(part) if isinstance(value, dict) else None
    return value


def token_path(contract: Contract) -> tuple[str, ...]:
    """Within the result of logging in."""
    login = contract.with_effect("login")
    return result_leaves(contract, login)[contract.accounts.token] if login and contract.accounts else ()


def profile_paths(contract: Contract) -> dict[str, tuple[str, ...]]:
    """The fields of a user that signing up gives back, each with its path in that result."""
    register, users = contract.with_effect("register"), contract.users()
    if not register or not users:
        return {}
    shown = {each.name for each in users.public_columns()}
    return {name: path for name, path in result_leaves(contract, register).items() if name in shown}


def known_of_a_user(contract: Contract) -> set[str]:
    """The fields that a test's `user()` has."""
    register = contract.with_effect("register")
    given = {each.name for each in register.inputs if each.required} if register else set()
    return (given - {PASSWORD}) | profile_paths(contract).keys()
