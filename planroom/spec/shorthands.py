"""Reads the calls of accounts, standard and events."""

import ast
from typing import Any

from planroom.spec.api import HEADER_NAME
from planroom.spec.contract import ANYONE, OWNER, RECORD_EFFECTS, USER, Shorthand
from planroom.spec.literals import keywords, of_type, one_of, texts
from planroom.spec.routes import is_path, nearest_path
from planroom.spec.scope import Fault, Scope, quote
from planroom.spec.source import Piece

EVENT_KINDS = ("created", "updated", "deleted")
_OF_OWN_ROUTES = ("sign_up", "sign_in", "password", "token")
_OPTIONS = {
    "accounts": ("roles", "logout", "login", "via", "needs", *_OF_OWN_ROUTES, "scheme"),
    "standard": ("who", "path", "order", "key", "via", "needs"),
    "events": ("who", "path", "name", "only", "needs"),
}
_USAGE = {
    "accounts": 'accounts(), or accounts(roles=["member", "staff"])',
    "standard": 'standard(Note, "create list read update delete", who="owner")',
    "events": 'events(Note, who="owner")',
}


def read_shorthand(piece: Piece, call: ast.Call, scope: Scope) -> Shorthand | None:
    """None if an option could not be read."""
    function = ast.unparse(call.func)
    shorthand = Shorthand.model_validate({"function": function, "declaration": piece.name, "line": piece.line})
    shorthand.tables = [each.id for each in call.args if isinstance(each, ast.Name)]
    rest = call.args[len(shorthand.tables) :]
    options = keywords(call, _OPTIONS[function], scope.report)
    fewest, most = {"accounts": (0, 0), "standard": (1, 1), "events": (1, len(call.args))}[function]
    if not fewest <= len(shorthand.tables) <= most or (rest and function != "standard"):
        raise Fault(call, "not-in-notation", f"{quote(call)} has the wrong arguments.", f"Write {_USAGE[function]}.")
    faults = len(scope.findings)
    for name, node in options.items():
        with scope.going_on():
            shorthand.options[name] = _option(name, node)
    if function == "standard":
        shorthand.effects = _words(rest, RECORD_EFFECTS, "An effect") if rest else list(RECORD_EFFECTS)
    if not options.keys().isdisjoint(_OF_OWN_ROUTES) and not {"sign_up", "sign_in"} <= options.keys():
        fix = "Give both sign_up= and sign_in=, or neither of them, and no password= or token=."
        raise Fault(call, "missing-argument", "Accounts on routes of your own need two such routes.", fix)
    return shorthand if len(scope.findings) == faults else None


def _words(nodes: list[ast.expr], choices: tuple[str, ...], what: str) -> list[str]:
    words = " ".join(text for node in nodes for text in texts(node, what)).replace(",", " ").split() or [""]
    return [one_of(ast.Constant(word, lineno=nodes[0].lineno), choices, what) for word in dict.fromkeys(words)]


def _option(name: str, node: ast.expr) -> Any:
    if name == "logout":
        return of_type(node, bool, name)
    if name == "via":
        return one_of(node, ("http", "command", "function"), name)
    if name == "only":
        return _words([node], EVENT_KINDS, "A kind of event")
    if name in ("sign_up", "sign_in") and isinstance(node, ast.Name):
        return node.id
    if name not in ("path", "name", "login", "key", "scheme", *_OF_OWN_ROUTES):
        return _roles(node) if name == "roles" else texts(node, name)
    text = of_type(node, str, name)
    if name == "path" and not is_path(text):
        raise Fault(node, "bad-route", f"{quote(node)} is not a path.", f'Write path="{nearest_path(text)}".')
    if name != "path" and not (HEADER_NAME.fullmatch(text) if name == "scheme" else text.isidentifier()):
        raise Fault(node, "wrong-type", f"{quote(node)} is not a name.", "Use letters, digits and underscores.")
    return text


def _roles(node: ast.expr) -> list[str]:
    roles = texts(node, "roles")
    # With a role called "user", who="user" still means every user, which is what people mean by it.
    if taken := [role for role in roles if role in (ANYONE, OWNER, "") or (role == USER and role != roles[0])]:
        message = f'"{taken[0]}" cannot be a role, since `who` gives it another meaning.'
        raise Fault(node, "unknown-role", message, 'Choose another name, such as "manager".')
    return roles
