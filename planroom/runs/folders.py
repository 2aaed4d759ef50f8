"""Finds run folders."""

from pathlib import Path

from planroom.errors import UsageError
from planroom.runs.events import RunKind
from planroom.runs.journal import JOURNAL
from planroom.runs.record import Record
from planroom.text import did_you_mean, shorten

ROOT = Path("plans")


def is_run(folder: Path) -> bool:
    try:
        return (folder / JOURNAL).is_file()
    except (OSError, ValueError):  # text that cannot be a path, such as a long request
        return False


def all_runs(root: Path = ROOT) -> list[Path]:
    """The latest first."""
    folders = [folder for folder in root.iterdir() if is_run(folder)] if root.is_dir() else []
    return sorted(folders, key=lambda folder: (folder / JOURNAL).stat().st_mtime_ns, reverse=True)


def locate(name: str) -> Path | None:
    """The run that `name` means: a folder, a name under plans/, or a file of the run."""
    path = Path(name)
    candidates = [path, ROOT / name] + ([path.parent] if path.name.startswith(("plan.", "events.")) else [])
    return next((folder for folder in candidates if is_run(folder)), None)


def find_run(name: str | None, kind: RunKind | None = None) -> Record:
    """The named run, or the latest one of the kind."""
    if name is None:
        for folder in all_runs():
            record = Record.read(folder)
            if kind in (None, record.start.kind):
                return record
        raise UsageError(f"There is no {kind or 'run'} in {ROOT}/ yet. Write one with `plan`, or name a run's folder.")
    found = locate(name)
    if not found:
        hint = did_you_mean(name[-80:], (folder.name for folder in all_runs()))
        raise UsageError(f"{shorten(name, 120)} is not a run. `list` shows the runs.{hint}")
    record = Record.read(found)
    if kind not in (None, record.start.kind):
        raise UsageError(f"{found} is a {record.start.kind}, and this command needs a {kind}. `list` shows the runs.")
    return record
