"""Custom operations that are so plain that code writes their rule, signature and example from the statement.

There are two: one sets a record's state, and one counts the records that point to another.
"""

from collections.abc import Iterable

from pydantic import JsonValue

from planroom.plan import notation
from planroom.plan.contract import Column, Parameter, Step
from planroom.plan.conventions import phrase
from planroom.plan.datatypes import has_type, is_allowed
from planroom.plan.derive.script import plain_sample
from planroom.plan.model import Endpoint, Entity, Plan, Rule
from planroom.plan.names import record_name
from planroom.roles.data_model import column_for
from planroom.roles.statements import Statement


def _key(entity: Entity) -> Parameter:
    return Parameter(name=f"{record_name(entity.table)}_id", type="int", references=entity.id)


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


def settle(plan: Plan, operation: Endpoint, statement: Statement) -> None:
    """Leaves any other operation as it is."""
    entity = plan.entity(operation.entity)
    if not entity or any(rule.operation == operation.operation for rule in plan.rules):
        return
    counted = _counted_key(entity, statement)
    steps = []
    if state := _new_state(entity, statement):
        values = ", ".join(f"{name} = {notation.literal(value)}" for name, value in state.items())
        operation.summary = phrase(plan, "summary.state", entity=entity.name, values=values)
        operation.inputs, operation.returns = [_key(entity)], entity.name
        steps = [Step(call=operation.operation, arguments={_key(entity).name: 1}, result=state)]
    elif counted and (parent := plan.entity(counted.references)):
        operation.summary = phrase(plan, "summary.count", entity=entity.name, parent=parent.name)
        operation.inputs, operation.returns = [_key(parent)], "int"
    else:
        return
    links = {"operation": operation.operation, "requirements": list(operation.requirements)}
    plan.add(Rule, origin=operation.id, text=operation.summary, steps=steps, **links)


def _plain_arguments(inputs: Iterable[Parameter]) -> dict[str, JsonValue]:
    return {each.name: 1 if each.references and each.type == "int" else plain_sample(each) for each in inputs}


def count_example(plan: Plan, operation: Endpoint) -> list[Step]:
    """One record is made and counted. It waits for the Developer, when the maker's signature is known."""
    makers = (e for e in plan.operations() if e.entity == operation.entity and (e.effect == "create" or e.creates))
    maker = next(makers, None)
    if not maker:
        return []
    needed = [each for each in maker.inputs if each.required or each.references]
    made = Step(call=maker.operation, arguments=_plain_arguments(needed), setup=True)
    return [made, Step(call=operation.operation, arguments=_plain_arguments(operation.inputs), result=1)]
