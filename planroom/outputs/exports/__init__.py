"""Hands a plan to other tools. A format is a function from a plan to files, listed in FORMATS."""

from collections.abc import Callable
from pathlib import Path

from planroom.files import write_new, writing
from planroom.outputs.exports import agents_md, github, openapi, spec, speckit, taskmaster
from planroom.outputs.exports.updating import Update
from planroom.plan.model import Plan
from planroom.runs.progress import NO_STATUSES, Statuses

# Each is given the plan and the folder to be written to, and returns text by relative path.
# One that has tasks is also given their statuses.
FORMATS: dict[str, Callable[..., dict[str, str]]] = {
    "speckit": speckit.files,
    "taskmaster": taskmaster.files,
    "agents": agents_md.files,
    "github": github.files,
    "openapi": openapi.files,
    "spec": spec.files,
}
# Each is also given those files, and whether --force was passed. It says how they meet an earlier export.
UPDATES: dict[str, Callable[[Plan, Path, dict[str, str], bool], Update]] = {
    "speckit": speckit.update,
    "taskmaster": taskmaster.update,
    "agents": agents_md.update,
    "github": github.update,
}
WITHOUT_TASKS = ("openapi", "spec")


def export(plan: Plan, format_name: str, folder: Path, statuses: Statuses = NO_STATUSES, *, force: bool) -> list[Path]:
    with writing(folder):
        files = FORMATS[format_name](plan, folder, *([] if format_name in WITHOUT_TASKS else [statuses]))
        if format_name == "spec" and folder.suffix == ".py" and not folder.is_dir():  # it names the file
            folder, files = folder.parent, {folder.name: files[spec.NAME]}
        update = UPDATES[format_name](plan, folder, files, force) if format_name in UPDATES else Update()
    replaced = files | update.replaced if force else update.replaced
    new = {name: text for name, text in files.items() if name not in replaced and name not in update.kept}
    effect = ", which keeps this plan's progress" if format_name in UPDATES else " to replace it"
    way_out = "Move it away" if force else f"Pass --force{effect}"
    write_new(folder, new | replaced, f"{way_out}, or choose another --out.", replacing=replaced)
    return [folder / name for name in files]
