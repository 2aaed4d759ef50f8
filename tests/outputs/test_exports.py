import json
import re
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from planroom.cli.parser import EXPORT_FORMATS
from planroom.outputs.exports import FORMATS
from planroom.plan.model import Plan
from tests.support.plans import case_spec, hostile_plan, large_plan, plan_around, saved

FOR_TASKS = ("speckit", "taskmaster", "agents", "github")


@pytest.fixture
def export(planroom):
    def run(plan, to, *flags):
        if not Path("run").exists():
            saved(plan, Path("run"))
        return planroom("export", "run", "--to", to, "--out", "out", *flags)

    return run


def test_the_command_offers_every_format():
    assert set(EXPORT_FORMATS) == set(FORMATS)


def test_speckit_takes_the_next_number_and_keeps_the_order(export):
    Path("out/specs/007-old").mkdir(parents=True)
    plan = large_plan(12)
    assert export(plan, "speckit").code == 0
    assert json.loads(Path("out/.specify/feature.json").read_text()) == {"feature_directory": "specs/008-notekeeper"}
    spec, design, tasks = (Path(f"out/specs/008-notekeeper/{n}.md").read_text() for n in ("spec", "plan", "tasks"))
    assert "- **FR-001**: A user can save a note with a title." in spec
    assert '**When** `create_note(title="Buy milk")`' in spec
    assert "The index survives a crash: Given a write" in spec.partition("### Edge Cases")[2]
    assert "**Storage**: SQLite" in design
    assert "- [ ] T001 [US1] Write save_note: Insert a row into SQLite and return its id in app/store.py" in tasks
    order = re.findall(r"- \[ \] (T\d+)", tasks)
    assert all(order.index(need) < order.index(task.id) for task in plan.tasks for need in task.depends_on)


def test_taskmaster(plan, export):
    export(plan, "taskmaster")
    first, second = json.loads(Path("out/.taskmaster/tasks/tasks.json").read_text())["master"]["tasks"]
    assert (first["id"], first["status"], first["priority"], second["dependencies"]) == (1, "pending", "high", [1])
    assert first["testStrategy"].startswith("Done when: A saved note is read back.")
    assert second["testStrategy"].startswith("TC-001: A note is found by a word\ndef test_a_note_is_found_by_a_word():")
    assert "One process" in Path("out", re.search(r"The design is in (.*)\.", second["details"])[1]).read_text()


def test_speckit_keeps_a_name_in_another_script_and_takes_a_second_plan(plan, export):
    plan.title = "Заметки"
    assert export(plan, "speckit").code == 0
    shutil.rmtree("run")
    assert export(plan.model_copy(update={"idea": "Other notes"}), "speckit").code == 0
    assert json.loads(Path("out/.specify/feature.json").read_text("utf-8")) == {
        "feature_directory": "specs/002-заметки"
    }
    Path("out/.specify/feature.json").write_text('{"feature_directory": "specs/002", "mine": 1}')
    assert export(plan, "speckit").code == 2


def test_agents(plan, export):
    export(plan, "agents")
    guide, tasks = Path("out/AGENTS.md").read_text(), Path("out/TASKS.md").read_text()
    for words in ("Test: `pytest`", "FastAPI", "`app/store.py`", "Do not build: mobile app"):
        assert words in guide
    assert re.search(r"(?s)- \[ \] \*\*T001.*- \[ \] \*\*T002.*After: T001.*Acceptance test TC-001", tasks)


def test_github_issues_are_in_order_and_notify_nobody(export):
    plan = hostile_plan()
    plan.tasks.reverse()
    export(plan, "github")
    issues = [json.loads(line) for line in Path("out/issues.jsonl").read_text().splitlines()]
    assert [(issue["title"][:4], issue["labels"]) for issue in issues] == [("T001", ["mvp"]), ("T002", ["mvp"])]
    assert set(issues[0]) == {"title", "body", "labels"}
    for issue in issues:
        prose = [
            each for token in MarkdownIt().parse(issue["body"]) for each in token.children or () if each.type == "text"
        ]
        assert {"@octocat" in each.content for each in prose} == {False}
    assert '@route("GET /search"' in issues[1]["body"]


def written():
    return "\n".join(
        path.read_text()
        for path in Path("out").rglob("*")
        if path.suffix in (".md", ".json", ".jsonl") and path.name != "plan.json"
    )


