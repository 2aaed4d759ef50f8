import json
import re
import threading

import pytest

from agents import ROLES
from planroom.llm.profile import LARGE, SMALL
from planroom.llm.prompts import render
from planroom.runs.events import Called
from planroom.ui.keyboard import DEFAULT_IDEA
from tests.support.command import ROOT, record
from tests.support.replies import (
    CONCERNS,
    DESIGN,
    FAULTS,
    OPERATIONS,
    OUTLINE,
    REQUIREMENTS,
    STACK,
    TASKS,
)
from tests.support.script import Act


def brief(size):
    stories = (f"- User can sort the w{n:x}q shelf by its colour code and print the outcome" for n in range(size))
    return "Stockroom\n\nA tool for a warehouse team.\n\n" + "\n".join(stories)


def test_every_example_reply_in_a_prompt_is_valid_json():
    replies = set()
    cases = [
        {"kind": kind, "is_long": has, "makers": ["user"] * has, "callers": ["a user"] * has}
        for kind in ("http", "cli", "job")
        for has in (True, False)
    ]
    for file in (ROOT / "planroom/roles/prompts").iterdir():
        for name in re.findall(r"(?m)^## (.+ example)$", file.read_text()):
            needs_callers = name == "live updates example"
            for values in (each for each in cases if each["callers"] or not needs_callers):
                example = render("planroom.roles", f"{file.stem}/{name}", profile=SMALL, **values)
                replies.update(re.findall(r'\{".*\}', example))
    assert len(replies) > 20
    assert all(isinstance(json.loads(reply), dict) for reply in replies)


def test_each_agent_is_told_who_it_is(server, planroom):
    planroom("--out", "run")
    own = [render("planroom.roles", f"architect/{step} system") for step in ("truth", "draft")]
    calls = [call for call in record().all(Called) if len(call.prompt) == 2 and call.prompt[0]["content"] not in own]
    assert {call.agent for call in calls} == set(ROLES)
    assert all(any(ROLES[call.agent].description in each["content"] for each in call.prompt) for call in calls)


def test_the_size_that_the_server_lists_sets_how_much_is_asked_for(serve, planroom):
    def run(model):
        server = serve(models=[model])
        assert planroom("plan", "Add one. Add two. Add three.").code == 0
        return server.asked(DESIGN)[0].schema["properties"]["parts"]["maxItems"], len(server.asked(OPERATIONS))

    assert (run("tiny:1b"), run("big:30b")) == ((SMALL.parts, 3), (LARGE.parts, 1))


@pytest.mark.parametrize("dialect", ["ollama", "openai"])
def test_by_default_a_thinking_model_thinks_only_where_that_helps(serve, planroom, dialect):
    server = serve(dialect, capabilities=("completion", "thinking"))
    assert planroom("plan", "Weigh things").code == 0
    not_thinking = [call for call in server.calls if call.body.get("think") is False]
    not_thinking += [call for call in server.calls if call.body.get("reasoning_effort") == "none"]
    thinking = {call.label for call in server.calls if call not in not_thinking}
    assert thinking == {"draft", STACK, DESIGN, FAULTS}


def test_planning_is_cool_unless_a_temperature_is_set(server, env, planroom):
    env(CODE_TEMPERATURE=0.3)
    planroom("plan")
    assert [server.asked(step)[0].options["temperature"] for step in (DESIGN, TASKS, FAULTS)] == [0.1, 0.3, 0.3]


@pytest.mark.sweep
@pytest.mark.parametrize("model", ["tiny:1b", "scripted:8b", "big:30b"])
@pytest.mark.parametrize(("stories", "window"), [(0, 2048), (0, 4096), (40, 4096)])
def test_every_call_fits_the_window_and_no_story_is_lost(
    serve, env, planroom, pages_at_the_end, model, stories, window
):
    server = serve(models=[model])
    env(LLM_NUM_CTX=window)
    result = planroom("plan", brief(stories) if stories else DEFAULT_IDEA, "--out", "run")
    assert result.code == 0, result.err[-1500:]
    for call in server.calls:
        assert call.tokens + call.options["num_predict"] <= window
        assert (call.options["num_ctx"], call.body["truncate"]) == (window, False)
    plan = record().plan
    assert len(plan.contract.endpoints) == (len(plan.functional()) if stories else 9)
    assert all(any(f" w{n:x}q " in each.text for each in plan.functional()) for n in range(stories))
    reviewed = " ".join(call.prompt for call in server.asked(FAULTS))
    assert all(requirement.text in reviewed for requirement in plan.functional())


def test_prose_longer_than_the_window_is_read_in_parts(server, env, planroom):
    env(LLM_NUM_CTX=2048)
    wishes = [f"It should let the night shift reorder w{n:x}q parts before the stock runs low" for n in range(110)]
    server.always(OUTLINE, Act(status=400, error="that is far enough"))
    assert planroom("plan", ". ".join(wishes)).code == 1
    read = " ".join(call.prompt for call in server.asked(REQUIREMENTS))
    assert all(wish in read for wish in wishes)


def test_calls_side_by_side_give_the_same_plan(server, env, planroom):
    planroom("--out", "one")
    together = threading.Barrier(2, timeout=30)
    # The two calls pass only if both are under way at once. The first to be asked then ends last.
    server.on(CONCERNS, lambda call: (together.wait(), Act(delay=0.2))[1], lambda call: (together.wait(), None)[1])
    env(LLM_CONCURRENCY=3)
    assert planroom("--out", "many").code == 0
    assert not together.broken
    assert record("many").plan == record("one").plan
