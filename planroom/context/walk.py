"""Lists the files under --context that the team may read."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from planroom import limits
from planroom.errors import UsageError
from planroom.files import decode

_NEVER = GitIgnoreSpec.from_lines(
    """
    .git .hg .svn node_modules __pycache__ .venv .tox .mypy_cache .pytest_cache .ruff_cache
    .ssh .aws .gnupg .kube .docker
    .env .env.* *.env .envrc .netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials credentials credentials.json
    secrets.json secrets.y*ml secrets.toml *.pem *.key *.p12 *.pfx *.jks *.keystore *.kdbx *.ppk *.tfstate *.tfvars
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *.lock package-lock.json *.min.js
    """.split()
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY|\"private_key\"\s*:")
_SECRET = re.compile(
    r"\b(?:sk-[\w-]{16,}|[sr]k_live_\w{16,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|hf_\w{30,}|AKIA[A-Z0-9]{16}"
    r"|xox[abprs]-[\w-]{10,}|AIza[\w-]{30,})"
    r"|(?<=://)[^\s/:@]{1,64}:[^\s/@]{1,128}(?=@)"
)
_SECRET_VALUE = re.compile(
    r"""(?i)((?:key|secret|token|passw(?:or)?d)["']?\s{0,4}[:=]\s{0,4})(?:(["'])[^\s"']{8,200}\2|(?=[\w+/=-]*\d)[\w+/=-]{8,200}(?=\s|$))"""
)
Rules = list[tuple[Path, GitIgnoreSpec]]


def hide_secrets(text: str) -> str:
    return _SECRET_VALUE.sub(r'\1"(hidden)"', _SECRET.sub("(hidden)", text))


def _rules(folder: Path, name: str = ".gitignore") -> Rules:
    try:
        lines = (decode((folder / name).read_bytes()) or "").splitlines()
    except OSError:
        return []
    valid = []
    for line in lines:
        try:
            GitIgnoreSpec.from_lines([line])
            valid.append(line)
        except (ValueError, re.error):  # git passes over a bad pattern too
            continue
    return [(folder, GitIgnoreSpec.from_lines(valid))]


def _inherited_rules(folder: Path) -> Rules:
    """The rules of the repository that a folder is in."""
    chain = [folder, *folder.parents]
    top = next((place for place, each in enumerate(chain) if (each / ".git").exists()), 0)
    return _rules(chain[top], ".git/info/exclude") + [
        rule for each in reversed(chain[1 : top + 1]) for rule in _rules(each)
    ]


def _ignored(path: Path, is_folder: bool, rules: Rules) -> bool:
    ending = "/" if is_folder else ""
    if _NEVER.match_file(path.name.lower() + ending):
        return True
    verdicts = (spec.check_file(path.relative_to(base).as_posix() + ending).include for base, spec in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _walk(folder: Path, rules: Rules) -> Iterator[Path]:
    rules = rules + _rules(folder)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        # Links are passed over: one could lead to a file that the user never meant to share.
        if (is_folder or entry.is_file(follow_symlinks=False)) and not _ignored(Path(entry.path), is_folder, rules):
            if not is_folder:
                yield Path(entry.path)
            elif not os.path.exists(f"{entry.path}/pyvenv.cfg") and not os.path.exists(f"{entry.path}/events.jsonl"):
                yield from _walk(Path(entry.path), rules)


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


def _files_at(root: Path) -> Iterator[Path]:
    if root.is_dir():
        yield from _walk(root, _inherited_rules(root))
    elif not _ignored(root, False, []):
        yield root


def read_tree(paths: Sequence[Path], base: Path) -> dict[str, str]:
    """The text of each readable file, by its path from `base`. A very large file is listed with no text."""
    found: dict[Path, int] = {}
    total = 0
    for root in (path.resolve() for path in paths):
        for path in _files_at(root):
            size = found[path] = path.stat().st_size
            if size <= limits.CONTEXT_FILE_BYTES:
                total += size
            if len(found) > limits.CONTEXT_FILES or total > limits.CONTEXT_BYTES:
                raise UsageError(
                    f"--context is over the limit of {limits.CONTEXT_FILES:,} files or "
                    f"{limits.CONTEXT_BYTES // 10**6} MB. "
                    "Name only the folders that the change touches."
                )
    texts = {}
    for path, size in found.items():
        try:
            with path.open("rb") as file:
                text = decode(file.read(size if size <= limits.CONTEXT_FILE_BYTES else 4096))
        except OSError:
            continue
        if text is not None and not _PRIVATE_KEY.search(text):
            texts[path.relative_to(base).as_posix()] = text if size <= limits.CONTEXT_FILE_BYTES else ""
    if not texts:
        raise UsageError(
            "--context holds no text that may be read. Ignored files, binaries, .env files and keys are skipped."
        )
    return texts
