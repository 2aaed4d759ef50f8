"""A project's records, values and settings, its own refusals, and what its package exports."""

import keyword

from planroom.scaffold.layout import OWN_MODULES
from planroom.scaffold.python import TYPE_IMPORTS, Names, docstring, indented, mapping
from planroom.scaffold.signatures import is_pythons_own
from planroom.spec.contract import Column, Entity
from planroom.spec.scope import USUAL_REFUSALS
from planroom.spec.types import ANY, Type
from planroom.spec.values import field_type


def _without_classes(names: Names, kind: Type) -> Type:
    """A library's classes import the records, so the records cannot import them."""
    record = names.contract.record(kind.name)
    if record and record.kind == "class":
        return ANY
    return Type(kind.name, tuple(_without_classes(names, each) for each in kind.arguments), kind.values)


def _annotation(names: Names, entity: Entity, column: Column) -> str:
    kind = field_type(column)
    return names.annotation(column, kind if entity.kind == "class" else _without_classes(names, kind), column.alias)


def _has_default(column: Column) -> bool:
    return not column.required or column.default is not None


def _field_default(names: Names, column: Column) -> str:
    options = ["repr=False"] if column.type == "secret" else []
    if isinstance(column.default, list | dict):
        options.append(f"default_factory=lambda: {names.default(column)}")
    elif options and _has_default(column):
        options.append(f"default={names.default(column)}")
    if options:
        return f"data_field({', '.join(options)})"
    return names.default(column) if _has_default(column) else ""


def field_lines(names: Names, entity: Entity, *, is_dataclass: bool) -> list[str]:
    lines = []
    for column in entity.columns:
        default = names.default(column) if _has_default(column) else ""
        default = _field_default(names, column) if is_dataclass else default
        lines.append(f"{column.name}: {_annotation(names, entity, column)}" + (f" = {default}" if default else ""))
    return lines


def _record(names: Names, table: Entity) -> str:
    name = names.records[table.name]
    fields = {column.name: _annotation(names, table, column) for column in table.public_columns()}
    if any(keyword.iskeyword(field) or field.startswith("__") for field in fields):
        return f"{name} = TypedDict({name!r}, {mapping({field: repr(kind) for field, kind in fields.items()})})"
    body = [docstring(table.summary), *(f"{field}: {kind}" for field, kind in fields.items())]
    return f"class {name}(TypedDict):\n{indented(filter(None, body))}\n"


def _value(names: Names, entity: Entity) -> str:
    name, defaults = names.records[entity.name], [*map(_has_default, entity.columns)]
    source = f"Read it with from_environment({name}), from the variables that have these names in capitals."
    body = [docstring(entity.summary, source if entity.kind == "settings" else "")]
    body += field_lines(names, entity, is_dataclass=True)
    options = "" if defaults == sorted(defaults) else "(kw_only=True)"
    return f"@dataclass{options}\nclass {name}:\n{indented(filter(None, body)) or '    pass'}\n"


def records_source(names: Names) -> str:
    parts = ['"""The records, as the operations return them, and the values that are only passed around."""']
    parts.append(TYPE_IMPORTS)
    for entity in (each for each in names.entities() if each.kind != "class"):
        parts.append(_record(names, entity) if entity.kind == "table" else _value(names, entity))
    return "\n\n".join(parts)


def refusals_source(names: Names) -> str:
    """The lines that errors.py gets from the spec."""
    usual, parts = {kind.name: kind.status for kind in USUAL_REFUSALS}, []
    for kind in (each for each in names.contract.refusals if not is_pythons_own(each)):
        if kind.name not in usual:
            body = [docstring(kind.summary), f"code = {kind.code!r}", f"status = {kind.status}"]
            parts.append(f"class {names.refusals[kind.name]}(Refusal):\n{indented(filter(None, body))}\n")
        elif kind.status != usual[kind.name]:
            parts.append(f"{kind.name}.status = {kind.status}\n")
    return "".join(f"\n\n{part}" for part in parts)


def exported_name(name: str, own: str) -> str:
    """The user's name, unless it would hide a module."""
    return own if name in OWN_MODULES or keyword.iskeyword(name) else name


def exports_source(names: Names) -> str:
    """The lines of __init__.py. A library offers its functions, classes, values and refusals there."""
    contract, found = names.contract, []
    if any(operation.via not in ("http", "command") for operation in contract.endpoints):
        found = [("errors", "Refusal", "Refusal")]
        found += [("database", "transaction", "transaction")] if contract.tables() else []
        found += [("errors", names.refusals[k.name], k.name) for k in contract.refusals if not is_pythons_own(k)]
        found += [("records", names.records[e.name], e.name) for e in names.entities() if e.kind != "class"]
        for module in names.modules:
            found += [(module.name, names.records[each.name], each.name) for each in module.classes]
            functions = [each for each in module.operations if each.via not in ("http", "command") and not each.binding]
            found += [(module.name, names.function(each), each.operation) for each in functions]
    exported = {exported_name(name, own): (module, own) for module, own, name in found}
    lines = [f"from .{home} import {own}" + f" as {name}" * (own != name) for name, (home, own) in exported.items()]
    if any(table.rules for table in contract.tables()):
        lines.append("from . import rules  # noqa: F401 - importing it puts the rules in force")
    return "\n".join([*lines, f"\n__all__ = {sorted(exported)!r}\n" if exported else ""])
