from datetime import datetime, timedelta, timezone
from email import message_from_bytes
from pathlib import Path

import pytest

from planroom.errors import UsageError
from planroom.plan.items import Task
from planroom.verify import scenarios, target
from planroom.verify.service import checked_url
from tests.support.plans import case_spec, good_plan, plan_around, saved
from tests.support.projects import PRIVATE_NOTES
from tests.verify.services import WRITTEN, Notes, need, page_of, reply, serving, write_spec, written

# By fault, the scenario that must fail.
BREAKS = {
    "no owner check on GET": "read_note_as_another_user",
    "no owner check on PATCH": "update_note_as_another_user",
    "no owner check on DELETE": "delete_note_as_another_user",
    "no token needed": "create_note_without_a_token",
    "any token will do": "list_notes_with_a_made_up_token",
    "any password will do": "with_a_wrong_password",
    "a short password": "with_a_bad_password",
    "a logout that does nothing": "ends_the_token",
    "a leaked hash": "log_in_succeeds",
    "a leaked password": "log_in_succeeds",
    "a chosen owner": "create_note_with_a_forged_owner_id",
    "a chosen ID": "create_note_with_a_forged_id",
    "a delete that does nothing": "removes_it",
    "a delete of everything": "delete_note_leaves_others_alone",
    "an update that is not kept": "changes_only_text",
    "an update that loses a field": "changes_only_stars",
    "a refused update is kept": "update_note_with_a_bad_stars",
    "half of a refused update is kept": "keeps_all_or_nothing",
    "an ID by counting": "and_create_another",
    "no uniqueness when created": "with_a_taken_slug",
    "no uniqueness when updated": "to_a_taken_slug",
    "a race": "in_a_race_for_slug",
    "a rare race": "in_a_race_for_slug",
    "a token that lasts for weeks": "log_in_succeeds",
    "a length in UTF-16 units": "with_a_bad_password",
    "lower case only when registering": "as_typed",
    "a trimmed text": "with_each_allowed_text",
    "an empty text is skipped": "changes_only_text",
    "a crash on an empty update": "with_no_field",
    "the last changed first": "in_order",
    "the record before the token": "read_note_without_a_token",
    "no limit": "create_note_with_a_bad_stars",
    "a limit that is off by one": "with_each_allowed_stars",
    "a number in quotes": "gives_what_was_saved",
    "a list of everyone's": "list_notes_of_another_user",
    "oldest first": "in_order",
    "no offset": "The limit and the offset",
    "events for everyone": "events_after_update_note",
    "no event when deleted": "events_after_delete_note",
}


@pytest.mark.sweep
def test_a_right_service_passes_twice_on_one_database_and_few_users_sign_in(verify):
    service = Notes()
    for result in (verify(PRIVATE_NOTES, service), verify(PRIVATE_NOTES, service)):
        assert (result.code, result.json["status"], result.json["passed"]) == (0, "passing", 81), result.out
        assert (result.json["requirements"], result.json["tasks"], result.json["next_task"]) == ({}, {}, None)
    assert (service.notes, len(service.users) < 2 * 16) == ({}, True)


@pytest.mark.sweep
@pytest.mark.parametrize("fault", BREAKS)
def test_a_broken_service_is_caught(verify, monkeypatch, fault):
    monkeypatch.setattr(target, "CALL_SECONDS", 1 if fault.startswith("no event") else 10)
    monkeypatch.setattr(scenarios, "RACE_SECONDS", 60 if fault == "a rare race" else 0)
    result = verify(PRIVATE_NOTES, Notes(fault), "-k", BREAKS[fault])
    assert (result.code, {each["status"] for each in result.json["scenarios"]}) == (3, {"failing"})


def test_a_plan_is_reported_by_requirement_and_task(planroom):
    notes = {}

    def answer(request):
        if request.path.startswith("/search"):
            return 501, None
        if request.method == "GET":
            need(request.path in notes, "not_found")
            return 200, notes[request.path]
        if request.path == "/tags":
            return 200, {}
        need(request.body.get("title") and isinstance(request.body["title"], str), "invalid")
        notes["/notes/1"] = request.body | {"id": 1}
        return 201, notes["/notes/1"]

    with serving(answer) as url:
        command = ["verify", saved(good_plan(), Path("run")), "--url", url]
        text, data = planroom(*command).out, planroom(*command, "--json").json
    assert data["requirements"] == {"FR-001": "failing", "FR-002": "not built"}
    assert (data["tasks"], data["next_task"]) == ({"T001": "failing", "T002": "not built"}, "T001")
    for words in (
        'call:     create_tag(note_id=1, name="name-1")',
        'request:  POST /tags {"note_id": 1, "name": "name-1"}',
        "expected: 201",
        "actual:   200 {}",
        "TC-002 in words: The index survives a crash (spec.py:",
        "says:     Given a write",
        "1 scenario in words",
        "Next task: T001 Write save_note",
    ):
        assert words in text


