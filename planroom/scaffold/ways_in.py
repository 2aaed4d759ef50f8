"""The routes, the command line and the jobs. Each only names an operation, and how it is reached."""

from collections.abc import Sequence

from planroom.outputs.usage import option_name
from planroom.scaffold.error_shapes import shapes_of, usual_shapes
from planroom.scaffold.python import Names, call, function, listing, mapping, module
from planroom.scaffold.schedules import schedule_of
from planroom.scaffold.signatures import FROM_OUTSIDE, is_stream, travels
from planroom.scaffold.stubs import LOGIC, Stub
from planroom.spec.api import BODY_METHODS, token_place
from planroom.spec.contract import Contract, Endpoint, Parameter
from planroom.spec.names import dashed
from planroom.spec.types import FILE, NOTHING, REDIRECT, type_of

_OWN_PAGES = ("/docs", "/openapi.json", "/health")
_ANSWERS = {NOTHING: "nothing", REDIRECT: "redirect", FILE: "file", "stream": "stream"}
_RESTART_SECONDS = 60
_API = '''"""The routes."""

from fastapi import FastAPI

from ..extras import extend
from . import operations, schedule
from .runtime import database, feed, jobs, web
from .runtime.refusals import Shape
from .runtime.requests import Sent, Token
from .runtime.web import Route
'''
_JOBS = '''"""The jobs, and when each is due."""

from . import operations
from .runtime.calls import Operation
from .runtime.jobs import At, Every, Job
'''
_COMMANDS = '''"""The command line."""

import argparse

from . import operations
from .runtime.console import Command, Program
'''


def has_jobs(names: Names) -> bool:
    return bool(names.vias & {"schedule", "event"})


def own_pages(names: Names) -> str:
    """Where the service's own pages are, so that they hide no route that names their address."""
    paths = [each.name.rstrip("/") for each in names.contract.endpoints if each.via == "http"]
    return "/_api" if set(paths).intersection(_OWN_PAGES) else ""


def _unusual_places(names: Names, operation: Endpoint) -> str:
    keys, found = names.keys(operation), {}
    for each in operation.inputs:
        has_one_word = each.place in ("path", "header", "cookie") and type_of(each.type).name == "list"
        style = each.style or "csv" * has_one_word
        usual = "path", "body" if operation.method in BODY_METHODS else "query"
        if style or each.place not in usual or keys[each.name] != each.wire_name:
            found[keys[each.name]] = call("Sent", repr(each.place), repr(each.wire_name), style and repr(style))
    return mapping(found) if found else ""


def _route(names: Names, operation: Endpoint) -> str:
    answers = _ANSWERS.get(type_of(operation.returns).name)
    return call(
        "Route",
        *(repr(operation.method), repr(operation.name), f"operations.{names.operation(operation)}"),
        status=operation.status != 200 and operation.status,
        answers=answers and repr(answers),
        feed=operation.effect == "notify" and "feed.changes",
        token=operation.token and call("Token", *map(repr, token_place(operation.token) or ())),
        takes=operation.takes and repr(operation.takes),
        gives=operation.gives and repr(operation.gives),
        places=_unusual_places(names, operation),
        refusals=shapes_of(names.contract, operation),
    )


def api_source(names: Names) -> str:
    routes = [_route(names, each) for each in names.contract.endpoints if each.via == "http"]
    app = call(
        "web.create_app",
        *(repr(names.plan.title or names.package), "ROUTES"),
        own_pages=own_pages(names) and repr(own_pages(names)),
        refusals=usual_shapes(names.contract),
        is_healthy=names.has_tables and "database.check_health",
        beside=has_jobs(names) and "[lambda: jobs.scheduled(schedule.JOBS)]",
        extend="extend",
    )
    serve = f"web.serve({'database.check_health' * names.has_tables})"
    return module(
        _API,
        f"ROUTES = [{', '.join(routes)},]",
        function("create_app() -> FastAPI", [f"return {app}"]),
        function("serve() -> None", [serve]),
    )


def jobs_source(names: Names, stubs: Sequence[Stub]) -> str:
    own = [each for each in stubs if each.kind in ("schedule", "listener")]
    imports = [f"from ..{LOGIC}.{each.module} import {each.name} as _{each.name}" for each in own]
    in_words, jobs = {each.subject: f"_{each.name}" for each in own if each.kind == "schedule"}, []
    for operation in (each for each in names.contract.endpoints if each.via == "schedule"):
        name, when = names.operation(operation), schedule_of(operation.name) or in_words[operation.operation]
        jobs.append(f"Job({name!r}, operations.{name}, {when}, operations.ledger)")
    for stub in (each for each in own if each.kind == "listener"):
        work = f"Operation(_{stub.name})"
        jobs.append(f"Job({stub.name!r}, {work}, Every({_RESTART_SECONDS}), operations.ledger, is_endless=True)")
    return module(_JOBS + "\n".join(imports), f"JOBS = {listing(jobs)}")


def commands_of(contract: Contract) -> dict[str, Endpoint]:
    """By name. Any other operation that is no route can be called by its name in Python, if that is free."""
    found = {each.name: each for each in contract.endpoints if each.via == "command"}
    if "" in found:  # the program itself, whose first argument may be any word
        return found
    for operation in contract.endpoints:
        if operation.via not in FROM_OUTSIDE and travels(contract, operation):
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
    return call("command.add_argument", *settings)


def prints(operation: Endpoint) -> str:
    kind = type_of(operation.returns)
    kind = (kind.entry if is_stream(operation) else kind).bare
    is_text = operation.via == "command" and kind.name == "str" and not operation.prints_json
    if is_stream(operation):
        return "lines of text" if is_text else "lines"
    return "file" if kind.name == FILE else "text" if is_text else "json"


def _command(names: Names, name: str, operation: Endpoint) -> list[str]:
    is_listed = operation.via != "function" or names.vias == {"function"}
    summary = operation.summary.partition("\n\n")[0] if is_listed else None
    command = call("Command", f"operations.{names.operation(operation)}", repr(prints(operation)))
    lines, own = [f"top.add({name!r}, {summary!r}, {command})"], names.locals(operation)
    for each in operation.inputs:
        is_positional = operation.via == "command" and each.place == "argument"
        lines.append(_argument(own[each.name], each, is_positional=is_positional))
    return [f"command = {lines[0]}", *lines[1:]] if operation.inputs else lines


def commands_source(names: Names) -> str:
    body = [f"top = Program({dashed(names.package)!r}, {names.plan.summary!r})"]
    for name, operation in commands_of(names.contract).items():
        body += _command(names, name, operation)
    return module(_COMMANDS, function("program() -> Program", [*body, "return top"]))
