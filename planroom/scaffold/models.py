"""A project's tables, values and settings as classes, and its refusals."""

import keyword
from collections.abc import Iterator

from planroom.scaffold.python import (
    LIMITED,
    PLAIN,
    STRICT,
    TYPE_IMPORTS,
    Names,
    Spellings,
    call,
    docstring,
    indented,
    listing,
    module,
    within_class,
)
from planroom.scaffold.signatures import is_pythons_own, may_be_null_or_absent
from planroom.scaffold.tables import INTEGER, JSON, MOMENT, Rule, Schema, Table, key_of
from planroom.spec.contract import SESSIONS, Column, Entity
from planroom.spec.scope import USUAL_REFUSALS
from planroom.spec.types import OPTIONAL, Type
from planroom.spec.values import field_type

_FAILED_LOGIN = "_FailedLogin"
_CODE_LENGTH = 10
_NEW_IDS = {"uuid": "columns.new_id", "str": "columns.new_text_id"}
_HEAD = f'''"""The spec's tables, values and settings."""

{TYPE_IMPORTS}
import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Mapped, mapped_column, relationship

from .runtime import columns, kinds
from .runtime.accounts import Accounts
from .runtime.calls import OMITTED
from .runtime.files import Download, Upload
from .runtime.limits import Email, Limits, Url
from .runtime.records import Record
from .runtime.settings import Settings
'''


def has_default(column: Column) -> bool:
    return not column.required or column.default is not None or bool(column.only)


def _class(head: str, body: list[str]) -> str:
    return f"{head}:\n{indented(filter(None, body)) or '    pass'}\n"


def _field_default(names: Names, entity: Entity, column: Column, spellings: Spellings) -> str:
    maker, value = "Field" if entity.kind == "settings" else "data_field", names.default(column, spellings)
    value = "OMITTED" if may_be_null_or_absent(column) else value
    options = ["repr=False"] if column.type == "secret" else []
    if isinstance(column.default, list | dict):
        options.append(f"default_factory=lambda: {value}")
    elif options and has_default(column):
        options.append(f"default={value}")
    if options:
        return call(maker, *options)
    return value if has_default(column) else ""


def _marks(column: Column) -> list[str]:
    """Those of runtime/kinds.py, for a field of a fixed API."""
    if column.nullable is None:
        return []
    marks = ["NEVER_SHOWN", *["NEEDED"] * (column.is_needed and not column.nullable)] * (column.only == "write")
    if may_be_null_or_absent(column):
        return ["MAY_BE_OMITTED", "UNLESS_OMITTED", *marks]
    is_left_out = has_default(column) and column.default is None and not column.nullable
    return ["NEVER_NULL"] * (is_left_out and column.type != "any") + ["UNLESS_NONE"] * is_left_out + marks


def field_lines(names: Names, entity: Entity, members: list[str], *, is_dataclass: bool = True) -> Iterator[str]:
    """For any class but a table's."""
    is_strict = entity.kind == "value" and not names.is_plain_library
    spellings, plain = (within_class(each, members) for each in (STRICT if is_strict else LIMITED, PLAIN))
    for column in entity.columns:
        kind, alias = field_type(column), column.alias if is_strict or entity.kind == "settings" else ""
        marks = _marks(column) if is_strict else []
        kind = Type(OPTIONAL, (kind.bare,)) if has_default(column) and column.default is None else kind
        text = names.annotation(column, kind, spellings, alias, marks=marks)
        text = repr(text) if entity.kind != "class" and any(part.is_record for part in kind.walk()) else text
        default = names.default(column, plain) if has_default(column) else ""
        default = _field_default(names, entity, column, plain) if is_dataclass else default
        yield f"{column.name}: {text}" + (f" = {default}" if default else "")


def _value(names: Names, entity: Entity) -> str:
    name, defaults = names.records[entity.name], [*map(has_default, entity.columns)]
    fields = field_lines(names, entity, [each.name for each in entity.columns])
    if entity.kind == "settings":
        source = f"{name}.load() reads it from the variables that have these names in capitals."
        return _class(f"class {name}(Settings)", [docstring(entity.summary, source), *fields])
    options = "" if defaults == sorted(defaults) else "(kw_only=True)"
    closing = "@kinds.closed\n" * (entity.is_closed and not names.is_plain_library)
    return _class(f"{closing}@dataclass{options}\nclass {name}", [docstring(entity.summary), *fields])


