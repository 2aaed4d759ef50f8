import json
from pathlib import Path

import pytest

from planroom.runs.events import Called
from tests.support.command import EDITS, edit_plan, edits, record, rejection, speakers
from tests.support.replies import SIGNATURE, STATEMENTS, functions, in_order


def test_revise_changes_only_what_the_request_touches(planned, planroom):
    before, cost = record().plan, record().total().tokens
    planned.on(EDITS, edits({"do": "switch stack", "to": "PostgreSQL"}, {"do": "remove", "ids": ["FR-003"]}))
    result = planroom("revise", "run", "use PostgreSQL, drop notifications")
    after = record().plan
    assert (result.code, after.status) == (0, "approved")
    assert speakers()[6:] == ["user", "pm", "architect", "developer", "reviewer", "qa"]
    assert {technology.name for technology in after.stack} == {"Python", "FastAPI", "PostgreSQL", "hashlib"}
    assert after.out_of_scope == ["A user can receive notifications"]
    assert "stream_events" not in after.model_dump_json()
    kept = [*before.functional()[:2], *(case for case in before.tests if case.requirements != ["FR-003"])]
    assert [after.by_id()[item.id] for item in kept] == kept
    assert "name: SQLite; reason" in result.err
    assert record().total().tokens - cost <= cost / 2


def test_the_reviewer_does_not_bring_back_what_the_user_dropped(planned, planroom):
    planned.always("every action that this sentence names", rejection("Notifications are missing."))
    assert planroom("revise", "run", "--drop", "FR-003").code == 0
    assert planroom("revise", "run", "use PostgreSQL").code == 0
    assert [requirement.id for requirement in record().plan.functional()] == ["FR-001", "FR-002"]


def test_a_doubt_about_a_sentence_outlasts_an_unrelated_change(server, planroom):
    server.always("every action that this sentence names", rejection("Sharing is missing."))
    server.always("Sharing is missing.", {"text": "A user can receive notifications"})
    assert planroom("--out", "run").code == 3
    assert planroom("revise", "run", "use PostgreSQL").code == 3


def test_a_request_leaves_the_older_faults_of_other_items_to_a_revise_without_one(server, planroom):
    server.always('notifications". Functions', rejection())
    assert planroom("--out", "run").code == 3
    before = record().plan
    server.calls.clear()
    assert planroom("revise", "run", "use PostgreSQL").code == 3
    assert (len(server.calls), record().plan.errors()) == (1, before.errors())
    planroom("revise", "run")
    assert server.asked("the last design failed")


def test_a_request_leaves_an_unfinished_signature_alone(server, planroom):
    server.always(SIGNATURE, "I cannot.")
    assert planroom("plan", "Score things", "--out", "run").code == 3
    server.calls.clear()
    assert (planroom("revise", "run", "use PostgreSQL").code, server.asked(SIGNATURE)) == (3, [])


def test_a_new_feature_does_not_take_over_the_functions_that_the_model_recites(planned, planroom):
    planned.on(STATEMENTS, in_order(functions(score_task="", stream_events="")))
    assert planroom("revise", "run", "add scores").code == 0
    assert [each.operation for each in record().plan.operations() if "FR-004" in each.requirements] == ["score_task"]


def test_the_summary_is_written_again_without_what_was_removed(planned, planroom):
    planned.on(EDITS, edits({"do": "remove", "ids": ["FR-003"]}))
    planned.on("Sum up what this HTTP API does", {"summary": "Keeps tasks."})
    assert planroom("revise", "run", "drop notifications").code == 0
    assert record().plan.summary == "Keeps tasks."
    assert "notifications" not in planned.asked("Sum up")[0].prompt


def test_earlier_versions_stay_reachable(planned, planroom):
    first = Path("run/plan.json").read_text()
    planroom("revise", "run", "use PostgreSQL")
    assert Path("run/versions/plan-1.json").read_text() == first
    assert planroom("show", "run", "--at", "6", "--json").json["plan"] == json.loads(first)


