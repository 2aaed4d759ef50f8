"""Runs that earlier releases saved. The fixtures are never written again."""

import json
import shutil
from pathlib import Path

import pytest

from planroom.cli.parser import EXPORT_FORMATS
from planroom.runs.events import Called, Turn
from tests.support.command import ROOT, record

SAVED = ROOT / "tests/runs"


def holds(now, saved):
    """Whether everything that was saved is still there. Keys may have been added."""
    if isinstance(saved, dict):
        return all(key in now and holds(now[key], value) for key, value in saved.items() if key != "format")
    if isinstance(saved, list):
        return len(now) == len(saved) and all(map(holds, now, saved))
    return now == saved


@pytest.mark.parametrize("folder", ["format-1/plan", "format-2/plan"])
def test_a_saved_plan_opens_whole_and_can_be_worked_on(queue, planroom, folder):
    shutil.copytree(SAVED / folder, "run")
    shown = planroom("show", "run", "--json").json
    assert holds(shown["plan"], json.loads(Path("run/plan.json").read_text()))
    assert (shown["status"], planroom("check", "run").code, planroom("resume", "run").code) == ("approved", 0, 0)
    assert [planroom("export", "run", "--to", to).code for to in EXPORT_FORMATS] == [0] * len(EXPORT_FORMATS)
    assert planroom("revise", "run", "use MySQL").code == 0
    assert planroom("rewind", "run", "2").code == 0


def test_a_feature_added_to_a_format_1_plan_is_typed_and_the_rest_stays(queue, planroom):
    shutil.copytree(SAVED / "format-1/plan", "run")
    before = record().plan
    assert planroom("revise", "run", "add CRUD for chores").code == 0
    after = record().plan
    assert after.with_effect("create").signature() == "POST /tasks"
    assert [key for key, item in before.by_id().items() if after.by_id().get(key) != item] == []
    assert planroom("export", "run", "--to", "openapi").code == 0


def test_a_format_1_run_that_was_cut_anywhere_resumes_and_keeps_what_it_had(queue, planroom):
    lines = (SAVED / "format-1/plan/events.jsonl").read_bytes().splitlines(keepends=True)
    for kept, event in enumerate(record(SAVED / "format-1/plan").events, 1):
        if isinstance(event, Turn) or (isinstance(event, Called) and kept % 3 == 0):
            folder = Path(f"cut-{kept}")
            folder.mkdir()
            (folder / "events.jsonl").write_bytes(b"".join(lines[:kept]))
            before = record(folder).plan
            assert planroom("resume", folder).code == 0, kept
            after = record(folder).plan
            assert before.by_id().keys() <= after.by_id().keys()
            assert all(requirement in after.requirements for requirement in before.requirements)


@pytest.mark.parametrize(("kind", "status"), [("build", "passing"), ("chat", "done")])
def test_a_saved_format_1_build_or_chat_opens_whole(planroom, kind, status):
    shutil.copytree(SAVED / "format-1" / kind, "run")
    assert planroom("show", "run", "--json").json["status"] == status
    if kind == "build":
        assert planroom("resume", "run", "--json").json["tasks"] == {"T001": "passing"}
