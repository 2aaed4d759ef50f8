"""Checks on how operations are reached, and on what they give away."""

import re
from collections.abc import Iterator

from planroom.spec.base import Finding, error, warning
from planroom.spec.contract import Contract, Endpoint
from planroom.spec.functions import path_inputs
from planroom.spec.types import NOTHING, type_of


def route_key(operation: Endpoint) -> str:
    """The same for two routes that differ only in the names of their parameters."""
    return f"{operation.method} {re.sub(r'[{][^/}]*[}]', '{}', operation.name).rstrip('/')}"


def ways_in_are_distinct(contract: Contract) -> Iterator[Finding]:
    first: dict[str, Endpoint] = {}
    for operation in contract.endpoints:
        keys = {f"name {operation.operation}": operation.operation}
        if operation.via in ("http", "command"):
            keys[route_key(operation)] = operation.signature()
        for key, shown in keys.items():
            if (twin := first.setdefault(key, operation)) is not operation:
                message = f"{twin.declaration} and {operation.declaration} both declare {shown}."
                yield error("duplicate-endpoint", operation.id, message, "Rename or remove one.", operation.line)
                break


def paths_name_inputs(contract: Contract) -> Iterator[Finding]:
    for operation in contract.endpoints:
        inputs = {parameter.wire_name: parameter for parameter in operation.inputs}
        names = path_inputs(operation.name) if operation.method else []
        for name in dict.fromkeys(names):
            if name not in inputs:
                fix = f"Add an input called {name}, or use one of its own: {', '.join(inputs) or 'it has none'}."
                message = f"The path of {operation.operation} has {{{name}}}, which is none of its inputs."
                yield error("unknown-field", operation.id, message, fix, operation.line)
            elif names.count(name) > 1 or not inputs[name].required:
                message = f"{name} is in the path of {operation.operation}, so it is given exactly once."
                yield error("bad-route", operation.id, message, "Name it once, with no default.", operation.line)
        if operation.status == 204 and operation.returns != NOTHING:
            message = f"{operation.operation} returns something, and a 204 has no body."
            yield error("bad-status", operation.id, message, "Return None, or change the status.", operation.line)


def owners_are_known(contract: Contract) -> Iterator[Finding]:
    for operation in contract.endpoints:
        entity = contract.entity(operation.entity)
        owner = entity.owner_column() if entity and operation.effect == "create" else None
        if entity and owner and owner.required and operation.access == "public":
            message = f"Anyone may create a {entity.name}, but its {owner.name} is the caller."
            yield error("no-login", operation.id, message, 'Write who="user", or let it be None.', operation.line)


def exit_codes_are_sound(contract: Contract) -> Iterator[Finding]:
    for operation in contract.endpoints:
        for each in operation.exits:
            if operation.via != "command":
                message = f"{operation.operation} is no command, so it has no exit code."
                yield error("bad-status", operation.id, message, "Declare a refusal instead.", operation.line)
            elif each.code > 255:
                yield error(
                    "bad-status", operation.id, f"{each.code} is no exit code.", "Use 1 to 255.", operation.line
                )


def no_secret_is_returned(contract: Contract) -> Iterator[Finding]:
    for operation in contract.endpoints:
        for part in type_of(operation.returns).walk() if operation.via == "http" else ():
            record = contract.record(part.name)
            for column in record.public_columns() if record else ():
                if column.type == "secret":
                    message = f"{operation.operation} returns the secret {part.name}.{column.name}."
                    fix = "Unless that is its purpose, write Field(hidden=True), or leave the field out."
                    yield warning("secret-in-response", operation.id, message, fix, operation.line)
