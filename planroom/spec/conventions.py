"""Writes out what accounts, standard and events stand for."""

from typing import Any, cast

from planroom.spec.classes import column_named, new_table
from planroom.spec.contract import (
    ANYONE,
    SESSIONS,
    USER,
    USERS,
    Accounts,
    Column,
    Effect,
    Endpoint,
    Entity,
    Parameter,
    Shorthand,
)
from planroom.spec.fields import as_input
from planroom.spec.functions import path_inputs
from planroom.spec.names import dashed, plural, snake
from planroom.spec.numbering import ENTITY, OPERATION
from planroom.spec.scope import Fault, Scope
from planroom.spec.shorthands import EVENT_KINDS
from planroom.spec.types import NOTHING
from planroom.text import did_you_mean

SHORTEST_PASSWORD, TOKEN_HOURS = 8, 24
DAY, ROLE, PASSWORD, PASSWORD_HASH = "day", "role", "password", "password_hash"
ACCOUNTS, TOKENS = "accounts", "tokens"  # origins
PAGING = (
    Parameter(name="limit", type="int", required=False, default=50, minimum=1, maximum=200),
    Parameter(name="offset", type="int", required=False, default=0, minimum=0),
)
_METHODS = {"create": "POST", "list": "GET", "read": "GET", "update": "PATCH", "delete": "DELETE"}
_SUMMARIES = {
    "create": "Saves a new {}.",
    "list": "Lists the {} records, newest first.",
    "read": "Returns one {}.",
    "update": "Changes the given fields of one {}.",
    "delete": "Deletes one {}.",
    "register": "Creates an account, and stores only a salted hash of its password.",
    "login": f"Exchanges the right password for a bearer token that lasts {TOKEN_HOURS} hours.",
    "logout": "Revokes the caller's token.",
    "notify": "Pushes a server-sent event as soon as a record that the caller may see is created, updated or deleted.",
}


def _option(shorthand: Shorthand, name: str, default: Any) -> Any:
    return shorthand.options.get(name, default)


def _free_name(scope: Scope, name: str, prefix: str) -> str:
    """A product may have tokens, sessions or events of its own."""
    while name in scope.records or name in scope.broken:
        name = prefix + name
    return name


def _new_value(name: str, origin: str, columns: list[Column], scope: Scope) -> Entity:
    entity_id = scope.numbering.id_of(ENTITY, name)
    scope.records[name] = Entity(id=entity_id, origin=origin, name=name, kind="value", columns=columns)
    return scope.records[name]


def declare_accounts(shorthand: Shorthand, scope: Scope) -> None:
    """Before any field is read, since those may name User."""
    scope.accounts = Accounts.model_validate({k: v for k, v in shorthand.options.items() if k in Accounts.model_fields})
    if USERS in scope.records and not scope.table(USERS):
        raise Fault(shorthand.line, "duplicate-name", "With accounts, User is a table.", "Write class User(Table).")
    if USERS not in scope.records:
        users = new_table(USERS, ACCOUNTS, scope)
        users.declaration, users.line = shorthand.declaration, shorthand.line
    if scope.accounts.sign_in:
        return
    token = [Column(name="token", type="str"), Column(name="expires_at", type="datetime")]
    _new_value(_free_name(scope, "Token", "Login"), TOKENS, token, scope)


def complete_users(users: Entity, accounts: Accounts, scope: Scope) -> None:
    for name in (PASSWORD, PASSWORD_HASH, "hashed_password", *([ROLE] if accounts.roles else [])):
        if users.column(name):
            rule = "duplicate-field" if name == ROLE else "secret-in-response"
            line = scope.field_lines.get((users.id, name), users.line)
            scope.report(Fault(line, rule, f"accounts() keeps a user's {name} itself.", f"Remove the field {name}."))
    login = users.column(accounts.login)
    if not login:
        login = Column(name=accounts.login, type="email" if accounts.login == "email" else "str")
        users.columns.insert(1, login)
    login.unique = True
    if accounts.roles and not users.column(ROLE):
        role = Column(name=ROLE, type="str", values=[*accounts.roles], default=accounts.roles[0])
        role.filled_by, role.on_update = "default", False
        users.columns.insert(users.columns.index(login) + 1, role)
    if not users.column(PASSWORD_HASH):
        users.columns.append(Column(name=PASSWORD_HASH, type="str", secret=True, filled_by="hash"))


