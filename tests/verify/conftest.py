import pytest

from planroom.verify import scenarios


@pytest.fixture(autouse=True)
def _fewest_rounds_of_a_race(monkeypatch):
    """Or their number would depend on the clock."""
    monkeypatch.setattr(scenarios, "RACE_SECONDS", 0)
