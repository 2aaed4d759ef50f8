"""Errors that say whose fault it is. Each message names the cause and the fix."""

from enum import IntEnum
from pathlib import Path


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    USAGE = 2
    FINDINGS = 3
    INTERRUPTED = 130


class PlanroomError(Exception):
    exit_code = Exit.FAILED


class UsageError(PlanroomError):
    """A bad command, setting or input file."""

    exit_code = Exit.USAGE


class ServerError(PlanroomError):
    """The model server failed or cannot be reached."""


class ModelError(PlanroomError):
    """The model gave no usable reply."""


class StorageError(PlanroomError):
    """A file could not be written."""


class Stopped(PlanroomError):
    """The user chose to stop at a prompt."""

    exit_code = Exit.INTERRUPTED


class Unfinished(Exception):
    """Raised from whatever stopped a run that can be resumed."""

    def __init__(self, folder: Path, cause: BaseException) -> None:
        super().__init__(folder, cause)
        self.folder, self.cause = folder, cause


def expected(error: BaseException | None) -> BaseException | None:
    """What to report, or None for a bug. A Ctrl-C that lands in an import can come out as another error."""
    if isinstance(error, PlanroomError | OSError):
        return error
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error
