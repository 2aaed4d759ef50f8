"""What `scaffold` writes, `verify` passes."""

import shlex
import sys
from contextlib import chdir

import pytest

from planroom.plan.model import Plan
from tests.support.plans import NOTES_SPEC
from tests.support.projects import App, notes_plan, write_plan

SHELF = '''"""Room Desk"""

class Book(Table):
    class_: Literal["a", "b"] = Field(alias="class")
    price: Decimal = Field(gt=0)
    tags: list[str]

standard(Book, "create list update", via="{}")
'''


@pytest.mark.projects
def test_a_service_passes_twice_on_one_database(planroom):
    plan = notes_plan()
    with App().write(plan).serving() as client:
        results = [planroom("verify", write_plan(plan), "--url", client.base_url, "--json") for _ in range(2)]
    for result in results:
        assert (result.code, result.json["passed"]) == (0, len(plan.tests())), result.out
        assert (result.json["status"], result.json["next_task"]) == ("passing", None)


@pytest.mark.processes
def test_a_stub_is_not_built(planroom):
    with App().write(Plan.of_spec(NOTES_SPEC)).serving() as client:
        data = planroom("verify", "app/spec.py", "--url", client.base_url, "--json").json
    others = {each["id"]: each["status"] for each in data["scenarios"] if each["status"] != "passing"}
    assert (others.pop("TC-001"), others.pop("TC-002"), set(others.values()) - {"not built"}) == (
        "not built",
        "in words",
        set(),
    )


@pytest.mark.projects
@pytest.mark.parametrize("via", ["command", "function"])
def test_a_program_passes(planroom, via):
    App().write(Plan.of_spec(SHELF.format(via)))
    way_in = ["--command", shlex.join([sys.executable, "-m", "room_desk"])] if via == "command" else []
    with chdir("app"):
        result = planroom("verify", *way_in)
    assert result.code == 0, result.out
