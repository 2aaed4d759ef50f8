"""Writes a scenario's steps, and works out their set-up: who signs in, and which records are made first."""

import keyword
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from pydantic import JsonValue

from planroom.spec.access import by_record, is_open, roles_of
from planroom.spec.contract import ANYONE, OWNER, USER, Comparison, Endpoint, Entity, Parameter, Step
from planroom.spec.names import snake
from planroom.spec.references import parts_of, reference, referred
from planroom.spec.refusals import is_creating
from planroom.spec.standard_cases.rows import Arguments, new_row, registration
from planroom.spec.standard_cases.samples import CannotTell, valid_value
from planroom.spec.standard_cases.sources import MOST_STEPS, Sources, rules_of

_PEOPLE = ("ann", "bob", "cy", "dee", "eve")
_NOTATION = ("user", "file", "run", "len", "raises", "approx", "pytest", "date", "datetime", "decimal")


@dataclass
class Record:
    """One that the scenario makes. A user is one too."""

    name: str
    table: Entity
    row: Arguments = field(default_factory=dict)  # what is known of its columns
    is_known: bool = False  # every other column has its default
    role: str = ""

    def part(self, column: str = "id") -> JsonValue:
        return reference(f"{self.name}.{column}")


@dataclass
class Call:
    """One that is ready to be made, and may succeed."""

    operation: Endpoint
    actor: Record | None
    arguments: Arguments


