"""Reads a function or a method as an operation."""

import ast
import re
from typing import Any, cast

from planroom.spec import docstrings
from planroom.spec.annotations import read_type
from planroom.spec.api import BODY_METHODS, FORMS
from planroom.spec.classes import is_filler
from planroom.spec.contract import ACCOUNT_EFFECTS, ANYONE, RECORD_EFFECTS, Endpoint, Entity, Parameter, Place, Via
from planroom.spec.fields import PLACES, read_input
from planroom.spec.given import read_media_type, read_token
from planroom.spec.literals import keywords, last_name, of_type, one_of, texts
from planroom.spec.names import dashed
from planroom.spec.numbering import OPERATION
from planroom.spec.routes import METHOD_OPTIONS, PATH_INPUT, read_route
from planroom.spec.routes import is_path as is_path
from planroom.spec.scope import Fault, Scope, quote
from planroom.spec.source import VERBS
from planroom.spec.types import NOTHING, REDIRECT
from planroom.text import one_line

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
    "route": ("status", *_STANDARD, *METHOD_OPTIONS, "takes", "gives", "token"),
    "command": ("json", *_STANDARD),
    "function": _STANDARD,
    "every": (),
    "on": (),
}
_EXAMPLES = {"command": '"add"', "every": '"15 minutes"', "on": '"a message arrives"'}
_COMMAND_NAME = re.compile(r"(?:\w[\w:.-]*(?: \w[\w:.-]*)*)?")  # with none, it is the program itself
_BINDINGS = ("property", "classmethod", "staticmethod")
# Python gives these their arguments, so their types say nothing about the product.
_PROTOCOL_METHODS = ("__exit__", "__aexit__")


def path_inputs(path: str) -> list[str]:
    return PATH_INPUT.findall(path)


def read_function(node: Function, scope: Scope, keys: dict[str, Entity], of_class: Entity | None = None) -> Endpoint:
    """`who` is left empty where the spec gives none."""
    name = f"{of_class.name}.{node.name}" if of_class else node.name
    docstring = docstrings.read(node, scope)
    key = scope.numbering.id_of(OPERATION, name)
    operation = Endpoint(id=key, operation=name, name=name, who=[], summary=docstring.prose)
    operation.errors, operation.assumed, operation.exits = docstring.refusals, docstring.assumed, docstring.exits
    operation.listed = docstring.listed
    operation.is_async = isinstance(node, ast.AsyncFunctionDef)
    if of_class:
        operation.entity, operation.binding = of_class.id, "method"
    for decorator in node.decorator_list:
        with scope.going_on():
            _decorate(operation, decorator, scope)
    if node.name not in _PROTOCOL_METHODS:
        _read_inputs(operation, node, scope, keys)
    with scope.going_on():
        operation.returns = "any"
        operation.returns = str(read_type(node.returns, scope)) if node.returns else _unstated_result(node)
    if code := next((statement for statement in node.body if not _is_stub(statement)), None):
        fix = "Say what it does in its docstring, and delete the code."
        if isinstance(code, ast.AnnAssign) and last_name(code.target) in (*scope.refusals, "Assumed"):
            fix = docstrings.MOVE_IT_IN
        scope.report(Fault(code, "not-in-notation", f"{name} has a body, and a spec is never run.", fix))
    return operation


def _is_stub(statement: ast.stmt) -> bool:
    match statement:
        case ast.Raise(exc=ast.Call(func=raised, args=[]) | (ast.Name() as raised)):
            return last_name(raised) == "NotImplementedError"
    return is_filler(statement)


def _unstated_result(node: Function) -> str:
    if node.name == "__init__" or node.name in _PROTOCOL_METHODS:
        return NOTHING
    raise Fault(
        node,
        "unknown-type",
        f"{node.name} does not say what it returns.",
        "Add its result before the colon, as in -> int or -> None.",
    )


def _decorator_name(node: ast.expr) -> str:
    """A route may be written as in FastAPI or Flask. Others mean something else there, as @bot.command does."""
    match node:
        case ast.Name(id=name) | ast.Attribute(value=ast.Name(id="app" | "router"), attr=name) if name in VERBS:
            return "route"
        case ast.Name(id=name) | ast.Attribute(value=ast.Name(id="app" | "router"), attr="route" as name):
            return name
    return ""


def _decorate(operation: Endpoint, decorator: ast.expr, scope: Scope) -> None:
    call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [], lineno=decorator.lineno)
    name = _decorator_name(call.func)
    if (needs := needs_of(decorator, scope)) is not None:
        operation.requirements = list(dict.fromkeys([*needs, *operation.requirements]))
        return
    if operation.binding and name in _BINDINGS and call is not decorator:
        operation.binding = cast(Any, name)
        return
    if name not in VIAS or (operation.binding and name != "function"):
        fix = 'Use @route("GET /path"), @command("name"), @every("15 minutes"), @on("an event"), or no decorator.'
        if operation.binding:
            fix = "Remove it, or make this a function outside the class. A method may be a @property."
        raise Fault(decorator, "not-in-notation", f"The spec has no such decorator as {quote(decorator)} here.", fix)
    if operation.via != "function":
        message = f"{operation.operation} has two ways in."
        raise Fault(decorator, "not-in-notation", message, "Keep one decorator, or declare a second operation.")
    operation.via = VIAS[name]
    for option, value in keywords(call, ("needs", *_OPTIONS[name]), scope.report).items():
        with scope.going_on():
            _read_option(operation, option, value)
    if name == "route":
        method, operation.name = read_route(call)
        operation.method = cast(Any, method)
    else:
        operation.name = _way_in(operation, call, name)


