"""The contract's types as JSON Schemas."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import JsonValue

from planroom.spec.contract import SESSIONS, Contract, Entity, Value
from planroom.spec.types import NOTHING, OPTIONAL, UNION, Type, type_of
from planroom.spec.values import as_field, field_type

Schema = dict[str, Any]
_FORMATS = {
    "date": "date",
    "datetime": "date-time",
    "decimal": "decimal",
    "uuid": "uuid",
    "url": "uri",
    "email": "email",
    "secret": "password",
    "upload": "binary",
    "file": "binary",
}
_SCALARS: dict[str, Schema] = {
    "str": {"type": "string"},
    "path": {"type": "string"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "bool": {"type": "boolean"},
    NOTHING: {"type": "null"},
    **{name: {"type": "string", "format": known_as} for name, known_as in _FORMATS.items()},
}
_BOUNDS = {"above": "exclusiveMinimum", "minimum": "minimum", "below": "exclusiveMaximum", "maximum": "maximum"}
_COUNTED = {"list": "Items", "dict": "Properties"}


def _or_null(schema: Schema) -> Schema:
    return {"anyOf": [*(schema["anyOf"] if list(schema) == ["anyOf"] else [schema]), {"type": "null"}]}


def _limits(field: Value) -> Schema:
    # A decimal travels as text, to which JSON Schema's own bounds do not apply.
    prefix, counted = "x-" * (field.type == "decimal"), _COUNTED.get(type_of(field.type).name, "Length")
    found = {prefix + keyword: getattr(field, name) for name, keyword in _BOUNDS.items()}
    found |= {f"min{counted}": field.min_length, f"max{counted}": field.max_length, "pattern": field.pattern or None}
    found |= {f"{prefix}multipleOf": field.multiple_of, "uniqueItems": field.unique_items or None}
    found["format"] = field.format or None
    return {keyword: limit for keyword, limit in found.items() if limit is not None}


class Schemas:
    """Every table is a named schema. A value becomes one unless it is only a flat result, which is written in place.

    In a fixed API the tables are no part of it, and each value has its name.
    """

    def __init__(self, contract: Contract, inputs: Iterable[Value]) -> None:
        self._contract = contract
        self._given = self._held_by(inputs)
        self._names: dict[str, str] = {}  # by the entity's ID
        self._records: dict[str, Entity] = {}  # by the schema's name
        for table in () if contract.is_fixed else contract.tables():
            if table.origin != SESSIONS:  # they never leave the server
                self._reference(table)

    def _held_by(self, fields: Iterable[Value]) -> set[str]:
        found, pending = set(), list(fields)
        while pending:
            for part in type_of(pending.pop().type).walk():
                if (record := self._contract.record(part.name)) and record.id not in found:
                    found.add(record.id)
                    pending += record.columns
        return found

    def _reference(self, record: Entity) -> Schema:
        if record.id not in self._names:
            name = re.sub(r"[^A-Za-z0-9._-]", "", record.name)
            self._names[record.id] = name if name and name not in self._records else record.id
            self._records[self._names[record.id]] = record
        return {"$ref": f"#/components/schemas/{self._names[record.id]}"}

    def _is_flat_result(self, record: Entity) -> bool:
        holds_records = any(part.is_record for column in record.columns for part in type_of(column.type).walk())
        return (
            not self._contract.is_fixed
            and record.kind != "table"
            and not holds_records
            and record.id not in self._given
        )

    def of_type(self, kind: Type, *, is_result: bool = False) -> Schema:
        if kind.limits:
            return self.of_type(kind.unlimited, is_result=is_result) | _limits(as_field(kind))
        if kind.name == UNION:
            return {"anyOf": [self.of_type(each) for each in kind.arguments]}
        if record := self._contract.record(kind.name):
            return self._record(record) if is_result and self._is_flat_result(record) else self._reference(record)
        if kind.name == "literal":
            return _SCALARS[type(kind.values[0]).__name__] | {"enum": list(kind.values)}
        if kind.name not in ("list", "dict", "stream", OPTIONAL):
            return dict(_SCALARS.get(kind.name, {}))
        entry = self.of_type(kind.entry, is_result=is_result)
        if kind.name == "list":
            return {"type": "array", "items": entry}
        if kind.name == "dict":
            return {"type": "object", "additionalProperties": entry}
        return _or_null(entry) if kind.name == OPTIONAL else entry

    def _on_the_wire(self, value: JsonValue, kind: Type) -> JsonValue:
        record = self._contract.record(kind.bare.name)
        if isinstance(value, list):
            return [self._on_the_wire(entry, kind.bare.entry) for entry in value]
        if isinstance(value, dict) and record:
            given = (column for column in record.columns if column.name in value)
            return {each.wire_name: self._on_the_wire(value[each.name], type_of(each.type)) for each in given}
        if isinstance(value, dict):
            return {key: self._on_the_wire(entry, kind.bare.entry) for key, entry in value.items()}
        return str(value) if kind.bare.name == "decimal" and value is not None else value

    def of_field(self, field: Value) -> Schema:
        """Without its null."""
        schema = self.of_type(field_type(field).bare) | _limits(field)
        if field.default is not None:
            schema["default"] = self._on_the_wire(field.default, type_of(field.type))
        return schema | ({"description": field.description} if field.description else {})

    def of_input(self, field: Value) -> Schema:
        """An optional input is left out, rather than null, unless a fixed API says both."""
        is_null = self._contract.is_fixed and getattr(field, "nullable", False)
        schema = _or_null(self.of_field(field)) if is_null else self.of_field(field)
        return schema | ({f"{only}Only": True} if (only := getattr(field, "only", "")) else {})

    def of_body(self, fields: Sequence[Value]) -> Schema:
        properties = {field.wire_name: self.of_input(field) for field in fields}
        return _object(properties, [field.wire_name for field in fields if field.required])

    def _record(self, record: Entity) -> Schema:
        """An answer has every field, so no default. Where a caller gives the record too, some may be left out."""
        if self._contract.is_fixed and record.kind == "value":
            about = {"description": record.summary} if record.summary else {}
            return self.of_body(record.columns) | about | ({"additionalProperties": False} if record.is_closed else {})
        properties, required = {}, []
        for column in record.public_columns():
            schema = self.of_field(column)
            if record.id not in self._given:
                schema.pop("default", None)
            properties[column.wire_name] = schema if column.required else _or_null(schema)
            if record.id not in self._given or (column.required and column.default is None):
                required.append(column.wire_name)
        return _object(properties, required)

    def named(self) -> dict[str, Schema]:
        """All that were referred to, so ask last."""
        found: dict[str, Schema] = {}
        while pending := list(self._records)[len(found) :]:
            found |= {name: self._record(self._records[name]) for name in pending}
        return found


def _object(properties: Schema, required: list[str]) -> Schema:
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})
