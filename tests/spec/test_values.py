import pytest

from planroom.spec.contract import Contract
from planroom.spec.types import type_of
from planroom.spec.values import has_type

UUID = "123e4567-e89b-12d3-a456-426614174000"
MOMENTS = ["2026-03-01T09:30:00Z", "2026-03-01 09:30", "2026-03-01T09:30:00.123456789+05:30", "2026-03-01"]


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("str", ["", "\ud800"], [1, True, ["a"]]),
        ("bool", [False], [0, "true"]),
        ("int", [0, 10**30], [True, 1.0, "1"]),
        ("float", [1, 1.5], [True, "1.5", float("nan"), float("inf")]),
        ("decimal", [1, 1.5, "-1.50"], [True, "", "1,5", "NaN", "Infinity", [0, [1], 0], "\ud800"]),
        ("uuid", [UUID, UUID.upper()], [UUID[:-1], 1, "\ud800"]),
        ("date", ["2024-02-29"], ["2026-02-29", "20260301", "2026-W09-7", "2026-03-01T00:00:00", "0", 0, "0000-01-01"]),
        ("datetime", MOMENTS, ["2026-03-01T25:00:00Z", "20260301T093000Z", "1772357400", 1772357400, "2026-\ud800"]),
        ("email", ["ann@localhost"], ["ann", "@b", "a@", 1]),
        ("url", ["sqlite:///a.db"], ["a.example", "://a", "http://"]),
    ],
)
def test_a_scalar_has_its_type_and_no_other(name, right, wrong):
    assert [value for value in right + wrong if has_type(Contract(), value, type_of(name))] == right
