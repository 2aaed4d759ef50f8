"""Chooses the target for a scenario, or says why it cannot be run."""

from collections.abc import Sequence

from planroom.spec.access import roles_of
from planroom.spec.contract import Case, Contract, Endpoint, Step
from planroom.spec.standard_cases.rows import registration
from planroom.spec.standard_cases.samples import CannotTell
from planroom.spec.types import type_of
from planroom.verify.target import Target

_OF_A_CLASS = "it uses a library's class, and `verify` cannot import a library yet"
_NOT_CALLABLE = {"schedule": "a job", "event": "the handler of an outside event"}
_NOT_SENT = {"upload": "an upload", "bytes": "bytes", "callable": "a callable", "tuple": "a tuple"}


class CannotRun(Exception):
    """Says why."""


def _check_call(contract: Contract, operation: Endpoint, step: Step) -> None:
    name = operation.operation
    if operation.via in _NOT_CALLABLE:
        raise CannotRun(f"{name} is {_NOT_CALLABLE[operation.via]}, which cannot be called from outside")
    types = [operation.returns, *(each.type for each in operation.inputs if each.name in step.arguments)]
    for part in (part for text in types for part in type_of(text).walk()):
        record = contract.record(part.name)
        if record and record.kind == "class":
            raise CannotRun(_OF_A_CLASS)
        if part.name in _NOT_SENT:
            raise CannotRun(f"{name} takes or gives {_NOT_SENT[part.name]}, which `verify` cannot pass yet")
        if part.name == "stream" and operation.via != "http":
            raise CannotRun(f"{name} gives a stream, and `verify` reads one only over HTTP")


def _check_user(contract: Contract, register: Endpoint, step: Step) -> None:
    if step.role not in ("", *roles_of(contract)[:1]):
        raise CannotRun(f"it needs a user who is {step.role}, and `verify` cannot grant a role yet")
    if unset := [name for name in step.arguments if not register.input(name)]:
        raise CannotRun(f"it gives a user their {unset[0]}, which {register.operation} does not take")
    try:
        registration(contract, 0, step.arguments)
    except CannotTell:
        raise CannotRun("no valid user can be made up; give User's fields examples=[…]") from None


def _ways_in(contract: Contract, step: Step) -> list[str]:
    operation, register = contract.operation(step.call), contract.with_effect("register")
    if step.do == "run":
        return ["command"]
    if step.do == "user" and register:
        _check_user(contract, register, step)
        return [each.via for each in (register, contract.with_effect("login")) if each]
    if step.do in ("name", "assert", "file"):
        return []
    if not operation or operation.binding or step.do != "call":
        raise CannotRun(_OF_A_CLASS)
    _check_call(contract, operation, step)
    return [operation.via]


def target_for(contract: Contract, case: Case, targets: Sequence[Target]) -> Target:
    needed = {via for step in case.steps for via in _ways_in(contract, step)}
    if not needed:
        raise CannotRun("it calls no operation")
    if "http" in needed and len(needed) > 1:
        raise CannotRun("it calls both a service and a program, and `verify` cannot give them the same data yet")
    found = next((each for each in targets if needed.issubset(each.ways_in)), None)
    if not found:
        raise CannotRun(f"it needs {'--url' if 'http' in needed else '--command'}")
    if "file" not in found.own_steps and any(step.do == "file" for step in case.steps):
        raise CannotRun("it makes a file, which a service cannot see")
    return found
