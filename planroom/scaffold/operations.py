"""Each operation as a plain function over sqlite3. The routes and the commands only call these."""

from collections.abc import Iterator

from planroom.plan.contract import Column, Parameter
from planroom.plan.conventions import is_code
from planroom.plan.derive.accounts import SESSIONS, account_entity, login_column
from planroom.plan.derive.layout import ACCOUNTS, Module
from planroom.plan.derive.operations import DAY, PAGING, TODAY, day_column, event_name, guarded_keys
from planroom.plan.model import Endpoint, Entity, Plan
from planroom.scaffold.python import Names, docstring, function, in_order, is_plain, takes_today
from planroom.scaffold.stubs import has_guards, stub_source, stubs_of

IMPORTS = """import sqlite3
import warnings
from collections.abc import AsyncIterator
from datetime import date, datetime
from typing import Any

from . import broadcast, credentials, database
from .encoding import public
from .errors import Conflict, Forbidden, Invalid, NotFound, Unauthenticated, require
"""


def _mapping(entries: dict[str, str]) -> str:
    return "{" + ", ".join(f"{name!r}: {value}" for name, value in entries.items()) + "}"


def _owner_column(plan: Plan, entity: Entity) -> str | None:
    if entity is account_entity(plan):
        return "id"
    return next((column.name for column in entity.columns if column.filled_by == "caller"), None)


def _sessions(plan: Plan) -> str:
    return next(repr(entity.table) for entity in plan.entities if entity.origin == SESSIONS)


def context_of(plan: Plan, operation: Endpoint) -> list[str]:
    """The arguments that come before an operation's own inputs."""
    context = []
    if plan.tables() and operation.effect != "notify":
        context.append("db")
    if operation.access != "public":
        context.append("token" if operation.effect == "logout" else "caller")
    return context


