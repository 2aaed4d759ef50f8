"""A run that is listed from its journal's two ends is listed as it would be from all of it."""

import shutil
from pathlib import Path

import pytest

from planroom.runs import listing
from tests.runs.saved import SAVED
from tests.support.plans import saved


@pytest.mark.parametrize("folder", sorted(SAVED.glob("format-*/*")), ids=lambda folder: "/".join(folder.parts[-2:]))
def test_the_runs_of_earlier_releases(folder):
    assert listing._from_its_ends(folder) == listing._from_all_of_it(folder)


def test_a_journal_that_stops_at_any_turn_or_in_a_line(planned, monkeypatch):
    monkeypatch.setattr(listing, "_BLOCK_BYTES", 100)
    lines = Path("run/events.jsonl").read_bytes().splitlines(keepends=True)
    Path("cut").mkdir()
    statuses = set()
    for end in (place for place, line in enumerate(lines[4:], 5) if b'"type": "called"' not in line[:60]):
        Path("cut/events.jsonl").write_bytes(b"".join(lines[:end]) + b'{"at": 1, "ty')
        statuses.add((quick := listing._from_its_ends(Path("cut"))).status)
        assert quick == listing._from_all_of_it(Path("cut"))
    assert (statuses, quick.models) == ({"incomplete", "approved"}, ("scripted:8b",))


def test_an_edit_shows_at_once_also_after_a_task_was_marked(plan, planroom):
    run = saved(plan, Path("run"))
    planroom("mark", "run", "T001", "done")
    assert listing._from_its_ends(run).status == listing.summary_of(run).status == "approved"
    (run / "spec.py").write_text(plan.spec.replace("best", "last"))
    assert listing.summary_of(run).status == "needs_attention"
    shutil.rmtree(run)
    assert listing.summary_of(run).status == "unreadable"
