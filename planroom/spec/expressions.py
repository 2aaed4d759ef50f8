"""Reads a test's expressions. Each call becomes a step of its own, and what is left is a value with a type."""

import ast
import shlex
from dataclasses import dataclass, field

from pydantic import JsonValue

from planroom.spec.contract import USERS, Column, Contract, Endpoint, Entity, Step
from planroom.spec.literals import constant, last_name, literal, of_type
from planroom.spec.references import LENGTH, reference, referred
from planroom.spec.scope import Fault, Scope, quote
from planroom.spec.signing import known_of_a_user
from planroom.spec.together import read_together
from planroom.spec.types import ANY, MORE, NOTHING, OPTIONAL, SELF, UNION, Type, type_of, type_text
from planroom.spec.values import field_type
from planroom.text import did_you_mean

_RUN = Entity(
    id="run",
    name="the result of run",
    kind="value",
    columns=[Column(name="code", type="int"), Column(name="out", type="str"), Column(name="err", type="str")],
)
_CALLER = Entity(id="caller", name="a caller", kind="value", columns=[Column(name="id", type="str")])
_MOST_NAMES_SUGGESTED = 200
_MODULES = ("pytest", "datetime", "date", "time", "decimal", "uuid", "pathlib", "asyncio")
_FIXED_TIME = 'Write a fixed time as text, such as "2030-01-07T18:00:00Z", or a date such as "2030-01-07".'
_INSTEAD = {
    **dict.fromkeys(("now", "utcnow", "today", "timedelta"), _FIXED_TIME),
    **dict.fromkeys(("any", "all"), 'Write assert {"field": value} in results, or assert on results[0].'),
    "isinstance": "Delete this line, since a result's type is checked anyway.",
    "json": "A result is the value itself, so use its fields, as in note.title.",
    "sleep": "A test cannot wait. Give it only a docstring that says what must hold.",
    "print": "Delete this line.",
    "gather": "Write together(…) around the calls.",
}


class UsesBroken(Exception):
    """It calls a declaration that has a finding of its own."""


