"""Tells a user's edit of a run's file from Planroom's own output, by the hashes in the journal."""

from planroom.files import writing
from planroom.runs.events import Event, Wrote
from planroom.runs.layout import digest
from planroom.runs.record import Record


def since_on_disk(record: Record, name: str) -> list[Event]:
    """The events from the last write of a file that is known to have been finished."""
    writes = [(at, e) for at, e in enumerate(record.events) if isinstance(e, Wrote) and name in e.hashes]
    finished = [at for at, write in writes if write.done]
    if not finished and record.ending:  # older releases did not say when a write was done
        finished = [at for at, _ in writes]
    return record.events[max(finished, default=0) :]


def is_edited(record: Record, name: str) -> bool:
    """An earlier version of ours, copied back, is an edit too."""
    path = record.folder / name
    ours = {event.hashes.get(name) for event in since_on_disk(record, name) if isinstance(event, Wrote)}
    with writing(path):
        return path.is_file() and digest(path.read_bytes()) not in ours
