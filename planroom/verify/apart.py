"""Keeps a scenario apart from what earlier ones left in a service's database.

Each value that must be unique is made so, throughout the scenario. A computed result is then judged only on the
records and the groups that the scenario itself made.
"""

import secrets
from datetime import date, timedelta

from pydantic import JsonValue

from planroom.plan.contract import Column, Step, referred
from planroom.plan.datatypes import has_type, is_allowed, split_type
from planroom.plan.model import Case, Endpoint, Entity, Plan

_MOST_WEEKS, _LARGEST_OFFSET, _LAST_YEAR_MOVED = 200_000, 10**9, 5000


def _unique_columns(entity: Entity) -> list[Column]:
    """A set of columns that holds a key is apart already, since the scenario makes its own parents."""
    names = {column.name for column in entity.columns if column.unique}
    for together in entity.unique_together:
        if not any(column.references for column in entity.columns if column.name in together):
            names.update(together)
    return [column for column in entity.columns if column.name in names and not column.references]


def _dates_can_clash(plan: Plan) -> bool:
    is_unique = any(c.type in ("date", "datetime") for entity in plan.tables() for c in _unique_columns(entity))
    return is_unique or any(step.error == "conflict" for rule in plan.rules for step in rule.steps)


class _Renaming:
    def __init__(self, plan: Plan, case: Case) -> None:
        self._mark, self._offset = secrets.token_hex(4), secrets.randbelow(_LARGEST_OFFSET)
        # Whole weeks keep every interval and weekday.
        self._weeks = secrets.randbelow(_MOST_WEEKS) if _dates_can_clash(plan) else 0
        self._texts: dict[str, str] = {}
        self._numbers: dict[str, Column] = {}
        last = case.steps[-1]
        groups = last.result if isinstance(last.result, dict) and _gives_groups(plan.operation(last.call)) else {}
        for step in case.steps:
            operation = plan.operation(step.call)
            if operation and (entity := plan.entity(operation.entity)):
                self._note(entity, step, set(groups))

    def _note(self, entity: Entity, step: Step, groups: set[str]) -> None:
        unique = _unique_columns(entity)
        for column in entity.columns:
            value = step.arguments.get(column.name)
            if column.type == "str" and isinstance(value, str) and value and not column.values:
                if column in unique or value in groups:
                    self._texts[value] = f"{self._mark}{value}" if "@" in value else f"{value}{self._mark}"
            elif column.type == "int" and column in unique and is_allowed(2 * _LARGEST_OFFSET, column):
                self._numbers[column.name] = column

    def apply(self, value: JsonValue, name: str = "") -> JsonValue:
        if referred(value):
            return value
        if isinstance(value, dict):
            return {key: self.apply(entry, key) for key, entry in value.items()}
        if isinstance(value, list):
            return [self.apply(entry, name) for entry in value]
        if isinstance(value, int) and name in self._numbers and is_allowed(value, self._numbers[name]):
            return value + self._offset
        return self.text(value) if isinstance(value, str) else value

    def text(self, value: str) -> str:
        if value[4:5] == "-" and has_type(value[:10], "date") and int(value[:4]) < _LAST_YEAR_MOVED:
            return (date.fromisoformat(value[:10]) + timedelta(weeks=self._weeks)).isoformat() + value[10:]
        return self._texts.get(value, value)


def _gives_groups(operation: Endpoint | None) -> bool:
    return bool(operation and split_type(operation.returns)[0] == "dict")


def set_apart(plan: Plan, case: Case) -> list[Step]:
    if not plan.tables():
        return case.steps
    renaming, steps = _Renaming(plan, case), []
    for step in case.steps:
        fields = {name: renaming.apply(getattr(step, name)) for name in ("arguments", "result", "includes", "excludes")}
        if _gives_groups(plan.operation(step.call)) and isinstance(result := fields["result"], dict):
            fields["result"] = {renaming.text(key): value for key, value in result.items()}
        steps.append(step.model_copy(update=fields))
    return steps


def own_part(
    plan: Plan, operation: Endpoint, result: JsonValue, expected: JsonValue, made: dict[str, list[dict[str, JsonValue]]]
) -> JsonValue:
    """`made` has the records that the scenario created, by entity name."""
    container, inner = split_type(operation.returns)
    if container == "list" and isinstance(result, list) and made.get(inner):
        ids = [record.get("id") for record in made[inner]]
        return [entry for entry in result if not isinstance(entry, dict) or entry.get("id") in ids]
    if container == "dict" and isinstance(result, dict) and made and plan.tables():
        texts = {str(value) for records in made.values() for record in records for value in record.values()}
        texts.update(expected if isinstance(expected, dict) else ())  # a group need not be a stored value
        return {key: value for key, value in result.items() if key in texts}
    return result