def test_a_service_with_no_routes_has_nothing_built(planroom):
    plan = plan_around(PRIVATE_NOTES)
    plan.add(Task, title="Set up", detail="Make the project.")
    with serving(lambda request: (404, None)) as url:
        data = planroom("verify", saved(plan, Path("run")), "--url", url, "--json").json
    assert (data["passed"], data["failed"], data["next_task"]) == (0, 0, "T001")
    assert set(data["tasks"].values()) == {"not built"}


def test_names_travel_as_their_aliases_and_decimals_as_text(verify):
    spec = """
class Fare(Value):
    class_: str = Field(alias="class")
    net_price: Decimal = Field(alias="netPrice")
    at: datetime

@route("POST /lockers/{lockerRef}/fares", status=202)
def price(locker: str = Field(alias="lockerRef"), *, fares: list[Fare]) -> Fare: ...

@route("GET /fares")
def find(from_: list[int] = Field(alias="from"), open: bool | None = None, near: str | None = None) -> list[Fare]: ...

def test_it():
    fare = price(locker="a/b", fares=[Fare(class_="A", net_price=9.5, at="2030-01-07T18:00:00Z")])
    assert fare.net_price == "9.5" and 9 < fare.net_price < "10" and fare.at >= "2030-01-07T18:00:00Z"
    assert fare == {"class_": "A", "at": "2030-01-07T18:00:00Z"}
    found = find(from_=[1, len(fare.class_)], open=True, near=None)
    assert {"class_": "A"} in found and {"class_": "B"} not in found and found[0] == fare and len(found) != 2
    price(locker=fare.class_, fares=found)
"""
    requests, fare = [], {"class": "A", "netPrice": "9.50", "at": "2030-01-07T19:00:00.000+01:00", "more": 1}

    def answer(request):
        requests.append((request.path, request.body))
        return (202, fare) if request.method == "POST" else (200, [fare])

    assert verify(spec, answer, *WRITTEN, "--disposable").code == 0
    assert requests == [
        ("/lockers/a%2Fb/fares", {"fares": [{"class": "A", "netPrice": "9.5", "at": "2030-01-07T18:00:00Z"}]}),
        ("/fares?from=1&from=1&open=true", {}),
        ("/lockers/A/fares", {"fares": [{"class": "A", "netPrice": "9.50", "at": fare["at"]}]}),
    ]


@pytest.mark.parametrize(
    ("value", "expected", "actual"),
    [
        ([], "assert found[0].cost == 2", "[], which has no [0]"),
        ([{"id": 1, "cost": "3", "note": None}], "assert found[0].cost == 2", 'found[0].cost is "3"'),
        ([{"id": 1, "cost": 2, "note": None}], "Item.cost as a decimal in quotes", None),
        ([{"id": 1, "cost": "2"}], "a field called note in each Item", None),
        ([{"id": 1, "cost": "2", "note": None, "pin": "1"}], "no field called pin", None),
        ({"items": []}, "the result of type list[Item]", None),
    ],
)
def test_a_failure_names_its_line_and_what_was_expected(verify, value, expected, actual):
    spec = """class Item(Table):
    cost: Decimal
    note: str | None = None
    pin: str = Field(hidden=True)
@route("GET /items")
def items() -> list[Item]: ...
@route("POST /stock")
def stock() -> None: ...
def test_it():
    found = items()
    assert found[0].cost == 2
"""
    [(*facts, shown)] = written(verify(spec, lambda request: (200, value)), "line", "call", "expected", "actual")
    assert facts == [11 if actual else 10, "items()", expected]
    assert shown == actual if actual else shown.startswith("200 ")


@pytest.mark.parametrize(
    ("status", "body", "verdict"),
    [
        (425, {"error": "too_early", "message": "", "more": 1}, "passing"),
        (425, {"error": "closed", "message": "No."}, "failing"),
        (400, {"error": "too_early", "message": "No."}, "failing"),
        (425, {"error": "too_early"}, "failing"),
        (425, None, "failing"),
    ],
)
def test_a_refusal_has_its_declared_status_and_shape(verify, status, body, verdict):
    spec = '''
class TooEarly(Refusal): status = 425
class Closed(Refusal): status = 425
class Invalid(Refusal): status = 400
@route("GET /door")
def enter(hour: int = Field(le=23)) -> None:
    """TooEarly: it is before nine."""
def test_early():
    with raises(TooEarly):
        enter(hour=8)
def test_invalid():
    with raises(Invalid):
        enter(hour=25)
'''
    result = verify(spec, lambda request: (status, body) if request.path.endswith("8") else (422, None))
    assert written(result, "status") == [(verdict,), ("failing",)]
    assert written(result, "expected")[1] == ("400 invalid",)


