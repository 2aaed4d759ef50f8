"""Names, types and literals for generated Python. Whatever a plan says gets into code only through these."""

import keyword
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from pydantic import JsonValue

from planroom.plan.model import Plan
from planroom.plan.names import identifier, package_name
from planroom.scaffold import layout
from planroom.spec.contract import SESSIONS, Contract, Endpoint, Entity, Value
from planroom.spec.fields import BOUNDS
from planroom.spec.printing import docstring_text, value_text
from planroom.spec.types import MORE, OPTIONAL, Type, type_of
from planroom.spec.values import field_type
from planroom.text import one_line

TYPE_IMPORTS = """from __future__ import annotations

import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, field as data_field
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypedDict
from uuid import UUID

from .values import OMITTED, Email, Field, Url, checked, or_none
"""
# What a generated module imports or builds in, and what the body of a generated operation uses.
_GLOBALS = """sqlite3 AsyncIterator Callable Iterator dataclass data_field date datetime Decimal Path Annotated Any
Literal Self TypedDict UUID OMITTED Email Field Url checked or_none from_environment Refusal Exit NotImplementedError
str int float bool list dict tuple bytes property classmethod staticmethod transaction current_user user_of""".split()
_GUARD_LOCALS = "db caller database record".split()
_WORK_LOCALS = "user token expiry credentials or_none OMITTED".split()
_SPELLINGS = {
    "decimal": "Decimal",
    "uuid": "UUID",
    "path": "Path",
    "url": "Url",
    "email": "Email",
    "secret": "str",
    "upload": "Path",
    "any": "Any",
    "none": "None",
    "redirect": "str",
    "file": "Path",
    "self": "Self",
    "stream": "Iterator",
    "callable": "Callable",
    "literal": "Literal",
    MORE: "...",
}
_MAKERS = {
    "date": "date.fromisoformat",
    "datetime": "datetime.fromisoformat",
    "decimal": "Decimal",
    "uuid": "UUID",
    "path": "Path",
}
_DOCSTRING_WIDTH = 92


def distinct(names: Iterable[str], taken: Iterable[str], suffix: str = "_") -> dict[str, str]:
    """Each name as it is, unless it is taken."""
    wanted, used, found = dict.fromkeys(names), set(taken), {}
    for name in wanted:
        is_whole = name.isidentifier() and unicodedata.is_normalized("NFKC", name)
        own = name if is_whole else identifier(name, "name")
        while own in used or keyword.iskeyword(own) or (own != name and own in wanted):
            own += suffix
        used.add(own)
        found[name] = own
    return found


def indented(lines: Iterable[str]) -> str:
    return textwrap.indent("\n".join(lines), "    ")


def docstring(*paragraphs: str | Sequence[str]) -> str:
    """Line breaks stay, and so does each entry of a paragraph that is a list."""
    parts = []
    for paragraph in filter(None, paragraphs):
        lines = paragraph.split("\n") if isinstance(paragraph, str) else paragraph
        parts.append("\n".join(textwrap.fill(one_line(line), _DOCSTRING_WIDTH) for line in lines))
    return docstring_text(*parts)


def function(head: str, body: Iterable[str], *decorators: str, is_async: bool = False) -> str:
    lines = [*(f"@{each}" for each in decorators), f"{'async ' * is_async}def {head}:", indented(filter(None, body))]
    return "\n".join(lines) + "\n"


def mapping(entries: dict[str, str]) -> str:
    return "{" + ", ".join(f"{name!r}: {value}" for name, value in entries.items()) + "}"


def parts_in(contract: Contract, fields: Iterable[Value]) -> Iterator[tuple[Value, Type]]:
    """Each part of each field's type, also inside the values that it holds."""
    pending, seen = list(fields), set()
    while pending:
        field = pending.pop()
        for part in field_type(field).walk():
            yield field, part
            record = contract.record(part.name)
            if record and record.kind != "class" and record.name not in seen:
                seen.add(record.name)
                pending += record.columns


