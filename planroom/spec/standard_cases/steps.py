"""Writes a scenario's steps, and keeps track of its users and records."""

import keyword
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from pydantic import JsonValue

from planroom.spec.access import by_record, roles_of
from planroom.spec.contract import ANYONE, USER, Column, Comparison, Endpoint, Entity, Step
from planroom.spec.names import snake
from planroom.spec.references import parts_of, reference, referred
from planroom.spec.standard_cases.rows import Arguments, registration
from planroom.spec.standard_cases.samples import CannotTell
from planroom.spec.standard_cases.sources import MOST_STEPS, Sources, names_used

_PEOPLE = ("ann", "bob", "cy", "dee", "eve")
_NOTATION = "user impostor together attempt file run len raises approx pytest date datetime decimal".split()


@dataclass(eq=False)
class Record:
    """One that the scenario makes. A user is one too."""

    name: str
    table: Entity
    row: Arguments = field(default_factory=dict)  # what is known of its columns
    is_known: bool = False  # every other column has its default
    is_stale: bool = False  # an operation that only words explain may have changed it
    role: str = ""
    call: "Call | None" = None  # that made it

    def whole(self) -> JsonValue:
        return reference(self.name)

    def part(self, column: str = "id") -> JsonValue:
        return reference(f"{self.name}.{column}")

    def value(self, column: Column) -> JsonValue:
        """As it is written, if that is known."""
        if column.name in self.row:
            return self.row[column.name]
        if self.is_known and column.filled_by in ("input", "default"):
            return column.default
        if column.secret or self.is_stale:
            raise CannotTell
        return self.part(column.name)

    def grow_stale(self) -> None:
        """Only its keys are still taken to be as they were."""
        self.is_known, self.is_stale = False, True
        self.row = {name: value for name, value in self.row.items() if referred(value)}

    def fields(self) -> Arguments:
        """What an answer must say of it."""
        found: Arguments = {"id": self.part()}
        for column in shown_columns(self.table) if self.is_known else ():
            if column.name in self.row or column.filled_by in ("input", "default"):
                found[column.name] = self.value(column)
        return found


@dataclass(frozen=True)
class Call:
    """One that is ready to be made, and may succeed."""

    operation: Endpoint
    actor: Record | None
    arguments: Arguments
    unless: frozenset[str] = frozenset()  # the rules that may refuse what was made up
    extra: Arguments = field(default_factory=dict)

    def given(self, changes: Arguments) -> "Call":
        return replace(self, arguments=self.arguments | changes)

    def by(self, actor: Record | None) -> "Call":
        return replace(self, actor=actor)

    def excusing(self, *codes: str) -> "Call":
        return replace(self, unless=self.unless.union(codes))


def shown_columns(table: Entity) -> list[Column]:
    return [column for column in table.public_columns() if "secret" not in column.type and "upload" not in column.type]


