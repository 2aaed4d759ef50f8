"""Writes a scenario's steps, and derives their set-up: logging in, and creating the records that a call names."""

from collections import defaultdict
from datetime import date, datetime, timedelta
from typing import Any

from pydantic import JsonValue

from planroom.plan.contract import Step, Value, reference
from planroom.plan.conventions import is_code
from planroom.plan.datatypes import has_type, is_allowed, split_type
from planroom.plan.derive.accounts import account_entity, login_column
from planroom.plan.model import Endpoint, Entity, Plan
from planroom.plan.names import record_name

OWNER, STRANGER = "ann", "bob"
PASSWORD = "correct-horse-1"
UNKNOWN_ID = 999_999_999
_FIRST_MOMENT = datetime(2031, 5, 1, 9)
Arguments = dict[str, JsonValue]


def plain_sample(field: Value, number: int = 0) -> JsonValue:
    """A valid value with no meaning. A higher `number` gives another, and a later one, where the limits allow."""
    container, inner = split_type(field.type)
    if container:
        entry = plain_sample(Value(name=field.name, type=inner), number)
        return {"key": entry} if container == "dict" else [entry]
    if field.values:
        return field.values[number % len(field.values)]
    if field.type in ("int", "float"):
        low = field.minimum if field.minimum is not None else (field.above or 0) + 1
        value = low + number if field.maximum is None else min(low + number, field.maximum)
        return int(value) if field.type == "int" else value
    if field.type in ("date", "datetime"):
        moment = _FIRST_MOMENT + timedelta(days=number)
        return (moment.date() if field.type == "date" else moment).isoformat()
    if field.type == "bool":
        return number % 2 == 1
    return f"{field.name}-{number + 1}".ljust(field.min_length or 0, "x")


def another(field: Value, value: JsonValue, number: int = 1) -> JsonValue:
    """A valid value that differs from `value`, if the limits leave one."""
    candidates: list[JsonValue] = [plain_sample(field, place) for place in range(3)]
    if field.type == "str" and not field.values:
        candidates.insert(0, f"{number + 1}{value}" if "@" in str(value) else f"{value}-{number + 1}")
    elif field.type in ("date", "datetime") and isinstance(value, str):
        parse = date.fromisoformat if field.type == "date" else datetime.fromisoformat
        start = parse(value)
        if start.year < date.max.year - number:
            candidates.insert(0, (start + timedelta(days=30 * number)).isoformat())
    elif isinstance(value, int | float) and not isinstance(value, bool):
        candidates.insert(0, value + number)
    return next((each for each in candidates if each != value and is_allowed(each, field)), value)


def breaks_ordering(entity: Entity, arguments: Arguments) -> bool:
    for pair in entity.orderings:
        first: Any = arguments.get(pair.first)
        second: Any = arguments.get(pair.second)
        is_comparable = isinstance(first, str) == isinstance(second, str) and isinstance(first, str | int | float)
        if is_comparable and second is not None and (first > second or (first == second and not pair.may_equal)):
            return True
    return False


def _sample(entity: Entity | None, field: Value, number: int) -> JsonValue:
    column = entity.column(field.name) if entity else None
    value = column.sample if column else None
    if value is None or not has_type(value, field.type) or not is_allowed(value, field):
        is_later = entity and any(pair.second == field.name for pair in entity.orderings)
        value = plain_sample(field, 2 if is_later else 0)
    return another(field, value, number) if number else value