@dataclass
class Reading:
    """One test so far."""

    contract: Contract
    scope: Scope
    commands: dict[tuple[str, ...], Endpoint]
    taken: set[str]  # every name in the test
    steps: list[Step] = field(default_factory=list)
    types: dict[str, Type] = field(default_factory=dict)  # by saved name, and by the path of a reference
    roles: dict[str, str] = field(default_factory=dict)  # by actor
    used: set[str] = field(default_factory=set)  # the names that it reads
    is_partial: bool = False  # a statement could not be read

    def type_of(self, value: JsonValue) -> Type:
        return self.types.get(referred(value) or "", ANY)

    def record(self, kind: Type) -> Entity | None:
        return {_RUN.name: _RUN, _CALLER.name: _CALLER}.get(kind.name) or self.contract.record(kind.name)

    def save(self, step: Step, kind: Type, name: str = "") -> JsonValue:
        number = len(self.steps)
        while not name and (name := f"_{number}") in self.taken:
            number, name = number + 1, ""
        self.taken.add(name)
        step.save, self.types[name] = name, kind
        self.roles.pop(name, None)
        if step.do in ("user", "impostor"):
            self.roles[name] = step.role
        return reference(name)

    def value(self, node: ast.expr) -> JsonValue:
        match node:
            case ast.Name(id=name):
                if name not in self.types:
                    fix = f"Name a result first, as in {name} = …, or write the value itself."
                    raise Fault(node, "unknown-field", f"Nothing before this line is called {name}.", fix)
                return reference(name)
            case ast.Attribute() | ast.Subscript():
                return self._part(node)
            case ast.Call(func=ast.Name(id="len"), args=[inner]):
                return {LENGTH: self.value(inner)}
            case ast.Call(args=[inner, *_]) if last_name(node.func) == "approx":
                return self.value(inner)  # numbers are always compared approximately
            case ast.Call(func=ast.Name(id=name)) if (record := self.contract.record(name)) and record.kind != "class":
                return self._record(node, record)
            case ast.Call() | ast.Await() if called := self.call(node):
                return self.save(*called)
        return literal(node, self.value)

    def _record(self, node: ast.Call, record: Entity) -> JsonValue:
        given = self._arguments(node, [column.name for column in record.columns], record.name)
        if unknown := [name for name in given if not record.column(name)]:
            raise _no_such_field(node, record, unknown[0])
        return given

    def _part(self, node: ast.Attribute | ast.Subscript) -> JsonValue:
        part = node.attr if isinstance(node, ast.Attribute) else constant(node.slice)
        return self.part_of(self.value(node.value), part, node)

    def part_of(self, whole: JsonValue, part: JsonValue, node: ast.expr) -> JsonValue:
        path, kind = referred(whole), self.type_of(whole).bare
        if not path or not isinstance(part, str | int):
            raise Fault(node, "not-in-notation", f"{quote(node)} is no part of a result.", "Write the value itself.")
        record = self.record(kind)
        if record and (getter := self.contract.operation(f"{record.name}.{part}")) and getter.binding == "property":
            step = Step(call=getter.operation, on=path, line=node.lineno)
            self.steps.append(step)
            return self.save(step, type_of(getter.returns))
        if record and (record.id, f"{part}") in self.scope.unread_fields:
            raise UsesBroken
        if path in self.roles and self.contract.stand_ins and part not in (known := known_of_a_user(self.contract)):
            message = f"Signing up neither takes nor gives a user's {part}, so a test cannot know it."
            raise Fault(node, "unknown-field", message, f"Use one of: {', '.join(sorted(known))}.")
        path += f".{part}" if isinstance(node, ast.Attribute) and isinstance(part, str) else f"[{part!r}]"
        self.types[path] = _part_type(node, kind, record, part)
        return reference(path)

    def call(self, node: ast.expr) -> tuple[Step, Type] | None:
        """Adds the step of a call, and gives its result's type. None if it is a value that is spelt as a call."""
        inner = node.value if isinstance(node, ast.Await) else node
        if not isinstance(inner, ast.Call):
            return None
        operation, step = self._callee(inner)
        own_steps = {"user": self._user, "impostor": self._impostor, "file": self._file, "run": self._run}
        if operation:
            step.call, step.is_async = operation.operation, inner is not node
            step.arguments = self._inputs(inner, operation)
            kind = _result_type(operation)
            if operation.operation.endswith(".__init__") or kind.name == SELF:
                kind = Type(operation.operation.partition(".")[0])
        elif isinstance(inner.func, ast.Name) and inner.func.id in own_steps:
            kind = own_steps[inner.func.id](inner, step)
        elif isinstance(inner.func, ast.Name) and inner.func.id in ("together", "attempt"):
            kind = read_together(self, inner, step, inner.func.id)
        elif (record := self.contract.record(last_name(inner.func))) and record.kind == "class":
            step.call, step.arguments = f"{record.name}.__init__", self._arguments(inner, [], record.name)
            kind = Type(record.name)
        elif last_name(inner.func)[:1].isupper() or last_name(inner.func) in ("len", "approx", "date", "datetime"):
            return None
        else:
            raise self._unknown(inner)
        self.steps.append(step)
        return step, kind

    def _callee(self, call: ast.Call) -> tuple[Endpoint | None, Step]:
        step, name = Step(line=call.lineno), last_name(call.func)
        match call.func:
            case ast.Name() if name in self.types and not self.contract.operation(name):
                step.on, name = name, f"{self.types[name].name}.__call__"
            case ast.Name() if self.contract.record(name):
                name = f"{name}.__init__"
            case ast.Attribute(value=ast.Name(id=actor)) if actor in self.roles:
                step.actor = actor
            case ast.Attribute(value=ast.Name(id=owner)) if owner not in self.types and self.contract.record(owner):
                name = f"{owner}.{name}"
            case ast.Attribute(value=of) if last_name(of) in _MODULES and last_name(of) not in self.types:
                return None, step
            case ast.Attribute(value=ast.Name(id=actor)) if actor not in self.types and self.contract.operation(name):
                fix = f"Begin with {actor} = user()." if self.contract.accounts else f"Write {name}(…) alone."
                raise Fault(call, "unknown-field", f"Nothing before this line is called {actor}.", fix)
            case ast.Attribute(value=instance):
                step.on = referred(self.value(instance)) or ""
                name = f"{self.types.get(step.on, ANY).bare.name}.{name}"
        operation = self.contract.operation(name)
        is_unread = name.partition(".")[0] in self.scope.broken or name.startswith("any.")
        if (is_unread and not operation) or (operation and operation.id in self.scope.unread_inputs):
            raise UsesBroken if self.scope.findings else self._unknown(call)
        return operation, step

    def _unknown(self, call: ast.Call) -> Fault:
        name = last_name(call.func)
        known = [each.operation.rpartition(".")[2] for each in self.contract.endpoints[:_MOST_NAMES_SUGGESTED]]
        fix = "A test can call only the spec's operations. What those cannot show, say in its docstring alone."
        fix = _INSTEAD.get(name) or fix + did_you_mean(name, known)
        return Fault(call, "unknown-operation", f"{quote(call.func)} is no operation.", fix)

    def _arguments(self, call: ast.Call, positional: list[str], callee: str) -> dict[str, JsonValue]:
        if len(call.args) > len(positional) or any(each.arg is None for each in call.keywords):
            message = f"{callee} takes {len(positional)} arguments without their names."
            raise Fault(call, "unknown-field", message, "Give each of its inputs once, by name.")
        given = [*zip(positional, call.args, strict=False), *((str(each.arg), each.value) for each in call.keywords)]
        if len(dict(given)) < len(given):
            raise Fault(call, "duplicate-field", f"{callee} is given one input twice.", "Give it once.")
        return {name: self.value(node) for name, node in given}

    def _inputs(self, call: ast.Call, operation: Endpoint) -> dict[str, JsonValue]:
        positional = [each.name for each in operation.inputs if each.place != "keyword"]
        found = {}
        for name, value in self._arguments(call, positional, operation.operation).items():
            parameter = operation.input(name) or operation.input(f"{name}_id")
            table = self.contract.entity(parameter.references) if parameter else None
            if parameter and table and self.type_of(value).bare.name == table.name:  # a record stands for its key
                path = f"{referred(value)}.{parameter.key_column}"
                value, self.types[path] = reference(path), type_of(parameter.type)
            found[parameter.name if parameter and table else name] = value
        return found

    def _user(self, call: ast.Call, step: Step) -> Type:
        accounts = self.contract.accounts
        if self.contract.has_outside_tokens:
            step.do, step.arguments = "user", self._arguments(call, [], "user")
            if step.arguments:
                raise Fault(call, "unknown-field", "There are no accounts, so a user has no fields.", "Write user().")
            return Type(_CALLER.name)
        if not accounts:
            raise Fault(
                call,
                "no-login",
                "There are no accounts, so there is no user().",
                "Remove user(), and call each operation by its name alone.",
            )
        step.do, step.arguments = "user", self._arguments(call, ["role"], "user")
        step.role = str(step.arguments.pop("role", None) or next(iter(accounts.roles), ""))
        if step.role not in (accounts.roles or [""]) and "accounts()" not in self.scope.broken:
            roles = " or ".join(f'user("{role}")' for role in accounts.roles)
            fix = f"Write {roles or 'user()'}. Its argument is a role, not a name."
            self.scope.report(Fault(call, "unknown-role", f'"{step.role}" is not a role.', fix))
        users = self.contract.users()
        if users and (unknown := [name for name in step.arguments if not users.column(name)]):
            self.scope.report(_no_such_field(call, users, unknown[0]))
        return Type(USERS)

    def _impostor(self, call: ast.Call, step: Step) -> Type:
        step.do, step.actor = "impostor", referred(self._arguments(call, ["of"], "impostor").get("of")) or ""
        if not self.contract.accounts and not self.contract.has_outside_tokens:
            raise Fault(call, "no-login", "There are no accounts, so there is no impostor().", "Remove it.")
        if (call.args or call.keywords) and step.actor not in self.roles:
            raise Fault(call, "wrong-type", "impostor takes a user, or nothing.", "Write impostor() or impostor(ann).")
        return Type(NOTHING)

    def _file(self, call: ast.Call, step: Step) -> Type:
        step.do, step.arguments = "file", self._arguments(call, ["path", "text"], "file")
        path = step.arguments.get("path")
        if set(step.arguments) != {"path", "text"} or not isinstance(path, str):
            raise Fault(call, "missing-argument", "file needs a path and a text.", 'Write file("a.txt", "…").')
        return Type("path")

    def _run(self, call: ast.Call, step: Step) -> Type:
        if len(call.args) != 1 or call.keywords:
            raise Fault(call, "missing-argument", "run takes one command line.", 'Write run("COMMAND ARGUMENTS").')
        line = of_type(call.args[0], str, "The argument of run")
        step.do, step.arguments = "run", {"line": line}
        try:
            words = tuple(shlex.split(line))
        except ValueError:
            raise Fault(call, "wrong-type", "The command line has an open quote.", "Close it.") from None
        command = next((self.commands[words[:size]] for size in (3, 2, 1, 0) if words[:size] in self.commands), None)
        step.call = command.operation if command else ""
        if not command and self.scope.broken & {*(word.replace("-", "_") for word in words[:1])}:
            self.is_partial = True
        elif not command and not (self.commands and (not words or words[0].startswith("-"))):
            known = ", ".join(" ".join(each) for each in list(self.commands)[:20])
            fix = f"Begin with one of {known}, without the program's name." if known else "Call the operation itself."
            self.scope.report(Fault(call, "unknown-operation", f'"{" ".join(words[:1])}" is no command.', fix))
        return Type(_RUN.name)


