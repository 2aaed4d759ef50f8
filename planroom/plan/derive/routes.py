"""How each operation is reached: its HTTP route, its command, or its function."""

import re

from planroom.plan import notation
from planroom.plan.contract import Parameter
from planroom.plan.datatypes import NOTHING, REDIRECT, split_type
from planroom.plan.derive import given
from planroom.plan.derive.sync import assign
from planroom.plan.model import Endpoint, Plan
from planroom.plan.names import dashed, record_name

_METHODS = {"create": "POST", "list": "GET", "read": "GET", "update": "PATCH", "delete": "DELETE"}


def route_key(endpoint: Endpoint) -> str:
    """The same for two routes that differ only in the names of their parameters."""
    name = endpoint.name
    if endpoint.method:
        name = re.sub(r"\{[^/}]*\}|<[^/>]*>|(?<=/):\w+", "{}", name).rstrip("/")
    return f"{endpoint.method} {name.lower()}"


def derive(plan: Plan) -> None:
    usual = {each.id: _conventional_route(plan, each) for each in plan.operations() if plan.interface == "http"}
    routes = given.routes(plan, {key: method for key, (method, _) in usual.items()}) if usual else {}
    commands = given.commands(plan) if plan.interface == "cli" else {}
    taken: set[str] = set()
    for operation in sorted(plan.operations(), key=lambda each: each.id not in routes):
        if plan.interface == "http":
            _route(plan, operation, routes.get(operation.id) or usual[operation.id], taken)
        else:
            name = dashed(operation.operation) if plan.interface == "cli" else operation.operation
            name = commands.get(operation.id, name)
            assign(plan, operation, method="", name=name, status=None)
            for parameter in operation.inputs:
                parameter.place = "argument"
        taken.add(route_key(operation))
        response = f"{operation.status or ''} {operation.returns}".strip()
        assign(plan, operation, request=", ".join(map(notation.typed, operation.inputs)), response=response)
    # An operation takes over from a format 1 endpoint that described the same route in prose.
    plan.drop({endpoint.id for endpoint in plan.endpoints if not endpoint.operation and route_key(endpoint) in taken})


def _route(plan: Plan, operation: Endpoint, route: tuple[str, str], taken: set[str]) -> None:
    method, path = route
    assign(plan, operation, method=method, name=path)
    if route_key(operation) in taken:  # such as a second way to create the same record
        assign(plan, operation, name=f"/{dashed(operation.operation)}")
    for parameter in operation.inputs:
        if f"{{{parameter.name}}}" in operation.name:
            parameter.place = "path"
        else:
            parameter.place = "query" if operation.method in ("GET", "DELETE") else "body"
    assign(plan, operation, status=_status(operation))


def _conventional_route(plan: Plan, operation: Endpoint) -> tuple[str, str]:
    effect, entity = operation.effect, plan.entity(operation.entity)
    if effect in ("register", "login", "logout"):
        return "POST", f"/auth/{effect}"
    if effect == "notify":
        return "GET", "/events"
    if entity and effect in _METHODS:
        key = f"/{{{record_name(entity.table)}_id}}" if effect not in ("create", "list") else ""
        return _METHODS[effect], f"/{dashed(entity.table)}{key}"
    has_structured_input = any(split_type(parameter.type)[0] for parameter in operation.inputs)
    is_read = operation.returns == REDIRECT or not (operation.changes_data or has_structured_input)
    return "GET" if is_read else "POST", _custom_path(plan, operation)


def _custom_path(plan: Plan, operation: Endpoint) -> str:
    keys: list[Parameter] = [parameter for parameter in operation.inputs if parameter.references and parameter.required]
    target = plan.entity(keys[0].references) if keys else None
    if not target:
        return f"/{dashed(operation.operation)}"
    record = record_name(target.table)
    action = operation.operation.removeprefix("get_").removeprefix(f"{record}_").removesuffix(f"_{record}")
    return f"/{dashed(target.table)}/{{{keys[0].name}}}/{dashed(action)}"


def _status(operation: Endpoint) -> int:
    if operation.returns == REDIRECT:
        return 302
    if operation.returns == NOTHING:
        return 204
    return 201 if operation.effect in ("create", "register") else 200


def usage(operation: Endpoint) -> str:
    """A command with its options. Every input is an option of the same name."""
    words = [operation.name]
    for parameter in operation.inputs:
        name = dashed(parameter.name)
        option = f"--{name} | --no-{name}" if parameter.type == "bool" else f"--{name} {parameter.type.upper()}"
        words.append(option if parameter.required and parameter.type != "bool" else f"[{option}]")
    return " ".join(words)