def limits(field: Value) -> dict[str, JsonValue]:
    given = {option: getattr(field, name) for option, name in BOUNDS.items()}
    given |= {"min_length": field.min_length, "max_length": field.max_length, "pattern": field.pattern or None}
    return {option: value for option, value in given.items() if value is not None}


class Names:
    """The user's names are kept, but for the few that generated code needs."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.contract, self.package = plan, plan.contract, package_name(plan.title)
        self.modules = layout.modules(self.contract)
        taken = [*_GLOBALS, *layout.OWN_MODULES]
        self.refusals = distinct((kind.name for kind in self.contract.refusals), taken, "Refusal")
        taken += self.refusals.values()
        self.records = distinct((entity.name for entity in self.entities()), taken, "Record")
        taken += self.records.values()
        functions = (each.operation for each in self.contract.endpoints if not each.binding)
        self._functions = distinct(functions, taken)
        self._taken = {*taken, *self._functions.values()}
        self._homes = {each.id: module.name for module in self.modules for each in module.operations}

    def entities(self) -> list[Entity]:
        return [entity for entity in self.contract.entities if entity.origin != SESSIONS]

    def function(self, operation: Endpoint) -> str:
        return self._functions.get(operation.operation) or operation.operation.rpartition(".")[2]

    def module(self, operation: Endpoint) -> str:
        return self._homes[operation.id]

    def qualified(self, operation: Endpoint) -> str:
        return f"{self.module(operation)}.{self.function(operation)}"

    def helper(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        return name

    def refusal(self, code: str) -> str:
        return self.refusals[self.contract.refusal(code).name]

    def parameters(self, operation: Endpoint) -> dict[str, str]:
        taken = _GUARD_LOCALS if self.contract.tables() and not operation.binding else []
        if operation.effect != "custom":
            taken = [*taken, *_WORK_LOCALS]
        return distinct((parameter.name for parameter in operation.inputs), taken)

    def type(self, kind: Type) -> str:
        if kind.name == OPTIONAL:
            return f"{self.type(kind.entry)} | None"
        inner = [*map(self.type, kind.arguments), *map(repr, kind.values)]
        if kind.name == "callable" and kind.arguments[0].name != MORE:
            inner = [f"[{', '.join(inner[:-1])}]", inner[-1]]
        name = self.records.get(kind.name) or _SPELLINGS.get(kind.name, kind.name)
        return f"{name}[{', '.join(inner)}]" if inner else name

    def annotation(self, field: Value, kind: Type, alias: str = "") -> str:
        """With the field's limits."""
        options = ({"alias": alias} if alias else {}) | limits(field)
        given = ", ".join(f"{option}={value!r}" for option, value in options.items())
        return f"Annotated[{self.type(kind)}, Field({given})]" if given else self.type(kind)

    def literal(self, value: JsonValue, kind: Type) -> str:
        kind = kind.bare
        record = self.contract.record(kind.name)
        if isinstance(value, dict) and record:
            columns = (each for each in record.columns if each.name in value)
            given = ", ".join(f"{each.name}={self.literal(value[each.name], field_type(each))}" for each in columns)
            return f"{self.records[record.name]}({given})"
        if isinstance(value, dict) and kind.name == "dict":
            return mapping({key: self.literal(entry, kind.entry) for key, entry in value.items()})
        if isinstance(value, list) and kind.name == "list":
            return f"[{', '.join(self.literal(entry, kind.entry) for entry in value)}]"
        if isinstance(value, list) and kind.name == "tuple":
            return repr(tuple(value))
        if value is not None and kind.name in _MAKERS:
            return f"{_MAKERS[kind.name]}({str(value)!r})"
        return value_text(value) if kind.name == "bytes" else repr(value)

    def default(self, field: Value) -> str:
        return self.literal(field.default, type_of(field.type))
