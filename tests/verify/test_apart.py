import pytest

from planroom.verify.apart import set_apart
from tests.spec.specs import compiled

SPEC = """
class Seat(Table):
    name: str = Field(unique=True)

standard(Seat, "create")

def test_case_does_not_count():
    create_seat(name={!r})
    with raises(Conflict):
        create_seat(name={!r})
"""


@pytest.mark.parametrize("names", [("Wanted", "wanted"), ("ann@a.example", "ANN@A.example"), ("a.txt", "A.TXT")])
def test_values_that_differ_only_in_case_still_do(names):
    contract = compiled(SPEC.format(*names))
    first, second = (step.arguments["name"] for step in set_apart(contract, contract.tests[0].steps))
    assert (first.lower() == second.lower(), first != second, first in names) == (True, True, False)
