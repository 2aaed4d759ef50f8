"""The command line, which a library has too, so that it can be tried and verified."""

from planroom.plan.contract import Parameter
from planroom.plan.datatypes import split_type
from planroom.plan.derive.accounts import has_accounts
from planroom.plan.model import Endpoint
from planroom.plan.names import dashed
from planroom.scaffold.operations import context_of
from planroom.scaffold.python import Names, function
from planroom.verify.program import TOKEN_VARIABLE

_HEAD = '''"""Parses the command line, and calls one operation."""

import argparse
import json
import os
import sys
from datetime import date, datetime
from typing import Any

from . import console, {modules}
from .database import transaction
'''
_TAIL = """
def main(words: list[str] | None = None) -> int:
    return console.report(lambda: run(**vars(parser().parse_args(words))))


if __name__ == "__main__":
    sys.exit(main())
"""
_READERS = {"int": "int", "float": "console.number", "date": "date.fromisoformat", "datetime": "datetime.fromisoformat"}


def _help(text: str) -> str:
    return repr(text.replace("%", "%%"))


def _option(name: str, parameter: Parameter) -> str:
    container, inner = split_type(parameter.type)
    settings = [repr(f"--{dashed(parameter.name)}")]
    if name != parameter.name:
        settings.append(f"dest={name!r}")
    if parameter.type == "bool":
        settings.append("action=argparse.BooleanOptionalAction")
    elif reader := "json.loads" if container == "dict" or inner == "bool" else _READERS.get(inner):
        settings.append(f"type={reader}")
    if container == "list":
        settings.append("action='append'")
    if parameter.required:
        settings.append("required=True")
    hint = " or ".join(parameter.values)
    if parameter.default is not None:
        hint += f" (default: {parameter.default})"
    if hint:
        settings.append(f"help={_help(hint.strip())}")
    return f"command.add_argument({', '.join(settings)})"


def _command(names: Names, operation: Endpoint) -> list[str]:
    own, context = names.parameters(operation), context_of(names.plan, operation)
    who = [f"_takes={name!r}" for name in context if name != "db"]
    return [
        "",
        f"command = commands.add_parser({operation.name!r}, help={_help(operation.summary)})",
        *(_option(own[parameter.name], parameter) for parameter in operation.inputs),
        f"command.set_defaults({', '.join([f'_operation={names.qualified(operation)}', *who])})",
    ]


def _runner(names: Names) -> str:
    if has_accounts(names.plan):
        body = [
            f"token = os.environ.get({TOKEN_VARIABLE!r}, '')",
            "with transaction() as db:",
            "    if _takes:",
            "        caller = auth.current_user(db, token)",
            "        arguments[_takes] = token if _takes == 'token' else caller",
            "    return _operation(db, **arguments)",
        ]
        return function("run(_operation: Any, _takes: str = '', **arguments: Any) -> Any", body)
    body = ["with transaction() as db:", "    return _operation(db, **arguments)"]
    return function(
        "run(_operation: Any, **arguments: Any) -> Any",
        body if names.plan.tables() else ["return _operation(**arguments)"],
    )


def commands_source(names: Names) -> str:
    body = [
        f"top = console.Parser(prog={dashed(names.package)!r}, description={names.plan.summary!r})",
        "commands = top.add_subparsers(required=True, metavar='COMMAND')",
        *(line for module in names.modules for each in module.operations for line in _command(names, each)),
        "return top",
    ]
    head = _HEAD.format(modules=", ".join(module.name for module in names.modules))
    return "\n\n".join([head, function("parser() -> console.Parser", body), _runner(names), _TAIL])


def exports_source(names: Names) -> str:
    """The lines of a library's __init__.py."""
    exported = {f".{module.name}": [*map(names.function, module.operations)] for module in names.modules}
    exported |= {".errors": ["Refusal"]} | ({".database": ["transaction"]} if names.plan.tables() else {})
    imports = [f"from {module} import {', '.join(members)}" for module, members in exported.items()]
    return "\n".join([*imports, f"\n__all__ = {sorted(name for members in exported.values() for name in members)!r}\n"])
