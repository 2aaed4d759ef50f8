"""Reads a test as a scenario."""

import ast

from pydantic import JsonValue

from planroom.spec import docstrings
from planroom.spec.classes import is_filler
from planroom.spec.contract import Case, Comparison, Contract, Endpoint, Step
from planroom.spec.expressions import Reading, UsesBroken
from planroom.spec.functions import Function, needs_of
from planroom.spec.literals import last_name
from planroom.spec.references import referred
from planroom.spec.scope import Fault, Scope, quote
from planroom.spec.step_checks import step_faults
from planroom.spec.types import ANY, SELF, Type, type_of, type_text

_COMPARISONS: dict[type[ast.AST], Comparison] = {
    ast.Eq: "==",
    ast.Is: "==",
    ast.NotEq: "!=",
    ast.IsNot: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.In: "in",
    ast.NotIn: "not in",
}
_NO_FIXTURES = "Remove them, and call the operations by name. Sign someone in with ann = user()."
_ONLY_STEPS = "A test only calls, names results, and asserts. What that cannot show, say in its docstring alone."


def title_of(name: str) -> str:
    words = name.removeprefix("test_").replace("_", " ").strip()
    return words[:1].upper() + words[1:]


def read_test(node: Function, contract: Contract, scope: Scope, commands: dict[tuple[str, ...], Endpoint]) -> Case:
    case = Case(id=scope.item, name=node.name, title=title_of(node.name), given=docstrings.text_of(node))
    with scope.going_on():
        for decorator in node.decorator_list:
            needs = needs_of(decorator, scope)
            if needs is None and last_name(decorator) not in ("asyncio", "anyio"):  # pytest's marks for async def
                raise Fault(decorator, "not-in-notation", f"A test cannot have {quote(decorator)}.", "Remove it.")
            case.requirements = list(dict.fromkeys([*case.requirements, *(needs or ())]))
        if any(isinstance(each, ast.arg) for each in ast.walk(node.args)):
            raise Fault(node, "not-in-notation", f"{node.name} has parameters.", _NO_FIXTURES)
    names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
    reading = Reading(contract, scope, commands, {each.id for each in names})
    reading.used = {each.id for each in names if isinstance(each.ctx, ast.Load)}
    reading.types = dict.fromkeys((each.arg for each in node.args.args), ANY)
    _read_block(reading, node.body)
    case.steps = reading.steps
    if reading.is_partial:
        scope.broken.add(node.name)
    return case


def _read_block(reading: Reading, statements: list[ast.stmt], refusal: str | None = None) -> None:
    """A `refusal` is expected of the block's last call."""
    statements = [each for each in statements if not is_filler(each)] or statements
    for statement in statements:
        start = len(reading.steps)
        try:
            is_nested = isinstance(statement, ast.With | ast.AsyncWith)
            _read_statement(reading, statement)
            if refusal and statement is statements[-1]:
                _expect(reading.steps[start:], refusal, statement)
            for step in [] if is_nested else reading.steps[start:]:
                for fault in step_faults(reading, step):
                    reading.scope.report(fault)
        except (Fault, UsesBroken) as fault:
            reading.is_partial = True
            if isinstance(fault, Fault):
                reading.scope.report(fault)
            for node in ast.walk(statement):  # so that using what it should have named is no second fault
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                    reading.types.setdefault(node.id, ANY)


def _expect(steps: list[Step], refusal: str, statement: ast.stmt) -> None:
    if not steps or steps[-1].do != "call" or isinstance(statement, ast.With | ast.AsyncWith):
        fix = "End the block with the call that is refused. For run(…), assert its code, and for together(…), its len."
        raise Fault(statement, "not-in-notation", f"{quote(statement)} is no call of an operation.", fix)
    steps[-1].error = refusal


def _read_statement(reading: Reading, node: ast.stmt) -> None:
    match node:
        case ast.Assign(targets=[ast.Tuple(elts=names)], value=ast.Tuple(elts=values)) if len(names) == len(values):
            for name, value in zip(names, values, strict=True):
                _assign(reading, name, value)
        case ast.Assign(targets=[ast.Tuple(elts=names)], value=value):
            _unpack(reading, names, value)
        case ast.Assign(targets=[name], value=value) | ast.AnnAssign(target=name, value=ast.expr() as value):
            _assign(reading, name, value)
        case ast.Assert():
            _claim(reading, node.test)
        case ast.With(items=[item]) | ast.AsyncWith(items=[item]):
            _read_with(reading, node, item)
        case ast.Expr(value=value) if reading.call(value):
            pass
        case _ if not is_filler(node):
            raise Fault(node, "not-in-notation", f"{quote(node)} cannot stand in a test.", _ONLY_STEPS)


