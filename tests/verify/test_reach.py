"""`verify --url` leaves alone the records that it did not make."""

import pytest

from planroom.plan.contract import Parameter, Step, reference
from planroom.plan.derive import derive_tests
from planroom.plan.model import Case, Plan, Rule
from planroom.verify.reach import first_risk
from planroom.verify.scenarios import Result, _settle_doubts
from tests.support.command import ROOT
from tests.support.contracts import converter_plan, offer, start, table
from tests.support.projects import running, write_project

ADD = Step(call="create_task", arguments={"title": "Milk"}, save="task")
OWN = {"task_id": reference("task")}
ACCOUNT = {"email": "ann@example.com", "password": "correct-horse-1"}
REGISTER, LOG_IN = (Step(call=name, actor="ann", arguments=ACCOUNT) for name in ("register", "log_in"))


def tasks_plan(*, accounts=False):
    """The name of its sweeping operation gives nothing away."""
    plan = start("Keep tasks", "http")
    task = table(plan, "Task", {"name": "title", "type": "str"})
    for effect in ("create", "list", "read", "update", "delete"):
        offer(plan, f"A user can {effect} tasks", f"{effect}_task", effect, task)
    if accounts:
        offer(plan, "A user can log in", "log_in", "login")
    fields = {"returns": "none", "summary": "Drops the tasks.", "changes_data": True}
    sweep = offer(plan, "A user can start a new week", "new_week", "custom", task, **fields)
    steps = [ADD.model_copy(update={"setup": True}), Step(call="new_week")]
    plan.add(Rule, text="Drops the tasks.", operation="new_week", requirements=sweep.requirements, steps=steps)
    derive_tests(plan)
    return plan


def held_back(plan):
    return [risk[0].call for case in plan.tests if (risk := first_risk(plan, case))]


def reason(plan, *steps):
    risk = first_risk(plan, Case(id="TC-900", steps=list(steps)))
    return risk and risk[1]


def test_a_users_record_survives_unless_the_data_is_disposable(planroom):
    plan = tasks_plan()
    write_project(plan, ("tasks.py", 'raise NotImplementedError("new_week")', 'db.execute("DELETE FROM tasks")'))
    with running() as client:
        mine = client.post("/tasks", json={"title": "Mine"}).json()
        command = ["verify", "plan.json", "--url", client.base_url]
        result, text = planroom(*command, "--json"), planroom(*command).out
        assert client.get("/tasks").json() == [mine]
        whole = planroom(*command, "--json", "--disposable")
        assert mine not in client.get("/tasks").json()
    data = result.json
    assert (result.code, data["passed"], data["failed"], data["held_back"]) == (3, len(plan.tests) - 1, 0, 1)
    assert (data["requirements"]["FR-006"], data["next_task"]) == ("held back", None)
    [(key, call)] = [(each["id"], each["call"]) for each in data["scenarios"] if each["status"] == "held back"]
    assert call == "new_week() as POST /new-week"
    for words in (f"{key} held back", call, "it names no record", "--disposable"):
        assert words in text
    assert (whole.code, whole.json["passed"], whole.json["held_back"]) == (0, len(plan.tests), 0)


def test_nothing_of_the_default_plan_is_held_back():
    plan = Plan.model_validate_json((ROOT / "docs/example/plan.json").read_bytes())
    assert (len(plan.tests) > 10, held_back(plan)) == (True, [])


@pytest.mark.parametrize(
    ("steps", "is_held_back"),
    [
        ([ADD, Step(call="delete_task", arguments=OWN)], False),
        ([Step(call="read_task", arguments={"task_id": 1})], False),
        ([ADD, Step(call="delete_task", arguments={"task_id": 1})], True),
        ([Step(call="update_task", arguments={"task_id": 7, "title": "A"}, error="not_found")], True),
        ([ADD, Step(call="delete_task", error="invalid")], True),
        (
            [
                ADD,
                Step(call="read_task", arguments={"task_id": 1}, save="task"),
                Step(call="delete_task", arguments=OWN),
            ],
            True,
        ),
        ([ADD, Step(call="delete_task", arguments={"task_id": reference("task", "title")})], True),
    ],
)
def test_a_change_must_name_a_record_that_the_scenario_made(steps, is_held_back):
    assert bool(reason(tasks_plan(), *steps)) is is_held_back


def test_one_own_key_does_not_excuse_another():
    plan = tasks_plan()
    keys = [Parameter(name=name, type="int", references=plan.entities[0].id) for name in ("task_id", "into")]
    plan.operation("new_week").inputs = keys
    assert reason(plan, ADD, Step(call="new_week", arguments=OWN)) is None
    assert "its into names" in reason(plan, ADD, Step(call="new_week", arguments=OWN | {"into": 1}))


@pytest.mark.parametrize(
    ("method", "changes_data", "creates", "is_held_back"),
    [
        ("GET", False, False, False),
        ("GET", True, False, True),
        ("POST", False, False, True),
        ("DELETE", False, False, True),
        ("POST", True, True, False),
        ("PUT", True, True, True),
    ],
)
def test_the_method_and_the_effect_must_both_be_harmless(method, changes_data, creates, is_held_back):
    plan = tasks_plan()
    sweep = plan.operation("new_week")
    sweep.method, sweep.changes_data, sweep.creates = method, changes_data, creates
    assert held_back(plan) == ["new_week"] * is_held_back


def test_a_calculation_may_be_posted_to_a_product_with_no_records():
    plan = converter_plan("http")
    plan.operation("to_km").method = "POST"
    assert held_back(plan) == []


def test_only_a_new_accounts_own_records_may_be_swept():
    plan, sweep = tasks_plan(accounts=True), Step(call="new_week", actor="ann")
    assert (held_back(plan), reason(plan, REGISTER, LOG_IN, sweep)) == ([], None)
    assert "did not register" in reason(plan, LOG_IN, sweep)
    plan.operation("new_week").access = "user"
    assert "names no record" in reason(plan, REGISTER, LOG_IN, sweep)


def test_a_route_that_was_never_tried_is_not_called_missing():
    refused = Result(Case(id="TC-001", steps=[Step(call="renew", error="not_found")]), doubted="renew")
    _settle_doubts([refused, Result(Case(id="TC-002", steps=[Step(call="renew")]), "held back")])
    assert refused.status == "held back"
