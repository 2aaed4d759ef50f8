"""`hf:` models, against a scripted hub and each kind of Ollama."""

import hashlib
import json
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import httpx
import huggingface_hub
import pytest
from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter

from planroom.servers.hub import Hub
from planroom.settings import Settings
from planroom.ui.terminal import Terminal

GGUF = "hf.co/acme/Tiny-1B-GGUF"
SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]


def hub_files(weights=b"weights", names=("model.safetensors",), index=(), digest=None, **faults):
    config = {"architectures": [faults.get("architecture", "Llama")]}
    texts = {"config.json": json.dumps(config), "tokenizer_config.json": "{}", "tokenizer.json": "{}"}
    if template := faults.get("template", "{{ messages }}"):
        texts["chat_template.jinja"] = template
    if index:
        texts["model.safetensors.index.json"] = json.dumps({"weight_map": dict(enumerate(index))})
    files = {name: text.encode() for name, text in texts.items()} | {"../evil.py": b"x"} | dict.fromkeys(names, weights)
    listing = [{"type": "file", "path": name, "size": len(data), "oid": "0"} for name, data in files.items()]
    listing[-1]["lfs"] = {"oid": digest or hashlib.sha256(weights).hexdigest(), "size": len(weights), "pointerSize": 1}
    served = {f"/acme/Tiny-1B/resolve/main/{name}": data for name, data in files.items()}
    return served | {"/api/models/acme/Tiny-1B/tree/main": json.dumps(listing).encode()}


@pytest.fixture
def hub(serve, env, monkeypatch, pages_at_the_end):
    def start(files, **options):
        server = serve(models=[], files=files, **options)
        env(STARTER_MODELS="missing:8b,hf:acme/Tiny-1B", HF_ENDPOINT=server.root, HF_TOKEN="hf_SECRET")
        # The library reads these once, as it is imported.
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", server.root)
        monkeypatch.setattr(
            "huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE",
            server.root + "/{repo_id}/resolve/{revision}/{filename}",
        )
        monkeypatch.setattr("huggingface_hub.constants.HF_TOKEN_PATH", str(Path("login").resolve()))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_XET", False)
        return server

    return start


@pytest.fixture
def fetch(planroom):
    """The quickest command that fetches a model."""
    return lambda: planroom("brief", "A timer", "--yes")


def weights_fetched(server):
    return [path.rpartition("/")[2] for _, path, _ in server.requests if path.endswith(".safetensors")]


def tokens_heard(server):
    return {httpx.Headers(headers).get("authorization") for _, path, headers in server.requests if "/acme/" in path}


def test_the_fallback_is_named_and_its_download_survives_a_dropped_connection(hub, planroom):
    server = hub(hub_files(b"w" * 400_000), cut_downloads=1)
    result = planroom("plan", "--yes")
    assert (result.code, "hf_SECRET" in result.err, "Tiny-1B: 100%" in result.err) == (0, False, True)
    assert "Falling back to tiny-1b, because missing:8b could not be had" in result.err
    assert (len(weights_fetched(server)), tokens_heard(server)) == (2, {"Bearer hf_SECRET"})
    assert b'{"chat_template": "{{ messages }}"}' in server.blobs.values()


def test_a_damaged_download_is_not_imported(hub, fetch):
    server = hub(hub_files(digest="0" * 64))
    assert "arrived damaged" in fetch().err
    assert server.models == []


def test_no_weights_are_fetched_without_consent(hub, planroom):
    server = hub(hub_files())
    assert "from Hugging Face (1 MB). Pass --yes" in planroom("plan").err
    assert weights_fetched(server) == []


@pytest.mark.parametrize(
    ("version", "fault", "words"),
    [
        ("0.24.0", {"template": ""}, "no chat template"),
        ("0.34.0", {"architecture": "Odd"}, 'unsupported architecture "Odd"'),
        ("0.34.1", {}, "no longer converts"),
        ("0.40.0", {"architecture": "Odd"}, "Name a GGUF build"),
        ("0.0.0", {}, "q8_0"),
    ],
)
def test_a_model_that_ollama_cannot_use_is_refused_before_its_weights_are_fetched(hub, fetch, version, fault, words):
    server = hub(hub_files(**fault), version=version)
    result = fetch()
    assert (result.code, words in result.err, weights_fetched(server)) == (2, True, [])


