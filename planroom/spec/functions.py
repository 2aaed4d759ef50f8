"""Reads a function or a method as an operation."""

import ast
import re
from typing import Any, cast

from planroom.spec import docstrings
from planroom.spec.annotations import read_type
from planroom.spec.classes import is_filler
from planroom.spec.contract import ACCOUNT_EFFECTS, RECORD_EFFECTS, Endpoint, Entity, Parameter, Via
from planroom.spec.fields import read_input
from planroom.spec.literals import keywords, last_name, of_type, one_of, texts
from planroom.spec.names import dashed
from planroom.spec.scope import Fault, Scope, quote
from planroom.spec.types import NOTHING, REDIRECT

Function = ast.FunctionDef | ast.AsyncFunctionDef
VIAS: dict[str, Via] = {
    "route": "http",
    "command": "command",
    "function": "function",
    "every": "schedule",
    "on": "event",
}
_STANDARD = ("who", "does", "order")
_OPTIONS = {
    "route": ("status", *_STANDARD),
    "command": ("json", *_STANDARD),
    "function": _STANDARD,
    "every": (),
    "on": (),
}
_EXAMPLES = {"route": '"POST /notes"', "command": '"add"', "every": '"15 minutes"', "on": '"a message arrives"'}
_BINDINGS = ("property", "classmethod", "staticmethod")
_ROUTE = re.compile(r"(GET|POST|PUT|PATCH|DELETE) +(/[^\s?#]*)")
_PATH_INPUT = re.compile(r"\{([^/{}]*)\}")
# Python gives these their arguments, so their types say nothing about the product.
_PROTOCOL_METHODS = ("__exit__", "__aexit__")


def path_inputs(path: str) -> list[str]:
    return _PATH_INPUT.findall(path)


def read_function(node: Function, scope: Scope, keys: dict[str, Entity], of_class: Entity | None = None) -> Endpoint:
    """`who` is left empty where the spec gives none."""
    name = f"{of_class.name}.{node.name}" if of_class else node.name
    docstring = docstrings.read(node, scope)
    operation = Endpoint(id=scope.item, operation=name, name=name, who=[], summary=docstring.prose)
    operation.errors, operation.assumed, operation.exits = docstring.refusals, docstring.assumed, docstring.exits
    operation.is_async = isinstance(node, ast.AsyncFunctionDef)
    if of_class:
        operation.entity, operation.binding = of_class.id, "method"
    for decorator in node.decorator_list:
        with scope.going_on():
            _decorate(operation, decorator)
    if node.name not in _PROTOCOL_METHODS:
        _read_inputs(operation, node, scope, keys)
    with scope.going_on():
        operation.returns = "any"
        operation.returns = str(read_type(node.returns, scope)) if node.returns else _unstated_result(node)
    if code := next((statement for statement in node.body if not is_filler(statement)), None):
        fix = "Say what it does in its docstring, and delete the code."
        scope.report(Fault(code, "not-in-notation", f"{name} has a body, and a spec is never run.", fix))
    return operation


def _unstated_result(node: Function) -> str:
    if node.name == "__init__" or node.name in _PROTOCOL_METHODS:
        return NOTHING
    raise Fault(node, "unknown-type", f"{node.name} does not say what it returns.", "Add -> TYPE, or -> None.")


def _decorate(operation: Endpoint, decorator: ast.expr) -> None:
    call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [], lineno=decorator.lineno)
    name = call.func.id if isinstance(call.func, ast.Name) else ""
    if (needs := needs_of(decorator)) is not None:
        operation.requirements = needs
        return
    if operation.binding and name in _BINDINGS and call is not decorator:
        operation.binding = cast(Any, name)
        return
    if name not in VIAS or (operation.binding and name != "function"):
        fix = 'Use @route("GET /path"), @command("name"), @every("15 minutes"), @on("an event"), or no decorator.'
        raise Fault(decorator, "not-in-notation", f"The spec has no such decorator as {quote(decorator)} here.", fix)
    if operation.via != "function":
        message = f"{operation.operation} has two ways in."
        raise Fault(decorator, "not-in-notation", message, "Keep one decorator, or declare a second operation.")
    operation.via = VIAS[name]
    _read_way_in(operation, call, name)
    _read_options(operation, keywords(call, ("needs", *_OPTIONS[name])))


