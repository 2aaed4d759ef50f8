"""A second export updates the first, and loses nothing that the user did there."""

import json
import re
from pathlib import Path

import pytest

from planroom.plan.items import Task
from tests.support.plans import case_spec, tasks_plan
from tests.support.projects import write_plan

TASKS = Path("out/.taskmaster/tasks/tasks.json")
FEATURE = Path("out/specs/001-notekeeper")
CHECKLISTS = {"agents": Path("out/TASKS.md"), "speckit": FEATURE / "tasks.md"}
GUIDES = {"agents": Path("out/AGENTS.md"), "speckit": FEATURE / "spec.md"}
FLAGS = pytest.mark.parametrize("flags", [[], ["--force"]])


@pytest.fixture
def export(planroom):
    return lambda plan, to, *flags: planroom("export", write_plan(plan), "--to", to, "--out", "out", *flags)


def revise(plan):
    """Rewords a task, and puts a new one before it."""
    first = plan.tasks[0]
    first.detail = "Reworded."
    first.depends_on = [plan.add(Task, title="Prepare", detail="First.", requirements=first.requirements).id]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def ticked(path):
    return re.findall(r"- \[[xX]\] \**(T\d+)", path.read_text())


def everything():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


@FLAGS
@pytest.mark.parametrize("to", CHECKLISTS)
def test_a_revised_plan_updates_its_files_and_keeps_the_ticks(plan, export, to, flags):
    export(plan, to)
    names, checklist = set(everything()), CHECKLISTS[to]
    edit(checklist, "- [ ]", "- [X]")
    checklist.write_text(checklist.read_text(), "utf-8-sig", newline="\r\n")
    revise(plan)
    plan.title = "Renamed"
    assert export(plan, to, *flags).code == 0
    assert (set(everything()), ticked(checklist)) == (names, ["T001"])
    assert ("Reworded" in checklist.read_text(), "Renamed" in GUIDES[to].read_text()) == (True, True)


@pytest.mark.parametrize("to", CHECKLISTS)
def test_an_edit_stays_until_the_plan_changes_that_file_and_force_is_given(plan, export, to):
    export(plan, to)
    edit(CHECKLISTS[to], "- [ ]", "My note.\n\n- [x]")
    edit(GUIDES[to], "\n", "\nMy rule.\n")
    before = everything()
    assert (export(plan, to).code, everything()) == (0, before)
    revise(plan)
    refused = export(plan, to)
    assert (refused.code, str(CHECKLISTS[to]) in refused.err, everything()) == (2, True, before)
    assert (export(plan, to, "--force").code, ticked(CHECKLISTS[to])) == (0, ["T001"])


@pytest.mark.parametrize("to", CHECKLISTS)
def test_an_export_with_no_stamp_is_known_too(plan, export, to):
    export(plan, to)
    names, checklist = set(everything()), CHECKLISTS[to]
    checklist.write_text(checklist.read_text().partition("\n<!--")[0].replace("- [ ]", "- [x]", 1))
    assert (export(plan, to).code, ticked(checklist), set(everything())) == (0, ["T001"], names)


def test_another_plan_takes_over_no_tick(plan, export):
    export(plan, "agents")
    edit(CHECKLISTS["agents"], "- [ ]", "- [x]")
    plan.idea = "Something else"
    assert [export(plan, "agents").code, export(plan, "agents", "--force").code] == [2, 0]
    assert ticked(CHECKLISTS["agents"]) == []


def test_the_users_own_feature_of_the_same_name_is_left_alone(plan, export):
    FEATURE.mkdir(parents=True)
    (FEATURE / "tasks.md").write_bytes(b"\xff\0mine")
    assert export(plan, "speckit", "--force").code == 0
    assert sorted(path.name for path in FEATURE.parent.iterdir()) == ["001-notekeeper", "002-notekeeper"]


def test_a_scaffolds_kit_is_updated(planroom, export):
    plan = tasks_plan()
    planroom("scaffold", write_plan(plan), "--out", "out")
    edit(CHECKLISTS["agents"], "- [ ]", "- [x]")
    plan.tasks[0].title = "Reworded."
    assert (export(plan, "agents").code, ticked(CHECKLISTS["agents"])) == (0, ["T001"])
    assert "Reworded." in Path("out/plan.json").read_text()


def tags():
    return json.loads(TASKS.read_text())


def change_task(number, **fields):
    found = tags()
    found["master"]["tasks"][number - 1] |= fields
    TASKS.write_text(json.dumps(found))


def listed(*names):
    return [tuple(task[name] for name in names) for task in tags()["master"]["tasks"]]


@FLAGS
def test_task_master_keeps_progress_numbers_and_all_that_is_the_users(plan, export, flags):
    export(plan, "taskmaster")
    subtasks, mine = (
        [{"id": 1, "status": "done"}],
        {"id": "3", "title": "Mine", "status": "review", "dependencies": [1]},
    )
    change_task(1, id="1", status="done", subtasks=subtasks, updatedAt="then")
    change_task(2, status="in-progress", details="My notes.", dependencies=["1", "3"])
    before = tags() | {"feature-x": {"tasks": [mine]}}
    before["master"]["tasks"].append(mine)
    before["master"]["metadata"]["created"] = "long ago"
    TASKS.write_text(json.dumps(before), "utf-8-sig")
    revise(plan)
    assert export(plan, "taskmaster", *flags).code == 0
    assert listed("id", "status", "dependencies") == [
        ("1", "done", [4]),
        (2, "in-progress", ["1", "3"]),
        ("3", "review", [1]),
        (4, "pending", []),
    ]
    first, second, third, _ = tags()["master"]["tasks"]
    assert (first["details"][:9], first["subtasks"], first["updatedAt"]) == ("Reworded.", subtasks, "then")
    assert (second["details"], third, tags()["feature-x"]) == ("My notes.", mine, before["feature-x"])
    assert tags()["master"]["metadata"]["created"] == "long ago"


