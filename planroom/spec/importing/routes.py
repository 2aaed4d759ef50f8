"""An API's operations as routes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from planroom.spec.api import METHODS, Listed
from planroom.spec.checks.operations import route_key
from planroom.spec.contract import Endpoint
from planroom.spec.functions import path_inputs
from planroom.spec.importing.bodies import Content, answer_of, content_of, swagger_media_type
from planroom.spec.importing.document import Node
from planroom.spec.importing.inputs import Inputs
from planroom.spec.importing.naming import OWN_FUNCTIONS, Namer, class_name, prose, snake_name, unlabelled
from planroom.spec.importing.schemas import Schemas
from planroom.spec.importing.security import Security
from planroom.spec.routes import is_path
from planroom.spec.types import ANY, NOTHING, REDIRECT, Type, type_text
from planroom.text import one_line

_STATUS = re.compile(r"[1-5](?:[0-9][0-9]|XX)|default")
_REDIRECTS = ("301", "302", "303", "307", "308")
_WORDS_OF_A_NAME = 3  # as in "OK" or "The new user", which says no more than the result's type


@dataclass
class Route:
    written: Node  # in its path item, where it may be a reference
    node: Node
    path_item: Node
    operation: Endpoint = field(init=False)


def operations_in(root: Node) -> Iterator[tuple[str, Route]]:
    """Each with its path."""
    paths = root.get("paths", dict)
    for path in (each for each in paths.value or () if not each.startswith("x-")):
        written = paths.get(path, dict)
        for item in [written, written.resolved()] if "$ref" in written else [written]:
            methods = [key for key in item.value if key.upper() in METHODS] if isinstance(item.value, dict) else []
            routes = (Route(own := item.get(key, dict), own.resolved(), item) for key in methods)
            yield from ((path, route) for route in routes if isinstance(route.node.value, dict))


def _why_not(operation: Endpoint, path: str, taken: set[str]) -> str:
    names = path_inputs(path)
    if "#" in path or "?" in path:
        return "No route is told from another by what follows a # or a ?"
    if not is_path(path) or len(set(names)) < len(names) or "" in names or " " in path:
        return "A route cannot have that path"
    return "An earlier route has the same method and path" if route_key(operation, is_exact=True) in taken else ""


def _summary(node: Node) -> str:
    summary, description = prose(node.text("summary")), prose(node.text("description"))
    paragraphs = [summary * (not description.startswith(summary)), description, "Deprecated." * node.flag("deprecated")]
    return "\n\n".join(filter(None, paragraphs))


def _answer(route: Route, response: Node, status: str, schemas: Schemas) -> tuple[Type, str]:
    content = content_of(response)
    if schema := response.get("schema", dict):
        content = Content(swagger_media_type(route.node, "produces"), schema, response)
    if content and status == "204":
        (content.schema or content.home).leave("A 204 has no body")
        return Type(NOTHING), ""
    hint = class_name(route.operation.operation) + ("Result" if status[0] == "2" else class_name(f"Error {status}"))
    is_shared = response.parent and response.parent.key == "responses" and not _STATUS.fullmatch(response.key)
    return answer_of(content, schemas, response.key if is_shared else hint)


def _in_a_docstring(kind: Type, response: Node) -> Type:
    text = type_text(kind)
    if any(sign in text for sign in (":", "  ", " as ", "\\")):
        response.note("Its type cannot stand in a line of a docstring, so any value is taken")
        return ANY
    return kind


def _responses(route: Route, schemas: Schemas) -> None:
    """Each one but the success is listed with its body."""
    operation, home = route.operation, route.node.get("responses", dict)
    keys = {key.upper().replace("DEFAULT", "default"): key for key in home.value or ()}
    responses = {status: home.get(key, dict).resolved() for status, key in keys.items() if _STATUS.fullmatch(status)}
    successes = sorted(status for status in responses if status[0] in "23")
    main = next(iter(successes), "default")
    operation.status = int(main) if main.isdigit() else 200
    if not main.isdigit():
        home.note("It names no one status for a success, so 200 is taken")
    for status, response in responses.items():
        (kind, media_type), when = _answer(route, response, status, schemas), one_line(response.text("description"))
        if status == main:
            is_redirect = status in _REDIRECTS and kind.name == NOTHING
            operation.returns, operation.gives = REDIRECT if is_redirect else str(kind), media_type
        if status != str(operation.status):
            body = str(_in_a_docstring(kind, response))
            operation.listed.append(Listed(status=status, body=body, media_type=media_type, when=unlabelled(when)))
        elif len(when.split()) > _WORDS_OF_A_NAME:
            operation.listed.append(Listed(status=status, when=unlabelled(when)))
        elif when:
            response.peek("description").leave("It only names the result", "description")


def read_routes(found: list[tuple[str, Route]], schemas: Schemas, security: Security) -> list[Route]:
    names, taken, routes = Namer(OWN_FUNCTIONS), set[str](), []
    for path, route in found:
        node, method = route.node, route.written.key.upper()
        operation = Endpoint.model_validate(
            {"id": "API", "operation": "", "via": "http", "method": method, "name": path}
        )
        if problem := _why_not(operation, path, taken):
            route.written.leave(f"{problem}, so the whole operation is left out")
            continue
        taken.add(route_key(operation, is_exact=True))
        own_id = node.peek("operationId").value
        operation.operation = names.free(snake_name(str(own_id or f"{method} {path.replace('{', ' by ')}"), "call"))
        if operation.operation == own_id:
            node.text("operationId")
        route.operation, operation.summary = operation, _summary(node)
        operation.who, operation.token = security.of(node)
        operation.inputs = Inputs(operation, node, schemas).read(route.path_item)
        _responses(route, schemas)
        routes.append(route)
    return routes
