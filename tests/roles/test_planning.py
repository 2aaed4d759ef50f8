import json
import threading
from itertools import pairwise

import pytest

from planroom.llm.budget import estimate
from planroom.plan.checks.coverage import empty_sections
from planroom.runs.events import Called
from tests.support.command import record, rejection, speakers
from tests.support.server import Act


def brief(size):
    stories = (f"- User can sort the w{n:x}q shelf by its colour code and print the outcome" for n in range(size))
    return "Stockroom\n\nA tool for a warehouse team.\n\n" + "\n".join(stories)


def changed(call, change):
    answer = json.loads(call.answer())
    change(answer)
    return answer


@pytest.fixture(params=["tiny:1b", "scripted:8b"])
def any_size(request, serve):
    return serve(models=[request.param])


def test_the_plan_stays_true_to_the_idea_whatever_the_model_says(any_size, planroom):
    wayward = {"missing_features": ["A user can install the mobile app."], "out_of_scope": ["Full search", "Billing"]}
    any_size.on("Give the product a short name", lambda call: changed(call, lambda form: form.update(wayward)))
    idea = "Build a notes service with search, tags, and sharing. Use Django and PostgreSQL. No mobile app."
    assert planroom("plan", idea, "--out", "run").code == 0
    plan = record().plan
    assert plan.out_of_scope == ["mobile app", "Billing"]
    assert [technology.name for technology in plan.stack] == ["Python", "Django", "PostgreSQL"]
    assert not any("mobile" in requirement.text for requirement in plan.requirements)
    reached = {ask for requirement in plan.requirements for ask in requirement.asks}
    assert reached == {ask.id for ask in plan.asks if ask.kind != "exclusion"}
    assert plan.assumptions == ["One team uses it."]
    assert empty_sections(plan) == []


def test_the_team_is_told_to_write_in_the_ideas_language(server, planroom):
    planroom("plan", "Una aplicación de recetas con búsqueda y listas de la compra", "--out", "run")
    assert all("Write all text in Spanish" in call.body["messages"][0]["content"] for call in server.calls)
    assert "Set up" not in record().plan.tasks[0].title


def test_a_fault_goes_back_to_its_author_within_the_turn(server, planroom):
    server.on("Write the coding", lambda call: changed(call, lambda f: f["items"][0]["tasks"][0].update(how="TBD")))
    assert planroom("--out", "run").code == 0
    assert speakers().count("developer") == 1
    assert '"TBD" is a placeholder' in server.asked("Rewrite these items")[0].prompt


def test_a_fault_that_survives_is_a_finding_and_not_the_end(server, planroom):
    server.on("You are QA", lambda call: changed(call, lambda f: f["items"][0]["tests"][0].update(expected="TBD")))
    server.always("Rewrite these items", "I would rather not.")
    assert planroom("--out", "run").code == 3
    assert [(finding.rule, finding.item) for finding in record().plan.errors()] == [("placeholder", "TC-001")]


def test_rows_that_are_reordered_or_dropped_still_reach_their_requirements(server, planroom):
    server.on("You are QA", lambda call: {"items": json.loads(call.answer())["items"][:0:-1]})
    assert planroom("--out", "run").code == 0
    plan = record().plan
    assert len(plan.tests) == len(plan.functional())
    assert all(plan.by_id()[case.requirements[0]].text in case.action for case in plan.tests)


def test_paths_from_a_model_are_made_relative(server, planroom):
    server.on("source files", lambda c: changed(c, lambda f: f["items"][0]["files"][0].update(path="/../srv/a.py")))
    assert planroom("--out", "run").code == 0
    assert record().plan.files[0].path == "srv/a.py"


def test_a_small_model_keeps_one_framework_and_the_file_that_its_task_names(serve, planroom):
    server = serve(models=["tiny:1b"])
    both = [{"name": name, "reason": "It is quick."} for name in ("Django", "Flask", "python")]
    server.on("Design the simplest", lambda call: changed(call, lambda form: form.update(stack=both)))
    how = "Add a helper to app/gateway.py and call it from app/ledger.py."
    server.on("Write the coding", lambda call: changed(call, lambda f: f["items"][0]["tasks"][0].update(how=how)))
    assert planroom("--out", "run").code == 0
    assert [technology.name for technology in record().plan.stack] == ["Python", "Django"]
    assert record().plan.tasks[1].files == ["app/gateway.py", "app/ledger.py"]


