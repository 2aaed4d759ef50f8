"""Checks on tables, fields and types."""

from collections.abc import Iterator

from planroom.spec import schema
from planroom.spec.base import Finding, error
from planroom.spec.contract import Contract, Endpoint, Entity, Value
from planroom.spec.linking import named_tables, returned_table
from planroom.spec.refusals import is_creating
from planroom.spec.types import FILE, NOTHING, ONLY_IN_A_LIBRARY, REDIRECT, SELF, Type, type_of
from planroom.spec.values import field_type, has_type, is_allowed

_ONLY_RESULTS = (REDIRECT, FILE, "stream", NOTHING)


def tables_load(contract: Contract) -> Iterator[Finding]:
    first: dict[str, Entity] = {}
    for table in contract.tables():
        twin = first.setdefault(table.table, table)
        if twin is not table:
            message = f"{table.name} and {twin.name} would both be stored in {table.table}."
            yield error("bad-table", table.id, message, "Rename one.", table.line)
        elif problem := schema.why_refused(contract, table):
            message = f"SQLite refuses the table {table.name}: {problem}."
            yield error("bad-table", table.id, message, "Correct its names or its checks.", table.line)


def _fields(contract: Contract) -> Iterator[tuple[Entity | Endpoint, Value]]:
    for entity in contract.entities:
        yield from ((entity, column) for column in entity.columns)
    for operation in contract.endpoints:
        yield from ((operation, parameter) for parameter in operation.inputs if not operation.origin)


def _travels(owner: Entity | Endpoint) -> bool:
    """Whether its values are stored, or sent as text."""
    return owner.via in ("http", "command") if isinstance(owner, Endpoint) else owner.kind == "table"


def _unfit(contract: Contract, owner: Entity | Endpoint, kind: Type, *, is_result: bool) -> str:
    for part in kind.walk():
        record = contract.record(part.name)
        if part.name in _ONLY_RESULTS and not (is_result and part is kind) and _travels(owner):
            return f"{part.name} can only be an operation's whole result"
        if _travels(owner) and (part.name in ONLY_IN_A_LIBRARY or (record and record.kind == "class")):
            return f"{part.name} is only for a library"
        if part.name == SELF and not getattr(owner, "binding", "") and getattr(owner, "kind", "") != "class":
            return "Self is only for a method"
        if record and record.table and not is_result and _travels(owner):
            return f"a {part.name} can only be named by its key; give {part.name} a key of its own, or take its ids"
    return ""


def types_suit_their_places(contract: Contract) -> Iterator[Finding]:
    fix = "Give it another type."
    for owner, field in _fields(contract):
        kind = type_of(field.type)
        problem = _unfit(contract, owner, kind, is_result=False)
        is_flat = not any(part.is_record or part.name in ("dict", "upload") for part in kind.walk())
        if not problem and not is_flat and getattr(field, "place", "") in ("path", "query"):
            problem = "a path or a query holds only plain values, so use POST"
        if problem:
            yield error("unknown-type", owner.id, f"{field.name} cannot be {kind}: {problem}.", fix, owner.line)
    for operation in contract.endpoints:
        if problem := _unfit(contract, operation, type_of(operation.returns), is_result=True):
            message = f"{operation.operation} cannot return {operation.returns}: {problem}."
            yield error("unknown-type", operation.id, message, fix, operation.line)


def defaults_fit(contract: Contract) -> Iterator[Finding]:
    for owner, field in _fields(contract):
        for what, value in (("default", field.default), ("example", field.sample)):
            if value is not None and not (has_type(contract, value, field_type(field)) and is_allowed(value, field)):
                message = f"{field.name} cannot hold its own {what}."
                yield error("wrong-type", owner.id, message, f"Correct the {what}.", owner.line)


def records_can_be_created(contract: Contract) -> Iterator[Finding]:
    """Only where that is certain. A writer that returns no record might create any that it is not given."""
    made = {operation.entity for operation in contract.endpoints if is_creating(contract, operation)}
    used: set[str | None] = set()
    beyond_doubt = {table.id for table in contract.tables()}
    mentioned: set[str] = set()
    for operation in contract.endpoints:
        named = {table.id for table in named_tables(contract, operation)}
        used |= {operation.entity, *named, *operation.watches}
        if operation.effect == "custom" and operation.changes_data:
            mentioned |= {word.strip(".,;:`'s") for word in operation.summary.split()}
            if not returned_table(contract, operation) and operation.method != "DELETE":
                beyond_doubt &= named
    for table in contract.tables():
        if table.id in used and table.id not in made and table.id in beyond_doubt:
            if table.name.strip("s") not in mentioned:
                fix = f'Add an operation that creates one, such as standard({table.name}, "create").'
                yield error("never-created", table.id, f"Nothing creates a {table.name}.", fix, table.line)
