"""`check` points out a rule whose tests a lazy implementation would pass too."""

import pytest

from planroom.spec.compiler import compile_spec

ROOMS = '''
class Room(Table): ...
class Stay(Table):
    """Conflict: it overlaps another stay in the room."""
    room: Room
    first: int
    last: int
standard(Room, "create")
standard(Stay, "create list delete")
def test_it():
    room, other = create_room(), create_room()
'''
STAY, CLASH = "stay = create_stay(room, 1, 5)", "with raises(Conflict): create_stay(room, 4, 6)"
NEXT, RACE = "create_stay(room, 5, 6)", "assert len(together(create_stay(room, 7, 9), create_stay(room, 8, 9))) == 1"
BILLS = """
class Bill(Table):
    paid: int = 0
class Memo(Table): ...
standard(Bill, "create read list")
standard(Memo, "create list")
@route("POST /bills/{bill_id}/pay")
def pay(bill_id: int, amount: int) -> Bill: ...
@route("POST /clear")
def clear() -> int: ...
@route("POST /rate")
def rate(amount: int) -> int: ...
def test_it():
    bill, other = create_bill(), create_bill()
"""


def gaps(spec, *lines):
    findings = compile_spec(spec + "".join(f"    {line}\n" for line in lines)).findings
    assert [each for each in findings if each.severity == "error"] == []
    return [each.message.partition("would also pass ")[2] for each in findings if each.rule == "weak-rule"]


SECOND = "if every second Stay with the same room_id were refused."
AT_ONCE = "if two calls at once could both get past it."


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([CLASH], ["if create_stay refused every call."]),
        ([STAY, CLASH], [SECOND, AT_ONCE]),
        ([STAY, CLASH, "create_stay(other, 4, 6)"], [SECOND, AT_ONCE]),
        ([STAY, CLASH, "delete_stay(stay)", "create_stay(room, 4, 6)"], [SECOND, AT_ONCE]),
        ([STAY, CLASH, NEXT], [AT_ONCE]),
        ([STAY, CLASH, NEXT, RACE], []),
        ([STAY, "with raises(Conflict): create_stay(room, 1, 5)", NEXT], []),  # a standard scenario races these
    ],
)
def test_a_rule_is_shown_from_both_sides_and_in_a_race(lines, expected):
    assert gaps(ROOMS, *lines) == expected


def test_a_unique_key_needs_no_second_success():
    spec = ROOMS.replace("room: Room", "room: Room = Field(unique=True)")
    assert gaps(spec, STAY, CLASH) == [AT_ONCE]


def test_each_rule_with_the_same_refusal_needs_its_own_call():
    spec = ROOMS.replace('room."""', 'room.\n    Conflict: the room is shut."""')
    assert gaps(spec, STAY, CLASH, NEXT, RACE) == ["with only 1 of the 2 rules that end in Conflict."]


NOTHING, EVERYTHING = ["if it saved nothing."], ["if it did away with every record."]
PAY = "assert pay(bill, 5).paid > 0"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([PAY], NOTHING),
        ([PAY, "read_memo = list_memos()", "assert read_memo == []"], NOTHING),
        (["seen = list_bills()", PAY, "assert len(seen) == 2"], NOTHING),
        ([PAY, "assert read_bill(bill).paid == 5"], []),
        ([PAY, "assert pay(bill, 2).paid == 7"], []),
        (["assert rate(5) == 1"], []),
        (["assert clear() == 1"], NOTHING),
        (["clear()", "assert bill not in list_bills()"], EVERYTHING),
        (["clear()", "assert len(list_bills()) == 0"], EVERYTHING),
        (["clear()", "with raises(NotFound): read_bill(bill)"], EVERYTHING),
        (["clear()", "left = list_bills()", "assert bill not in left and other in left"], []),
        (["clear()", "assert len(list_bills()) == 1"], []),
        (["clear()", "with raises(NotFound): read_bill(bill)", "read_bill(other)"], []),
    ],
)
def test_a_write_is_read_back_with_what_it_must_leave_alone(lines, expected):
    assert gaps(BILLS, *lines) == expected


def test_a_scenario_in_words_that_names_it_stands_for_what_calls_cannot_show():
    words = 'def test_words():\n    """After `clear`, nothing at all is left."""\n'
    assert gaps(words + BILLS, "clear()", "assert list_bills() == []") == []
