"""What a spec can say, and `scaffold` cannot write."""

from collections.abc import Iterator
from dataclasses import dataclass

from planroom.errors import UsageError
from planroom.scaffold.dialects import only_in_sqlite
from planroom.scaffold.python import OWN_MODULES, Names
from planroom.spec.contract import Contract, Endpoint
from planroom.spec.conventions import summary_of


@dataclass(frozen=True, order=True)
class Gap:
    line: int
    text: str

    def __str__(self) -> str:
        return f"spec.py:{self.line}: {self.text}"


def refuse_unenforceable(contract: Contract) -> None:
    for operation in contract.endpoints:
        if operation.binding and operation.access != "public":
            raise UsageError(
                f"spec.py:{operation.line}: `scaffold` cannot check who calls a method, such as "
                f"{operation.operation}. Make it a function outside the class."
            )


def _of_operation(names: Names, operation: Endpoint) -> Iterator[str]:
    name = operation.operation
    if operation.via not in ("http", "command") and name in OWN_MODULES:
        yield f"{name} is exported as {names.function(operation)}, since a module of the package has its name."
    table = names.contract.entity(operation.entity)
    is_standard = table and operation.effect != "custom" and not operation.origin
    if table and is_standard and operation.summary != summary_of(operation.effect, table, operation.order):
        yield f"{name} does the standard {operation.effect}. Whatever more its docstring says is not written."


def gaps(names: Names) -> list[Gap]:
    contract = names.contract
    found = [Gap(each.line, text) for each in contract.endpoints for text in _of_operation(names, each)]
    for table in contract.tables():
        for functions in filter(None, map(only_in_sqlite, table.checks)):
            text = f"A check of {table.name} uses {', '.join(functions)}, which PostgreSQL may lack or read otherwise."
            found.append(Gap(table.line, f"{text} Before you use that database, see to it in the migration."))
    return sorted(found)
