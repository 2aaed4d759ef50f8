"""Finds values that a table takes together: they keep its checks, and differ where they must."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import UTC, date, datetime, timedelta, timezone
from itertools import chain

from pydantic import JsonValue

from planroom.spec.contract import Check, Column, Contract, Endpoint, Entity, Parameter
from planroom.spec.conventions import PASSWORD
from planroom.spec.references import referred
from planroom.spec.standard_cases.samples import CannotTell, is_valid, valid_value
from planroom.spec.values import breaks_ordering

Arguments = dict[str, JsonValue]
USUAL_PASSWORD = "Correct-horse-1"
_NOW = "2030-01-01T00:00:00Z"  # before every moment that is made up
_LONGEST_RESULT, _LONGEST_CHAIN = 100_000, 4


def _stored(column: Column, row: Arguments, keys: dict[str, int]) -> object:
    value = row.get(column.name, column.default)
    if column.filled_by in ("now", "updated"):
        return _NOW[: 10 if column.type == "date" else None]
    if path := referred(value):
        return keys.setdefault(path, len(keys) + 1)
    if column.type == "decimal" and isinstance(value, str):
        return float(value)
    if column.type == "datetime" and isinstance(value, str):
        return _moment(value).astimezone(UTC).isoformat().replace("+00:00", "Z")
    return json.dumps(value) if isinstance(value, list | dict) else value


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def keeps_checks(table: Entity, row: Arguments) -> bool:
    return not table.checks or (verdict_of(table, table.checks, row) is True and not breaks_ordering(table, row))


def verdict_of(table: Entity, checks: Sequence[Check], row: Arguments) -> bool | None:
    """Whether the row keeps these checks, or None if that cannot be worked out."""
    keys: dict[str, int] = {}
    columns = ", ".join(f'? AS "{column.name}"' for column in table.columns)
    conditions = " AND ".join(f"coalesce(({check.sql}), 1)" for check in checks) or "1"
    with closing(sqlite3.connect(":memory:")) as database, suppress(sqlite3.Error, OverflowError, ValueError):
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_RESULT)
        values = [_stored(column, row, keys) for column in table.columns]
        [holds] = database.execute(f"SELECT {conditions} FROM (SELECT {columns})", values).fetchone()
        return bool(holds)
    return None


def columns_in(table: Entity, checks: Iterable[Check]) -> list[str]:
    sql = " ".join(check.sql for check in checks)
    return [column.name for column in table.columns if f'"{column.name}"' in sql]


def moved(text: JsonValue, by: timedelta) -> JsonValue:
    """A date or a time, spelt as it was."""
    try:
        if len(str(text)) == len("2040-05-01"):
            return (date.fromisoformat(str(text)) + timedelta(days=by.days)).isoformat()
        return (datetime.fromisoformat(str(text)) + by).isoformat().replace("+00:00", "Z")
    except (ValueError, OverflowError):
        return text


def in_zone(text: JsonValue, hours: int) -> str:
    """The same instant, on a clock that is so far ahead of UTC."""
    try:
        return _moment(str(text)).astimezone(timezone(timedelta(hours=hours))).isoformat()
    except (ValueError, OverflowError):
        raise CannotTell from None


def _companions(table: Entity, row: Arguments, changes: Arguments) -> Arguments:
    """When one end of a period moves, the other moves with it."""
    found: Arguments = {}
    for pair in table.orderings:
        for name, other in ((pair.first, pair.second), (pair.second, pair.first)):
            with suppress(KeyError, ValueError):
                found[other] = moved(row[other], _moment(str(changes[name])) - _moment(str(row[name])))
    return found


def _repairs(contract: Contract, free: Sequence[Parameter], changes: Arguments) -> Iterator[Arguments]:
    for parameter in free:
        for value in changes.values():
            if is_valid(contract, value, parameter):
                yield {parameter.name: value}
        for number in (0, 1, 100, 10_000):
            with suppress(CannotTell):
                yield {parameter.name: valid_value(contract, parameter, number)}


def fitted(
    contract: Contract, table: Entity, inputs: Sequence[Parameter], row: Arguments, changes: Arguments
) -> Arguments:
    """The changes, and any others that the table's checks then want."""
    checked = columns_in(table, table.checks)
    if set(checked).isdisjoint(changes):
        return changes
    free = [each for each in inputs if each.name in checked and each.name not in changes and not each.references]
    along = {name: value for name, value in _companions(table, row, changes).items() if name in (e.name for e in free)}
    for repair in chain([along, {}], _repairs(contract, free, changes)):
        if keeps_checks(table, row | repair | changes):
            return repair | changes
    raise CannotTell


