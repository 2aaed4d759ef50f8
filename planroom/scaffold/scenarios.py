"""The scenarios as pytest tests."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from planroom.plan.names import identifier
from planroom.scaffold.gaps import why_unreachable
from planroom.scaffold.python import Names, distinct, docstring, function, mapping, parts_in
from planroom.scaffold.records import exported_name
from planroom.scaffold.signatures import is_direct, is_pythons_own
from planroom.scaffold.stubs import Stub, test_path_of
from planroom.spec.contract import Case, Endpoint, Step
from planroom.spec.printing import value_text
from planroom.spec.references import BYTES, LENGTH, marked, parts_of, references_in, referred
from planroom.spec.standard_cases.rows import registration
from planroom.spec.standard_cases.samples import CannotTell
from planroom.spec.types import type_of

IN_WORDS = "tests/test_in_words.py"
_HEAD = """import asyncio

import pytest

import {package}
from {package}.values import checked

from .product import expect, file
"""
_TAKEN = "product pytest asyncio checked expect file steps len list each".split()
_NOT_JSON = ("decimal", "date", "datetime", "uuid", "path", "upload")


class _Test:
    def __init__(self, names: Names, case: Case) -> None:
        self.names, self.contract, self.case = names, names.contract, case
        paths = [path for step in case.steps for path in references_in([step.arguments, step.left, step.right])]
        used = [parts_of(path)[0] for path in (*paths, *(step.on for step in case.steps if step.on))]
        self.variables = distinct(used, [*_TAKEN, names.package])
        self.objects: set[str] = set()  # the variables that hold what a library gave. The others hold JSON.
        self.users = 0
        self.needs_product = False

    def _reference(self, path: str) -> str:
        name, parts = parts_of(path)
        if name in self.objects:
            return self.variables[name] + path.removeprefix(name)
        return self.variables[name] + "".join(f"[{part!r}]" for part in parts)

    def _value(self, value: JsonValue) -> str:
        if path := referred(value):
            return self._reference(path)
        if isinstance(value, dict) and marked(value, LENGTH):
            return f"len({self._value(value[LENGTH])})"
        if isinstance(value, dict) and not marked(value, BYTES):
            return mapping({key: self._value(entry) for key, entry in value.items()})
        return f"[{', '.join(map(self._value, value))}]" if isinstance(value, list) else value_text(value)

    def _saving(self, step: Step, expression: str, *, is_object: bool = False) -> str:
        self.objects = (self.objects | {step.save}) if is_object else (self.objects - {step.save})
        return f"{self.variables[step.save]} = {expression}" if step.save in self.variables else expression

    def _product(self, method: str, *arguments: str) -> str:
        self.needs_product = True
        return f"product.{method}({', '.join(arguments)})"

    def _callee(self, step: Step, operation: Endpoint | None) -> str:
        owner, _, method = step.call.rpartition(".")
        if step.on:
            return f"{self._reference(step.on)}.{method}"
        if owner:
            name = f"{self.names.package}.{exported_name(owner, self.names.records[owner])}"
            return name if method == "__init__" else f"{name}.{method}"
        assert operation, "the spec's checks have passed"
        own = self.names.function(operation)
        return f"{self.names.package}.{exported_name(operation.operation, own)}"

    def _needs_reading(self, step: Step, operation: Endpoint) -> bool:
        """A test's values are JSON, and the function may want dates or values."""
        kinds = [part for _, part in parts_in(self.contract, operation.inputs)]
        return step.error == "invalid" or any(kind.is_record or kind.name in _NOT_JSON for kind in kinds)

    def _direct_call(self, step: Step, operation: Endpoint | None) -> Iterator[str]:
        call = self._callee(step, operation)
        if not operation or operation.binding != "property":
            call = f"checked({call})" if not operation or self._needs_reading(step, operation) else call
            own = self.names.parameters(operation) if operation else {}
            call += f"({', '.join(f'{own.get(name, name)}={self._value(v)}' for name, v in step.arguments.items())})"
        if operation and type_of(operation.returns).name == "stream":
            call = f"[each async for each in {call}]" if operation.is_async else f"list({call})"
        elif operation and operation.is_async:
            call = f"await {call}"
        if not step.error:
            yield self._saving(step, call, is_object=True)
            return
        kind = self.contract.refusal(step.error)
        own_kind = f"{self.names.package}.{exported_name(kind.name, self.names.refusals[kind.name])}"
        yield from (f"with pytest.raises({kind.name if is_pythons_own(kind) else own_kind}):", f"    {call}")

    def _call(self, step: Step) -> Iterator[str]:
        operation = self.contract.operation(step.call)
        if not operation or is_direct(self.contract, operation):
            yield from self._direct_call(step, operation)
            return
        arguments = [repr(step.call), self._value(step.arguments), *([f"actor={step.actor!r}"] if step.actor else [])]
        if step.error:
            yield f"assert {self._product('refusal', *arguments)} == {step.error!r}"
        else:
            yield self._saving(step, self._product("call", *arguments))

    def _user(self, step: Step) -> str:
        self.users += 1
        account = self._value(registration(self.contract, self.users, step.arguments))
        is_first_role = not self.contract.accounts or step.role in ("", *self.contract.accounts.roles[:1])
        return self._saving(
            step, self._product("user", repr(step.save), account, *[repr(step.role)] * (not is_first_role))
        )

    def _lines(self, step: Step) -> Iterator[str]:
        match step.do:
            case "call":
                yield from self._call(step)
            case "user":
                yield self._user(step)
            case "file":
                yield self._saving(step, f"file({', '.join(self._value(step.arguments[k]) for k in ('path', 'text'))})")
            case "run":
                yield self._saving(step, self._product("run", repr(step.arguments["line"])))
            case "name" if step.save in self.variables:
                is_object = any(parts_of(path)[0] in self.objects for path in filter(None, [referred(step.left)]))
                yield self._saving(step, self._value(step.left), is_object=is_object)
            case "assert" if step.test in ("is true", "is false"):
                yield f"assert {'not ' * (step.test == 'is false')}{self._value(step.left)}"
            case "assert":
                yield f"expect({self._value(step.left)}, {step.test!r}, {self._value(step.right)})"
            case "enter":
                target = f" as {self.variables[step.save]}" if step.save in self.variables else ""
                yield f"{'async ' * step.is_async}with {self._reference(step.on)}{target}:"
                self.objects.add(step.save)

    def _body(self) -> list[str]:
        lines, depth, is_async = list[str](), 0, False
        for step in self.case.steps:
            operation = self.contract.operation(step.call)
            if operation and why_unreachable(self.contract, operation):
                return [f"pytest.fail({f'{step.call} has no way in yet. Write it, and then this test.'!r})"]
            own = ["pass"] if step.do == "leave" and lines[-1].endswith(":") else [*self._lines(step)]
            lines += ["    " * depth + line for line in own]
            depth += (step.do == "enter") - (step.do == "leave")
            is_awaited = operation and operation.is_async and is_direct(self.contract, operation)
            is_async |= bool(is_awaited) or (step.do == "enter" and step.is_async)
        return ["", function("steps()", lines, is_async=True), "asyncio.run(steps())"] if is_async else lines

    def source(self, name: str) -> str:
        try:
            body = self._body()
        except CannotTell:
            body = ["pytest.fail('No valid account could be made up for this test. Write its steps here.')"]
        head = f"{name}({'product' * self.needs_product})"
        return function(head, [docstring(self.case.title or self.case.name, self.case.given), *body])


