"""Checks that the entities and the operations fit together."""

import re
from collections import Counter
from collections.abc import Iterator

from planroom.plan import tables
from planroom.plan.checks.finding import error
from planroom.plan.contract import ACCOUNT_EFFECTS, RECORD_EFFECTS, Value
from planroom.plan.conventions import usual_names
from planroom.plan.datatypes import has_type, is_allowed, is_known, split_type
from planroom.plan.derive.accounts import SESSIONS, account_entity
from planroom.plan.derive.given import ROUTE
from planroom.plan.derive.operations import DAY, PAGING, day_column
from planroom.plan.derive.routes import route_key
from planroom.plan.model import Endpoint, Entity, Finding, Item, Plan, Screen, Task


def requirements_have_operations(plan: Plan) -> Iterator[Finding]:
    served = plan.in_prose() | {key for operation in plan.operations() for key in operation.requirements}
    for requirement in plan.functional():
        if requirement.id not in served:
            yield error("no-operation", requirement.id, "No operation serves it.", "Name a function for it.")


def _field_faults(plan: Plan, item: Item, fields: list[Value]) -> Iterator[Finding]:
    for name, uses in Counter(field.name for field in fields).items():
        if uses > 1:
            yield error("duplicate-field", item.id, f"It has {uses} fields called {name}.", "Rename or remove one.")
    for field in fields:
        if not is_known(field.type) or split_type(field.type)[0] == "stream":
            yield error("unknown-type", item.id, f"{field.name} has the unknown type {field.type}.", "Correct it.")
        elif field.default is not None and not (
            has_type(field.default, field.type) and is_allowed(field.default, field)
        ):
            yield error("wrong-type", item.id, f"{field.name} cannot hold its own default.", "Correct the default.")
        if field.references and not plan.entity(field.references):
            message = f"{field.name} is a key to {field.references}, which is no entity."
            yield error("unknown-entity", item.id, message, "Add that entity, or remove the key.")


def tables_are_sound(plan: Plan) -> Iterator[Finding]:
    with tables.loaded(plan) as (_, refused):
        for entity in plan.tables():
            yield from _field_faults(plan, entity, list(entity.columns))
            if entity.id in refused:
                message = f"SQLite refuses its table: {refused[entity.id]}."
                yield error("bad-table", entity.id, message, "Correct its name or its columns.")


def _unknown_fields(plan: Plan, operation: Endpoint, entity: Entity | None) -> Iterator[str]:
    inputs = {parameter.name for parameter in operation.inputs}
    if operation.method:
        yield from (name for name in re.findall(r"\{([^/}]*)\}", operation.name) if name not in inputs)
    if entity and operation.effect in RECORD_EFFECTS:
        of_lists = {parameter.name for parameter in PAGING} | ({DAY} if day_column(entity) else set())
        usual = of_lists if operation.effect == "list" else set()
        for parameter in operation.inputs:
            if not (entity.column(parameter.name) or parameter.references == entity.id or parameter.name in usual):
                yield parameter.name
    returned = split_type(operation.returns)[1]
    record = next((table for table in plan.tables() if table.name == returned), None)
    if record and operation.effect not in ("login", "notify"):
        yield from (field.name for field in operation.outputs if not record.column(field.name))


def operations_are_typed(plan: Plan) -> Iterator[Finding]:
    first: dict[str, str] = {}
    for operation in plan.operations():
        name, entity = operation.operation, plan.entity(operation.entity)
        if (twin := first.setdefault(name, operation.id)) != operation.id:
            yield error("duplicate-endpoint", operation.id, f"{twin} is also called {name}.", "Rename one.")
        if not entity and (operation.entity or operation.effect in (*RECORD_EFFECTS, *ACCOUNT_EFFECTS)):
            yield error("unknown-entity", operation.id, f"{name} works on no entity of the plan.", "Name its entity.")
        if not is_known(operation.returns, operation.outputs):
            message = f"{name} returns {operation.returns or 'nothing that is stated'}, which is no type."
            yield error("unknown-type", operation.id, message, "Give it a typed signature.")
        yield from _field_faults(plan, operation, list(operation.inputs))
        for field in _unknown_fields(plan, operation, entity):
            yield error("unknown-field", operation.id, f"{name} names {field}, which does not exist.", "Remove it.")


