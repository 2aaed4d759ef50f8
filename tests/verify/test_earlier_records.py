"""A verdict does not depend on the records that were there before."""

from datetime import date

import pytest

from tests.support.projects import PRIVATE_NOTES
from tests.verify.services import WRITTEN, Notes, need, page_of, written


class Log:
    """Keeps whatever is posted, for good, and refuses a body that `is_taken` by an earlier one."""

    def __init__(self, is_taken=lambda body, other: False, is_valid=lambda body: True, total=sum):
        self.rows, self.is_taken, self.is_valid, self.total = [], is_taken, is_valid, total

    def __call__(self, request):
        if request.path == "/totals":
            cars = {row["car"] for row in self.rows}
            return 200, {car: self.total(row["km"] for row in self.rows if row["car"] == car) for car in cars}
        if request.method == "GET":
            return 200, self.rows
        need(self.is_valid(request.body), "invalid")
        need(not any(self.is_taken(request.body, row) for row in self.rows), "conflict")
        self.rows.append(request.body | {"id": len(self.rows) + 1})
        return 201, self.rows[-1]


@pytest.mark.parametrize(("total", "verdict"), [(sum, "passing"), (max, "failing")])
def test_a_computed_result_is_judged_on_the_scenarios_own_records(verify, total, verdict):
    spec = """
class Trip(Table):
    car: str
    km: int
standard(Trip, "create list")
@route("GET /totals")
def totals() -> dict[str, int]: ...
def test_sums():
    create_trip(car="A", km=2)
    create_trip(car="A", km=3)
    assert len(list_trips()) == 2
    assert totals() == {"A": 5}
    assert totals()["A"] == 5
"""
    service = Log(is_valid=lambda body: "km" in body, total=total)
    for result in (verify(spec, service, *WRITTEN), verify(spec, service, *WRITTEN)):
        assert written(result, "status") == [(verdict,)], result.out


def test_a_list_may_be_refused_after_a_record_was_made(verify):
    spec = """
class Trip(Table): ...
standard(Trip, "create list")
def test_it():
    create_trip()
    with raises(Invalid):
        list_trips(limit=0)
"""
    result = verify(spec, lambda request: (201, {"id": 1}) if request.method == "POST" else need(0, "invalid"))
    assert written(result, "status") == [("passing",)]


def test_values_are_sent_as_written_unless_an_earlier_record_has_them(verify):
    spec = """
class Book(Table):
    isbn: str = Field(unique=True, examples=["9780306406157"])
standard(Book, "create")
def test_it():
    assert create_book(isbn="9781861972712").isbn == "9781861972712"
"""
    service = Log(lambda body, row: body["isbn"] == row["isbn"], lambda body: len(body.get("isbn", "")) == 13)
    assert [verify(spec, service, *WRITTEN).code for _ in range(2)] == [0, 0]
    assert (service.rows[0]["isbn"], {row["isbn"].isdigit() for row in service.rows}) == ("9781861972712", {True})
    service.is_valid = lambda body: body.get("isbn") == "9781861972712"
    [(status, reason)] = written(verify(spec, service, *WRITTEN), "status", "reason")
    assert (status, "on an empty database" in reason) == ("not run", True)


def test_a_moved_date_stays_on_its_side_of_today(verify):
    spec = '''
class Booking(Table):
    """Invalid: the day has passed.
    Conflict: the day is booked."""
    day: date
standard(Booking, "create")
def test_it():
    create_booking(day="2090-01-02")
    with raises(Conflict):
        create_booking(day="2090-01-02")
    with raises(Invalid):
        create_booking(day="2020-01-06")
'''
    service = Log(lambda body, row: body["day"] == row["day"], lambda body: body.get("day", "") > str(date.today()))
    assert [verify(spec, service, *WRITTEN).code for _ in range(2)] == [0, 0]
    assert {date.fromisoformat(row["day"]).weekday() for row in service.rows} == {0}
    service.is_taken = lambda body, row: True
    assert written(verify(spec, service, *WRITTEN), "status") == [("failing",)]


def test_records_that_fill_the_first_page_change_no_verdict(verify):
    spec = """
class Trip(Table):
    km: int
standard(Trip, "create list", order="km")
def test_it():
    trip = create_trip(km=5)
    assert list_trips() == [trip]
"""
    trips = [{"id": number, "km": 0} for number in range(300)]

    def answer(request):
        if request.method == "GET":
            return 200, page_of(request, sorted(trips, key=lambda each: each["km"]))
        trips.append({"id": len(trips), "km": request.body["km"]})
        return 201, trips[-1]

    assert verify(spec, answer, "-k", "TC-", "-k", "in_order", "-k", "holds_a_new_record").json["passed"] == 3


def test_a_standard_scenario_never_tries_the_same_account_twice(verify):
    service, tried = Notes(), []
    for _ in range(2):
        verify(PRIVATE_NOTES, lambda request: tried.append(request.body) or service(request), "-k", "unknown_account")
    assert len({body["email"] for body in tried}) == 2


def test_an_attempt_that_meets_an_earlier_record_is_played_again(verify):
    spec = '''
class Trip(Table):
    """Conflict: it is too far."""
    car: str
    km: int
    unique("car", "km")
standard(Trip, "create")
def test_it():
    with raises(Conflict):
        create_trip(car="van", km=0)
'''
    log = Log(is_taken=lambda body, other: (body["car"], body["km"]) == (other["car"], other["km"]))
    assert verify(spec, log, "-k", "past_its_rule").code == 0
    log.rows[:] = log.rows[1:2]  # the one that the attempt makes
    assert (verify(spec, log, "-k", "past_its_rule").code, len(log.rows) > 3) == (0, True)
