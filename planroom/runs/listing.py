"""One line of facts for each run, whatever state its folder is in.

A journal holds every prompt, so only its two ends are read. A run with an edit, or with odd lines there, is read whole.
"""

import json
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from planroom.errors import PlanroomError
from planroom.runs.layout import JOURNAL, PLAN_JSON, SPEC_PY, digest, is_being_written

_BLOCK_BYTES, _OPENING_LINES = 16_384, 4
_PLAN_STATUSES = ("approved", "needs_attention", "incomplete")
_KNOWN_FORMATS = (1, 2, 3)
_EDITABLE = (PLAN_JSON, SPEC_PY)
Entry = dict[str, Any]


@dataclass(frozen=True)
class Summary:
    kind: str
    status: str
    updated: str
    idea: str
    running: bool = False
    models: tuple[str, ...] = ()  # those that it began with
    forked_from: str = ""


def _summary(opening: list[Entry], status: str, at: float) -> Summary:
    start = opening[0]
    models = next((entry["models"].values() for entry in opening if entry["type"] == "connected"), ())
    return Summary(
        start["kind"],
        status,
        time.strftime("%Y-%m-%d %H:%M", time.localtime(at)),
        start["idea"],
        models=tuple(dict.fromkeys(map(str, models))),
        forked_from=str(start["options"].get("forked_from", "")),
    )


def _lines_backwards(file: BinaryIO) -> Iterator[bytes]:
    """The first is whatever follows the last newline."""
    end, rest = file.seek(0, os.SEEK_END), b""
    while end:
        start = file.seek(max(end - max(_BLOCK_BYTES, len(rest)), 0))
        rest, *lines = (file.read(end - start) + rest).split(b"\n")
        yield from reversed(lines)
        end = start
    yield rest


def _standing(kind: str, lines: Iterator[bytes]) -> tuple[str, dict[str, str]]:
    """The status, and the hashes of the files as they were last written."""
    status, hashes = "", dict[str, str]()
    for entry in (json.loads(line) for line in lines if b'"type": "called"' not in line[:60]):
        if entry["type"] == "wrote":
            hashes = entry["hashes"] | hashes
        elif entry["type"] == "ended":
            status = status or entry["status"]
        elif entry["type"] == "turn":
            status = status or (entry["patch"]["fields"].get("status", "") if kind == "plan" else "incomplete")
        if status and (kind != "plan" or PLAN_JSON in hashes):
            break
    return status or "incomplete", hashes


def _from_its_ends(folder: Path) -> Summary | None:
    with (folder / JOURNAL).open("rb") as file:
        opening = [json.loads(line) for line in islice(file, _OPENING_LINES)]
        start, lines = opening[0], [*islice(_lines_backwards(file), 1, 2)]
        status, hashes = _standing(start["kind"], islice(_lines_backwards(file), 1, None))
    last, files = json.loads(lines[0]), [folder / name for name in _EDITABLE if start["kind"] == "plan"]
    is_usual = start["format"] in _KNOWN_FORMATS and last["at"] >= 0 and isinstance(start["idea"], str)
    if not is_usual or not isinstance(status, str) or (files and status not in _PLAN_STATUSES):
        return None
    if any(path.is_file() and digest(path.read_bytes()) != hashes.get(path.name) for path in files):
        return None
    return _summary(opening, status, last["at"])


def _from_all_of_it(folder: Path) -> Summary:
    from planroom.runs.edits import current_status  # these take longer to import than 500 runs take to list
    from planroom.runs.record import Record

    try:
        record = Record.read(folder)
        opening = [event.model_dump() for event in record.events[:_OPENING_LINES]]
        return _summary(opening, current_status(record), record.events[-1].at)
    except PlanroomError as error:
        return Summary("?", "unreadable", "", str(error))


@lru_cache(maxsize=8192)
def _read(folder: Path, version: object) -> Summary:
    """`version` changes with the files, so that a page that asks every few seconds reads only what is new."""
    try:
        return _from_its_ends(folder) or _from_all_of_it(folder)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        return _from_all_of_it(folder)  # which names the fault


def _version(path: str) -> tuple[int, ...]:
    try:
        facts = os.stat(path)
    except OSError:
        return ()
    return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


def summary_of(folder: Path) -> Summary:
    summary = _read(folder, tuple(_version(os.path.join(folder, name)) for name in (JOURNAL, *_EDITABLE)))
    return replace(summary, running=True) if summary.status == "incomplete" and is_being_written(folder) else summary
