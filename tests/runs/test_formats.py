"""Every command works on the runs that earlier releases saved."""

import json
import shutil
from pathlib import Path

import pytest

from planroom.cli.parser import EXPORT_FORMATS
from planroom.crew import sandbox
from planroom.runs.edits import edited_plan
from planroom.runs.events import Called, Turn, Upgraded
from planroom.runs.migration import journals
from planroom.runs.plan_files import read_plan_file
from tests.runs.saved import FINISHED, INTERRUPTED, SAVED, copied, saved_json
from tests.support.command import edit_plan, record
from tests.support.replies import OUTLINE, Step
from tests.support.stubs import fenced

JOURNAL = Path("run/events.jsonl")
FLAGS = [] if sandbox.find_sandbox() else ["--no-sandbox"]
TO_INCHES = 'def to_inches(feet):\n    if feet < 0:\n        raise Invalid("It is negative.")\n    return feet * 12'


def cut(name, kept, folder):
    folder.mkdir()
    lines = (SAVED / name / "events.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "events.jsonl").write_bytes(b"".join(lines[:kept]))
    return folder


@pytest.mark.sweep
@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_plan_stays_approved_and_is_shown_and_exported(planroom, name):
    journal = (copied(name) / "events.jsonl").read_bytes()
    shown = planroom("show", "run", "--json")
    assert (shown.json["status"], shown.json["plan"]["format"], "edit" in shown.err) == ("approved", 3, False)
    views = [("check",), ("show",), ("show", "--turns"), ("show", "--trace"), ("show", "--at", "3")]
    assert [planroom(*view, "run").code for view in views] == [0] * len(views)
    has_routes = any(each["method"] for each in shown.json["plan"]["endpoints"])
    for to in EXPORT_FORMATS:
        assert planroom("export", "run", "--to", to).code == (2 if to == "openapi" and not has_routes else 0), to
    assert JOURNAL.read_bytes() == journal
    assert planroom("resume", "run").code == 0
    assert json.loads(Path("run/plan.json").read_text()) == shown.json["plan"]
    assert (Path("run/spec.py").read_text(), list(Path("run").glob("*edited*"))) == (record().plan.spec, [])


@pytest.mark.parametrize("name", [*FINISHED, *INTERRUPTED])
def test_a_plan_file_by_itself_gives_the_plan_of_its_run(planroom, name):
    shutil.copy(SAVED / name / "plan.json", "team.json")
    assert read_plan_file(Path("team.json")) == record(SAVED / name).plan
    assert planroom("show", "team.json", "--json").json["status"] == saved_json(name)["status"]
    edit_plan(lambda data: data.pop("format"), "team.json")
    assert read_plan_file(Path("team.json")) == record(SAVED / name).plan


@pytest.mark.parametrize("name", ["format-1/revised", "format-2/service"])
def test_an_earlier_version_opens_and_can_be_gone_back_to(planroom, name):
    earlier = read_plan_file(copied(name) / "versions/plan-1.json")
    assert earlier == record().plan_after(record().version_starts()[1]) != record().plan
    assert planroom("revise", "run", "--undo").code == 0
    assert (record().plan.requirements, record().plan.spec) == (earlier.requirements, earlier.spec)


@pytest.mark.parametrize("name", FINISHED)
def test_a_feature_is_added_and_the_rest_stays(queue, planroom, name):
    journal, before = (copied(name) / "events.jsonl").read_bytes(), record().plan
    assert planroom("revise", "run", "add reminders").code == 0
    after = record().plan
    assert len(after.contract.endpoints) == len(before.contract.endpoints) + 1
    now = after.by_id()
    assert [key for key, item in before.by_id().items() if now[key].texts() != item.texts()] == []
    assert (JOURNAL.read_bytes().startswith(journal), len(record().all(Upgraded))) == (True, 1)
    assert planroom("rewind", "run", "2", "--out", "fork").code == 0
    assert record("fork").plan_after(2) == record().plan_after(2)


def test_a_requirement_is_dropped_with_its_operations_and_their_tests(planroom):
    copied("format-2/service")
    assert planroom("revise", "run", "--drop", "FR-004").code == 0
    contract = record().plan.contract
    assert (contract.operation("pay"), contract.operation("price"), len(contract.tests)) == (None, None, 1)


def test_the_mark_comes_first_and_later_turns_do_not_depend_on_the_migration(planroom, monkeypatch):
    lines = len((copied("format-2/service") / "events.jsonl").read_bytes().splitlines())
    assert planroom("revise", "run", "--drop", "SG-001").code == 0
    mark, plan, migrate = json.loads(JOURNAL.read_bytes().splitlines()[lines]), record().plan, journals.migrated_plan
    assert (mark["type"], mark["format"], "upgrade Planroom" in mark["note"]) == ("upgraded", 3, True)
    monkeypatch.setattr(journals, "migrated_plan", lambda data: migrate(data | {"title": "Otherwise"}))
    assert record().plan == plan
    JOURNAL.write_text(JOURNAL.read_text().replace('"upgraded", "format": 3', '"upgraded", "format": 4'))
    assert "has format 4" in planroom("show", "run").err


def test_an_interrupted_format_1_run_resumes(queue, planroom):
    before = record(copied("format-1/interrupted")).plan
    assert (before.status, planroom("resume", "run").code) == ("incomplete", 0)
    assert record().plan.tasks[: len(before.tasks)] == before.tasks


def test_an_interrupted_format_2_run_resumes_and_designs_what_was_only_named(queue, planroom):
    before = record(copied("format-2/interrupted")).plan
    price = '@route("GET /price", who="owner")\ndef price(booking: Booking) -> int:\n    """Rate times nights."""'
    queue.on(Step(f"repair of {before.contract.operation('price').id}"), fenced(price))
    assert (before.status, planroom("resume", "run").code) == ("incomplete", 0)
    after = record().plan
    assert [each.id for each in after.contract.endpoints] == [each.id for each in before.contract.endpoints]
    assert (after.contract.operation("price").returns, bool(after.tasks)) == ("int", True)


@pytest.mark.sweep
@pytest.mark.parametrize("name", ["format-1/plan", "format-2/plan", "format-2/library"])
def test_a_run_that_was_cut_after_any_turn_resumes_and_keeps_what_it_had(queue, planroom, name):
    for kept, event in enumerate(record(SAVED / name).events, 1):
        if isinstance(event, Turn):
            folder = cut(name, kept, Path(f"cut-{kept}"))
            before = record(folder).plan
            assert planroom("resume", folder).code == 0, event.number
            after = record(folder).plan
            assert before.by_id().keys() <= after.by_id().keys()
            assert all(requirement in after.requirements for requirement in before.requirements)


def test_a_reply_to_an_old_prompt_is_not_taken_for_one_to_a_new_prompt(queue, planroom):
    events = record(SAVED / "format-2/plan").events
    kept = next(place for place, event in enumerate(events) if isinstance(event, Called)) + 1
    journal = cut("format-2/plan", kept, Path("run")) / "events.jsonl"
    *lines, call = journal.read_text().splitlines()
    old = json.loads(call) | {"label": OUTLINE, "reply": '{"name": "Stale", "summary": "From an old prompt."}'}
    journal.write_text("\n".join([*lines, json.dumps(old), ""]))
    assert planroom("resume", "run").code == 0
    assert (len(queue.asked(OUTLINE)), "could not be used" in queue.asked(OUTLINE)[0].prompt) == (1, False)


def test_the_turns_before_a_damaged_one_can_still_be_read(planroom):
    copied("format-2/library")
    JOURNAL.write_text(JOURNAL.read_text().replace('"edge_case": true', '"edge_case": []'))
    assert "turn 6 is damaged" in planroom("show", "run").err
    assert planroom("show", "run", "--at", "5", "--json").json["plan"]["endpoints"][0]["operation"] == "to_inches"


def test_an_old_plan_json_that_was_only_saved_again_is_no_edit():
    copied("format-2/service")
    edit_plan(lambda data: None)
    assert edited_plan(record()) is None


def test_edits_that_were_made_under_the_old_release_are_adopted(queue, planroom):
    def change(data):
        data["tasks"].append(data["tasks"][0] | {"id": "T009", "title": "Write the manual"})
        data["entities"][0]["fields"].append("due: date")
        data["entities"][0]["columns"][2]["min_length"] = 3
        data["endpoints"][2]["name"] = "/tasks/{id}"
        data["endpoints"][2]["errors"].append({"code": "forbidden", "when": "The task is archived."})
        data["tests"][4]["expected"] = "It is there after a restart too."

    copied("format-2/plan")
    edit_plan(change)
    assert planroom("revise", "run").code == 0
    plan = record().plan
    task, read = plan.contract.record("Task"), plan.contract.operation("read_task")
    assert (plan.by_id()["T009"].title, task.column("title").min_length) == ("Write the manual", 3)
    assert (read.id, read.signature(), read.subject().wire_name) == ("API-003", "GET /tasks/{id}", "id")
    assert "The task is archived." in [refusal.when for refusal in read.errors]
    assert ("due: date" in task.assumed[-1], "after a restart too" in plan.by_id()["TC-005"].text) == (True, True)


def test_a_table_that_was_added_to_an_unfinished_old_plan_is_an_edit():
    copied("format-2/interrupted")
    edit_plan(lambda data: data["entities"].append(data["entities"][0] | {"id": "E-020", "name": "Hall"}))
    assert edited_plan(record()).contract.record("Hall").id == "E-020"


def test_a_slip_in_an_old_plan_json_is_named(planroom):
    copied("format-2/tool")
    edit_plan(lambda data: data["rules"][0].update(txet="x"))
    assert "run/plan.json: rules[0].txet is not a known field" in planroom("check", "run").err
    edit_plan(lambda data: data.update(rules=[], endpoints=data["endpoints"] * 2))
    assert "2 items have the ID API-001" in planroom("check", "run").err


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("format-1/build", "passing"),
        ("format-1/plan-build", "passing"),
        ("format-1/chat", "done"),
        ("format-2/library-build", "passing"),
        ("format-2/service-build", "failing"),
        ("format-2/chat", "done"),
    ],
)
def test_a_build_or_a_chat_opens_whole(planroom, name, status):
    last = record(copied(name)).turns[-1].message
    shown = planroom("show", "run", "--json").json
    assert (shown["status"], shown["turns"][-1]["message"]) == (status, last)
    if "build" in name:
        result = planroom("resume", "run", "--json").json
        assert (result["status"], result["tasks"]["T001"]) == (status, "passing")
        assert result["requirements"].get("FR-001") == (None if name == "format-1/build" else "passing")


