import subprocess
from pathlib import Path

import pytest

from planroom.crew import sandbox
from tests.support.command import record
from tests.support.contracts import booking_plan, converter_plan
from tests.support.plans import saved
from tests.support.replies import COLUMNS, KIND, STATEMENTS, functions, in_order

FUNCTION = "Write this one function"
OVERLAP = """
import sqlite3
from errors import Conflict

def check_br_001(db, room_id, start, end):
    query = 'SELECT 1 FROM bookings WHERE room_id = ? AND start < ? AND "end" > ?'
    if db.execute(query, (room_id, end, start)).fetchone():
        raise Conflict("It is taken.")
"""
PRICE = """
import datetime

def nights(row):
    return (row["end"] - row["start"]) // datetime.timedelta(days=1)

def apply_price(db, booking_id):
    row = db.execute("SELECT * FROM bookings JOIN rooms ON rooms.id = room_id WHERE bookings.id = ?", [booking_id])
    row = row.fetchone()
    return math.floor(row["rate"] * (row["end"] - row["start"]) / datetime.timedelta(days=1))

def book_room():
    pass

print(apply_price(None, 1))
"""


@pytest.fixture
def build(server, planroom):
    def run(plan, *versions, attempts=4):
        saved(plan.model_copy(update={"status": "approved"}), Path("run"))
        if versions:
            server.on(FUNCTION, *(f"```python\n{code}\n```" for code in versions))
        flags = [] if sandbox.find_sandbox() else ["--no-sandbox"]
        return planroom("build", "run", "--out", "work", "--json", "--attempts", attempts, *flags)

    return run


def to_km(expression):
    return f"def to_km(miles):\n    return {expression}"


def test_the_team_writes_only_the_stubs_and_the_product_passes_verify(server, build, planroom):
    result = build(booking_plan("cli", accounts=False), OVERLAP, PRICE)
    assert (result.code, set(result.json["requirements"].values()), len(server.calls)) == (0, {"passing"}, 2)
    assert "CREATE TABLE rooms" in server.calls[1].prompt
    report = Path(result.json["run"], "report.md").read_text()
    assert "- `check_br_001` in `room_desk/bookings.py`\n- `apply_price` in" in report
    module = Path("work/room_desk/bookings.py").read_text()
    assert ("print(" in module, "def nights" in module, module.count("def book_room")) == (False, False, 1)
    command = ["git", "-C", "work", "diff", "--name-only", ":/Start the project"]
    assert subprocess.check_output(command, text=True).split() == ["room_desk/bookings.py"]
    Path("main.py").write_text(
        "import runpy, sys\nsys.path[0] += '/work'\nrunpy.run_module('room_desk', run_name='__main__')"
    )
    assert planroom("verify", "run", "--command", "work/.venv/bin/python main.py").code == 0


@pytest.fixture
def flyers(server, planroom):
    """A plan whose four custom rules are all written by code."""
    statements = functions(
        add_flyer="INSERT INTO flyers (code, town) VALUES (?, ?)",
        withdraw="UPDATE flyers SET withdrawn = 1 WHERE id = ?",
        by_town="SELECT town, COUNT(*) FROM flyers GROUP BY town",
        scan="INSERT INTO scans (flyer_code) VALUES (?)",
        scan_count="SELECT COUNT(*) FROM scans WHERE flyer_code = ?",
    )
    server.on(KIND, {"kind": "command-line tool"})
    server.on(STATEMENTS, in_order(statements))
    columns = ["code TEXT NOT NULL UNIQUE", "town TEXT NOT NULL", "withdrawn BOOLEAN"]
    server.on(COLUMNS, in_order(columns, ["flyer_code TEXT NOT NULL"]))
    assert planroom("plan", "Track flyers", "--out", "planned").code == 0
    return record("planned").plan


def test_a_rule_that_code_wrote_is_built_from_its_query_with_no_model(server, build, flyers):
    result = build(flyers)
    assert (result.code, len(flyers.rules), server.asked(FUNCTION)) == (0, 4, [])
    assert "No model wrote any" in result.err


def test_a_query_that_fails_its_scenario_goes_to_the_model(server, build, flyers):
    flyers.operation("by_town").how = "SELECT town, 0 FROM flyers"
    query = "SELECT town, COUNT(*) FROM flyers GROUP BY town"
    result = build(flyers, f"def by_town(db):\n    return {{row[0]: row[1] for row in db.execute({query!r})}}")
    report = Path(result.json["run"], "report.md").read_text()
    assert (result.code, "`by_town` in" in report, "`apply_scan` in" in report) == (0, True, False)


def test_versions_written_apart_that_agree_put_the_example_in_doubt(server, build):
    plan = converter_plan()
    plan.rules[0].steps[0].result = plan.tests[0].steps[0].result = 15
    result = build(plan, to_km("miles * 1.6"), to_km("miles * 8 / 5"))
    assert (result.code, len(server.calls)) == (3, 2)
    assert server.calls[0].prompt == server.calls[1].prompt
    assert "Two versions of to_km, written apart, both give 16.0" in Path(result.json["run"], "report.md").read_text()
    assert "1.6" in Path("work/room_desk/core.py").read_text().rpartition('"""')[2]


def test_versions_that_both_come_to_nothing_put_no_example_in_doubt(server, build):
    result = build(converter_plan(), to_km("miles * 0"), to_km("miles - miles"), to_km("miles * 1.6"))
    assert (result.code, "written apart" in result.err) == (0, False)


def test_a_version_that_was_told_an_earlier_result_is_no_second_opinion(server, build):
    versions = [to_km(expression) for expression in ("miles * 2", "miles * 3", "miles + miles", "miles * 1.6")]
    result = build(converter_plan(), *versions)
    assert (result.code, "written apart" in result.err) == (0, False)
    assert ["got " in call.prompt for call in server.calls] == [False, False, True, True]


def test_a_function_that_no_model_wrote_is_not_credited_to_one(server, build):
    result = build(converter_plan(), "pass", "pass", attempts=1)
    assert (result.code, "No model wrote any" in result.err) == (3, True)


def test_the_users_own_example_is_never_in_doubt(server, build):
    plan = converter_plan()
    plan.rules[0].assumed = False
    result = build(plan, to_km("miles * 2"), to_km("miles + miles"), to_km("miles * 1.6"))
    assert (result.code, "written apart" in result.err) == (0, False)
    assert "got 20" in server.calls[1].prompt


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        (to_km('db.execute(f"SELECT {miles}")'), "must be fixed text"),
        ("def to_km(miles):\n    query = 'SELECT ' + miles\n    return db.execute(query)", "must be fixed text"),
        (to_km("16"), "must work from its parameters"),
        ("def to_km(miles):\n    pass", "must work from its parameters"),
        ("def to_km(distance):\n    return distance * 1.6", "parameters must be exactly miles"),
        (to_km("miles * 1.6, 'km'"), "must return one float, and nothing else"),
        ("def convert(miles):\n    return miles * 1.6", "no function called to_km"),
    ],
)
def test_a_function_that_does_not_fit_its_stub_goes_back(server, build, code, complaint):
    assert build(converter_plan(), code, to_km("miles * 1.6")).code == 0
    assert complaint in server.calls[1].prompt


def test_a_service_is_not_built_without_its_packages(server, build):
    result = build(booking_plan())
    assert (result.code, server.calls) == (2, [])
    assert "cannot run without fastapi" in result.err
