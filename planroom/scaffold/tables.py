"""A project's schema.sql: the spec's tables, with what the generated code needs of them."""

import json
from collections.abc import Iterator

from planroom.spec.contract import Check, Column, Contract, Endpoint, Entity
from planroom.spec.names import snake
from planroom.spec.schema import create_table, literal, quoted
from planroom.spec.types import TEXTS, type_of

_NEW_UUID = (
    "(lower(printf('%s-%s-4%.3s-a%.3s-%s', "
    "hex(randomblob(4)), hex(randomblob(2)), hex(randomblob(2)), hex(randomblob(2)), hex(randomblob(6)))))"
)
_NOW = "(strftime('%Y-%m-%dT%H:%M:%S+00:00', 'now'))"
_WRITES = {"created": ("INSERT", "NEW"), "updated": ("UPDATE", "NEW"), "deleted": ("DELETE", "OLD")}


def is_json(column: Column) -> bool:
    kind = type_of(column.type)
    return kind.is_record or kind.name in ("list", "dict", "any")


def _comparable(column: Column) -> str:
    """A Decimal is stored as text."""
    return f'CAST("{column.name}" AS NUMERIC)' if column.type == "decimal" else f'"{column.name}"'


def sort_key(table: Entity, order: str) -> str:
    column = table.column(order.lstrip("-"))
    assert column, "the spec's checks have passed"
    return _comparable(column) + " DESC" * order.startswith("-")


def _limits(column: Column) -> Iterator[str]:
    """In the table too, since a custom operation may write what is none of its inputs."""
    kind, name = type_of(column.type).name, quoted(column.name)
    if kind in TEXTS or kind == "list":
        length = f"{'length' if kind in TEXTS else 'json_array_length'}({name})"
        bounds = ((">=", column.min_length), ("<=", column.max_length))
        yield from (f"{length} {sign} {bound}" for sign, bound in bounds if bound is not None)
    if column.pattern:
        yield f"{name} REGEXP {literal(column.pattern)}"


def _as_stored(table: Entity) -> Entity:
    table = table.model_copy(deep=True)
    for column in table.columns:
        if is_json(column) and column.default is not None:
            column.default = json.dumps(column.default)
        for check in table.checks:
            check.sql = check.sql.replace(f'"{column.name}"', _comparable(column))
    table.checks += [Check(text=sql, sql=sql) for column in table.columns for sql in _limits(column)]
    return table


def _text_type(column: Column) -> str:
    """Its first word tells sqlite3 how to read the text."""
    words = (
        "JSON TEXT" if is_json(column) else {"decimal": "DECIMAL TEXT", "uuid": "UUID TEXT"}.get(column.type, "TEXT")
    )
    is_made = column.filled_by == "id" or (column.filled_by == "random" and column.type == "uuid")
    return f"{words} DEFAULT {_NEW_UUID}" if is_made else words


def table_statement(contract: Contract, table: Entity) -> str:
    text = create_table(contract, _as_stored(table))
    for column in table.columns:
        start = f"\n  {quoted(column.name)} "
        text = text.replace(f"{start}TEXT", start + _text_type(column), 1)
    # An ID that is used again would hand a new record to whoever held the old one.
    text = text.replace("\n  id INTEGER PRIMARY KEY", "\n  id INTEGER PRIMARY KEY AUTOINCREMENT", 1)
    return text.replace(" DEFAULT CURRENT_TIMESTAMP", f" DEFAULT {_NOW}")


def event_names(contract: Contract, stream: Endpoint, table: Entity) -> list[str]:
    event = contract.record(type_of(stream.returns).entry.name)
    sent = event.columns[0].values if event else []
    return [name for kind in _WRITES if (name := f"{snake(table.name)}.{kind}") in sent]


def _calls(contract: Contract, table: Entity, kind: str, row: str) -> Iterator[str]:
    if table.rules and kind != "deleted":
        yield f"written({literal(table.table)}, {row}.id)"
    event, users = f"{snake(table.name)}.{kind}", contract.users()
    streams = (each for each in contract.endpoints if table.id in each.watches)
    if any(event in event_names(contract, stream, table) for stream in streams):
        keys = ["id", *(each.name for each in table.columns if users and each.references == users.id)]
        pairs = ", ".join(f"{literal(name)}, {row}.{quoted(name)}" for name in keys)
        yield f"announce({literal(event)}, json_object({pairs}))"


def _triggers(contract: Contract, table: Entity) -> Iterator[str]:
    for kind, (statement, row) in _WRITES.items():
        if calls := ", ".join(_calls(contract, table, kind, row)):
            head = f"CREATE TEMP TRIGGER {quoted(f'{table.table}_{kind}')} AFTER {statement} ON {quoted(table.table)}"
            yield f"{head} BEGIN\n  SELECT {calls};\nEND;"


def schema_source(contract: Contract) -> str:
    statements = [
        table_statement(contract, each).replace("TABLE", "TABLE IF NOT EXISTS", 1) for each in contract.tables()
    ]
    statements += [trigger for table in contract.tables() for trigger in _triggers(contract, table)]
    return "\n\n".join(statements) + "\n"
