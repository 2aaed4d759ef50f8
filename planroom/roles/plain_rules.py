"""Custom operations that are so plain that code writes their rule, signature and example from the statement.

One sets a record's state, one leaves a trace of an action on a record, and one counts such records.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from pydantic import JsonValue

from planroom.errors import ModelError
from planroom.llm.forms import choice, form
from planroom.llm.speaker import OPTIONAL
from planroom.plan import notation, tables
from planroom.plan.contract import Column, Line, Parameter, Step, Value
from planroom.plan.conventions import is_code, phrase, usual_names
from planroom.plan.datatypes import NOTHING, REDIRECT, has_type, is_allowed
from planroom.plan.derive.script import plain_sample
from planroom.plan.model import Endpoint, Entity, Plan, Rule
from planroom.plan.names import record_name
from planroom.plan.tables import quoted
from planroom.roles.context import TurnContext
from planroom.roles.data_model import column_for, traced_key
from planroom.roles.plain_queries import maker_of, making, settle_groups, settle_period
from planroom.roles.statements import Statement

_ADDRESS = "https://example.org/page"
_ANSWER_TOKENS = 60
_STAYS, _LEAVES = "stays", "is taken to another address"


def _key(entity: Entity) -> Parameter:
    """A record that has a code is known by that."""
    code = next((column for column in entity.columns if is_code(column)), None)
    name, kind = (code.name, code.type) if code else (f"{record_name(entity.table)}_id", "int")
    return Parameter(name=name, type=kind, references=entity.id)


def _where(entity: Entity) -> str:
    """The SQL that finds the record which `_key` names."""
    key = _key(entity).name
    return f"WHERE {quoted(key) if entity.column(key) else 'id'} = :{key}"


def _plain_arguments(inputs: Iterable[Value]) -> dict[str, JsonValue]:
    return {each.name: 1 if each.references and each.type == "int" else plain_sample(each) for each in inputs}


def _new_state(entity: Entity, statement: Statement) -> dict[str, JsonValue]:
    """What the statement sets, if each value suits its column."""
    state: dict[str, JsonValue] = {}
    for name, said in statement.sets.items():
        column = column_for(entity, name)
        value = bool(said) if column and column.type == "bool" and said in (0, 1) else said
        if not column or not has_type(value, column.type) or not is_allowed(value, column):
            return {}
        state[column.name] = value
    return state


def _counted_key(entity: Entity, statement: Statement) -> Column | None:
    columns = [column_for(entity, name) for name in statement.matched]
    return columns[0] if statement.counts and len(columns) == 1 and columns[0] and columns[0].references else None


def _reads_an_unkept_count(plan: Plan, entity: Entity, statement: Statement) -> bool:
    """A sketch may select a `count` that nothing keeps, where it means the number of rows."""
    is_kept = entity.column(statement.only_column) and any(
        each.entity == entity.id and each.changes_data and (each.effect != "custom" or not each.creates)
        for each in plan.operations()
    )
    return statement.only_column.rpartition("_")[2] == "count" and not is_kept


def _redirect_target(turn: TurnContext, operation: Endpoint, parent: Entity) -> str:
    """The column that holds the address to which the caller is sent, if they are sent anywhere."""
    plan = turn.plan
    texts = [column.name for column in parent.columns if (column.type, column.filled_by) == ("str", "input")]
    texts = [name for name in texts if not f"_{name}".endswith(tuple(usual_names().key_endings))]
    if plan.interface != "http" or not texts or not plan.with_effect("create", parent):
        return ""
    which = {"address": (choice(texts), texts[0])} if len(texts) > 1 else {}
    reply_type = form("Answer", means=(Line, ""), user=choice([_STAYS, _LEAVES]), **which)
    action = operation.operation.replace("_", " ")
    prompt = turn.prompt("architect/answer", with_idea=False, action=action, columns=texts)
    with suppress(ModelError):
        said = turn.form(f"answer of {operation.operation}", prompt, reply_type, _ANSWER_TOKENS, **OPTIONAL)
        return getattr(said, "address", texts[0]) if said.user == _LEAVES else ""
    return ""


def _settle_trace(turn: TurnContext, operation: Endpoint, entity: Entity, key: Column, parent: Entity) -> list[Step]:
    plan = turn.plan
    values = {quoted(key.name): "id"} | {quoted(c.name): ":caller" for c in entity.columns if c.filled_by == "caller"}
    found = f"FROM {quoted(parent.table)} {_where(parent)}"
    operation.how = (
        f"INSERT INTO {quoted(entity.table)} ({', '.join(values)}) SELECT {', '.join(values.values())} {found}"
    )
    if not plan.with_effect("create", entity):  # then nothing can fill any other column
        entity.columns = [c for c in entity.columns if c.filled_by != "input" or c.references == parent.id]
    operation.inputs, operation.returns = [_key(parent)], NOTHING
    operation.summary = phrase(plan, "summary.trace", entity=entity.name, parent=parent.name)
    call = Step(call=operation.operation, arguments=_plain_arguments(operation.inputs))
    target, create = _redirect_target(turn, operation, parent), plan.with_effect("create", parent)
    if not target or not create:
        return [call]
    operation.summary += " " + phrase(plan, "summary.redirect", parent=parent.name, column=target)
    operation.how += f"; SELECT {quoted(target)} {found}"
    operation.returns, call.result = REDIRECT, _ADDRESS
    needed = [column for column in parent.columns if column.filled_by == "input" and column.required]
    return [Step(call=create.operation, arguments=_plain_arguments(needed) | {target: _ADDRESS}, setup=True), call]


def _settle_state(plan: Plan, operation: Endpoint, entity: Entity, state: dict[str, JsonValue]) -> list[Step]:
    values = ", ".join(f"{name} = {notation.literal(value)}" for name, value in state.items())
    operation.summary = phrase(plan, "summary.state", entity=entity.name, values=values)
    operation.inputs, operation.returns = [_key(entity)], entity.name
    changes = ", ".join(f"{quoted(name)} = {tables.literal(value)}" for name, value in state.items())
    operation.how = f"UPDATE {quoted(entity.table)} SET {changes} {_where(entity)} RETURNING *"
    return [Step(call=operation.operation, arguments=_plain_arguments(operation.inputs), result=state)]


def _example(turn: TurnContext, operation: Endpoint, entity: Entity, statement: Statement) -> list[Step] | None:
    """Settles the operation, and returns its example. None if it is not plain."""
    plan = turn.plan
    key = _counted_key(entity, statement) or traced_key(plan, statement)
    parent = plan.entity(key.references) if key else None
    if state := _new_state(entity, statement):
        return _settle_state(plan, operation, entity, state)
    if key and parent and statement.counts:
        found = f"(SELECT id FROM {quoted(parent.table)} {_where(parent)})"
        operation.how = f"SELECT COUNT(*) FROM {quoted(entity.table)} WHERE {quoted(key.name)} = {found}"
        operation.summary = phrase(plan, "summary.count", entity=entity.name, parent=parent.name)
        operation.inputs, operation.returns = [_key(parent)], "int"
        return []
    if key and parent:
        return _settle_trace(turn, operation, entity, key, parent)
    return settle_groups(plan, operation, entity, statement) or settle_period(turn, operation, entity, statement)


def settle(turn: TurnContext, operation: Endpoint, statement: Statement) -> None:
    """Leaves any other operation as it is."""
    plan = turn.plan
    entity = plan.entity(operation.entity)
    if not entity or any(rule.operation == operation.operation and not rule.assumed for rule in plan.rules):
        return
    statement = replace(statement, counts=statement.counts or _reads_an_unkept_count(plan, entity, statement))
    if (steps := _example(turn, operation, entity, statement)) is not None:
        rule = assumed_rule(plan, operation, operation.requirements)
        rule.origin, rule.steps = operation.id if steps or statement.counts else "", steps


def assumed_rule(plan: Plan, operation: Endpoint, requirements: Sequence[str]) -> Rule:
    """The operation's summary as a rule with no example yet. It takes the place of an earlier one."""
    earlier = (r for r in plan.rules if r.operation == operation.operation and r.assumed and not r.edge_case)
    rule = next(earlier, None) or plan.add(Rule, text=operation.summary, operation=operation.operation)
    rule.text, rule.requirements, rule.origin = operation.summary, list(requirements), ""
    rule.steps, rule.files, rule.given, rule.working = [], {}, "", ""
    return rule


def count_example(plan: Plan, operation: Endpoint) -> list[Step]:
    """One record is made and counted. It waits for the Developer, when the maker's signature is known."""
    entity = plan.entity(operation.entity)
    maker = maker_of(plan, entity) if entity else None
    if not maker or operation.returns != "int":
        return []
    return [making(maker, {}), Step(call=operation.operation, arguments=_plain_arguments(operation.inputs), result=1)]
