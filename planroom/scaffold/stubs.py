"""What a person or a model has to write. Each stub has a file of its own, so that an update need touch no other."""

import keyword
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from planroom.plan.items import Decision
from planroom.plan.model import Plan
from planroom.plan.names import identifier
from planroom.plan.order import ordered_tasks
from planroom.scaffold.python import Names
from planroom.scaffold.schedules import schedule_of
from planroom.spec.contract import Case, Contract, Endpoint, Entity, Refusal, Step
from planroom.spec.names import snake
from planroom.spec.preparing import prepared_tables

LOGIC, TESTS = "logic", "tests/generated"
_BY_GUARDS = ("unauthenticated", "forbidden", "not_found")
Kind = Literal["operation", "class", "check", "rule", "preparation", "schedule", "listener", "identification"]


@dataclass(eq=False)
class Stub:
    """
    operation    A custom operation
    class        A library's class
    check        The refusals that a standard operation declares
    rule         A table's rules
    preparation  What a table's docstring does to its texts, where a test shows that
    schedule     When a job is due, where the spec says so in words
    listener     What connects the handlers to their outside events
    identification  Whose a token is, where no account of the service's own gives it
    """

    kind: Kind
    name: str
    subject: str  # the name of its operation, class or table
    operations: list[Endpoint]  # those that need it
    refusals: Sequence[Refusal] = ()  # those that are all of its work
    module: str = ""
    path: str = ""
    test_path: str = ""
    has_example: bool = False  # a written test shows whether it works

    def is_reached_by(self, step: Step, case: Case) -> bool:
        if self.kind in ("schedule", "listener"):
            return False
        if self.kind == "identification":  # a test's own users do without it
            return any(each.do == "impostor" and each.save == step.actor for each in case.steps)
        if not any(step.call == each.operation for each in self.operations):
            return self.kind == "class" and step.call.startswith(f"{self.subject}.")
        if not step.error or any(step.error == each.code for each in self.refusals):
            return True
        if self.kind == "check":
            return step.error not in _BY_GUARDS
        # A standard scenario's refusal may be a rule's, which it has borrowed from a written test.
        declared = (each.code for operation in self.operations for each in declared_refusals(operation))
        return self.kind != "rule" and (not case.origin or step.error in declared or step.error == "conflict")

    def is_shown_by(self, step: Step, case: Case) -> bool:
        is_its_refusal = any(step.error == each.code for each in self.refusals)
        is_a_race = any(step in each.calls for each in case.steps)
        return self.is_reached_by(step, case) and (is_its_refusal or is_a_race or not self.refusals)


def test_path_of(name: str) -> str:
    return f"{TESTS}/test_{name}.py"


def declared_refusals(operation: Endpoint) -> list[Refusal]:
    return [refusal for refusal in operation.errors if not refusal.origin]


def _of_operation(names: Names, operation: Endpoint) -> Iterator[Stub]:
    own = names.function(operation)
    if operation.effect == "custom":
        yield Stub("operation", own, operation.operation, [operation])
    elif refusals := declared_refusals(operation):
        yield Stub("check", names.helper(f"check_{own}"), operation.operation, [operation], refusals)
    if operation.via == "schedule" and not schedule_of(operation.name):
        yield Stub("schedule", names.helper(f"next_{own}"), operation.operation, [operation])


def _of_table(names: Names, table: Entity) -> Stub:
    rules = {(rule.code, rule.when) for rule in table.rules}
    own = (each for each in names.contract.endpoints if each.entity == table.id)
    writers = [each for each in own if any((error.code, error.when) in rules for error in each.errors)]
    return Stub("rule", names.helper(f"check_{snake(names.records[table.name])}"), table.name, writers, table.rules)


def _preparation(names: Names, table: Entity) -> Stub:
    own = (each for each in names.contract.endpoints if each.entity == table.id)
    writers = [each for each in own if each.effect in ("create", "register", "update")]
    return Stub("preparation", names.helper(f"prepare_{snake(names.records[table.name])}"), table.name, writers)


