import pytest

from tests.support.command import record


@pytest.fixture
def server(queue):
    """Role logic needs no wire."""
    return queue


@pytest.fixture(params=[3, 8, 30], ids=["small", "medium", "large"])
def any_size(request, server):
    server.billions = request.param
    return server


@pytest.fixture
def small(server):
    server.billions = 3
    return server


@pytest.fixture
def large(server):
    server.billions = 30
    return server


@pytest.fixture
def plan_for(server, planroom):
    """Plans an idea, or the default one, in the folder `run`, and gives the plan."""

    def run(*arguments, code=0):
        result = planroom("plan", *arguments, "--out", "run")
        assert result.code == code, result.err[-2000:]
        return record().plan

    return run


@pytest.fixture
def revised(server, planroom):
    def run(*arguments, code=0):
        result = planroom("revise", "run", *arguments)
        assert result.code == code, result.err[-2000:]
        return record().plan

    return run
