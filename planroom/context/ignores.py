"""Tells which files the user keeps out of version control."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from pathspec import GitIgnoreSpec

from planroom.errors import UsageError
from planroom.files import decode_input, read_bytes
from planroom.text import shorten

_MOST_RULE_BYTES = 200_000
_GIT_SECONDS = 20


def relative(path: str, folder: str) -> str:
    """pathlib would take seconds over a large project."""
    return path.removeprefix(folder).lstrip(os.sep).replace(os.sep, "/")


def patterns(lines: Iterable[str]) -> GitIgnoreSpec:
    valid = []
    for line in lines:
        try:
            GitIgnoreSpec.from_lines([line])
            valid.append(line)
        except (ValueError, re.error):  # git passes over a bad pattern too
            continue
    return GitIgnoreSpec.from_lines(valid)


@dataclass
class _Rules:
    folder: str
    text: str
    applied_in: str  # the repository whose git applies them too, if there is one

    @cached_property
    def spec(self) -> GitIgnoreSpec:
        return patterns(self.text.splitlines())


def _read_rules(folder: str, name: str, repository: str) -> _Rules | None:
    """Rules that cannot be read are an error: without them, what the user keeps private would be sent."""
    if not os.path.exists(f"{folder}/{name}") or (path := Path(folder, name)).is_dir():
        return None
    if not path.is_file():
        raise UsageError(f"{path} is a device or a pipe, not a list of files to ignore. Remove it.")
    data = read_bytes(path, _MOST_RULE_BYTES)
    text = decode_input(data, str(path), _MOST_RULE_BYTES)
    # Git follows no link, and reads no UTF-16.
    is_plain = not path.is_symlink() and text.encode() == data.replace(b"\r\n", b"\n")
    return _Rules(folder, text, repository if is_plain else "")


@dataclass(frozen=True)
class Ignores:
    """The rules that hold in a folder. We read these ourselves, since a project need not be a repository."""

    repository: str = ""
    rules: tuple[_Rules, ...] = ()

    @classmethod
    def above(cls, folder: Path) -> Self:
        chain = [folder, *folder.parents]
        top = next((place for place, each in enumerate(chain) if os.path.exists(each / ".git")), 0)
        ignores = cls()
        for each in reversed(chain[1 : top + 1]):
            ignores = ignores.entering(str(each))
        return ignores

    def entering(self, folder: str) -> Self:
        repository, sources = self.repository, [".gitignore"]
        if os.path.exists(os.path.join(folder, ".git")):
            repository, sources = folder, [".git/info/exclude", ".gitignore"]
        added = [rules for source in sources if (rules := _read_rules(folder, source, repository))]
        return type(self)(repository, (*self.rules, *added))

    def match(self, path: str, is_folder: bool, *, passed_by_git: bool) -> bool:
        """Matching is slow, so it is left out where git has applied the very same rules."""
        if passed_by_git and all(rules.applied_in == self.repository for rules in self.rules):
            return False
        ending = "/" if is_folder else ""
        for rules in reversed(self.rules):
            verdict = rules.spec.check_file(relative(path, rules.folder) + ending).include
            if verdict is not None:
                return verdict
        return False


def ignored_by_git(repository: str, paths: Sequence[str]) -> set[str] | None:
    """Only git knows where the user's global ignore file is. None if there is no git, or no working repository."""
    git = shutil.which("git")
    if not git:
        return None
    # The repository may be a stranger's. With --no-index git opens neither the index nor any object, and so starts
    # none of the monitors, filters or fetches that its configuration names.
    command = [git, "-C", repository, "--work-tree=.", "--no-pager", "-c", "core.fsmonitor="]
    command += ["check-ignore", "--no-index", "--stdin", "-z"]
    # GIT_DIR and its kin, which are set inside a hook, would point git at another repository.
    variables = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith("GIT_CONFIG_")}
    # After "./", a name that starts with a colon is no pathspec magic.
    names = {os.fsencode(f"./{relative(path, repository)}"): path for path in paths}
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
    if done.returncode not in (0, 1):
        if re.search("not a git repository|invalid gitfile", complaint):
            return None
        raise UsageError(f"git cannot say which files it ignores in {repository}: {shorten(complaint, 400)}")
    return {names[name] for name in done.stdout.split(b"\0") if name}
