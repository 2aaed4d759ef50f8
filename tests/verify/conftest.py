import pytest

from planroom.verify import scenarios
from tests.verify.services import serving, write_spec


@pytest.fixture(autouse=True)
def _fewest_rounds_of_a_race(monkeypatch):
    """Or their number would depend on the clock."""
    monkeypatch.setattr(scenarios, "RACE_SECONDS", 0)


@pytest.fixture
def verify(planroom):
    """Gives the report of a spec against a function that answers each request."""

    def run(spec, answer, *flags):
        with serving(answer) as url:
            return planroom("verify", write_spec(spec), "--url", url, "--json", *flags)

    return run
