"""How an operation is reached, as its user would type it."""

from planroom.spec.contract import Endpoint, Parameter
from planroom.spec.names import dashed
from planroom.spec.types import type_of


def option_name(parameter: Parameter) -> str:
    return f"--{dashed(parameter.wire_name)}"


def _flag(parameter: Parameter) -> str:
    """Only the forms that change anything."""
    on, off = option_name(parameter), f"--no-{dashed(parameter.wire_name)}"
    if parameter.default is None:
        return f"({on} | {off})" if parameter.required else f"[{on} | {off}]"
    return f"[{off if parameter.default else on}]"


def _placeholder(parameter: Parameter) -> str:
    kind = type_of(parameter.type)
    entry = (kind.entry if kind.name == "list" else kind).bare
    if values := parameter.values or entry.values:
        return "{" + "|".join(map(str, values)) + "}"
    return "JSON" if entry.is_record or entry.arguments else entry.name.upper()


def _word(parameter: Parameter) -> str:
    more = "..." if type_of(parameter.type).name == "list" else ""
    if parameter.place == "argument":
        return parameter.wire_name.upper() + more
    if parameter.type == "bool":
        return _flag(parameter)
    option = f"{option_name(parameter)} {_placeholder(parameter)}"
    return (option if parameter.required else f"[{option}]") + more


def usage(operation: Endpoint) -> str:
    """A command with its arguments and options. The program's name is left out, unless that is all it has."""
    return " ".join([operation.name or "PROGRAM", *map(_word, operation.inputs)])


def takes_uploads(operation: Endpoint) -> bool:
    """Then a route's body is a multipart form."""
    return any(part.name == "upload" for each in operation.inputs for part in type_of(each.type).walk())


def way_in(operation: Endpoint) -> str:
    if operation.via == "event":
        return f"on: {operation.name}"
    return usage(operation) if operation.via == "command" else operation.signature()
