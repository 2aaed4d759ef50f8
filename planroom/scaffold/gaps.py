"""What a spec can say, and `scaffold` cannot write."""

from collections.abc import Iterator
from dataclasses import dataclass

from planroom.errors import UsageError
from planroom.scaffold.dialects import only_in_sqlite
from planroom.scaffold.python import OWN_MODULES, Names, parts_in
from planroom.spec.api import EVENT_STREAM, FORMS, is_json
from planroom.spec.contract import Contract, Endpoint
from planroom.spec.conventions import summary_of
from planroom.spec.types import type_of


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
    whole = [each.type for each in operation.inputs if each.place == "content"] or ["dict"]
    for media_type, kind in ((operation.takes, type_of(whole[0])), (operation.gives, type_of(operation.returns))):
        if (
            not is_json(media_type)
            and media_type not in (*FORMS, EVENT_STREAM)
            and (kind.is_record or kind.arguments or kind.name == "dict")
        ):
            yield f"{name} reads and writes its records as JSON, and not as {media_type}."
    table = names.contract.entity(operation.entity)
    is_standard = table and operation.effect != "custom" and not operation.origin
    if table and is_standard and operation.summary != summary_of(operation.effect, table, operation.order):
        yield f"{name} does the standard {operation.effect}. Whatever more its docstring says is not written."


def gaps(names: Names) -> list[Gap]:
    contract = names.contract
    found = [Gap(each.line, text) for each in contract.endpoints for text in _of_operation(names, each)]
    for table in contract.tables():
        for field, _ in parts_in(contract, table.columns):
            if getattr(field, "only", "") == "write":
                found.append(Gap(table.line, f"{field.name} is write-only, so it is not stored within a {table.name}."))
        for functions in filter(None, map(only_in_sqlite, table.checks)):
            text = f"A check of {table.name} uses {', '.join(functions)}, which PostgreSQL may lack or read otherwise."
            found.append(Gap(table.line, f"{text} Before you use that database, see to it in the migration."))
    return sorted(set(found))
