"""What a user does to a run's files is neither lost nor a traceback."""

import json
import shutil
from pathlib import Path

import pytest

from planroom.errors import StorageError
from planroom.outputs import publish
from planroom.runs.run import Run
from tests.support.command import ROOT, edit_plan, record
from tests.support.plans import saved
from tests.support.replies import EDITS, edits

JOURNAL = Path("run/events.jsonl")


@pytest.fixture
def server(queue):
    return queue


def features():
    return [requirement.id for requirement in record().plan.functional()]


def retitle():
    edit_plan(lambda data: data.update(title="Mine"))


@pytest.mark.parametrize("release", ["this", "older"])
def test_an_earlier_version_copied_back_is_an_edit(planned, planroom, release):
    for _ in range(2):
        assert planroom("revise", "run", "--drop", "FR-003").code == 0
        if release == "older":
            lines = JOURNAL.read_text().splitlines(keepends=True)
            JOURNAL.write_text("".join(line for line in lines if not json.loads(line).get("done")))
        shutil.copy("run/versions/plan-1.json", "run/plan.json")
        assert "FR-003" in planroom("show", "run").out
        assert (planroom("resume", "run").code, features()) == (0, ["FR-001", "FR-002", "FR-003"])


def test_an_undone_version_copied_back_is_an_edit(planned, planroom):
    planroom("revise", "run", "add reminders")
    planroom("revise", "run", "--undo")
    shutil.copy("run/versions/plan-2.json", "run/plan.json")
    assert (planroom("revise", "run").code, features()[-1]) == (0, "FR-004")


def test_a_file_that_a_crash_left_behind_is_no_edit(planned, planroom, monkeypatch):
    def full_disk(path, text):
        raise StorageError("Full.")

    with monkeypatch.context() as patch:
        patch.setattr(publish, "write_text", full_disk)
        assert planroom("revise", "run", "--drop", "FR-003").code == 1
    assert (planroom("resume", "run").code, features()) == (0, ["FR-001", "FR-002"])
    assert list(Path("run").glob("*edited*")) == []


def test_undo_leaves_an_edit_that_was_made_before_the_last_change(planned, planroom):
    def now():
        plan = record().plan
        return plan.title, "PostgreSQL" in [technology.name for technology in plan.stack], plan.status

    retitle()
    planroom("revise", "run", "use PostgreSQL")
    assert now() == ("Mine", True, "approved")
    planroom("revise", "run", "--undo")
    assert now() == ("Mine", False, "needs_attention")
    planroom("revise", "run")
    assert now() == ("Mine", False, "approved")
    planroom("revise", "run", "--undo")
    assert now() == ("Tasker", False, "approved")


def test_an_undo_in_words_does_not_drop_a_waiting_edit(planned, planroom):
    planroom("revise", "run", "--drop", "FR-003")
    retitle()
    planned.on(EDITS, edits({"do": "undo"}))
    assert "Adopt them first" in planroom("revise", "run", "take that back").err
    assert json.loads(Path("run/plan.json").read_text())["title"] == "Mine"


def test_rewind_names_what_it_leaves_out(planned, planroom):
    assert "leaves out" not in planroom("rewind", "run", "5").err
    retitle()
    assert "leaves out your edits to run/plan.json" in planroom("rewind", "run", "5").err
    planroom("revise", "run", "use PostgreSQL")
    Path("run/plan.json").write_text("{")
    result = planroom("rewind", "run", "5")
    assert result.code == 0
    assert "your edit in turn 7; your request in turn 8 (use PostgreSQL); your edits to" in result.err


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_a_report_in_any_encoding_is_shown(planroom, encoding):
    shutil.copytree(ROOT / "tests/runs/format-1/build", "run")
    text = "# A café menu\n\n- Guests can see today’s dishes and prices\n"
    Path("run/report.md").write_bytes(text.encode(encoding))
    assert planroom("show", "run")[:2] == (0, text)


def test_a_spec_nested_too_deep_is_refused(planned, planroom):
    spec = Path("run/spec.py")
    spec.write_text(spec.read_text().replace("title: str", f"title: {'list[' * 3000}int{']' * 3000}"))
    for command in (("check",), ("show",), ("revise",), ("export", "--to", "openapi")):
        result = planroom(*command, "run")
        assert (result.code, "nested deeper than the limit" in result.err) == (2, True)


def test_a_preview_is_no_edit_and_is_replaced(plan, planroom):
    with Run.open(saved(plan, Path("run"))) as run:
        publish.preview(run, plan.model_copy(update={"title": "Early"}), print)
        assert ["Early" in Path("run", name).read_text() for name in ("plan.md", "plan.html")] == [True, True]
        assert json.loads(Path("run/plan.json").read_text())["title"] == run.plan.title == "Notekeeper"
    assert planroom("resume", "run").code == 0
    assert ("Early" in Path("run/plan.md").read_text(), list(Path("run").glob("*edited*"))) == (False, [])
