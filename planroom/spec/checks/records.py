"""Checks on tables, fields and types."""

import re
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter

from pydantic import JsonValue

from planroom.spec import schema
from planroom.spec.access import by_record, readers, roles_of
from planroom.spec.base import Finding, error, warning
from planroom.spec.contract import USERS, Contract, Endpoint, Entity, Step, Value
from planroom.spec.linking import named_tables, returned_table
from planroom.spec.preparing import changed_texts, prepared_tables, standard_call
from planroom.spec.references import referred
from planroom.spec.refusals import is_creating
from planroom.spec.types import FILE, NOTHING, ONLY_IN_A_LIBRARY, REDIRECT, SELF, Type, type_of, type_text
from planroom.spec.values import field_type, has_type, is_allowed, leaves_no_value, limits_text

_ONLY_RESULTS = (REDIRECT, FILE, "stream", NOTHING)
_HASHES = ("password_hash", "hashed_password", "token_hash")


def tables_load(contract: Contract) -> Iterator[Finding]:
    first: dict[str, Entity] = {}
    for table in contract.tables():
        twin = first.setdefault(table.table, table)
        if twin is not table:
            message = f"{table.name} and {twin.name} would both be stored in {table.table}."
            yield error("bad-table", table.id, message, "Rename one.", table.line)
        elif problem := schema.why_refused(contract, table):
            message = f"SQLite refuses the table {table.name}: {problem}."
            yield error("bad-table", table.id, message, "Rename or remove what SQLite names there.", table.line)


def _fields(contract: Contract) -> Iterator[tuple[Entity | Endpoint, Value]]:
    for entity in contract.entities:
        yield from ((entity, column) for column in entity.columns)
    for operation in contract.endpoints:
        yield from ((operation, parameter) for parameter in operation.inputs if not operation.origin)


def _reached(contract: Contract, starts: Iterable[tuple[str, Entity | Endpoint]]) -> dict[str, Entity | Endpoint]:
    """By ID, each record inside some types, with the owner of the first such type."""
    found: dict[str, Entity | Endpoint] = {}
    for text, owner in starts:
        pending = [text]
        while pending:
            for part in type_of(pending.pop()).walk():
                if (record := contract.record(part.name)) and record.id not in found:
                    found[record.id] = owner
                    pending += [column.type for column in record.public_columns()]
    return found


def _travels(owner: Entity | Endpoint) -> bool:
    """Whether its values are stored, or sent as text."""
    return owner.via in ("http", "command") if isinstance(owner, Endpoint) else owner.kind in ("table", "settings")


def _unfit_to_travel(contract: Contract, kind: Type, *, is_result: bool, may_hold_records: bool) -> tuple[str, str]:
    """The cause and the fix, or two empty texts."""
    for part in kind.walk():
        record, name = contract.record(part.name), type_text(Type(part.name))
        if part.name in _ONLY_RESULTS and not (is_result and part is kind):
            fix = "Use Upload for a file that is sent, or Path." if part.name == FILE else "Use a plain type or a list."
            return f"{name} can only be an operation's whole result", fix
        if part.name == "upload" and is_result:
            return "an Upload is an input", "Write -> File."
        if record and record.kind == "class":
            return (
                f"{name} is a library's class",
                f"Write class {name}(Table) if it is stored, or else class {name}(Value).",
            )
        if part.name in ONLY_IN_A_LIBRARY:
            return (
                f"{name} is only for a library",
                "Use str, Upload or File for bytes, and else a list or a class(Value).",
            )
        if record and record.table and not may_hold_records:
            fix = f"Give {name} a key that points here, add a table with a key to each side, or use a list of ids."
            return f"a key names only one {name}", fix
    return "", ""


def _unfit(contract: Contract, owner: Entity | Endpoint, field: Value | None, is_sent: bool) -> tuple[str, str]:
    """With no field, it is about the result."""
    kind = type_of(field.type if field else getattr(owner, "returns", NOTHING))
    is_in_class = getattr(owner, "binding", "") or getattr(owner, "kind", "") == "class"
    if any(part.name == SELF for part in kind.walk()) and not is_in_class:
        return "Self is only for a method", "Write the name of the class."
    if not _travels(owner) and not is_sent:
        return "", ""
    is_flat = not any(part.is_record or part.name in ("dict", "upload") for part in kind.walk())
    if not is_flat and not contract.api and getattr(field, "place", "") in ("path", "query", "header", "cookie"):
        return "a path or a query holds only plain values", "Take each value as an input of its own, or use POST."
    return _unfit_to_travel(contract, kind, is_result=not field, may_hold_records=not field or not _travels(owner))


