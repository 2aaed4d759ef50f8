"""Finds run folders."""

import os
import re
from pathlib import Path

from planroom.console import say
from planroom.errors import UsageError
from planroom.runs.events import RunKind
from planroom.runs.journal import read_start
from planroom.runs.layout import OWN_FILES
from planroom.runs.layout import PLAN_JSON as PLAN_JSON
from planroom.runs.layout import ROOT as ROOT
from planroom.runs.layout import SPEC_PY as SPEC_PY
from planroom.runs.layout import all_runs as all_runs
from planroom.runs.layout import is_run as is_run
from planroom.runs.record import Record
from planroom.runs.user_state import recall, remember
from planroom.text import did_you_mean, shorten

_WORDS_IN_A_FOLDER_NAME = 3


def locate(name: str) -> Path | None:
    """The run that `name` means: a folder, a name under plans/, or a file that the run wrote."""
    path = Path(name)
    candidates = [path, ROOT / name]
    if path.name in OWN_FILES and os.path.isfile(path):
        candidates.append(path.parent)
    return next((folder for folder in candidates if is_run(folder)), None)


def could_be_path(text: str) -> bool:
    """Whether an argument that may be a run or words has the shape of a path, so must not be taken for words."""
    if os.path.lexists(text) or locate(text):
        return True
    parts = re.split(r"[/\\]", text.strip().rstrip("/\\"))
    if len(parts) == 1:
        return text.endswith(("/", "\\"))
    if parts[0] in ("", ".", "..", "~", ROOT.name) or os.path.isdir(parts[0]):
        return True
    if any(part != part.strip() for part in parts):  # as in "add GET /health"
        return False
    return len(parts[0].split()) <= _WORDS_IN_A_FOLDER_NAME and len(parts[-1].split()) == 1


def note_as_latest(record: Record) -> None:
    """The run has been made or changed from the working folder."""
    if record.start.kind != "chat":
        for kind in (record.start.kind, None):
            remember("latest", Path.cwd(), kind, value=str(record.folder))


def kind_of(folder: Path) -> RunKind | None:
    """It is told without the rest of the journal, so that damage to a run of another kind is in nobody's way."""
    if start := read_start(folder):
        return start.kind
    return "plan" if os.path.exists(folder / PLAN_JSON) else None


def _latest(kind: RunKind | None) -> Path:
    wanted = (kind,) if kind else ("plan", "build")
    noted = recall("latest", Path.cwd(), kind)
    if noted and is_run(Path(noted)) and kind_of(Path(noted)) in (*wanted, None):
        return Path(noted)
    for folder in all_runs():
        found = kind_of(folder)
        if found in wanted:
            return folder
        if not found:
            say(f"{folder} cannot be read, and is passed over.")
    raise UsageError(f"There is no {kind or 'run'} in {ROOT}/ yet. Write one with `plan`, or name a run's folder.")


def _named(name: str) -> Path:
    if found := locate(name):
        return found
    if os.path.isfile(name):
        raise UsageError(f"{name} is not a run, but a file, and this command needs a run. `list` shows the runs.")
    hint = did_you_mean(name[-80:], (folder.name for folder in all_runs()))
    raise UsageError(f"{shorten(name, 120) or 'An empty name'} is not a run. `list` shows the runs.{hint}")


def find_run(name: str | None, kind: RunKind | None = None) -> Record:
    """The named run, or the latest one of the kind, which is never a chat. It says which it took."""
    record = Record.read(_latest(kind) if name is None else _named(name))
    found = record.start.kind
    if kind not in (None, found):
        raise UsageError(f"{record.folder} is a {found}, and this command needs a {kind}. `list` shows the runs.")
    say(f"Using the {'latest ' if name is None else ''}{found}: {record.folder}")
    return record
