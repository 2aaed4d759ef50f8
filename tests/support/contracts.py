"""Sound format 2 plans, derived from the little that models propose."""

from planroom.plan import model as m
from planroom.plan.contract import Column, Ordering, Parameter, Step
from planroom.plan.derive import derive_tests

ID = {"name": "id", "type": "int", "filled_by": "id"}


def start(idea, interface, language="Python"):
    plan = m.Plan(idea=idea, title="Room Desk", summary="Books rooms.", interface=interface, language=language)
    plan.add(m.Ask, text=idea, kind="feature")
    plan.add(m.Technology, name=language)
    return plan


def offer(plan, text, name, effect, entity=None, **fields):
    requirement = plan.add(m.Requirement, text=text, asks=["A-001"])
    links = {"requirements": [requirement.id], "entity": entity and entity.id}
    return plan.add(m.Endpoint, name=name, operation=name, effect=effect, **links, **fields)


def table(plan, name, *columns, **fields):
    return plan.add(
        m.Entity, name=name, table=f"{name.lower()}s", columns=[Column(**c) for c in (ID, *columns)], **fields
    )


def booking_plan(interface="http", language="Python", *, accounts=True):
    """Rooms and their bookings, with a rule of the user's and a custom operation."""
    plan = start("Book a room for some days, and see what it costs", interface, language)
    room = table(
        plan, "Room", {"name": "name", "type": "str", "unique": True}, {"name": "rate", "type": "int", "above": 0}
    )
    booking = table(
        plan,
        "Booking",
        {"name": "room_id", "type": "int", "references": room.id},
        {"name": "start", "type": "date"},
        {"name": "end", "type": "date"},
        {"name": "state", "type": "str", "values": ["held", "paid"], "default": "held", "filled_by": "default"},
        orderings=[Ordering(first="start", second="end", may_equal=False)],
    )
    book = offer(plan, "A user can book a room", "book_room", "create", booking)
    offer(plan, "A user can change a booking", "change_booking", "update", booking)
    offer(plan, "A user can cancel a booking", "cancel_booking", "delete", booking)
    summary = "The price is the room's rate times the number of nights."
    key = [Parameter(name="booking_id", type="int")]
    price = offer(
        plan, "A user can see a price", "price", "custom", booking, inputs=key, returns="int", summary=summary
    )
    if accounts:
        offer(plan, "A user can log in", "log_in", "login")
    if interface == "http":
        offer(plan, "A user can follow changes", "stream_events", "notify")
    days = {"room_id": 1, "start": "2031-05-01", "end": "2031-05-03"}
    booked = Step(call="book_room", arguments=days, setup=True)
    overlap = plan.add(m.Requirement, text="Bookings must not overlap", is_rule=True, asks=["A-001"])
    book.requirements.append(overlap.id)
    steps = [booked, Step(call="book_room", arguments=days, error="conflict")]
    plan.add(m.Rule, text=overlap.text, operation="book_room", requirements=[overlap.id], assumed=False, steps=steps)
    steps = [
        Step(call="create_room", arguments={"name": "Attic", "rate": 40}, setup=True),
        booked,
        Step(call="price", arguments={"booking_id": 1}, result=80),
    ]
    plan.add(m.Rule, text=summary, operation="price", requirements=list(price.requirements), steps=steps)
    derive_tests(plan)
    return plan


def converter_plan(interface="library", language="Python"):
    plan = start("Turn miles into kilometres", interface, language)
    summary = "Multiplies the miles by 1.6."
    inputs = [Parameter(name="miles", type="float")]
    offer(
        plan,
        "A user can turn miles into kilometres",
        "to_km",
        "custom",
        inputs=inputs,
        returns="float",
        summary=summary,
    )
    steps = [Step(call="to_km", arguments={"miles": 10}, result=16)]
    plan.add(m.Rule, text=summary, operation="to_km", requirements=["FR-001"], steps=steps)
    derive_tests(plan)
    return plan
