"""Finds what a tool's `run` names, and keeps every tool inside the working folder."""

import os
from pathlib import Path

from planroom.errors import UsageError
from planroom.runs.folders import kind_of, locate
from planroom.runs.layout import LOCK, OWN_FILES, ROOT, SPEC_PY, all_runs, is_run
from planroom.runs.record import Record
from planroom.runs.user_state import recall
from planroom.text import did_you_mean, shorten


def is_inside(path: Path) -> bool:
    """Links are followed."""
    return "\0" not in str(path) and Path(os.path.realpath(path)).is_relative_to(Path.cwd().resolve())


def require_inside(path: Path) -> Path:
    """The path, in its shortest form."""
    if not is_inside(path):
        raise UsageError(
            f"{shorten(str(path), 120)} leads outside the working folder, where no tool reaches. "
            "Ask the user to copy it in, or to start the server with another --folder."
        )
    return Path(os.path.relpath(os.path.realpath(path), Path.cwd().resolve()))


def _parts(folder: Path) -> list[Path]:
    return [folder, *(folder / name for name in (*OWN_FILES, LOCK, "versions"))]


def runs() -> list[Path]:
    """The newest first."""
    return [folder for folder in all_runs() if all(map(is_inside, _parts(folder)))] if is_inside(ROOT) else []


def _latest() -> Path:
    noted = Path(recall("latest", Path.cwd(), "plan") or ROOT)
    if all(map(is_inside, _parts(noted))) and is_run(noted) and kind_of(noted) == "plan":
        return noted
    if found := next((folder for folder in runs() if kind_of(folder) == "plan"), None):
        return found
    if os.path.isfile(SPEC_PY):
        return Path(SPEC_PY)
    raise UsageError(f"There is no plan in {Path.cwd() / ROOT} yet. Write one with `start_plan`.")


def source(name: str | None) -> Path:
    """A run's folder, or a spec or a plan that is only a file."""
    if not name:
        path = _latest()
    else:
        require_inside(Path(name))
        path = locate(name) or Path(name)
    for part in _parts(path) if os.path.isdir(path) else ():
        require_inside(part)
    if not (is_run(path) or (path.suffix.lower() in (".py", ".json") and os.path.isfile(path))):
        hint = did_you_mean(str(name)[-80:], (folder.name for folder in runs()))
        raise UsageError(f"{shorten(str(name), 120)} is not a run. `list_plans` shows the runs.{hint}")
    return require_inside(path)


def record_of(folder: Path) -> Record:
    if not is_run(folder):
        raise UsageError(
            f"{folder} is only a file, and this tool needs a run, whose journal keeps the tasks' statuses. "
            f"Write one with `start_plan`, or ask the user to copy the run's folder into {ROOT}/."
        )
    record = Record.read(folder)
    if record.start.kind != "plan":
        raise UsageError(f"{folder} is a {record.start.kind}, and this tool needs a plan. `list_plans` shows them.")
    return record


def require_own_context(record: Record) -> None:
    """The team would read a run's --context again."""
    named = record.start.options.get("context")
    for path in named if isinstance(named, list) else ():
        if not is_inside(Path(str(path))):
            raise UsageError(
                f"{record.folder} was planned with a --context outside the working folder, where no tool reaches. "
                "Ask the user to do this on the command line."
            )


def as_argument(path: Path) -> str:
    """So that a name that begins with a dash is no option."""
    return os.path.join(os.curdir, path)