@pytest.mark.parametrize("to", FOR_TASKS)
def test_every_export_has_the_design_and_what_each_task_needs(plan, export, to):
    assert export(plan, to).code == 0
    design = [plan.approach, "Ranks notes.", "Saving a note", plan.deployment[0].text, plan.details[0].text]
    assert [words for words in design if words not in written()] == []
    tasks = {
        "speckit": "specs/*/tasks.md",
        "taskmaster": ".taskmaster/tasks/*",
        "agents": "TASKS.md",
        "github": "*.jsonl",
    }
    text = next(Path("out").glob(tasks[to])).read_text()
    first, _, second = text.partition("Write search")
    assert [
        words for words in ("Done when: A saved note", "class Tag(Table)", "standard(Tag") if words not in first
    ] == []
    own = (
        plan.decisions[0].answer,
        "def search(keyword: str)",
        "def test_a_note_is_found",
        "Given a write that is killed",
    )
    assert [words for words in own if words not in second] == []


def test_each_scenario_is_exported_with_one_task(export):
    plan = plan_around(case_spec("feeds") + "\n\nstandard(Posted, 'create read')\n")
    export(plan, "agents")
    listed = re.findall(r"Acceptance test (\S+):", Path("out/TASKS.md").read_text())
    assert sorted(listed) == sorted(case.id for case in plan.tests())


@pytest.mark.parametrize("to", FOR_TASKS)
@pytest.mark.parametrize(("name", "words"), [("gym", "def cancel("), ("feeds", "def poll("), ("envdiff", "def diff(")])
def test_a_bare_spec_gets_tasks(planroom, to, name, words):
    Path("spec.py").write_text(case_spec(name))
    result = planroom("export", "spec.py", "--to", to, "--out", "out")
    assert (result.code, words in written(), "approved" in written() + result.err) == (0, True, False)
    assert "T001" in written() or to == "taskmaster"


def test_a_bare_specs_kit_verifies_against_the_spec():
    plan = Plan.of_spec(case_spec("gym"))
    kit = FORMATS["agents"](plan, Path())
    assert set(kit) == {"AGENTS.md", "TASKS.md", "spec.py", "openapi.json", "schema.sql", "scenarios.json"}
    assert ("verify spec.py --url" in kit["AGENTS.md"], plan.tasks) == (True, [])


@pytest.mark.parametrize(
    ("text", "words"),
    [("def f(x: Nothing) -> int: ...", "mine.py:1: "), ("class A(Value):\n    n: int", "no operation")],
)
def test_a_bare_spec_that_gives_no_tasks_is_refused(planroom, text, words):
    Path("mine.py").write_text(text)
    result = planroom("export", "mine.py", "--to", "agents", "--out", "out")
    assert (result.code, words in result.err, Path("out").exists()) == (2, True, False)


def test_a_faulty_spec_is_handed_on_but_nothing_is_made_from_it(plan):
    plan.declare('@route("GET /a/{b}")\ndef broken() -> int: ...')
    assert set(FORMATS["agents"](plan, Path())) == {"AGENTS.md", "TASKS.md", "plan.json", "spec.py"}


def test_the_spec_is_written_as_it_stands_and_replaces_another_only_with_force(plan, export, planroom):
    plan.spec += "\n# A comment,   kept.\n"
    plan.tasks = []
    assert [export(plan, "spec").code, export(plan, "spec").code] == [0, 0]
    assert Path("out/spec.py").read_text() == plan.spec
    Path("out/spec.py").write_text("mine")
    assert (export(plan, "spec").code, Path("out/spec.py").read_text()) == (2, "mine")
    assert (export(plan, "spec", "--force").code, Path("out/spec.py").read_text()) == (0, plan.spec)
    assert planroom("export", "run", "--to", "spec", "--out", "named.py").out == "named.py\n"
    assert Path("named.py").read_text() == plan.spec


def test_a_long_issue_is_cut_between_blocks(plan):
    plan.details[0].text = "@octocat\n" * 10_000
    body = json.loads(FORMATS["github"](plan, Path())["issues.jsonl"].splitlines()[0])["body"]
    assert ("The rest is in plan.md." in body, "octocat" in body, plan.approach in body) == (True, False, True)


def test_a_users_file_is_replaced_only_with_force(plan, export):
    Path("out").mkdir()
    Path("out/TASKS.md").write_text("mine")
    assert export(plan, "agents").code == 2
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {"TASKS.md": "mine"}
    assert export(plan, "agents", "--force").code == 0
    assert "T001" in Path("out/TASKS.md").read_text()


@pytest.mark.parametrize("to", [*FOR_TASKS, "openapi"])
def test_an_export_says_when_the_plan_is_not_approved(plan, export, to):
    result = export(plan.model_copy(update={"status": "needs_attention"}), to)
    assert "not approved" in result.err
    assert "not approved" in Path(result.out.split()[0]).read_text()
