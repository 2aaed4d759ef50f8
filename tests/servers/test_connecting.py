import os
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx
import pytest

from planroom import settings
from planroom.llm.wire import Server
from planroom.servers.discovery import identify
from planroom.servers.downloads import cache_folder
from planroom.servers.private_ollama import find_ollama
from tests.support.command import ROOT, in_process_of_its_own, wait_until
from tests.support.script import Act
from tests.support.server import ScriptedServer

KEY = "sk-secret-0123456789"


@pytest.fixture
def running(serve, monkeypatch):
    """A server at its provider's usual address, with nothing configured."""

    def start(dialect, **options):
        server = serve(dialect, **options)
        monkeypatch.delenv("LLM_BASE_URL")
        monkeypatch.setitem(settings.DEFAULT_URLS, dialect, server.url)
        return server

    return start


@pytest.mark.parametrize(("dialect", "name"), [("ollama", "Ollama"), ("lmstudio", "LM Studio")])
def test_with_no_settings_a_running_server_and_its_chat_model_are_used(running, planroom, dialect, name):
    server = running(
        dialect, models=["nomic-embed-text", "big:120b-cloud", "mid:8b"][:: 1 if dialect == "ollama" else 2]
    )
    result = planroom("plan")
    assert result.code == 0
    assert f"Using mid:8b on {name} at {server.url}" in result.err


@pytest.mark.processes
def test_editing_the_env_file_switches_providers(serve, monkeypatch, planroom):
    servers = {"ollama": serve("ollama"), "LM Studio": serve("lmstudio"), "openai": serve("openai")}
    monkeypatch.delenv("LLM_BASE_URL")
    for provider, server in servers.items():
        Path(".env").write_text(f"LLM_PROVIDER={provider}\nLLM_BASE_URL={server.url}\n")
        assert planroom("plan").code == 0
    assert len({len(server.calls) for server in servers.values()}) == 1


@pytest.mark.parametrize(
    "form", ["{root}", "{root}/v1/", "{root}/v1/v1", "{host}", "0.0.0.0:{port}", "{root}/api/chat"]
)
def test_an_address_is_mended(either, env, planroom, form):
    parts = urlsplit(either.root)
    env(LLM_BASE_URL=form.format(root=either.root, host=parts.netloc, port=parts.port))
    result = planroom("doctor")
    assert result.code == 0
    assert f"at {either.url}\n" in result.out


def test_ollama_host_is_followed(server, monkeypatch, env, planroom):
    monkeypatch.delenv("LLM_BASE_URL")
    env(OLLAMA_HOST=f"0.0.0.0:{urlsplit(server.root).port}")
    assert planroom("plan").code == 0


def test_the_other_providers_url_is_named(either, env, planroom):
    env(LLM_PROVIDER="lm-studio" if either.dialect == "ollama" else "ollama")
    result = planroom("plan")
    assert result.code == 2
    assert f"Set LLM_PROVIDER={either.dialect}" in result.err


def test_a_server_that_the_user_set_is_never_swapped(running, env, dead_url, planroom):
    other = running("ollama")
    env(LLM_BASE_URL=dead_url)
    result = planroom("plan")
    assert (result.code, other.requests, os.listdir()) == (1, [], [])
    assert f"No server answers at {dead_url}" in result.err
    assert planroom("doctor").code == 1


def test_a_mistyped_model_is_never_swapped(either, env, planroom):
    env(REASONING_MODEL="scriptd:8b")
    result = planroom("plan")
    assert (result.code > 0, either.calls) == (True, [])
    assert "It has: scripted:8b. Did you mean scripted:8b?" in result.err


@pytest.mark.parametrize("dialect", ["ollama", "lmstudio"])
def test_an_embedding_model_is_refused_before_the_first_turn(serve, env, planroom, dialect):
    server = serve(dialect, models=["nomic-embed-text", "mid:8b"])
    env(CODE_MODEL="nomic-embed-text")
    result = planroom("plan")
    assert (result.code, server.calls) == (2, [])
    assert "is an embedding model" in result.err
    assert "mid:8b" in result.err


@pytest.mark.parametrize("dialect", ["ollama", "openai"])
def test_the_key_is_sent_and_never_shown_or_saved(serve, env, planroom, dialect):
    server = serve(dialect, key=KEY)
    env(LLM_API_KEY=f"{KEY}-wrong")
    refused = planroom("plan")
    assert (refused.code, server.calls) == (1, [])
    assert "401" in refused.err
    assert "Set LLM_API_KEY" in refused.err
    env(LLM_API_KEY=KEY)
    server.on("", Act(status=500, error=f"bad state for {KEY}"))
    results = [refused, planroom("--out", "run"), planroom("config"), planroom("config", "--json"), planroom("doctor")]
    assert results[1].code == 0
    assert KEY not in repr(results) + "".join(path.read_text() for path in Path("run").iterdir())


@pytest.mark.processes
def test_proxies_and_other_tools_keys_are_left_alone(either, env):
    with ScriptedServer() as proxy:
        env(HTTP_PROXY=proxy.root, http_proxy=proxy.root, NO_PROXY="", no_proxy="")
        env(ALL_PROXY=proxy.root.replace("http", "socks5"), OPENAI_API_KEY=KEY, OLLAMA_API_KEY=KEY, OPENAI_ORG_ID=KEY)
        assert in_process_of_its_own("plan").code == 0
    assert proxy.requests == []
    assert KEY not in repr(either.requests)


