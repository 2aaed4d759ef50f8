import json
from pathlib import Path

import pytest

from planroom.runs.events import Called
from tests.support.command import edit_plan, record, speakers
from tests.support.replies import ASKS, EDITS, FAULTS, MENDS, REPAIR, TASKS, edits, in_order, rejection, said
from tests.support.script import Step
from tests.support.stubs import fenced


def test_the_summary_is_written_again_without_what_was_removed(planned, planroom):
    planned.on(EDITS, edits({"do": "remove", "ids": ["FR-003"]}))
    planned.on(Step("summary"), {"summary": "Keeps tasks."})
    assert planroom("revise", "run", "drop notifications").code == 0
    assert record().plan.summary == "Keeps tasks."
    assert "notifications" not in planned.asked(Step("summary"))[0].prompt


def test_earlier_versions_stay_reachable(planned, planroom):
    first = Path("run/plan.json").read_text()
    planroom("revise", "run", "use PostgreSQL")
    assert Path("run/versions/plan-1.json").read_text() == first
    assert planroom("show", "run", "--at", "6", "--json").json["plan"] == json.loads(first)


def test_a_revision_that_the_reviewer_rejects_is_not_approved(planned, planroom):
    planned.always(FAULTS, rejection())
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
        (lambda data: data.update(format=4), "has format 4"),
    ],
)
def test_a_bad_edit_is_refused_and_left_in_place(planned, planroom, change, words):
    edit_plan(change)
    edited = Path("run/plan.json").read_text()
    result = planroom("revise", "run")
    assert (result.code, Path("run/plan.json").read_text(), planned.calls) == (2, edited, [])
    assert words in result.err


def test_editing_the_status_approves_nothing(server, planroom):
    server.always(FAULTS, rejection())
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
    assert today.calls[0].matches(TASKS)
    assert {call.model for call in record("fork").all(Called) if call.turn > 3} == {"other:8b"}
    assert "has only 6 turns" in planroom("rewind", "run", "7").err


def test_revise_changes_only_what_the_request_touches(planned, planroom):
    before, cost = record().plan, record().total().tokens
    planned.on(EDITS, edits({"do": "switch stack", "to": "PostgreSQL"}, {"do": "remove", "ids": ["FR-003"]}))
    planned.on(MENDS, said(mends=[{"change": "S-001"}]))
    planned.on(REPAIR, said(item={"name": "PostgreSQL"}))
    result = planroom("revise", "run", "use PostgreSQL, drop notifications")
    after = record().plan
    assert (result.code, after.status) == (0, "approved")
    assert speakers()[6:] == ["user", "pm", "architect", "developer", "reviewer", "qa"]
    assert [technology.name for technology in after.stack] == ["PostgreSQL"]
    assert (after.out_of_scope, "events(" in after.spec) == (["A user can receive notifications."], False)
    assert (after.tasks, after.decisions, after.flows) == (before.tasks[:2], before.decisions, before.flows)
    assert "name: SQLite; reason" in result.err
    assert record().total().tokens - cost <= cost / 2


def test_the_reviewer_does_not_bring_back_what_the_user_dropped(planned, revised):
    planned.always(ASKS, in_order({"reason": "Notifications are missing.", "answer": "no"}))
    revised("--drop", "FR-003")
    assert [requirement.id for requirement in revised("use PostgreSQL").functional()] == ["FR-001", "FR-002"]


def test_a_doubt_about_a_sentence_outlasts_an_unrelated_change(server, plan_for, revised):
    server.always(ASKS, in_order({"reason": "Sharing is missing.", "answer": "no"}))
    before = plan_for(code=3)
    assert revised("use PostgreSQL", code=3).errors() == before.errors()


def test_a_request_leaves_the_older_faults_of_other_items_to_a_revise_without_one(server, plan_for, revised):
    server.always(FAULTS, rejection())
    before = plan_for(code=3)
    server.calls.clear()
    assert (revised("use PostgreSQL", code=3).errors(), server.asked(REPAIR)) == (before.errors(), [])
    revised(code=3)
    assert server.asked(REPAIR)


