"""A plan from SmolLM2-135M through a real Ollama and a real llama-server. `make test-real` runs these.

So small a model writes nonsense. What is tested is that the servers take our requests, and that the run ends honestly.
"""

import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path

import httpx
import pytest

from planroom.plan.checks import errors
from planroom.runs.events import Called
from tests.support.command import ROOT, record, speakers, wait_until
from tests.support.replies import OPERATIONS

pytestmark = pytest.mark.real_model
TOOLS = ROOT / ".tools"
MODELS = TOOLS / "ollama-models"
IDEA = "A command-line timer in Python"


@pytest.fixture(autouse=True)
def small_model(env):
    env(XDG_CACHE_HOME=TOOLS / "cache", OLLAMA_MODELS=MODELS, OLLAMA_NO_CLOUD=1)
    env(STARTER_MODELS="hf:HuggingFaceTB/SmolLM2-135M-Instruct", LLM_SEED=1, LLM_NUM_CTX=4096, MAX_ROUNDS=8)


def assert_an_honest_plan(result):
    assert result.code in (0, 3), result.err
    plan = record().plan
    assert set(speakers()) == {"user", "pm", "architect", "developer", "reviewer", "qa"}
    assert plan.requirements
    rules = {finding.rule for finding in plan.errors()}
    assert plan.components or "no-component" in rules
    assert plan.tasks or "no-task" in rules
    assert plan.tests() or "no-test" in rules
    assert Path("run/spec.py").read_text("utf-8") == plan.spec
    assert not plan.components or any(fnmatch(call.label, OPERATIONS) for call in record().all(Called))
    assert (result.code == 0) == (plan.reviews[-1].approved and not errors(plan))
    assert not {"schema", "overflow"} & {call.outcome for call in record().all(Called)}


def test_through_a_private_ollama(planroom):
    result = planroom("plan", IDEA, "--yes", "--out", "run")
    assert "a private Ollama was started" in result.err
    assert_an_honest_plan(result)


@contextmanager
def llama_server(weights):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    program = shutil.which("llama-server", path=f"{TOOLS / 'llama/bin'}{os.pathsep}{os.environ['PATH']}")
    assert program, "llama-server is missing. Install llama.cpp."
    command = [program, "-m", weights, "--alias", "smollm2", "--port", str(port), "-c", "4096", "-np", "1"]
    with Path("llama.log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:

        def is_ready():
            with suppress(httpx.HTTPError):
                return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

        try:
            wait_until(is_ready)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


@pytest.fixture
def weights(planroom):
    """Ollama converts the model as it imports it, and llama-server can read that file."""
    assert planroom("brief", "A timer", "--yes").code == 0
    (manifest,) = MODELS.glob("manifests/*/*/smollm2-135m-instruct/latest")
    digest = re.search(r'image\.model","digest":"sha256:(\w+)', manifest.read_text())[1]
    return MODELS / "blobs" / f"sha256-{digest}"


def test_through_llama_server(env, planroom, weights):
    with llama_server(weights) as url:
        env(LLM_PROVIDER="openai", LLM_BASE_URL=url, LLM_NUM_CTX=60000)
        result = planroom("plan", IDEA, "--out", "run")
    assert "has only 4,096" in result.err
    assert_an_honest_plan(result)