def _read_way_in(operation: Endpoint, call: ast.Call, decorator: str) -> None:
    if not call.args and decorator in ("function", "command"):
        operation.name = dashed(operation.operation) if decorator == "command" else operation.operation
        return
    if len(call.args) != 1 or decorator == "function":
        fix = f"Write @{decorator}({_EXAMPLES.get(decorator, '')}), and then any options by name."
        raise Fault(call, "not-in-notation", f"@{decorator} has the wrong arguments.", fix)
    given = " ".join(docstrings.tidy(of_type(call.args[0], str, f"The argument of @{decorator}")).split())
    if decorator == "route":
        route = _ROUTE.fullmatch(given)
        if not route or not is_path(route[2]):
            fix = 'Write a method and a path with no query, as in "GET /notes/{note_id}".'
            raise Fault(call, "bad-route", f'"{given}" is not a route.', fix)
        operation.method, given = cast(Any, route[1]), route[2]
    elif not given or (decorator == "command" and not re.fullmatch(r"\w[\w:.-]*(?: \w[\w:.-]*)*", given)):
        fix = f"Write only its name, as in {_EXAMPLES[decorator]}. The function's inputs are its arguments."
        raise Fault(call, "bad-route", f'"{given}" cannot name a {decorator}.', fix)
    operation.name = given


def is_path(path: str) -> bool:
    return bool(re.fullmatch(r"/[^\s?#{}<>]*", _PATH_INPUT.sub("x", path))) and "/:" not in path


def _read_options(operation: Endpoint, options: dict[str, ast.expr]) -> None:
    found: dict[str, Any] = {}
    for option, name in (("who", "who"), ("needs", "requirements"), ("order", "order")):
        if option in options:
            found[name] = texts(options[option], option)
    if "does" in options:
        found["effect"] = one_of(options["does"], (*RECORD_EFFECTS, *ACCOUNT_EFFECTS), "does")
    if "json" in options:
        found["prints_json"] = of_type(options["json"], bool, "json")
    if "status" in options:
        found["status"] = of_type(options["status"], int, "status")
        if not 200 <= found["status"] < 400:
            fix = "Use 200 to 399. A refusal is a line of the docstring."
            raise Fault(options["status"], "bad-status", f"{found['status']} is no success.", fix)
    for name, value in found.items():
        setattr(operation, name, value)


def _read_inputs(operation: Endpoint, node: Function, scope: Scope, keys: dict[str, Entity]) -> None:
    given = node.args
    if star := given.vararg or given.kwarg:
        fix = "Name each input, or take one list or dict."
        scope.report(Fault(star, "not-in-notation", f"{operation.operation} takes any number of inputs.", fix))
    positional = [*given.posonlyargs, *given.args]
    defaults: list[ast.expr | None] = [None] * (len(positional) - len(given.defaults))
    pairs = [*zip(positional, [*defaults, *given.defaults], strict=True)]
    if operation.binding not in ("", "staticmethod"):
        pairs = pairs[1:]
    for argument, default in (*pairs, *zip(given.kwonlyargs, given.kw_defaults, strict=True)):
        try:
            parameter = read_input(argument, default, scope, keys)
        except Fault as fault:
            scope.report(fault)
            parameter = Parameter(name=argument.arg, type="any", required=False)
        parameter.place = "keyword" if argument in given.kwonlyargs else "argument"
        if any(parameter.name == other.name or parameter.wire_name == other.wire_name for other in operation.inputs):
            message = f"{operation.operation} has two inputs called {parameter.wire_name}."
            scope.report(Fault(argument, "duplicate-field", message, "Remove one."))
        else:
            operation.inputs.append(parameter)


def place_inputs(operation: Endpoint) -> None:
    """Says where each input travels, and fills in the status."""
    in_path = path_inputs(operation.name) if operation.method else []
    for parameter in operation.inputs:
        if operation.via == "command":
            is_positional = parameter.place == "argument" and parameter.required
            parameter.place = "argument" if is_positional else "option"
        elif parameter.wire_name in in_path:
            parameter.place = "path"
        elif operation.via == "http":
            parameter.place = "query" if operation.method in ("GET", "DELETE") else "body"
    if operation.via == "http":
        operation.status = operation.status or usual_status(operation)


def usual_status(operation: Endpoint) -> int:
    is_new = operation.effect in ("create", "register")
    return {REDIRECT: 302, NOTHING: 204}.get(operation.returns, 201 if is_new else 200)


def methods_of(node: ast.ClassDef) -> list[Function]:
    return [each for each in node.body if isinstance(each, Function)]


def needs_of(decorator: ast.expr) -> list[str] | None:
    """The requirements in @needs("FR-001"), or None for any other decorator."""
    if not isinstance(decorator, ast.Call) or last_name(decorator.func) != "needs":
        return None
    keywords(decorator, ())
    return [key for each in decorator.args for key in texts(each, "needs")]