def test_an_added_feature_gets_a_component_a_task_and_a_test(planned, planroom):
    assert planroom("revise", "run", "add recurring reminders").code == 0
    plan = record().plan
    (added,) = [r.id for r in plan.requirements if "recurring reminders" in r.text]
    for section in (plan.components, plan.endpoints, plan.tasks, plan.tests):
        assert any(item.requirements == [added] for item in section)


def test_a_changed_requirement_is_designed_again(planned, planroom):
    before = record().plan
    planned.on(EDITS, edits({"do": "reword", "id": "FR-003", "text": "A user can get a digest"}))
    assert planroom("revise", "run", "FR-003 should be a digest").code == 0
    after = record().plan
    assert [each.effect for each in after.endpoints if "FR-003" in each.requirements] == ["custom"]
    assert after.operation("create_task") == before.operation("create_task")


def test_another_language_brings_other_files(planned, planroom):
    assert planroom("revise", "run", "use Go").code == 0
    plan = record().plan
    assert (plan.language, plan.test_tools[0], len(planned.calls)) == ("Go", "go test", 1)
    assert {technology.name for technology in plan.stack} == {"Go", "net/http", "SQLite", "x/crypto/bcrypt"}
    assert {Path(file.path).suffix for file in plan.files} == {".go", ".mod"}


def test_an_edit_of_something_derived_is_kept(planned, planroom):
    edit_plan(lambda data: data["endpoints"][0].update(name="/signup"))
    assert planroom("revise", "run").code == 0
    assert planroom("revise", "run", "use PostgreSQL").code == 0
    assert record().plan.operation("register").signature() == "POST /signup"


def test_a_revision_that_the_reviewer_rejects_is_not_approved(planned, planroom):
    planned.always("Can a user do that", rejection())
    assert planroom("revise", "run", "add reminders").code == 3


def test_an_edit_of_plan_json_is_adopted_and_reviewed(planned, planroom):
    edit_plan(lambda data: data["requirements"].append({"id": "FR-020", "text": "People print a weekly digest."}))
    assert planroom("show", "run", "--json").json["status"] == "needs_attention"
    assert planroom("revise", "run").code == 0
    assert any(task.requirements == ["FR-020"] for task in record().plan.tasks)
    assert speakers().count("reviewer") == 2


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda data: data["tasks"][1].update(depends_on=["T099"]), "T002: Its depends_on names T099"),
        (lambda data: data["tasks"][1].pop("title"), "tasks[1].title is missing"),
        (lambda data: data.update(taks=[]), "taks is not a known field"),
        (lambda data: data.update(format=3), "has format 3"),
    ],
)
def test_a_bad_edit_is_refused_and_left_in_place(planned, planroom, change, words):
    edit_plan(change)
    edited = Path("run/plan.json").read_text()
    result = planroom("revise", "run")
    assert (result.code, Path("run/plan.json").read_text(), planned.calls) == (2, edited, [])
    assert words in result.err


def test_editing_the_status_approves_nothing(server, planroom):
    server.always("Can a user do that", rejection())
    planroom("--out", "run")
    edit_plan(lambda data: data.update(status="approved", findings=[]))
    assert planroom("export", "run", "--to", "agents", "--json").json["status"] == "needs_attention"


def test_an_edited_plan_md_is_kept(planned, planroom):
    Path("run/plan.md").write_text("my notes")
    assert "your version is kept as plan.edited-1.md" in planroom("revise", "run", "use PostgreSQL").err
    assert Path("run/plan.edited-1.md").read_text() == "my notes"


def test_rewind_forks_with_todays_settings(planned, serve, planroom):
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    today = serve(models=["other:8b"])
    assert planroom("rewind", "run", "3", "--out", "fork").code == 0
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before
    assert record("fork").turns[:3] == record().turns[:3]
    assert "You are the Reviewer" in today.calls[0].system
    assert {call.model for call in record("fork").all(Called) if call.turn > 3} == {"other:8b"}
    assert "has only 6 turns" in planroom("rewind", "run", "7").err
