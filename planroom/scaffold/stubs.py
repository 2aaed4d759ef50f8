"""What a person or a model has to write, and the file of tests that judges each piece."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from planroom.plan.names import identifier
from planroom.plan.order import ordered_tasks
from planroom.scaffold.gaps import why_unreachable
from planroom.scaffold.python import Names, docstring, function
from planroom.scaffold.signatures import has_guards
from planroom.spec.contract import Case, Contract, Endpoint, Entity, Refusal, Step
from planroom.spec.names import snake
from planroom.spec.types import FILE, REDIRECT

RULES = "rules"
_BY_GUARDS = ("unauthenticated", "forbidden", "not_found")
_RESULTS = {REDIRECT: "Returns the address to redirect to.", FILE: "Returns the path of the file to send."}


@dataclass(eq=False)
class Stub:
    """A custom operation, a library's class, the refusals that a standard operation declares, or a table's rules."""

    kind: Literal["operation", "class", "check", "rule"]
    name: str
    path: str
    subject: str  # the name of its operation, class or table
    operations: list[Endpoint]  # those that need it
    refusals: Sequence[Refusal] = ()  # those that are all of its work
    test_path: str = ""
    has_example: bool = False  # a written test shows whether it works

    def is_reached_by(self, step: Step, case: Case) -> bool:
        if not any(step.call == each.operation for each in self.operations):
            return self.kind == "class" and step.call.startswith(f"{self.subject}.")
        if not step.error or any(step.error == each.code for each in self.refusals):
            return True
        if self.kind == "check":
            return step.error not in _BY_GUARDS
        return self.kind != "rule" and not case.origin

    def is_shown_by(self, step: Step, case: Case) -> bool:
        is_its_refusal = any(step.error == each.code for each in self.refusals)
        return not case.origin and self.is_reached_by(step, case) and (is_its_refusal or not self.refusals)


def test_path_of(name: str) -> str:
    return f"tests/test_{name}.py"


def declared_refusals(operation: Endpoint) -> list[Refusal]:
    return [refusal for refusal in operation.errors if not refusal.origin]


def stub_of(names: Names, operation: Endpoint) -> Stub | None:
    """For a function. A method belongs to its class's stub."""
    own, path = names.function(operation), f"{names.package}/{names.module(operation)}.py"
    if why_unreachable(names.contract, operation):
        return Stub("operation", own, path, operation.operation, [operation])
    if operation.effect == "custom":
        name = names.helper(f"apply_{own}") if has_guards(names.contract, operation) else own
        return Stub("operation", name, path, operation.operation, [operation])
    if refusals := declared_refusals(operation):
        return Stub("check", names.helper(f"check_{own}"), path, operation.operation, [operation], refusals)
    return None


def rule_stub(names: Names, table: Entity) -> Stub:
    rules = {(rule.code, rule.when) for rule in table.rules}
    own = (each for each in names.contract.endpoints if each.entity == table.id)
    writers = [each for each in own if any((error.code, error.when) in rules for error in each.errors)]
    name = names.helper(f"check_{snake(names.records[table.name])}")
    return Stub("rule", name, f"{names.package}/{RULES}.py", table.name, writers, table.rules)


def _stubs(names: Names) -> Iterator[Stub]:
    yield from (rule_stub(names, table) for table in names.contract.tables() if table.rules)
    for module in names.modules:
        for entity in module.classes:
            if methods := [each for each in module.operations if each.binding and each.entity == entity.id]:
                yield Stub(
                    "class", names.records[entity.name], f"{names.package}/{module.name}.py", entity.name, methods
                )
        yield from filter(None, (stub_of(names, each) for each in module.operations if not each.binding))


def _needed(stubs: Sequence[Stub], contract: Contract, case: Case) -> list[Stub]:
    register = contract.with_effect("register")
    steps = [Step(call=register.operation) if step.do == "user" and register else step for step in case.steps]
    return [stub for stub in stubs if any(stub.is_reached_by(step, case) for step in steps)]


def stubs_and_tests(names: Names) -> tuple[list[Stub], dict[str, str]]:
    """The stubs in the order in which to write them, and by ID, the file of each test that needs one.

    A test goes with the last stub that it needs. A stub that is the last of no test shares a later one's file.
    """
    contract, cases, stubs = names.contract, names.plan.tests(), list(_stubs(names))
    tasks = ordered_tasks(names.plan)
    places = {name: place for place, task in reversed([*enumerate(tasks)]) for name in task.operations}
    for stub in stubs:
        is_shown = any(stub.is_shown_by(step, case) for case in contract.tests for step in case.steps)
        stub.has_example = is_shown and not any(why_unreachable(contract, each) for each in stub.operations)
    stubs.sort(key=lambda s: (not s.has_example, min((places.get(e.operation, 0) for e in s.operations), default=0)))
    needs = {case.id: _needed(stubs, contract, case) for case in cases}
    _give_test_files(names, stubs, [needs[case.id] for case in contract.tests if needs[case.id]])
    order = {stub.test_path: place for place, stub in enumerate(stubs)}
    return stubs, {key: max((s.test_path for s in own), key=order.__getitem__) for key, own in needs.items() if own}


def _give_test_files(names: Names, stubs: list[Stub], needs: list[list[Stub]]) -> None:
    """`needs` has the stubs of each written test."""
    taken, lasts = {module.name for module in names.modules}, {needed[-1] for needed in needs}
    for stub in (each for each in stubs if each in lasts or not each.has_example):
        name = f"{identifier(stub.subject, 'stub')}_{RULES}"
        while name in taken:
            name += "_"
        taken.add(name)
        stub.test_path = test_path_of(name)
    for stub in (each for each in stubs if not each.test_path):
        first = min((needed[-1] for needed in needs if stub in needed), key=stubs.index)
        stub.test_path, stub.has_example = first.test_path, first.has_example


def refusal_lines(names: Names, refusals: Sequence[Refusal]) -> list[str]:
    return [f"Raises {names.refusal(each.code)}: {each.when}" for each in refusals]


def stub_docstring(names: Names, operation: Endpoint) -> str:
    lines = refusal_lines(names, declared_refusals(operation))
    lines += [f"Raises Exit({each.code}, result), in place of returning it: {each.when}" for each in operation.exits]
    if any(each.who and not each.required for each in operation.inputs):
        lines.append("Where a key is None, nothing has checked whose records it touches. Keep to the caller's.")
    lines += [f"Assumed: {each}" for each in operation.assumed]
    return docstring(operation.summary or "The spec gives no rule.", _RESULTS.get(operation.returns, ""), lines)


def unwritten(subject: str) -> str:
    return f"raise NotImplementedError({subject!r})"


def check_source(names: Names, stub: Stub, parameters: str) -> str:
    """Until it is written, it lets nothing through."""
    when = f"Runs before {stub.subject} does its work. An input that was left out is None."
    if stub.kind == "rule":
        when = f"Runs before a new or changed {stub.subject} is saved. Its row is in the table already."
    body = [docstring(when, refusal_lines(names, stub.refusals)), unwritten(stub.name)]
    return function(f"{stub.name}({parameters}) -> None", body)
