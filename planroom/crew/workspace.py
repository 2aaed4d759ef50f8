"""The folder that a build writes: a git repository that mirrors the files in the journal."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path, PurePosixPath

from planroom.errors import StorageError, UsageError
from planroom.files import write_text, writing
from planroom.plan.technologies import path_problem
from planroom.text import shorten

# These would change how pytest runs, and so what its result means.
_RESERVED = {"conftest", "pytest", "_pytest", "pluggy", "sitecustomize", "usercustomize", "setup", "planroom_probe"}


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

    def _git(self, *arguments: str) -> str:
        # Nothing from the user's configuration or the workspace may run: no hooks, filters, signing or monitors.
        variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        variables |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        options = [
            f"core.hooksPath={os.devnull}",
            "core.fsmonitor=false",
            "user.name=Planroom",
            "user.email=planroom@localhost",
            "gc.auto=0",
        ]
        command = ["git", *(word for option in options for word in ("-c", option)), *arguments]
        done = subprocess.run(
            command, cwd=self.folder, env=variables, capture_output=True, text=True, errors="replace", check=False
        )
        if done.returncode:
            raise StorageError(f"git failed in {self.folder}: {shorten(done.stderr, 300)}")
        return done.stdout

    def _inside(self, path: str) -> Path:
        target = self.folder / path
        if path_problem(path) or target.resolve() != target:
            raise UsageError(f"{path} leads out of {self.folder}, or through a link. Remove the link and resume.")
        return target

    def open(self) -> None:
        with writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
        if not (self.folder / ".git" / "HEAD").exists():
            self._git("init", "--quiet", "--template=", "--initial-branch=main")
        # The run's lock is ours, so this one was left by a crash.
        (self.folder / ".git" / "index.lock").unlink(missing_ok=True)
        if self._git("status", "--porcelain"):
            self._commit("Keep the changes found in the workspace")

    def mirror(self, files: dict[str, str], removed: set[str], message: str) -> None:
        for path in removed:
            with writing(self.folder / path):
                self._inside(path).unlink(missing_ok=True)
        for path, text in files.items():
            target = self._inside(path)
            if not target.is_file() or target.read_bytes() != text.encode():
                write_text(target, text)
        self._commit(message)

    def _commit(self, message: str) -> None:
        self._git("add", "--all")
        self._git("commit", "--quiet", "--allow-empty", "--message", shorten(message, 72))