def test_a_small_reviewer_is_asked_for_issues_only_after_it_rejects(serve, planroom):
    server = serve(models=["tiny:1b"])
    server.on("You are the Reviewer", {"summary": "The plan is weak.", "verdict": "revise"}, rejection("T002"))
    assert planroom("--out", "run").code == 0
    asked = server.asked("You are the Reviewer")
    assert ["issues" in call.schema["properties"] for call in asked] == [False, True, False]
    assert record().revisions == 1


def test_a_sentence_that_gets_no_requirement_is_shown_as_background(serve, planroom):
    server = serve(models=["tiny:1b"])
    server.on("For each ask", lambda call: changed(call, lambda form: form["items"][0].update(requirements=[])))
    assert planroom("plan", "Kettles boil slowly up here. Build a tea timer.", "--out", "run").code == 0
    assert "not as a request\n\n- **A-001** Kettles boil slowly up here" in record().turns[1].message


def test_depth_follows_the_model_and_the_idea(serve, planroom):
    def most_components(model, idea):
        server = serve(models=[model])
        planroom("plan", idea)
        return server.asked("Design the simplest")[0].schema["properties"]["components"]["maxItems"]

    assert most_components("tiny:1b", "A timer") < most_components("big:30b", "A timer")
    assert most_components("big:30b", "A timer") < most_components("big:30b", brief(12))


@pytest.mark.parametrize(
    ("idea", "window"), [("", 4096), (brief(40), 8192), (brief(150), 4096)], ids=["1", "40", "150"]
)
def test_every_call_fits_the_window_and_no_story_is_lost(any_size, env, planroom, idea, window):
    env(LLM_NUM_CTX=window)
    assert planroom("plan", idea, "--out", "run").code == 0
    for call in any_size.calls:
        prompt = estimate("".join(message["content"] for message in call.body["messages"]))
        assert prompt + call.options["num_predict"] <= window
        assert (call.options["num_ctx"], call.body["truncate"]) == (window, False)
    stories = {line[2:] for line in idea.splitlines() if line.startswith("- ")}
    assert stories <= {requirement.text for requirement in record().plan.functional()}
    reviewed = " ".join(call.prompt for call in any_size.asked("You are the Reviewer"))
    assert all(f"{task.id} " in reviewed for task in record().plan.tasks if task.requirements)


def test_prose_longer_than_the_window_is_read_in_parts(any_size, env, planroom):
    env(LLM_NUM_CTX=4096)
    wishes = [f"It should let the night shift reorder w{n:x}q parts before the stock runs low" for n in range(220)]
    assert planroom("plan", ". ".join(wishes), "--out", "run").code == 0
    read = " ".join(call.prompt for call in any_size.asked("For each ask below"))
    assert all(wish in read for wish in wishes)


def test_every_call_holds_the_asks(any_size, planroom):
    planroom("plan", "Build a notes service with search, tags, and sharing. No mobile app.")
    for call in any_size.calls:
        assert all(ask in call.prompt for ask in ("search", "tags", "sharing", "No mobile app"))


def test_each_call_begins_with_the_text_that_the_last_one_read(planned):
    prompts = [call.prompt for call in record().all(Called)]
    assert len({prompt[0]["content"] for prompt in prompts}) == 1
    for before, now in pairwise(prompt[1]["content"] for prompt in prompts):
        shared = min(text.rindex("\n\nYou are ") for text in (before, now))
        assert before[: shared // 2] == now[: shared // 2]


def test_calls_side_by_side_give_the_same_plan(server, env, planroom):
    planroom("plan", brief(20), "--out", "one")
    together = threading.Barrier(3, timeout=30)
    # The three calls pass only if all are under way at once. The first to be asked then ends last.
    server.on("for each of FR-001", lambda call: (together.wait(), Act(delay=0.2))[1])
    server.on("Write the coding", *[lambda call: (together.wait(), None)[1]] * 2)
    env(LLM_CONCURRENCY=3)
    assert planroom("plan", brief(20), "--out", "many").code == 0
    assert not together.broken
    assert record("many").plan == record("one").plan
