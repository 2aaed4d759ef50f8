"""What plan.json holds."""

import json
from pathlib import Path

import jsonschema
import pytest

from planroom.plan.parsing import file_schema, plan_data, plan_json
from planroom.runs.plan_files import read_plan_file
from planroom.spec import conventions
from tests.support.command import ROOT
from tests.support.plans import good_plan, hostile_plan, saved, tasks_plan


def test_the_published_schema_is_current():
    assert json.loads((ROOT / "docs/plan.schema.json").read_text("utf-8")) == file_schema(), "run `make schema`"


@pytest.mark.parametrize("make", [good_plan, tasks_plan, hostile_plan])
def test_a_runs_files_hold_its_plan(make):
    plan = make()
    saved(plan, Path("run"))
    data = json.loads(Path("run/plan.json").read_text("utf-8"))
    jsonschema.validate(data, file_schema())
    assert read_plan_file(Path("run/plan.json")) == plan
    assert Path("run/spec.py").read_text("utf-8") == data["spec"] == plan.spec
    assert [each["id"] for each in data["tests"]] == [each.id for each in plan.tests()]


def test_other_tools_find_the_contract_under_its_old_names():
    data = plan_data(tasks_plan())
    assert [each["name"] for each in data["entities"] if each["kind"] == "table"] == ["Task", "User", "Session"]
    assert (len(data["endpoints"]), len(data["relations"]), len(data["refusals"])) == (8, 2, 5)
    assert data["accounts"] == {"roles": [], "login": "email"}


def test_a_file_from_a_release_that_compiled_otherwise_is_not_taken_for_edited(monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setitem(conventions._SUMMARIES, "read", "Fetches a {}.")
        plan = good_plan()
        plan.spec += "# not compiled before\n"
        Path("plan.json").write_text(plan_json(plan).replace("not compiled before", "nor is this"))
    assert "Fetches a Note." in Path("plan.json").read_text()
    assert read_plan_file(Path("plan.json")).contract.operation("read_note").summary == "Returns one Note."
