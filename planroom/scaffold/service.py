"""The FastAPI routes."""

import re

from pydantic import BaseModel

from planroom.scaffold.gaps import why_unreachable
from planroom.scaffold.operations import accounts_module
from planroom.scaffold.python import Names, distinct, docstring, function
from planroom.scaffold.signatures import caller_type, context_of, in_order, pythons_refusals
from planroom.scaffold.stubs import unwritten
from planroom.spec.contract import Endpoint, Parameter
from planroom.spec.types import FILE, NOTHING, REDIRECT, Type, type_of
from planroom.spec.values import field_type

_HEAD = '''"""The routes. Each reads its inputs, and calls one operation."""

import asyncio
import os
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal
from uuid import UUID

import uvicorn
from fastapi import Body, Depends, Path, Query
from fastapi.responses import FileResponse, RedirectResponse, StreamingResponse
from pydantic import FiniteFloat, StrictBool, StrictInt

from . import broadcast, {modules}
from .database import transaction
from .encoding import public, result_type
from .errors import refusing
from .web import AsSent, BearerToken, create_app

app = create_app({settings})
'''
_CALLER = """
def current_user(token: BearerToken) -> {kind}:
    with transaction() as db:
        return {auth}.current_user(db, token)


def any_user(token: BearerToken) -> {kind} | None:
    with transaction() as db:
        return {auth}.user_of(db, token)


Caller = Annotated[{kind}, Depends(current_user)]
AnyCaller = Annotated[{kind} | None, Depends(any_user)]
"""
_SERVE = '''
def serve() -> None:
    """On this machine, at the port in PORT."""
    # An open stream of events would otherwise keep the server from stopping.
    uvicorn.run(app, host="127.0.0.1", port=int(os.environ.get("PORT", "8000")), timeout_graceful_shutdown=2)
'''
_LOCALS = "asyncio broadcast transaction public result_type refusing as_sent db caller token result".split()
_GLOBALS = (
    "os uvicorn serve app date datetime str int bool list dict current_user any_user Body Path Query Any Caller".split()
)
_AS_TEXT = {"float": "FiniteFloat", "path": "str", "url": "str", "email": "str", "secret": "str"}
_IN_JSON = _AS_TEXT | {"int": "StrictInt", "bool": "StrictBool"}  # only text, as in a query, may be read as these
_OWN_PAGES = ("/docs", "/docs/oauth2-redirect", "/redoc", "/openapi.json")


def _routes(names: Names) -> list[Endpoint]:
    return [operation for operation in names.contract.endpoints if operation.via == "http"]


def own_pages(names: Names) -> str:
    """Where FastAPI's pages are, so that they hide no route that names their address."""
    return "/_api" if any(each.name.rstrip("/") in _OWN_PAGES for each in _routes(names)) else ""


def _type(names: Names, kind: Type, spellings: dict[str, str]) -> str:
    """What FastAPI is to read. The operation checks the limits, and what is inside a value."""
    if kind.is_record:
        return "dict[str, Any]"
    if kind.values and not isinstance(kind.values[0], str):
        return spellings.get("int", "int")
    if kind.name == "optional":
        return f"{_type(names, kind.entry, spellings)} | None"
    if kind.arguments:
        return f"{kind.name}[{', '.join(_type(names, each, spellings) for each in kind.arguments)}]"
    return spellings.get(kind.name) or names.type(kind)


def _path_name(parameter: Parameter, local: str) -> str:
    """Starlette takes only ASCII names in a path."""
    return next((name for name in (parameter.wire_name, local) if name.isascii() and name.isidentifier()), "")


def _declaration(names: Names, local: str, parameter: Parameter) -> str:
    kind = _type(names, field_type(parameter).bare, _IN_JSON if parameter.place == "body" else _AS_TEXT)
    if not parameter.required and parameter.default is None:
        kind += " | None"
    name = _path_name(parameter, local) if parameter.place == "path" else parameter.wire_name
    alias = [] if local == name else [f"alias={name!r}"]
    if parameter.place == "body":
        kind = f"Annotated[{kind}, Body({', '.join(['embed=True', *alias])})]"
    elif alias or type_of(parameter.type).arguments:
        kind = f"Annotated[{kind}, {parameter.place.capitalize()}({''.join(alias)})]"
    return f"{local}: {kind}" if parameter.required else f"{local}: {kind} = {parameter.default!r}"


