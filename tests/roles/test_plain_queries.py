import sqlite3
from pathlib import Path

import pytest

from planroom.plan import tables
from planroom.plan.derive.scenarios import example_calls
from tests.support.command import record
from tests.support.replies import COLUMNS, SIGNATURE, STATEMENTS, functions, in_order

PERIOD = "Which records should the user be shown"
RUN_OUT = "Each Filter whose life_days days since its last Change have run out."


def rows_of(query, inserts, **parameters):
    with sqlite3.connect(":memory:") as database:
        database.executescript(tables.schema(record().plan) + inserts)
        return database.execute(query, parameters).fetchall()


def plan_filters(server, planroom, period="life_days", date="(SELECT date FROM changes)"):
    statements = functions(
        add_filter=f"INSERT INTO filters (name, {period}) VALUES (?, ?)",
        change="INSERT INTO changes (filter_id, date) VALUES (?, ?)",
        worn=f"SELECT name FROM filters WHERE {period} > {date}",
    )
    server.on(STATEMENTS, in_order(statements))
    filters = ["name TEXT NOT NULL", f"{period} INTEGER NOT NULL"]
    server.on(COLUMNS, in_order(filters, ["filter_id INTEGER NOT NULL", "date DATE NOT NULL"]))
    planroom("plan", "Track filters", "--out", "run")
    return record().plan


@pytest.mark.parametrize(
    ("shown", "name", "ids"), [(RUN_OUT, "A", [1, 3]), (RUN_OUT.replace("run out", "not run out yet"), "B", [2])]
)
def test_a_number_that_is_compared_with_a_date_is_a_period(server, planroom, shown, name, ids):
    server.on(PERIOD, {"shown": shown})
    plan = plan_filters(server, planroom)
    assert plan.status == "approved"
    assert example_calls(plan, plan.rules[0])[-1] == f'worn(today="2031-05-03") → 200 [{{name: "{name}"}}]'
    inserts = """INSERT INTO filters VALUES (1, 'A', 2), (2, 'B', 3), (3, 'never changed', 9);
        INSERT INTO changes VALUES (1, 1, '2031-05-01'), (2, 2, '2031-05-01'), (3, 2, '2031-01-01');"""
    assert [row[0] for row in rows_of(plan.operation("worn").how, inserts, today="2031-05-03")] == ids


@pytest.mark.parametrize("date", ["date LIMIT 1", "DATE('now')", "CURRENT_DATE"])
def test_a_rough_sketch_still_shows_the_period(server, planroom, date):
    server.on(PERIOD, {"shown": RUN_OUT})
    assert plan_filters(server, planroom, date=date).operation("worn").returns == "list[Filter]"


def test_the_model_may_say_that_it_is_no_period(server, planroom):
    server.on(PERIOD, {"shown": "Something else."})
    server.on(SIGNATURE, {"rule": "Those that look worn.", "returns": "list[Filter]"})
    assert plan_filters(server, planroom).rules[0].text == "Those that look worn."


def test_a_period_in_another_unit_is_not_counted_in_days(server, planroom):
    server.on(SIGNATURE, {"rule": "Those past their weeks.", "returns": "list[Filter]"})
    assert plan_filters(server, planroom, "life_weeks").rules[0].text == "Those past their weeks."


@pytest.mark.parametrize(
    ("figure", "rule", "result"),
    [
        ("SUM(km)", "the sum of km over its Trip records", {"A": 6, "B": 5}),
        ("AVG(km) AS mean", "the mean of km over its Trip records", {"A": 3, "B": 5}),
        ("COUNT(*)", "the number of its Trip records", {"A": 2, "B": 1}),
    ],
)
def test_a_figure_for_each_group_gets_its_rule_and_example_from_code(server, planroom, figure, rule, result):
    statements = functions(
        add_trip="INSERT INTO trips (car, km) VALUES (?, ?)", by_car=f"SELECT car, {figure} FROM trips GROUP BY car"
    )
    server.on(STATEMENTS, in_order(statements))
    server.on(COLUMNS, in_order(["car TEXT NOT NULL", "km REAL NOT NULL"]))
    assert planroom("plan", "Log trips", "--out", "run").code == 0
    plan = record().plan
    *made, call = plan.rules[0].steps
    assert (plan.rules[0].text, call.result) == (f"For each car, {rule}.", result)
    inserts = "".join("INSERT INTO trips (car, km) VALUES ('{car}', {km});".format(**step.arguments) for step in made)
    assert dict(rows_of(plan.operation("by_car").how, inserts)) == result
    assert "FROM trips GROUP BY car" in Path("run/plan.md").read_text()


def test_a_query_of_private_records_is_limited_to_the_caller(server, planroom):
    statements = functions(
        log_in="",
        add_trip="INSERT INTO trips (car) VALUES (?)",
        by_car="SELECT car, COUNT(*) FROM trips WHERE user_id = ? GROUP BY car",
    )
    server.on(STATEMENTS, in_order(statements))
    server.on(COLUMNS, in_order(["car TEXT NOT NULL"]))
    assert planroom("plan", "Log trips", "--out", "run").code == 0
    assert "WHERE owner_id = :caller GROUP BY" in record().plan.operation("by_car").how