def test_a_redirect_gives_its_address_and_a_file_its_text(verify):
    spec = """
@route("GET /go")
def go() -> Redirect: ...
@route("GET /sheet")
def sheet() -> File: ...
def test_it():
    assert go() == "/sheet"
    assert "a,b" in sheet()
"""

    def answer(request):
        reply(request, 302 if request.path == "/go" else 200, b"a,b", Location="/sheet", Content_Length=3)

    assert verify(spec, answer).code == 0


def test_a_scenario_that_needs_a_role_is_named_and_not_run(verify):
    result = verify(case_spec("gym"), lambda request: (501, None))
    reason = "it needs a user who is staff; give --grant"
    assert (result.code, written(result, "status", "reason")) == (3, [("not run", reason)] * 2)


def test_an_upload_is_a_form_with_the_file_that_the_test_made(verify):
    spec = """
@route("POST /photos")
def put(photo: Upload, caption: str) -> int: ...
def test_it():
    assert put(photo=file("a.png", "pixels"), caption="Zoë") == 1
"""
    parts = []

    def answer(request):
        head = f"Content-Type: {request.handler.headers['content-type']}\n\n".encode()
        form = message_from_bytes(head + request.body).get_payload()
        parts.extend((each.get_param("name", "", "content-disposition"), each.get_filename()) for each in form)
        parts.extend(each.get_payload(decode=True).decode() for each in form)
        return 200, 1

    assert verify(spec, answer, *WRITTEN, "--disposable").code == 0
    assert parts == [("caption", None), ("photo", "a.png"), "Zoë", "pixels"]


@pytest.mark.parametrize(("age", "verdict"), [(0, "passing"), (2, "failing")])
def test_an_email_may_come_back_in_lower_case_and_a_filled_time_is_the_present(verify, age, verdict):
    spec = """
class Guest(Table):
    mail: Email
    at: datetime = Field(filled="now")
standard(Guest, "create")
def test_it():
    assert create_guest(mail="Ann@Example.com").mail == "Ann@Example.com"
"""
    at = datetime.now(timezone(timedelta(hours=9))) - timedelta(hours=age)
    guest = {"id": 1, "mail": "ann@example.com", "at": at.isoformat()}
    assert written(verify(spec, lambda request: (201, guest), *WRITTEN), "status") == [(verdict,)]


def test_a_page_that_is_cut_before_it_is_sorted_is_caught(verify):
    trips = []

    def answer(request):
        if request.method == "GET":
            return 200, sorted(page_of(request, trips), key=lambda each: each["km"])
        trips.append({"id": len(trips), "km": request.body["km"]})
        return 201, trips[-1]

    result = verify(
        'class Trip(Table):\n    km: int\nstandard(Trip, "create list", order="km")', answer, "-k", "in_order"
    )
    assert [each["expected"] for each in result.json["scenarios"]] == ['assert page2 == [{"id": page[0].id}]']


def test_a_call_that_hangs_is_given_up(verify, monkeypatch):
    monkeypatch.setattr(target, "CALL_SECONDS", 1)
    spec = '@route("GET /slow")\ndef slow() -> int: ...\ndef test_it():\n    assert slow() == 1\n'
    assert written(verify(spec, lambda request: None), "actual") == [("no whole answer in 1 s",)]


def test_another_machine_needs_a_flag_and_a_silent_port_is_named(planroom, monkeypatch, dead_url):
    command = ["verify", write_spec(PRIVATE_NOTES), "--url", dead_url]
    assert "Nothing answers at" in planroom(*command).err
    monkeypatch.setattr("planroom.verify.service.is_loopback", lambda host: False)
    refused = planroom(*command)
    assert (refused.code, "--allow-remote" in refused.err) == (2, True)
    assert "Nothing answers at" in planroom(*command, "--allow-remote").err


@pytest.mark.parametrize("host", ["localhost.example", "127.0.0.1.example", "192.0.2.1", "127.0.0.1@example.org"])
def test_only_loopback_is_this_machine(host):
    with pytest.raises(UsageError, match="not this machine"):
        checked_url(f"http://{host}", allow_remote=False)
