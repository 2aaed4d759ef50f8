"""Each operation as a plain function over sqlite3. The routes and the commands only call these."""

from collections.abc import Iterator

from planroom.scaffold import signatures
from planroom.scaffold.gaps import why_unreachable
from planroom.scaffold.layout import Module
from planroom.scaffold.python import TYPE_IMPORTS, Names, docstring, function, indented
from planroom.scaffold.records import field_lines
from planroom.scaffold.standard import Body, sessions_table
from planroom.scaffold.stubs import check_source, rule_stub, stub_docstring, stub_of, unwritten
from planroom.spec.contract import ACCOUNT_EFFECTS, Endpoint, Entity


def _imports(names: Names, own: Module | None = None) -> str:
    """All that a module could need. Those that it does not use are dropped later."""
    lines = [TYPE_IMPORTS, "from . import broadcast, credentials, database", "from .errors import Unauthenticated"]
    lines += [f"from .records import {names.records[each.name]}" for each in names.entities() if each.kind != "class"]
    for module in (each for each in names.modules if each is not own):
        lines += [f"from .{module.name} import {names.records[each.name]}" for each in module.classes]
    return "\n".join(lines)


def _outer(names: Names, operation: Endpoint, body: list[str]) -> str:
    """The function that callers see."""
    head = f"{names.function(operation)}({signatures.parameters(names, operation)})"
    decorators: list[str] = [operation.binding] if operation.binding not in ("", "method") else []
    decorators += ["checked"] if operation.inputs and signatures.is_checked(names.contract, operation) else []
    head += f" -> {signatures.returns(names, operation)}"
    return function(head, body, *decorators, is_async=operation.is_async)


def _stub_body(names: Names, operation: Endpoint) -> list[str]:
    return [stub_docstring(names, operation), unwritten(operation.operation)]


def _functions(names: Names, operation: Endpoint) -> Iterator[str]:
    body, stub = Body(names, operation), stub_of(names, operation)
    opening, inner = [docstring(operation.summary), *body.guards()], signatures.inner_parameters(names, operation)
    if why_unreachable(names.contract, operation):
        yield _outer(names, operation, [stub_docstring(names, operation), *opening[1:], unwritten(operation.operation)])
    elif not stub:
        yield _outer(names, operation, [*opening, *body.work()])
    elif stub.kind == "check":
        yield _outer(names, operation, [*opening, body.forwarded(stub.name), *body.work()])
        yield check_source(names, stub, inner)
    elif signatures.has_guards(names.contract, operation):
        yield _outer(names, operation, [*opening, f"return {'await ' * operation.is_async}{body.forwarded(stub.name)}"])
        head = f"{stub.name}({inner}) -> {signatures.returns(names, operation)}"
        yield function(head, _stub_body(names, operation), is_async=operation.is_async)
    else:
        yield _outer(names, operation, _stub_body(names, operation))


def _class(names: Names, entity: Entity, module: Module) -> str:
    methods = [each for each in module.operations if each.binding and each.entity == entity.id]
    makes_itself = any(names.function(each) == "__init__" for each in methods)
    body = [
        docstring(entity.summary or f"A {entity.name}."),
        *field_lines(names, entity, is_dataclass=not makes_itself),
    ]
    body += [_outer(names, each, _stub_body(names, each)) for each in methods]
    decorator = "@dataclass(kw_only=True)\n" if entity.columns and not makes_itself else ""
    return f"{decorator}class {names.records[entity.name]}:\n{indented(body)}\n"


def _authentication(names: Names) -> list[str]:
    caller = signatures.caller_type(names)
    finding = [
        '"""The ID of the user whose token this is, if it is good."""',
        f"session = database.find(db, {sessions_table(names.contract)}, credentials.hash_token(token), 'token_hash')",
        "return session['user_id'] if session and session['expires_at'] > database.now() else None",
    ]
    requiring = [
        "user = user_of(db, token)",
        "if user is None:",
        "    raise Unauthenticated('The token is missing, unknown or expired.')",
        "return user",
    ]
    return [
        function(f"user_of(db: sqlite3.Connection, token: str) -> {caller} | None", finding),
        function(f"current_user(db: sqlite3.Connection, token: str) -> {caller}", requiring),
    ]


def accounts_module(names: Names) -> str:
    return next((names.module(each) for each in names.contract.endpoints if each.effect in ACCOUNT_EFFECTS), "")


def module_source(names: Names, module: Module) -> str:
    parts = [docstring(f"Implements {', '.join(module.members())}."), _imports(names, module)]
    parts += [_class(names, entity, module) for entity in module.classes]
    parts += [source for each in module.operations if not each.binding for source in _functions(names, each)]
    if module.name == accounts_module(names):
        parts += _authentication(names)
    return "\n\n".join(parts)


def rules_source(names: Names) -> str:
    parts, entries = ['"""What every write must keep, whichever operation makes it."""', _imports(names)], []
    for table in (each for each in names.contract.tables() if each.rules):
        stub = rule_stub(names, table)
        parts.append(check_source(names, stub, f"db: sqlite3.Connection, record: {names.records[table.name]}"))
        entries.append(f"database.rules[{table.table!r}] = {stub.name}")
    return "\n\n".join([*parts, "\n".join(entries)])