class _Writer:
    def __init__(self, names: Names, operation: Endpoint) -> None:
        self.names, self.plan, self.operation = names, names.plan, operation
        self.own = names.parameters(operation)
        self.context = context_of(self.plan, operation)

    def parameters(self, *, for_stub: bool = False) -> str:
        types = {"db": "sqlite3.Connection", "caller": "int", "token": "str"}
        declared = [f"{name}: {types[name]}" for name in self.context]
        for each in in_order(self.operation):
            field = each.model_copy(update={"required": True}) if for_stub else each
            may_lack = for_stub and not each.required and each.default is None and each.name != TODAY
            declaration = self.names.declaration(self.own[each.name], field)
            declared.append(f"{declaration} | None" if may_lack else declaration)
        return ", ".join(declared)

    def forwarded(self, name: str) -> str:
        return f"{name}({', '.join([*self.context, *(self.own[each.name] for each in in_order(self.operation))])})"

    def _limits(self, each: Parameter) -> Iterator[str]:
        name = self.own[each.name]
        conditions = [(f"{name} in {tuple(each.values)!r}", f"one of {', '.join(each.values)}")] if each.values else []
        bounds = ((">", each.above, "above"), (">=", each.minimum, "at least"), ("<=", each.maximum, "at most"))
        conditions += [(f"{name} {sign} {at:.15g}", f"{word} {at:.15g}") for sign, at, word in bounds if at is not None]
        if each.min_length:
            conditions.append((f"len({name}) >= {each.min_length}", f"at least {each.min_length} characters long"))
        unless_absent = f"{name} is None or " if not each.required and each.default is None else ""
        for condition, words in conditions:
            yield f"require({unless_absent}{condition}, {f'{each.name} must be {words}.'!r})"

    def _subject(self) -> Parameter | None:
        """The input that names the operation's own record."""
        is_about_one = self.operation.effect in ("read", "update", "delete", "custom")
        keys = (each for each in self.operation.inputs if each.required and each.references == self.operation.entity)
        return next(keys, None) if is_about_one and self.operation.entity else None

    def _key_check(self, each: Parameter, target: Entity, *, is_kept: bool) -> list[str]:
        name, column = self.own[each.name], target.column(each.name)
        by_code = f", {each.name!r}" if column and is_code(column) else ""
        fetched = f"database.fetch(db, {target.table!r}, {name}{by_code})"
        lines = [f"record = {fetched}"] if is_kept else []
        if each in guarded_keys(self.plan, self.operation) and (owner := _owner_column(self.plan, target)):
            lines.append(f"database.check_owner({'record' if is_kept else fetched}[{owner!r}], caller)")
        lines = lines or [fetched]
        return lines if each.required else [f"if {name} is not None:", *(f"    {line}" for line in lines)]

    def guards(self) -> Iterator[str]:
        operation, checks = self.operation, [s for s in stubs_of(self.names, self.operation) if s.is_check]
        if takes_today(operation):
            yield f"{self.own[TODAY]} = {self.own[TODAY]} or date.today()"
        for each in operation.inputs:
            yield from self._limits(each)
        if "db" in self.context and operation.changes_data and (checks or operation.effect == "custom"):
            yield "database.lock(db)"
        keeps_subject = operation.effect == "read" or (operation.changes_data and self.plan.with_effect("notify"))
        for each in operation.inputs:
            if target := self.plan.entity(each.references):
                yield from self._key_check(each, target, is_kept=bool(keeps_subject) and each is self._subject())
        for stub in checks:
            yield self.forwarded(stub.name)

    def _announcement(self, entity: Entity, effect: str) -> list[str]:
        if not self.plan.with_effect("notify"):
            return []
        owner = _owner_column(self.plan, entity) if entity.visibility == "owner" else None
        only_to = f", only_to=record[{owner!r}]" if owner else ""
        return [f"broadcast.publish(db, {event_name(entity, effect)!r}, record['id']{only_to})"]

    def _new_value(self, entity: Entity, column: Column) -> str:
        if column.filled_by == "input":
            return self.own.get(column.name, "")
        return {
            "caller": "caller" if "caller" in self.context else "",
            "now": "database.now()" if column.type == "datetime" else "date.today()",
            "random": f"database.unused_code(db, {entity.table!r}, {column.name!r})",
            "hash": f"credentials.hash_password({self.own.get('password')})",
        }.get(column.filled_by, "")

    def _saved(self, entity: Entity, call: str, effect: str) -> list[str]:
        if entity is account_entity(self.plan):
            return [f"return public({call})"]
        announcement = self._announcement(entity, effect)
        return [f"record = {call}", *announcement, "return record"] if announcement else [f"return {call}"]

    def _create(self, entity: Entity) -> list[str]:
        values = {column.name: value for column in entity.columns if (value := self._new_value(entity, column))}
        return self._saved(entity, f"database.insert(db, {entity.table!r}, {_mapping(values)})", "create")

    def _list(self, entity: Entity) -> list[str]:
        where = {name: value for name, value in self.own.items() if entity.column(name)}
        if self.operation.access == "owner" and (owner := _owner_column(self.plan, entity)):
            where[owner] = "caller"
        options = [f"{p.name}={self.own[p.name]}" for p in PAGING if p.name in self.own and p.name not in where]
        if DAY in self.own and (moment := day_column(entity)):
            options.append(f"on_day={_mapping({moment.name: self.own[DAY]})}")
        call = f"database.select({', '.join(['db', repr(entity.table), _mapping(where), *options])})"
        return [f"return public({call})" if entity is account_entity(self.plan) else f"return {call}"]

    def _update(self, entity: Entity, key: str) -> list[str]:
        values = {name: value for name, value in self.own.items() if entity.column(name) and value != key}
        values |= {c.name: "database.now()" for c in entity.columns if c.name in ("updated_at", "updated_on")}
        return self._saved(entity, f"database.update(db, {entity.table!r}, {key}, {_mapping(values)})", "update")

    def _login(self, users: Entity) -> list[str]:
        name = login_column(users).name
        hashed = "credentials.hash_token(token)"
        session = _mapping({"user_id": "user['id']", "token_hash": hashed, "expires_at": "expiry"})
        return [
            f"user = database.find(db, {users.table!r}, {self.own[name]}, {name!r})",
            f"if not credentials.password_matches({self.own['password']}, user and user['password_hash']):",
            "    raise Unauthenticated('The account is unknown or the password is wrong.')",
            "token, expiry = credentials.new_token(), database.now() + credentials.TOKEN_LIFETIME",
            f"database.insert(db, {_sessions(self.plan)}, {session})",
            "return {'token': token, 'expires_at': expiry}",
        ]

    def _custom(self, entity: Entity | None) -> list[str]:
        call = self.forwarded(stubs_of(self.names, self.operation)[0].name)
        announcement = self._announcement(entity, "update") if entity and self.operation.changes_data else []
        if announcement and self._subject():
            return [f"result = {call}", *announcement, "return result"]
        if announcement and entity and self.operation.returns == entity.name:
            return [f"record = {call}", *announcement, "return record"]
        return [f"return {call}"]

    def work(self) -> list[str]:
        entity, subject = self.plan.entity(self.operation.entity), self._subject()
        key = self.own[subject.name] if subject else ""
        match self.operation.effect:
            case "create" | "register" if entity:
                return self._create(entity)
            case "list" if entity:
                return self._list(entity)
            case "read" if entity and key:
                return ["return public(record)" if entity is account_entity(self.plan) else "return record"]
            case "update" if entity and key:
                return self._update(entity, key)
            case "delete" if entity and key:
                return [f"database.delete(db, {entity.table!r}, {key})", *self._announcement(entity, "delete")]
            case "login" if entity and {"password", login_column(entity).name} <= self.own.keys():
                return self._login(entity)
            case "logout":
                return [f"database.delete(db, {_sessions(self.plan)}, credentials.hash_token(token), 'token_hash')"]
            case "notify":
                return [f"return broadcast.stream({'caller' if self.context else None})"]
            case "custom":
                return self._custom(entity)
        return [f"raise NotImplementedError({self.operation.operation!r})"]  # an edit took away an input that it needs


