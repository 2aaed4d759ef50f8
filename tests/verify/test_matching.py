from decimal import Decimal

import pytest

from planroom.verify.matching import Record, holds


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        (0.1 + 0.2, 0.3, True),
        (10**12, 10**12 + 1, False),
        (10**400, 1.0, False),
        (1, True, False),
        ("2031-05-01T11:00:00+02:00", "2031-05-01T09:00:00", True),
        (Decimal("9.50"), "9.5", True),
        (Decimal("0.1"), 0.1, True),
        (Decimal(1), None, False),
        ("007", "7", False),
        ({"a": 1, "b": 2}, {"a": 1}, False),
        ([Record(a=1, b=2)], [{"a": 1}], True),
        (Record(a=1), {"a": 1, "b": 2}, False),
        (["a", "b"], ["b", "a"], False),
        ("5", 5, False),
    ],
)
def test_values_are_compared_by_meaning(one, other, is_same):
    assert (holds(one, "==", other), holds(other, "==", one), not holds(one, "!=", other)) == (is_same,) * 3


@pytest.mark.parametrize(
    ("left", "right", "holding"),
    [
        (Decimal(9), "10", {"<", "<="}),
        ("2031-05-01T11:00:00+02:00", "2031-05-01T09:00:00Z", {"<=", ">=", "not in"}),
        (2, 1.5, {">", ">="}),
        ("b", "abc", {">", ">=", "in"}),
        ("a", {"a": 1}, {"in"}),
        ({"a": 1}, [{"a": 1, "b": 2}], {"in"}),
        ({"a": 2}, [{"a": 1, "b": 2}], {"not in"}),
        (1, None, set()),
    ],
)
def test_each_comparison_holds_only_where_it_should(left, right, holding):
    assert {test for test in ("<", "<=", ">", ">=", "in", "not in") if holds(left, test, right)} == holding


def test_an_empty_result_is_false():
    assert [holds(value, test) for value in ([], [0]) for test in ("is true", "is false")] == [False, True, True, False]
