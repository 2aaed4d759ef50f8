"""Names, types and literals for generated Python. Whatever a plan says gets into code only through these."""

import keyword
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from pydantic import JsonValue

from planroom.plan.model import Plan
from planroom.plan.names import identifier, package_name
from planroom.spec.contract import Contract, Endpoint, Entity, Value
from planroom.spec.printing import docstring_text, value_text
from planroom.spec.types import MORE, OPTIONAL, UNION, Type, type_of
from planroom.spec.values import as_field, field_type, has_type, limits_of
from planroom.text import one_line

# All that a module could need. Those that it does not use are dropped later.
TYPE_IMPORTS = """import builtins
import datetime as dt
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, field as data_field
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self
from uuid import UUID
"""
OWN_MODULES = ("generated", "logic", "migrations", "manage", "extras")
# What generated modules import or build in.
_GLOBALS = """builtins dt AsyncIterator Callable Iterator dataclass data_field date datetime Decimal Path Annotated Any
Literal Self UUID OMITTED Email Url Limits checked Refusal Exit Upload Download Database Record Mapped Field Settings
NotImplementedError str int float bool list dict tuple bytes property classmethod staticmethod transaction
set_response""".split()
_MODULES = "sa models errors kinds columns store calls database changes accounts events runtime operations".split()
_LOCALS = "db caller token record or_none hash_password Audience callers ledger preparations OMITTED".split()
_IN_A_TABLE = "metadata registry self sa kinds columns relationship mapped_column builtins dt".split()
PLAIN = {
    "decimal": "Decimal",
    "uuid": "UUID",
    "path": "Path",
    "url": "str",
    "email": "str",
    "secret": "str",
    "upload": "Upload",
    "any": "Any",
    "none": "None",
    "redirect": "str",
    "file": "Path | Download",
    "self": "Self",
    "stream": "Iterator",
    "callable": "Callable",
    "literal": "Literal",
    MORE: "...",
}
_KINDS = {
    "str": "Text",
    "secret": "Text",
    "email": "Email",
    "url": "Url",
    "path": "Path",
    "int": "Integer",
    "float": "Float",
    "bool": "Boolean",
    "decimal": "Exact",
    "date": "Date",
    "datetime": "Moment",
    "uuid": "Uuid",
    "upload": "Upload",
}
LIMITED = PLAIN | {"url": "Url", "email": "Email"}  # with the standard library alone
STRICT = PLAIN | {name: f"kinds.{kind}" for name, kind in _KINDS.items()}  # as Pydantic reads what comes from outside
_MAKERS = {"date": ".fromisoformat", "datetime": ".fromisoformat", "decimal": "", "uuid": "", "path": ""}
_DOCSTRING_WIDTH = 112  # as `import` wraps, so that its lines are not broken again

Spellings = dict[str, str]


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


def call(callee: str, *arguments: str, **options: object) -> str:
    """An argument or an option that is empty is left out."""
    given = [*filter(None, arguments), *(f"{name}={value}" for name, value in options.items() if value)]
    return f"{callee}({', '.join(given)})"


def mapping(entries: dict[str, str]) -> str:
    return "{" + ", ".join(f"{name!r}: {value}" for name, value in entries.items()) + "}"


def listing(entries: Iterable[str]) -> str:
    return f"[{', '.join(entries)}]"


def module(*parts: str) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"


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
    found = limits_of(field)
    is_narrow = found.pop("format", "") == "int32"
    return ({"ge": -(2**31), "le": 2**31 - 1} if is_narrow else {}) | found


def _limits_call(field: Value) -> list[str]:
    given = [f"{option}={value!r}" for option, value in limits(field).items()]
    return [call("Limits", *given)] if given else []


def within_class(spellings: Spellings, members: Collection[str]) -> Spellings:
    """A member such as `date` or `list` hides the type of that name from the rest of its class."""
    homes = dict.fromkeys(("str", "int", "float", "bool", "list", "dict", "tuple", "bytes"), "builtins")
    homes |= {"date": "dt", "datetime": "dt"}
    found = {name: name for name in homes} | spellings
    return {name: f"{homes[own]}.{own}" if own in homes and own in members else own for name, own in found.items()}


