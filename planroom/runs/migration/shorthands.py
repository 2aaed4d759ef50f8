"""Finds the operations that accounts, standard and events give exactly as they were."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import JsonValue

from planroom.runs.migration import old
from planroom.runs.migration.fields import python_name
from planroom.runs.migration.records import Records
from planroom.spec.contract import (
    ACCOUNT_EFFECTS,
    ANYONE,
    OWNER,
    RECORD_EFFECTS,
    USER,
    Contract,
    Endpoint,
    Shorthand,
)
from planroom.spec.names import snake
from planroom.spec.shorthands import EVENT_KINDS

_SEEN_BY_CALLERS = {"operation", "method", "name", "status", "summary", "returns", "assumed", "prints_json", "who"}


def _via(operation: Endpoint) -> dict[str, JsonValue]:
    return {} if operation.via == "http" else {"via": operation.via}


def accounts(records: Records, operations: list[Endpoint]) -> list[Shorthand]:
    own = [each for each in operations if each.effect in ACCOUNT_EFFECTS]
    if not records.accounts or not own:
        return []
    options = _via(own[0])
    if all(each.effect != "logout" for each in own):
        options["logout"] = False
    if records.accounts.login != "email":
        options["login"] = records.accounts.login
    return [Shorthand(function="accounts", options=options)]


def _standard(operation: Endpoint, effects: list[str], records: Records) -> Shorthand:
    who: dict[str, JsonValue] = {"who": [*operation.who]} if records.accounts else {}
    tables = [records.names[operation.entity]]
    return Shorthand(function="standard", tables=tables, effects=effects, options=who | _via(operation))


def _outside(operation: Endpoint) -> tuple[Any, ...]:
    """All that a caller or a reader can tell of it."""
    inputs = [each.model_dump(exclude={"nullable", "sample", "description", "who"}) for each in operation.inputs]
    if operation.via != "function":
        inputs.sort(key=lambda each: each["name"])
    declared = [each for each in operation.errors if not each.origin]
    return operation.model_dump(include=_SEEN_BY_CALLERS), inputs, declared


def conventional(
    written: list[Endpoint], records: Records, compiled: Callable[[list[Shorthand], list[Endpoint]], Contract]
) -> list[Endpoint]:
    """Tried by compiling both ways, so that the conventions are stated in one place only."""
    own = {(each.entity, each.effect): each for each in reversed(written) if each.effect in RECORD_EFFECTS}
    trial = compiled([_standard(each, [each.effect], records) for each in own.values()], [])
    full, found = compiled([], written), []
    for operation in written:
        short, long = trial.operation(operation.operation), full.operation(operation.operation)
        if short and long and _outside(short) == _outside(long):
            found.append(operation)
    return found


def standard(operations: list[Endpoint], served: Mapping[str, list[str]], records: Records) -> list[Shorthand]:
    """One call for those of a table that are for the same users and the same requirements."""
    groups: dict[tuple[str | None, str, frozenset[str]], list[Endpoint]] = {}
    own = [each for each in operations if each.effect in RECORD_EFFECTS]
    for operation in sorted(own, key=lambda each: each.effect == "create"):
        key = operation.entity, operation.who[0], frozenset(served[operation.operation])
        of_owners = key[0], OWNER, key[2]  # under "owner", any user may create
        is_with_owners = operation.effect == "create" and operation.who == [USER] and of_owners in groups
        groups.setdefault(of_owners if is_with_owners else key, []).append(operation)
    found = []
    for group in groups.values():
        effects: list[str] = [effect for effect in RECORD_EFFECTS if any(each.effect == effect for each in group)]
        found.append(_standard(group[0], effects, records))
    return found


def events(stream: old.Endpoint, records: Records) -> list[Shorthand]:
    """There are none unless it is a route whose every event is a table's."""
    names = {name for field in stream.outputs for name in field.values}
    audiences: dict[tuple[str, tuple[str, ...]], list[str]] = {}  # by who hears, and of which kinds of change
    for table in records.tables.values():
        name, who = records.names[table.id], OWNER if table.visibility == "owner" else USER
        if kinds := tuple(kind for kind in EVENT_KINDS if f"{snake(name)}.{kind}" in names):
            audiences.setdefault((ANYONE if stream.access == "public" else who, kinds), []).append(name)
    covered = sum(len(kinds) * len(tables) for (_, kinds), tables in audiences.items())
    if stream.effect != "notify" or stream.method != "GET" or covered != len(names):
        return []
    found = []
    for (who, kinds), tables in audiences.items():
        options: dict[str, JsonValue] = {"who": who} if records.accounts else {}
        options |= {"name": python_name(stream.operation), "path": stream.name}
        if kinds != EVENT_KINDS:
            options["only"] = " ".join(kinds)
        found.append(Shorthand(function="events", tables=tables, options=options))
    return found
