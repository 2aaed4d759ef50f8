"""`verify --url` leaves alone the records that it did not make."""

import itertools
from pathlib import Path

import pytest

from planroom.spec.compiler import compile_spec
from planroom.verify.reach import first_risk
from tests.support.plans import TASKS_SPEC, case_spec, plan_around, saved
from tests.verify.services import need, page_of, serving

# The name of its sweeping operation gives nothing away.
WEEKLY = '''
class Task(Table):
    title: str

standard(Task, "create list delete")

@route("POST /new-week", needs=["FR-002"])
def new_week() -> None:
    """Drops the tasks."""
'''
ADD = 'task = create_task(title="Milk")'


def reason(*lines, spec=WEEKLY):
    contract = compile_spec(spec + "\ndef test_it():\n" + "".join(f"    {line}\n" for line in lines)).contract
    [case] = contract.tests
    assert len(case.steps) >= len(lines)
    risk = first_risk(contract, case)
    return risk and risk[1]


def test_a_users_record_survives_unless_the_data_is_disposable(planroom):
    mine = {"id": 1, "title": "Mine"}
    tasks, ids = {1: mine}, itertools.count(2)

    def answer(request):
        if request.method == "GET":
            return 200, page_of(request, [*tasks.values()][::-1])
        if request.path == "/tasks":
            need(isinstance(request.body.get("title"), str), "invalid")
            key = next(ids)
            return 201, tasks.setdefault(key, request.body | {"id": key})
        if request.method == "DELETE":
            need(tasks.pop(int(request.path.rpartition("/")[2]), None), "not_found")
        else:
            tasks.clear()
        return 204, None

    spec = f"{WEEKLY}\ndef test_it():\n    {ADD}\n    new_week()\n    assert task not in list_tasks()\n"
    plan = plan_around(spec, "A user can keep tasks.", "A user can start a new week.")
    with serving(answer) as url:
        command = ["verify", saved(plan, Path("run")), "--url", url]
        result, text = planroom(*command, "--json"), planroom(*command).out
        assert tasks == {1: mine}
        whole = planroom(*command, "--json", "--disposable")
        assert tasks == {}
    data = result.json
    assert (result.code, data["passed"], data["failed"], data["held_back"]) == (3, len(plan.tests()) - 1, 0, 1)
    assert (data["requirements"]["FR-002"], data["next_task"]) == ("held back", None)
    [(key, call)] = [(each["id"], each["call"]) for each in data["scenarios"] if each["status"] == "held back"]
    assert call == "new_week() as POST /new-week"
    for words in (f"{key} held back", call, "it names no record", "--disposable"):
        assert words in text
    assert (whole.code, whole.json["passed"], whole.json["held_back"]) == (0, len(plan.tests()), 0)


@pytest.mark.parametrize("spec", [TASKS_SPEC, case_spec("gym")], ids=["tasks", "gym"])
def test_nothing_of_the_examples_is_held_back(spec):
    contract = compile_spec(spec).contract
    assert {first_risk(contract, case) for case in contract.all_tests} == {None}


@pytest.mark.parametrize(
    ("lines", "is_held_back"),
    [
        ([ADD, "delete_task(task.id)"], False),
        ([ADD, "same = task", "delete_task(same)"], False),
        (["list_tasks()"], False),
        (["with raises(NotFound): delete_task(999999999)"], False),
        ([ADD, "delete_task(1)"], True),
        (["with raises(NotFound): delete_task(7)"], True),
        ([ADD, "with raises(Invalid): delete_task()"], True),
        ([ADD, "task = list_tasks()[0]", "delete_task(task.id)"], True),
        ([ADD, "delete_task(task.title)"], True),
    ],
)
def test_a_change_must_name_a_record_that_the_scenario_made(lines, is_held_back):
    assert bool(reason(*lines)) is is_held_back


def test_one_own_key_does_not_excuse_another():
    spec = WEEKLY.replace("new_week()", "new_week(task: Task, into: Task | None = None)")
    assert reason(ADD, "new_week(task)", spec=spec) is None
    assert "its into_id names" in reason(ADD, "new_week(task, into=1)", spec=spec)


@pytest.mark.parametrize(
    ("route", "signature", "is_held_back"),
    [
        ('"GET /x"', "(a: str) -> int", False),
        ('"GET /x", does="create"', "(title: str) -> Task", True),
        ('"POST /x"', "(a: str) -> int", True),
        ('"DELETE /x"', "(a: str) -> None", True),
        ('"POST /x"', "(title: str) -> Task", False),
        ('"POST /x", status=201', "(a: str) -> Task", False),
        ('"POST /x"', "(a: str) -> Task", True),
        ('"POST /x"', "(title: str) -> list[Task]", True),
        ('"PUT /x"', "(title: str) -> Task", True),
    ],
)
def test_the_method_and_the_effect_must_both_be_harmless(route, signature, is_held_back):
    assert bool(reason('act("a")', spec=f"{WEEKLY}@route({route})\ndef act{signature}: ...")) is is_held_back


def test_a_post_in_a_spec_with_no_tables_is_sent_only_if_the_data_is_disposable(planroom):
    spec = '@route("POST /purge")\ndef purge(days: int) -> int: ...\ndef test_it():\n    assert purge(days=1) == 0\n'
    Path("spec.py").write_text(spec)
    heard = []

    def answer(request):
        heard.append(request.method)
        return 200, 0

    with serving(answer) as url:
        held = planroom("verify", "spec.py", "--url", url, "--json")
        assert (held.code, held.json["scenarios"][0]["status"], "POST" in heard) == (3, "held back", False)
        sent = planroom("verify", "spec.py", "--url", url, "--json", "--disposable")
        assert (sent.json["scenarios"][0]["status"], "POST" in heard) == ("passing", True)


def test_a_new_user_may_change_their_own_account_and_sweep_nothing():
    spec = TASKS_SPEC + 'standard(User, "delete", who="owner")\n@route("POST /x", who="user")\ndef sweep() -> None: ...'
    assert reason("ann = user()", "ann.delete_user(ann.id)", spec=spec) is None
    assert "names no record" in reason("ann = user()", "ann.sweep()", spec=spec)