def _locals(names: Names, operation: Endpoint) -> dict[str, str]:
    """FastAPI makes a Pydantic model of a body, where some names mean something else."""
    wanted = {}
    for place, parameter in enumerate(operation.inputs, 1):
        name = parameter.name
        is_special = name.startswith(("_", "model_")) or hasattr(BaseModel, name)
        wanted[name] = f"input_{place}" if not name.isascii() else f"input_{name}" if is_special else name
    free = distinct(wanted.values(), [*_LOCALS, *(module.name for module in names.modules)])
    return {name: free[local] for name, local in wanted.items()}


def _answer(names: Names, operation: Endpoint) -> tuple[str, list[str]]:
    """The route's type, and the line that gives its answer once the transaction has ended."""
    if operation.returns == NOTHING:
        return "None", []
    if operation.returns == REDIRECT:
        return "RedirectResponse", [f"return RedirectResponse(result, {operation.status})"]
    if operation.returns == FILE:
        return "FileResponse", [f"return FileResponse(result, {operation.status})"]
    if operation.effect == "notify":
        return "StreamingResponse", [
            "return StreamingResponse(broadcast.stream(result), media_type='text/event-stream')"
        ]
    return "Any", [f"return public(result, result_type({names.qualified(operation)}))"]


def _work(names: Names, operation: Endpoint, local: dict[str, str]) -> list[str]:
    own, context = names.parameters(operation), context_of(names.contract, operation)
    arguments = list(context)
    for each in operation.inputs:
        may_be_null = each.place == "body" and not each.required
        value = f"as_sent({each.wire_name!r}, {local[each.name]})" if may_be_null else local[each.name]
        arguments.append(f"{own[each.name]}={value}")
    call = f"{names.qualified(operation)}({', '.join(arguments)})"
    call = f"asyncio.run({call})" if operation.is_async else call
    line = call if operation.returns == NOTHING else f"result = {call}"
    blocks = [f"refusing({each})" for each in pythons_refusals(names.contract, operation)]
    blocks += ["transaction() as db"] if context else []
    return [f"with {', '.join(blocks)}:", f"    {line}"] if blocks else [line]


def _route(names: Names, operation: Endpoint, name: str) -> str:
    local, context = _locals(names, operation), context_of(names.contract, operation)
    in_path = {each.wire_name: _path_name(each, local[each.name]) for each in operation.inputs}
    path = re.sub(r"\{([^/{}]*)\}", lambda found: f"{{{in_path[found[1]]}}}", operation.name)
    declared = ["caller: Caller"] if operation.access != "public" else ["caller: AnyCaller"] * ("caller" in context)
    declared += ["token: BearerToken"] * ("token" in context)
    if reason := why_unreachable(names.contract, operation):
        returns, body = "None", [f"# It {reason}, which is left for you to write.", unwritten(operation.operation)]
    else:
        declared += ["as_sent: AsSent"] * any(each.place == "body" and not each.required for each in operation.inputs)
        declared += [_declaration(names, local[each.name], each) for each in in_order(operation)]
        returns, answer = _answer(names, operation)
        body = [*_work(names, operation, local), *answer]
    status = f", status_code={operation.status}" if operation.status not in (None, 200) else ""
    decorator = f"app.{operation.method.lower()}({path!r}{status})"
    return function(f"{name}({', '.join(declared)}) -> {returns}", [docstring(operation.summary), *body], decorator)


def routes_source(names: Names) -> str:
    modules, pages = [module.name for module in names.modules], own_pages(names)
    settings = repr(names.plan.title or names.package) + (f", own_pages={pages!r}" if pages else "")
    parts = [_HEAD.format(modules=", ".join(modules), settings=settings)]
    if names.contract.accounts:
        parts.append(_CALLER.format(kind=caller_type(names), auth=accounts_module(names)))
    # A literal segment wins over a parameter, so /tasks/due must come before /tasks/{id}.
    routes = sorted(_routes(names), key=lambda operation: ["{" in part for part in operation.name.split("/")])
    functions = distinct((each.operation for each in routes), [*_LOCALS, *_GLOBALS, *modules], "_route")
    return "\n\n".join([*parts, *(_route(names, each, functions[each.operation]) for each in routes), _SERVE])
