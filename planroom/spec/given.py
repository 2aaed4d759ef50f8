"""Reads api(…), which says where an API departs from the conventions, and rule(…), which adds to an operation."""

import ast
from http import HTTPStatus

from planroom.spec import docstrings
from planroom.spec.annotations import read_type
from planroom.spec.api import BYTES, JSON, LISTED, MEDIA_TYPE, MULTIPART, SLOT, Api, token_place
from planroom.spec.contract import ANYONE, Contract, Endpoint, Refusal, RefusalKind
from planroom.spec.fields import named_by
from planroom.spec.literals import keywords, last_name, of_type, texts
from planroom.spec.names import camel
from planroom.spec.routes import is_path
from planroom.spec.scope import Fault, Scope, quote
from planroom.spec.types import NOTHING, type_of
from planroom.text import did_you_mean

_OF_THE_API = ("fixed", "base", "version", "token", "errors", "errors_as")
_PHRASES = {each.value: each.phrase for each in HTTPStatus}
# Python has changed its words for these, and a refusal's name must not depend on its version.
_PHRASES |= {413: "Too Large", 414: "Uri Too Long", 416: "Range Not Satisfiable", 422: "Unprocessable"}
_MOST_NAMES_SUGGESTED = 200


def read_token(node: ast.expr) -> str:
    picture: str = of_type(node, str, "token")
    if not picture or not token_place(picture):
        fix = f'Write it as it is sent: "Authorization: Token {SLOT}", "Cookie: session={SLOT}" or "?key={SLOT}".'
        raise Fault(node, "wrong-type", f"{quote(node)} does not say where a token is sent.", fix)
    return picture


def read_media_type(node: ast.expr, option: str) -> str:
    text: str = of_type(node, str, option)
    if not MEDIA_TYPE.fullmatch(text):
        raise Fault(node, "wrong-type", f"{quote(node)} is no media type.", 'Write one such as "text/csv".')
    return text.lower()


def declare_api(call: ast.Call, scope: Scope) -> None:
    """After the classes, since it may name one."""
    api = scope.api = Api()
    if call.args:
        scope.report(Fault(call, "not-in-notation", "api takes only options.", 'Write one such as api(base="/v1").'))
    for option, node in keywords(call, _OF_THE_API, scope.report).items():
        with scope.going_on():
            _read_option(api, option, node, scope)


def _read_option(api: Api, option: str, node: ast.expr, scope: Scope) -> None:
    match option:
        case "fixed":
            api.is_fixed = of_type(node, bool, option)
        case "version":
            api.version = of_type(node, str, option)
        case "token":
            api.token = read_token(node)
        case "errors":
            api.errors = str(read_type(node, scope))
        case "errors_as":
            api.errors_as = read_media_type(node, option)
        case "base":
            base = of_type(node, str, option)
            if not is_path(base) or "{" in base:
                raise Fault(node, "bad-route", f"{quote(node)} is not a plain path.", 'Write one such as base="/v1".')
            api.base = base.rstrip("/")


def refusal_with(status: int, scope: Scope) -> RefusalKind:
    """The first that has the status, or else a new one with HTTP's name for it."""
    if known := next((kind for kind in scope.refusals.values() if kind.status == status), None):
        return known
    words = "".join(char for char in _PHRASES.get(status, f"Status {status}").lower() if char.isalnum() or char == " ")
    code = words.replace(" ", "_")
    while camel(code) in scope.refusals or camel(code) in scope.records:
        code += "_refusal"
    scope.refusals[camel(code)] = RefusalKind(name=camel(code), code=code, status=status)
    return scope.refusals[camel(code)]


def settle_route(operation: Endpoint, scope: Scope) -> None:
    """Gives it the API's base and token, and a refusal for each status that it lists."""
    api, scheme = scope.api or Api(), scope.accounts.scheme if scope.accounts else ""
    operation.name = api.base + operation.name
    operation.token = operation.token or usual_token(api, scheme)
    operation.errors += listed_refusals(operation, scope)


def listed_refusals(operation: Endpoint, scope: Scope) -> list[Refusal]:
    own = (each for each in operation.listed if each.is_refusal and each.status.isdigit())
    return [Refusal(code=refusal_with(int(each.status), scope).code, when=each.when, origin=LISTED) for each in own]