def add_sessions(users: Entity, scope: Scope) -> None:
    user = Column(name="user_id", type=users.columns[0].type, references=users.id, filled_by="caller")
    user.on_delete = "cascade"
    new_table(_free_name(scope, "Session", "Login"), SESSIONS, scope).columns += [
        user,
        Column(name="token_hash", type="str", unique=True, secret=True, filled_by="hash"),
        Column(name="expires_at", type="datetime", filled_by="default"),
    ]


def summary_of(effect: Effect, entity: Entity, order: list[str]) -> str:
    text = _SUMMARIES[effect].format(entity.name)
    return text.replace("newest first", f"by {', '.join(order)}") if order else text


def _operation(shorthand: Shorthand, name: str, route: tuple[str, str], scope: Scope, **fields: Any) -> Endpoint:
    via = _option(shorthand, "via", "http")
    method, path = route if via == "http" else ("", dashed(name) if via == "command" else name)
    operation = Endpoint(id=scope.numbering.id_of(OPERATION, name), operation=name, via=via, name=path, **fields)
    operation.method, operation.requirements = cast(Any, method), list(_option(shorthand, "needs", []))
    operation.origin, operation.declaration, operation.line = shorthand.function, shorthand.declaration, shorthand.line
    for parameter in operation.inputs if via == "command" else ():
        parameter.place = "keyword"
    return operation


def _given(entity: Entity) -> list[Parameter]:
    return [as_input(column) for column in entity.columns if column.filled_by == "input"]


def account_operations(shorthand: Shorthand, users: Entity, written: set[str], scope: Scope) -> list[Endpoint]:
    """Without the effects that the spec has `written` itself."""
    assert scope.accounts
    if scope.accounts.sign_in:
        return []
    token = next(entity.name for entity in scope.records.values() if entity.origin == TOKENS)
    login = as_input(column_named(users, scope.accounts.login, shorthand.line))
    new_password = Parameter(name=PASSWORD, type="str", min_length=SHORTEST_PASSWORD)
    wanted: dict[Effect, tuple[str, list[Parameter], str, str]] = {
        "register": ("register", [*_given(users), new_password], users.name, ANYONE),
        "login": ("log_in", [login, Parameter(name=PASSWORD, type="str")], token, ANYONE),
        "logout": ("log_out", [], NOTHING, USER),
    }
    found = []
    for effect, (name, inputs, returns, who) in wanted.items():
        if effect not in written and _option(shorthand, "logout" if effect == "logout" else "", True):
            facts = {"effect": effect, "entity": users.id, "inputs": inputs, "returns": returns, "who": [who]}
            found.append(_operation(shorthand, name, ("POST", f"/auth/{effect}"), scope, **facts))
    return found


def _table(shorthand: Shorthand, name: str, scope: Scope) -> Entity | None:
    table = scope.table(name)
    if not table and name not in scope.broken:
        hint = "" if name in scope.records else did_you_mean(name, list(scope.records)[:200])
        fix = "Add accounts()." if name == USERS else f"Declare class {name}(Table).{hint}"
        raise Fault(shorthand.line, "unknown-entity", f"{name} is not a table.", fix)
    return table


def day_column(entity: Entity) -> Column | None:
    """The moment by whose day a list can be filtered, since nobody searches for an exact one."""
    moments = (each for each in entity.public_columns() if each.type == "datetime" and each.filled_by == "input")
    return None if entity.column(DAY) else next(moments, None)


def _filters(entity: Entity) -> list[Parameter]:
    """A list can be narrowed by each key, state and day."""
    filters, moment = [], day_column(entity)
    for column in entity.public_columns():
        is_usual = column.references or column.values or column.type in ("bool", "date")
        if column is moment:
            filters.append(Parameter(name=DAY, type="date", required=False))
        elif is_usual and column.filled_by in ("input", "default"):
            filters.append(as_input(column, required=False, nullable=False, default=None))
    return [*filters, *(each.model_copy() for each in PAGING if not entity.column(each.name))]