class Script:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.steps: list[Step] = []
        self._logged_in: set[str] = set()
        self._saved: defaultdict[str, list[str]] = defaultdict(list)
        self._creating: set[str] = set()

    def credentials(self, actor: str) -> Arguments:
        users = account_entity(self.plan)
        name = login_column(users).name if users else "email"
        return {name: f"{actor}@example.com" if name == "email" else actor, "password": PASSWORD}

    def registration(self, register: Endpoint, actor: str) -> Arguments:
        users, number = self.plan.entity(register.entity), int(actor != OWNER)
        profile = {p.name: _sample(users, p, number) for p in register.inputs if p.required}
        return profile | self.credentials(actor)

    def log_in(self, actor: str) -> None:
        register, login = self.plan.with_effect("register"), self.plan.with_effect("login")
        if actor in self._logged_in or not register or not login:
            return
        self._logged_in.add(actor)
        arguments = self.registration(register, actor)
        self.steps.append(Step(call=register.operation, actor=actor, arguments=arguments, setup=True, save=actor))
        self.steps.append(Step(call=login.operation, actor=actor, arguments=self.credentials(actor), setup=True))

    def call(self, operation: Endpoint, arguments: Arguments, actor: str = OWNER, **expected: Any) -> Step:
        """An actor of "" calls without logging in."""
        if operation.access == "public":
            actor = ""
        if actor:
            self.log_in(actor)
        step = Step(call=operation.operation, actor=actor, arguments=arguments, **expected)
        if operation.effect == "create" and operation.entity and not step.error:
            step.save = self._next_name(operation.entity)
        self.steps.append(step)
        return step

    def _next_name(self, entity_id: str) -> str:
        entity, saved = self.plan.entity(entity_id), self._saved[entity_id]
        name = record_name(entity.table) if entity else "record"
        saved.append(f"{name}{len(saved) + 1}" if saved else name)
        return saved[-1]

    def key(self, field: Value, number: int = 1) -> JsonValue:
        """What names an entity's nth record. One is created if there are not so many."""
        entity = self.plan.entity(field.references)
        if not entity:
            return number
        column = entity.column(field.name)
        name = field.name if column and is_code(column) else "id"
        if entity is account_entity(self.plan):
            self.log_in(OWNER)
            return reference(OWNER, name)
        saved, create = self._saved[entity.id], self.plan.with_effect("create", entity)
        if not create:
            self._create_by_custom_operation(entity)
        if len(saved) < number:
            if not create or entity.id in self._creating:
                return number if name == "id" else plain_sample(field)
            self._creating.add(entity.id)
            self.call(create, self.arguments(create), setup=True)
            self._creating.remove(entity.id)
        return reference(saved[min(number, len(saved)) - 1], name)

    def _create_by_custom_operation(self, entity: Entity) -> None:
        """It need not return the record, which can then be named only by its number."""
        maker = next((each for each in self.plan.operations() if each.creates and each.entity == entity.id), None)
        if maker and entity.id not in self._creating and all(step.call != maker.operation for step in self.steps):
            self._creating.add(entity.id)
            self.call(maker, self.arguments(maker), setup=True)
            self._creating.remove(entity.id)

    def arguments(self, operation: Endpoint, fixed: Arguments | None = None) -> Arguments:
        """Valid arguments: all that are required and, for a new record, all that QA gave a sample for."""
        entity = self.plan.entity(operation.entity)
        is_new = operation.effect == "create"
        number = len(self._saved[entity.id]) if entity and is_new else 0
        found: Arguments = {}
        for parameter in operation.inputs:
            column = entity.column(parameter.name) if entity else None
            if fixed and parameter.name in fixed:
                found[parameter.name] = fixed[parameter.name]
            elif parameter.references and parameter.required:
                found[parameter.name] = self.key(parameter)
            elif parameter.required or (is_new and column and column.sample is not None):
                found[parameter.name] = _sample(entity, parameter, number)
        return found

    def replay(self, step: Step) -> None:
        """Adds a step of a worked example, in which records are named by their number."""
        operation = self.plan.operation(step.call)
        if not operation:
            self.steps.append(step)
            return
        arguments = dict(step.arguments)
        for parameter in operation.inputs:
            value = arguments.get(parameter.name)
            if parameter.references and value is not None:
                arguments[parameter.name] = self.key(parameter, max(value, 1) if isinstance(value, int) else 1)
        expected = step.model_dump(include={"setup", "error", "result", "includes", "excludes"})
        self.call(operation, arguments, **expected)