def _way_in(operation: Endpoint, call: ast.Call, decorator: str) -> str:
    if not call.args and decorator in ("function", "command"):
        return dashed(operation.operation).strip("-") if decorator == "command" else operation.operation
    if len(call.args) != 1 or decorator == "function":
        fix = f"Write @{decorator}({_EXAMPLES.get(decorator, '')}), and then any options by name."
        raise Fault(call, "not-in-notation", f"@{decorator} has the wrong arguments.", fix)
    given = one_line(of_type(call.args[0], str, f"The argument of @{decorator}"))
    if not (_COMMAND_NAME.fullmatch(given) if decorator == "command" else given):
        fix = f"Write only its name, as in {_EXAMPLES[decorator]}. The function's inputs are its arguments."
        raise Fault(call, "bad-route", f'"{given}" cannot stand in @{decorator}.', fix)
    return given


def _read_option(operation: Endpoint, option: str, node: ast.expr) -> None:
    match option:
        case "who":
            operation.who = [ANYONE]  # so that one that cannot be read is not also missing
            operation.who = texts(node, option)
        case "needs":
            operation.requirements = list(dict.fromkeys([*operation.requirements, *texts(node, option)]))
        case "order":
            operation.order = texts(node, option)
        case "does":
            operation.effect = one_of(node, (*RECORD_EFFECTS, *ACCOUNT_EFFECTS), option)
        case "json":
            operation.prints_json = of_type(node, bool, option)
        case "takes" | "gives":
            setattr(operation, option, read_media_type(node, option))
        case "token":
            operation.token = read_token(node)
        case "status":
            status = of_type(node, int, option)
            if not 200 <= status < 400:
                fix = "Use 200 to 399. A refusal is a line of the docstring, such as Conflict: it is full."
                raise Fault(node, "bad-status", f"{status} is not the status of a success.", fix)
            operation.status = status


def _read_inputs(operation: Endpoint, node: Function, scope: Scope, keys: dict[str, Entity]) -> None:
    given = node.args
    if star := given.vararg or given.kwarg:
        fix = "Name each input, or take one list or dict."
        scope.report(Fault(star, "not-in-notation", f"{operation.operation} takes any number of inputs.", fix))
    positional = [*given.posonlyargs, *given.args]
    defaults: list[ast.expr | None] = [None] * (len(positional) - len(given.defaults))
    pairs = [*zip(positional, [*defaults, *given.defaults], strict=True)]
    if operation.binding not in ("", "staticmethod"):
        if pairs and pairs[0][0].arg in ("self", "cls"):
            pairs = pairs[1:]
        else:
            fix = f"Write def {node.name}(self, …)."
            scope.report(Fault(node, "not-in-notation", f"The method {operation.operation} has no self.", fix))
    for argument, default in (*pairs, *zip(given.kwonlyargs, given.kw_defaults, strict=True)):
        try:
            parameter = read_input(argument, default, scope, keys, is_exact=scope.is_fixed and operation.via == "http")
        except Fault as fault:
            scope.report(fault)
            scope.unread_inputs.add(operation.id)
            parameter = Parameter(name=argument.arg, type="any", required=False)
        if operation.via != "http" and parameter.place != "argument":
            message = f"{operation.operation} is no route, so it has no {parameter.place}."
            scope.report(Fault(argument, "not-in-notation", message, "Write Field(…)."))
            parameter.place = "argument"
        if parameter.place == "argument" and argument in given.kwonlyargs:
            parameter.place = "keyword"
        if any(_clashes(parameter, other) for other in operation.inputs):
            message = f"{operation.operation} has two inputs called {parameter.wire_name}."
            scope.report(Fault(argument, "duplicate-field", message, "Remove one."))
        else:
            operation.inputs.append(parameter)
            scope.field_lines[operation.id, parameter.name] = argument.lineno


def _clashes(one: Parameter, other: Parameter) -> bool:
    """A header may have the name of a body's key, since each has its own place."""
    places = {each.place if each.place in PLACES.values() else "" for each in (one, other)}
    names = {each.wire_name.lower() if each.place == "header" else each.wire_name for each in (one, other)}
    return one.name == other.name or (len(names) == 1 and len(places) == 1)


def usual_place(operation: Endpoint) -> Place:
    """Of a route's input that is not in the path, and that names no place."""
    if any(each.place == "content" for each in operation.inputs):
        return "query"
    return "body" if operation.method in BODY_METHODS or operation.takes in FORMS else "query"


def place_inputs(operation: Endpoint) -> None:
    """Says where each input travels, and fills in the status."""
    in_path, usual = path_inputs(operation.name) if operation.method else [], usual_place(operation)
    for parameter in (each for each in operation.inputs if each.place not in PLACES.values()):
        if operation.via == "command":
            is_positional = parameter.place == "argument" and parameter.required
            parameter.place = "argument" if is_positional else "option"
        elif parameter.wire_name in in_path:
            parameter.place = "path"
        elif operation.via == "http":
            parameter.place = usual
    if operation.via == "http":
        operation.status = operation.status or usual_status(operation)


def usual_status(operation: Endpoint) -> int:
    is_new = operation.effect in ("create", "register")
    return {REDIRECT: 302, NOTHING: 204}.get(operation.returns, 201 if is_new else 200)


def methods_of(node: ast.ClassDef) -> list[Function]:
    return [each for each in node.body if isinstance(each, Function)]


def needs_of(decorator: ast.expr, scope: Scope) -> list[str] | None:
    """The requirements in @needs("FR-001"), or None for any other decorator."""
    if not isinstance(decorator, ast.Call) or last_name(decorator.func) != "needs":
        return None
    keywords(decorator, (), scope.report)
    return [key for each in decorator.args for key in texts(each, "needs")]
