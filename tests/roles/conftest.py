import pytest


@pytest.fixture
def server(queue):
    """Role logic needs no wire."""
    return queue
