"""Reads the calls of a test that may be refused: together(…), and attempt(…) for a single one."""

import ast
from typing import TYPE_CHECKING

from planroom.spec.api import BODY_METHODS
from planroom.spec.contract import Step
from planroom.spec.references import referred
from planroom.spec.scope import Fault, quote
from planroom.spec.types import ANY, Type

if TYPE_CHECKING:
    from planroom.spec.expressions import Reading

_MOST_CALLS = 50
_EXAMPLES = {"together": "won = together(ann.book(…), bob.book(…))", "attempt": "made = attempt(ann.book(…))"}


def read_together(reading: "Reading", call: ast.Call, step: Step, name: str) -> Type:
    """Its result is a list of what the calls gave that were not refused."""
    least, most = (1, 1) if name == "attempt" else (2, _MOST_CALLS)
    if call.keywords or not least <= len(call.args) <= most:
        wanted = "one call" if most == 1 else f"{least} to {most} calls"
        raise Fault(call, "missing-argument", f"{name} takes {wanted}.", f"Write {_EXAMPLES[name]}.")
    kinds = set()
    for node in call.args:
        inner, kind = _read_call(reading, node, name)
        step.calls.append(inner)
        kinds.add(kind)
    step.do, step.is_async = "together", any(each.is_async for each in step.calls)
    return Type("list", (kinds.pop() if len(kinds) == 1 else ANY,))


def _read_call(reading: "Reading", node: ast.expr, name: str) -> tuple[Step, Type]:
    node, unpacked = node.value if isinstance(node, ast.Await) else node, []
    if isinstance(node, ast.Call):
        unpacked = [each.value for each in node.keywords if each.arg is None]
        node = ast.copy_location(ast.Call(node.func, node.args, [each for each in node.keywords if each.arg]), node)
    step, kind = reading.call(node) or (Step(), ANY)
    operation = reading.contract.operation(step.call)
    if step.do != "call" or not operation or kind.name == "stream":
        message = f"{quote(node)} is no call of an operation that gives one result."
        raise Fault(node, "not-in-notation", message, f"Give {name} the calls themselves: {_EXAMPLES[name]}.")
    reading.steps.pop()
    step.is_async = operation.is_async and operation.via == "function"
    for fields in map(reading.value, unpacked):
        has_room = operation.method in BODY_METHODS or operation.via == "command"
        if not isinstance(fields, dict) or referred(fields) or not has_room:
            fix = 'Write **{"name": value}, in a call of a command, or of a POST, PUT or PATCH route.'
            raise Fault(node, "not-in-notation", f"{step.call} cannot be sent these further fields.", fix)
        step.extra = step.extra | fields
    return step, kind