def _functions(names: Names, operation: Endpoint) -> Iterator[str]:
    writer, returns = _Writer(names, operation), names.type(operation.returns)
    is_wrapped = operation.effect != "custom" or has_guards(names.plan, operation)
    if is_wrapped:
        head = f"{names.function(operation)}({writer.parameters()}) -> {returns}"
        yield function(head, [docstring(operation.summary), *writer.guards(), *writer.work()])
    for stub in stubs_of(names, operation):
        yield stub_source(
            names.plan, stub, writer.parameters(for_stub=is_wrapped), "None" if stub.is_check else returns
        )


def _authentication(plan: Plan) -> str:
    body = [
        '"""The ID of the user whose token this is."""',
        f"session = database.find(db, {_sessions(plan)}, credentials.hash_token(token), 'token_hash')",
        "if not session or session['expires_at'] <= database.now():",
        "    raise Unauthenticated('The token is missing, unknown or expired.')",
        "return session['user_id']",
    ]
    return function("current_user(db: sqlite3.Connection, token: str) -> int", body)


def module_source(names: Names, module: Module) -> str:
    records = f"from .records import {', '.join(names.records.values())}\n" if names.records else ""
    functions = [source for operation in module.operations for source in _functions(names, operation)]
    if module.name == ACCOUNTS:
        functions.append(_authentication(names.plan))
    title = docstring(f"Implements {', '.join(map(names.function, module.operations))}.")
    return "\n\n".join([title, IMPORTS + records, *functions])


def _column_type(names: Names, column: Column) -> str:
    kind = names.type(column.type)
    return kind if column.required else f"{kind} | None"


def records_source(names: Names) -> str:
    parts = [
        '"""The records, as the operations return them."""',
        "from datetime import date, datetime\nfrom typing import TypedDict",
    ]
    for entity in (entity for entity in names.plan.tables() if not entity.origin):
        name = names.records[entity.name]
        fields = {c.name: _column_type(names, c) for c in entity.columns if not c.secret}
        if all(is_plain(field) for field in fields):
            parts.append(
                f"class {name}(TypedDict):\n" + "".join(f"    {key}: {kind}\n" for key, kind in fields.items())
            )
        else:
            parts.append(f"{name} = TypedDict({name!r}, {_mapping(fields)})")
    return "\n\n".join(parts)
