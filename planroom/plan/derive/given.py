"""The routes and commands that the user wrote down. They win over the conventions."""

import re

from planroom.plan.model import Endpoint, Plan

ROUTE = re.compile(r"\b(GET|POST|PUT|PATCH|DELETE)`?[ |]+`?(/[\w/{}<>:-]*)")
_PLACEHOLDER = re.compile(r"\{[^/}]*\}|<[^/>]*>|(?<=/):\w+")
_COMMAND = re.compile(r"`(?:\$ )?[\w./-]+ ([a-z][a-z0-9-]*)(?: [^`]*)?`")  # the program, and then its command
_SAME_USE = {"PUT": "PATCH"}


def _texts(plan: Plan) -> dict[str, tuple[str, list[Endpoint]]]:
    """By ask, its text and the operations that were designed for it."""
    found: dict[str, tuple[str, list[Endpoint]]] = {ask.id: (ask.text, []) for ask in plan.asks}
    sources = {requirement.id: requirement.asks for requirement in plan.functional() if not requirement.is_rule}
    for operation in plan.operations():
        for ask in {ask for key in operation.requirements for ask in sources.get(key, ()) if ask in found}:
            found[ask][1].append(operation)
    return found


def _filled(path: str, operation: Endpoint) -> str | None:
    """The path with the operation's own names for its placeholders, or None if it has too few inputs."""
    inputs = sorted((each for each in operation.inputs if each.required), key=lambda each: not each.references)
    names = [each.name for each in inputs]
    wanted = [found.strip("{}<>:") for found in _PLACEHOLDER.findall(path)]
    spare = [name for name in names if name not in wanted]
    if len(wanted) > len(names) or (not wanted and operation.effect in ("read", "update", "delete")):
        return None
    chosen = iter([name if name in names else spare.pop(0) for name in wanted])
    return _PLACEHOLDER.sub(lambda _: f"{{{next(chosen)}}}", path)


def routes(plan: Plan, usual_methods: dict[str, str]) -> dict[str, tuple[str, str]]:
    """By operation ID. Where a sentence has several, each goes to the operation that would usually have its method."""
    given: dict[str, tuple[str, str]] = {}
    for text, operations in _texts(plan).values():
        written = ROUTE.findall(text)
        designed = [each for each in operations if not each.origin]
        for method, path in written:
            fitting = [each for each in operations if usual_methods[each.id] == _SAME_USE.get(method, method)]
            fitting.sort(key=lambda each: each.effect == "custom")
            for operation in designed if len(written) == len(designed) == 1 else fitting:
                if operation.id not in given and (filled := _filled(path, operation)):
                    given[operation.id] = method, filled
                    break
    return given


def commands(plan: Plan) -> dict[str, str]:
    """By operation ID, where a sentence shows one command and was given one operation."""
    given: dict[str, str] = {}
    for text, operations in _texts(plan).values():
        written, designed = _COMMAND.findall(text), [each for each in operations if not each.origin]
        if len(written) == len(designed) == 1 and written[0] not in given.values():
            given[designed[0].id] = written[0]
    return given
