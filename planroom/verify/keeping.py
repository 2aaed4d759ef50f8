"""Finds a write that a started service keeps only in memory. A restart is slow, so its files are looked at first."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from planroom.spec.contract import Case, Contract, Step


@dataclass
class Watch:
    """A scenario's last write, which the rest of it reads back."""

    operation: str
    place: int
    files: str = ""  # their digest, just before it


def digest_of(folder: Path) -> str:
    found = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        with suppress(OSError):  # a journal may be gone by now
            if path.is_file():
                with path.open("rb") as file:
                    found.update(hashlib.file_digest(file, "sha256").digest())
    return found.hexdigest()


def _only_looks(contract: Contract, step: Step) -> bool:
    operation = contract.operation(step.call)
    is_a_read = operation and operation.effect in ("read", "list")
    return step.do == "assert" or (step.do == "call" and bool(is_a_read or step.error))


def watch_for(contract: Contract, case: Case, watched: set[str]) -> Watch | None:
    """Once for each operation, in a standard scenario that is about it."""
    writes = [place for place, step in enumerate(case.steps) if not _only_looks(contract, step)]
    if not case.origin or not writes:
        return None
    write, *rest = case.steps[writes[-1] :]
    is_new = write.do == "call" and not write.setup and write.call not in watched
    is_read_back = any(each.call and each.call != write.call for each in rest)
    operation = contract.operation(write.call)
    return Watch(write.call, writes[-1]) if is_new and is_read_back and operation and operation.changes_data else None
