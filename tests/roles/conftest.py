import pytest

from planroom.cli import invocation
from planroom.llm import capabilities, client, wire
from planroom.servers.connect import TIERS
from tests.support.script import QueuedModel


@pytest.fixture
def server(monkeypatch):
    """Role logic needs no wire, so here a queue of replies stands in for the server, unless a test sets an address."""
    queue, connect, publish = QueuedModel(), invocation.connect, invocation.publish

    def connect_to_queue(settings, *rest):
        if settings.llm_base_url:
            return connect(settings, *rest)
        return dict.fromkeys(
            TIERS, wire.Model(wire.Server("queue", "http://queue.invalid"), "scripted:8b", settings.llm_num_ctx)
        )

    monkeypatch.setitem(client.PROVIDERS, "queue", queue.stream)
    monkeypatch.setitem(wire.PROVIDER_NAMES, "queue", "the queue")
    monkeypatch.setitem(capabilities.HOW_TO_RAISE, "queue", "")
    monkeypatch.setattr(invocation, "connect", connect_to_queue)
    monkeypatch.setattr(invocation, "publish", lambda run, say: run.ending and publish(run, say))
    yield queue
    assert queue.unused() == [], "a scripted reply went unused"
