"""Lists and reads the files under --context that the team may see."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import translate
from pathlib import Path

from planroom import limits
from planroom.context.formats import format_of
from planroom.context.ignores import Ignores, ignored_by_git
from planroom.context.notebooks import as_script
from planroom.context.skipped import MOST_DEPTH, Reason, Skipped
from planroom.errors import UsageError
from planroom.files import decode
from planroom.runs.journal import JOURNAL
from planroom.text import parse_json


def _any_of(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns.split())), re.IGNORECASE)


_VERSION_CONTROL = {".git", ".hg", ".svn"}
_GENERATED_FOLDER = _any_of("node_modules __pycache__ .venv .tox .*_cache .terraform .ipynb_checkpoints")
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
_KEY_FILE_START = re.compile(r"\s*(?:-+ ?BEGIN [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File)")


@dataclass(frozen=True)
class _Entry:
    path: Path
    is_folder: bool
    ignores: Ignores


def _is_run(folder: Path) -> bool:
    """A project may well have an events.jsonl of its own. Ours starts with the idea."""
    if not os.path.isfile(folder / JOURNAL):
        return False
    try:
        with (folder / JOURNAL).open("rb") as file:
            first = parse_json(file.readline(limits.PLAN_FILE_BYTES).decode())
    except (OSError, ValueError):
        return False
    return isinstance(first, dict) and first.get("type") == "started" and {"format", "idea"} <= first.keys()


def _why_not_folder(folder: Path) -> Reason | None:
    if _SECRET_FOLDER.match(folder.name):
        return Reason.SECRETS
    if _GENERATED_FOLDER.match(folder.name) or os.path.exists(folder / "pyvenv.cfg"):
        return Reason.GENERATED
    return Reason.RUN if _is_run(folder) else None


def _why_not_file(file: Path) -> Reason | None:
    is_source = format_of(file.name).kind == "code" and not file.name.startswith(".")  # .env.pl is for Poland
    if _SECRET_FILE.match(file.name) and not is_source:
        return Reason.SECRETS
    return Reason.GENERATED if _GENERATED_FILE.match(file.name) else None


def _why_not(entry: os.DirEntry[str], ignores: Ignores) -> Reason | None:
    path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
    # A link could lead to a file that the user never meant to share.
    if not is_folder and not entry.is_file(follow_symlinks=False):
        return Reason.NOT_PLAIN
    if reason := _why_not_folder(path) if is_folder else _why_not_file(path):
        return reason
    return Reason.IGNORED if ignores.match(path, is_folder) else None


def _entries_in(folder: _Entry, skipped: Skipped) -> Iterator[_Entry]:
    try:
        entries = [entry for entry in os.scandir(folder.path) if entry.name not in _VERSION_CONTROL]
    except OSError:
        skipped.add(Reason.UNREADABLE, folder.path, is_folder=True)
        return
    ignores = folder.ignores.entering(folder.path)
    for entry in entries:
        path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
        if reason := _why_not(entry, ignores):
            skipped.add(reason, path, is_folder)
        else:
            yield _Entry(path, is_folder, ignores)


def _ignored_by_git(entries: Sequence[_Entry]) -> set[Path]:
    by_repository = defaultdict(list)
    for entry in entries:
        if entry.ignores.repository:
            by_repository[entry.ignores.repository].append(entry.path)
    return {path for repository, paths in by_repository.items() for path in ignored_by_git(repository, paths)}


def _walk(root: Path, skipped: Skipped) -> Iterator[Path]:
    """Level by level, so that git is asked once for each, and only after we have seen its .gitignore files."""
    folders = [_Entry(root, True, Ignores.above(root))]
    for _ in range(MOST_DEPTH + 1):
        entries = [entry for folder in folders for entry in _entries_in(folder, skipped)]
        ignored = _ignored_by_git(entries)
        folders = []
        for entry in entries:
            if entry.path in ignored:
                skipped.add(Reason.IGNORED, entry.path, entry.is_folder)
            elif entry.is_folder:
                folders.append(entry)
            else:
                yield entry.path
    for folder in folders:
        skipped.add(Reason.TOO_DEEP, folder.path, is_folder=True)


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


def _files_at(root: Path, skipped: Skipped) -> Iterator[Path]:
    if root.is_dir():
        yield from _walk(root, skipped)
    elif reason := _why_not_file(root):
        skipped.add(reason, root)
    else:
        yield root


def _sizes(paths: Sequence[Path], skipped: Skipped) -> dict[Path, int]:
    sizes: dict[Path, int] = {}
    total = 0
    for path in (file for root in paths for file in _files_at(root.resolve(), skipped)):
        try:
            size = sizes[path] = path.stat().st_size
        except OSError:
            skipped.add(Reason.UNREADABLE, path)
            continue
        if size <= limits.CONTEXT_FILE_BYTES:
            total += size
        if len(sizes) > limits.CONTEXT_FILES or total > limits.CONTEXT_BYTES:
            raise UsageError(
                f"--context is over the limit of {limits.CONTEXT_FILES:,} files or "
                f"{limits.CONTEXT_BYTES // 10**6} MB. "
                "Name only the folders that the change touches."
            )
    return sizes


def _read(path: Path, size: int) -> str | Reason:
    is_large = size > limits.CONTEXT_FILE_BYTES
    try:
        with path.open("rb") as file:
            text = decode(file.read(4096 if is_large else size))
    except OSError:
        return Reason.UNREADABLE
    if text is None:
        return Reason.BINARY
    if _KEY_FILE_START.match(text):
        return Reason.SECRETS
    if is_large:
        return Reason.TOO_LARGE
    if path.suffix.lower() == ".ipynb":
        script = as_script(text)
        return Reason.UNREADABLE if script is None else script
    return text


def read_tree(paths: Sequence[Path], base: Path) -> tuple[dict[str, str], list[str]]:
    """The text of each file, secrets and all, by its path from `base`; and sentences on what was skipped."""
    skipped = Skipped(base)
    texts = {}
    for path, size in sorted(_sizes(paths, skipped).items(), key=lambda item: item[0].parts):
        name, text = path.relative_to(base).as_posix(), _read(path, size)
        if isinstance(text, str):
            texts[name] = text
            continue
        skipped.add(text, path)
        if text is Reason.TOO_LARGE:
            texts[name] = ""
    if not texts:
        advice = "Name a folder of source or documents."
        raise UsageError(" ".join(["--context holds no text that may be read.", *skipped.sentences(), advice]))
    return texts, skipped.sentences()
