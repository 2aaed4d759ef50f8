"""The tables as the database has them. The models and the migrations are both written from this."""

import hashlib
from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel, Field

from planroom.scaffold import dialects
from planroom.scaffold.dialects import quoted
from planroom.spec.access import by_record, is_open, roles_of
from planroom.spec.contract import OWNER, SESSIONS, Column, Contract, Endpoint, Entity
from planroom.spec.conventions import DAY, day_column
from planroom.spec.types import OPTIONAL, TEXTS, Type
from planroom.spec.values import field_type

TEXT, INTEGER, MOMENT, JSON = "sa.Text()", "columns.Integer", "columns.Moment()", "columns.Json()"
_STORED_AS = dict.fromkeys(TEXTS, TEXT) | {
    "path": "columns.FilePath()",
    "int": INTEGER,
    "float": "sa.Double()",
    "bool": "sa.Boolean()",
    "decimal": "columns.Exact()",
    "date": "sa.Date()",
    "datetime": MOMENT,
    "uuid": "columns.Uuid()",
}
_ON_DELETE = {"refuse": "", "cascade": "CASCADE", "null": "SET NULL"}
_SIGNS = {"above": ">", "minimum": ">=", "below": "<", "maximum": "<="}
_LONGEST_STEM = 45  # bytes, of the 63 that PostgreSQL has for a name

Sql = tuple[str, str]  # for SQLite, and for PostgreSQL


class Stored(BaseModel):
    """A column."""

    type: str  # as Python
    nullable: bool = False
    target: str = ""  # the name, in the spec, of the table that it points at
    holds: list[str] = []  # for JSON: each place inside it, with a type that may stand there
    needs: list[str] = []  # and those places that must be there


class Rule(BaseModel):
    """An index or a constraint. Its name has a digest of what it says, so a migration needs no more of an old one."""

    kind: Literal["index", "unique", "check", "foreignkey"]
    target: str = ""  # a key's table
    parts: list[Sql] = Field(default=[], exclude=True)
    columns: list[str] = Field(default=[], exclude=True)  # where it is on plain columns
    on_delete: str = Field(default="", exclude=True)
    refusal: str = Field(default="", exclude=True)


class Table(BaseModel):
    name: str
    columns: dict[str, Stored]
    rules: dict[str, Rule] = {}

    def add(self, rule: Rule, about: str) -> None:
        said = repr([self.name, rule.kind, rule.target, rule.parts, rule.columns, rule.on_delete])
        stem = f"{self.name}_{about}".encode()[:_LONGEST_STEM].decode(errors="ignore")
        self.rules[f"{stem}_{hashlib.sha256(said.encode()).hexdigest()[:8]}"] = rule


Schema = dict[str, Table]  # by the name in the spec. Those that only the runtime knows begin with a bracket.


def key_of(table: Entity) -> str:
    return "(sessions)" if table.origin == SESSIONS else table.name


def holders(contract: Contract, table: Entity, who: list[str]) -> list[str]:
    """The columns of which one must hold the caller."""
    users, columns = contract.users(), {each: table.column_for(each) for each in by_record(contract, who)}
    found = (c.name for each, c in columns.items() if c and users and (each == OWNER or c.references == users.id))
    return list(dict.fromkeys(found))


def _places(contract: Contract, kind: Type, place: str, stored: Stored, within: tuple[str, ...] = ()) -> None:
    record = contract.record(kind.name)
    if kind.name == OPTIONAL:
        stored.holds.append(f"{place}: none")
        _places(contract, kind.entry, place, stored, within)
        return
    stored.holds += [f"{place}: {each!r}" for each in kind.values] or [f"{place}: {'value' if record else kind.name}"]
    if kind.arguments:
        _places(contract, kind.entry, f"{place}[]", stored, within)
    for column in record.columns if record and record.name not in within else ():
        stored.needs += [f"{place}.{column.name}"] * (column.required and column.default is None)
        _places(contract, field_type(column), f"{place}.{column.name}", stored, (*within, kind.name))


def stored_as(contract: Contract, column: Column) -> Stored:
    target = contract.entity(column.references)
    stored = Stored(type=_STORED_AS.get(column.type, JSON), nullable=not column.required)
    stored.target = target.name if target else ""
    if stored.type == JSON:
        _places(contract, field_type(column).bare, column.name, stored)
    return stored


def _limits(column: Column) -> Iterator[tuple[str, str]]:
    """In the table too, since a query may write what no input gave. Each has its words."""
    name = quoted(column.name)
    if column.values:
        values = (dialects.text_literal(each) if isinstance(each, str) else str(each) for each in column.values)
        yield f"{name} IN ({', '.join(values)})", f"must be one of {', '.join(map(str, column.values))}"
    for limit, sign in _SIGNS.items():
        if (bound := getattr(column, limit)) is not None:
            yield f"{name} {sign} {bound!r}", f"must be {sign} {bound}"
    for sign, length in ((">=", column.min_length), ("<=", column.max_length)):
        if length is not None and column.type in TEXTS:
            yield f"length({name}) {sign} {length}", f"must have a length {sign} {length}"


