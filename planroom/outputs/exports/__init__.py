"""Hands a plan to other tools. A format is a function from a plan to files, listed in FORMATS."""

from collections.abc import Callable
from pathlib import Path

from planroom.files import write_new, write_text, writing
from planroom.outputs.exports import agents_md, github, openapi, speckit, taskmaster
from planroom.plan.model import Plan

# Each is given the plan and the folder to be written to, and returns text by relative path.
FORMATS: dict[str, Callable[[Plan, Path], dict[str, str]]] = {
    "speckit": speckit.files,
    "taskmaster": taskmaster.files,
    "agents": agents_md.files,
    "github": github.files,
    "openapi": openapi.files,
}


def export(plan: Plan, format_name: str, folder: Path, *, force: bool) -> list[Path]:
    with writing(folder):
        files = FORMATS[format_name](plan, folder)
    replaced = [n for n in files if force or (n == speckit.CURRENT_FEATURE and speckit.is_only_a_pointer(folder / n))]
    new = {name: text for name, text in files.items() if name not in replaced}
    write_new(folder, new, "Pass --force, or choose another --out.")
    for name in replaced:
        write_text(folder / name, files[name])
    return [folder / name for name in files]
