import shutil
import sys
from pathlib import Path

import pytest

from planroom.errors import UsageError
from planroom.plan.contract import Step
from planroom.plan.derive import derive_tests
from planroom.plan.model import Rule
from planroom.verify import target
from planroom.verify.service import checked_url
from tests.support.contracts import booking_plan, offer, start, table
from tests.support.projects import notes_plan, running, write_plan, write_project

BREAKS = {
    "no owner check": ("database.py", "if owner != caller:", "if False:", "Another user cannot reach"),
    "a delete that does nothing": ("notes.py", 'database.delete(db, "notes", note_id)', "pass", "is gone"),
    "a leaked hash": ("encoding.py", '"password_hash", ', "", "A new user can log in"),
    "any password will do": ("credentials.py", "return hmac.", "return stored or hmac.", "A wrong password"),
    "no token needed": ("api.py", "return auth.current_user(db, token)", "return 1", "without a token"),
    "a list of everyone's": ("notes.py", '{"owner_id": caller}', "{}", "The list holds"),
    "an update that is not kept": ("database.py", "if given := _given(values):", "if given := {}:", "is kept"),
    "no uniqueness": ("schema.sql", "slug TEXT NOT NULL UNIQUE", "slug TEXT NOT NULL", "with the same slug"),
    "a short password": ("auth.py", "len(password) >= 8", "True", "A value of password"),
    "events for everyone": ("broadcast.py", "if only_to in (None, user):", "if True:", "is pushed"),
    "no events": ("broadcast.py", "if only_to in (None, user):", "if False:", "is pushed"),
    "a logout that does nothing": ("auth.py", "database.delete(", "print(", "after logging out"),
}


@pytest.fixture
def verify(planroom):
    return lambda client, *flags: planroom("verify", "plan.json", "--url", client.base_url, *flags)


def test_a_scaffolded_service_passes_twice_on_one_database(verify):
    plan = notes_plan()
    write_project(plan)
    with running() as client:
        for result in (verify(client, "--json"), verify(client, "--json")):
            assert (result.code, result.json["passed"], result.json["failed"]) == (0, len(plan.tests), 0), result.out
            assert (result.json["status"], result.json["next_task"]) == ("passing", None)


@pytest.mark.parametrize("fault", BREAKS)
def test_a_broken_service_is_caught(verify, monkeypatch, fault):
    *change, title = BREAKS[fault]
    plan = notes_plan()
    write_project(plan, change)
    plan.tests = [case for case in plan.tests if title in case.title]
    write_plan(plan)
    monkeypatch.setattr(target, "CALL_SECONDS", 1 if fault == "no events" else 10)
    with running() as client:
        result = verify(client, "--json")
    assert (result.code, result.json["passed"], result.json["failed"]) == (3, 0, len(plan.tests)), result.out


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_a_service_in_javascript_passes(verify):
    write_plan(notes_plan())
    with running("node", Path(__file__).with_name("notes.mjs")) as client:
        result = verify(client)
    assert (result.code, " 0 failing, 0 not built" in result.out) == (0, True), result.out


def test_stubs_are_reported_with_the_call_and_the_next_task(verify):
    write_project(booking_plan(accounts=False))
    with running() as client:
        text, data = verify(client).out, verify(client, "--json").json
    assert (data["failed"], data["not_built"], data["tasks"][data["next_task"]]) == (1, 1, "failing")
    assert sorted(data["requirements"].values()) == ["failing", "not built", *["passing"] * 4]
    for words in (
        "call:     book_room(",
        "as POST /bookings",
        "expected: 409 conflict",
        "actual:   201 {",
        "Next task: T004",
    ):
        assert words in text


def test_a_service_with_no_routes_has_nothing_built(verify):
    write_plan(booking_plan())
    with running(sys.executable, "-c", "import bottle, os; bottle.run(port=os.environ['PORT'], quiet=True)") as client:
        data = verify(client, "--json").json
    assert (data["passed"], data["failed"], data["next_task"]) == (0, 0, "T001")


def test_a_computed_result_is_judged_on_the_scenarios_own_records(verify):
    plan = start("Total the trips", "http")
    trip = table(plan, "Trip", {"name": "car", "type": "str"}, {"name": "km", "type": "int"})
    offer(plan, "A user can log a trip", "add_trip", "create", trip)
    offer(plan, "A user can see totals", "totals", "custom", trip, returns="dict[str, int]", summary="Sums.")
    made = [Step(call="add_trip", arguments={"car": "A", "km": km}, setup=True) for km in (2, 3)]
    steps = [*made, Step(call="totals", result={"A": 5})]
    plan.add(Rule, text="Sums.", operation="totals", requirements=["FR-002"], steps=steps)
    derive_tests(plan)
    for function, code in (("SUM", 0), ("MAX", 3)):
        body = f'return dict(db.execute("SELECT car, {function}(km) FROM trips GROUP BY car").fetchall())'
        write_project(plan, ("trips.py", 'raise NotImplementedError("totals")', body))
        with running() as client:
            assert [verify(client).code, verify(client).code] == [code, code]


def test_a_call_that_hangs_is_given_up(verify, monkeypatch):
    plan = notes_plan()
    plan.tests = plan.tests[:1]
    write_project(plan, ("auth.py", "require(len", "__import__('time').sleep(60)\n    require(len"))
    monkeypatch.setattr(target, "CALL_SECONDS", 0.5)
    with running() as client:
        assert "no whole answer in 0.5 s" in verify(client).out


def test_another_machine_needs_a_flag_and_a_silent_port_is_named(planroom, monkeypatch, dead_url):
    write_plan(notes_plan())
    assert "Nothing answers at" in planroom("verify", "plan.json", "--url", dead_url).err
    monkeypatch.setattr("planroom.verify.service.is_loopback", lambda host: False)
    refused = planroom("verify", "plan.json", "--url", dead_url)
    assert (refused.code, "--allow-remote" in refused.err) == (2, True)
    assert "Nothing answers at" in planroom("verify", "plan.json", "--url", dead_url, "--allow-remote").err


@pytest.mark.parametrize("host", ["localhost.example", "127.0.0.1.example", "192.0.2.1", "127.0.0.1@example.org"])
def test_only_loopback_is_this_machine(host):
    with pytest.raises(UsageError, match="not this machine"):
        checked_url(f"http://{host}", allow_remote=False)
