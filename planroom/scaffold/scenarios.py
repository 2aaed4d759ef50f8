"""The scenarios as pytest tests."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from planroom.plan.contract import Step, referred
from planroom.plan.datatypes import has_type, split_type
from planroom.plan.model import Case, Endpoint
from planroom.plan.names import identifier
from planroom.scaffold.python import Names, distinct, docstring, function, literal
from planroom.scaffold.stubs import Stub

_HEAD = """from datetime import date, datetime

import pytest

import {package}
from {package}.encoding import public

from .matching import equals, has_fields, includes, same_records
"""
_TAKEN = "product files result pytest equals has_fields includes same_records public date datetime".split()


def calls_directly(names: Names) -> bool:
    """Such tests call the functions, and need no `product`."""
    return names.plan.interface == "library" and not names.plan.tables()


class _Test:
    def __init__(self, names: Names, case: Case) -> None:
        self.names, self.case = names, case
        used = (target.partition(".")[0] for step in case.steps for target in step.references())
        self.variables = distinct(used, [*_TAKEN, names.package], "saved")

    def _value(self, value: JsonValue) -> str:
        if target := referred(value):
            name, _, field = target.partition(".")
            return f"{self.variables[name]}[{field!r}]"
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key!r}: {self._value(entry)}" for key, entry in value.items()) + "}"
        return f"[{', '.join(map(self._value, value))}]" if isinstance(value, list) else repr(value)

    def _claims(self, operation: Endpoint, step: Step, subject: str) -> Iterator[str]:
        if step.result is not None:
            of_records = "same_records" if isinstance(step.result, list) else "has_fields"
            yield f"{of_records if operation.outputs else 'equals'}({subject}, {self._value(step.result)})"
        for negation, entry in (("", step.includes), ("not ", step.excludes)):
            if entry is not None:
                yield f"{negation}includes({subject}, {self._value(entry)})"

    def _direct_call(self, operation: Endpoint, step: Step) -> str:
        own, arguments = self.names.parameters(operation), []
        for each in operation.inputs:
            if (value := step.arguments.get(each.name)) is not None:
                is_typed = has_type(value, each.type) and not referred(value)
                arguments.append(f"{own[each.name]}={literal(each, value) if is_typed else self._value(value)}")
        return f"{self.names.package}.{self.names.function(operation)}({', '.join(arguments)})"

    def _lines(self, step: Step) -> Iterator[str]:
        operation = self.names.plan.operation(step.call)
        assert operation, "the checks have passed"
        subject = self.variables.get(step.save, "result")
        claims = [f'assert {claim}, f"got {{{subject}!r}}"' for claim in self._claims(operation, step, subject)]
        arguments = f"{step.call!r}, {self._value(step.arguments)}" + (f", actor={step.actor!r}" if step.actor else "")
        is_used = bool(claims) or step.save in self.variables
        saving = f"{subject} = " if is_used else ""
        if calls_directly(self.names):
            call = self._direct_call(operation, step)
            if step.error:
                yield from (f"with pytest.raises({self.names.package}.Refusal):", f"    {call}")
            else:
                yield from (f"{subject} = public({call})", *claims) if is_used else [call]
        elif split_type(operation.returns)[0] == "stream" and not step.error:
            yield from (f"{saving}product.events({step.actor!r})", *claims)
        elif step.error or not (is_used or step.setup):
            yield f"assert product.refusal({arguments}) {f'== {step.error!r}' if step.error else 'is None'}"
        else:
            yield from (f"{saving}product.call({arguments})", *claims)

    def source(self, stub: Stub | None) -> str:
        case = self.case
        body = [docstring(case.title, case.given and f"Given: {case.given}")]
        fixtures = [] if calls_directly(self.names) else ["product"]
        if case.files:
            body.append(f"files({case.files!r})")
            fixtures.append("files")
        body += [line for step in case.steps for line in self._lines(step)]
        name = f"test_{identifier(case.id, 'case')}_{identifier(case.title, 'scenario')}"
        # While its check is a stub, the test fails, whatever the example expects.
        marks = [f"pytest.mark.filterwarnings({f'error:{stub.warning}'!r})"] if stub and stub.is_check else []
        return function(f"{name}({', '.join(fixtures)})", body, *marks)


def tested_operation(case: Case) -> str:
    return next((step.call for step in case.steps if not step.setup), case.steps[-1].call)


def test_sources(names: Names, stubs: Sequence[Stub]) -> dict[str, str]:
    """By path. A stub's scenarios have a file to themselves."""
    by_rule = {rule.id: stub for stub in stubs for rule in stub.rules}
    tests: defaultdict[str, list[str]] = defaultdict(list)
    for case in names.plan.tests:
        if case.steps and (operation := names.plan.operation(tested_operation(case))):
            stub = by_rule.get(case.origin)
            path = stub.test_path if stub else f"tests/test_{names.module(operation)}.py"
            tests[path].append(_Test(names, case).source(stub))
    for stub in stubs:
        if stub.test_path not in tests:
            todo = f"The plan has no example of {stub.name}. Write one here."
            tests[stub.test_path] = [function("test_example()", [f"pytest.fail({todo!r})"])]
    return {path: "\n\n".join([_HEAD.format(package=names.package), *own]) for path, own in tests.items()}
