"""The body of a generated operation: its guards, and the work of a standard one."""

from collections.abc import Iterator

from planroom.scaffold.python import Names, mapping
from planroom.scaffold.signatures import context_of, in_order, is_for_roles, may_be_omitted, takes_lock
from planroom.scaffold.tables import event_names, is_json, sort_key
from planroom.spec.access import by_record, is_open, roles_of
from planroom.spec.contract import ANYONE, OWNER, SESSIONS, USER, Column, Contract, Endpoint, Entity, Parameter
from planroom.spec.conventions import DAY, PAGING, PASSWORD, PASSWORD_HASH, TOKENS, day_column

_CODE_LENGTH = 10


def sessions_table(contract: Contract) -> str:
    return next(repr(entity.table) for entity in contract.entities if entity.origin == SESSIONS)


def holders(contract: Contract, table: Entity, who: list[str]) -> list[str]:
    """The columns of which one must hold the caller."""
    users, columns = contract.users(), {each: table.column_for(each) for each in by_record(contract, who)}
    found = (c.name for each, c in columns.items() if c and users and (each == OWNER or c.references == users.id))
    return list(dict.fromkeys(found))


class Body:
    def __init__(self, names: Names, operation: Endpoint) -> None:
        self.names, self.contract, self.operation = names, names.contract, operation
        self.own = names.parameters(operation)
        self.context = context_of(self.contract, operation)
        self.subject = operation.subject()

    def forwarded(self, name: str) -> str:
        given = list(self.context)
        for each in in_order(self.operation):
            own = self.own[each.name]
            given.append(f"or_none({own})" if may_be_omitted(self.contract, self.operation, each) else own)
        return f"{name}({', '.join(given)})"

    def _has_role(self, who: list[str]) -> str:
        roles = [repr(each) for each in who if each in roles_of(self.contract)]
        return f"database.has_role(db, caller, {', '.join(roles)})" if roles else ""

    def _allow(self, table: Entity, who: list[str]) -> str:
        ways = [f"record[{name!r}] == caller" for name in holders(self.contract, table, who)]
        return f"database.allow({' or '.join(filter(None, [*ways, self._has_role(who)])) or False})"

    def _key_check(self, key: Parameter, table: Entity) -> list[str]:
        name = self.own[key.name]
        by_column = "" if key.key_column == "id" else f", {key.key_column!r}"
        lines = [f"database.fetch(db, {table.table!r}, {name}{by_column})"]
        if key.who or (key is self.subject and self.operation.effect != "custom"):
            lines = [f"record = {lines[0]}", *([self._allow(table, key.who)] if key.who else [])]
        if key.required:
            return lines
        given = f"or_none({name})" if may_be_omitted(self.contract, self.operation, key) else name
        return [f"if {given} is not None:", *(f"    {line}" for line in lines)]

    def guards(self) -> Iterator[str]:
        """They leave a standard operation's own record in `record`."""
        operation = self.operation
        if takes_lock(operation):
            yield "database.lock(db)"
        if is_for_roles(self.contract, operation):
            message = f"This is only for {' or '.join(operation.who)}."
            yield f"database.allow({self._has_role(operation.who)}, {message!r})"
        for key in sorted(operation.inputs, key=lambda each: each is self.subject):
            if table := self.contract.entity(key.references):
                yield from self._key_check(key, table)
        if self.subject and operation.effect != "custom":
            others = [each for each in operation.inputs if each is not self.subject and not self._is_change(each)]
            if others:
                yield f"database.require_match(record, {mapping({each.name: self.own[each.name] for each in others})})"

    def _is_change(self, parameter: Parameter) -> bool:
        return self.operation.effect == "update" and parameter is not self.subject and parameter.place != "path"

    def _given(self, column: Column) -> str:
        name = self.own.get(column.name, "")
        return f"database.as_json({name})" if name and is_json(column) else name

    def _filled(self, table: Entity, column: Column) -> str:
        match column.filled_by:
            case "input" | "default":
                return self._given(column)
            case "caller":
                return "caller" if "caller" in self.context else ""
            case "now" | "updated":
                return "database.now()" if column.type == "datetime" else "database.now().date()"
            case "random" if column.type == "str":
                length = min(max(_CODE_LENGTH, column.min_length or 0), column.max_length or 2**16)
                return f"database.unused_code(db, {table.table!r}, {column.name!r}, {length})"
            case "hash":
                return f"credentials.hash_password({self.own[PASSWORD]})"
        return ""

    @staticmethod
    def _shown(table: Entity, record: str) -> str:
        hidden = [repr(column.name) for column in table.columns if column.secret]
        return f"database.without({record}, {', '.join(hidden)})" if hidden else record

    def _create(self, table: Entity) -> list[str]:
        values = {column.name: value for column in table.columns if (value := self._filled(table, column))}
        inserted, who = f"database.insert(db, {table.table!r}, {mapping(values)})", self.operation.who
        held = holders(self.contract, table, who)
        if is_open(who) or not held or any(values.get(name) == "caller" for name in held):
            return [f"return {self._shown(table, inserted)}"]
        return [f"record = {inserted}", self._allow(table, who), f"return {self._shown(table, 'record')}"]

    def _list(self, table: Entity) -> list[str]:
        where = {column.name: given for column in table.columns if (given := self._given(column))}
        options = [f"{p.name}={self.own[p.name]}" for p in PAGING if p.name in self.own and p.name not in where]
        if DAY in self.own and (moment := day_column(table)):
            options.append(f"on_day={mapping({moment.name: self.own[DAY]})}")
        who = self.operation.who
        if not is_open(who) and by_record(self.contract, who):
            held_by, by_role = mapping(dict.fromkeys(holders(self.contract, table, who), "caller")), self._has_role(who)
            options.append(f"held_by=None if {by_role} else {held_by}" if by_role else f"held_by={held_by}")
        if self.operation.order:
            options.append(f"order={[sort_key(table, each) for each in self.operation.order]!r}")
        call = f"database.select({', '.join(['db', repr(table.table), mapping(where), *options])})"
        shown = self._shown(table, "record")
        return [f"return {call}" if shown == "record" else f"return [{shown} for record in {call}]"]

    def _update(self, table: Entity) -> list[str]:
        changed = {each.name for each in self.operation.inputs if self._is_change(each)}
        columns = [each for each in table.columns if each.name in changed or each.filled_by == "updated"]
        values = mapping({column.name: self._filled(table, column) for column in columns})
        updated = f"database.update(db, {table.table!r}, record['id'], {values})"
        return [f"return {self._shown(table, updated)}"]

    def _login(self, users: Entity) -> list[str]:
        assert self.contract.accounts
        name = self.contract.accounts.login
        answer = next(self.names.records[each.name] for each in self.contract.entities if each.origin == TOKENS)
        hashed = "credentials.hash_token(token)"
        session = mapping({"user_id": "user['id']", "token_hash": hashed, "expires_at": "expiry"})
        return [
            f"user = database.find(db, {users.table!r}, {self.own[name]}, {name!r})",
            f"if not credentials.password_matches({self.own[PASSWORD]}, user and user[{PASSWORD_HASH!r}]):",
            "    raise Unauthenticated('The account is unknown or the password is wrong.')",
            "token, expiry = credentials.new_token(), database.now() + credentials.TOKEN_LIFETIME",
            f"database.insert(db, {sessions_table(self.contract)}, {session})",
            f"return {answer}(token=token, expires_at=expiry)",
        ]

    def _audience(self, table: Entity, who: list[str]) -> str:
        if ANYONE in who:
            return "None"
        sees_all = "caller is not None" if USER in who else self._has_role(who)
        columns = repr(holders(self.contract, table, who))
        return f"None if {sees_all} else {columns}" if sees_all else columns

    def _subscribe(self) -> list[str]:
        operation, events = self.operation, dict[str, str]()
        for table in filter(None, map(self.contract.entity, operation.watches)):
            audience = self._audience(table, operation.watches[table.id])
            events |= dict.fromkeys(event_names(self.contract, operation, table), audience)
        return [f"return broadcast.Subscription({'caller' if 'caller' in self.context else None}, {mapping(events)})"]

    def work(self) -> list[str]:
        if self.operation.effect == "notify":
            return self._subscribe()
        table = self.contract.entity(self.operation.entity)
        assert table, "the spec's checks have passed"
        match self.operation.effect:
            case "create" | "register":
                return self._create(table)
            case "list":
                return self._list(table)
            case "read":
                return [f"return {self._shown(table, 'record')}"]
            case "update":
                return self._update(table)
            case "delete":
                return [f"database.delete(db, {table.table!r}, record['id'])"]
            case "login":
                return self._login(table)
        return [f"database.delete(db, {sessions_table(self.contract)}, credentials.hash_token(token), 'token_hash')"]
