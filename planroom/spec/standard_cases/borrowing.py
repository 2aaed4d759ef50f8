"""Repeats the steps of a written test, which show how to get past rules that only words explain."""

from collections.abc import Sequence
from contextlib import suppress

from pydantic import JsonValue

from planroom.spec.contract import Endpoint, Step
from planroom.spec.names import snake
from planroom.spec.references import parts_of, reference, referred
from planroom.spec.standard_cases.rows import lone_unique_columns
from planroom.spec.standard_cases.samples import CannotTell, value_like
from planroom.spec.standard_cases.steps import Call, Record, Steps

_BETWEEN_COPIES = 20  # so that one copy's values are not those of the next


class Loan:
    """One copy of a test's steps, with users and records of its own. A later copy also has other unique values."""

    def __init__(self, script: Steps, copy: int) -> None:
        self._script, self._copy = script, copy
        self._names: dict[str, str] = {}
        self._texts: dict[str, JsonValue] = {}

    def take(self, steps: Sequence[Step]) -> None:
        for step in steps:
            if step.do == "call":
                self.send(self.call(step), step.save)
                continue
            arguments = self._apart(self._script.contract.with_effect("register"), step) if step.do == "user" else None
            changes = {"arguments": arguments or self._value(step.arguments), "left": self._value(step.left)}
            name = self._script.add(step.model_copy(update=changes | {"setup": True}))
            self._names[step.save] = name
            if step.do == "user":
                self._script.note_user(name, step.role)
            elif step.do == "run":
                self._grow_stale(self._script.records)

    def call(self, step: Step) -> Call:
        script, operation = self._script, self._script.contract.operation(step.call)
        if not operation:
            raise CannotTell
        name = self._names.get(step.actor) if step.actor else None
        actor = next((each for each in script.records if each.name == name), None)
        unless = script.sources.rules(operation) if self._copy else ()
        return Call(operation, actor, self._apart(operation, step), frozenset(unless))

    def send(self, call: Call, save: str) -> None:
        script, operation = self._script, call.operation
        table, named = script.contract.entity(operation.entity), list(map(script.named_by, call.arguments.values()))
        is_maker = table and script.sources.makers.get(table.id) is operation
        stem = save or (snake(table.name) if table and is_maker else "")
        self._names[save] = name = str(referred(script.send(call, stem, setup=True)))
        if operation.effect == "custom" and operation.changes_data:
            self._grow_stale([each for each in named if each] or script.records)
        if is_maker:
            script.records.append(script.foreseen(call))
            script.records[-1].name = name
        with suppress(CannotTell):
            if operation.effect == "update":
                subject = script.subject_of(call)
                subject.row |= {key: value for key, value in call.arguments.items() if subject.table.column(key)}
            elif operation.effect == "delete" or operation.method == "DELETE":
                script.records.remove(script.subject_of(call))

    def _grow_stale(self, records: Sequence[Record]) -> None:
        for record in records:
            if record.table is not self._script.contract.users():
                record.grow_stale()

    def _apart(self, operation: Endpoint | None, step: Step) -> dict[str, JsonValue]:
        contract, arguments = self._script.contract, dict(step.arguments)
        table = contract.entity(operation.entity) if operation and self._copy else None
        for column in lone_unique_columns(table) if table else ():
            value = arguments.get(column.name)
            if isinstance(value, str) and value not in self._texts:
                self._texts[value] = value_like(contract, column, value, self._copy * _BETWEEN_COPIES)
            elif isinstance(value, int) and not isinstance(value, bool):
                arguments[column.name] = value_like(contract, column, value, self._copy * _BETWEEN_COPIES)
        return {name: self._value(value) for name, value in arguments.items()}

    def _value(self, value: JsonValue) -> JsonValue:
        if path := referred(value):
            name = parts_of(path)[0]
            return reference(self._names.get(name, name) + path.removeprefix(name))
        if isinstance(value, dict):
            return {key: self._value(entry) for key, entry in value.items()}
        if isinstance(value, list):
            return [self._value(entry) for entry in value]
        return self._texts.get(value, value) if isinstance(value, str) else value
