"""What Planroom remembers for this user. It is kept outside the working folder, where no clone can supply it."""

import hashlib
import json
from functools import cache
from pathlib import Path

from platformdirs import user_state_path

from planroom.console import say
from planroom.errors import StorageError
from planroom.files import write_text, writing


def state_folder() -> Path:
    return user_state_path("planroom", appauthor=False)


def _file(key: tuple[object, ...]) -> Path:
    """One file for each key, so that processes need no lock."""
    return state_folder() / "memory" / hashlib.sha256(json.dumps(key, default=str).encode()).hexdigest()[:32]


def recall(*key: object) -> str | None:
    try:
        return str(json.loads(_file(key).read_bytes()))
    except (OSError, ValueError):
        return None


@cache
def _warn_once(folder: Path) -> None:
    say(f"Warning: {folder} cannot be written, so Planroom will not remember your latest run or your answers.")


def remember(*key: object, value: str = "yes") -> None:
    """A home folder that cannot be written stops no command."""
    if recall(*key) == value:
        return
    path = _file(key)
    try:
        with writing(path):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_text(path, json.dumps(value))
    except StorageError:
        _warn_once(state_folder())
