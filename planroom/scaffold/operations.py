"""generated/operations.py, which every way in calls, and the functions that the package offers."""

from collections.abc import Iterator, Sequence

from planroom.scaffold import signatures
from planroom.scaffold.logic import class_imports
from planroom.scaffold.models import model_names, offered, refusal_names
from planroom.scaffold.python import (
    PLAIN,
    STRICT,
    TYPE_IMPORTS,
    Names,
    call,
    docstring,
    function,
    listing,
    mapping,
    module,
)
from planroom.scaffold.signatures import FROM_OUTSIDE, context_of, is_direct, is_stream
from planroom.scaffold.standard import Body
from planroom.scaffold.stubs import LOGIC, Stub, declared_refusals
from planroom.spec.access import by_record, checks_any_token, is_open
from planroom.spec.contract import Contract, Endpoint, Parameter
from planroom.spec.conventions import PAGING
from planroom.spec.names import snake
from planroom.spec.signing import is_signing
from planroom.spec.types import ANY, OPTIONAL, TEXTS

_LARGEST_PAGE = 1000
_HOME = "models."
_HEAD = f'''"""Each operation: who may call it, what it takes, and its one transaction."""

{TYPE_IMPORTS}
from pydantic import Field

from . import models
from .runtime import calls, changes, database, kinds, store
from .runtime.accounts import hash_password
from .runtime.callers import Callers
from .runtime.calls import OMITTED, or_none
from .runtime.database import Database
from .runtime.events import Audience
from .runtime.files import Download, Upload
from .runtime.jobs import Ledger
from .runtime.ledger import StoredLedger
from .runtime.limits import Limits
from .runtime.records import preparations
'''


def _lock(contract: Contract, operation: Endpoint) -> str:
    """See runtime/database.py."""
    table, has_check = contract.entity(operation.entity), bool(declared_refusals(operation))
    if not operation.changes_data:
        return "never"
    signs = is_signing(contract, operation) or (operation.effect in ("register", "login") and not has_check)
    if operation.via == "schedule" or signs:
        return "on write"  # a job may wait on the network, and hashing a password is slow
    # A delete may set a key to null in any table.
    tables = contract.tables() if operation.effect == "delete" else filter(None, [table])
    return "alone" if operation.effect == "custom" or has_check or any(each.rules for each in tables) else "shared"


def _caller(contract: Contract, operation: Endpoint) -> str:
    context = context_of(contract, operation)
    if "caller" not in context:
        return "accounts.token" if "token" in context else ""
    if not is_open(operation.who) and not by_record(contract, operation.who):
        return call("accounts.having", *map(repr, operation.who))
    how = "user" if operation.access != "public" else "optional" if checks_any_token(contract, operation) else "anyone"
    return f"{'accounts' if contract.accounts else 'callers'}.{how}"


def _with_safe_limits(contract: Contract, operation: Endpoint, parameter: Parameter) -> Parameter:
    """Where the spec sets none: no page is endless, and no account is nameless."""
    table, limits = contract.entity(operation.entity), {}
    is_paging = operation.effect == "list" and table and not table.column(parameter.name)
    if is_paging and parameter.name in (each.name for each in PAGING):
        limits = {"minimum": 0} if parameter.minimum is None and parameter.above is None else {}
        if parameter.name == "limit" and parameter.maximum is None and parameter.below is None:
            limits["maximum"] = max(_LARGEST_PAGE, parameter.default if isinstance(parameter.default, int) else 0)
    is_login = contract.accounts and table is contract.users() and parameter.name == contract.accounts.login
    if is_login and operation.effect in ("register", "update") and parameter.type in TEXTS and not parameter.min_length:
        limits = {"min_length": 1}
    return parameter.model_copy(update=limits)


def _parameters(names: Names, operation: Endpoint) -> str:
    contract, own, keys, declared = names.contract, names.locals(operation), names.keys(operation), []
    for parameter in operation.inputs:
        name, kind = own[parameter.name], signatures.input_type(contract, operation, parameter)
        limited, alias = _with_safe_limits(contract, operation, parameter), keys[parameter.name]
        is_never_null = contract.is_fixed and kind.name == OPTIONAL and not parameter.nullable and kind.bare != ANY
        text = names.annotation(limited, kind, STRICT, alias * (alias != name), _HOME, ["NEVER_NULL"] * is_never_null)
        default = signatures.default_of(names, operation, parameter, PLAIN, _HOME)
        declared.append(f"{name}: {text} = {default}" if default else f"{name}: {text}")
    context = signatures.context_parameters(names, operation, _HOME)
    return ", ".join([*context, *["/"] * bool(context), *["*"] * bool(declared), *declared])


def _operation(names: Names, operation: Endpoint, stub: Stub | None) -> str:
    contract, body = names.contract, Body(names, operation)
    is_awaited = operation.effect == "custom" and operation.is_async and not is_stream(operation)
    forwarded = body.forwarded(f"_{stub.name}") if stub else ""
    work = [f"return {'await ' * is_awaited}{forwarded}"] if operation.effect == "custom" else [forwarded, *body.work()]
    refusals = signatures.pythons_refusals(contract, operation)
    decorator = call(
        "database.operation" if names.has_tables else "calls.operation",
        lock=names.has_tables and repr(_lock(contract, operation)),
        caller=_caller(contract, operation),
        refusing=refusals and listing(refusals),
        around=operation.via == "schedule" and f"ledger.turn_of({names.operation(operation)!r})",
    )
    returns = "Audience" if operation.effect == "notify" else signatures.returns(names, operation, STRICT, _HOME)
    head = f"{names.operation(operation)}({_parameters(names, operation)}) -> {returns}"
    return function(head, [docstring(operation.summary), *body.guards(), *work], decorator, is_async=is_awaited)


