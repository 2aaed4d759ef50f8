"""Turns a test's values into those that travel, and an answer back, holding it to its declared type."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from planroom.spec.contract import Contract, Entity
from planroom.spec.names import snake
from planroom.spec.references import BYTES, marked
from planroom.spec.types import ANY, FILE, MORE, NOTHING, OPTIONAL, REDIRECT, SELF, UNION, Type, type_of, type_text
from planroom.spec.values import field_type, has_type
from planroom.verify.matching import Email, Record
from planroom.verify.saved import Instance

HASHES = frozenset({"password_hash", "hashed_password", "password_digest", "password_salt", "token_hash"})
# As libraries write one.
_A_HASH = re.compile(r"\$(argon2(i|d|id)|2[aby]|scrypt|pbkdf2[\w-]*)\$|(scrypt|pbkdf2\w*)[$:]")
_READERS: dict[str, Callable[[Any], Any]] = {"decimal": Decimal, "email": Email}


class Mismatch(Exception):
    """Says what the answer should have held."""


class Leak(Mismatch):
    pass


def to_wire(contract: Contract, value: Any, kind: Type) -> Any:
    """A value of the wrong type is sent as it is, since a test may want it refused."""
    kind = kind.bare
    if kind.name == UNION:
        kind = next((each for each in kind.arguments if has_type(contract, value, each, whole=True)), ANY)
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if isinstance(value, Decimal) or (is_number and kind.name == "decimal"):
        return float(value) if kind.name in ("int", "float") else f"{Decimal(str(value)):f}"
    if isinstance(value, bytes):
        return {BYTES: value.hex()}
    if isinstance(value, list):
        return [to_wire(contract, entry, inner) for entry, inner in zip(value, _entry_types(kind, value), strict=True)]
    if not isinstance(value, dict):
        return value
    record, found = contract.record(kind.name), {}
    for name, entry in value.items():
        column = record.column(name) if record else None
        inner = type_of(column.type) if column else kind.entry
        found[column.wire_name if column else name] = to_wire(contract, entry, inner)
    return found


def _entry_types(kind: Type, entries: list[Any]) -> list[Type]:
    if kind.name == "tuple" and kind.entry.name != MORE and len(kind.arguments) == len(entries):
        return list(kind.arguments)
    return [kind.arguments[0] if kind.arguments else ANY] * len(entries)


def from_wire(contract: Contract, value: Any, kind: Type, secrets: Collection[str] = ()) -> Any:
    """A record gets its fields' names in Python, and loses those that the spec does not have."""
    return _Reader(contract, secrets).read(value, kind, "the result")


@dataclass
class _Reader:
    contract: Contract
    secrets: Collection[str]  # the values of hidden fields

    def read(self, value: Any, kind: Type, place: str) -> Any:
        if kind.name == NOTHING or (kind.name == OPTIONAL and value is None):
            return None
        return self._one_of(value, kind.bare, place) if kind.bare.name == UNION else self._read(value, kind.bare, place)

    def _one_of(self, value: Any, kind: Type, place: str) -> Any:
        """Of several records that fit, the one that knows the most of its fields."""
        readings = []
        for each in kind.arguments:
            try:
                readings.append(self.read(value, each, place))
            except Leak:
                raise
            except Mismatch:
                continue
        if not readings:
            raise Mismatch(f"{place} of type {type_text(kind)}")
        return max(readings, key=lambda each: sum(entry is not None for _, entry in fields_in(each)))

    def _read(self, value: Any, kind: Type, place: str) -> Any:
        record = self.contract.record(kind.name)
        if isinstance(value, Instance):
            if kind.name in ("any", "callable", SELF, *value.classes):
                return value
        elif marked(value, BYTES) and kind.name in ("any", "bytes", FILE):
            return bytes.fromhex(value[BYTES])
        elif kind.name == ANY.name or kind.name in (REDIRECT, FILE):
            return value
        elif record and record.kind != "class" and isinstance(value, dict):
            return self._record(value, record)
        elif kind.name == "dict" and isinstance(value, dict):
            return {key: self.read(entry, kind.entry, f"each entry of {place}") for key, entry in value.items()}
        elif isinstance(value, list) and self._has_room(kind, value):
            pairs = zip(value, _entry_types(kind, value), strict=True)
            return [self.read(entry, inner, f"each entry of {place}") for entry, inner in pairs]
        elif not isinstance(value, dict | list) and kind.name not in ("callable", SELF):
            return self._scalar(value, kind, place)
        raise Mismatch(f"{place} of type {type_text(kind)}")

    def _has_room(self, kind: Type, entries: list[Any]) -> bool:
        return kind.name == "list" or (
            kind.name == "tuple" and (kind.entry.name == MORE or len(kind.arguments) == len(entries))
        )

    def _scalar(self, value: Any, kind: Type, place: str) -> Any:
        if kind.name == "decimal" and not isinstance(value, str):
            raise Mismatch(f"{place} as a decimal in quotes")
        if kind.name == "datetime" and isinstance(value, str):
            value = value.upper().replace(" ", "T", 1)  # as RFC 3339 allows
        if not has_type(self.contract, value, kind):
            raise Mismatch(f"{place} of type {type_text(kind)}")
        return _READERS[kind.name](value) if kind.name in _READERS else value

    def _record(self, value: dict[str, Any], entity: Entity) -> Record:
        declared = {column.wire_name: column for column in entity.public_columns()}
        if extra := {name: entry for name, entry in value.items() if name not in declared}:
            is_nested = entity.kind != "table" or any(isinstance(entry, dict | list) for entry in extra.values())
            own = [entity, *(self.contract.tables() if is_nested else ())]
            hidden = {snake(name) for each in own for c in each.columns if c.secret for name in (c.name, c.wire_name)}
            refuse_leak(extra, HASHES | hidden | {"password"}, self.secrets)
        record = Record()
        for name, column in declared.items():
            may_lack = column.nullable is not None and (not column.required or column.only == "write")
            if name in value:
                record[column.name] = self.read(value[name], field_type(column), f"{entity.name}.{name}")
            elif may_lack:
                record[column.name] = column.default
            else:
                raise Mismatch(f"a field called {name} in each {entity.name}")
        return record


def fields_in(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """At any depth."""
    yield name, value
    if isinstance(value, dict | list):
        for key, entry in value.items() if isinstance(value, dict) else ((name, each) for each in value):
            yield from fields_in(entry, key)


def refuse_leak(value: Any, hidden: frozenset[str], secrets: Collection[str] = ()) -> None:
    for name, entry in fields_in(value):
        if name and snake(name) in hidden:
            raise Leak(f"no field called {name}")
        if isinstance(entry, str) and (entry in secrets or _A_HASH.match(entry)):
            raise Leak(f"no hidden value or hash in {name or 'the answer'}")
