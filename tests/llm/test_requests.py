import json
import re
import threading

import pytest

from agents import ROLES
from planroom.llm.prompts import render
from planroom.runs.events import Called
from planroom.ui.keyboard import DEFAULT_IDEA
from tests.support.command import ROOT, record
from tests.support.replies import (
    OUTLINE,
    SERVED,
    SIGNATURE,
)
from tests.support.script import Act


def brief(size):
    stories = (f"- User can sort the w{n:x}q shelf by its colour code and print the outcome" for n in range(size))
    return "Stockroom\n\nA tool for a warehouse team.\n\n" + "\n".join(stories)


@pytest.fixture(params=["tiny:1b", "scripted:8b"])
def any_size(request, serve):
    return serve(models=[request.param])


def test_every_example_reply_in_a_prompt_is_valid_json():
    values = {"rule": {"assumed": True}, "has_result": True, "has_setup": True, "stores_data": True, "is_http": True}
    values |= {"is_number": True, "with_formula": True, "is_custom": True, "is_long": True, "is_summarised": True}
    replies = []
    for file in (ROOT / "planroom/roles/prompts").iterdir():
        for name in re.findall(r"(?m)^## (.+ example)$", file.read_text()):
            replies += re.findall(r'\{".*\}', render("planroom.roles", f"{file.stem}/{name}", **values))
    assert len(replies) > 20
    assert all(isinstance(json.loads(reply), dict) for reply in replies)


def test_each_agent_is_sent_its_own_system_message(server, planroom):
    planroom("--out", "run")
    sent = {(call.agent, call.prompt[0]["content"]) for call in record().all(Called)}
    assert sent == {(name, ROLES[name].system_message) for name in ("pm", "architect", "reviewer", "qa")}


def test_size_changes_only_numbers(serve, planroom):
    def run(model):
        server = serve(models=[model])
        planroom("--out", model[:3])
        return server.asked(OUTLINE)[0].schema["properties"]["risks"]["maxItems"], record(model[:3])

    (few, small), (many, large) = run("tiny:1b"), run("big:30b")
    assert few < many
    assert [call.label for call in small.all(Called)] == [call.label for call in large.all(Called)]


@pytest.mark.parametrize("dialect", ["ollama", "openai"])
def test_by_default_a_thinking_model_thinks_only_where_that_helps(serve, planroom, dialect):
    server = serve(dialect, capabilities=("completion", "thinking"))
    assert planroom("plan", "Weigh things", "--out", "run").code == 0
    is_off = [call.body.get("think") is False or call.body.get("reasoning_effort") == "none" for call in server.calls]
    thoughtful = {call.label.split()[0] for call, off in zip(record().all(Called), is_off, strict=True) if not off}
    assert thoughtful == {"signature", "example", "question"}


def test_planning_is_cool_unless_a_temperature_is_set(server, env, planroom):
    env(CODE_TEMPERATURE=0.3)
    planroom("plan")
    heard = {(call.system.startswith("You are the Reviewer"), call.options["temperature"]) for call in server.calls}
    assert heard == {(False, 0.1), (True, 0.3)}


@pytest.mark.parametrize(("idea", "window"), [(DEFAULT_IDEA, 2048), (brief(40), 4096)], ids=["1", "40"])
def test_every_call_fits_the_window_and_no_story_is_lost(any_size, env, planroom, idea, window):
    env(LLM_NUM_CTX=window)
    assert planroom("plan", idea, "--out", "run").code == 0
    for call in any_size.calls:
        assert call.tokens + call.options["num_predict"] <= window
        assert (call.options["num_ctx"], call.body["truncate"]) == (window, False)
    stories = {line[2:] for line in idea.splitlines() if line.startswith("- ")}
    assert stories <= {requirement.text for requirement in record().plan.functional()}
    reviewed = " ".join(call.prompt for call in any_size.asked(SERVED))
    assert all(requirement.text in reviewed for requirement in record().plan.functional())


def test_prose_longer_than_the_window_is_read_in_parts(server, env, planroom):
    env(LLM_NUM_CTX=2048)
    wishes = [f"It should let the night shift reorder w{n:x}q parts before the stock runs low" for n in range(110)]
    server.always(OUTLINE, Act(status=400, error="that is far enough"))
    assert planroom("plan", ". ".join(wishes)).code == 1
    read = " ".join(call.prompt for call in server.asked("and then what that is"))
    assert all(wish in read for wish in wishes)


def test_calls_side_by_side_give_the_same_plan(server, env, planroom):
    planroom("plan", brief(3), "--out", "one")
    together = threading.Barrier(3, timeout=30)
    # The three calls pass only if all are under way at once. The first to be asked then ends last.
    server.on(
        SIGNATURE, lambda call: (together.wait(), Act(delay=0.2))[1], *[lambda call: (together.wait(), None)[1]] * 2
    )
    env(LLM_CONCURRENCY=3)
    assert planroom("plan", brief(3), "--out", "many").code == 0
    assert not together.broken
    assert record("many").plan == record("one").plan
