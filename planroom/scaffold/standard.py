"""The body of a generated operation: its guards, and the work of a standard one."""

from collections.abc import Iterator

from planroom.scaffold.python import Names, call, listing, mapping
from planroom.scaffold.signatures import context_of, may_be_omitted
from planroom.scaffold.tables import holders
from planroom.spec.access import by_record, is_open, roles_of
from planroom.spec.contract import ANYONE, USER, Column, Contract, Endpoint, Entity, Parameter
from planroom.spec.conventions import DAY, PAGING, PASSWORD, TOKENS, day_column
from planroom.spec.names import snake
from planroom.spec.shorthands import EVENT_KINDS
from planroom.spec.types import type_of


def event_names(contract: Contract, stream: Endpoint, table: Entity) -> list[str]:
    event = contract.record(type_of(stream.returns).entry.name)
    sent = event.columns[0].values if event else []
    return [name for kind in EVENT_KINDS if (name := f"{snake(table.name)}.{kind}") in sent]


class Body:
    def __init__(self, names: Names, operation: Endpoint) -> None:
        self.names, self.contract, self.operation = names, names.contract, operation
        self.own = names.locals(operation)
        self.context = context_of(self.contract, operation)
        self.subject = operation.subject()

    def _model(self, table: Entity) -> str:
        return f"models.{self.names.records[table.name]}"

    def _attribute(self, table: Entity, name: str, of: str = "") -> str:
        return f"{of or self._model(table)}.{self.names.attributes(table)[name]}"

    def _value(self, parameter: Parameter) -> str:
        name = self.own[parameter.name]
        return f"or_none({name})" if may_be_omitted(self.contract, self.operation, parameter) else name

    def forwarded(self, name: str) -> str:
        """By name, so that a stub whose parameters are out of date fails, and never takes one input for another."""
        theirs = self.names.parameters(self.operation)
        return call(
            name, *self.context, *(f"{theirs[each.name]}={self._value(each)}" for each in self.operation.inputs)
        )

    def _has_role(self, who: list[str]) -> str:
        roles = [repr(each) for each in who if each in roles_of(self.contract)]
        if not roles:
            return ""
        test = f"caller.role in ({', '.join(roles)})" if roles[1:] else f"caller.role == {roles[0]}"
        return f"(caller and {test})" if self.operation.access == "public" else test

    def _allow(self, table: Entity, who: list[str], record: str = "record") -> str:
        ways = [f"{self._attribute(table, name, record)} == caller.id" for name in holders(self.contract, table, who)]
        return f"store.allow({' or '.join(filter(None, [*ways, self._has_role(who)])) or False})"

    def _key_check(self, key: Parameter, table: Entity) -> list[str]:
        is_own = key is self.subject and self.operation.effect != "custom"
        by = repr(self.names.attributes(table)[key.key_column]) * (key.key_column != "id")
        to_change = is_own and self.operation.effect in ("update", "delete")
        fetch = call("store.fetch", "db", self._model(table), self.own[key.name], by, to_change=to_change)
        name = "record" if is_own else f"{self.own[key.name].removesuffix('_id')}_record"
        while name in self.own.values():
            name += "_"
        lines = [
            f"{name} = {fetch}" if key.who or is_own else fetch,
            *([self._allow(table, key.who, name)] if key.who else []),
        ]
        if key.required and not key.nullable:
            return lines
        return [f"if {self._value(key)} is not None:", *(f"    {line}" for line in lines)]

    def guards(self) -> Iterator[str]:
        """They leave a standard operation's own record in `record`."""
        operation = self.operation
        for key in sorted(operation.inputs, key=lambda each: not each.who):
            if table := self.contract.entity(key.references):
                yield from self._key_check(key, table)
        table = self.contract.entity(operation.entity)
        if table and self.subject and operation.effect != "custom":
            others = [each for each in operation.inputs if each is not self.subject and not self._is_change(each)]
            if others:
                yield call(
                    "store.require_match", "record", *self._settings(table, {e.name: self.own[e.name] for e in others})
                )

    def _is_change(self, parameter: Parameter) -> bool:
        return self.operation.effect == "update" and parameter is not self.subject and parameter.place != "path"

    def _settings(self, table: Entity, values: dict[str, str]) -> list[str]:
        attributes = self.names.attributes(table)
        return [f"{attributes[name]}={value}" for name, value in values.items() if value]

    def _filled(self, column: Column) -> str:
        """The tables fill in the rest themselves."""
        if column.filled_by == "caller" and "caller" in self.context:
            return "caller and caller.id" if self.operation.access == "public" else "caller.id"
        if column.filled_by == "hash":
            return f"hash_password({self.own[PASSWORD]})"
        return self.own.get(column.name, "") if column.filled_by in ("input", "default") else ""

    def _create(self, table: Entity) -> list[str]:
        values, who = {column.name: self._filled(column) for column in table.columns}, self.operation.who
        held = holders(self.contract, table, who)
        saved = call("store.save", "db", f"{self._model(table)}()", *self._settings(table, values))
        if is_open(who) or not held or any(values.get(name) == "caller.id" for name in held):
            return [f"return {saved}"]
        ways = [f"{values[name]} == caller.id" for name in held if values[name]]
        return [f"store.allow({' or '.join(filter(None, [*ways, self._has_role(who)])) or False})", f"return {saved}"]

    def _sorted_by(self, table: Entity, order: str) -> str:
        """Null is the least value, as in the indexes."""
        name, is_falling = order.lstrip("-"), order.startswith("-")
        column, text = table.column(name), self._attribute(table, name) + (".desc()" if is_falling else ".asc()")
        return text + (".nulls_last()" if is_falling else ".nulls_first()") * bool(column and not column.required)

    def _list(self, table: Entity) -> list[str]:
        given = [each.name for each in table.columns if each.name in self.own]
        where = [f"store.equal({self._attribute(table, name)}, {self.own[name]})" for name in given]
        if DAY in self.own and (moment := day_column(table)):
            where.append(f"store.on_day({self._attribute(table, moment.name)}, {self.own[DAY]})")
        who, held = self.operation.who, ""
        if not is_open(who) and by_record(self.contract, who):
            held = listing(
                f"{self._attribute(table, name)} == caller.id" for name in holders(self.contract, table, who)
            )
            held = f"None if {by_role} else {held}" if (by_role := self._has_role(who)) else held
        order = [self._sorted_by(table, each) for each in self.operation.order]
        paging = {each.name: self.own[each.name] for each in PAGING if each.name in self.own and each.name not in given}
        page = call(
            "store.page", "db", self._model(table), *where, any_of=held, order=order and listing(order), **paging
        )
        return [f"return {page}"]

    def _update(self, table: Entity) -> list[str]:
        changes = {each.name: self.own[each.name] for each in self.operation.inputs if self._is_change(each)}
        return [f"return {call('store.save', 'db', 'record', *self._settings(table, changes))}"]

    def _login(self) -> list[str]:
        assert self.contract.accounts
        answer = next(self._model(each) for each in self.contract.entities if each.origin == TOKENS)
        return [
            f"return {answer}(*accounts.log_in(db, {self.own[self.contract.accounts.login]}, {self.own[PASSWORD]}))"
        ]

    def _audience(self, table: Entity, who: list[str]) -> str:
        if ANYONE in who:
            return "None"
        sees_all, columns = "caller" if USER in who else self._has_role(who), repr(holders(self.contract, table, who))
        return f"None if {sees_all} else {columns}" if sees_all else columns

    def _subscribe(self) -> list[str]:
        operation, events = self.operation, dict[str, str]()
        for table in filter(None, map(self.contract.entity, operation.watches)):
            audience = self._audience(table, operation.watches[table.id])
            events |= dict.fromkeys(event_names(self.contract, operation, table), audience)
        user = "caller and caller.id" if operation.access == "public" else "caller.id"
        return [f"return Audience({user if 'caller' in self.context else None}, {mapping(events)})"]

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
                return ["return record"]
            case "update":
                return self._update(table)
            case "delete":
                return ["db.delete(record)"]
            case "login":
                return self._login()
        return ["accounts.log_out(db, token)"]
