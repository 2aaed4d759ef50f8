"""The command line. A library and a job have one too, so that they can be tried and verified."""

from planroom.outputs.usage import option_name
from planroom.scaffold.operations import accounts_module
from planroom.scaffold.python import Names, function, parts_in
from planroom.scaffold.signatures import context_of, pythons_refusals
from planroom.spec.contract import Contract, Endpoint, Parameter, Value
from planroom.spec.names import dashed
from planroom.spec.types import FILE, ONLY_IN_A_LIBRARY, type_of
from planroom.verify.program import TOKEN_VARIABLE

_HEAD = '''"""Parses the command line, and calls one operation."""

import argparse
import asyncio
import inspect
import os
import sys
from contextlib import ExitStack
from typing import Any

from . import console
{modules}
from .database import transaction
from .errors import refusing
from .values import checked
'''
_SERVING = """words = sys.argv[1:] if words is None else words
if not words:
    from .api import serve

    serve()
    return 0"""
_ENDING = """if __name__ == "__main__":
    sys.exit(main())
"""
_TAKEN = "argparse asyncio inspect os sys command program run main top words arguments context stack db".split()


def module_alias(module: str) -> str:
    return f"{module}_module" if module in _TAKEN else module


def _travels(contract: Contract, operation: Endpoint) -> bool:
    """Whether its inputs and its result can be written as text."""
    for _, part in parts_in(contract, [*operation.inputs, Value(name="result", type=operation.returns)]):
        record = contract.record(part.name)
        if part.name in (*ONLY_IN_A_LIBRARY, "stream") or (record and record.kind == "class"):
            return False
    return True


def _commands(contract: Contract) -> dict[str, Endpoint]:
    """By name. Any other operation that is no route can be called by its name in Python, if that is free."""
    found = {each.name: each for each in contract.endpoints if each.via == "command"}
    for operation in contract.endpoints:
        if operation.via not in ("http", "command") and not operation.binding and _travels(contract, operation):
            found.setdefault(operation.operation, operation)
    return found


def _argument(name: str, parameter: Parameter, *, is_positional: bool) -> str:
    is_list = type_of(parameter.type).name == "list"
    if is_positional:
        settings = [repr(name), f"metavar={parameter.wire_name.upper()!r}", *["nargs='+'"] * is_list]
    else:
        settings = [repr(option_name(parameter)), *[f"dest={name!r}"] * (name != parameter.wire_name.lstrip("_"))]
        settings += ["action=argparse.BooleanOptionalAction"] * (parameter.type == "bool")
        settings += ["action='append'"] * is_list + ["required=True"] * parameter.required
    hint = f"{parameter.description} {' or '.join(map(str, parameter.values))}".strip()
    if parameter.default is not None:
        hint += f" (default: {parameter.default})"
    if hint:
        settings.append(f"help={hint.strip().replace('%', '%%')!r}")
    return f"command.add_argument({', '.join(settings)})"


def prints(operation: Endpoint) -> str:
    if operation.returns == FILE:
        return "file"
    is_text = operation.via == "command" and operation.returns == "str" and not operation.prints_json
    return "text" if is_text else "json"


def command_source(names: Names, operation: Endpoint, module: str) -> str:
    """The Command that calls it, where its module goes by the name `module`."""
    settings, context = [f"{module}.{names.function(operation)}"], context_of(names.contract, operation)
    if prints(operation) != "json":
        settings.append(f"prints={prints(operation)!r}")
    if len(context) > 1:
        settings.append(f"takes={'any caller' if operation.access == 'public' else context[1]!r}")
    if refusals := pythons_refusals(names.contract, operation):
        settings.append(f"refusing=({''.join(f'({each}),' for each in refusals)})")
    return f"console.Command({', '.join(settings)})"


def _command(names: Names, name: str, operation: Endpoint, *, is_listed: bool) -> list[str]:
    own, command = names.parameters(operation), command_source(names, operation, module_alias(names.module(operation)))
    summary = operation.summary.partition("\n\n")[0] if is_listed else None
    lines = [f"top.add({name!r}, {summary!r}, {command})"]
    for each in operation.inputs:
        is_positional = operation.via == "command" and each.place == "argument"
        lines.append(_argument(own[each.name], each, is_positional=is_positional))
    return [f"command = {lines[0]}", *lines[1:]] if operation.inputs else lines


def _runner(names: Names) -> str:
    contract, auth = names.contract, module_alias(accounts_module(names))
    block = ["for refusal in command.refusing:", "    stack.enter_context(refusing(*refusal))"]
    block.append(f"context: list[Any] = [{'stack.enter_context(transaction())' * bool(contract.tables())}]")
    if contract.accounts:
        block += [
            "if command.takes:",
            f"    token = os.environ.get({TOKEN_VARIABLE!r}, '')",
            f"    find = {auth}.user_of if command.takes == 'any caller' else {auth}.current_user",
            "    caller = find(context[0], token)",
            "    context.append(token if command.takes == 'token' else caller)",
        ]
    block.append("result = checked(command.operation)(*context, **arguments)")
    block.append("return asyncio.run(result) if inspect.iscoroutine(result) else result")
    body = ["with ExitStack() as stack:", *(f"    {line}" for line in block)]
    return function("run(command: console.Command, arguments: dict[str, Any]) -> Any", body)


def commands_source(names: Names) -> str:
    contract = names.contract
    body = [f"top = console.Program({dashed(names.package)!r}, {names.plan.summary!r})"]
    is_library = all(each.via == "function" for each in contract.endpoints)
    for name, operation in _commands(contract).items():
        body += _command(names, name, operation, is_listed=is_library or operation.via != "function")
    modules = (f"from . import {each.name} as {module_alias(each.name)}" for each in names.modules)
    imports = "\n".join(line.removesuffix(f" as {line.split()[3]}") for line in modules)
    main = [_SERVING] if any(each.via == "http" for each in contract.endpoints) else []
    main.append(f"return program().main({'words' if main else 'sys.argv[1:] if words is None else words'}, run)")
    parts = [
        _HEAD.format(modules=imports),
        function("program() -> console.Program", [*body, "return top"]),
        _runner(names),
        function("main(words: list[str] | None = None) -> int", main),
    ]
    return "\n\n".join([*parts, _ENDING])