def _add_constraints(contract: Contract, entity: Entity, table: Table) -> None:
    login = contract.accounts.login if contract.accounts and entity is contract.users() else ""
    wire = {column.name: column.wire_name for column in entity.columns}
    for column in entity.columns:
        for sql, words in _limits(column):
            table.add(Rule(kind="check", parts=[(sql, sql)], refusal=f"{column.wire_name}: {words}."), column.name)
        if target := contract.entity(column.references):
            key = Rule(kind="foreignkey", columns=[column.name], target=target.table)
            key.on_delete = _ON_DELETE[column.on_delete]
            table.add(key, f"{column.name}_key")
    for check in entity.checks:
        table.add(
            Rule(kind="check", parts=[dialects.both(entity, check)], refusal=f"It must keep {check.text}."), "check"
        )
    for group in [*([each.name] for each in entity.columns if each.unique), *entity.unique_together]:
        rule = Rule(
            kind="unique", refusal=f"Another {entity.name} has the same {', '.join(map(wire.__getitem__, group))}."
        )
        if group == [login] and table.columns[login].type == TEXT:
            rule.parts = [(f"lower({quoted(login)})",) * 2]
        else:
            rule.columns = list(group)
        table.add(rule, f"{'_'.join(group)}_unique")


def _scopes(contract: Contract, entity: Entity, operation: Endpoint) -> list[list[str]]:
    """The columns that each of a list's queries is sure to be narrowed by."""
    fixed = [each.name for each in operation.inputs if each.required and entity.column(each.name)]
    if is_open(operation.who):
        return [fixed]
    held = [[name, *fixed] for name in holders(contract, entity, operation.who) if name != "id"]
    return held + [fixed] * any(each in roles_of(contract) for each in operation.who)


def _indexes(contract: Contract, entity: Entity, table: Table) -> Iterator[tuple[list[str], list[str]]]:
    """The columns that a query fixes, and its order. So a page costs the same, however many records there are."""
    yield from (([column.name], []) for column in entity.columns if column.references)
    for operation in (each for each in contract.endpoints if each.effect == "list" and each.entity == entity.id):
        given = [each.name for each in operation.inputs if each.name in table.columns]
        filters = [name for name in given if table.columns[name].type != JSON]
        moment = day_column(entity) if operation.input(DAY) else None
        for scope in _scopes(contract, entity, operation):
            for fixed in (scope, *([*scope, name] for name in filters)):
                yield list(dict.fromkeys(fixed)), operation.order
            if moment:
                yield scope, [moment.name]


def _add_indexes(contract: Contract, entity: Entity, table: Table) -> None:
    for fixed, order in _indexes(contract, entity, table):
        order = [each for each in order if each.lstrip("-") not in fixed]
        if fixed or order:
            parts = [(quoted(name),) * 2 for name in fixed] + [_sorted_by(table, each) for each in order]
            parts += [('"id" DESC',) * 2] * ("id" not in (*fixed, *(each.lstrip("-") for each in order)))
            table.add(Rule(kind="index", parts=parts), "_".join(["by", *fixed, *(each.lstrip("-") for each in order)]))


def _sorted_by(table: Table, order: str) -> Sql:
    """Null is the least value, as in SQLite."""
    name, is_falling = order.lstrip("-"), order.startswith("-")
    text = quoted(name) + " DESC" * is_falling
    return text, text + (" NULLS LAST" if is_falling else " NULLS FIRST") * table.columns[name].nullable


def _own_tables(contract: Contract) -> Schema:
    def table(name: str, /, **columns: str) -> Table:
        return Table(name=name, columns={each: Stored(type=kind) for each, kind in {"id": INTEGER, **columns}.items()})

    found = {}
    if contract.accounts:
        found["(failed logins)"] = failures = table("_failed_logins", name_hash=TEXT, at=MOMENT)
        for name in ("name_hash", "at"):
            failures.add(Rule(kind="index", columns=[name]), f"by_{name}")
    if contract.with_effect("notify"):
        found["(events)"] = table("_events", text=TEXT)
    if any(each.via in ("schedule", "event") for each in contract.endpoints):
        found["(jobs)"] = table("_jobs", name=TEXT, started_at=MOMENT)
    return found


def schema_of(contract: Contract) -> Schema:
    found = {}
    for entity in contract.tables():
        table = Table(name=entity.table, columns={each.name: stored_as(contract, each) for each in entity.columns})
        _add_constraints(contract, entity, table)
        _add_indexes(contract, entity, table)
        found[key_of(entity)] = table
    return found | _own_tables(contract) if found else {}
