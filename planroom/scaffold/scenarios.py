"""The scenarios as pytest tests."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from planroom.outputs.usage import option_name
from planroom.plan.names import identifier
from planroom.scaffold.python import TYPE_IMPORTS, Names, call, distinct, docstring, function, listing, mapping, module
from planroom.scaffold.signatures import is_direct, is_pythons_own, is_stream
from planroom.scaffold.stubs import Stub, test_path_of
from planroom.scaffold.ways_in import prints
from planroom.spec.contract import Case, Endpoint, Step, Value
from planroom.spec.conventions import PASSWORD
from planroom.spec.given import body_of
from planroom.spec.printing import value_text
from planroom.spec.references import BYTES, LENGTH, marked, parts_of, references_in, referred
from planroom.spec.signing import real_call, rival_refusals
from planroom.spec.standard_cases.rows import credentials, registration
from planroom.spec.standard_cases.samples import CannotTell
from planroom.spec.values import field_type

IN_WORDS = test_path_of("in_words")
_HEAD = f'''"""Scenarios of spec.py."""

import asyncio
{TYPE_IMPORTS}
import pytest

import {{package}}
from {{package}} import generated
from {{package}}.generated import Upload

from .checking import at_once, expect, file, gathered, later, raises, typed, unless
from .product import Call
'''
_TAKEN = "product pytest asyncio generated at_once expect file gathered later typed unless steps len list each".split()
_TAKEN += "raises date datetime dict str int float bool bytes tuple Decimal Path UUID Call Upload".split()
_NOT_JSON = ("decimal", "date", "datetime", "uuid", "path", "upload", "tuple")


class _Test:
    def __init__(self, names: Names, case: Case) -> None:
        self.names, self.contract, self.case = names, names.contract, case
        steps = case.flat_steps()
        paths = [path for step in steps for path in references_in([step.arguments, step.extra, step.left, step.right])]
        used = [parts_of(path)[0] for path in (*paths, *(step.on for step in steps if step.on))]
        self.variables = distinct(used, [*_TAKEN, names.package])
        self.objects: set[str] = set()  # the variables that hold what a library gave. The others hold JSON.
        self.users = 0
        self.needs_product = self.is_async = False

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
        return listing(map(self._value, value)) if isinstance(value, list) else value_text(value)

    def _saving(self, step: Step, expression: str, *, is_object: bool = False) -> str:
        self.objects = (self.objects | {step.save}) if is_object else (self.objects - {step.save})
        return f"{self.variables[step.save]} = {expression}" if step.save in self.variables else expression

    def _product(self, method: str, *arguments: str, **options: object) -> str:
        self.needs_product = True
        return call(f"product.{method}", *arguments, **options)

    # Calls of a library

    def _argument(self, value: JsonValue, field: Value | None) -> str:
        """A test's values are JSON, and the function may want dates or values."""
        path = referred(value)
        if not field or value is None or (path and parts_of(path)[0] in self.objects):
            return self._value(value)
        kind = field_type(field)
        records = [record for part in kind.walk() if (record := self.contract.record(part.name))]
        is_plain = not records and all(part.name not in _NOT_JSON for part in kind.walk())
        if is_plain or any(each.kind == "class" for each in records):
            return self._value(value)
        return f"typed({self._value(value)}, {self.names.type(kind.bare, home='generated.')})"

    def _callee(self, step: Step, operation: Endpoint | None) -> str:
        owner, _, method = step.call.rpartition(".")
        if step.on:
            return f"{self._reference(step.on)}.{method}"
        if owner:
            name = f"{self.names.package}.{self.names.exported(owner, self.names.records[owner])}"
            return name if method == "__init__" else f"{name}.{method}"
        assert operation, "the spec's checks have passed"
        return f"{self.names.package}.{self.names.exported(operation.operation, self.names.function(operation))}"

    def _direct_call(self, step: Step, *, is_awaited: bool = True) -> str:
        operation, entity = self.contract.operation(step.call), self.contract.record(step.call.partition(".")[0])
        text, own = self._callee(step, operation), self.names.parameters(operation) if operation else {}
        if not operation or operation.binding != "property":
            fields = {each.name: each for each in (operation.inputs if operation else entity.columns if entity else [])}
            given = (
                f"{own.get(name, name)}={self._argument(v, fields.get(name))}" for name, v in step.arguments.items()
            )
            text = call(text, *given)
        self.is_async |= bool(operation and operation.is_async)
        if operation and is_stream(operation):
            return f"[each async for each in {text}]" if operation.is_async else f"list({text})"
        return f"await {text}" if operation and operation.is_async and is_awaited else text

    def _error(self, code: str) -> str:
        kind = self.contract.refusal(code)
        return kind.name if is_pythons_own(kind) else f"generated.{self.names.refusals[kind.name]}"

    def _direct_lines(self, step: Step) -> list[str]:
        blocks = [call("unless", *map(self._error, step.unless))] if step.unless else []
        blocks += [f"raises({self._error(step.error)})"] if step.error else []
        line = self._direct_call(step) if step.error else self._saving(step, self._direct_call(step), is_object=True)
        return [f"with {', '.join(blocks)}:", f"    {line}"] if blocks else [line]

    def _directly_together(self, step: Step) -> str:
        operations = filter(None, (self.contract.operation(each.call) for each in step.calls))
        errors = listing(dict.fromkeys(self._error(error.code) for each in operations for error in each.errors))
        calls = (f"lambda: {self._direct_call(each, is_awaited=False)}" for each in step.calls)
        return self._saving(
            step, call("await gathered" if step.is_async else "at_once", errors, *calls), is_object=True
        )

    # Calls that come from outside

    def _is_direct(self, step: Step) -> bool:
        operation = self.contract.operation(step.call)
        return not operation or is_direct(self.contract, operation)

    def _call_arguments(self, step: Step) -> list[str]:
        operation = self.contract.operation(step.call)
        own = self.names.locals(operation) if operation else {}
        given = self._value({own[name]: value for name, value in step.arguments.items()})
        options = {"actor": step.actor and repr(step.actor), "extra": step.extra and self._value(step.extra)}
        options["unless"] = repr(step.unless) if step.unless else ""
        return [repr(step.call), given, *(f"{name}={value}" for name, value in options.items() if value)]

    def _is_refusal(self, step: Step) -> str:
        """A body of the API's own does not tell apart two refusals that have one status."""
        operation, status = self.contract.operation(step.call), self.contract.refusal(str(step.error)).status
        codes = tuple(kind.code for kind in self.contract.refusals if kind.status == status)
        is_shaped = operation and operation.via == "http" and body_of(self.contract, operation, status)[0]
        return f"in {codes!r}" if is_shaped and codes[1:] else f"== {step.error!r}"

    def _call(self, step: Step) -> list[str]:
        if self._is_direct(step):
            return self._direct_lines(step)
        if step.error:
            return [f"assert {self._product('refusal', *self._call_arguments(step))} {self._is_refusal(step)}"]
        return [self._saving(step, self._product("call", *self._call_arguments(step)))]

    def _together(self, step: Step) -> str:
        if all(map(self._is_direct, step.calls)):
            return self._directly_together(step)
        return self._saving(
            step, self._product("together", *(call("Call", *self._call_arguments(e)) for e in step.calls))
        )

    def _user(self, step: Step) -> str:
        contract, self.users = self.contract, self.users + 1
        register, login = contract.with_effect("register"), contract.with_effect("login")
        if not contract.accounts or not register or not login:
            return self._saving(step, self._product("user", repr(step.save)))
        account = registration(contract, self.users, step.arguments)
        calls = [self._signing(register, account), self._signing(login, credentials(login, account))]
        shown = self._value({name: value for name, value in account.items() if name != PASSWORD})
        role = repr(step.role) * (step.role not in ("", *contract.accounts.roles[:1]))
        return self._saving(
            step, self._product("user", repr(step.save), *calls, given=contract.stand_ins and shown, role=role)
        )

    def _signing(self, operation: Endpoint, given: dict[str, JsonValue]) -> str:
        real, arguments = real_call(self.contract, operation, given)
        own = self.names.locals(real)
        return self._value({own[name]: value for name, value in arguments.items()})

    def _lines(self, step: Step) -> Iterator[str]:
        match step.do:
            case "call":
                yield from self._call(step)
            case "together":
                yield self._together(step)
            case "user":
                yield self._user(step)
            case "impostor":
                yield self._product("impostor", repr(step.save), step.actor and repr(step.actor))
            case "file":
                yield self._saving(step, call("file", *(self._value(step.arguments[k]) for k in ("path", "text"))))
            case "run":
                yield self._saving(step, self._product("run", repr(step.arguments["line"])))
            case _:
                yield from self._lines_with_no_call(step)

    def _lines_with_no_call(self, step: Step) -> Iterator[str]:
        match step.do:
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
                self.is_async |= step.is_async

    def _body(self) -> list[str]:
        lines, depth = list[str](), 0
        for step in self.case.steps:
            own = ["pass"] if step.do == "leave" and lines[-1].endswith(":") else [*self._lines(step)]
            lines += ["    " * depth + line for line in (*["later()"] * step.later, *own)]
            depth += (step.do == "enter") - (step.do == "leave")
        return ["", function("steps()", lines, is_async=True), "asyncio.run(steps())"] if self.is_async else lines

    def source(self, name: str) -> str:
        try:
            body = self._body()
        except CannotTell:
            body = ["pytest.skip('No valid account could be made up for this test.')"]
        head = f"{name}({'product' * self.needs_product})"
        return function(head, [docstring(self.case.title or self.case.name, self.case.given), *body])


