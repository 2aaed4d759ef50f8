"""Servers and models that misbehave, in both dialects."""

import json
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from planroom.llm import client
from planroom.runs.events import Called, Learned
from tests.support.command import record
from tests.support.replies import DESIGN, FATES, FAULTS, OUTLINE
from tests.support.script import Act

PASSING_FAULTS = {
    "500": (Act(status=500, error="runner crashed"), "runner crashed"),
    "503": (Act(status=503, error="server busy"), "server busy"),
    "error under a 200": (Act(status=200, error="backend fell over"), "backend fell over"),
    "error in mid-stream": (Act(error="decode failed"), "decode failed"),
    "reset": (Act(reset=True), "connection"),
    "no final frame": (Act(finish=None), "ended before the reply was finished"),
    "empty reply": (Act(""), "empty reply"),
}


def learned():
    return [(event.fact, event.value) for event in record().all(Learned)]


@pytest.mark.parametrize("name", PASSING_FAULTS)
def test_a_passing_fault_is_retried_with_another_sample_then_reported(either, env, planroom, name):
    fault, words = PASSING_FAULTS[name]
    env(LLM_SEED=1)
    either.on(OUTLINE, *[fault] * 6)
    result = planroom("--out", "run", "--json")
    assert (result.code, result.json["status"]) == (1, "incomplete")
    assert words in result.json["error"]
    assert "resume run" in result.err
    assert len({call.options["seed"] for call in either.asked(OUTLINE)}) == 4
    assert record().plan.title == ""
    assert planroom("resume", "run").code == 0


def test_retries_back_off(server, planroom, monkeypatch):
    pauses = []
    monkeypatch.setattr(client, "BACK_OFF", (0.5, 2.0, 6.0))
    monkeypatch.setattr(client, "time", SimpleNamespace(sleep=pauses.append, monotonic=time.monotonic))
    server.always("", Act(status=500, error="down"))
    assert planroom("plan").code == 1
    assert pauses == [0.5, 2.0, 6.0]


DRAFT = '{"summary": "PONDERING", "verdict": "revise"}'
WRAPPINGS = {
    "inline thinking": lambda text: f"<think>{DRAFT}</think>\n{text}",
    "unopened thinking": lambda text: f"Hmm, {DRAFT}</think>{text}",
    "harmony channels": lambda text: f"<|channel|>analysis<|message|>{DRAFT}<|channel|>final<|message|>{text}",
    "Gemma's channel": lambda text: f"<|channel>thought\n{DRAFT}<channel|>{text}",
    "a fence": lambda text: f"```json\n{text}\n```",
    "prose": lambda text: f"Sure {{thing}}! Here it is: {text} Anything else?",
    "a wrapper object": lambda text: f'{{"result": {text}}}',
    "a trailing comma": lambda text: f"{text[:-1]},}}",
}
FIELDS = {
    "thinking in its own field": lambda text: Act(text, thinking=DRAFT),
    "the answer in that field": lambda text: Act("", thinking=text),
}


def assert_recovered(server, planroom, wrap):
    server.always("", lambda call: wrap(call.answer()) if call.schema else None)
    assert planroom("--out", "run").code == 0
    calls = [(call.turn, call.label) for call in record().all(Called)]
    assert len(calls) == len(set(calls))
    assert not any("PONDERING" in Path("run", name).read_text() for name in ("plan.json", "transcript.md"))


@pytest.mark.parametrize("name", WRAPPINGS)
def test_json_is_recovered_from_its_wrapping(queue, planroom, name):
    assert_recovered(queue, planroom, WRAPPINGS[name])


@pytest.mark.parametrize("name", FIELDS)
def test_each_dialects_field_for_thinking_is_read(either, planroom, name):
    assert_recovered(either, planroom, FIELDS[name])


def test_unclosed_thinking_is_no_answer(queue, planroom):
    queue.on(OUTLINE, lambda call: f"<think>Perhaps {call.answer()}")
    assert planroom("--out", "run").code == 0
    assert "only thinking" in queue.asked(OUTLINE)[1].prompt


def test_thinking_that_uses_up_the_reply_gets_more_room_and_then_less_thinking(either, planroom):
    either.on(FAULTS, *[Act("", thinking="Let me see.", finish="length")] * 2)
    assert planroom("--out", "run").code == 0
    first, second, third = either.asked(FAULTS)[:3]
    room = "num_predict" if either.dialect == "ollama" else "max_tokens"
    assert second.options[room] > first.options[room]
    assert "much less" not in second.prompt
    assert third.body.get("think") is False or third.body["reasoning_effort"] == "none"


def test_a_thinking_level_that_is_refused_is_dropped(serve, env, planroom):
    server = serve("openai")
    env(LLM_THINK="high")
    refusal = Act(status=400, error="reasoning_effort is not supported")
    server.always("", lambda call: refusal if "reasoning_effort" in call.body else None)
    assert planroom("plan").code == 0
    assert ["reasoning_effort" in call.body for call in server.calls[:3]] == [True, False, False]


@pytest.mark.parametrize(
    "fault", [Act(status=400, error="invalid JSON schema"), Act("~~ {]")], ids=["refused", "garbled"]
)
def test_the_schema_steps_down_to_none_and_that_is_remembered(either, planroom, fault):
    either.always("", lambda call: fault if call.schema else None)
    assert planroom("--out", "run").code == 0
    full, simple, *rest = (call.schema for call in either.calls)
    assert ("minItems" in json.dumps(full), "minItems" in json.dumps(simple)) == (True, False)
    assert not any(rest)
    assert learned() == [("schema", "simple"), ("schema", "none")]


