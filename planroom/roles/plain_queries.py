"""Two kinds of query whose rule code writes, because a small model sketches them well and then states them wrongly.

One gives a figure for each group. The other lists the records whose period has, or has not, run out.
"""

from contextlib import suppress
from typing import NamedTuple

from pydantic import JsonValue

from planroom.errors import ModelError
from planroom.llm.forms import choice, form
from planroom.llm.speaker import OPTIONAL
from planroom.plan.contract import Column, Parameter, Step
from planroom.plan.conventions import phrase, usual_names
from planroom.plan.datatypes import is_allowed
from planroom.plan.derive.operations import TODAY
from planroom.plan.derive.script import plain_sample
from planroom.plan.model import Endpoint, Entity, Plan
from planroom.plan.tables import quoted, visible_rows
from planroom.roles.context import TurnContext
from planroom.roles.data_model import column_for
from planroom.roles.statements import CLOCK, Statement

_ANSWER_TOKENS = 60
_START, _TWO_DAYS_LATER = "2031-05-01", "2031-05-03"


class Clock(NamedTuple):
    """The date from which a record's period runs: its own, or that of its latest child."""

    entity: Entity
    column: Column
    key: Column | None = None


def maker_of(plan: Plan, entity: Entity) -> Endpoint | None:
    return next((e for e in plan.operations() if e.entity == entity.id and (e.effect == "create" or e.creates)), None)


def making(maker: Endpoint, fixed: dict[str, JsonValue], number: int = 0) -> Step:
    """A call that makes a record. `number` keeps unique values apart."""
    arguments: dict[str, JsonValue] = {}
    for each in maker.inputs:
        if each.name in fixed:
            arguments[each.name] = fixed[each.name]
        elif each.required or each.references:
            arguments[each.name] = 1 if each.references and each.type == "int" else plain_sample(each, number)
    return Step(call=maker.operation, arguments=arguments, setup=True)


def _takes(maker: Endpoint, *columns: Column) -> bool:
    return {column.name for column in columns} <= {parameter.name for parameter in maker.inputs}


def settle_groups(plan: Plan, operation: Endpoint, entity: Entity, statement: Statement) -> list[Step] | None:
    """The example, or None if the statement is no plain figure for each group."""
    if not statement.figure:
        return None
    function, of, by = statement.figure
    group, amount, maker = column_for(entity, by), column_for(entity, of), maker_of(plan, entity)
    if not maker or not group or group.type != "str" or group.unique or not _takes(maker, group):
        return None
    first, second = group.values[:2] if len(group.values) > 1 else ("A", "B")
    records: list[dict[str, JsonValue]] = [{group.name: name} for name in (first, first, second)]
    figures: tuple[int, int] = (2, 1)
    if function != "count":
        if not amount or amount.references or amount.type not in ("int", "float") or not _takes(maker, amount):
            return None
        if not all(is_allowed(value, amount) for value in (2, 4, 5)):
            return None
        records = [record | {amount.name: value} for record, value in zip(records, (2, 4, 5), strict=True)]
        figures = (6, 5) if function == "sum" else (3, 5)
    term = amount.name if amount and function != "count" else ""
    operation.summary = phrase(plan, f"summary.{function}_by", entity=entity.name, column=term, group=group.name)
    operation.inputs, operation.returns = [], "dict[str, float]" if term else "dict[str, int]"
    figure, name = f"{function.upper()}({quoted(term) if term else '*'})", quoted(group.name)
    operation.how = f"SELECT {name}, {figure} FROM {visible_rows(entity)} GROUP BY {name}"
    result: dict[str, JsonValue] = dict(zip((first, second), figures, strict=True))
    return [
        *(making(maker, r, place) for place, r in enumerate(records)),
        Step(call=operation.operation, result=result),
    ]


def _clocks(plan: Plan, entity: Entity) -> list[Clock]:
    keys = [(entity, None), *((e, c) for e in plan.tables() for c in e.columns if c.references == entity.id)]
    return [
        Clock(owner, column, key)
        for owner, key in keys
        for column in owner.columns
        if column.type in ("date", "datetime") and not owner.origin
    ]