def _in_words(case: Case, name: str) -> str:
    mark = f"pytest.mark.skip(reason={f'A scenario in words: {case.given or case.title}'!r})"
    return function(f"{name}()", [docstring(case.title or case.name, case.given)], mark)


def _module_tests(names: Names, case: Case) -> str:
    tested = next(filter(None, map(names.contract.operation, case.tested())), None)
    return test_path_of(names.module(tested) if tested else names.modules[0].name)


def test_paths(names: Names, with_stubs: dict[str, str]) -> dict[str, str]:
    """By ID. `with_stubs` has those of the scenarios that need a stub."""
    cases = names.plan.tests()
    return {c.id: with_stubs.get(c.id) or (_module_tests(names, c) if c.steps else IN_WORDS) for c in cases}


def test_sources(names: Names, stubs: Sequence[Stub], paths: dict[str, str]) -> dict[str, str]:
    tests: defaultdict[str, list[str]] = defaultdict(list)
    for case in names.plan.tests():
        name = f"test_{identifier(case.id, 'case')}_{identifier(case.title, 'scenario')}"
        tests[paths[case.id]].append(_Test(names, case).source(name) if case.steps else _in_words(case, name))
    for stub in (each for each in stubs if not each.has_example):
        todo = f"No test in the spec shows that {stub.name} works. Write one here."
        name = f"test_example_{len(tests[stub.test_path]) + 1}"
        tests[stub.test_path].append(function(f"{name}()", [f"pytest.fail({todo!r})"]))
    return {path: "\n\n".join([_HEAD.format(package=names.package), *own]) for path, own in tests.items()}
