import pytest

from tests.spec.specs import compiled, faults

SEATS = """
accounts()
class Seat(Table):
    holder: User = Field(filled="caller")
    number: int = Field(unique=True)
standard(Seat, "create list", who="user")
async def wait(turn: int) -> int: ...
async def test_it():
    ann, bob = user(), user()
"""


def steps(*lines):
    return compiled(SEATS + "".join(f"    {line}\n" for line in lines)).tests[0].steps[2:]


def test_calls_made_together_are_one_step_that_gives_a_list():
    group, claim = steps("won = together(ann.create_seat(1), bob.create_seat(number=1))", "assert won[0].number == 1")
    assert (group.do, group.save, claim.left) == ("together", "won", {"$ref": "won[0].number"})
    assert [(each.actor, each.arguments) for each in group.calls] == [("ann", {"number": 1}), ("bob", {"number": 1})]


def test_a_call_among_the_arguments_is_made_first():
    first, group, _ = steps("assert len(together(wait(ann.create_seat(1).number), await wait(2))) == 2")
    assert (first.call, group.is_async, [each.is_async for each in group.calls]) == ("create_seat", True, [True, True])


def test_an_attempt_may_be_wrong_and_carry_further_fields():
    [group] = steps('attempt(ann.create_seat(number=None, **{"holder_id": bob.id}))')
    assert (group.calls[0].arguments, group.calls[0].extra) == ({"number": None}, {"holder_id": {"$ref": "bob.id"}})


def test_an_impostor_calls_as_a_user_does():
    eve, call = steps("eve = impostor(ann)", "with raises(Unauthenticated): eve.list_seats()")
    assert (eve.do, eve.actor, call.actor) == ("impostor", "ann", "eve")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("together(ann.create_seat(1))", "takes 2 to 50 calls"),
        ("together(ann.create_seat(1), 2)", "is no call"),
        ("together(user(), user())", "is no call"),
        ("together(ann.create_seat(1), create_seat(1))", "needs a login"),
        ("together(ann.create_seat(1), bob.create_seat('x'))", "must be of type int"),
        ("attempt(ann.create_seat(row=1))", "no input called row"),
        ("attempt(ann.list_seats(**{'a': 1}))", "further fields"),
        ("with raises(Conflict): together(ann.create_seat(1), bob.create_seat(1))", "is no call"),
        ("eve = impostor('ann')", "takes a user"),
    ],
)
def test_a_misuse_is_a_finding(line, words):
    [found] = faults(f"{SEATS}    {line}\n")
    assert words in found.message
