"""Room Desk

A service with rules that a second request, a PATCH or a forged field could go round.
"""

accounts(roles=["member", "staff"])


class Room(Table):
    owner: User = Field(filled="caller")
    places: int = Field(ge=1)


class Booking(Table):
    """Conflict: it overlaps another booking of the room."""

    owner: User = Field(filled="caller")
    room: Room
    starts_at: datetime
    ends_at: datetime
    price: Decimal = Field(default=0, ge=0)
    status: Literal["held", "paid"] = Field(default="held", on_create=False, on_update=False)

    check("ends_at > starts_at")


class Seat(Table):
    room: Room
    holder: User = Field(filled="caller")


class Cache(Table):
    """Its title and its label are trimmed."""

    owner: User = Field(filled="caller", on_delete="cascade")
    title: str = Field(min_length=1, max_length=20)
    label: str = "plain"
    text: str | None = None

    unique("owner", "title")


standard(User, "update delete", who="owner")
standard(Room, "create read", who="user")
standard(Room, "delete", who="owner")
standard(Booking, who="owner")
standard(Cache, who="owner")
standard(Seat, "list", who="staff")
events(Cache, who="owner")


@route("POST /rooms/{room_id}/seats", who="user", status=201)
def take_seat(room_id: int) -> Seat:
    """Gives the caller a seat.

    Conflict: every place is taken.
    """


def test_bookings_do_not_overlap():
    ann = user()
    room = ann.create_room(places=1)
    ann.create_booking(room=room, starts_at="2031-05-01T10:00:00Z", ends_at="2031-05-01T12:00:00Z")
    with raises(Conflict):
        ann.create_booking(room=room, starts_at="2031-05-01T11:00:00Z", ends_at="2031-05-01T13:00:00Z")


def test_the_last_place_goes_once():
    ann, bob = user(), user()
    room = ann.create_room(places=1)
    won = together(ann.take_seat(room_id=room.id), bob.take_seat(room_id=room.id))
    assert len(won) == 1
    with raises(Conflict):
        ann.take_seat(room_id=room.id)


def test_a_title_is_trimmed():
    ann = user()
    cache = ann.create_cache(title=" A ")
    assert cache.title == "A"
