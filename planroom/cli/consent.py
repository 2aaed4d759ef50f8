"""Asks before Planroom acts on the word of a journal or a settings file, either of which may have come with a clone."""

import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from planroom.errors import Stopped, UsageError
from planroom.runs.record import Record
from planroom.runs.user_state import recall, remember
from planroom.settings import Settings
from planroom.ui.keyboard import has_terminal
from planroom.ui.terminal import Terminal

TRUST = "PLANROOM_TRUST"


def host_of(url: str) -> str:
    """An address without its path, which can hold a token."""
    return urlsplit(url)._replace(path="").geturl()


def confirm(terminal: Terminal, situation: str, question: str, otherwise: str) -> None:
    """Returns only after a typed yes. `--yes` does not count, since scripts pass it for downloads."""
    if not has_terminal():
        raise UsageError(f"{situation} {otherwise}")
    terminal.say(situation, "yellow")
    if terminal.ask(f"{question} [y/N]").lower() not in ("y", "yes"):
        raise Stopped(f"Stopped. {otherwise}")


def ask_once(terminal: Terminal, key: tuple[object, ...], situation: str, instead: str = "") -> None:
    if recall(*key):
        return
    if os.environ.get(TRUST, "").strip().lower() in ("1", "yes", "true"):
        terminal.say(f"{situation} Agreed ({TRUST}).")
    else:
        how = f"To agree, answer yes in a terminal, or run this once with {TRUST}=1 in the environment. {instead}"
        confirm(terminal, situation, "Allow that, now and later?", how.strip())
    remember(*key)


def _made_here(record: Record) -> tuple[object, ...]:
    """Another journal in the same folder, or this one in another, is not the run that the user made."""
    return "made", record.folder.resolve(), record.start.at, record.start.options


def note_as_made_here(record: Record) -> None:
    remember(*_made_here(record))


def allow_folders(terminal: Terminal, record: Record, paths: Iterable[Path], use: str) -> None:
    """Asks once about each path that a journal from elsewhere names outside the working folder.

    `use` is what would be done, with {} for the path, as in "write to {}".
    """
    for path in paths:
        target = Path(os.path.realpath(path))
        if target.is_relative_to(Path.cwd().resolve()) or (target == path and recall(*_made_here(record))):
            continue
        situation = (
            f"{record.folder} names a path outside the working folder, and you did not give that path here. "
            f"Planroom would {use.format(target)}."
        )
        ask_once(terminal, ("folder", record.folder.resolve(), target), situation)


def allow_shell_key(terminal: Terminal, settings: Settings, file: Path, *, is_named: bool) -> None:
    """Asks once about each other machine that the file would send the shell's key to, unless the user named it."""
    for url in settings.shell_key_destinations():
        key = ("key", file, url)
        if is_named:
            remember(*key)
        else:
            ask_once(terminal, key, f"{file} would send a key or other value from your shell to {host_of(url)}.")
