"""A list is in its declared order."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from functools import partial

from pydantic import JsonValue

from planroom.spec.contract import Column, Endpoint, Parameter
from planroom.spec.standard_cases.kinds import Kinds
from planroom.spec.standard_cases.rows import Arguments, in_zone, moved, unique_groups
from planroom.spec.standard_cases.samples import CannotTell, is_valid, value_like
from planroom.spec.standard_cases.script import Script
from planroom.spec.standard_cases.sources import Sources
from planroom.spec.standard_cases.steps import Call, Record
from planroom.spec.standard_cases.varying import change, some_change, varied
from planroom.spec.standard_cases.watching import listing, part
from planroom.spec.types import NUMBERS

# In order, though not if they are compared as texts.
_ASCENDING: dict[str, list[JsonValue]] = {
    "int": [2, 9, 10],
    "float": [2.5, 9.5, 10.5],
    "decimal": ["2.50", "9.50", "10.50"],
    "datetime": ["2040-05-01T12:00:00+05:00", "2040-05-01T09:00:00Z", "2040-05-01T05:00:00-06:00"],
    "str": ["aardvarks", "bumblebee", "crocodile"],
    "bool": [False, True],
}


def _ascending(script: Script, call: Call, parameter: Parameter) -> list[JsonValue]:
    if parameter.values:  # the spec does not say whether the alphabet or its own order counts
        choices = parameter.values
        pairs = ([one, two] for place, one in enumerate(choices) for two in choices[place + 1 :] if str(one) < str(two))
        return [*next(pairs, [])]
    usual = _ASCENDING.get(parameter.type, [])
    contract, table = script.contract, script.table_of(call.operation)
    is_unique = any(parameter.name in group for group in unique_groups(table))
    may_be_about_it = "invalid" in call.unless or call.operation.effect == "custom" or table.orderings
    is_free = parameter.sample is None and not (call.unless and may_be_about_it and parameter.type != "str")
    if usual and (is_free or parameter.type == "bool") and all(is_valid(contract, each, parameter) for each in usual):
        return usual
    if parameter.references or (parameter.type not in (*NUMBERS, "date", "datetime") and is_unique):
        raise CannotTell
    first = call.arguments.get(parameter.name)
    values = {str(value): value for value in (value_like(contract, parameter, first, number) for number in (1, 2, 3))}
    return [values[text] for text in sorted(values, key=Decimal if parameter.type in NUMBERS else str)]


def _claim_cut_afterwards(script: Script, view: Call, count: int) -> None:
    """A page that is cut first and then sorted is in order too, but holds other records."""
    limit = None if script.table_of(view.operation).column("limit") else view.operation.input("limit")
    if limit and all(is_valid(script.contract, size, limit) for size in (1, count)):
        longer = script.send(view.given({"limit": count}), "page")
        script.claim(script.send(view.given({"limit": 1}), "page"), "==", [{"id": part(longer, "[0].id")}])


def _ordered(place: int, script: Script, operation: Endpoint, *, is_backwards: bool = False) -> str:
    """By one entry of its order, while those before it are equal."""
    table, entry = script.table_of(operation), (operation.order or ["-id"])[place]
    call, column = script.making_call(table), table.column(entry.lstrip("-"))
    earlier = [name.lstrip("-") for name in operation.order[:place]]
    ties = {name: call.arguments[name] for name in earlier if name in call.arguments}
    filled = [each for each in table.columns if each.name in earlier and each.filled_by not in ("input", "default")]
    if not column or filled or script.rows_of(table) or (earlier and call.operation.effect != "create"):
        raise CannotTell
    records = [
        *(_two_backwards if is_backwards else _in_order)(script, call, column, ties, entry if operation.order else "")
    ]
    view = listing(script, records[0], operation)
    if len(records) < 2 or any(listing(script, each, operation) != view for each in records):
        raise CannotTell
    expected: list[JsonValue] = [{"id": each.part()} for each in records]
    expected = expected[:: -1 if entry.startswith("-") else 1]
    script.claim(script.send(view, "listed"), "==", expected)
    if operation.order:
        _claim_cut_afterwards(script, view, len(records))
        return f"The list is ordered by {entry}" + ", and not by age" * is_backwards
    with suppress(CannotTell):  # a change does not make a record newer
        if update := script.contract.with_effect("update", table):
            call = some_change(script, records[0], script.prepare(update, records[0]))
            if not call.unless and all(call.arguments.get(name, each) == each for name, each in view.arguments.items()):
                change(script, records[0], call)
                script.claim(script.send(view, "listed"), "==", expected)
    return "The list has the newest first"


def most_records(script: Script, maker: Endpoint | None) -> int:
    """A rule of an operation of one's own may well limit how many a user has."""
    return 2 if maker and maker.effect == "custom" and script.sources.rules(maker) - {"invalid"} else 4


def _in_order(script: Script, call: Call, column: Column, ties: Arguments, entry: str) -> Iterator[Record]:
    """Records by their rising values. Where it can, it makes them in another order."""
    is_stated, is_falling = bool(entry), entry.startswith("-")
    parameter, most = call.operation.input(column.name), most_records(script, call.operation)
    if column.filled_by in ("now", "updated") and column.type == "datetime":
        for later in (False, True):
            yield script.make(varied(script, call, ties))
            script.steps[-1].later = later
    elif column.filled_by == "id" and (column.type == "int" or not is_stated):
        yield from (script.make(varied(script, call, ties)) for _ in range(min(most, 3)))
    elif parameter:
        values = _ascending(script, call, parameter)[:most]
        places = [*range(1, len(values)), 0] if values[2:] or is_falling else range(len(values))
        made = {place: script.make(varied(script, call, ties | {column.name: values[place]})) for place in places}
        yield from (made[place] for place in sorted(made))
    else:
        raise CannotTell


def _two_backwards(script: Script, call: Call, column: Column, ties: Arguments, entry: str) -> Iterator[Record]:
    """Two records that were made in the list's order are also in the order of their age. These are not."""
    parameter = call.operation.input(column.name)
    values = _ascending(script, call, parameter)[: most_records(script, call.operation)] if parameter else []
    if len(values) != 2:
        raise CannotTell
    if column.type == "datetime":  # nor in the order of their texts
        values = [in_zone(values[0], 12), moved(values[0], timedelta(hours=1))]
    places = (0, 1) if entry.startswith("-") else (1, 0)
    made = {place: script.make(varied(script, call, ties | {column.name: values[place]})) for place in places}
    yield from (made[0], made[1])


def kinds(sources: Sources, operation: Endpoint) -> Kinds:
    table = sources.contract.entity(operation.entity)
    if operation.effect != "list" or not table or table is sources.contract.users():
        return
    for place in range(len(operation.order) or 1):
        yield f"in_order_{place + 1}", partial(_ordered, place)
        yield f"in_order_{place + 1}_made_backwards", partial(_ordered, place, is_backwards=True)
