"""An old scenario's steps as today's, where each expectation is an assert of its own."""

from collections import defaultdict
from contextlib import suppress

from pydantic import JsonValue

from planroom.runs.migration import old
from planroom.runs.migration.fields import free_name, innermost, python_name
from planroom.runs.migration.operations import input_of
from planroom.runs.migration.records import Records
from planroom.spec.contract import Comparison, Contract, Endpoint, Parameter, Step
from planroom.spec.names import snake
from planroom.spec.references import LENGTH, reference, referred
from planroom.spec.standard_cases.rows import new_row
from planroom.spec.standard_cases.samples import CannotTell
from planroom.spec.types import NOTHING

_ACTOR = "ann"
_MOST_RECORDS = 20


class Steps:
    """One scenario so far."""

    def __init__(self, operations: dict[str, old.Endpoint], records: Records, contract: Contract) -> None:
        self._operations, self._records, self._contract = operations, records, contract
        self.steps: list[Step] = []
        self._tables: dict[str, old.Entity | None] = {}  # by saved name
        self._streams: dict[tuple[str, str], str] = {}  # by operation and actor, the saved name
        self._made: defaultdict[str | None, list[Step]] = defaultdict(list)  # by table
        self._making: set[str] = set()

    def add_files(self, files: dict[str, str]) -> None:
        self.steps += [Step(do="file", arguments={"path": path, "text": text}) for path, text in files.items()]

    def add(self, step: old.Step) -> None:
        """A step of a test, which has its set-up."""
        was = self._operations.get(step.call)
        if was and step.actor and step.setup and was.effect in ("register", "login"):
            self._sign_in(python_name(step.actor))
        else:
            self._call(step, self._arguments(step), python_name(step.actor) if step.actor else "")

    def add_with_set_up(self, step: old.Step) -> None:
        """A step of a rule's example, in which records are named by their number."""
        operation, arguments = self._contract.operation(python_name(step.call)), self._arguments(step)
        for parameter in operation.inputs if operation else ():
            if parameter.references and (value := arguments.get(parameter.name)) is not None:
                arguments[parameter.name] = self._key(parameter, value if isinstance(value, int) else 1) or value
        call = self._call(step, arguments, self._caller(operation))
        if operation and operation.effect == "create" and not step.error:
            self._note_made(operation, call)

    def show_that_it_answers(self) -> None:
        """Where all that was expected is that the calls are accepted."""
        last = self.steps[-1] if self.steps else None
        operation = self._contract.operation(last.call) if last else None
        if last and operation and not any(step.error or step.test for step in self.steps):
            self._claim(reference(self._saved(last, "result")), "==" if operation.returns == NOTHING else "!=", None)

    def _sign_in(self, actor: str) -> str:
        if actor not in self._tables:
            self._tables[actor] = self._records.users
            self.steps.append(Step(do="user", save=actor))
        return actor

    def _caller(self, operation: Endpoint | None) -> str:
        return self._sign_in(_ACTOR) if operation and operation.access != "public" else ""

    def _saved(self, call: Step, name: str) -> str:
        call.save = call.save or free_name(name, self._tables)
        self._tables.setdefault(call.save, None)
        return call.save

    def _note_made(self, operation: Endpoint, call: Step) -> None:
        self._saved(call, python_name(snake(operation.returns)))
        self._made[operation.entity].append(call)

    def _key(self, key: Parameter, number: int) -> JsonValue:
        """What names a table's nth record. One more is made if there are not so many."""
        table, made = self._contract.entity(key.references), self._made[key.references]
        if not table or table is self._contract.users():
            return reference(f"{self._sign_in(_ACTOR)}.{key.key_column}")
        create = self._contract.with_effect("create", table)
        if create and len(made) < min(max(number, 1), _MOST_RECORDS) and table.id not in self._making:
            self._making.add(table.id)
            keys = {each.name: self._key(each, 1) for each in create.inputs if each.references and each.required}
            inputs = [each for each in create.inputs if not each.references]
            with suppress(CannotTell):
                values = new_row(self._contract, table, inputs, keys, [each.arguments for each in made])
                self.steps.append(Step(call=create.operation, actor=self._caller(create), arguments=keys | values))
                self._note_made(create, self.steps[-1])
            self._making.remove(table.id)
        return reference(f"{made[min(max(number, 1), len(made)) - 1].save}.{key.key_column}") if made else None

    def _value(self, value: JsonValue) -> JsonValue:
        if path := referred(value):
            name, _, field = path.partition(".")
            table = self._tables.get(python_name(name))
            return reference(f"{python_name(name)}.{self._records.field_name(table, field)}")
        if isinstance(value, dict):
            return {key: self._value(entry) for key, entry in value.items()}
        return [*map(self._value, value)] if isinstance(value, list) else value

    def _arguments(self, step: old.Step) -> dict[str, JsonValue]:
        was = self._operations.get(step.call)
        names = {each.name: input_of(each, was, self._records).name for each in was.inputs} if was else {}
        return {names.get(name, python_name(name)): self._value(value) for name, value in step.arguments.items()}

    def _call(self, step: old.Step, arguments: dict[str, JsonValue], actor: str) -> Step:
        was = self._operations.get(step.call)
        call = Step(call=python_name(step.call), actor=actor, arguments=arguments, error=step.error)
        returned = innermost(was.returns) if was else ""
        table = next((each for each in self._records.tables.values() if each.name == returned), None)
        if step.save:
            call.save = python_name(step.save)
            self._tables[call.save] = table
        is_stream = was and was.returns.startswith("stream[") and not step.error
        if is_stream and (step.call, actor) in self._streams:  # only its first call subscribes
            call.save = self._streams[step.call, actor]
        else:
            self.steps.append(call)
        if is_stream:
            self._streams[step.call, actor] = self._saved(call, "heard")
        if not step.error and (step.result, step.includes, step.excludes) != (None, None, None):
            self._expect(step, self._saved(call, "result"), table, of_records=bool(was and was.outputs))
        return call

    def _claim(self, left: JsonValue, test: Comparison, right: JsonValue) -> None:
        self.steps.append(Step(do="assert", left=left, test=test, right=right))

    def _expect(self, step: old.Step, name: str, table: old.Entity | None, *, of_records: bool) -> None:
        """A record need only have the given fields, and a list of records may be in any order."""

        def entry(value: JsonValue) -> JsonValue:
            if of_records and isinstance(value, dict):
                return {self._records.field_name(table, key): self._value(each) for key, each in value.items()}
            return self._value(value)

        expected = entry(step.result)
        if of_records and isinstance(expected, dict):
            for field, value in expected.items():
                self._claim(reference(f"{name}.{field}"), "==", value)
        elif of_records and isinstance(step.result, list):
            self._claim({LENGTH: reference(name)}, "==", len(step.result))
            for record in step.result:
                self._claim(entry(record), "in", reference(name))
        elif expected is not None:
            self._claim(reference(name), "==", expected)
        if step.includes is not None:
            self._claim(entry(step.includes), "in", reference(name))
        if step.excludes is not None:
            self._claim(entry(step.excludes), "not in", reference(name))