def usual_token(api: Api, scheme: str) -> str:
    place = token_place(api.token)
    return f"{place.name}: {scheme} {SLOT}" if scheme and place and place.place == "header" else api.token


def apply_rule(call: ast.Call, operations: dict[str, Endpoint], scope: Scope, *, is_foreign: bool) -> None:
    """It adds to what the operation says, and takes nothing away."""
    options = keywords(call, ("who", "names", "needs"), scope.report)
    if not 1 <= len(call.args) <= 2 or not isinstance(call.args[0], ast.Name):
        fix = 'Write rule(an_operation, """Its rule."""), and then any options by name.'
        raise Fault(call, "not-in-notation", "rule has the wrong arguments.", fix)
    name = call.args[0].id
    operation = operations.get(name)
    if not operation and name in scope.broken:
        return
    if not operation or operation.origin:
        hint = did_you_mean(name, list(operations)[:_MOST_NAMES_SUGGESTED])
        raise Fault(call, "unknown-operation", f"No function is called {name}.", f"Name one of the spec's own.{hint}")
    for text in call.args[1:]:
        said = docstrings.read_text(of_type(text, str, "A rule"), call, scope)
        operation.summary = "\n\n".join(filter(None, [operation.summary, said.prose]))
        operation.errors += said.refusals
        operation.assumed += said.assumed
        operation.exits += said.exits
        operation.listed += [each for each in said.listed if all(each.status != own.status for own in operation.listed)]
    if "needs" in options and not is_foreign:
        operation.requirements = list(dict.fromkeys([*operation.requirements, *texts(options["needs"], "needs")]))
    if "names" in options:
        _name_records(operation, options["names"], scope)
    if "who" in options:
        _narrow(operation, options["who"])


def _name_records(operation: Endpoint, node: ast.expr, scope: Scope) -> None:
    """The operation is about the last record that is named."""
    if not isinstance(node, ast.Dict) or None in node.keys:
        raise Fault(node, "wrong-type", f"names cannot be {quote(node)}.", 'Write names={"slug": Post.slug}.')
    for key, column in zip(filter(None, node.keys), node.values, strict=True):
        name = last_name(key) or of_type(key, str, "An input's name")
        parameter = operation.input(name)
        if not parameter:
            fix = f"Its inputs are: {', '.join(each.name for each in operation.inputs) or 'none'}."
            raise Fault(key, "unknown-field", f"{operation.operation} has no input called {name}.", fix)
        found = named_by(column, parameter.type, scope)
        parameter.references, parameter.key_column = found["references"], found["key_column"]
        operation.entity = parameter.references if parameter.required else operation.entity


def _narrow(operation: Endpoint, node: ast.expr) -> None:
    who = texts(node, "who")
    if operation.who and (ANYONE in operation.who) != (ANYONE in who):
        needs = "needs no token" if ANYONE in operation.who else "needs a token"
        message = f"{operation.operation} {needs}, and a rule cannot change that."
        raise Fault(node, "not-in-notation", message, "Remove who from the rule.")
    operation.who = list(dict.fromkeys([*operation.who, *who])) if ANYONE in operation.who else who


def body_of(contract: Contract, operation: Endpoint, status: int | str) -> tuple[str, str]:
    """The type and the media type of an answer with that status. The type is empty for the conventions' own refusal."""
    api, wanted = contract.api or Api(), str(status)
    by_status = {each.status: each for each in operation.listed}
    listed = by_status.get(wanted) or by_status.get(f"{wanted[0]}XX") or by_status.get("default")
    if wanted[0] in "123" and not (listed and listed.body):
        return operation.returns, operation.gives
    if listed and listed.body:
        return listed.body, listed.media_type
    return api.errors or NOTHING * api.is_fixed, api.errors_as


def request_media(operation: Endpoint) -> str:
    """The media type of its request's body, or "" if it has none."""
    sent = [each for each in operation.inputs if each.place in ("body", "content")]
    has_files = any(part.name == "upload" for each in sent for part in type_of(each.type).walk())
    if not sent or operation.takes:
        return operation.takes if sent else ""
    return (MULTIPART if sent[0].place == "body" else BYTES) if has_files else JSON