def code_length(column: Column) -> int:
    return min(max(_CODE_LENGTH, column.min_length or 0), column.max_length or 2**16)


def filling(entity: Entity, column: Column) -> str:
    """The function by which the service fills it, if it does."""
    match column.filled_by:
        case "id":
            return _NEW_IDS.get(column.type, "")
        case "now" | "updated":
            return "columns.now" if column.type == "datetime" else "columns.today"
        case "random" if column.type == "uuid":
            return "columns.random_uuid"
        case "random":
            return f"columns.unused_code({entity.table!r}, {column.name!r}, {code_length(column)})"
    return ""


def _column(names: Names, entity: Entity, table: Table, column: Column) -> str:
    own, stored, kind = names.attributes(entity), table.columns[column.name], field_type(column)
    strict, plain = (within_class(each, own.values()) for each in (STRICT, PLAIN))
    stored_type = f"columns.Json({names.type(kind.bare, strict)})" if stored.type == JSON else stored.type
    default = filling(entity, column)
    if column.default is not None:
        default = "lambda: " * isinstance(column.default, list | dict) + names.default(column, plain)
        stored_type += ".evaluates_none()" * stored.nullable  # or a null would take the default
    info = {"alias": column.alias, "hidden": column.secret}
    options = {
        "primary_key": column.filled_by == "id",
        "nullable": column.filled_by != "id" and repr(stored.nullable),
        "default": default,
        "onupdate": default if column.filled_by == "updated" else "",
        "info": {name: value for name, value in info.items() if value},
    }
    mapped = call("mapped_column", repr(column.name) * (own[column.name] != column.name), stored_type, **options)
    return f"{own[column.name]}: Mapped[{names.annotation(column, kind, strict)}] = {mapped}"


def _relationships(names: Names, entity: Entity) -> Iterator[str]:
    """They also tell SQLAlchemy in which order to write."""
    own = names.attributes(entity)
    taken = {*own.values(), *"metadata registry self sa kinds columns relationship list dict date datetime".split()}
    for column in entity.columns:
        target, name = names.contract.entity(column.references), column.name.removesuffix("_id")
        if not target:
            continue
        name = name if name.isidentifier() and name not in taken and not keyword.iskeyword(name) else f"{name}_record"
        kind = names.records[target.name] + " | None" * (not column.required)
        remote = "[id]" if target is entity else ""
        link = call("relationship", foreign_keys=f"[{own[column.name]}]", remote_side=remote)
        yield f"{name}: Mapped[{kind!r}] = {link}"


def _rule(name: str, rule: Rule) -> str:
    parts = [*map(repr, rule.columns), *(f"sa.text({sqlite!r})" for sqlite, _ in rule.parts)]
    info = {"refusal": rule.refusal} if rule.refusal else {}
    if rule.kind == "foreignkey":
        ends = listing(parts), listing([repr(f"{rule.target}.id")])
        return call("sa.ForeignKeyConstraint", *ends, name=repr(name), ondelete=rule.on_delete and repr(rule.on_delete))
    if rule.kind == "check":
        return call("sa.CheckConstraint", repr(rule.parts[0][0]), name=repr(name), info=info)
    return call("sa.Index", repr(name), *parts, unique=rule.kind == "unique", info=info)


def _table_options(table: Table) -> list[str]:
    options = [_rule(name, rule) for name, rule in table.rules.items()]
    options += ["{'sqlite_autoincrement': True}"] * (table.columns["id"].type == INTEGER)  # no ID is used again
    return [f"__tablename__ = {table.name!r}", f"__table_args__ = ({', '.join(options)},)" if options else ""]


def _table(names: Names, entity: Entity, table: Table) -> str:
    columns = [_column(names, entity, table, each) for each in entity.columns]
    body = [docstring(entity.summary), *columns, *_relationships(names, entity), "\n", *_table_options(table)]
    return _class(f"class {names.records[entity.name]}(Record)", body)