def test_the_plan_inside_a_build_is_migrated():
    for name in ("format-2/library", "format-2/service"):
        assert record(SAVED / f"{name}-build").start.options["plan"] == record(SAVED / name).plan.model_dump()


@pytest.mark.processes
def test_a_format_2_plan_is_built_and_an_interrupted_build_of_it_says_what_to_do(queue, planroom):
    queue.always("Write this one", fenced(TO_INCHES))
    result = planroom("build", copied("format-2/library"), "--out", "work", "--json", *FLAGS)
    assert (result.code, result.json["requirements"]) == (0, {"FR-001": "passing"})
    events = record(SAVED / "format-2/library-build").events
    kept = next(place for place, event in enumerate(events) if isinstance(event, Called)) + 1
    journal = cut("format-2/library-build", kept, Path("half")) / "events.jsonl"
    journal.write_text(journal.read_text().replace("/project/work", Path("gone").resolve().as_posix()))
    result = planroom("resume", "half", *FLAGS)
    assert (result.code, "Run `build` anew" in result.err, planroom("show", "half").code) == (2, True, 0)


@pytest.mark.processes
def test_a_format_1_plan_is_built(queue, planroom):
    queue.always("You are the Refactorer", "No.")
    queue.always("Write tests/", fenced("from app.ledger import save\n\n\ndef test_save():\n    assert save(1) == [1]"))
    queue.always("the whole of", fenced("def save(record):\n    return [record]"))
    result = planroom("build", copied("format-1/plan"), "--out", "work", "--json", "--routing", "rules", *FLAGS)
    assert (result.code, result.json["requirements"]) == (0, {"FR-001": "passing", "FR-002": "passing"})