def types_suit_their_places(contract: Contract) -> Iterator[Finding]:
    starts = [(field.type, owner) for owner, field in _fields(contract) if _travels(owner)]
    sent = _reached(contract, [*starts, *((each.returns, each) for each in contract.endpoints if _travels(each))])
    for owner, field in _fields(contract):
        cause, fix = _unfit(contract, owner, field, owner.id in sent and getattr(owner, "kind", "") == "value")
        if cause:
            message = f"{field.name} cannot be {type_text(type_of(field.type))}: {cause}."
            yield error("unknown-type", owner.id, message, fix, contract.line_of(owner, field))
    for operation in contract.endpoints:
        cause, fix = _unfit(contract, operation, None, False)
        if cause:
            message = f"{operation.operation} cannot return {type_text(type_of(operation.returns))}: {cause}."
            yield error("unknown-type", operation.id, message, fix, operation.line)


def limits_and_defaults_fit(contract: Contract) -> Iterator[Finding]:
    for owner, field in _fields(contract):
        line, kind = contract.line_of(owner, field), field_type(field)
        if leaves_no_value(field):
            message = f"No value of {field.name} can keep to {limits_text(field)}."
            yield error("wrong-type", owner.id, message, "Make the lower limit less than the upper one.", line)
        for what, value in (("default", field.default), ("example", field.sample)):
            if value is not None and not (has_type(contract, value, kind) and is_allowed(value, field)):
                wanted = " with ".join(filter(None, [type_text(kind), limits_text(field)]))
                message = f"{field.name} cannot hold its own {what}."
                yield error("wrong-type", owner.id, message, f"Make the {what} a value of {wanted}.", line)


def keys_have_a_first_record(contract: Contract) -> Iterator[Finding]:
    """Tables that each need a record of the other stay empty."""
    needs = {}
    for table in contract.tables():
        needs[table.id] = {each.references: each for each in table.columns if each.references and each.required}
    circles = [[key, key] for key, parents in needs.items() if key in parents]
    try:
        TopologicalSorter({key: [each for each in parents if each != key] for key, parents in needs.items()}).prepare()
    except CycleError as problem:
        circles.append(problem.args[1])
    for parent_id, table_id, *_ in circles:
        child, parent, key = contract.entity(table_id), contract.entity(parent_id), needs[table_id][parent_id]
        assert child
        assert parent
        message = f"No first {child.name} can be made, since its {key.name} leads back to a {child.name}."
        fix = f"Write {key.name.removesuffix('_id')}: {parent.name} | None = None."
        yield error("never-created", child.id, message, fix, contract.line_of(child, key))


def _might_be_created(contract: Contract, writers: list[tuple[Endpoint, Entity]]) -> set[str | None]:
    """Beside the table that a writer returns: its parts, its parents and any that it names, unless given one."""
    found: set[str | None] = set()
    always_given: dict[str, set[str]] = {}  # by the returned table
    for operation, returned in writers:
        named = {table.id for table in named_tables(contract, operation)}
        always_given[returned.id] = always_given.get(returned.id, named) & named
        for word in re.findall(r"\w+", operation.summary):
            table = contract.record(word) or contract.record(word.removesuffix("s"))
            found |= {table.id} - named if table else set()
    for table in contract.tables():
        if table.id in always_given:
            linked = {each.id for each, _ in contract.keys_to(table)} | {each.references for each in table.columns}
            found |= linked - always_given[table.id]
    return found


def records_can_be_created(contract: Contract) -> Iterator[Finding]:
    """Only where that is certain. A writer that returns no record might create any that it is not given."""
    made = {operation.entity for operation in contract.endpoints if is_creating(contract, operation)}
    used: set[str | None] = set()
    writers = []
    beyond_doubt = {table.id for table in contract.tables()}
    for operation in contract.endpoints:
        named = {table.id for table in named_tables(contract, operation)}
        used |= {operation.entity, *named, *operation.watches}
        if operation.effect == "custom" and operation.changes_data and operation.method != "DELETE":
            if returned := returned_table(contract, operation):
                writers.append((operation, returned))
            else:
                beyond_doubt &= named
    made |= _might_be_created(contract, writers) | {each.entity for each in contract.stand_ins}
    for table in contract.tables():
        if table.id in used and table.id not in made and table.id in beyond_doubt:
            who = ', who="user"' if contract.accounts else ""
            fix = f'Add standard({table.name}, "create"{who}), or an operation that makes and returns a {table.name}.'
            yield error("never-created", table.id, f"Nothing creates a {table.name}.", fix, table.line)


