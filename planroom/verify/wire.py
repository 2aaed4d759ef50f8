"""Turns a test's values into those that travel, and an answer back, holding it to its declared type."""

from decimal import Decimal
from typing import Any

from pydantic import JsonValue

from planroom.spec.contract import Contract, Entity
from planroom.spec.names import snake
from planroom.spec.types import ANY, FILE, NOTHING, OPTIONAL, REDIRECT, Type, type_of
from planroom.spec.values import field_type, has_type
from planroom.verify.matching import Record

HASHES = frozenset({"password_hash", "hashed_password", "token_hash"})


class Mismatch(Exception):
    """Says what the answer should have held."""


class Leak(Mismatch):
    pass


def to_wire(contract: Contract, value: Any, kind: Type) -> JsonValue:
    """A value of the wrong type is sent as it is, since a test may want it refused."""
    kind = kind.bare
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if isinstance(value, Decimal) or (is_number and kind.name == "decimal"):
        return float(value) if kind.name in ("int", "float") else f"{Decimal(str(value)):f}"
    if isinstance(value, list):
        return [to_wire(contract, entry, kind.entry) for entry in value]
    if not isinstance(value, dict):
        plain: JsonValue = value
        return plain
    record, found = contract.record(kind.name), {}
    for name, entry in value.items():
        column = record.column(name) if record else None
        inner = type_of(column.type) if column else kind.entry
        found[column.wire_name if column else name] = to_wire(contract, entry, inner)
    return found


def from_wire(contract: Contract, value: JsonValue, kind: Type, place: str = "the result") -> Any:
    """A record gets its fields' names in Python, and loses those that the spec does not have."""
    if kind.name == NOTHING or (kind.name == OPTIONAL and value is None):
        return None
    kind = kind.bare
    record = contract.record(kind.name)
    if kind == ANY or kind.name in (REDIRECT, FILE):
        return value
    if record and isinstance(value, dict):
        return _record(contract, value, record)
    if kind.name == "list" and isinstance(value, list):
        return [from_wire(contract, entry, kind.entry, f"each entry of {place}") for entry in value]
    if kind.name == "dict" and isinstance(value, dict):
        return {key: from_wire(contract, entry, kind.entry, f"each entry of {place}") for key, entry in value.items()}
    if kind.name == "decimal" and not isinstance(value, str):
        raise Mismatch(f"{place} as a decimal in quotes")
    if (isinstance(value, dict) and not kind.arguments) or not has_type(contract, value, kind):
        raise Mismatch(f"{place} of type {kind}")
    return Decimal(value) if kind.name == "decimal" and isinstance(value, str) else value


def _record(contract: Contract, value: dict[str, JsonValue], entity: Entity) -> Record:
    declared = {column.wire_name: column for column in entity.public_columns()}
    hidden = {snake(name) for column in entity.columns if column.secret for name in (column.name, column.wire_name)}
    extra = {name: entry for name, entry in value.items() if name not in declared}
    refuse_leak(extra, HASHES | hidden | {"password"})
    record = Record()
    for name, column in declared.items():
        if name not in value:
            raise Mismatch(f"a field called {name} in each {entity.name}")
        record[column.name] = from_wire(contract, value[name], field_type(column), f"{entity.name}.{name}")
    return record


def _keys(value: JsonValue) -> set[str]:
    if isinstance(value, dict):
        return set(value).union(*map(_keys, value.values()))
    return set().union(*map(_keys, value)) if isinstance(value, list) else set()


def refuse_leak(value: JsonValue, hidden: frozenset[str]) -> None:
    if found := [name for name in _keys(value) if snake(name) in hidden]:
        raise Leak(f"no field called {min(found)}")