class Script:
    def __init__(self, sources: Sources) -> None:
        self.contract, self._sources = sources.contract, sources
        self.steps: list[Step] = []
        self._named: dict[str, Record] = {}
        self._users: list[Record] = []
        self._parents: dict[str, list[Record]] = {}  # by table, those that a key may name
        self._making: set[str] = set()

    def _add(self, step: Step) -> None:
        if len(self.steps) >= MOST_STEPS and step.do != "assert":
            raise CannotTell
        self.steps.append(step)

    def _free_name(self, stem: str) -> str:
        taken = {step.save for step in self.steps}
        name, number = stem, 1
        while name in taken or self._is_reserved(name):
            number += 1
            name = f"{stem}{number}"
        return name

    def _is_reserved(self, name: str) -> bool:
        is_declared = self.contract.operation(name) or self.contract.record(name)
        return bool(is_declared) or name in _NOTATION or keyword.iskeyword(name)

    def claim(self, left: JsonValue, test: Comparison, right: JsonValue) -> None:
        self._add(Step(do="assert", left=left, test=test, right=right))

    def send(self, call: Call, *, save: str = "", error: str | None = None, setup: bool = False) -> str:
        """Returns the name that its result is saved under."""
        operation = call.operation
        if error and all(refusal.code != error for refusal in operation.errors):
            raise CannotTell
        step = Step(call=operation.operation, arguments=call.arguments, error=error, setup=setup)
        step.actor, step.save = call.actor.name if call.actor else "", save and self._free_name(save)
        step.is_async = operation.is_async and operation.via == "function"
        self._add(step)
        return step.save

    # Users

    def _new_user(self, role: str) -> Record:
        registration(self.contract, len(self._users))  # or no such user can be made
        name = self._free_name(_PEOPLE[len(self._users) % len(_PEOPLE)])
        self._add(Step(do="user", role=role, save=name, setup=True))
        return self._note_user(name, role)

    def _note_user(self, name: str, role: str) -> Record:
        users = self.contract.users()
        if not users:
            raise CannotTell
        self._named[name] = Record(name, users, {"id": reference(f"{name}.id")}, role=role)
        self._users.append(self._named[name])
        return self._named[name]

    def _roles(self) -> list[str]:
        return roles_of(self.contract) or [""]

    def someone(self, suits: Callable[[Record], bool]) -> Record:
        """One with the role of a new user if that will do, since any other has to be granted."""
        users = self.contract.users()
        if not users:
            raise CannotTell
        for role in self._roles():
            if found := next((user for user in self._users if user.role == role and suits(user)), None):
                return found
            if suits(Record("", users, role=role)):
                return self._new_user(role)
        raise CannotTell

    def stranger(self, who: list[str]) -> Record:
        """A new user whom `who` does not let in."""
        role = next((role for role in self._roles() if role not in who), None)
        if role is None or is_open(who):
            raise CannotTell
        return self._new_user(role)

    def admits(self, who: list[str], user: Record, record: Record | None) -> bool:
        if ANYONE in who or USER in who or user.role in who:
            return True
        if not record or not user.name:
            return False
        columns = filter(None, map(record.table.column_for, by_record(self.contract, who)))
        return any(record.row.get(column.name) == user.part() for column in columns)

    def may_call(self, operation: Endpoint, user: Record, arguments: Arguments) -> bool:
        if not self.admits(operation.who, user, None) and not by_record(self.contract, operation.who):
            return False
        guarded = (each for each in operation.inputs if each.who and each.name in arguments)
        return all(self.admits(each.who, user, self.named_by(arguments[each.name])) for each in guarded)

    # Records

    def named_by(self, value: JsonValue) -> Record | None:
        """The record that a value is the key of."""
        name, parts = parts_of(referred(value) or "_")
        record = self._named.get(name)
        column = record.table.column(str(parts[0])) if record and len(parts) == 1 else None
        return record if column and not column.references else None

    def record(self, table: Entity, number: int = 0) -> Record:
        """The table's first record, or its second, and so on. It is made if it is not there yet."""
        if table is self.contract.users():
            return self.someone(lambda user: True)
        records, maker = self._parents.setdefault(table.id, []), self._sources.makers.get(table.id)
        while len(records) <= number:
            if not maker or table.id in self._making or len(self._making) == MOST_STEPS // 2:
                raise CannotTell
            self._making.add(table.id)
            records.append(self.make(self.prepare(maker, must_succeed=True), setup=True))
            self._making.remove(table.id)
        return records[number]

    def foreseen(self, call: Call) -> Record:
        """The record that a call will make."""
        table = self.table_of(call.operation)
        row = {name: value for name, value in call.arguments.items() if table.column(name)}
        if call.actor:
            row |= {each.name: call.actor.part() for each in table.columns if each.filled_by == "caller"}
        return Record("", table, row, is_known=call.operation.effect == "create")

    def make(self, call: Call, *, setup: bool = False) -> Record:
        record = self.foreseen(call)
        record.name = self.send(call, save=snake(record.table.name), setup=setup)
        self._named[record.name] = record
        return record

    def table_of(self, operation: Endpoint) -> Entity:
        table = self.contract.entity(operation.entity)
        if not table or table.kind != "table":
            raise CannotTell
        return table

    # Calls

    def prepare(
        self,
        operation: Endpoint,
        subject: Record | None = None,
        *,
        given: Arguments | None = None,
        must_succeed: bool = False,
        is_refused: bool = False,
    ) -> Call:
        """Adds the steps that a valid call needs before it. One that `is_refused` at the door needs no caller."""
        rules, is_custom = set() if is_refused else rules_of(operation), operation.effect == "custom"
        example = self._sources.examples.get(operation.operation)
        is_doubtful = bool(rules) or (is_custom and must_succeed)
        if is_doubtful and example and not self.steps and operation.effect in ("create", "custom", "delete"):
            return self._borrow(operation, example)
        # Any other rule asks something of the caller, and only a written test can show what.
        if rules - {"invalid", "conflict"} or (is_custom and must_succeed and (rules or not operation.inputs)):
            raise CannotTell
        given = given or {}
        arguments = self._keys(operation, subject, given)
        call = Call(operation, None if is_refused else self._caller(operation, arguments), arguments)
        self._add_users(call, given)
        if call.actor and not self.may_call(operation, call.actor, arguments):
            raise CannotTell
        arguments |= given
        arguments |= self._values(call)
        call.arguments = {each.name: arguments[each.name] for each in operation.inputs if each.name in arguments}
        return call

    def _borrow(self, operation: Endpoint, example: list[Step]) -> Call:
        """Repeats a written test up to the call that it shows to succeed."""
        *before, last = example
        for step in before:
            self._add(step.model_copy(update={"setup": True}))
            called = self.contract.operation(step.call)
            if step.do == "user":
                self._note_user(step.save, step.role)
            elif called and step.save and self._sources.makers.get(called.entity) is called:
                self._named[step.save] = self.foreseen(Call(called, self._named.get(step.actor), step.arguments))
                self._named[step.save].name = step.save
        return Call(operation, self._named.get(last.actor), dict(last.arguments))

    def _is_user(self, key: Parameter) -> bool:
        return bool(key.references) and self.contract.entity(key.references) is self.contract.users()

    def _keys(self, operation: Endpoint, subject: Record | None, given: Arguments) -> Arguments:
        """Two keys to one table name two records."""
        found: Arguments = {}
        counts: Counter[str] = Counter()
        own = operation.subject()
        if own and own.name not in given and (subject or not self._is_user(own)):
            subject = subject or self.record(self.table_of(operation))
            found[own.name], counts[subject.table.id] = self._key_of(subject, own), 1
        for key in operation.inputs:
            table = self.contract.entity(key.references)
            if key is own or key.name in given or not key.required:
                continue
            if subject and subject.table.column(key.name) and (key.place == "path" or operation.effect != "custom"):
                if key.name not in subject.row:
                    raise CannotTell
                found[key.name] = subject.row[key.name]
            elif table and not self._is_user(key):
                found[key.name] = self._key_of(self.record(table, counts[table.id]), key)
                counts[table.id] += 1
        return found

    def _key_of(self, record: Record, key: Parameter) -> JsonValue:
        column = record.table.column(key.key_column)
        if not column or column.secret or (not column.required and column.name not in record.row):
            raise CannotTell
        return record.part(column.name)

    def _caller(self, operation: Endpoint, arguments: Arguments) -> Record | None:
        table = self.contract.entity(operation.entity)
        is_owned = table and is_creating(self.contract, operation) and table.owner_column()
        if operation.access == "public" and not is_owned:
            return None
        return self.someone(lambda user: self.may_call(operation, user, arguments))

    def _add_users(self, call: Call, given: Arguments) -> None:
        """A key to a user names the caller where it has to, and someone else where it may."""
        operation, table = call.operation, self.contract.entity(call.operation.entity)
        holders = [] if OWNER in operation.who else by_record(self.contract, operation.who)
        named = [call.actor]
        for key in filter(self._is_user, operation.inputs):
            if key.name in call.arguments | given or not (key.required or operation.effect == "create"):
                continue
            column = table.column(key.name) if table else None
            is_holder = table and column and (column.filled_by == "caller" or column in map(table.column_for, holders))
            user = call.actor if key.who or is_holder else None
            user = user or self.someone(lambda each: each not in named)
            named.append(user)
            call.arguments[key.name] = self._key_of(user, key)

    def _values(self, call: Call) -> Arguments:
        operation = call.operation
        inputs = [each for each in operation.inputs if not each.references and each.name not in call.arguments]
        if self._sources.makers.get(operation.entity) is not operation and operation.effect != "create":
            return {each.name: valid_value(self.contract, each) for each in inputs if each.required}
        record = self.foreseen(call)
        earlier = [each.row for each in self._named.values() if each.table is record.table]
        return new_row(self.contract, record.table, inputs, record.row, earlier)

    def claim_fields(self, name: str, table: Entity, row: Arguments) -> None:
        for column in _shown_columns(table, row):
            self.claim(reference(f"{name}.{column}"), "==", row[column])


def _shown_columns(table: Entity, row: Arguments) -> Iterator[str]:
    for column in table.public_columns():
        if column.name in row and column.type not in ("secret", "upload"):
            yield column.name
