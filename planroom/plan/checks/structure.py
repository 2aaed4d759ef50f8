"""Checks on IDs, links, file paths and routes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from planroom.plan.checks.finding import error
from planroom.plan.derive.routes import route_key
from planroom.plan.model import USER, Endpoint, Finding, Item, Plan
from planroom.plan.order import split_by_cycle
from planroom.plan.technologies import LANGUAGES, family, language_of_path, named_in, path_problem


def ids_are_unique(plan: Plan) -> Iterator[Finding]:
    for item_id, uses in Counter(item.id for item in plan.items()).items():
        if uses > 1:
            yield error("duplicate-id", item_id, f"{uses} items have this ID.", "Give each its own ID.")


def links(plan: Plan) -> Iterator[tuple[Item, str, set[str]]]:
    """Each field that holds IDs: its item, its name, and the IDs that it may hold."""
    table: list[tuple[Sequence[Item], tuple[str, ...], Sequence[Item]]] = [
        (plan.requirements, ("asks",), plan.asks),
        (
            [*plan.components, *plan.endpoints, *plan.rules, *plan.tasks, *plan.tests],
            ("requirements",),
            plan.requirements,
        ),
        (plan.relations, ("source", "target"), plan.entities),
        (plan.flows, ("source", "target"), [*plan.components, Item(id=USER)]),
        (plan.files, ("component",), plan.components),
        (plan.tasks, ("depends_on",), plan.tasks),
        (plan.snippets, ("task",), plan.tasks),
    ]
    for items, fields, targets in table:
        known = {target.id for target in targets}
        yield from ((item, field, known) for item in items for field in fields)


def links_resolve(plan: Plan) -> Iterator[Finding]:
    relations = {relation.id for relation in plan.relations}
    for item, field, known in links(plan):
        value = getattr(item, field) or []
        for target in value if isinstance(value, list) else [value]:
            if target not in known:
                rule = "unknown-entity" if item.id in relations else "dangling-link"
                yield error(
                    rule, item.id, f"Its {field} names {target}, which is not there.", "Correct or remove the link."
                )


def tasks_have_no_cycle(plan: Plan) -> Iterator[Finding]:
    stuck = split_by_cycle(plan)[1]
    # Peel off the tasks that only wait behind a cycle, so that the findings name the cycle itself.
    while True:
        needed = {need for task in stuck for need in task.depends_on}
        if all(task.id in needed for task in stuck):
            break
        stuck = [task for task in stuck if task.id in needed]
    for task in stuck:
        yield error(
            "task-cycle", task.id, "It depends on itself, directly or through others.", "Remove one dependency."
        )


def usable_languages(plan: Plan) -> set[str]:
    named = [*(technology.name for technology in plan.stack), *(plan.codebase.stack if plan.codebase else [])]
    found = {family(plan.language), "Bash"} | {family(known.language) for name in named for known in named_in(name)}
    has_browser = plan.interface == "ui" or any(k.category == "front end" for name in named for k in named_in(name))
    return found | {"JavaScript"} if has_browser else found


def paths_are_sound(plan: Plan) -> Iterator[Finding]:
    usable = usable_languages(plan)
    existing = set(plan.codebase.files) if plan.codebase else set()
    for file in plan.files:
        language = language_of_path(file.path)
        if problem := path_problem(file.path):
            yield error("bad-path", file.id, f"{file.path} {problem}.", "Use a relative path inside the project.")
        elif language and plan.language in LANGUAGES and family(language) not in usable and file.path not in existing:
            yield error("wrong-language-path", file.id, f"{file.path} is a {language} file.", f"Use {plan.language}.")
        elif file.change == "changed" and file.path not in existing:
            yield error(
                "missing-file",
                file.id,
                f"{file.path} is to be changed, but does not exist.",
                "Correct the path, or mark it new.",
            )
        elif file.change == "new" and file.path in existing:
            yield error("file-exists", file.id, f"{file.path} is marked new, but exists.", "Mark it changed.")
    listed = {file.path for file in plan.files}
    uses = [(task.id, path) for task in plan.tasks for path in task.files] + [(s.id, s.path) for s in plan.snippets]
    for item_id, path in uses:
        if problem := path_problem(path):
            yield error("bad-path", item_id, f"{path} {problem}.", "Use a relative path inside the project.")
        elif path not in listed:
            yield error(
                "unlisted-path", item_id, f"{path} is not in the file structure.", "List it, or use a listed file."
            )


def paths_do_not_collide(plan: Plan) -> Iterator[Finding]:
    """Case is ignored, as it is on macOS and Windows."""
    first: dict[str, str] = {}
    folders = {str(folder).lower() for file in plan.files for folder in PurePosixPath(file.path).parents}
    for file in plan.files:
        if (twin := first.setdefault(file.path.lower(), file.id)) != file.id:
            yield error("colliding-paths", file.id, f"{file.path} is also {twin}.", "Give each file its own path.")
        elif file.path.lower() in folders:
            yield error("colliding-paths", file.id, f"{file.path} is also a folder.", "Rename the file.")


def _overlap(one: Endpoint, other: Endpoint) -> bool:
    """Whether some URL matches both routes. A word cannot be taken for a number."""
    numbers = {f"{{{p.name}}}" for endpoint in (one, other) for p in endpoint.inputs if p.type == "int"}
    for mine, theirs in zip(one.name.split("/"), other.name.split("/"), strict=True):
        wild = [segment for segment in (mine, theirs) if segment.startswith("{")]
        if mine != theirs and (not wild or (len(wild) == 1 and wild[0] in numbers)):
            return False
    return True


def routes_do_not_collide(plan: Plan) -> Iterator[Finding]:
    # Two routes can overlap only if they open with the same word, or one opens with a parameter.
    alike: defaultdict[tuple[str, int], dict[str, list[Endpoint]]] = defaultdict(dict)
    for operation in plan.operations():
        if not operation.method:
            continue
        by_opening = alike[operation.method, operation.name.count("/")]
        word = operation.name.removeprefix("/").partition("/")[0]
        opening = "" if word.startswith("{") else word
        for key in (opening, "") if opening else by_opening:
            for other in by_opening.get(key, ()):
                if _overlap(operation, other) and route_key(operation) != route_key(other):
                    message = f"Some URLs match both {operation.signature()} and {other.signature()}."
                    yield error("colliding-paths", operation.id, message, "Change one of the routes.")
        by_opening.setdefault(opening, []).append(operation)


def endpoints_are_sound(plan: Plan) -> Iterator[Finding]:
    first: dict[str, str] = {}
    for endpoint in plan.endpoints:
        if (twin := first.setdefault(route_key(endpoint), endpoint.id)) != endpoint.id:
            yield error("duplicate-endpoint", endpoint.id, f"{endpoint.signature()} repeats {twin}.", "Remove one.")
        if endpoint.method and not re.fullmatch(r"/\S*", endpoint.name):
            yield error(
                "bad-route", endpoint.id, f"{endpoint.name} is not a route.", "Start it with / and use no spaces."
            )
