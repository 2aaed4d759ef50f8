import json
import re
import shutil
from pathlib import Path

import pytest
from openapi_spec_validator import OpenAPIV31SpecValidator

from planroom.cli.parser import EXPORT_FORMATS
from planroom.outputs.exports import FORMATS
from planroom.plan.model import Endpoint
from tests.support.contracts import booking_plan
from tests.support.plans import hostile_plan, large_plan, saved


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
    assert '**When** Save a note titled "Milk", **Then** It gets id 1.' in spec
    assert "**Storage**: SQLite" in design
    assert "- [ ] T001 [US1] Write save_note: Insert a row into SQLite and return its id in app/store.py" in tasks
    order = re.findall(r"- \[ \] (T\d+)", tasks)
    assert all(order.index(need) < order.index(task.id) for task in plan.tasks for need in task.depends_on)


def test_taskmaster(plan, export):
    export(plan, "taskmaster")
    first, second = json.loads(Path("out/.taskmaster/tasks/tasks.json").read_text())["master"]["tasks"]
    assert (first["id"], first["status"], first["priority"], second["dependencies"]) == (1, "pending", "high", [1])
    assert second["testStrategy"] == 'TC-002: Search for "milk". Expected: One match comes back.'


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
    assert re.search(r"(?s)- \[ \] \*\*T001.*Acceptance test TC-001.*- \[ \] \*\*T002.*After: T001", tasks)


def test_github_issues_are_in_order_and_notify_nobody(export):
    plan = hostile_plan()
    plan.tasks.reverse()
    export(plan, "github")
    issues = [json.loads(line) for line in Path("out/issues.jsonl").read_text().splitlines()]
    assert [(issue["title"][:4], issue["labels"]) for issue in issues] == [("T001", ["mvp"]), ("T002", ["mvp"])]
    assert set(issues[0]) == {"title", "body", "labels"}
    assert "@octocat" not in issues[0]["body"]


@pytest.mark.parametrize("hostile", [False, True])
def test_openapi_is_valid(plan, export, hostile):
    plan = hostile_plan() if hostile else plan
    for route in ("/notes/:note_id", "/a/<int:x>/{x}/{}?q=1", "/"):
        plan.add(Endpoint, method="PUT", name=route, request="a list of Note", response="204")
    assert export(plan, "openapi").code == 0
    document = json.loads(Path("out/openapi.json").read_text())
    assert list(OpenAPIV31SpecValidator(document).iter_errors()) == []
    if not hostile:
        created = document["paths"]["/notes"]["post"]["responses"]["201"]["content"]["application/json"]
        assert created["schema"] == {"$ref": "#/components/schemas/Note"}
        assert set(document["paths"]["/notes/{id}"]) == {"get", "put"}


def test_openapi_has_the_contracts_schemas(export):
    export(booking_plan(), "openapi")
    document = json.loads(Path("out/openapi.json").read_text())
    assert list(OpenAPIV31SpecValidator(document).iter_errors()) == []
    create = document["paths"]["/rooms"]["post"]
    assert create["requestBody"]["content"]["application/json"]["schema"] == {
        "type": "object",
        "properties": {"name": {"type": "string"}, "rate": {"type": "integer", "exclusiveMinimum": 0}},
        "required": ["name", "rate"],
    }
    assert (list(create["responses"]), create["security"]) == (["201", "422", "401", "409"], [{"bearer": []}])
    assert "security" not in document["paths"]["/auth/login"]["post"]
    assert list(document["components"]["schemas"]["User"]["properties"]) == ["id", "email"]
    assert list(document["paths"]["/events"]["get"]["responses"]["200"]["content"]) == ["text/event-stream"]


def test_each_scenario_is_exported_with_the_one_task_that_can_pass_it(export):
    plan = booking_plan()
    export(plan, "agents")
    listed = re.findall(r"Acceptance test (TC-\d+)", Path("out/TASKS.md").read_text())
    assert sorted(listed) == sorted(case.id for case in plan.tests)


def test_openapi_needs_http_endpoints(plan, export):
    plan.endpoints = [Endpoint(id="API-001", name="search")]
    assert export(plan, "openapi").code == 2


def test_a_users_file_is_replaced_only_with_force(plan, export):
    Path("out").mkdir()
    Path("out/TASKS.md").write_text("mine")
    assert export(plan, "agents").code == 2
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {"TASKS.md": "mine"}
    assert export(plan, "agents", "--force").code == 0
    assert "T001" in Path("out/TASKS.md").read_text()


@pytest.mark.parametrize("to", FORMATS)
def test_an_export_says_when_the_plan_is_not_approved(plan, export, to):
    result = export(plan.model_copy(update={"status": "needs_attention"}), to)
    assert "not approved" in result.err
    assert "not approved" in Path(result.out.split()[0]).read_text()
