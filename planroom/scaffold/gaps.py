"""What a spec can say, and `scaffold` cannot write yet."""

from collections.abc import Iterator
from dataclasses import dataclass

from planroom.errors import UsageError
from planroom.scaffold.layout import OWN_MODULES
from planroom.scaffold.python import Names, parts_in
from planroom.scaffold.signatures import is_direct
from planroom.spec.contract import Contract, Endpoint
from planroom.spec.conventions import summary_of
from planroom.spec.types import type_of


@dataclass(frozen=True, order=True)
class Gap:
    line: int
    text: str

    def __str__(self) -> str:
        return f"spec.py:{self.line}: {self.text}"


def why_unreachable(contract: Contract, operation: Endpoint) -> str:
    """Why no route or command can be written for it, or "" if one can."""
    has_upload = any(part.name == "upload" for _, part in parts_in(contract, operation.inputs))
    if has_upload and (operation.via == "http" or operation.effect != "custom"):
        return "takes an upload"
    is_stream = operation.effect == "custom" and type_of(operation.returns).name == "stream"
    return "returns a stream" if is_stream and not is_direct(contract, operation) else ""


def refuse_unenforceable(contract: Contract) -> None:
    for operation in contract.endpoints:
        if operation.binding and operation.access != "public":
            raise UsageError(
                f"spec.py:{operation.line}: `scaffold` cannot check who calls a method, such as "
                f"{operation.operation}. Make it a function outside the class."
            )


def _of_operation(names: Names, operation: Endpoint) -> Iterator[str]:
    contract, name = names.contract, operation.operation
    command = f"`python -m {names.package} {name}`"
    if reason := why_unreachable(contract, operation):
        yield f"{name} {reason}, so it answers as not built until you write both its way in and its work."
    elif operation.via == "schedule":
        yield f"Nothing runs {name} every {operation.name}. Have a scheduler, such as cron, run {command}."
    elif operation.via == "event":
        yield f"Nothing calls {name} when {operation.name}. Connect it to that event."
    elif operation.via == "function" and name in OWN_MODULES:
        yield f"{name} is exported as {names.function(operation)}, since a module of the package has its name."
    table = contract.entity(operation.entity)
    is_standard = table and operation.effect != "custom" and not operation.origin
    if table and is_standard and operation.summary != summary_of(operation.effect, table, operation.order):
        yield f"{name} does the standard {operation.effect}. Whatever more its docstring says is not written."


def gaps(names: Names) -> list[Gap]:
    contract = names.contract
    found = [Gap(each.line, text) for each in contract.endpoints for text in _of_operation(names, each)]
    if contract.accounts and len(contract.accounts.roles) > 1:
        line = next(each.line for each in contract.shorthands if each.function == "accounts")
        found.append(Gap(line, "Roles are enforced, but no command grants one. Set `role` in the table `users`."))
    return sorted(found)
