"""Tells which files the user keeps out of version control."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pathspec import GitIgnoreSpec

from planroom.errors import UsageError
from planroom.files import read_text
from planroom.text import shorten

_MOST_RULE_BYTES = 200_000
_GIT_SECONDS = 20


def _read_rules(path: Path) -> GitIgnoreSpec | None:
    """Rules that cannot be read are an error: without them, what the user keeps private would be sent."""
    if not os.path.exists(path) or path.is_dir():
        return None
    if not path.is_file():
        raise UsageError(f"{path} is a device or a pipe, not a list of files to ignore. Remove it.")
    valid = []
    for line in read_text(path, _MOST_RULE_BYTES).splitlines():
        try:
            GitIgnoreSpec.from_lines([line])
            valid.append(line)
        except (ValueError, re.error):  # git passes over a bad pattern too
            continue
    return GitIgnoreSpec.from_lines(valid)


@dataclass(frozen=True)
class Ignores:
    """The rules that hold in a folder. We read these ourselves, since a project need not be a repository."""

    repository: Path | None = None
    rules: tuple[tuple[Path, GitIgnoreSpec], ...] = ()

    @classmethod
    def above(cls, folder: Path) -> Self:
        chain = [folder, *folder.parents]
        top = next((place for place, each in enumerate(chain) if os.path.exists(each / ".git")), 0)
        ignores = cls()
        for each in reversed(chain[1 : top + 1]):
            ignores = ignores.entering(each)
        return ignores

    def entering(self, folder: Path) -> Self:
        repository, sources = self.repository, [".gitignore"]
        if os.path.exists(folder / ".git"):
            repository, sources = folder, [".git/info/exclude", ".gitignore"]
        added = [(folder, spec) for source in sources if (spec := _read_rules(folder / source))]
        return type(self)(repository, (*self.rules, *added))

    def match(self, path: Path, is_folder: bool) -> bool:
        ending = "/" if is_folder else ""
        for base, spec in reversed(self.rules):
            verdict = spec.check_file(path.relative_to(base).as_posix() + ending).include
            if verdict is not None:
                return verdict
        return False


def ignored_by_git(repository: Path, paths: Sequence[Path]) -> set[Path]:
    """Only git knows where the user's global ignore file is."""
    git = shutil.which("git")
    if not git:
        return set()
    # The repository may be a stranger's. With --no-index git opens neither the index nor any object, and so starts
    # none of the monitors, filters or fetches that its configuration names.
    command = [git, "-C", str(repository), "--work-tree=.", "--no-pager", "-c", "core.fsmonitor="]
    command += ["check-ignore", "--no-index", "--stdin", "-z"]
    # GIT_DIR and its kin, which are set inside a hook, would point git at another repository.
    variables = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith("GIT_CONFIG_")}
    # After "./", a name that starts with a colon is no pathspec magic.
    names = {os.fsencode(f"./{path.relative_to(repository).as_posix()}"): path for path in paths}
    try:
        done = subprocess.run(
            command,
            input=b"\0".join(names) + b"\0",
            env=variables | {"LC_ALL": "C"},
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise UsageError(
            f"git did not say within {_GIT_SECONDS} s which files it ignores in {repository}. "
            "Check that `git status` works there."
        ) from None
    complaint = done.stderr.decode(errors="replace")
    if done.returncode not in (0, 1) and not re.search("not a git repository|invalid gitfile", complaint):
        raise UsageError(f"git cannot say which files it ignores in {repository}: {shorten(complaint, 400)}")
    return {names[name] for name in done.stdout.split(b"\0") if name}