class Steps:
    def __init__(self, sources: Sources) -> None:
        self.contract, self.sources = sources.contract, sources
        self.steps: list[Step] = []
        self.records: list[Record] = []
        self.users: list[Record] = []  # those who may be given a part
        self._taken: set[str] = set()

    def add(self, step: Step) -> str:
        """Returns the name that its result is saved under."""
        if len(self.steps) >= MOST_STEPS * 4:
            raise CannotTell
        stem, number = step.save, 1
        while step.save and (step.save in self._taken or self._is_reserved(step.save)):
            number += 1
            step.save = f"{stem}{number}"
        self._taken.add(step.save)
        self.steps.append(step)
        return step.save

    def finished(self) -> list[Step]:
        """Without the users who were given no part, since each costs two password hashes."""
        used = set[str]().union(*(names_used(each) for step in self.steps for each in (step, *step.calls)))
        return [step for step in self.steps if step.do != "user" or step.save in used]

    def _is_reserved(self, name: str) -> bool:
        is_declared = self.contract.operation(name) or self.contract.record(name)
        return bool(is_declared) or name in _NOTATION or keyword.iskeyword(name)

    def claim(self, left: JsonValue, test: Comparison, right: JsonValue) -> None:
        self.add(Step(do="assert", left=left, test=test, right=right))

    def _step(self, call: Call, error: str | None = None) -> Step:
        operation = call.operation
        if error and all(refusal.code != error for refusal in operation.errors):
            raise CannotTell
        arguments = {each.name: call.arguments[each.name] for each in operation.inputs if each.name in call.arguments}
        step = Step(call=operation.operation, arguments=arguments, extra=call.extra, error=error)
        step.actor, step.unless = call.actor.name if call.actor else "", sorted(call.unless - {error})
        step.is_async = operation.is_async and operation.via == "function"
        return step

    def send(self, call: Call, save: str = "", *, error: str | None = None, setup: bool = False) -> JsonValue:
        """Returns a reference to its result."""
        step = self._step(call, error)
        step.save, step.setup = save, setup
        return reference(self.add(step))

    def together(self, calls: Sequence[Call], save: str = "") -> JsonValue:
        """Any of them may be refused. Returns a reference to the others' results."""
        inner = [self._step(call) for call in calls]
        return reference(self.add(Step(do="together", calls=inner, save=save, is_async=inner[0].is_async)))

    # Users

    def roles(self) -> list[str]:
        return roles_of(self.contract) or [""]

    def anybody(self, role: str) -> Record:
        """One who has not signed in yet, so has no part in any record."""
        users = self.contract.users()
        if not users:
            raise CannotTell
        return Record("", users, role=role)

    def new_user(self, role: str | None = None) -> Record:
        role = self.roles()[0] if role is None else role
        registration(self.contract, 0)  # or no such user can be made
        number = sum(step.do == "user" for step in self.steps)
        return self.note_user(
            self.add(Step(do="user", role=role, save=_PEOPLE[number % len(_PEOPLE)], setup=True)), role
        )

    def note_user(self, name: str, role: str) -> Record:
        user = replace(self.anybody(role), name=name, row={"id": reference(f"{name}.id")})
        self.users.append(user)
        self.records.append(user)
        return user

    def impostor(self, of: Record | None = None) -> Record:
        name = self.add(Step(do="impostor", actor=of.name if of else "", save="mallory", setup=True))
        return replace(self.anybody(""), name=name)

    def someone(self, suits: Callable[[Record], bool]) -> Record:
        """One with the role of a new user if that will do, since any other has to be granted."""
        for role in self.roles():
            if found := next((user for user in self.users if user.role == role and suits(user)), None):
                return found
            if suits(self.anybody(role)):
                return self.new_user(role)
        raise CannotTell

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
        guarded = (each for each in operation.inputs if each.who and arguments.get(each.name) is not None)
        return all(self.admits(each.who, user, self.named_by(arguments[each.name])) for each in guarded)

    def parties(self, record: Record) -> list[Record]:
        """The users whom its fields name."""
        named = filter(None, map(self.named_by, record.row.values()))
        return list(dict.fromkeys(each for each in named if each.table is self.contract.users()))

    # Records

    def named_by(self, value: JsonValue) -> Record | None:
        """The record that a value is the key of."""
        name, parts = parts_of(referred(value) or "_")
        record = next((each for each in self.records if each.name == name), None)
        column = record.table.column(str(parts[0])) if record and len(parts) == 1 else None
        return record if column and (column.unique or column.name == "id") and not column.references else None

    def table_of(self, operation: Endpoint) -> Entity:
        table = self.contract.entity(operation.entity)
        if not table or table.kind != "table":
            raise CannotTell
        return table

    def subject_of(self, call: Call) -> Record:
        key = call.operation.subject()
        record = self.named_by(call.arguments.get(key.name)) if key else None
        if not record:
            raise CannotTell
        return record

    def foreseen(self, call: Call) -> Record:
        """The record that a call will make."""
        table = self.table_of(call.operation)
        row = {name: value for name, value in call.arguments.items() if table.column(name)}
        if call.actor:
            row |= {each.name: call.actor.part() for each in table.columns if each.filled_by == "caller"}
        return Record("", table, row, is_known=call.operation.effect in ("create", "register"), call=call)

    def make(self, call: Call, *, setup: bool = True) -> Record:
        record = self.foreseen(call)
        record.name = str(referred(self.send(call, snake(record.table.name), setup=setup)))
        self.records.append(record)
        return record