def stubs_of(names: Names) -> list[Stub]:
    contract = names.contract
    prepared = prepared_tables(contract)
    found = [_preparation(names, table) for table in contract.tables() if table.id in prepared]
    found += [_of_table(names, table) for table in contract.tables() if table.rules]
    for entity in (each for each in contract.entities if each.kind == "class"):
        methods = [each for each in contract.endpoints if each.binding and each.entity == entity.id]
        found.append(Stub("class", names.records[entity.name], entity.name, methods))
    if contract.has_outside_tokens:
        found.append(Stub("identification", names.helper("identify"), "identify", []))
    found += [stub for each in contract.endpoints if not each.binding for stub in _of_operation(names, each)]
    if handlers := [each for each in contract.endpoints if each.via == "event"]:
        found.append(Stub("listener", names.helper("listen"), "listen", handlers))
    taken = set()
    for stub in found:
        # In lower case, since some file systems tell no cases apart. pytest would take test_… for its own.
        stub.module = re.sub(r"^(?=test_|__)", "for_", snake(stub.name).lower())
        while stub.module in taken or keyword.iskeyword(stub.module):
            stub.module += "_"
        taken.add(stub.module)
        stub.path = f"{names.package}/{LOGIC}/{stub.module}.py"
    return found


def decisions_for(plan: Plan, operations: Sequence[str], also: Sequence[str] = ()) -> list[Decision]:
    """Those that the operations or their tasks name, or `also` does, and then those for the same requirements."""
    named = {key for task in plan.tasks if set(task.operations).intersection(operations) for key in task.decisions}
    named.update(also)
    for operation in filter(None, map(plan.contract.operation, operations)):
        named.update(operation.requirements)
    related = [each for each in plan.decisions if each.id in named or named.intersection(each.requirements)]
    return sorted(related, key=lambda each: each.id not in named)


def _calls(contract: Contract, case: Case) -> list[Step]:
    """With those that sign its users in."""
    signing_in = [
        Step(call=each.operation) for each in (contract.with_effect("register"), contract.with_effect("login")) if each
    ]
    return [each for step in case.flat_steps() for each in (signing_in if step.do == "user" else [step]) if each.call]


def _needed(stubs: Sequence[Stub], contract: Contract, case: Case) -> list[Stub]:
    steps = _calls(contract, case)
    return [stub for stub in stubs if any(stub.is_reached_by(step, case) for step in steps)]


def with_their_tests(names: Names) -> tuple[list[Stub], dict[str, str]]:
    """The stubs in the order in which to write them, and by ID, the file of each test that needs one.

    A test goes with the last stub that it needs. A stub that is the last of no test shares a later one's file.
    """
    contract, cases, stubs = names.contract, names.plan.tests(), stubs_of(names)
    tasks = ordered_tasks(names.plan)
    places = {name: place for place, task in reversed([*enumerate(tasks)]) for name in task.operations}
    written = [(case, _calls(contract, case) if contract.stand_ins else case.flat_steps()) for case in contract.tests]
    for stub in stubs:
        stub.has_example = any(stub.is_shown_by(step, case) for case, steps in written for step in steps)

    def place(stub: Stub) -> tuple[bool, int]:
        return stub.kind == "listener", min((places.get(each.operation, 0) for each in stub.operations), default=0)

    stubs.sort(key=place)
    needs = {case.id: _needed(stubs, contract, case) for case in cases}
    _give_test_files(stubs, [needs[case.id] for case in contract.tests if needs[case.id]])
    order = {stub.test_path: place for place, stub in enumerate(stubs)}
    return stubs, {key: max((s.test_path for s in own), key=order.__getitem__) for key, own in needs.items() if own}


def _give_test_files(stubs: list[Stub], needs: list[list[Stub]]) -> None:
    """`needs` has the stubs of each written test."""
    taken, lasts = set(), {needed[-1] for needed in needs}
    for stub in (each for each in stubs if each in lasts or not each.has_example):
        name = f"logic_{identifier(stub.name, 'stub')}"
        while name in taken:
            name += "_"
        taken.add(name)
        stub.test_path = test_path_of(name)
    for stub in (each for each in stubs if not each.test_path):
        stub.test_path = min((needed[-1] for needed in needs if stub in needed), key=stubs.index).test_path