def _own_table(table: Table) -> str:
    kinds = {INTEGER: "int", MOMENT: "datetime"}
    body = []
    for name, stored in table.columns.items():
        mapped = call("mapped_column", stored.type, primary_key=name == "id")
        body.append(f"{name}: Mapped[{kinds.get(stored.type, 'str')}] = {mapped}")
    name = "_" + table.name.title().replace("_", "").removesuffix("s")
    return _class(f"class {name}(Record)", [*body, "\n", *_table_options(table)])


def models_source(names: Names, schema: Schema, class_imports: list[str]) -> str:
    entities = names.contract.entities
    parts = [_HEAD, f"if TYPE_CHECKING:\n{indented(class_imports)}" if _holds_a_class(names) else ""]
    parts += ['kinds.CONFIG["extra"] = "ignore"  # as in OpenAPI\n'] * (
        "http" in names.vias and names.contract.is_fixed
    )
    parts += [_value(names, each) for kind in ("value", "settings") for each in entities if each.kind == kind]
    parts += [_table(names, each, schema[key_of(each)]) for each in names.contract.tables()]
    parts += [_own_table(table) for table in schema.values() if table.name.startswith("_")]
    return module(*parts, _accounts(names))


def _accounts(names: Names) -> str:
    contract, users = names.contract, names.contract.users()
    if not contract.accounts or not users:
        return ""
    sessions = next(names.records[each.name] for each in contract.entities if each.origin == SESSIONS)
    tables, login = (
        (names.records[users.name], sessions, _FAILED_LOGIN),
        names.attributes(users)[contract.accounts.login],
    )
    return f"accounts = {call('Accounts', *tables, login=repr(login), roles=contract.accounts.roles)}\n"


def _holds_a_class(names: Names) -> bool:
    contract = names.contract
    columns = (column for each in contract.entities if each.kind == "value" for column in each.columns)
    records = (contract.record(part.name) for column in columns for part in field_type(column).walk())
    return any(each and each.kind == "class" for each in records)


def model_names(names: Names) -> list[str]:
    return [
        names.records[each.name] for each in names.contract.entities if each.kind != "class" and each.origin != SESSIONS
    ]


def refusal_names(names: Names) -> list[str]:
    return [names.refusals[kind.name] for kind in names.contract.refusals if not is_pythons_own(kind)]


def errors_source(names: Names) -> str:
    usual, parts = {kind.name: kind.status for kind in USUAL_REFUSALS}, []
    for kind in (each for each in names.contract.refusals if not is_pythons_own(each)):
        if kind.name not in usual:
            body = [docstring(kind.summary), f"code = {kind.code!r}", f"status = {kind.status}"]
            parts.append(_class(f"class {names.refusals[kind.name]}(Refusal)", body))
        elif kind.status != usual[kind.name]:
            parts.append(f"{kind.name}.status = {kind.status}\n")
    imports = f"from .runtime.errors import Exit, Refusal, {', '.join(usual)}"
    return module(
        '"""The spec\'s refusals."""',
        imports,
        f"__all__ = {sorted(['Exit', 'Refusal', *refusal_names(names)])}",
        *parts,
    )


def offered(names: Names) -> dict[str, list[str]]:
    """By module, what `from ..generated import …` gives a stub."""
    found = {"errors": ["Exit", "Refusal", *refusal_names(names)], "models": model_names(names)}
    found["models"] += ["accounts"] * bool(names.contract.stand_ins)
    found |= {"runtime.responses": ["set_response"]} if "http" in names.vias else {}
    found |= {"runtime.calls": ["OMITTED"]} if names.contract.is_fixed else {}
    found |= {"runtime.files": ["Download", "Upload"], "runtime.limits": ["Email", "Limits", "Url", "checked"]}
    return found | ({"runtime.database": ["Database", "transaction"]} if names.has_tables else {})


def offering_source(names: Names) -> str:
    found = {home: own for home, own in offered(names).items() if own}
    imports = "\n".join(f"from .{home} import {', '.join(own)}" for home, own in found.items())
    everything = sorted(name for own in found.values() for name in own)
    return module(
        '"""What your own code may import: the records, the values and the refusals."""',
        imports,
        f"__all__ = {everything}",
    )
