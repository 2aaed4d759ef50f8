"""One line of facts for each run, whatever state its folder is in."""

import time
from dataclasses import dataclass
from pathlib import Path

from planroom.errors import PlanroomError
from planroom.runs.edits import current_status
from planroom.runs.journal import is_being_written
from planroom.runs.record import Record


@dataclass(frozen=True)
class Summary:
    kind: str
    status: str
    updated: str
    idea: str
    running: bool = False


def summary_of(folder: Path) -> Summary:
    try:
        record = Record.read(folder)
        updated = time.strftime("%Y-%m-%d %H:%M", time.localtime(record.events[-1].at))
        is_running = record.status == "incomplete" and is_being_written(folder)
        return Summary(record.start.kind, current_status(record), updated, record.start.idea, is_running)
    except PlanroomError as error:
        return Summary("?", "unreadable", "", str(error))