def test_a_task_that_both_have_changed_needs_force(plan, export):
    export(plan, "taskmaster")
    change_task(1, status="done", details="My notes.")
    before = everything()
    revise(plan)
    refused = export(plan, "taskmaster")
    assert (refused.code, "edits to T001" in refused.err, everything()) == (2, True, before)
    assert export(plan, "taskmaster", "--force").code == 0
    status, details = listed("status", "details")[0]
    assert (status, details.split("\n")[:2]) == ("done", ["Reworded.", "Files: app/store.py"])


@pytest.mark.parametrize(
    ("work", "left"), [({}, []), ({"status": "done"}, [("done",)]), ({"subtasks": [{"id": 1}]}, [("cancelled",)])]
)
def test_a_dropped_task_stays_only_if_it_was_worked_on(plan, export, work, left):
    export(plan, "taskmaster")
    change_task(2, **work)
    plan.drop({"T002"})
    assert (export(plan, "taskmaster").code, listed("status")[1:]) == (0, left)


def test_a_dropped_task_that_the_user_waits_for_is_cancelled_until_it_comes_back(plan, export):
    export(plan, "taskmaster")
    found = tags()
    found["master"]["tasks"].append({"id": 3, "status": "pending", "dependencies": [2]})
    TASKS.write_text(json.dumps(found))
    export(plan.model_copy(update={"tasks": plan.tasks[:1]}), "taskmaster")
    assert listed("status") == [("pending",), ("cancelled",), ("pending",)]
    assert (export(plan, "taskmaster").code, listed("status")) == (0, [("pending",)] * 3)


@pytest.mark.parametrize("names_its_plan", [True, False])
@pytest.mark.parametrize("is_same_plan", [True, False])
def test_a_status_goes_only_to_the_same_plans_task(plan, export, names_its_plan, is_same_plan):
    export(plan, "taskmaster")
    for number in (1, 2):
        change_task(number, status="done")
        if not names_its_plan:
            change_task(number, metadata={"planroomId": f"T00{number}", "requirements": [f"FR-00{number}"]})
    if not is_same_plan:
        plan.idea, plan.requirements[0].text, plan.requirements[1].text = "Something else", "Draw", "Paint"
    assert [export(plan, "taskmaster").code, export(plan, "taskmaster", "--force").code] == [2 * (not is_same_plan), 0]
    added = [] if is_same_plan else [(3, "pending", []), (4, "pending", [3])]
    assert listed("id", "status", "dependencies") == [(1, "done", []), (2, "done", [1]), *added]


@pytest.mark.parametrize("text", ["<<<<<<< HEAD", "[]", '{"master": 1}', '{"master": {"tasks": [{"id": "a"}]}}'])
def test_a_damaged_tasks_file_is_never_replaced(plan, export, text):
    TASKS.parent.mkdir(parents=True)
    TASKS.write_text(text)
    result = export(plan, "taskmaster", "--force")
    assert (result.code, "not a Task Master file" in result.err, TASKS.read_text()) == (2, True, text)


def test_task_masters_design_follows_the_plan_unless_the_user_has_edited_it(plan, export):
    design = Path(export(plan, "taskmaster").out.split()[1])
    plan.approach = "Two processes."
    assert (export(plan, "taskmaster").code, "Two processes." in design.read_text()) == (0, True)
    edit(design, "Two", "Three")
    plan.approach = "Four processes."
    assert (export(plan, "taskmaster").code, "Three processes." in design.read_text()) == (2, True)


@pytest.mark.parametrize("to", [*CHECKLISTS, "taskmaster"])
def test_progress_on_a_bare_spec_stays_with_its_declaration(planroom, to):
    def export_spec(text):
        Path("spec.py").write_text(text.replace("Feed bot", "Notekeeper"))
        assert planroom("export", "spec.py", "--to", to, "--out", "out").code == 0

    export_spec(case_spec("feeds"))
    if to == "taskmaster":
        change_task(1, status="done")
    else:
        edit(CHECKLISTS[to], "- [ ]", "- [x]")
    export_spec(case_spec("feeds").replace("def key_of", "def first() -> int: ...\n\n\ndef key_of"))
    if to == "taskmaster":
        assert [title for title, status in listed("title", "status") if status == "done"] == ["Build key_of"]
    else:
        assert re.findall(r"- \[x\] \**(T\d+).* Build (\w+)", CHECKLISTS[to].read_text()) == [("T002", "key_of")]


def test_edited_issues_are_replaced_only_with_force(plan, export):
    export(plan, "github")
    revise(plan)
    assert export(plan, "github").code == 0
    edit(Path("out/issues.jsonl"), "Reworded.", "Mine.")
    assert export(plan, "github").code == 2


@pytest.mark.parametrize("obstacle", ["a file", "a link to settings"])
def test_force_writes_nothing_unless_it_can_write_all(plan, export, obstacle):
    Path("out").mkdir()
    Path(".settings").mkdir()
    if obstacle == "a file":
        Path("out/.specify").touch()
    else:
        Path("out/.specify").symlink_to("../.settings")
    assert export(plan, "speckit", "--force").code != 0
    assert (Path("out/specs").exists(), list(Path(".settings").iterdir())) == (False, [])
