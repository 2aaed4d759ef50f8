"""A person's edit of plan.json or spec.py is adopted, or refused with its reason."""

import shutil
from pathlib import Path

import pytest

from planroom.errors import UsageError
from planroom.plan.filling import fill_in
from planroom.runs.edits import edited_plan, only_the_spec_was_edited
from tests.support.command import edit_plan, record
from tests.support.plans import saved, tasks_plan

SPEC = Path("run/spec.py")


@pytest.fixture
def notes(plan):
    saved(plan, Path("run"))
    return plan


@pytest.fixture
def derived():
    """A run whose tasks were all filled in by code."""
    saved(tasks_plan(), Path("run"))


def edit_spec(old, new):
    assert old in SPEC.read_text()
    SPEC.write_text(SPEC.read_text().replace(old, new))


def edited():
    return edited_plan(record())


def refusal():
    with pytest.raises(UsageError) as error:
        edited()
    return str(error.value)


def ids(plan):
    return {each.operation: each.id for each in plan.contract.endpoints}


def test_files_that_were_only_saved_again_are_no_edit(notes):
    edit_plan(lambda data: None)
    SPEC.write_bytes(SPEC.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert (edited(), only_the_spec_was_edited(record())) == (None, False)


def test_an_edited_spec_is_taken_as_written_and_names_keep_their_ids(notes):
    edit_spec("class Note(", "# Mine.\ndef count()->int: ...\nclass Note(")
    plan = edited()
    assert (plan.spec, plan.status, only_the_spec_was_edited(record())) == (SPEC.read_text(), "needs_attention", True)
    assert ids(plan) == ids(notes) | {"count": "API-005"}
    assert plan.tasks[-1].operations == ["count"]


def test_revise_adopts_a_spec_that_checks_with_no_model_and_leaves_the_file(notes, planroom):
    edit_spec("    name: str\n", "    name: str\n    colour: str | None = None  # for the chip\n")
    text = SPEC.read_text()
    assert "run/spec.py has edits that nobody has reviewed" in planroom("show", "run").err
    assert planroom("revise", "run").code == 0
    assert (record().plan.spec, SPEC.read_text(), edited()) == (text, text, None)
    assert list(Path("run").glob("*edited*")) == []


def test_a_changed_docstring_changes_the_title_or_the_summary(notes):
    edit_spec('"""Notekeeper', '"""Jotter')
    assert (edited().title, edited().summary) == ("Jotter", notes.summary)
    edit_plan(lambda data: data.update(summary="Jots."))
    assert (edited().title, edited().summary, only_the_spec_was_edited(record())) == ("Jotter", "Jots.", False)
    edit_plan(lambda data: data.update(title="Scribbler"))
    assert "each gives another title" in refusal()


def test_the_spec_may_be_edited_in_either_file_but_not_differently_in_both(notes):
    edit_plan(lambda data: data.update(spec=data["spec"].replace("GET /search", "GET /find")))
    assert edited().contract.operation("search").name == "/find"
    edit_spec("GET /search", "GET /find")
    assert edited().contract.operation("search").name == "/find"
    edit_spec("GET /find", "GET /look")
    assert "each now holds another spec" in refusal()


@pytest.mark.parametrize(
    ("change", "what", "source"),
    [
        (lambda data: data["endpoints"][1].update(name="/notes/{id}"), "API-002 in endpoints", "standard(Note"),
        (lambda data: data["entities"][1]["columns"][-1].update(type="int"), "E-002 in entities", "class Tag"),
        (lambda data: data["relations"].clear(), "R-001 in relations", "class Tag"),
        (lambda data: data["tests"].pop(0), "TC-001 in tests", "def test_a_note"),
        (lambda data: data["endpoints"].append({"id": "API-009"}), "endpoints", None),
        (lambda data: data["refusals"][0].update(status=400), "Invalid in refusals", None),
        (lambda data: data.update(accounts={}), "accounts", None),
    ],
)
def test_an_edit_of_a_compiled_part_is_refused_with_the_line_to_change(notes, planroom, change, what, source):
    edit_plan(change)
    before, result = Path("run/plan.json").read_text(), planroom("revise", "run")
    assert (result.code, Path("run/plan.json").read_text()) == (2, before)
    assert f"run/plan.json: {what} was edited, but it is compiled" in result.err
    lines = SPEC.read_text().splitlines()
    number = next((at for at, line in enumerate(lines, 1) if source and line.startswith(source)), 0)
    assert result.err.endswith(f"at run/spec.py:{number}.\n" if source else "in run/spec.py.\n")


def test_a_route_that_no_longer_names_its_input_keeps_its_operation(notes):
    edit_spec("GET /search", "GET /search/{id}")
    assert ids(edited()) == ids(notes)
    assert [each.rule for each in edited().errors() if each.line] == ["unknown-field"]


def test_a_task_that_code_filled_in_is_the_users_once_edited_or_copied(derived):
    def change(data):
        data["tasks"].append(data["tasks"][2] | {"id": "T009", "title": "Load-test it", "operations": []})
        data["tasks"][1]["detail"] = "Start with the list."

    edit_plan(change)
    edit_spec('standard(Task, "create list read update delete", who="owner", needs=["FR-002"])\n', "")
    plan = edited()
    fill_in(plan)
    assert [(task.id, bool(task.origin)) for task in plan.tasks] == [
        ("T001", True),
        ("T002", False),
        ("T003", True),
        ("T009", False),
    ]
    assert (plan.tasks[1].detail, plan.tasks[3].title, plan.last_ids["T"]) == (
        "Start with the list.",
        "Load-test it",
        9,
    )


def test_a_file_that_code_listed_stays_once_its_purpose_is_edited(plan):
    plan.tasks[0].files.append("app/extra.py")
    fill_in(plan)
    saved(plan, Path("run"))
    edit_plan(lambda data: (data["files"][-1].update(purpose="Helpers"), data["tasks"][0]["files"].pop()))
    assert (edited().files[-1].path, edited().files[-1].purpose) == ("app/extra.py", "Helpers")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda data: data["files"].pop(), "app/finder.py is still named by a task"),
        (lambda data: data["tasks"][1]["operations"].clear(), "search was taken from T002"),
        (lambda data: data["tasks"][1]["decisions"].clear(), "DC-001 was taken from T002"),
        (lambda data: data["links"].update(serch=["FR-001"]), "links has serch"),
        (lambda data: data["asks"][3].update(fate="wanted"), 'A-004 cannot have the fate "wanted"'),
        (lambda data: data["ids"].update({"API-search": "API-001"}), "ids gives API-001 to 2 names"),
        (lambda data: data["ids"].update({"API-search": "no id"}), "which is no ID"),
        (lambda data: data.update(idea=""), "The idea is empty"),
    ],
)
def test_an_edit_that_would_come_to_nothing_is_refused(notes, change, reason):
    edit_plan(change)
    assert reason in refusal()


def test_a_filled_in_task_cannot_go_while_nothing_else_builds_its_operations(derived):
    edit_plan(lambda data: data["tasks"].pop())
    assert "Without T003, nothing builds events" in refusal()
    edit_plan(lambda data: data["tasks"][1]["operations"].append("events"))
    assert [task.id for task in edited().tasks] == ["T001", "T002"]


def test_an_edit_of_the_verdict_is_named_and_does_not_count(notes, planroom):
    edit_plan(lambda data: data.update(status="needs_attention"))
    result = planroom("show", "run", "--json")
    assert (result.json["status"], "only Planroom sets status, reviews, findings" in result.err) == ("approved", True)


def test_an_earlier_version_that_is_copied_back_brings_its_spec_and_frees_no_id(notes, planroom):
    edit_spec('"create read"', '"create read delete"')
    assert planroom("revise", "run").code == 0
    shutil.copy("run/versions/plan-1.json", "run/plan.json")
    assert (edited().spec, edited().ids["API-delete_note"]) == (notes.spec, "API-005")
