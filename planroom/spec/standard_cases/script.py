"""Works out a scenario's set-up: who signs in, which records are made first, and the values of a valid call."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from pydantic import JsonValue

from planroom.spec.access import by_record
from planroom.spec.contract import OWNER, Endpoint, Entity, Parameter, Step
from planroom.spec.refusals import is_creating
from planroom.spec.standard_cases.borrowing import Loan
from planroom.spec.standard_cases.rows import Arguments, new_row, registration
from planroom.spec.standard_cases.samples import CannotTell, valid_value
from planroom.spec.standard_cases.sources import MOST_STEPS, Sources
from planroom.spec.standard_cases.steps import Call, Record, Steps


class Script(Steps):
    def __init__(self, sources: Sources) -> None:
        super().__init__(sources)
        self._parents: dict[str, list[Record]] = {}  # by table, those that a key may name
        self._making: set[str] = set()
        self._loans = 0

    def call(self, operation: Endpoint, actor: Record | None, arguments: Arguments) -> Call:
        """With values that were made up."""
        return Call(operation, actor, arguments, frozenset(self.sources.rules(operation)))

    def rows_of(self, table: Entity, but: Record | None = None) -> list[Arguments]:
        return [each.row for each in self.records if each.table is table and each is not but]

    def record(self, table: Entity, number: int = 0) -> Record:
        """The table's first record, or its second, and so on. It is made if it is not there yet."""
        if table is self.contract.users():
            return self.someone(lambda user: True)
        records = self._parents.setdefault(table.id, [])
        while len(records) <= number:
            records.append(self.make(self.making_call(table)))
        return records[number]

    def making_call(self, table: Entity) -> Call:
        maker = self.sources.makers.get(table.id)
        if not maker or table.id in self._making or len(self._making) == MOST_STEPS // 2:
            raise CannotTell
        self._making.add(table.id)
        try:
            return self.prepare(maker, must_succeed=True)
        finally:
            self._making.remove(table.id)

    @contextmanager
    def apart(self, *users: Record | None) -> Iterator[None]:
        """What is made in here shares no parent with the rest, and these users have no part in it."""
        known, parents = self.users, self._parents
        self.users, self._parents = [user for user in known if user not in users], {}
        try:
            yield
        finally:
            self.users, self._parents = list(dict.fromkeys([*known, *self.users])), parents

    def loan(self, *, is_altered: bool = False) -> Loan:
        self._loans += 1
        is_as_written = len(self.records) == len(self.users) and not is_altered
        return Loan(self, self._loans - 1 if is_as_written else self._loans)

    def borrow(self, steps: Sequence[Step]) -> Call:
        """Takes all but the last of a written test's steps, and gives that one."""
        loan = self.loan()
        loan.take(steps[:-1])
        return loan.call(steps[-1])

    def prepare(
        self,
        operation: Endpoint,
        subject: Record | None = None,
        *,
        must_succeed: bool = False,
        is_refused: bool = False,
    ) -> Call:
        """Adds the steps that a valid call needs before it. One that `is_refused` at the door needs no caller."""
        if operation.effect == "register":
            return self.call(operation, None, registration(self.contract, 0))
        rules, is_custom = self.sources.rules(operation), operation.effect == "custom"
        example = self.sources.examples.get(operation.operation)
        if example and not subject and (is_custom or (rules and operation.effect in ("create", "delete"))):
            return self.borrow(example.steps).excusing(*rules)
        # Any other rule asks something of the caller, and only a written test can show what.
        is_hopeless = not example and not is_refused and rules - {"invalid", "conflict"}
        if is_hopeless or (is_custom and must_succeed and self.sources.makers.get(operation.entity) is not operation):
            raise CannotTell
        arguments = self._keys(operation, subject)
        call = self.call(operation, None if is_refused else self._caller(operation, arguments), arguments)
        self._add_users(call)
        if (call.actor and not self.may_call(operation, call.actor, arguments)) or len(self.steps) > MOST_STEPS * 3:
            raise CannotTell
        return call.given(self._values(call))

    def is_user(self, key: Parameter) -> bool:
        return bool(key.references) and self.contract.entity(key.references) is self.contract.users()

    def _keys(self, operation: Endpoint, subject: Record | None) -> Arguments:
        """Two keys to one table name two records."""
        found: Arguments = {}
        counts: Counter[str] = Counter()
        own = operation.subject()
        if own and (subject or not self.is_user(own)):
            subject = subject or self.record(self.table_of(operation))
            found[own.name], counts[subject.table.id] = key_of(subject, own), 1
        for key in operation.inputs:
            table = self.contract.entity(key.references)
            if key is own or not key.required:
                continue
            column = subject.table.column(key.name) if subject else None
            if subject and column and (key.place == "path" or operation.effect != "custom"):
                found[key.name] = subject.value(column)
                if found[key.name] is None:
                    raise CannotTell
            elif table and not self.is_user(key):
                found[key.name] = key_of(self.record(table, counts[table.id]), key)
                counts[table.id] += 1
        return found

    def _caller(self, operation: Endpoint, arguments: Arguments) -> Record | None:
        table = self.contract.entity(operation.entity)
        is_owned = table and is_creating(self.contract, operation) and table.owner_column()
        if operation.access == "public" and not is_owned:
            return None
        return self.someone(lambda user: self.may_call(operation, user, arguments))

    def _add_users(self, call: Call) -> None:
        """A key to a user names the caller where it has to, and someone else where it may."""
        operation, table = call.operation, self.contract.entity(call.operation.entity)
        holders = [] if OWNER in operation.who else by_record(self.contract, operation.who)
        named = [call.actor]
        for key in filter(self.is_user, operation.inputs):
            if key.name in call.arguments or not (key.required or operation.effect == "create"):
                continue
            column = table.column(key.name) if table else None
            is_holder = table and column and (column.filled_by == "caller" or column in map(table.column_for, holders))
            user = call.actor if key.who or is_holder else None
            user = user or self.someone(lambda each: each not in named)
            named.append(user)
            call.arguments[key.name] = key_of(user, key)

    def _values(self, call: Call) -> Arguments:
        operation = call.operation
        inputs = [each for each in operation.inputs if not each.references and each.name not in call.arguments]
        if self.sources.makers.get(operation.entity) is not operation and operation.effect != "create":
            return {each.name: valid_value(self.contract, each) for each in inputs if each.required}
        record = self.foreseen(call)
        return new_row(self.contract, record.table, inputs, record.row, self.rows_of(record.table))

    def new_key(self, call: Call, key: Parameter) -> JsonValue:
        """It names a record that none of the call's other keys does, and that its caller may name."""
        table, named = self.contract.entity(key.references), [*map(self.named_by, call.arguments.values())]
        if table and self.is_user(key):
            return key_of(self.someone(lambda each: each not in (*named, call.actor)), key)
        for number in range(len(named) + 1):
            with suppress(CannotTell):
                record = self.record(table, number) if table else None
                given = {key.name: key_of(record, key)} if record and record not in named else None
                if given and (not call.actor or self.may_call(call.operation, call.actor, given)):
                    return given[key.name]
        raise CannotTell


def key_of(record: Record, key: Parameter) -> JsonValue:
    column = record.table.column(key.key_column)
    if not column or column.secret or (not column.required and column.name not in record.row):
        raise CannotTell
    return record.part(column.name)