@pytest.mark.parametrize(("version", "architecture"), [("0.34.1", "Llama"), ("0.0.0", "Llama"), ("0.24.0", "Odd")])
def test_the_owners_gguf_build_stands_in_and_is_found_again(hub, fetch, env, planroom, version, architecture):
    server = hub(hub_files(architecture=architecture), version=version, pullable=(GGUF,))
    result = fetch()
    assert (result.code, server.models, weights_fetched(server)) == (0, [f"{GGUF}:latest"], [])
    assert "straight to hf.co, without your HF_ENDPOINT or HF_TOKEN." in result.err
    env(REASONING_MODEL="hf:acme/Tiny-1B")
    assert f"{GGUF}:latest on Ollama" in planroom("doctor").out


@pytest.mark.parametrize(
    ("names", "index", "fetched"),
    [
        (["consolidated.safetensors", *SHARDS], SHARDS, SHARDS),
        (["consolidated.safetensors", *SHARDS], (), SHARDS),
        (["model-00001-of-00001.safetensors", *SHARDS], SHARDS, SHARDS),
        (["consolidated.safetensors", "model.safetensors"], SHARDS, ["model.safetensors"]),
        (["consolidated.safetensors"], (), ["consolidated.safetensors"]),
    ],
)
def test_weights_that_are_held_twice_are_fetched_once(hub, fetch, names, index, fetched):
    server = hub(hub_files(names=names, index=index))
    assert (fetch().code, weights_fetched(server)) == (0, fetched)


@pytest.mark.parametrize(
    ("lines", "heard"), [("HF_TOKEN=hf_FILED", "Bearer hf_FILED"), ("", None)], ids=["its own", "none"]
)
def test_a_files_mirror_gets_neither_the_shells_token_nor_the_saved_login(hub, fetch, monkeypatch, lines, heard):
    server = hub(hub_files())
    monkeypatch.delenv("HF_ENDPOINT")
    Path("login").write_text("hf_LOGIN")
    Path(".env").write_text(f"HF_ENDPOINT={server.root}\n{lines}")
    assert (fetch().code, tokens_heard(server)) == (0, {heard})


def test_hugging_face_itself_may_have_the_saved_login():
    assert Hub.of(Settings()) == Hub("https://huggingface.co", None)


@pytest.mark.parametrize("status", [403, 404])
def test_an_error_under_xet_is_explained(hub, fetch, env, tmp_path, status):
    env(HF_XET_CACHE=tmp_path / "xet", no_proxy="127.0.0.1", NO_PROXY="127.0.0.1")
    hub(hub_files(), xet_status=status)
    result = fetch()
    assert (result.code, f"{status} " in result.err, "HF_HUB_DISABLE_XET=1" in result.err) == (1, True, True)


def test_xets_two_bars_make_one_that_only_advances(hub, fetch, monkeypatch):
    download, shown = huggingface_hub.hf_hub_download, []

    def through_xet(repository, path, tqdm_class, **options):
        if path.endswith(".safetensors"):
            with XetDownloadProgressReporter(
                reconstruction_desc="", total=100, log_level=0, tqdm_class=tqdm_class
            ) as bars:
                for received, written in [(60, 0), (70, 20), (130, 100)]:
                    rates = {"total_bytes_completion_rate": 1, "total_transfer_bytes_completion_rate": 1}
                    done = {"total_transfer_bytes_completed": received, "total_bytes_completed": written}
                    bars.update_progress(SimpleNamespace(total_bytes=100, **done, **rates))
        return download(repository, path, **options)

    hub(hub_files(b"w" * 100))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", through_xet)
    monkeypatch.setattr(Terminal, "progress", lambda self, label: nullcontext(lambda done, total: shown.append(done)))
    assert fetch().code == 0
    assert shown == [2, 62, 62, 72, 102, 102, 102]  # the tokenizer is 2 bytes
