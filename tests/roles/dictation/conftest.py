"""A model below the large size fills in forms, and the spec holds what they say."""

import pytest

from tests.support.command import record


@pytest.fixture
def server(queue):
    queue.billions = 3
    return queue


@pytest.fixture
def dictated(planroom):
    """The plan, approved or not: few of these tests give each table a way to be filled."""

    def run(idea="Weigh things"):
        result = planroom("plan", idea, "--out", "run")
        assert result.code in (0, 3), result.err[-2000:]
        return record().plan

    return run