def operations_can_be_called(plan: Plan) -> Iterator[Finding]:
    """Deriving makes these hold, so only an edit of plan.json can break one."""
    users = account_entity(plan)
    has_login = users and any(users.column(name) for name in usual_names().login_columns)
    has_sessions = any(entity.origin == SESSIONS for entity in plan.tables())
    for operation in plan.operations():
        if plan.interface == "http" and not (operation.method and operation.name.startswith("/")):
            yield error("unknown-route", operation.id, f"{operation.operation} has no route.", "Give it one.")
        if operation.effect in ACCOUNT_EFFECTS and not (has_login and has_sessions):
            message = f"{operation.operation} needs a table of users with a login column, and one of sessions."
            yield error("unknown-entity", operation.id, message, "Put them back.")


def records_can_be_created(plan: Plan) -> Iterator[Finding]:
    if plan.codebase:  # the existing code may create them
        return
    created = {
        operation.entity
        for operation in plan.operations()
        if operation.effect in ("create", "register") or (operation.effect == "custom" and operation.creates)
    }
    used = {operation.entity for operation in plan.operations()}
    used |= {parameter.references for operation in plan.operations() for parameter in operation.inputs}
    for entity in plan.tables():
        if entity.id in used - created:
            message = f"{entity.name} records are used, but no operation creates one."
            yield error("never-created", entity.id, message, "Add an operation that creates it.")


def no_secret_is_returned(plan: Plan) -> Iterator[Finding]:
    secrets = {column.name for entity in plan.tables() for column in entity.columns if column.secret}
    accounts = {operation.entity for operation in plan.operations() if operation.effect in ACCOUNT_EFFECTS}
    for operation in plan.operations():
        # Only an account's password is a secret here: a password manager is meant to return its entries.
        passwords = usual_names().password_columns if operation.entity in accounts else []
        for field in operation.outputs:
            if field.name in secrets or field.name in passwords:
                message = f"{operation.operation} returns {field.name}."
                yield error("secret-in-response", operation.id, message, "Leave that field out.")


def callers_can_log_in(plan: Plan) -> Iterator[Finding]:
    login = plan.with_effect("login")
    if plan.codebase or (login and login.access == "public"):
        return
    for operation in plan.operations():
        if operation.access != "public":
            message = f"{operation.operation} needs a logged-in user, and there is no way to log in."
            yield error("no-login", operation.id, message, "Add a login, or make it public.")


def unknown_routes(plan: Plan, item: Item, routes: list[tuple[str, str]]) -> Iterator[Finding]:
    known = {route_key(endpoint) for endpoint in plan.endpoints} if routes else set()
    for method, path in routes:
        if route_key(Endpoint.model_validate({"id": "new", "method": method, "name": path})) not in known:
            message = f"It names {method} {path}, which the API lacks."
            yield error("unknown-route", item.id, message, "Use a route of the API.")


def work_names_real_operations(plan: Plan) -> Iterator[Finding]:
    known = {operation.operation for operation in plan.operations()}
    callers: list[Task | Screen] = [*plan.tasks, *plan.screens]
    uses = [(item.id, name) for item in callers for name in item.operations]
    uses += [(rule.id, rule.operation) for rule in plan.rules]
    uses += [(snippet.id, snippet.operation) for snippet in plan.snippets if snippet.operation]
    for item_id, name in uses:
        if name not in known:
            yield error("unknown-operation", item_id, f"It names {name}, which is no operation.", "Correct the name.")
    for task in plan.tasks:
        if task.operations and plan.interface == "http" and not plan.codebase:
            yield from unknown_routes(plan, task, ROUTE.findall(task.gist()))