def test_an_added_feature_gets_an_operation_a_task_and_a_test(planned, revised):
    before, plan = record().plan, revised("add recurring reminders")
    for section in (plan.contract.endpoints, plan.tasks, plan.contract.tests):
        assert ["FR-004"] in [item.requirements for item in section]
    assert all(plan.by_id()[item.id].texts() == item.texts() for item in before.items())


def test_another_language_has_the_design_and_the_work_written_again_around_the_same_spec(server, plan_for, revised):
    before = plan_for("CRUD for notes. It is written in Python with Flask.")
    server.on(Step("repair of FR-002"), said(item={"text": "It is written in Go."}))
    plan = revised("use Go")
    assert (plan.language, [each.name for each in plan.stack]) == ("Go", ["SQLite"])
    assert [ask.text for ask in plan.asks if ask.kind == "technology" and ask.fate == "wanted"] == ["Go"]
    assert {each.id for each in (*plan.components, *plan.tasks)}.isdisjoint(before.by_id())
    assert plan.contract.operation("create_task").id == before.contract.operation("create_task").id


def edit_spec(old, new):
    text = Path("run/spec.py").read_text()
    assert old in text
    Path("run/spec.py").write_text(text.replace(old, new, 1))
    return Path("run/spec.py").read_text()


def test_an_edit_of_the_spec_that_checks_is_adopted_with_no_model(planned, revised, env, dead_url):
    env(LLM_BASE_URL=dead_url)
    before, edited = record().plan, edit_spec('delete", who', 'delete", path="/todo",  who')
    plan = revised()
    assert (plan.spec, Path("run/spec.py").read_text(), speakers()[6:]) == (edited, edited, ["user"])
    assert [each.id for each in plan.contract.endpoints] == [each.id for each in before.contract.endpoints]
    assert plan.contract.operation("create_task").signature() == "POST /todo"
    assert revised("--undo").spec == before.spec


def test_an_edit_of_the_spec_outlasts_a_later_request(planned, revised):
    edited = edit_spec("    due:", "    # Mine.\n    due:")
    revised()
    assert revised("use PostgreSQL").spec == edited


def test_a_new_operation_gets_a_task_and_is_approved_once_it_has_its_test(planned, revised):
    count = '@route("GET /count", who="anyone")\ndef count() -> int:\n    """Counts the tasks."""\n'
    edit_spec("events(", f"{count}\n\nevents(")
    plan = revised(code=3)
    assert ([each.rule for each in plan.errors()], plan.tasks[-1].operations) == (["no-test"], ["count"])
    edit_spec(count, f"{count}\n\ndef test_count():\n    assert count() == 0\n")
    assert (revised().findings, planned.calls) == ([], [])


def test_an_edit_of_the_spec_with_a_fault_goes_to_the_team(planned, revised):
    table = record().plan.by_id()[record().plan.contract.record("Task").id].text
    edit_spec("due: date", "due: Day")
    planned.on(REPAIR, fenced(table))
    assert "Day" not in revised().spec
    assert "due: Day" in planned.asked(REPAIR)[0].prompt


def test_an_edit_of_the_spec_does_not_approve_what_the_reviewer_rejected(server, plan_for, revised):
    server.always(FAULTS, rejection())
    before = plan_for(code=3)
    edit_spec("due: date", "due: datetime")
    assert revised(code=3).errors() == before.errors()


@pytest.mark.parametrize("request_too", [[], ["add a digest"]])
def test_what_serves_a_requirement_that_was_edited_by_hand_follows_it(planned, revised, request_too):
    edit_plan(lambda data: data["requirements"][2].update(text="A user hears only of new tasks."))
    assert revised(*request_too).asks[0].is_amended
    assert "A user hears only of new tasks." in planned.asked(Step("repair of T003"))[0].prompt
