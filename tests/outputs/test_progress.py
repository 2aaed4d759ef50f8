"""A task's status: in the journal, on the page, and in the exports."""

import json
import re
from pathlib import Path

import pytest

from planroom.outputs.assignment import Assignment
from planroom.plan.items import Carryover, CodeChange, Task
from planroom.plan.task_needs import declarations_of
from planroom.runs.events import Marked
from planroom.runs.progress import NO_PROGRESS, marking
from planroom.runs.run import Run
from tests.runs.saved import FINISHED, INTERRUPTED, copied
from tests.support.command import record
from tests.support.plans import case_spec, plan_around, saved

CHECKLISTS = {"agents": Path("out/TASKS.md"), "speckit": Path("out/specs/001-notekeeper/tasks.md")}
TASKS = Path("out/.taskmaster/tasks/tasks.json")


@pytest.fixture
def mark(plan, planroom):
    saved(plan, Path("run"))

    def set_all(**statuses):
        for task, status in statuses.items():
            assert planroom("mark", "run", task, status).code == 0

    return set_all


@pytest.fixture
def export(planroom):
    def run(to):
        assert planroom("export", "run", "--to", to, "--out", "out").code == 0

    return run


def boxes(path):
    return re.findall(r"(?m)^- \[(.)\] \**T\d+.*?( \(in progress\))?$", path.read_text())


def test_a_task_has_what_it_needs_and_nothing_of_another(plan):
    first, second = (Assignment.of(plan, NO_PROGRESS, task) for task in plan.tasks)
    own = ["save a note", "Backup format", "app/store.py", "class Tag", "POST /notes", "def save(n)", "ST-001-1"]
    other = ["search by keyword", "A trigger updates", "app/finder.py", "def search", "def test_a_note", "half-way"]
    for shown in (Assignment.markdown, lambda each: json.dumps(each.data())):
        assert [words for words in own + other if words in shown(first)] == own
        assert [words for words in own + other if words in shown(second)] == other
    assert ("class Note" in second.markdown(), second.data()["waits_for"]) == (True, ["T001"])


def test_a_task_has_its_own_changes_to_existing_code_and_is_revised_with_them(plan):
    before = [marking(plan, task, "done").digest for task in plan.tasks]
    plan.add(CodeChange, path="app/finder.py", symbol="rank", how="It weighs the title.")
    plan.add(Carryover, topic="stays", text="Old links work.")
    for shown in (Assignment.markdown, lambda each: json.dumps(each.data())):
        texts = [shown(Assignment.of(plan, NO_PROGRESS, task)) for task in plan.tasks]
        assert [("weighs the title" in text, "Old links" in text) for text in texts] == [(False, True), (True, True)]
    assert [marking(plan, task, "done").digest in before for task in plan.tasks] == [True, False]


@pytest.mark.parametrize("name", ["gym", "feeds", "envdiff"])
def test_every_declaration_reaches_some_task(name):
    plan = plan_around(case_spec(name))
    given = {text for task in plan.tasks for text in declarations_of(plan, task)}
    wanted = {each.declaration for each in (*plan.contract.entities, *plan.contract.endpoints)}
    assert [piece.name for piece in plan.compilation.pieces if piece.name in wanted and piece.text not in given] == []


def test_setting_up_gets_the_tables_and_the_accounts_task_is_told_of_the_grant_command():
    plan = plan_around(case_spec("gym") + "\n\nclass Unused(Refusal):\n    status = 429\n")
    plan.tasks.insert(0, Task(id="T100", title="Set up", requirements=["FR-001"]))
    texts = [Assignment.of(plan, NO_PROGRESS, task).markdown() for task in plan.tasks]
    assert all(words in texts[0] for words in ("class GymClass", "class Booking", "class Unused", "There are none"))
    assert ["EMAIL ROLE" in text for text in texts] == ["register" in task.operations for task in plan.tasks]


def test_a_task_names_the_tests_of_its_work_that_come_with_a_later_one(plan):
    plan.spec = plan.spec.replace("def test_a_note", '@needs("FR-001")\ndef test_a_note')
    (later,) = Assignment.of(plan, NO_PROGRESS, plan.tasks[0]).data()["tested_later"]
    assert (later["id"], later["task"]) == ("TC-001", "T002")


def test_a_task_that_was_begun_comes_first(mark, planroom):
    mark(T002="in_progress")
    assert planroom("next", "--json").json["task"]["id"] == "T002"
    assert planroom("next", "--task", "T001").out.startswith("# T001")


