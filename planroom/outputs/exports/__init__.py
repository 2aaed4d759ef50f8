"""Hands a plan to other tools. A format is a function from a plan to files, listed in FORMATS."""

from collections.abc import Callable
from pathlib import Path

from planroom.errors import UsageError
from planroom.files import write_text, writing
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
    """Writes all of the files, or none if any would replace a different one."""
    with writing(folder):
        files = {folder / name: text for name, text in FORMATS[format_name](plan, folder).items()}
        taken = [
            str(p)
            for p, text in files.items()
            if (p.exists() or p.is_symlink()) and not (p.is_file() and p.read_bytes() == text.encode())
        ]
    if taken and not force:
        raise UsageError(
            f"Nothing was written, because this would replace {', '.join(taken)}. "
            "Pass --force, or choose another --out."
        )
    for path, text in files.items():
        write_text(path, text)
    return list(files)
