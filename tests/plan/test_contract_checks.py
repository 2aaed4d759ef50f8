"""Each check of the contract fails on the fault that it is for."""

import re

import pytest

from planroom.plan import model as m
from planroom.plan.checks import errors
from planroom.plan.contract import Parameter, Step, Value
from tests.support.command import ROOT
from tests.support.contracts import booking_plan


def change(find, **fields):
    return lambda plan: vars(find(plan)).update(fields)


def operation(name):
    return lambda plan: plan.operation(name)


def last_step(plan):
    return next(case for case in plan.tests if case.origin == "BR-002").steps[-1]


def drop(name):
    return lambda plan: plan.drop({plan.operation(name).id})


def snippet(code):
    return lambda plan: plan.add(m.Snippet, task="T007", path="room_desk/bookings.py", language="Python", code=code)


def second_example(plan):
    steps = [*plan.rules[1].steps[:-1], Step(call="price", arguments={"booking_id": 1}, result=40)]
    plan.add(m.Rule, text="One night is free.", operation="price", steps=steps)


def more_rooms_than_were_made(plan):
    plan.rules[1].steps[-1] = Step(call="list_rooms", result=[{"name": "Attic"}, {"name": "Attic"}])


def catch_all_route(plan):
    vars(plan.operation("price")).update(name="/{code}", inputs=[Parameter(name="code", type="str")])


FAULTS = [
    ("no-operation", drop("cancel_booking")),
    ("unknown-operation", change(last_step, call="cost")),
    ("unknown-operation", change(lambda plan: plan.tasks[3], operations=["paint_room"])),
    ("unknown-route", change(lambda plan: plan.tasks[3], detail="Add GET /rooms/{id}/photos first.")),
    ("unknown-route", snippet("import fastapi\napp = fastapi.FastAPI()\n@app.get('/nowhere')\ndef f():\n    return 1")),
    ("unknown-field", change(last_step, arguments={"booking_id": 1, "coupon": "x"})),
    ("unknown-field", change(last_step, arguments={"booking_id": {"$ref": "invoice.id"}})),
    ("unknown-field", change(last_step, call="get_booking", result={"colour": "red"})),
    ("unknown-field", change(operation("price"), name="/bookings/{number}/price")),
    ("unknown-field", change(operation("book_room"), inputs=[Parameter(name="colour", type="str")])),
    ("unknown-field", snippet("def f(db):\n    return db.execute('SELECT cost FROM rooms WHERE id = ?', (1,))")),
    ("undefined-name", snippet("def f(start):\n    return date.today() - start")),
    ("wrong-type", change(last_step, arguments={"booking_id": "one"})),
    ("wrong-type", change(last_step, arguments={"booking_id": True})),
    ("wrong-type", change(last_step, arguments={"booking_id": {"$ref": "booking.start"}})),
    ("wrong-type", change(last_step, result="eighty")),
    ("wrong-type", change(lambda plan: plan.rules[1].steps[0], arguments={"name": "Attic", "rate": -1})),
    (
        "wrong-type",
        change(lambda plan: plan.rules[1].steps[1], arguments={"room_id": 1, "start": "May", "end": "June"}),
    ),
    ("missing-argument", change(last_step, arguments={})),
    ("unknown-error", change(last_step, error="conflict")),
    ("unknown-entity", change(lambda plan: plan.entities[1].column("room_id"), references="E-099")),
    ("unknown-entity", change(operation("book_room"), entity=None)),
    ("unknown-type", change(operation("price"), returns="Money")),
    ("duplicate-field", change(lambda plan: plan.entities[0].column("rate"), name="name")),
    ("bad-table", change(lambda plan: plan.entities[1], table="rooms")),
    ("never-created", drop("create_room")),
    ("secret-in-response", change(operation("register"), outputs=[Value(name="password_hash", type="str")])),
    ("secret-in-response", change(operation("log_in"), outputs=[Value(name="password", type="str")])),
    ("no-login", drop("log_in")),
    ("no-login", change(last_step, actor="eve")),
    ("colliding-paths", catch_all_route),
    ("colliding-paths", change(lambda plan: plan.files[0], path="Room_Desk/Auth.py")),
    ("colliding-paths", change(lambda plan: plan.files[0], path="tests")),
    ("no-example", change(lambda plan: plan.rules[0], steps=[])),
    ("contradiction", second_example),
    ("contradiction", more_rooms_than_were_made),
    ("no-test", lambda plan: plan.drop({case.id for case in plan.tests if case.steps[-1].call == "list_rooms"})),
]


@pytest.mark.parametrize(("rule", "spoil"), FAULTS)
def test_a_planted_fault_is_an_error(rule, spoil):
    plan = booking_plan()
    spoil(plan)
    assert rule in [finding.rule for finding in errors(plan)]


@pytest.mark.parametrize(
    "sound",
    [
        snippet("def f(db, key):\n    return db.execute('SELECT rate FROM rooms WHERE id = ?', (key,)), price(key)"),
        change(lambda plan: plan.tasks[3], detail="Add GET /bookings/:id first."),
        change(operation("stream_events"), name="/bookings/live"),
        change(lambda plan: plan.rules[1].steps[-1], call="list_rooms", arguments={}, result=[{"name": "Attic"}]),
    ],
)
def test_what_only_resembles_a_fault_passes(sound):
    plan = booking_plan()
    sound(plan)
    assert errors(plan) == []


def test_the_manual_lists_every_rule():
    listed = set(re.findall(r"`([a-z-]+)`", (ROOT / "docs/checks.md").read_text()))
    assert {rule for rule, _ in FAULTS} <= listed
