"""Runs git in a workspace."""

import os
import subprocess
from pathlib import Path

from planroom.errors import StorageError
from planroom.text import shorten

AUTHOR = "planroom@localhost"
# Nothing from the user's configuration or the workspace may run: no hooks, filters, signing or monitors.
_OPTIONS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "user.name=Planroom",
    f"user.email={AUTHOR}",
    "gc.auto=0",
)


def git(folder: Path, *arguments: str) -> str:
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    variables |= {
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": str(folder.parent),  # never the repository that the workspace lies in
        "GIT_LITERAL_PATHSPECS": "1",
    }
    command = ["git", *(word for option in _OPTIONS for word in ("-c", option)), *arguments]
    done = subprocess.run(
        command, cwd=folder, env=variables, capture_output=True, encoding="utf-8", errors="replace", check=False
    )
    if done.returncode:
        raise StorageError(f"git failed in {folder}: {shorten(done.stderr, 300)}")
    return done.stdout
