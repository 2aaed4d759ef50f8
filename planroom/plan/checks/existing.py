"""Checks that what a plan changes exists, and that what it adds does not."""

from collections.abc import Collection, Iterator

from planroom.plan.items import CodeChange, ExistingFile
from planroom.plan.model import Plan
from planroom.plan.symbols import is_called, parts_of, path_hint
from planroom.spec.base import WHOLE_PLAN, Finding, error, warning
from planroom.spec.paths import path_problem
from planroom.text import did_you_mean

_TO_BE = {"change": "changed", "remove": "removed"}
_UNSAID = {"stays": "what stays as it is", "migration": "how stored data is migrated"}


def _meant(path: str, existing: Collection[str]) -> str:
    """The one file whose path is this, but for its first folders."""
    found = [] if path in existing else [each for each in existing if each.endswith(f"/{path}")]
    return found[0] if len(found) == 1 else ""


def _of_the_file(change: CodeChange, existing: Collection[str]) -> Iterator[Finding]:
    path = change.path
    if path in existing:
        if change.action == "add" and not change.symbol:
            fix = "Change it, or name the symbol that is added to it."
            yield error("file-exists", change.id, f"{path} is to be added, but exists.", fix)
    elif problem := path_problem(path):
        yield error("bad-path", change.id, f"{path} {problem}.", "Use a relative path inside the project.")
    elif any(each.startswith(f"{path.rstrip('/')}/") for each in existing):
        yield error("bad-path", change.id, f"{path} is a folder.", "Give a change for each file in it that is meant.")
    elif change.action != "add":
        message = f"{path} is to be {_TO_BE[change.action]}, but does not exist."
        yield error("missing-file", change.id, message, f"Name a file that does, or add it.{path_hint(path, existing)}")
    elif change.symbol and (meant := _meant(path, existing)):
        fix = "Give that whole path. If a new file is meant, add it with no symbol."
        yield error("missing-file", change.id, f"{path} does not exist, but {meant} does.", fix)


def _of_its_origin(change: CodeChange, file: ExistingFile) -> Iterator[Finding]:
    path = change.path
    if file.origin == "generated" and change.action != "remove":
        fix = "Change what it is generated from, and have a task generate it again."
        yield error("generated-file", change.id, f"{path} is generated, so an edit to it would be lost.", fix)
    elif file.origin == "vendored":
        fix = "Change the project's own code, or keep the edit as a patch."
        yield warning("foreign-file", change.id, f"{path} is vendored.", fix)
    elif file.origin == "submodule":
        fix = "Commit the change there, and then the submodule's new commit here."
        yield warning("foreign-file", change.id, f"{path} is in a submodule.", fix)


def _of_the_symbol(change: CodeChange, file: ExistingFile) -> Iterator[Finding]:
    path, symbol = change.path, change.symbol
    twin = next((each for each in file.symbols if is_called(each.split("."), symbol, path)), "")
    is_mentioned = False if file.is_parsed else file.mentions.get(symbol)
    if twin and change.action == "add":
        fix = "Change it. If another is meant, write its name after its class or module."
        yield error("symbol-exists", change.id, f"{symbol} is to be added, but {path} has {twin} already.", fix)
    elif not twin and is_mentioned is None:
        yield warning("symbol-unchecked", change.id, f"{path} was not read for {symbol}.", "Look for it yourself.")
    elif not twin and not is_mentioned and change.action != "add":
        namesakes = [each for each in file.symbols if each.split(".")[-1:] == [*parts_of(symbol)[-1:]]]
        hint = did_you_mean(symbol, namesakes, cutoff=0) or did_you_mean(symbol, file.symbols)
        message = f"{symbol} is to be {_TO_BE[change.action]}, but {path} does not define it."
        fix = f"Name one definition of that file, or none for the file as a whole; or add it.{hint}"
        yield error("missing-symbol", change.id, message, fix)


def changes_fit_the_code(plan: Plan) -> Iterator[Finding]:
    existing = plan.existing_paths() if plan.code_changes else set()
    for change in plan.code_changes:
        yield from _of_the_file(change, existing)
        if change.path in existing:
            file = plan.existing_files.get(change.path) or ExistingFile(is_read=False)
            yield from _of_its_origin(change, file)
            yield from _of_the_symbol(change, file) if change.symbol else ()


def unsaid_topics(plan: Plan) -> list[str]:
    return [topic for topic in _UNSAID if all(each.topic != topic for each in plan.carryovers)]


def change_is_designed(plan: Plan) -> Iterator[Finding]:
    if not plan.changes_code:
        return
    fix = "`revise` it, or use a stronger model."
    if not plan.code_changes:
        yield error("no-change", WHOLE_PLAN, "The design names no file to change or add.", fix)
    for topic in unsaid_topics(plan):
        yield error("no-carryover", WHOLE_PLAN, f"The design does not say {_UNSAID[topic]}.", fix)


def tasks_name_whole_paths(plan: Plan) -> Iterator[Finding]:
    """Code takes a file that it does not know for a new one, so a path that lacks its first folders would pass."""
    if not plan.changes_code:
        return
    existing = plan.existing_paths()
    declared = {each.path for each in plan.code_changes} | {each.path for each in plan.files if not each.origin}
    for task in plan.tasks:
        for path in task.files:
            if path not in declared and (meant := _meant(path, existing)):
                yield error(
                    "missing-file", task.id, f"{path} does not exist, but {meant} does.", "Give its whole path."
                )