def unique_groups(table: Entity) -> list[list[str]]:
    return [*([column.name] for column in table.columns if column.unique), *table.unique_together]


def lone_unique_columns(table: Entity) -> list[Column]:
    """A set of columns that holds a key is apart from others already, where its parent is a new one."""
    keys = {column.name for column in table.columns if column.references}
    names = {name for group in unique_groups(table) if keys.isdisjoint(group) for name in group}
    return [column for column in table.columns if column.name in names]


def clash(table: Entity, row: Arguments, other: Arguments) -> list[str]:
    """The columns that must be unique, and are the same in both."""
    defaults = {column.name: column.default for column in table.columns}
    one, two = defaults | row, defaults | other
    for names in unique_groups(table):
        if all(one[name] is not None and one[name] == two[name] for name in names):
            return names
    return []


def _ranks(table: Entity) -> dict[str, int]:
    """A column that must be the larger has the higher one."""
    ranks: dict[str, int] = {}
    for _ in range(_LONGEST_CHAIN):
        for pair in table.orderings:
            ranks[pair.second] = max(ranks.get(pair.second, 0), ranks.get(pair.first, 0) + 1)
    return ranks


def _offsets(table: Entity, names: Sequence[str]) -> Iterator[dict[str, int]]:
    yield {}
    if table.checks:
        yield _ranks(table)
        yield {name: place for place, name in enumerate(names)}
        yield {name: place for place, name in enumerate(reversed(names))}
        yield dict.fromkeys(names, 100)


def _filled(contract: Contract, inputs: Iterable[Parameter], numbers: dict[str, int]) -> Arguments:
    found = {}
    for parameter in inputs:
        try:
            found[parameter.name] = valid_value(contract, parameter, numbers[parameter.name])
        except CannotTell:
            if parameter.required:
                raise
    return found


def new_row(
    contract: Contract, table: Entity, inputs: Sequence[Parameter], fixed: Arguments, earlier: Sequence[Arguments] = ()
) -> Arguments:
    """Values for the inputs that are needed, unique or have an example, and for the others if a check wants them."""
    unique = {name for names in unique_groups(table) for name in names}
    usual = [each for each in inputs if each.required or each.sample is not None or each.name in unique]
    for chosen in (usual, inputs):
        for offsets in _offsets(table, [each.name for each in chosen]):
            values = _filled(contract, chosen, {each.name: len(earlier) + offsets.get(each.name, 0) for each in chosen})
            row = values | fixed
            if keeps_checks(table, row) and not any(clash(table, row, other) for other in earlier):
                return values
    raise CannotTell


def registration(contract: Contract, number: int, given: Arguments | None = None) -> Arguments:
    """What a `user` step registers with. Each `number` gives other unique values."""
    register, users, given = contract.with_effect("register"), contract.users(), given or {}
    if not register or not users:
        raise CannotTell
    unique = {name for names in unique_groups(users) for name in names}
    fixed = dict(given)
    for parameter in register.inputs:
        if parameter.name in given or not parameter.required:
            continue
        if parameter.references:
            raise CannotTell
        if parameter.name == PASSWORD and is_valid(contract, USUAL_PASSWORD, parameter):
            fixed[PASSWORD] = USUAL_PASSWORD
        elif parameter.name in unique:
            fixed[parameter.name] = valid_value(contract, parameter, number)
    rest = [each for each in register.inputs if each.required and each.name not in fixed]
    values = new_row(contract, users, rest, fixed) | fixed
    return {each.name: values[each.name] for each in register.inputs if each.name in values} | given


def credentials(login: Endpoint, account: Arguments) -> Arguments:
    return {each.name: account[each.name] for each in login.inputs if each.name in account}
