"""What a run's folder holds, and what can be told of it without its journal. It imports nothing heavy, for `list`."""

import hashlib
import os
import sys
from contextlib import nullcontext
from pathlib import Path

ROOT = Path("plans")
JOURNAL, LOCK, PLAN_JSON, SPEC_PY = "events.jsonl", ".lock", "plan.json", "spec.py"
OWN_FILES = (JOURNAL, PLAN_JSON, SPEC_PY, "plan.md", "plan.html", "transcript.md", "report.md")


def is_run(folder: Path) -> bool:
    return os.path.isfile(folder / JOURNAL)  # unlike Path's, this takes text that cannot be a path


def all_runs(root: Path = ROOT) -> list[Path]:
    """The newest first."""
    folders = [folder for folder in root.iterdir() if is_run(folder)] if root.is_dir() else []
    return sorted(folders, key=lambda folder: (folder / JOURNAL).stat().st_mtime_ns, reverse=True)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def is_being_written(folder: Path) -> bool:
    """Whether some process holds the run. It creates nothing."""
    if sys.platform == "win32":  # a killed run leaves its lock's file behind
        from filelock import FileLock, Timeout

        try:
            with FileLock(folder / LOCK, timeout=0) if (folder / LOCK).exists() else nullcontext():
                return False
        except OSError as error:
            return isinstance(error, Timeout)
    import fcntl

    try:
        with (folder / LOCK).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