def test_a_cloud_model_is_announced_once(serve, env, planroom):
    serve(models=["big:120b-cloud"])
    env(REASONING_MODEL="big:120b-cloud")
    assert planroom("plan").err.count("your idea leaves this machine") == 1


def test_a_remote_server_is_announced_once(server, planroom, monkeypatch):
    hosts = {"gpu.example": False, "localhost.example": False, "localhost": True, "[::1]": True, "127.0.0.2": True}
    assert {host: Server("ollama", f"http://{host}:1").is_local for host in hosts} == hosts
    assert "leaves this machine" not in planroom("plan").err
    monkeypatch.setattr(Server, "is_local", False)
    monkeypatch.setenv("no_proxy", "*")
    assert planroom("plan").err.count("your idea leaves this machine") == 1


def test_a_pull_states_its_size_and_asks_first(serve, env, planroom):
    server = serve(models=[], pullable=("starter:8b",))
    env(STARTER_MODELS="starter:8b")
    refused = planroom("plan")
    assert (refused.code, server.models) == (2, [])
    assert "starter:8b (5.2 GB). Pass --yes" in refused.err
    server.sized.clear()
    agreed = planroom("plan", "--yes")
    assert agreed.code == 0
    assert "Pulling starter:8b: 100%" in agreed.err


def test_an_unloaded_models_window_is_unknown_and_its_thinking_is_read(serve):
    server = serve("lmstudio", models=["unloaded-8b"], capabilities=("thinking",))
    (offer,) = identify(Server("lmstudio", server.url))[1]
    assert (offer.window, offer.thinks) == (None, True)


def test_with_an_nvidia_card_the_cpu_build_is_named(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name, path=None: name if name == "nvidia-smi" else None)
    (cache_folder() / "ollama").mkdir(parents=True)
    (cache_folder() / "ollama/.installed").touch()
    said = []
    find_ollama(SimpleNamespace(say=said.append))
    assert "will not use your NVIDIA card" in said[0]


@pytest.mark.processes
def test_with_no_server_a_private_ollama_starts_and_stops_with_the_program(env, planroom):
    program = Path("bin/ollama").resolve()
    program.parent.mkdir()
    program.write_text(
        f"#!{sys.executable}\nimport os, sys, time\nsys.path.insert(0, {str(ROOT)!r})\n"
        "from tests.support.server import ScriptedServer\nhost, port = os.environ['OLLAMA_HOST'].split(':')\n"
        "open('started', 'w').write(f'{host} {os.getpid()}')\nwith ScriptedServer(port=int(port)): time.sleep(120)\n"
    )
    program.chmod(0o755)
    env(PATH=f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    result = planroom("plan")
    host, process = Path("started").read_text().split()
    assert (result.code, host) == (0, "127.0.0.1")
    assert "a private Ollama was started" in result.err

    def has_ended():
        try:
            return os.kill(int(process), 0)
        except ProcessLookupError:
            return True

    wait_until(has_ended)


def keys_heard(server):
    return {httpx.Headers(headers).get("authorization") for _, _, headers in server.requests}


def test_each_server_hears_only_its_own_key(serve, env, planroom, pages_at_the_end):
    coder, thinker = serve("lmstudio", key="code-key"), serve(key=KEY)
    env(LLM_API_KEY=KEY, CODE_BASE_URL=coder.url)
    assert "Set CODE_API_KEY" in planroom("plan").err
    assert keys_heard(coder) == {None}
    env(CODE_API_KEY="code-key")
    assert planroom("plan").code == 0
    assert (keys_heard(thinker), keys_heard(coder)) == ({f"Bearer {KEY}"}, {None, "Bearer code-key"})


def test_of_the_servers_that_are_found_only_one_that_asks_gets_the_key(running, env, planroom):
    ollama, studio = running("ollama", models=[]), running("lmstudio", key=KEY)
    env(LLM_API_KEY=KEY)
    assert f"on LM Studio at {studio.url}" in planroom("doctor").out
    assert keys_heard(ollama) == {None}


@pytest.mark.parametrize("dialect", ["ollama", "openai"])
@pytest.mark.parametrize("in_mid_run", [False, True])
def test_a_redirect_is_named_and_not_followed(serve, env, planroom, dialect, in_mid_run):
    other, server = serve(dialect), serve(dialect)
    env(LLM_API_KEY=KEY)
    if in_mid_run:
        server.on("", lambda call: setattr(server, "redirect", other.root))
    else:
        server.redirect = other.root
    result = planroom("plan")
    assert (result.code, other.requests) == (1, [])
    assert f"redirects to {other.root}" in result.err


@pytest.mark.parametrize("dialect", ["ollama", "lmstudio", "lmstudio-v0", "openai"])
def test_a_cloud_model_is_never_chosen_unasked(serve, planroom, dialect):
    server = serve(dialect, models=["big:30b-cloud", "glm:Cloud", "mid:8b"])
    assert "mid:8b on" in planroom("doctor").out
    server.models.remove("mid:8b")
    assert "no chat model but big:30b-cloud, glm:Cloud" in planroom("doctor").out


def test_a_renamed_cloud_model_is_known_through_ollamas_compatible_api(serve, env, planroom):
    serve(models=["big:30b", "mid:8b"], details={"big:30b": {"remote_host": "https://cloud.example"}})
    env(LLM_PROVIDER="openai")
    assert "mid:8b on the OpenAI-compatible server" in planroom("doctor").out
