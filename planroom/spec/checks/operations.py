"""Checks on how operations are reached, and on what they give away."""

from collections.abc import Iterator
from itertools import combinations

from planroom.spec.api import FORMS, HEADER_NAME
from planroom.spec.base import Finding, error, warning
from planroom.spec.contract import Contract, Endpoint
from planroom.spec.functions import path_inputs
from planroom.spec.names import dashed
from planroom.spec.routes import PATH_INPUT
from planroom.spec.types import NOTHING, type_of


def route_key(operation: Endpoint, *, is_exact: bool = False) -> str:
    """The same for two routes that differ only in the names of their parameters, or unless `is_exact`, a last slash."""
    path = PATH_INPUT.sub("{}", operation.name)
    return f"{operation.method} {path if is_exact else path.rstrip('/')}"


def ways_in_are_distinct(contract: Contract) -> Iterator[Finding]:
    first: dict[str, Endpoint] = {}
    for operation in contract.endpoints:
        keys = {f"name {operation.operation}": operation.operation}
        if operation.via in ("http", "command"):
            keys[route_key(operation, is_exact=contract.is_fixed)] = operation.signature()
        for key, shown in keys.items():
            if (twin := first.setdefault(key, operation)) is not operation:
                both = " and ".join(dict.fromkeys([twin.declaration, operation.declaration]))
                message = f"{shown} is declared twice, by {both}."
                yield error("duplicate-endpoint", operation.id, message, _twin_fix(twin, operation), operation.line)
                break


def _twin_fix(one: Endpoint, other: Endpoint) -> str:
    given, written = (one, other) if one.origin else (other, one)
    if given.origin == "accounts" and not written.origin:
        return f'Remove {written.operation}, or add does="{given.effect}" so that it takes the place of the usual one.'
    if given.origin == "standard":
        return f"Remove {written.declaration}, or leave {given.effect} out of {given.declaration}."
    return "Remove one, or give it another name and another route or command."


def a_nameless_command_is_alone(contract: Contract) -> Iterator[Finding]:
    """Its first argument could be taken for another command's name."""
    commands = [each for each in contract.endpoints if each.via == "command"]
    named = next((each for each in commands if each.name), None)
    for operation in commands:
        if named and not operation.name:
            message = f"{operation.operation} is the program itself, but the program also has the command {named.name}."
            fix = f'Give it a name too, as in @command("{dashed(operation.operation).strip("-")}").'
            yield error("bad-route", operation.id, message, fix, operation.line)


def routes_do_not_cross(contract: Contract) -> Iterator[Finding]:
    """A literal segment wins over a parameter, but /a/{x} and /{y}/b each have one that would."""
    shapes: dict[tuple[str, int], dict[frozenset[int], list[Endpoint]]] = {}
    for operation in contract.endpoints:
        if operation.method:
            segments = operation.name.split("/")
            literal = frozenset(place for place, each in enumerate(segments) if "{" not in each)
            shapes.setdefault((operation.method, len(segments)), {}).setdefault(literal, []).append(operation)
    for by_literals in shapes.values():
        for one, other in combinations(by_literals, 2):
            if one <= other or other <= one:
                continue
            firsts = {_words(each, one & other): each for each in by_literals[one] if _takes_words(each, other - one)}
            for operation in by_literals[other]:
                if (twin := firsts.get(_words(operation, one & other))) and _takes_words(operation, one - other):
                    message = f"Some URLs match both {twin.signature()} and {operation.signature()}."
                    fix = "Change one of the routes, unless the one whose fixed word comes first should win."
                    yield warning("colliding-paths", operation.id, message, fix, operation.line)


def _words(operation: Endpoint, places: frozenset[int]) -> tuple[str, ...]:
    return tuple(each for place, each in enumerate(operation.name.split("/")) if place in places)


def _takes_words(operation: Endpoint, places: frozenset[int]) -> bool:
    """A word cannot be taken for a number or a UUID."""
    names = path_inputs("/".join(_words(operation, places)))
    return all(each.type not in ("int", "uuid") for each in operation.inputs if each.wire_name in names)


def paths_name_inputs(contract: Contract) -> Iterator[Finding]:
    for operation in contract.endpoints:
        inputs = {parameter.wire_name: parameter for parameter in operation.inputs if parameter.place == "path"}
        names = path_inputs(operation.name) if operation.method else []
        for name in dict.fromkeys(names):
            if name not in inputs:
                message = f"The path of {operation.declaration} has {{{name}}}, which is none of its inputs."
                yield error("unknown-field", operation.id, message, _path_fix(operation, name), operation.line)
            elif names.count(name) > 1 or not inputs[name].required:
                message = f"{name} is in the path of {operation.declaration}, so it must be given exactly once."
                fix = f"Name it once in the path, and give the input {name} no default and no `| None`."
                yield error("bad-route", operation.id, message, fix, operation.line)