def test_an_invalid_reply_is_asked_for_again_with_the_reason_a_bounded_number_of_times(queue, planroom):
    queue.on(OUTLINE, *[{"name": ["telepathy"]}] * 4)
    result = planroom("--out", "run")
    assert result.code == 1
    assert "no usable reply" in result.err
    assert "name = ['telepathy']" in queue.asked(OUTLINE)[1].prompt
    assert planroom("resume", "run").code == 0


@pytest.mark.parametrize("fault", [Act('{"items": ["', endless=True), Act('{"items": [{', finish="length")])
def test_a_reply_that_loops_or_runs_over_is_stopped_and_the_batch_is_halved(either, planroom, fault):
    either.on(FATES, fault)
    assert planroom("plan", "Add one. Add two. Add three.", "--out", "run").code == 0
    assert [len(call.schema["properties"]) for call in either.asked(FATES)] == [3, 1, 2]
    assert max(len(call.reply) for call in record().all(Called)) < 3000


def test_a_single_answer_that_runs_over_is_asked_for_more_briefly(queue, planroom):
    queue.on(DESIGN, lambda call: Act(call.answer(), finish="length"))
    assert planroom("--out", "run").code == 0
    first, second = (call.schema["properties"]["parts"]["maxItems"] for call in queue.asked(DESIGN))
    assert second == first // 2


def test_a_reply_past_the_size_limit_is_cut_off_and_refused(server, planroom):
    server.on(OUTLINE, " ".join(map(str, range(60_000))))
    assert planroom("--out", "run").code == 0
    assert [len(call.reply) for call in record().all(Called) if call.outcome == "length"] == [200_000]


@pytest.mark.parametrize("dialect", ["ollama", "lmstudio", "lmstudio-v0", "openai"])
def test_the_window_that_the_server_loaded_wins(serve, env, planroom, dialect):
    server = serve(dialect, window=4096)
    env(LLM_NUM_CTX="60,000")
    if dialect == "openai":  # it tells its window only by refusing a prompt
        server.on("", Act(status=400, error="n_keep: 5000 >= n_ctx: 4096"))
    result = planroom("plan")
    assert result.code == 0
    assert "4,096" in result.err
    assert any(advice in result.err for advice in ("another model", "Context Length", "--max-model-len"))


def test_only_silence_times_out(either, env, planroom):
    env(LLM_TIMEOUT=1)
    either.on(OUTLINE, Act(drip=0.04))  # longer than the timeout in all
    either.on(DESIGN, Act(delay=600))
    result = planroom("--out", "run")
    assert result.code == 1
    assert "sent nothing for 1 s. If it is just slow, raise LLM_TIMEOUT." in result.err
    assert record().plan.title


@pytest.mark.parametrize("words", ["model requires more system memory (20 GiB)", "failed to allocate CPU buffer"])
def test_too_little_memory_is_not_retried(either, planroom, words):
    either.on("", Act(status=500, error=words))
    result = planroom("plan")
    assert (result.code, len(either.calls)) == (1, 1)
    assert "Choose a smaller model" in result.err


def test_strict_templates_work(either, planroom):
    def strict(call):
        roles = [message["role"] for message in call.body["messages"]]
        alternate = ["user", "assistant"] * (len(roles) // 2) + ["user"]
        return None if roles == alternate else Act(status=500, error="System role not supported")

    either.always("", strict)
    assert planroom("plan").code == 0
    assert [message["role"] for message in either.calls[0].body["messages"]] == ["system", "user"]
    assert either.calls[0].system in either.calls[1].prompt


def test_gpt_oss_on_lm_studio_gets_no_schema(serve, planroom):
    server = serve("lmstudio", models=["openai/gpt-oss-20b"])
    assert planroom("plan").code == 0
    assert {call.schema for call in server.calls} == {None}


def test_only_the_field_that_is_refused_is_dropped(serve, env, planroom):
    server = serve("openai")
    env(LLM_THINK="off")
    refusal = Act(status=400, error="chat_template is not supported for Mistral tokenizers")
    server.always("", lambda call: refusal if "chat_template_kwargs" in call.body else None)
    assert planroom("plan").code == 0
    assert {call.body["reasoning_effort"] for call in server.calls} == {"none"}


def test_a_model_that_is_told_to_think_has_room_from_the_first_call(serve, env, planroom):
    server = serve("openai")
    env(LLM_THINK="on")
    assert planroom("plan").code == 0
    assert server.calls[0].options["max_tokens"] > 4000


def test_an_answer_that_runs_on_does_not_get_the_room_that_is_for_thinking(serve, env, planroom):
    server = serve(capabilities=("completion", "thinking"))
    env(LLM_THINK="on")
    numbers = " ".join(map(str, range(3000)))
    server.on(OUTLINE, numbers, lambda call: f"<think>{numbers}</think>{call.answer()}")
    assert planroom("--out", "run").code == 0
    cut, whole = (call for call in record().all(Called) if call.label == "outline")
    assert (cut.outcome, len(cut.reply) < len(numbers) // 2, whole.outcome) == ("length", True, "stop")


def test_a_usage_limit_is_waited_out_within_a_bound(either, planroom, monkeypatch):
    pauses = []
    monkeypatch.setattr(client, "time", SimpleNamespace(sleep=pauses.append, monotonic=time.monotonic))
    either.on(OUTLINE, *(Act(status=429, error="quota", retry_after=seconds) for seconds in ("7", "3600")))
    result = planroom("plan")
    assert (result.code, pauses, "server is running" in result.err) == (1, [7], False)
    assert "a wait of 60 minutes. A usage limit was reached." in result.err


def test_a_whole_reply_with_no_finish_reason_is_accepted(serve, planroom):
    server = serve("openai")
    server.always("", Act(finish=""))
    assert planroom("--out", "run").code == 0
    assert {call.outcome for call in record().all(Called)} == {"stop"}
