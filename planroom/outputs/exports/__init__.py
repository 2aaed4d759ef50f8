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
    if not force:
        return write_new(folder, files, "Pass --force, or choose another --out.")
    for name, text in files.items():
        write_text(folder / name, text)
    return [folder / name for name in files]