def _path_fix(operation: Endpoint, name: str) -> str:
    if operation.origin:
        return "Give path= only the list's own path, in which a {name} is a key of the table."
    spare = [f"{{{each.wire_name}}}" for each in operation.inputs if each.place != "path" and each.required]
    if f"{{{name}_id}}" in spare:
        return f"Write {{{name}_id}} in the path, since that is what the key is called."
    return f"Add an input called {name}" + (f", or write {' or '.join(spare)} in its place." if spare else ".")


def results_have_a_body(contract: Contract) -> Iterator[Finding]:
    for operation in contract.endpoints:
        if operation.status == 204 and operation.returns != NOTHING:
            message = f"{operation.operation} returns something, and a 204 has no body."
            yield error("bad-status", operation.id, message, "Write -> None, or remove the status.", operation.line)


def owners_are_known(contract: Contract) -> Iterator[Finding]:
    for operation in contract.endpoints:
        entity = contract.entity(operation.entity)
        owner = entity.owner_column() if entity and operation.effect == "create" else None
        if entity and owner and owner.required and operation.access == "public":
            message = f"Anyone may create a {entity.name}, but its {owner.name} is the caller."
            fix = 'Write who="user", or give that field the type User | None.'
            yield error("no-login", operation.id, message, fix, operation.line)


def exit_codes_are_sound(contract: Contract) -> Iterator[Finding]:
    for operation in contract.endpoints:
        for each in operation.exits:
            if operation.via != "command":
                message = f"{operation.operation} is no command, so it has no exit code."
                fix = f"In place of Exit {each.code}, name a refusal, as in Invalid: {each.when}"
                yield error("bad-status", operation.id, message, fix, operation.line)
            elif each.code > 255:
                message = f"{each.code} is no exit code."
                yield error("bad-status", operation.id, message, "Use 1 to 255.", operation.line)


def inputs_can_be_given(contract: Contract) -> Iterator[Finding]:
    for operation in contract.endpoints:
        name = operation.operation
        needed = [each for each in operation.inputs if each.required]
        if operation.via == "schedule" and needed:
            message = f"{name} runs by itself, so nobody gives it {needed[0].name}."
            fix = f"Remove {needed[0].name}, or make it a field of a class Config(Settings)."
            yield error("missing-argument", operation.id, message, fix, contract.line_of(operation, needed[0]))
        lists = [each for each in needed if each.place == "argument" and type_of(each.type).name == "list"]
        if operation.via == "command" and len(lists) > 1:
            message = f"A command line cannot show where {lists[0].name} ends and {lists[1].name} begins."
            fix = f"Put a * before {lists[1].name}, which makes it an option."
            yield error("wrong-type", operation.id, message, fix, contract.line_of(operation, lists[1]))


def _misplacements(operation: Endpoint) -> Iterator[tuple[str, str]]:
    bodies = [each for each in operation.inputs if each.place == "content"]
    if bodies[1:]:
        yield f"Both {bodies[0].name} and {bodies[1].name} are the whole body.", "Keep Body() on one of them."
    if bodies and operation.takes in FORMS:
        yield "A form has fields, and no one body.", "Take each field as an input, with no Body()."
    sent = [(each.place, each.wire_name) for each in operation.inputs]
    for place, name in dict.fromkeys(sent):
        if sent.count((place, name)) > 1:
            yield f"Two inputs are called {name} in the {place}.", "Remove one."
        if place in ("header", "cookie") and not HEADER_NAME.fullmatch(name):
            yield f'"{name}" cannot be the name of a {place}.', "Give it an alias of letters, digits and hyphens."


def inputs_have_a_place(contract: Contract) -> Iterator[Finding]:
    for operation in contract.endpoints:
        for message, fix in _misplacements(operation) if operation.via == "http" and not operation.origin else ():
            yield error("bad-route", operation.id, message, fix, operation.line)


def statuses_are_listed_once(contract: Contract) -> Iterator[Finding]:
    for operation in contract.endpoints:
        statuses = [each.status for each in operation.listed]
        if statuses and operation.via != "http":
            message = f"{operation.operation} is no route, so it has no status."
            yield error("bad-status", operation.id, message, "Name a refusal, as in Conflict: …", operation.line)
        elif twice := [each for each in statuses if statuses.count(each) > 1]:
            message = f"{operation.operation} lists {twice[0]} twice."
            yield error("bad-status", operation.id, message, "Say both on one line.", operation.line)