class Names:
    """The user's names are kept, but for the few that generated code needs."""

    def __init__(self, plan: Plan, package: str = "") -> None:
        self.plan, self.contract, self.package = plan, plan.contract, package or package_name(plan.title)
        self.has_tables = bool(self.contract.tables())
        self.vias = {str(each.via) for each in self.contract.endpoints}
        taken = [*_GLOBALS, *OWN_MODULES]
        self.refusals = distinct((kind.name for kind in self.contract.refusals), [*taken, *_MODULES], "Refusal")
        taken += self.refusals.values()
        self.records = distinct((entity.name for entity in self.contract.entities), [*taken, *_MODULES], "Record")
        taken += [*self.records.values(), *["accounts"] * bool(self.contract.stand_ins)]
        functions = [each.operation for each in self.contract.endpoints if not each.binding]
        self._functions = distinct(functions, taken)
        self._operations = distinct(functions, [*taken, *_MODULES, *_LOCALS])
        self._taken = {*taken, *self._functions.values()}

    @property
    def is_plain_library(self) -> bool:
        """It then needs no package at all."""
        has_settings = any(each.kind == "settings" for each in self.contract.entities)
        return self.vias == {"function"} and not self.has_tables and not has_settings

    def function(self, operation: Endpoint) -> str:
        return self._functions.get(operation.operation) or operation.operation.rpartition(".")[2]

    def operation(self, operation: Endpoint) -> str:
        """In generated/operations.py."""
        return self._operations[operation.operation]

    def helper(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        return name

    def exported(self, name: str, own: str) -> str:
        """The user's name, unless it would hide a module."""
        return own if name in OWN_MODULES or keyword.iskeyword(name) else name

    def refusal(self, code: str) -> str:
        return self.refusals[self.contract.refusal(code).name]

    def parameters(self, operation: Endpoint) -> dict[str, str]:
        """In its stub."""
        has_context = self.has_tables or self.contract.has_outside_tokens
        taken = ["db", "caller"] if has_context and not operation.binding else []
        taken += ["accounts"] * bool(self.contract.stand_ins)
        return distinct((parameter.name for parameter in operation.inputs), taken)

    def locals(self, operation: Endpoint) -> dict[str, str]:
        """In generated/operations.py."""
        own = self.function(operation)
        taken = [*_LOCALS, *_MODULES, f"_{own}", f"_{self.helper(f'check_{own}')}"]
        return distinct((parameter.name for parameter in operation.inputs), taken)

    def keys(self, operation: Endpoint) -> dict[str, str]:
        """By which the runtime knows each input: its name on the wire, with its place if two have that name."""
        uses = Counter(each.wire_name for each in operation.inputs)
        is_alone = {each.name: uses[each.wire_name] == 1 or each.place in ("body", "path") for each in operation.inputs}
        return {each.name: f"{each.place} " * (not is_alone[each.name]) + each.wire_name for each in operation.inputs}

    def attributes(self, table: Entity) -> dict[str, str]:
        """By each column's name."""
        taken = [*_IN_A_TABLE, *filter(str.istitle, _GLOBALS), "UUID", *self.records.values()]
        plain = {
            each.name: f"x{each.name}" if each.name.startswith(("__", "_sa_")) else each.name for each in table.columns
        }
        free = distinct(plain.values(), taken)
        return {name: free[own] for name, own in plain.items()}

    def type(self, kind: Type, spellings: Spellings = PLAIN, home: str = "") -> str:
        """`home` goes before the name of a record, but not before that of a library's class."""
        if kind.name == OPTIONAL:
            return f"{self.type(kind.entry, spellings, home)} | None"
        if kind.limits and spellings["url"] != PLAIN["url"] and (own := _limits_call(as_field(kind))):
            return f"Annotated[{self.type(kind.unlimited, spellings, home)}, {own[0]}]"
        if kind.name == UNION:
            return " | ".join(dict.fromkeys(self.type(each, spellings, home) for each in kind.arguments))
        inner = [*(self.type(each, spellings, home) for each in kind.arguments), *map(repr, kind.values)]
        if kind.name == "callable" and kind.arguments[0].name != MORE:
            inner = [listing(inner[:-1]), inner[-1]]
        if record := self.contract.record(kind.name):
            return home * (record.kind != "class") + self.records[kind.name]
        name = spellings.get(kind.name, kind.name)
        return f"{name}[{', '.join(inner)}]" if inner else name

    def annotation(
        self, field: Value, kind: Type, spellings: Spellings, alias: str = "", home: str = "", marks: Sequence[str] = ()
    ) -> str:
        """With the field's limits."""
        given = [*_limits_call(field), *[f"Field(alias={alias!r})"] * bool(alias), *(f"kinds.{each}" for each in marks)]
        text = self.type(kind, spellings, home)
        return f"Annotated[{text}, {', '.join(given)}]" if given else text

    def literal(self, value: JsonValue, kind: Type, spellings: Spellings = PLAIN, home: str = "") -> str:
        kind = kind.bare
        if kind.name == UNION:
            kind = next((each for each in kind.arguments if has_type(self.contract, value, each)), kind)
        record = self.contract.record(kind.name)

        def inner(entry: JsonValue, own: Type) -> str:
            return self.literal(entry, own, spellings, home)

        if isinstance(value, dict) and record:
            own = self.attributes(record) if record.table else {}
            columns = (each for each in record.columns if each.name in value)
            given = (f"{own.get(each.name, each.name)}={inner(value[each.name], field_type(each))}" for each in columns)
            return call(home + self.records[record.name], *given)
        if isinstance(value, dict) and kind.name == "dict":
            return mapping({key: inner(entry, kind.entry) for key, entry in value.items()})
        if isinstance(value, list) and kind.name == "list":
            return listing(inner(entry, kind.entry) for entry in value)
        if isinstance(value, list) and kind.name == "tuple":
            return repr(tuple(value))
        if value is not None and kind.name in _MAKERS:
            return f"{spellings.get(kind.name, kind.name)}{_MAKERS[kind.name]}({str(value)!r})"
        return value_text(value) if kind.name == "bytes" else repr(value)

    def default(self, field: Value, spellings: Spellings = PLAIN, home: str = "") -> str:
        return self.literal(field.default, type_of(field.type), spellings, home)