def test_the_pages_show_it(mark, planroom):
    mark(T001="done", T002="in_progress")
    text = Path("run/plan.md").read_text()
    assert all(words in text for words in ("1 of 2 tasks done, and 1 in progress.", "**Write search** in progress"))
    assert '<span class="badge done">done</span>' in Path("run/plan.html").read_text()
    assert planroom("show").out == text
    assert planroom("show", "--json").json["tasks"] == {"T001": "done", "T002": "in_progress"}


def test_it_outlasts_revisions_and_a_task_that_changed_is_pointed_out(mark, planroom):
    mark(T001="done")
    spec = Path("run/spec.py")
    spec.write_text(spec.read_text().replace("best match first", "newest first"))
    edited = spec.read_text()
    mark(T002="done")
    assert spec.read_text() == edited
    assert planroom("revise", "run").code == 0
    assert [planroom("next", "--json").json[name] for name in ("done", "revised_since_done")] == [2, []]
    assert planroom("revise", "run", "--undo").code == 0
    assert [planroom("next", "--json").json[name] for name in ("done", "revised_since_done")] == [2, ["T002"]]
    assert "done revised since" in Path("run/plan.md").read_text()


def test_a_task_that_another_release_marked_is_not_taken_for_revised(plan, planroom):
    saved(plan, Path("run"))
    with Run.open(Path("run")) as run:
        run.append(Marked(task="T002", status="done", digest="made otherwise"))
    assert planroom("next", "run", "--json").json["revised_since_done"] == []
    spec = Path("run/spec.py")
    spec.write_text(spec.read_text().replace("best match first", "newest first"))
    assert planroom("next", "run", "--json").json["revised_since_done"] == ["T002"]


@pytest.mark.parametrize("name", [FINISHED[0], FINISHED[4]])
def test_an_older_run_takes_a_status_and_stays_as_it_was(planroom, name):
    before = record(copied(name)).plan
    assert planroom("mark", "run", before.tasks[0].id, "done").code == 0
    assert (record().plan, planroom("show", "run", "--json").json["status"]) == (before, before.status)
    assert planroom("next", "run", "--json").json["done"] == 1


def test_an_unfinished_plan_has_no_task_to_give(planroom):
    with Run.open(copied(INTERRUPTED[0])):
        assert "still under way" in planroom("mark", "run", "T001", "done").err
    assert "`resume` it first" in planroom("next", "run").err


@pytest.mark.parametrize("note", ["", "My note.\n\n"])
@pytest.mark.parametrize("to", CHECKLISTS)
def test_a_checklist_follows_the_journal_and_keeps_the_users_ticks(mark, export, to, note):
    checklist = CHECKLISTS[to]
    mark(T001="done", T002="in_progress")
    export(to)
    assert boxes(checklist) == [("x", ""), (" ", " (in progress)")]
    checklist.write_text(note + checklist.read_text())
    mark(T001="in_progress", T002="pending")
    export(to)
    assert boxes(checklist) == [(" ", " (in progress)"), (" ", "")]
    checklist.write_text(checklist.read_text().replace("- [ ]", "- [x]"))
    mark(T002="in_progress")
    export(to)
    assert (boxes(checklist), checklist.read_text().startswith(note)) == ([("x", ""), ("x", "")], True)


def test_task_master_follows_the_journal_and_keeps_the_users_statuses(mark, export):
    def statuses():
        export("taskmaster")
        return [task["status"] for task in json.loads(TASKS.read_text())["master"]["tasks"]]

    mark(T001="in_progress")
    assert statuses() == ["in-progress", "pending"]
    TASKS.write_text(
        TASKS.read_text().replace('"status": "in-progress"', '"status": "review"').replace('"pending"', '"done"')
    )
    mark(T002="in_progress")
    assert statuses() == ["review", "done"]
    mark(T001="done")
    assert statuses() == ["done", "done"]
    mark(T001="pending")
    assert statuses() == ["pending", "done"]


def test_an_issue_says_it(mark, export):
    export("github")
    mark(T001="done")
    export("github")
    first, second = map(json.loads, Path("out/issues.jsonl").read_text().splitlines())
    assert (first["title"], second["title"]) == ("T001: Write save_note (done)", "T002: Write search")
    assert first["body"].startswith("Status: done")