def _skipped(name: str, about: str, reason: str) -> str:
    return function(f"{name}()", [docstring(about)], f"pytest.mark.skip(reason={reason!r})")


def _usual_path(names: Names, case: Case) -> str:
    tested = next(filter(None, map(names.contract.operation, case.tested())), None)
    table = names.contract.entity(tested.entity) if tested else None
    name = identifier(table.table, "records") if table and table.table else "core"
    return test_path_of(f"of_{name}" if name.startswith("logic_") or name == "in_words" else name)


def test_paths(names: Names, with_stubs: dict[str, str]) -> dict[str, str]:
    """By ID. `with_stubs` has those of the scenarios that need a stub."""
    cases = names.plan.tests()
    return {c.id: with_stubs.get(c.id) or (_usual_path(names, c) if c.steps else IN_WORDS) for c in cases}


def test_sources(names: Names, stubs: Sequence[Stub], paths: dict[str, str]) -> dict[str, str]:
    tests: defaultdict[str, list[str]] = defaultdict(list)
    for case in names.plan.tests():
        name = f"test_{identifier(case.id, 'case')}_{identifier(case.title, 'scenario')}"
        in_words = _skipped(name, case.title or case.name, f"A scenario in words: {case.given or case.title}")
        tests[paths[case.id]].append(_Test(names, case).source(name) if case.steps else in_words)
    for stub in (each for each in stubs if not each.has_example):
        reason = f"No test in the spec shows that {stub.name} works. Add one there, or to a file of your own."
        tests[stub.test_path].append(_skipped(f"test_example_{len(tests[stub.test_path]) + 1}", stub.name, reason))
    return {path: module(_HEAD.format(package=names.package), *own) for path, own in tests.items()}


def way_in(names: Names, operation: Endpoint) -> str:
    """For tests/generated/product.py."""
    own = f"operations.{names.operation(operation)}"
    codes = repr(rival_refusals(names.contract, operation))
    if operation.effect == "notify":
        return call("Events", own, codes)
    if is_stream(operation):
        return call("Stream", own, codes)
    if operation.via == "http":
        others = tuple(int(each.status) for each in operation.listed if each.status.isdigit() and not each.is_refusal)
        return call("Route", own, codes, repr(others) * bool(set(others) - {operation.status}))
    if operation.via != "command":
        return call("Function", own, codes)
    local = names.locals(operation)
    options = {local[each.name]: option_name(each) for each in operation.inputs if each.place != "argument"}
    return call("Command", own, codes, repr(operation.name), repr(prints(operation)), repr(options))
