import gc
import os
import shutil
import signal
import socket
import sys

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from planroom import settings
from planroom.llm import capabilities, client, wire
from planroom.notes import library
from planroom.runs import user_state
from planroom.servers.connect import TIERS
from tests.support.command import Result
from tests.support.labels import note_labels
from tests.support.plans import good_plan
from tests.support.script import QueuedModel
from tests.support.server import ScriptedServer

hypothesis_settings.register_profile(
    "seeded", derandomize=True, max_examples=150, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")
gc.set_threshold(100_000)  # as main.run does
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores Ctrl-C, and so would its children


@pytest.fixture(autouse=True, scope="session")
def ag2_inspects_once():
    """For each key of each agent's settings, AG2 reads two of the SDK's signatures again."""
    from autogen import OpenAIWrapper

    OpenAIWrapper.openai_kwargs = OpenAIWrapper.openai_kwargs.fget(None)


@pytest.fixture
def dead_url():
    """An address that the test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def own_machine(tmp_path, monkeypatch, dead_url):
    """Keeps every test away from the developer's folders, settings and servers."""
    monkeypatch.chdir(tmp_path)
    for name in (*settings.PARSERS, "NO_COLOR", "FORCE_COLOR", "PLANROOM_TRUST", "PLANROOM_NO_WAIT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    state = tmp_path.with_name(f"{tmp_path.name}-state")
    monkeypatch.setenv("XDG_STATE_HOME", str(state))
    monkeypatch.setattr(user_state, "state_folder", lambda: state / "planroom")  # on any system
    monkeypatch.setitem(settings.DEFAULT_URLS, "ollama", dead_url)
    monkeypatch.setitem(settings.DEFAULT_URLS, "lmstudio", f"{dead_url}/v1")
    monkeypatch.setattr(client, "BACK_OFF", (0, 0, 0))
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # no test cuts the power
    with open(os.devnull) as nothing:
        monkeypatch.setattr(sys, "stdin", nothing)
        yield


@pytest.fixture(autouse=True)
def all_notes(monkeypatch):
    """A small model is asked about each note in a call of its own, so tests have two. Call this to have all."""
    own = library._own
    monkeypatch.setattr(library, "_own", lambda: [note for note in own() if note.name in ("accounts", "schedules")])
    return lambda: monkeypatch.setattr(library, "_own", own)


@pytest.fixture(autouse=True)
def labelled_requests(monkeypatch):
    note_labels(monkeypatch.setattr)


@pytest.fixture
def env(monkeypatch):
    def set_all(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))

    return set_all


@pytest.fixture
def serve(env):
    """Starts a scripted server, and points Planroom at it."""
    started = []

    def start(dialect="ollama", **options):
        started.append(ScriptedServer(dialect, **options).__enter__())
        env(LLM_BASE_URL=started[-1].url)
        return started[-1]

    yield start
    for each in started:
        each.__exit__()
    assert [marker for each in started for marker in each.unused()] == [], "a scripted reply went unused"


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def pages_at_the_end(monkeypatch):
    """Writing them after every turn is a quarter of a scripted run's time."""
    from planroom.cli import invocation
    from planroom.roles import turns

    publish = invocation.publish
    monkeypatch.setattr(turns, "preview", lambda run, plan, say: None)
    monkeypatch.setattr(invocation, "publish", lambda run, say: run.ending and publish(run, say))


@pytest.fixture(params=["ollama", "lmstudio"])
def either(request, serve, pages_at_the_end):
    return serve(request.param)


@pytest.fixture
def queue(monkeypatch, pages_at_the_end):
    """A queue of replies that stands in for the server, unless the test sets an address."""
    from planroom.cli import invocation

    replies, connect = QueuedModel(), invocation.connect

    def connect_to_queue(settings, *rest):
        if settings.llm_base_url:
            return connect(settings, *rest)
        server = wire.Server("queue", "http://queue.invalid")
        return dict.fromkeys(TIERS, wire.Model(server, "scripted:8b", settings.llm_num_ctx, billions=replies.billions))

    monkeypatch.setitem(client.PROVIDERS, "queue", replies.stream)
    monkeypatch.setitem(wire.PROVIDER_NAMES, "queue", "the queue")
    monkeypatch.setitem(capabilities.HOW_TO_RAISE, "queue", "")
    monkeypatch.setattr(invocation, "connect", connect_to_queue)
    yield replies
    assert replies.unused() == [], "a scripted reply went unused"


@pytest.fixture
def planroom(capsys):
    import main

    def run(*arguments):
        capsys.readouterr()
        code = main.main([str(argument) for argument in arguments])
        return Result(code, *capsys.readouterr())

    return run


@pytest.fixture
def planned(server, planroom, tmp_path_factory):
    """The default idea, approved, in the folder `run`. It is planned once, and then copied."""
    first = tmp_path_factory.getbasetemp() / f"planned by {type(server).__name__}"
    if first.exists():
        shutil.copytree(first, "run")
        return server
    assert planroom("plan", "--out", "run").code == 0
    shutil.copytree("run", first)
    server.calls.clear()
    return server


@pytest.fixture
def plan():
    return good_plan()
