"""Renames an entity or an operation everywhere that the contract and the team's sentences name it."""

import re
from collections.abc import Callable

from planroom.errors import UsageError
from planroom.plan.model import Endpoint, Entity, Plan
from planroom.plan.names import class_name, identifier, record_name, table_name

Swap = Callable[[str], str]


def _swapper(pairs: dict[str, str]) -> Swap:
    """Replaces whole words, and whole parts of an identifier."""
    words = "|".join(map(re.escape, sorted(pairs, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![^\W_])(?:{words})(?![^\W_])")
    return lambda text: pattern.sub(lambda found: pairs[found[0]], text)


def _swap_calls(plan: Plan, swap: Swap, swap_input: Swap) -> None:
    for operation in plan.operations():
        operation.operation = swap(operation.operation)
    for rule in plan.rules:
        rule.operation = swap(rule.operation)
        for step in rule.steps:
            step.call = swap(step.call)
            step.arguments = {swap_input(name): value for name, value in step.arguments.items()}
    for screen in plan.screens:
        screen.operations = [*map(swap, screen.operations)]
    for snippet in plan.snippets:
        snippet.operation = swap(snippet.operation)
        snippet.code = snippet.code if snippet.origin else swap(snippet.code)


def _swap_words(plan: Plan, swap: Swap) -> None:
    for item in (*plan.requirements, *plan.rules, *plan.risks, *plan.suggestions, *plan.screens):
        for field in item.prose:
            setattr(item, field, swap(getattr(item, field)))
    # Derived items are known by their module's name, and keep their IDs.
    for derived in (*plan.components, *plan.flows, *plan.files, *plan.tasks):
        derived.origin = swap(derived.origin)
    plan.layout = {swap(part): path for part, path in plan.layout.items()}
    plan.summary = swap(plan.summary)


def rename_operation(plan: Plan, operation: Endpoint, new: str) -> None:
    old, name = operation.operation, identifier(new, "")
    if not name or plan.operation(name):
        raise UsageError(f'"{new}" cannot name an operation. Choose an unused name in Latin letters.')
    if operation.origin:
        plan.pin(operation.id, "operation")
    for task in plan.tasks:
        task.origin = f"{name}()" if task.origin == f"{old}()" else task.origin
    _swap_calls(plan, lambda text: name if text == old else text, str)


def rename_entity(plan: Plan, entity: Entity, new: str) -> None:
    old_table, table = entity.table or table_name(entity.name), table_name(new)
    if not identifier(new, "") or any(other.table == table for other in plan.entities):
        raise UsageError(f'"{new}" cannot name an entity. Choose an unused name in Latin letters.')
    old_record, record = record_name(old_table), record_name(table)
    swap = _swapper(
        {
            old_table: table,
            class_name(old_table): class_name(table),
            old_record: record,
            entity.name: class_name(record),
        }
    )

    def swap_key(name: str) -> str:
        return f"{record}_id" if name == f"{old_record}_id" else name

    _swap_calls(plan, swap, swap_key)
    for each in plan.entities:
        each.unique_together = [[*map(swap_key, names)] for names in each.unique_together]
        for column in each.columns:
            column.name = swap_key(column.name)
    for operation in plan.operations():
        operation.summary, operation.how = swap(operation.summary), swap(operation.how)
        if operation.outputs:
            operation.returns = swap(operation.returns) if entity.name in operation.returns else operation.returns
        for parameter in operation.inputs:
            parameter.name = swap_key(parameter.name)
    _swap_words(plan, swap)
    entity.name, entity.table = class_name(record), entity.table and table
