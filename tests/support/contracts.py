"""Sound plans with something left to write, for each way in."""

from tests.support.plans import plan_around

_VIAS = {"http": "http", "cli": "command", "library": "function"}
_BOOKINGS = '''"""Room Desk

Books rooms.
"""

{accounts}


class Room(Table):
    name: str = Field(unique=True)
    rate: int = Field(gt=0)


class Booking(Table):
    """Conflict: it overlaps another booking of the room."""

    {owner}
    room: Room
    start: date
    end: date
    state: Literal["held", "paid"] = Field(default="held", on_create=False)

    check("start < end")


standard(Room, "create list", via="{via}", who="{everyone}", needs=["FR-001"])
standard(Booking, via="{via}", who="{holder}", needs=["FR-002"])
{events}


@{way_in}who="{holder}", needs=["FR-003"])
def price(booking_id: int) -> int:
    """The room's rate times the number of nights."""


def test_bookings_do_not_overlap():
    {sign_in}
    attic = {ann}create_room(name="Attic", rate=40)
    {ann}create_booking(room=attic, start="2031-05-01", end="2031-05-03")
    with raises(Conflict):
        {ann}create_booking(room=attic, start="2031-05-02", end="2031-05-04")


def test_two_nights():
    {sign_in}
    attic = {ann}create_room(name="Attic", rate=40)
    booking = {ann}create_booking(room=attic, start="2031-05-01", end="2031-05-03")
    assert {ann}price(booking_id=booking.id) == 80
'''
_CONVERTER = '''"""Room Desk

Turns miles into kilometres.
"""


{way_in}
def to_km(miles: float) -> float:
    """Multiplies the miles by 1.6."""


def test_ten_miles():
    assert to_km(miles=10) == 16
'''


def booking_plan(interface="http", language="Python", *, accounts=True):
    """Rooms and their bookings, with a table's rule and a custom operation."""
    words = dict.fromkeys(("accounts", "owner", "sign_in", "ann"), "") | {"everyone": "anyone", "holder": "anyone"}
    if accounts:
        words = {"accounts": f'accounts(via="{_VIAS[interface]}")', "owner": 'owner: User = Field(filled="caller")'}
        words |= {"sign_in": "ann = user()", "ann": "ann.", "everyone": "user", "holder": "owner"}
    way_in = {"http": 'route("GET /bookings/{booking_id}/price", ', "cli": "command(", "library": "function("}
    events = f'events(Booking, who="{words["holder"]}")' if interface == "http" else ""
    spec = _BOOKINGS.format(via=_VIAS[interface], way_in=way_in[interface], events=events, **words)
    plan = plan_around(spec, "A user can add a room.", "A user can book a room.", "A user can see a price.")
    plan.language = language
    return plan


def converter_plan(interface="library", language="Python"):
    way_in = {"http": '@route("GET /to-km")', "cli": '@command("to-km")', "library": ""}[interface]
    plan = plan_around(_CONVERTER.format(way_in=way_in), "A user can turn miles into kilometres.")
    plan.language = language
    return plan