def _assign(reading: Reading, target: ast.expr, node: ast.expr) -> None:
    name, called = _name_of(target), reading.call(node)
    if not called:
        before, value = len(reading.steps), reading.value(node)
        is_property = len(reading.steps) > before and reading.steps[-1].save == referred(value)
        if not is_property:
            reading.steps.append(Step(do="name", left=value, line=node.lineno))
        called = reading.steps[-1], reading.type_of(value)
    reading.save(*called, name)


def _unpack(reading: Reading, targets: list[ast.expr], node: ast.expr) -> None:
    whole = reading.value(node)
    for place, target in enumerate(targets):
        part = reading.part_of(whole, place, node)
        step = Step(do="name", left=part, line=node.lineno)
        reading.steps.append(step)
        reading.save(step, reading.type_of(part), _name_of(target))


def _name_of(target: ast.expr) -> str:
    if not isinstance(target, ast.Name):
        raise Fault(target, "not-in-notation", f"A test cannot set {quote(target)}.", _ONLY_STEPS)
    return target.id


def _claim(reading: Reading, node: ast.expr) -> None:
    def add(left: JsonValue, test: Comparison, right: JsonValue = None) -> None:
        reading.steps.append(Step(do="assert", left=left, test=test, right=right, line=node.lineno))

    match node:
        case ast.BoolOp(op=ast.And()):
            for part in node.values:
                _claim(reading, part)
        case ast.Compare():
            sides = [reading.value(side) for side in (node.left, *node.comparators)]
            for place, sign in enumerate(node.ops):
                add(sides[place], _COMPARISONS[type(sign)], sides[place + 1])
        case ast.UnaryOp(op=ast.Not()):
            add(reading.value(node.operand), "is false")
        case _:
            add(reading.value(node), "is true")


def _read_with(reading: Reading, node: ast.With | ast.AsyncWith, item: ast.withitem) -> None:
    match item.context_expr:
        case ast.Call(func=function, args=given, keywords=options) if last_name(function) == "raises":
            refusal = _refusal(reading, item.context_expr, given)
            name = last_name(item.optional_vars) if item.optional_vars else ""
            if options or name in reading.used:
                message = "A test cannot look at a refusal's message."
                fix = f"Write only `with raises({last_name(given[0])}):`, and assert nothing about the error."
                reading.scope.report(Fault(node, "not-in-notation", message, fix))
                reading.types.setdefault(name, ANY)
            _read_block(reading, node.body, refusal)
        case instance:
            _read_context(reading, node, reading.value(instance), item.optional_vars)


def _refusal(reading: Reading, node: ast.expr, given: list[ast.expr]) -> str:
    name = last_name(given[0]) if len(given) == 1 else ""
    if kind := reading.scope.refusal(name):
        return kind.code
    if name in reading.scope.broken:
        raise UsesBroken
    fix = f"Name one of {', '.join(list(reading.scope.refusals)[:20])}, or declare class {name or 'TooLate'}(Refusal)."
    raise Fault(node, "unknown-error", f"{quote(node)} names no refusal.", fix)


def _read_context(reading: Reading, node: ast.With | ast.AsyncWith, value: JsonValue, target: ast.expr | None) -> None:
    is_async, kind = isinstance(node, ast.AsyncWith), reading.type_of(value)
    method = "__aenter__" if is_async else "__enter__"
    entering = reading.contract.operation(f"{kind.name}.{method}")
    if not entering and (kind != ANY or not referred(value)):
        fix = f"Declare {method} in its class, or use no `with`."
        raise Fault(node, "unknown-operation", f"{type_text(kind)} has no {method}.", fix)
    step = Step(do="enter", call=entering.operation if entering else "", on=referred(value) or "", line=node.lineno)
    step.is_async = is_async
    reading.steps.append(step)
    if isinstance(target, ast.Name):
        given = type_of(entering.returns) if entering else ANY
        reading.save(step, kind if given == Type(SELF) else given, target.id)
    _read_block(reading, node.body)
    reading.steps.append(Step(do="leave", on=step.on, is_async=is_async, line=node.end_lineno or node.lineno))
