"""Reads records back, by whichever standard operation shows them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from pydantic import JsonValue

from planroom.spec.contract import Endpoint
from planroom.spec.conventions import PAGING
from planroom.spec.references import LENGTH, reference, referred
from planroom.spec.refusals import is_creating
from planroom.spec.standard_cases.rows import Arguments
from planroom.spec.standard_cases.samples import CannotTell
from planroom.spec.standard_cases.script import Script
from planroom.spec.standard_cases.steps import Call, Record

_MOST_VIEWS = 4


def part(result: JsonValue, path: str) -> JsonValue:
    return reference(f"{referred(result)}{path}")


def length(result: JsonValue) -> JsonValue:
    return {LENGTH: result}


def listing(script: Script, record: Record, operation: Endpoint | None = None) -> Call:
    """A call whose list holds the record, which need not have been made yet."""
    operation = operation or script.contract.with_effect("list", record.table)
    if not operation:
        raise CannotTell
    needed: Arguments = {}
    for parameter in operation.inputs:
        column = record.table.column(parameter.name)
        is_paging = not column and any(parameter.name == each.name for each in PAGING)
        if parameter.required or (parameter.default is not None and not is_paging):
            if not column or not (record.name or record.is_known or column.name in record.row):
                raise CannotTell
            needed[parameter.name] = record.value(column)
    if None in needed.values():
        raise CannotTell
    reader, who = None, operation.who
    if operation.access != "public":
        reader = script.someone(lambda one: script.admits(who, one, record) and script.may_call(operation, one, needed))
    return script.call(operation, reader, needed)


def reading(script: Script, record: Record) -> Call:
    read = script.contract.with_effect("read", record.table)
    if not read:
        raise CannotTell
    call = script.prepare(read, record)
    return call.excusing("forbidden") if record.is_stale and call.actor else call  # it may have changed hands


def views_of(script: Script, record: Record) -> list[Call]:
    found = []
    for view in (reading, listing):
        with suppress(CannotTell):
            found.append(view(script, record))
    return found


def _children_of(script: Script, call: Call, parent: Record) -> Iterator[Record]:
    """Records that a custom operation could hang on one that it names."""
    for table, key in script.contract.keys_to(parent.table):
        owner = table.owner_column()
        row = {key.name: parent.part()} | ({owner.name: call.actor.part()} if owner and call.actor else {})
        yield Record("", table, row)


def views_around(script: Script, call: Call) -> list[Call]:
    """The calls that would show it if this one changed anything."""
    operation, users = call.operation, script.contract.users()
    if not operation.changes_data:
        return []
    named = [each for each in map(script.named_by, call.arguments.values()) if each]
    wanted: list[Record] = []
    with suppress(CannotTell):
        wanted.append(script.foreseen(call) if is_creating(script.contract, operation) else script.subject_of(call))
    if operation.effect == "custom":
        named = [each for each in named or script.records if each.table is not users]
        wanted += [*named, *(child for each in named for child in _children_of(script, call, each))]
    found: list[Call] = []
    for record in wanted:
        for view in (reading, listing) if record.name else (listing,):
            with suppress(CannotTell):
                if len(found) < _MOST_VIEWS and (seen := view(script, record)) not in found:
                    found.append(seen)
                break
    return found


@contextmanager
def unchanged(script: Script, views: Sequence[Call]) -> Iterator[None]:
    before = [script.send(view, "before", setup=True) for view in views]
    yield
    for view, earlier in zip(views, before, strict=True):
        script.claim(script.send(view, "after", setup=True), "==", earlier)


def claim_kept(script: Script, views: Sequence[Call], fields: JsonValue) -> None:
    for view in views:
        seen = script.send(view, "found", setup=True)
        if view.operation.effect == "list":
            script.claim(fields, "in", seen)
        else:
            script.claim(seen, "==", fields)


def claim_gone(script: Script, views: Sequence[Call], record: Record) -> None:
    for view in views:
        if view.operation.effect == "list":
            script.claim({"id": record.part()}, "not in", script.send(view, "listed", setup=True))
        else:
            script.send(view, error="not_found", setup=True)
