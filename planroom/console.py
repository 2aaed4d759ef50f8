"""What any layer may tell the user: a line on stderr, and a command to type."""

import sys
from contextvars import ContextVar
from pathlib import Path

from planroom.text import as_argument, clean

# The settings file in force, unless it is .env. A command without it could reach another server.
ENV_FILE: ContextVar[Path | None] = ContextVar("env_file", default=None)


def say(text: str) -> None:
    print(clean(text), file=sys.stderr)


def command_line(*words: object) -> str:
    """A command of ours, as the user would type it."""
    if env_file := ENV_FILE.get():
        words = (*words, "--env-file", env_file)
    return " ".join(["planroom" if "_app" in sys.argv[0] else "python main.py", *(as_argument(str(w)) for w in words)])