def _signature(effect: Effect, entity: Entity, key: Parameter) -> tuple[list[Parameter], str]:
    if effect == "create":
        return _given(entity), entity.name
    if effect == "list":
        return _filters(entity), f"list[{entity.name}]"
    if effect == "update":
        changeable = [each for each in entity.columns if each.filled_by in ("input", "default") and each.on_update]
        changes = [as_input(each, required=False, default=None) for each in changeable if each.name != key.name]
        return [key, *changes], entity.name
    return [key], entity.name if effect == "read" else NOTHING


def standard_name(effect: str, table: str) -> str:
    return f"list_{plural(table)}" if effect == "list" else f"{effect}_{snake(table)}"


def _key(shorthand: Shorthand, entity: Entity) -> Parameter:
    if not (name := _option(shorthand, "key", "")):
        return Parameter(name=f"{snake(entity.name)}_id", type=entity.columns[0].type, references=entity.id)
    column = column_named(entity, name, shorthand.line)
    if not column.unique or not column.required or column.secret or column.references:
        fix = "Name a field that has unique=True, and that is not hidden, no key and never None."
        raise Fault(shorthand.line, "wrong-type", f"{name} cannot name each {entity.name}.", fix)
    return Parameter(name=name, alias=column.alias, type=column.type, references=entity.id, key_column=name)


def standard_operations(shorthand: Shorthand, scope: Scope) -> list[Endpoint]:
    entity = _table(shorthand, shorthand.tables[0], scope)
    if not entity:
        scope.broken |= {standard_name(effect, shorthand.tables[0]) for effect in shorthand.effects}
        return []
    if scope.accounts and entity.name == USERS and "create" in shorthand.effects:
        raise Fault(shorthand.line, "duplicate-endpoint", "accounts() creates users itself.", "Leave create out.")
    path = _option(shorthand, "path", f"/{dashed(entity.table)}").rstrip("/")
    # A path may name the record's parent, as in /projects/{project_id}/tasks.
    parents = [as_input(each, required=True) for each in entity.columns if each.wire_name in path_inputs(path)]
    found = []
    for effect in cast(list[Effect], shorthand.effects):
        key = _key(shorthand, entity)
        inputs, returns = _signature(effect, entity, key)
        in_path = {each.name for each in parents}
        inputs = [*(each.model_copy() for each in parents), *(each for each in inputs if each.name not in in_path)]
        name = standard_name(effect, entity.name)
        route = _METHODS[effect], (path or "/") if effect in ("create", "list") else f"{path}/{{{key.wire_name}}}"
        facts = {"effect": effect, "entity": entity.id, "inputs": inputs, "returns": returns}
        order = _option(shorthand, "order", []) if effect == "list" else []
        found.append(_operation(shorthand, name, route, scope, who=_option(shorthand, "who", []), order=order, **facts))
    return found


def add_events(shorthand: Shorthand, streams: dict[str, Endpoint], scope: Scope) -> list[Endpoint]:
    """Calls that give the same name share one stream. Returns the stream if it is new."""
    tables = [table for name in shorthand.tables if (table := _table(shorthand, name, scope))]
    name, who = _option(shorthand, "name", "events"), _option(shorthand, "who", [])
    is_new = name not in streams
    if is_new:
        fields = [Column(name="event", type="str"), Column(name="id", type="int")]
        event = _new_value(_free_name(scope, "Event", "Change"), "events", fields, scope)
        route = "GET", _option(shorthand, "path", f"/{dashed(name)}")
        facts = {"effect": "notify", "returns": f"stream[{event.name}]", "summary": _SUMMARIES["notify"], "who": []}
        streams[name] = _operation(shorthand, name, route, scope, **facts)
    stream = streams[name]
    kind, key = scope.records[stream.returns.removeprefix("stream[")[:-1]].columns
    for table in tables:
        key.type = table.columns[0].type if not stream.watches or key.type == table.columns[0].type else "any"
        stream.watches[table.id] = list(who)
        kind.values += [f"{snake(table.name)}.{each}" for each in _option(shorthand, "only", EVENT_KINDS)]
    stream.who = list(dict.fromkeys([*stream.who, *who]))
    stream.requirements = list(dict.fromkeys([*stream.requirements, *_option(shorthand, "needs", [])]))
    return [stream] if is_new else []
