"""The folder that a build writes: a git repository that mirrors the files in the journal."""

import re
import shutil
import sys
from pathlib import Path, PurePosixPath

from planroom.crew.git import git
from planroom.crew.whereabouts import claim
from planroom.errors import UsageError
from planroom.files import write_text, writing
from planroom.runs.record import Record
from planroom.spec.paths import path_problem
from planroom.text import shorten

# These would change how pytest runs, and so what its result means.
_RESERVED = {"conftest", "pytest", "_pytest", "pluggy", "sitecustomize", "usercustomize", "setup", "planroom_probe"}
_IGNORE_FILE = ".gitignore"


def refusal(path: str) -> str:
    """Why a model may not write a source file at this path, or "" if it may."""
    if problem := path_problem(path):
        return problem
    parts = PurePosixPath(path).with_suffix("").parts
    if not path.endswith(".py") or not all(re.fullmatch(r"[A-Za-z_]\w*", part, re.ASCII) for part in parts):
        return "is not a Python module that can be imported"
    top = parts[1] if parts[0] == "src" and len(parts) > 1 else parts[0]
    if top in _RESERVED or parts[-1] == "conftest" or top in sys.stdlib_module_names:
        return "has a name that Python or pytest needs"
    return ""


def refuse_used(folder: Path | None) -> None:
    if not shutil.which("git"):
        raise UsageError("`build` keeps its work in a git repository, and git is not installed. Install it.")
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(
            f"{folder} has other files in it. Choose a new or empty folder for --out, or `resume` the build that "
            "wrote it."
        )


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    def _inside(self, path: str) -> Path:
        target = self.folder / path
        if path_problem(path) or target.resolve() != target:
            raise UsageError(f"{path} leads out of {self.folder}, or through a link. Remove the link and resume.")
        return target

    def open(self, run: Record) -> None:
        """The folder must be empty, or proved to be the run's."""
        with writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
        claim(self.folder, run)
        if not (self.folder / ".git" / "HEAD").exists():
            git(self.folder, "init", "--quiet", "--template=", "--initial-branch=main")
        # The run's lock is ours, so this one was left by a crash.
        (self.folder / ".git" / "index.lock").unlink(missing_ok=True)

    def _is_up_to_date(self, path: str, text: str) -> bool:
        target = self._inside(path)
        # Once it is written, what is ignored is the user's to say.
        return target.is_file() and (path == _IGNORE_FILE or target.read_bytes() == text.encode())

    def mirror(self, files: dict[str, str], removed: set[str], message: str) -> None:
        """Writes and commits the build's own files. Any other may be a secret, and is never committed."""
        outdated = [path for path, text in files.items() if not self._is_up_to_date(path, text)]
        at_stake = [path for path in (*outdated, *removed) if self._inside(path).is_file()]
        if edited := self._stage(at_stake):
            self._commit(edited, "Keep the changes found in the workspace")
        for path in removed:
            with writing(self.folder / path):
                self._inside(path).unlink(missing_ok=True)
        for path in outdated:
            write_text(self._inside(path), files[path])
        self._commit(self._stage([*files, *removed]), message)

    def _stage(self, paths: list[str]) -> list[str]:
        """Returns those that differ from the last commit."""
        if not paths:
            return []
        git(self.folder, "update-index", "--add", "--remove", "--", *paths)
        staged = git(self.folder, "diff", "--cached", "--name-only", "--no-renames", "-z", "--", *paths)
        return staged.split("\0")[:-1]

    def _commit(self, paths: list[str], message: str) -> None:
        """Whatever else the user has staged stays out of it."""
        git(
            self.folder, "commit", "--quiet", "--only", "--allow-empty", "--message", shorten(message, 72), "--", *paths
        )
