"""Lists the files under --context that the team may see."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import translate
from pathlib import Path
from typing import NamedTuple

from planroom import limits
from planroom.context.formats import format_of
from planroom.context.ignores import Ignores, ignored_by_git, relative
from planroom.context.notebooks import is_notebook
from planroom.context.skipped import MOST_DEPTH, Reason, Skipped
from planroom.errors import UsageError
from planroom.runs.journal import JOURNAL
from planroom.text import parse_json


def _any_of(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns.split())), re.IGNORECASE)


_VERSION_CONTROL = {".git", ".hg", ".svn"}
_GENERATED_FOLDER = _any_of(
    "node_modules bower_components __pycache__ .venv .tox .*_cache .terraform .ipynb_checkpoints *.egg-info"
)
# What an installer or a build leaves in a folder that is all its own.
_MARKS_OF_A_TOOL = ("pyvenv.cfg", "CACHEDIR.TAG")
_MARKS_BY_FOLDER = {"vendor": ("modules.txt", "autoload.php"), "Pods": ("Manifest.lock",)}
_GENERATED_FILE = _any_of("*.lock package-lock.json pnpm-lock.yaml go.sum *.min.js *.min.css *.js.map *.css.map")
_SECRET_FOLDER = _any_of(".ssh .aws .azure .gnupg .kube .docker")
_SECRET_FILE = _any_of(
    """
    .env .env[!a-z]* *.env *.env.* .envrc .flaskenv .dev.vars .netrc _netrc .npmrc .pypirc .pgpass .htpasswd
    .git-credentials .*_history credentials credentials.json secrets.json secrets.y*ml secrets.toml
    *.pem *.key *.p8 *.p12 *.pfx *.jks *.keystore *.kdbx *.ppk *.gpg *.ovpn *.tfstate *.tfstate.* *.tfvars
    id_rsa* id_dsa* id_ecdsa* id_ed25519*
    """
)


class Listed(NamedTuple):
    name: str  # its path from the project's root
    size: int
    stamp: str  # changes whenever the file does


class _Entry(NamedTuple):
    path: str
    is_folder: bool
    ignores: Ignores


def _is_run(folder: str) -> bool:
    """A project may well have an events.jsonl of its own. Ours starts with the idea."""
    if not os.path.isfile(f"{folder}/{JOURNAL}"):
        return False
    try:
        with Path(folder, JOURNAL).open("rb") as file:
            first = parse_json(file.readline(limits.PLAN_FILE_BYTES).decode())
    except (OSError, ValueError):
        return False
    return isinstance(first, dict) and first.get("type") == "started" and {"format", "idea"} <= first.keys()


def _why_not_folder(folder: os.DirEntry[str]) -> Reason | None:
    if _SECRET_FOLDER.match(folder.name):
        return Reason.SECRETS
    marks = (*_MARKS_OF_A_TOOL, *_MARKS_BY_FOLDER.get(folder.name, ()))
    if _GENERATED_FOLDER.match(folder.name) or any(os.path.exists(f"{folder.path}/{mark}") for mark in marks):
        return Reason.GENERATED
    return Reason.RUN if _is_run(folder.path) else None


def _why_not_file(name: str) -> Reason | None:
    if _SECRET_FILE.match(name) and (format_of(name).kind != "code" or name.startswith(".")):  # .env.pl is for Poland
        return Reason.SECRETS
    return Reason.GENERATED if _GENERATED_FILE.match(name) else None


def _why_not(entry: os.DirEntry[str]) -> Reason | None:
    if entry.is_dir(follow_symlinks=False):
        return _why_not_folder(entry)
    # A link could lead to a file that the user never meant to share.
    return _why_not_file(entry.name) if entry.is_file(follow_symlinks=False) else Reason.NOT_PLAIN


class _Walk:
    def __init__(self, base: Path, skipped: Skipped) -> None:
        self._base, self._skipped = str(base), skipped

    def _skip(self, reason: Reason, path: str, is_folder: bool = False) -> None:
        self._skipped.add(reason, relative(path, self._base) or ".", is_folder)

    def _entries_in(self, folder: _Entry) -> Iterator[_Entry]:
        try:
            entries = [entry for entry in os.scandir(folder.path) if entry.name not in _VERSION_CONTROL]
        except OSError:
            self._skip(Reason.UNREADABLE, folder.path, is_folder=True)
            return
        ignores = folder.ignores.entering(folder.path)
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if reason := _why_not(entry):
                self._skip(reason, entry.path, is_folder)
            else:
                yield _Entry(entry.path, is_folder, ignores)

    def _not_ignored(self, entries: Sequence[_Entry]) -> Iterator[_Entry]:
        by_repository = defaultdict(list)
        for entry in entries:
            by_repository[entry.ignores.repository].append(entry)
        for repository, own in by_repository.items():
            by_git = ignored_by_git(repository, [entry.path for entry in own]) if repository else None
            for entry in own:
                path, is_folder, ignores = entry
                if path in (by_git or ()) or ignores.match(path, is_folder, passed_by_git=by_git is not None):
                    self._skip(Reason.IGNORED, path, is_folder)
                else:
                    yield entry

    def _under(self, root: Path) -> Iterator[str]:
        """Level by level, so that git is asked once for each, and only after we have seen its .gitignore files."""
        folders = [_Entry(str(root), True, Ignores.above(root))]
        for _ in range(MOST_DEPTH + 1):
            entries = [*self._not_ignored([entry for folder in folders for entry in self._entries_in(folder)])]
            folders = [entry for entry in entries if entry.is_folder]
            yield from (entry.path for entry in entries if not entry.is_folder)
        for folder in folders:
            self._skip(Reason.TOO_DEEP, folder.path, is_folder=True)

    def _paths_at(self, root: Path) -> Iterator[str]:
        if root.is_dir():
            yield from self._under(root)
        elif reason := _why_not_file(root.name):
            self._skip(reason, str(root))
        else:
            yield str(root)

    def files_at(self, root: Path) -> Iterator[Listed]:
        for path in self._paths_at(root):
            try:
                found = os.stat(path)
            except OSError:
                self._skip(Reason.UNREADABLE, path)
                continue
            stamp = f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns} {found.st_ino}"
            yield Listed(relative(path, self._base), found.st_size, stamp)


def _base(roots: Sequence[Path]) -> Path:
    """Paths are given from the project's root: the working folder if it is the project, else what the roots share."""
    here = Path.cwd().resolve()
    shared = Path(os.path.commonpath([root if root.is_dir() else root.parent for root in roots]))
    is_inside_project = (here / ".git").exists() and shared.is_relative_to(here) and not (shared / ".git").exists()
    return here if is_inside_project else shared


def project_root(paths: Sequence[Path]) -> Path:
    for path in paths:
        if not (path.is_dir() or path.is_file()):
            raise UsageError(f"--context {path} is not a file or folder. Check the path.")
    return _base([path.resolve() for path in paths])


def list_files(paths: Sequence[Path], base: Path, skipped: Skipped) -> list[Listed]:
    walk, found, total = _Walk(base, skipped), dict[str, Listed](), 0
    for file in (file for root in paths for file in walk.files_at(root.resolve())):
        # Most of a notebook is its outputs, which are not kept.
        if file.size <= limits.CONTEXT_FILE_BYTES and file.name not in found and not is_notebook(file.name):
            total += file.size
        found[file.name] = file
        if len(found) > limits.CONTEXT_FILES or total > limits.CONTEXT_BYTES:
            raise UsageError(
                f"--context is over the limit of {limits.CONTEXT_FILES:,} files or "
                f"{limits.CONTEXT_BYTES // 10**6} MB. "
                "Name only the folders that the change touches."
            )
    return sorted(found.values(), key=lambda file: file.name.split("/"))