def _result_type(operation: Endpoint) -> Type:
    """A route may list other successes, with other bodies."""
    kind = type_of(operation.returns)
    others = {each.body for each in operation.listed if not each.is_refusal} - {"", operation.returns}
    return kind if not others else Type(OPTIONAL, (kind.bare,)) if others == {NOTHING} else ANY


def _no_such_field(node: ast.expr, record: Entity, name: object) -> Fault:
    fields = ", ".join(column.name for column in record.public_columns()[:20]) or "none"
    fix = f"Write {name}_id, which holds its id." if record.column(f"{name}_id") else f"Its fields are: {fields}."
    return Fault(node, "unknown-field", f"{record.name} has no field called {name}.", fix)


def _part_type(node: ast.expr, kind: Type, record: Entity | None, part: str | int) -> Type:
    if record:
        column = record.column(str(part))
        if not column or column.secret:
            raise _no_such_field(node, record, part)
        return field_type(column) if column.required else Type(OPTIONAL, (field_type(column).bare,))
    if kind.name == "tuple" and isinstance(part, int) and kind.entry.name != MORE:
        if -len(kind.arguments) <= part < len(kind.arguments):
            return kind.arguments[part]
    elif kind.name in ("list", "stream", "tuple") and isinstance(part, int):
        return kind.arguments[0]
    elif kind.name == UNION:
        return ANY
    elif kind.name == "any" or (kind.name == "dict" and isinstance(part, str)):
        return kind.entry
    fix = "Take one entry first, as in results[0]." if kind.name == "list" else "Assert on the result as it is."
    raise Fault(node, "unknown-field", f"A result of type {type_text(kind)} has no part {part!r}.", fix)