def _period_and_clock(plan: Plan, entity: Entity, statement: Statement) -> tuple[Column, Clock] | None:
    """A whole number that is compared with a date can only be a period."""
    known = _clocks(plan, entity)
    for names in statement.compared:
        clocks = [clock for clock in known if clock.column.name in names] or (known[-1:] if CLOCK in names else [])
        for column in entity.columns:
            is_days = column.type == "int" and set(column.name.split("_")).isdisjoint(usual_names().other_units)
            if clocks and column.name in names and is_days and not column.references and column.filled_by != "id":
                return column, clocks[0]
    return None


def _has_run_out(turn: TurnContext, operation: Endpoint, entity: Entity, period: Column, clock: Clock) -> bool | None:
    """Which side the user wants to see, if either. The sketch's own sign is wrong as often as right."""
    since = f"its last {clock.entity.name}" if clock.key else clock.column.name
    opening = f"Each {entity.name} whose {period.name} days since {since} have"
    options = {f"{opening} run out.": True, f"{opening} not run out yet.": False, "Something else.": None}
    needs = [r.text for r in turn.plan.requirements if r.id in operation.requirements]
    prompt = turn.prompt("architect/period", needs=needs, options=list(options))
    reply_type, label = form("Period", shown=choice(options)), f"period of {operation.operation}"
    with suppress(ModelError):
        said = turn.form(label, prompt, reply_type, _ANSWER_TOKENS, **OPTIONAL)
        return options[said.shown]
    return None


def _period_query(entity: Entity, period: Column, clock: Clock, *, run_out: bool) -> str:
    table, start = quoted(entity.table), quoted(clock.column.name)
    if clock.key:
        start = f"(SELECT MAX({start}) FROM {quoted(clock.entity.table)} WHERE {quoted(clock.key.name)} = {table}.id)"
    days_left = f"IFNULL(julianday(date({start})) + {quoted(period.name)} - julianday(:{TODAY}), 0)"
    return f"SELECT * FROM {visible_rows(entity, f'{days_left} <= 0' if run_out else f'{days_left} > 0')}"


def _period_example(plan: Plan, operation: Endpoint, period: Column, clock: Clock, *, run_out: bool) -> list[Step]:
    """A's period has just run out, and B's has not. Empty if the operations cannot set that up."""
    entity = plan.entity(operation.entity)
    maker, timer = entity and maker_of(plan, entity), maker_of(plan, clock.entity)
    if not entity or not maker or not timer or not (is_allowed(2, period) and is_allowed(3, period)):
        return []
    label = next((c for c in entity.columns if c.type == "str" and not c.values and _takes(maker, c)), None)
    is_dated = _takes(timer, clock.column)
    if not label or not _takes(maker, period) or not (is_dated or (clock.key and clock.column.filled_by == "now")):
        return []
    start: dict[str, JsonValue] = {clock.column.name: _START if clock.column.type == "date" else f"{_START}T09:00:00"}
    own_start: dict[str, JsonValue] = {} if clock.key else start
    steps = [making(maker, {label.name: n, period.name: days, **own_start}, days) for n, days in (("A", 2), ("B", 3))]
    if clock.key:  # where the clock stamps a child, only a record with none has run out
        steps += [making(timer, {clock.key.name: number} | start, number) for number in ((1, 2) if is_dated else (2,))]
    arguments: dict[str, JsonValue] = {TODAY: _TWO_DAYS_LATER} if is_dated else {}
    return [*steps, Step(call=operation.operation, arguments=arguments, result=[{label.name: "A" if run_out else "B"}])]


def settle_period(turn: TurnContext, operation: Endpoint, entity: Entity, statement: Statement) -> list[Step] | None:
    """The example, which may be empty, or None if the statement is about no period."""
    plan = turn.plan
    found = None if statement.computed else _period_and_clock(plan, entity, statement)
    if not found or (run_out := _has_run_out(turn, operation, entity, *found)) is None:
        return None
    period, clock = found
    since = f"MAX({clock.entity.name}.{clock.column.name})" if clock.key else clock.column.name
    key = "summary.run_out" if run_out else "summary.running"
    operation.summary = phrase(plan, key, entity=entity.name, period=period.name, since=since, today=TODAY)
    operation.inputs, operation.returns = [Parameter(name=TODAY, type="date", required=False)], f"list[{entity.name}]"
    operation.how = _period_query(entity, period, clock, run_out=run_out)
    return _period_example(plan, operation, period, clock, run_out=run_out)
