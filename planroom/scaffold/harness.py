"""What a project's tests need to know of its operations, as the values of their templates."""

from typing import Any

from planroom.outputs.usage import option_name
from planroom.scaffold.commands import command_source
from planroom.scaffold.python import Names, mapping
from planroom.scaffold.signatures import is_direct
from planroom.spec.contract import Endpoint
from planroom.verify.program import TOKEN_VARIABLE


def _way_in(names: Names, operation: Endpoint) -> str:
    module = f"{names.module(operation)}_"
    if operation.via == "http":
        aliases = {each.name: each.alias for each in operation.inputs if each.alias}
        facts = ", ".join(map(repr, (operation.method, operation.name, operation.status, aliases)))
        return f"{'Stream' if operation.effect == 'notify' else 'Route'}({module}.{names.function(operation)}, {facts})"
    command = command_source(names, operation, module)
    if operation.via == "command":
        options = {each.name: option_name(each) for each in operation.inputs if each.place == "option"}
        positionals = [each.name for each in operation.inputs if each.name not in options]
        exits = [each.code for each in operation.exits]
        return f"Command({command}, {operation.name!r}, {options!r}, {positionals!r}, {exits!r})"
    renamed = {name: own for name, own in names.parameters(operation).items() if name != own}
    return f"Function({command}, {renamed!r})"


def harness_values(names: Names) -> dict[str, Any]:
    contract = names.contract
    login, register = contract.with_effect("login"), contract.with_effect("register")
    reached = [operation for operation in contract.endpoints if not is_direct(contract, operation)]
    return {
        "package": names.package,
        "modules": [module.name for module in names.modules],
        "vias": {each.via if each.via in ("http", "command") else "function" for each in reached},
        "ways_in": mapping({each.operation: _way_in(names, each) for each in reached}),
        "login": login and repr(login.operation),
        "login_inputs": login and repr([each.name for each in login.inputs]),
        "register": register and repr(register.operation),
        "token_variable": TOKEN_VARIABLE,
        "has_tables": bool(contract.tables()),
        "has_events": bool(contract.with_effect("notify")),
    }
