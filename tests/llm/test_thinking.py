"""Models that think or repeat themselves."""

import pytest

from planroom.runs.events import Called
from tests.support.command import record
from tests.support.replies import OUTLINE
from tests.support.script import Act

pytestmark = pytest.mark.usefixtures("pages_at_the_end")
THINKER = {"capabilities": ("completion", "thinking")}
LIMIT = "prediction aborted, token repeat limit reached"


def is_told_not_to_think(call):
    return call.body.get("think") is False or call.body.get("reasoning_effort") == "none"


@pytest.mark.parametrize("dialect", ["ollama", "lmstudio"])
def test_a_call_that_thinks_is_not_sampled_cool(serve, planroom, dialect):
    server = serve(dialect, **THINKER)
    assert planroom("plan", "Weigh things").code == 0
    heard = {(is_told_not_to_think(call), call.options["temperature"]) for call in server.calls}
    assert heard == {(True, 0.1), (False, 0.6)}


def test_a_temperature_that_is_set_holds_for_thinking_too(serve, env, planroom):
    server = serve(**THINKER)
    env(LLM_THINK="on", REASONING_TEMPERATURE=0.2)
    assert planroom("brief", "A timer").code == 0
    assert {call.options["temperature"] for call in server.calls} == {0.2}


@pytest.mark.parametrize("dialect", ["ollama", "openai"])
def test_low_thinks_no_more_than_auto(serve, env, planroom, dialect):
    def calls(level):
        server = serve(dialect, **THINKER)
        env(LLM_THINK=level)
        assert planroom("plan", "Weigh things").code == 0
        return [
            (is_told_not_to_think(c), c.options.get("num_predict") or c.options["max_tokens"]) for c in server.calls
        ]

    assert calls("low") == calls("auto")


@pytest.mark.parametrize(
    ("dialect", "provider", "family"),
    [
        ("ollama", "", "gptoss"),
        ("ollama", "openai", "gptoss"),
        ("lmstudio", "", "gpt_oss"),
        ("lmstudio-v0", "", "gpt-oss"),
    ],
)
def test_gpt_oss_is_known_by_its_family(serve, env, planroom, dialect, provider, family):
    server = serve(dialect, models=["mine:20b"], details={"mine:20b": {"family": family}}, **THINKER)
    env(LLM_PROVIDER=provider)
    assert planroom("brief", "A timer").code == 0
    first = server.calls[0]
    assert (first.body.get("think") or first.body.get("reasoning_effort"), first.options["temperature"]) == ("low", 1.0)
    assert (first.schema is None) == dialect.startswith("lmstudio")


def test_a_model_that_is_only_named_after_gpt_oss_gets_a_switch(serve, planroom):
    server = serve(models=["gpt-oss-distill:4b"], details={"gpt-oss-distill:4b": {"family": "qwen3"}}, **THINKER)
    assert planroom("brief", "A timer").code == 0
    assert server.calls[0].body["think"] is False


@pytest.mark.parametrize(
    "fault",
    [Act("{ab", error=LIMIT), Act(status=500, error=LIMIT), Act("", thinking="Hm." + " wait" * 31, finish=None)],
    ids=["in mid-stream", "at once", "an older Ollama hangs up"],
)
def test_a_repeated_token_is_the_models_fault(either, planroom, fault):
    either.always(OUTLINE, fault)
    result = planroom("--out", "run")
    assert (result.code, "gave no usable reply" in result.err, "server is running" in result.err) == (1, True, False)
    assert {call.outcome for call in record().all(Called) if call.label == "outline"} == {"loop"}
