"""Decides whether to write through a link. Users make links on purpose, but a cloned folder can bring a stranger's."""

import os
import subprocess
from pathlib import Path

from planroom.errors import StorageError

_GIT_SECONDS = 10


def _came_with_a_clone(link: Path, target: Path) -> bool:
    """Whether git tracks the link, though it leads out of its repository."""
    root = next((folder for folder in link.parents if (folder / ".git").exists()), None)
    if root is None or target.is_relative_to(root):
        return False
    # Without the first option, the repository's own settings could name a program to run.
    command = ["git", "-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "--", link.name]
    try:
        listed = subprocess.run(command, cwd=link.parent, capture_output=True, timeout=_GIT_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return True
    return bool(listed.stdout)


def _objection(link: Path, target: Path) -> str:
    is_same_kind = target.is_dir() or (link.suffix != "" and link.suffix.lower() == target.suffix.lower())
    is_hidden = any(part.startswith(".") and part not in link.parts for part in target.parts)
    if target.is_relative_to(link.parent):
        return "is hidden, and another kind of file" if is_hidden and not is_same_kind else ""
    if not target.exists():
        return "does not exist"
    if not is_same_kind:
        return "is another kind of file"
    if is_hidden:
        return "is hidden, as settings are"
    return "is outside the repository that tracks the link" if _came_with_a_clone(link, target) else ""


def destination(path: Path) -> Path:
    """Where a write to the path lands. A link that does not look like the user's own is refused, and left as it is."""
    if not path.is_symlink():
        return path
    link, target = path.parent.resolve() / path.name, Path(os.path.realpath(path))
    objection = "leads round in a circle" if target.is_symlink() else _objection(link, target)
    if objection:
        raise StorageError(f"Cannot write {path}: it is a link to {target}, which {objection}. Remove the link.")
    return target
