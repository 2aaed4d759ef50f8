"""The FastAPI routes."""

from planroom.plan.contract import Parameter
from planroom.plan.datatypes import NOTHING, REDIRECT, split_type
from planroom.plan.derive.accounts import has_accounts
from planroom.plan.model import Endpoint
from planroom.scaffold.operations import context_of
from planroom.scaffold.python import Names, docstring, function, in_order, literal

_HEAD = '''"""The routes. Each reads its inputs, and calls one operation."""

from datetime import date, datetime
from typing import Annotated, Any

from fastapi import Body, Depends, Query
from fastapi.responses import RedirectResponse, StreamingResponse
from pydantic import FiniteFloat, StrictBool, StrictInt

from . import {modules}
from .database import transaction
from .encoding import public
from .web import BearerToken, create_app

app = create_app({title!r})
'''
_CALLER = """
def current_user(token: BearerToken) -> int:
    with transaction() as db:
        return auth.current_user(db, token)


Caller = Annotated[int, Depends(current_user)]
"""
_IN_JSON = {"int": "StrictInt", "bool": "StrictBool"}  # only text, as in a query, may be read as another type


def _declaration(names: Names, name: str, parameter: Parameter) -> str:
    kind = "FiniteFloat" if parameter.type == "float" else names.type(parameter.type)
    kind = _IN_JSON.get(kind, kind) if parameter.place == "body" else kind
    if parameter.place == "path":
        return f"{name}: {kind}"
    if not parameter.required and parameter.default is None:
        kind += " | None"
    alias = [] if name == parameter.name else [f"alias={parameter.name!r}"]
    if parameter.place == "body":
        kind = f"Annotated[{kind}, Body({', '.join(['embed=True', *alias])})]"
    elif alias or split_type(parameter.type)[0]:
        kind = f"Annotated[{kind}, Query({''.join(alias)})]"
    if parameter.required:
        return f"{name}: {kind}"
    return f"{name}: {kind} = {None if parameter.default is None else literal(parameter)}"


def _response(operation: Endpoint, call: str) -> tuple[str, str]:
    """The route's type, and its last line."""
    if operation.returns == NOTHING:
        return "None", call
    if operation.returns == REDIRECT:
        return "RedirectResponse", f"return RedirectResponse({call}, {operation.status})"
    if operation.effect == "notify":
        return "StreamingResponse", f"return StreamingResponse({call}, media_type='text/event-stream')"
    return "Any", f"return public({call})"


def _route(names: Names, operation: Endpoint) -> str:
    own, context, path = names.parameters(operation), context_of(names.plan, operation), operation.name
    for parameter in operation.inputs:
        path = path.replace(f"{{{parameter.name}}}", f"{{{own[parameter.name]}}}")
    declared = [] if operation.access == "public" else ["caller: Caller"]
    if "token" in context:
        declared.append("token: BearerToken")
    inputs = sorted(in_order(operation), key=lambda parameter: parameter.place != "path")
    declared += [_declaration(names, own[parameter.name], parameter) for parameter in inputs]
    arguments = [*context, *(own[parameter.name] for parameter in in_order(operation))]
    returns, line = _response(operation, f"{names.qualified(operation)}({', '.join(arguments)})")
    body = ["with transaction() as db:", f"    {line}"] if "db" in context else [line]
    status = f", status_code={operation.status}" if operation.status not in (None, 200) else ""
    head = f"{names.function(operation)}({', '.join(declared)}) -> {returns}"
    return function(head, [docstring(operation.summary), *body], f"app.{operation.method.lower()}({path!r}{status})")


def routes_source(names: Names) -> str:
    head = _HEAD.format(modules=", ".join(module.name for module in names.modules), title=names.plan.title)
    operations = [operation for module in names.modules for operation in module.operations]
    operations.sort(key=lambda operation: operation.name.count("{"))  # /tasks/due must come before /tasks/{id}
    return "\n\n".join([head, _CALLER * has_accounts(names.plan), *(_route(names, each) for each in operations)])
