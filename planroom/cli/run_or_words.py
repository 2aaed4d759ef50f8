"""Tells a run's name from the user's words, for the commands that take either or both."""

from planroom.console import command_line
from planroom.errors import UsageError
from planroom.runs.folders import could_be_path, locate
from planroom.text import shorten

_COMMANDS = {"change": "revise", "question": "chat"}


def run_and_words(name: str | None, words: str | None, what: str) -> tuple[str | None, str | None]:
    """A lone argument of several words is the `what`, unless it may be the path of a run that is not there."""
    if words is not None and not words.strip():
        raise UsageError(f"The {what} is empty. Say what you want, or leave the argument out.")
    if not name or words is not None or locate(name):
        return name, words
    if what == "question" and name.endswith(("?", "？")):
        return None, name
    if " " not in name.strip():
        return name, None
    if could_be_path(name):
        raise UsageError(
            f"{shorten(name, 120)} is not a run. `list` shows the runs. If it is your {what}, name the run "
            f"before it: {command_line(_COMMANDS[what], 'RUN', name)}"
        )
    return None, name
