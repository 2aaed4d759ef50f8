"""What `scaffold` writes, `verify` passes."""

import shlex
import sys

import pytest

from planroom.plan.model import Plan
from tests.support.plans import NOTES_SPEC
from tests.support.projects import PACKAGE, notes_plan, running, write_project

SHELF = '''"""Room Desk"""

class Book(Table):
    class_: Literal["a", "b"] = Field(alias="class")
    price: Decimal = Field(gt=0)
    tags: list[str]

standard(Book, "create list update", via="{}")
'''


def test_a_service_passes_twice_on_one_database(planroom):
    plan = notes_plan()
    name = write_project(plan)
    with running() as client:
        for result in [planroom("verify", name, "--url", client.base_url, "--json") for _ in range(2)]:
            assert (result.code, result.json["passed"]) == (0, len(plan.tests())), result.out
            assert (result.json["status"], result.json["next_task"]) == ("passing", None)


def test_a_stub_is_not_built(planroom):
    name = write_project(Plan.of_spec(NOTES_SPEC.replace("Notekeeper", "Room Desk")))
    with running() as client:
        data = planroom("verify", name, "--url", client.base_url, "--json").json
    others = {each["id"]: each["status"] for each in data["scenarios"] if each["status"] != "passing"}
    assert others == {"TC-001": "not built", "TC-002": "in words"}


@pytest.mark.parametrize("via", ["command", "function"])
def test_a_program_passes(planroom, env, via):
    name = write_project(Plan.of_spec(SHELF.format(via)))
    env(PYTHONPATH=PACKAGE.parent.absolute())
    result = planroom("verify", name, "--command", shlex.join([sys.executable, "-m", PACKAGE.name]))
    assert result.code == 0, result.out
