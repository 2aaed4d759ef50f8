"""Reads a route, however it is spelt."""

import ast
import re

from planroom.spec.api import METHODS
from planroom.spec.literals import last_name, of_type, texts
from planroom.spec.scope import Fault, quote
from planroom.spec.source import VERBS

METHOD_OPTIONS = ("method", "methods")
PATH_INPUT = re.compile(r"\{([^/{}]*)\}")
# As Express, Flask and Starlette write a parameter.
_FOREIGN_INPUT = re.compile(r"(?<=/):(\w+)|<(?:\w+:)?(\w+)>|\{(\w+) ?:[^/{}]*\}")


def is_path(path: str) -> bool:
    plain = PATH_INPUT.sub("x", path)
    return bool(re.fullmatch(r"/[^\s?#{}<>]*", plain)) and path.isprintable() and not _FOREIGN_INPUT.search(path)


def nearest_path(given: str) -> str:
    """For a fix."""
    path = _FOREIGN_INPUT.sub(lambda found: f"{{{found[found.lastindex or 0]}}}", given.partition("?")[0])
    path = "/" + path.removeprefix("/")
    return path if is_path(path) else "/notes/{note_id}"


def read_route(call: ast.Call) -> tuple[str, str]:
    """The method and the path of @route("GET /a"), @route("/a", method="GET"), @route("GET", "/a") or @get("/a")."""
    words = [word for each in call.args for word in of_type(each, str, "A route").split()]
    methods = [last_name(call.func)] if last_name(call.func) in VERBS else []
    for option in call.keywords:
        methods += texts(option.value, option.arg) if option.arg in METHOD_OPTIONS else []
    methods, path = list(dict.fromkeys(each.upper() for each in (*methods, *words[:-1]))), "".join(words[-1:])
    if len(methods) == 1 and methods[0] in METHODS and is_path(path):
        return methods[0], path
    if len(methods) == 1 and methods[0] in METHODS:
        query = " Inputs that are not in the path are its query." if "?" in path else ""
        fix = f'Write @route("{methods[0]} {nearest_path(path)}").{query}'
    else:
        fix = f'Give one of GET, POST, PUT, PATCH and DELETE, and the path, as in @route("POST {nearest_path(path)}").'
    raise Fault(call, "bad-route", f"{quote(call)} is not a route.", fix)