def no_secret_is_returned(contract: Contract) -> Iterator[Finding]:
    """Only an account's password is certainly one: a password manager is meant to return its entries."""
    returned = _reached(contract, ((each.returns, each) for each in contract.endpoints if each.via == "http"))
    for record in contract.entities:
        if record.id not in returned:
            continue
        for column in record.public_columns():
            message = f"{returned[record.id].declaration} returns {record.name}.{column.name}."
            remedy = "write Field(hidden=True) on that field" if record.table else "remove that field"
            line = contract.line_of(record, column)
            is_password = column.name in _HASHES or (record.name, column.name) == (USERS, "password")
            if column.only == "write" or (contract.is_fixed and not record.table):  # which is not ours to judge
                continue
            if is_password and record is not contract.users():  # accounts() has refused that field already
                fix = f"Leave passwords to accounts(), or {remedy}."
                yield error("secret-in-response", record.id, message, fix, line)
            elif column.type == "secret":
                yield warning("secret-in-response", record.id, message, f"Unless that is its purpose, {remedy}.", line)


def _is_written_blindly(contract: Contract, table: Entity, seen_by: list[str]) -> bool:
    """Whether someone may write a record who may not see all of the others."""
    sees_all = set(roles_of(contract)).intersection(seen_by)
    own = (each for each in contract.endpoints if each.entity == table.id)
    return any(set(each.who) - sees_all for each in own if is_creating(contract, each) or each.effect == "update")


def private_values_are_unique_apart(contract: Contract) -> Iterator[Finding]:
    """A value that the service makes up, or by which a record is looked up, is meant to be unique over all users."""
    private = readers(contract)
    looked_up = {(key.references, key.key_column) for each in contract.endpoints for key in each.inputs}
    for table in contract.tables():
        seen_by = private.get(table.id, [])
        holders = [column for who in by_record(contract, seen_by) if (column := table.column_for(who))]
        if not holders or not _is_written_blindly(contract, table, seen_by):
            continue
        for group in (*([each.name] for each in table.columns if each.unique), *table.unique_together):
            columns = [each for each in table.columns if each.name in group]
            # With a key, the records compete for the one that it names, or belong to it.
            if any(each.references or each.filled_by not in ("input", "default") for each in columns):
                continue
            if not group[1:] and (table.id, group[0]) in looked_up:
                continue
            message = f"{table.name}.{', '.join(group)} is unique over all users, so a clash shows what another saved."
            apart = ", ".join(f'"{name}"' for name in (holders[0].name.removesuffix("_id"), *group))
            fix = f"Unless that is meant, write unique({apart}) in its place."
            yield warning("shared-unique", table.id, message, fix, contract.line_of(table, columns[0]))


def _surely_fits(contract: Contract, value: JsonValue, field: Value) -> bool:
    """Only for the types whose every spelling is known here."""
    if field.references:
        return bool(referred(value))
    is_plain = isinstance(value, str) and value.isprintable() and field.type == "str" and not field.pattern
    is_plain |= isinstance(value, int) and field.type in ("int", "bool") and abs(value) < 2**31
    return is_plain and has_type(contract, value, field_type(field)) and is_allowed(value, field)


def _is_refused_for_no_reason(contract: Contract, step: Step, operation: Endpoint, table: Entity) -> bool:
    has_rule = any(each.code == "invalid" and not each.origin for each in operation.errors)
    if step.error != "invalid" or has_rule or table.rules or table.checks or step.extra or not step.arguments:
        return False
    given = (each for each in operation.inputs if each.required or each.name in step.arguments)
    fields = [(step.arguments.get(each.name), own) for each in given for own in (each, table.column(each.name)) if own]
    return all(_surely_fits(contract, value, field) for value, field in fields)


def fields_hold_what_tests_expect(contract: Contract) -> Iterator[Finding]:
    """Nobody writes a standard operation's code, so a test that expects more of one could never pass."""
    prepared = prepared_tables(contract)
    fix = "Expect that. Or declare an operation of your own in its place, with the rule in its docstring."
    for case in contract.tests:
        for step, call, given in changed_texts(contract, case):
            standard = standard_call(contract, call)
            if standard and (standard[1].id not in prepared or given.split() != str(step.right).split()):
                message = f"{call.call} is a standard operation, which keeps a text as it was given."
                yield error("contradiction", case.id, message, fix, step.line)
        for step in case.steps:
            standard = standard_call(contract, step)
            may_refuse = standard and standard[1].id in prepared and standard[0].effect != "list"
            if standard and not may_refuse and _is_refused_for_no_reason(contract, step, *standard):
                message = f"{step.call} is a standard operation, which takes these values, as no limit forbids them."
                yield error("contradiction", case.id, message, fix, step.line)