def _set_up(names: Names, stubs: Sequence[Stub]) -> Iterator[str]:
    contract, users = names.contract, names.contract.users()
    yield from ["accounts = models.accounts"] * bool(contract.accounts)
    yield from (f"callers = Callers(_{each.name})" for each in stubs if each.kind == "identification")
    if names.vias & {"schedule", "event"}:
        yield f"ledger = {'StoredLedger' if names.has_tables else 'Ledger'}()"
    for stub in (each for each in stubs if each.kind == "preparation"):
        yield f"preparations[{_HOME}{names.records[stub.subject]}] = _{stub.name}"
    rules = {each.subject: f"_{each.name}" for each in stubs if each.kind == "rule"}
    for table in contract.tables():
        is_watched = any(table.id in each.watches for each in contract.endpoints)
        if is_watched or table.rules:
            keys = [each.name for each in table.columns if users and each.references == users.id]
            event = {"event": repr(snake(table.name)), "holders": keys} if is_watched else {}
            yield call("changes.watch", _HOME + names.records[table.name], rule=rules.get(table.name), **event)


def operations_source(names: Names, stubs: Sequence[Stub]) -> str:
    called = [each for each in stubs if each.kind in ("operation", "check", "rule", "preparation", "identification")]
    imports = [f"from ..{LOGIC}.{each.module} import {each.name} as _{each.name}" for each in called]
    by_operation = {each.subject: each for each in called if each.kind in ("operation", "check")}
    wrapped = (each for each in names.contract.endpoints if signatures.is_wrapped(names.contract, each))
    return module(
        _HEAD + "\n".join([*imports, *class_imports(stubs, f"..{LOGIC}.")]),
        "\n".join(_set_up(names, stubs)),
        *(_operation(names, each, by_operation.get(each.operation)) for each in wrapped),
    )


def _offered_functions(names: Names) -> list[Endpoint]:
    return [each for each in names.contract.endpoints if each.via not in FROM_OUTSIDE and not each.binding]


def _function(names: Names, operation: Endpoint) -> str:
    own, inner = names.parameters(operation), names.locals(operation)
    given = mapping({inner[name]: own[name] for name in own})
    is_awaited = operation.is_async and not is_stream(operation)
    method = "call_async" if is_awaited else "stream_async" if operation.is_async else "call"
    parameters = signatures.public_parameters(names, operation)
    head = f"{names.function(operation)}({parameters}) -> {signatures.returns(names, operation)}"
    work = f"return {'await ' * is_awaited}_operations.{names.operation(operation)}.{method}({given})"
    return function(head, [docstring(operation.summary), work], is_async=is_awaited)


def functions_source(names: Names, stubs: Sequence[Stub]) -> str:
    """Empty if every function is its own stub."""
    own = [_function(names, each) for each in _offered_functions(names) if not is_direct(names.contract, each)]
    about = "The functions as the spec writes them. Each is one transaction"
    about += ", as the user whose token is in AUTH_TOKEN." if names.contract.accounts else "."
    imports = [TYPE_IMPORTS, "from . import operations as _operations", "from .runtime.calls import OMITTED"]
    imports += [f"from .{home} import {', '.join(each)}" for home, each in offered(names).items() if each]
    imports += class_imports(stubs, f"..{LOGIC}.")
    head = f'# mypy: disable-error-code="no-any-return"\n{docstring(about)}'
    return module(head, "\n".join(imports), *own) if own else ""


def exports_source(names: Names, stubs: Sequence[Stub]) -> str:
    """The lines of __init__.py. A library offers its functions, classes, values and refusals there."""
    found, homes = [], {each.subject: f"{LOGIC}.{each.module}" for each in stubs if each.kind in ("operation", "class")}
    if names.vias - set(FROM_OUTSIDE) or homes.keys() & names.records.keys():
        written = {own: name for name, own in (names.refusals | names.records).items()}
        shared = ["Refusal", *refusal_names(names), *model_names(names)]
        found = [("generated", own, written.get(own, own)) for own in shared]
        found += [(homes[each.subject], each.name, each.subject) for each in stubs if each.kind == "class"]
        for each in _offered_functions(names):
            home = homes[each.operation] if is_direct(names.contract, each) else "generated.functions"
            found.append((home, names.function(each), each.operation))
    exported = {names.exported(name, own): (home, own) for home, own, name in found}
    lines = [f"from .{home} import {own}" + f" as {name}" * (own != name) for name, (home, own) in exported.items()]
    if names.has_tables:
        lines.append("from .generated import operations as _operations  # noqa: F401 - it puts the rules in force")
    return "\n".join([*lines, f"\n__all__ = {sorted(exported)!r}\n" if exported else ""])
