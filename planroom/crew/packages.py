"""The workspace's own Python environment, and the third-party packages in it."""

import importlib.metadata
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from planroom.errors import UsageError
from planroom.files import writing
from planroom.plan.language import words
from planroom.scaffold.packages import WELL_KNOWN
from planroom.text import shorten

# pytest and what it needs are copied from our own environment, so that a build needs no download.
_PYTEST_DISTRIBUTIONS = ("pytest", "pluggy", "iniconfig", "packaging", "pygments", "colorama")
# Likewise for a scaffolded library or tool, whose tests need no more.
_PYDANTIC_DISTRIBUTIONS = ("pydantic", "pydantic-core", "annotated-types", "typing-extensions", "typing-inspection")
_NEEDED_FOR_TESTS = {"fastapi": "httpx", "starlette": "httpx"}


def distributions_for(module: str, user_text: str) -> list[str]:
    """What to install for an import; nothing unless it is well known or the user named it.

    Models invent module names, and anyone can publish a package under one.
    """
    if module in WELL_KNOWN:
        return [WELL_KNOWN[module], *filter(None, [_NEEDED_FOR_TESTS.get(module)])]
    said = " ".join(words(user_text))
    name = " ".join(words(module))
    cues = (f"{name} library", f"{name} package", f"pip install {name}")
    return (
        [name.replace(" ", "-")] if module.isascii() and name and any(f" {cue} " in f" {said} " for cue in cues) else []
    )


class Environment:
    def __init__(self, workspace: Path) -> None:
        self.folder = workspace / ".venv"
        paths = sysconfig.get_paths("venv", vars={"base": str(self.folder), "platbase": str(self.folder)})
        self._packages = Path(paths["purelib"])
        self.python = Path(paths["scripts"]) / ("python.exe" if sys.platform == "win32" else "python")

    def has(self, module: str) -> bool:
        return (self._packages / module).is_dir() or (self._packages / f"{module}.py").is_file()

    def create(self, *, with_pydantic: bool = False) -> bool:
        """Whether it had to be made."""
        finished = self.folder / ".complete"
        if finished.exists():
            return False
        with writing(self.folder):
            self._empty()
            venv.create(self.folder, symlinks=sys.platform != "win32")
            if sys.platform != "win32":  # the sandbox shows the interpreter, but not the links that lead to it
                real = self.python.resolve()
                self.python.unlink()
                self.python.symlink_to(real)
            for name in (*_PYTEST_DISTRIBUTIONS, *_PYDANTIC_DISTRIBUTIONS * with_pydantic):
                self._copy_distribution(name)
            launcher = self.python.with_name("pytest")
            launcher.write_text('#!/bin/sh\nexec "$(dirname "$0")/python" -m pytest "$@"\n')
            launcher.chmod(0o755)
            finished.touch()
        return True

    def _empty(self) -> None:
        """Only what an interrupted `create` left is removed."""
        begun = self.folder / ".begun"
        if begun.exists():
            shutil.rmtree(self.folder)
        if self.folder.is_symlink() or (self.folder.exists() and any(self.folder.iterdir())):
            raise UsageError(f"The build needs its own {self.folder}, and another is there. Move it away, and resume.")
        self.folder.mkdir(exist_ok=True)
        begun.touch()

    def _copy_distribution(self, name: str) -> None:
        """Copies its metadata too, since pytest reads its plugins' versions from there."""
        for distribution in importlib.metadata.distributions(name=name):
            for file in distribution.files or ():
                if ".." not in file.parts and Path(file.locate()).is_file():
                    target = self._packages / file
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(file.locate(), target)
            return

    def install(self, names: list[str]) -> str:
        """pip's complaint, or "" on success.

        Wheels run no code as they install. Our own interpreter does the work, since the workspace's would run
        whatever an earlier package left for it.
        """
        command = [
            sys.executable,
            "-I",
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-input",
            "--only-binary=:all:",
            "--upgrade",
        ]
        done = subprocess.run(
            [*command, "--target", str(self._packages), "--", *names],
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        # Not pip's own words: they can hold the address of a private index, with its password.
        return "" if not done.returncode else f"pip could not install {shorten(', '.join(names), 200)} as wheels."
