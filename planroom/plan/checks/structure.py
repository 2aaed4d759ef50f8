"""Checks on IDs, links, parts and file paths."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from planroom.plan.model import SECTIONS, Plan
from planroom.plan.order import split_by_cycle
from planroom.plan.technologies import LANGUAGES, family, language_of_path, named_in
from planroom.spec.base import WHOLE_PLAN, Finding, Item, error
from planroom.spec.paths import path_problem
from planroom.text import did_you_mean


def ids_are_unique(plan: Plan) -> Iterator[Finding]:
    for item_id, uses in Counter(item.id for name in SECTIONS.values() for item in getattr(plan, name)).items():
        if uses > 1:
            yield error("duplicate-id", item_id, f"{uses} items have this ID.", "Give each its own ID.")


def links_resolve(plan: Plan) -> Iterator[Finding]:
    contract = plan.contract
    table: list[tuple[Sequence[Item], str, Sequence[Item]]] = [
        (plan.requirements, "asks", plan.asks),
        ([*plan.components, *plan.decisions, *plan.details, *plan.tasks], "requirements", plan.requirements),
        (plan.code_changes, "requirements", plan.requirements),
        ([*contract.endpoints, *contract.tests], "requirements", [*plan.requirements, *plan.decisions]),
        (plan.files, "component", plan.components),
        (plan.tasks, "decisions", plan.decisions),
        (plan.tasks, "depends_on", plan.tasks),
        (plan.snippets, "task", plan.tasks),
    ]
    for items, field, targets in table:
        known = {target.id for target in targets}
        for item in items:
            value = getattr(item, field) or []
            for target in value if isinstance(value, list) else [value]:
                if target not in known:
                    message, line = f"Its {field} names {target}, which is not there.", getattr(item, "line", 0)
                    yield error("dangling-link", item.id, message, "Correct or remove the link.", line)


def parts_are_sound(plan: Plan) -> Iterator[Finding]:
    if plan.functional() and not plan.components:
        yield error("no-component", WHOLE_PLAN, "The design has no parts.", "`revise` it, or use a stronger model.")
    first: dict[str, str] = {}
    for part in plan.components:
        if (twin := first.setdefault(part.name.casefold(), part.id)) != part.id:
            yield error("duplicate-name", part.id, f"{twin} is called {part.name} too.", "Rename or remove one.")


def tasks_name_real_operations(plan: Plan) -> Iterator[Finding]:
    known = {operation.operation for operation in plan.contract.endpoints}
    for task in plan.tasks:
        for name in task.operations:
            if name not in known:
                fix = f"Name one of the spec's.{did_you_mean(name, known)}"
                yield error("unknown-operation", task.id, f"The spec has no operation called {name}.", fix)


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
    named += [name for package in (plan.codebase.packages if plan.codebase else []) for name in package.stack]
    found = {family(plan.language), "Bash"} | {family(known.language) for name in named for known in named_in(name)}
    return found | {"JavaScript"} | ({"C"} if plan.interface == "device" else set())  # for a page, and for firmware


def paths_are_sound(plan: Plan) -> Iterator[Finding]:
    usable = usable_languages(plan)
    existing = plan.existing_paths()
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
