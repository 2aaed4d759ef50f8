import json
from pathlib import Path

import pytest

from planroom.outputs.publish import preview
from planroom.outputs.sections import to_confirm_lines
from planroom.roles import turns
from planroom.roles.kinds import _IN_PYTHON, _NOT_IN_PYTHON
from tests.support.command import record
from tests.support.replies import (
    CONCERNS,
    DATA,
    DECISIONS,
    DESIGN,
    FATES,
    FLOWS,
    GROUNDS,
    HARD_QUESTIONS,
    MENDS,
    OPERATIONS,
    PEOPLE,
    PRACTICE,
    PROBLEMS,
    PRODUCT,
    REPAIR,
    STACK,
    WEAKNESSES,
    declared,
    in_order,
    read_as,
    said,
    tell,
    wish,
)
from tests.support.script import Step
from tests.support.stubs import fenced

POSTS = "Posts each new entry, ORDER BY published, while seats < 10."
POLL = f'@every("15 minutes")\ndef poll_feeds() -> int:\n    """{POSTS}"""'


def rules(plan):
    return {finding.rule for finding in plan.errors()}


def test_the_default_idea_gets_its_whole_api_and_nothing_else(any_size, plan_for):
    plan = plan_for()
    assert {each.signature(): each.requirements for each in plan.contract.endpoints} == {
        "POST /auth/register": ["FR-001"],
        "POST /auth/login": ["FR-001"],
        "POST /auth/logout": ["FR-001"],
        "POST /tasks": ["FR-002"],
        "GET /tasks": ["FR-002"],
        "GET /tasks/{task_id}": ["FR-002"],
        "PATCH /tasks/{task_id}": ["FR-002"],
        "DELETE /tasks/{task_id}": ["FR-002"],
        "GET /events": ["FR-003"],
    }
    assert (plan.findings, plan.contract.title, Path("run/spec.py").read_text()) == ([], plan.title, plan.spec)
    assert "## To Confirm" in Path("run/plan.md").read_text()


def test_what_the_architect_says_is_what_the_plan_holds(any_size, plan_for):
    stack = [{"name": "python-telegram-bot", "job": "Posts."}, {"name": "quickthing", "job": "Helps."}]
    part = {"name": "Poller", "runs_on": "the server", "job": "Polls.", "talks_to": ["Telegram"]}
    any_size.always(Step("kind"), said(kind="bot or background job"))
    any_size.always(STACK, {"kind": "bot or background job", "language": "Python", "stack": stack})
    any_size.on(DESIGN, {"approach": "A timer polls.", "parts": [part | {"serves": []}]})
    hops = [{"from": "User", "to": "Poller", "what": "A feed"}, {"from": "Poller", "to": "Telegram", "what": "A post"}]
    tell(any_size, flows=[{"name": "Polling", "steps": hops}], deployment="systemd keeps it running.")
    poll = {"name": "poll_feeds", "does": POSTS, "runs": {"every": "15 minutes"}, "returns": "int"}
    any_size.on(OPERATIONS, declared(f"{POLL}  # kept", **poll))
    plan = plan_for("Post new feed entries to a chat")
    assert (plan.interface, plan.approach, plan.deployment[0].text) == (
        "job",
        "A timer polls.",
        "systemd keeps it running.",
    )
    assert [each.name for each in plan.stack] == ["python-telegram-bot", "quickthing"]
    assert [each.texts() for each in plan.components] == [["Poller", "the server", "Polls.", "Telegram"]]
    assert plan.flows[0].texts() == ["Polling", "User → Poller: A feed", "Poller → Telegram: A post"]
    assert (POLL in plan.spec, f"{POLL}  # kept" in plan.spec) == (True, any_size.billions == 30)
    assert plan.contract.operation("poll_feeds").requirements == ["FR-001"]
    assert "**quickthing** unverified" in Path("run/plan.md").read_text()


def test_a_name_is_not_vouched_for_because_it_holds_one_of_the_users(large, plan_for):
    stack = [{"name": name} for name in ("typescript-definite", "TypeScript Magic", "hen-scale", "Postgres 16")]
    large.on(STACK, said(stack=stack))
    plan = plan_for("Weigh hens with hen-scale. I only know typescript")
    assert [each.name for each in plan.stack if not each.verified] == ["typescript-definite", "TypeScript Magic"]


def test_a_small_model_that_invents_a_package_chooses_again_among_known_ones(any_size, plan_for):
    any_size.on(STACK, said(stack=[{"name": "sqlight"}, {"name": "httpx"}]))
    names = [each.name for each in plan_for().stack]
    offered = [call.form["properties"]["stack"]["items"]["properties"]["name"] for call in any_size.asked(STACK)[1:]]
    if any_size.billions == 3:
        assert (names, [each["enum"] for each in offered]) == (["httpx"], [["httpx", "hashlib", "secrets"]])
    else:
        assert (names, offered) == (["sqlight", "httpx"], [])


@pytest.mark.parametrize(("idea", "is_offered"), [("Weigh hens", True), ("Weigh hens, in Django", False)])
def test_no_rival_of_the_users_own_framework_is_offered(all_notes, server, plan_for, idea, is_offered):
    all_notes()
    plan_for(idea)
    assert ["FastAPI" in (prompt := server.asked(STACK)[0].prompt), "SQLite" in prompt] == [is_offered, True]


def test_a_model_of_middle_size_designs_with_its_decisions_in_view(any_size, plan_for):
    answer = next(each.answer for each in plan_for().decisions if each.concern)
    assert [answer in any_size.asked(step)[0].prompt for step in (STACK, DESIGN)] == [any_size.billions == 8] * 2


def test_what_the_users_field_demands_is_settled_before_the_stack_and_the_parts(large, plan_for):
    large.on(PRACTICE, said(decisions=[{"question": "Is a weight ever corrected?", "answer": "Both are kept."}]))
    assert ["Is a weight ever corrected?", "Both are kept."] in [each.texts() for each in plan_for("Weigh").decisions]
    assert ["Both are kept." in large.asked(step)[0].prompt for step in (STACK, DESIGN, HARD_QUESTIONS)] == [True] * 3


def test_a_weak_design_is_mended_before_the_spec_rests_on_it(large, plan_for):
    large.on(PRACTICE, said(decisions=[{"question": "What if it falls silent?", "answer": "The owner notices."}]))
    large.on(WEAKNESSES, said(weaknesses=[{"story": "Nobody hears of a dead scale.", "remedy": "Watch from outside."}]))
    watcher = {"name": "Watcher", "runs_on": "a host", "job": "Raises the alarm."}
    large.on(MENDS, said(mends=[{"add": "part", "part": watcher}, {"change": "DC-002", "how": "Use the Watcher."}]))
    large.on(REPAIR, said(item={"question": "What if it falls silent?", "answer": "The Watcher sends a text."}))
    plan = plan_for("Weigh")
    assert (plan.by_id()["DC-002"].answer, plan.components[-1].name) == ("The Watcher sends a text.", "Watcher")
    spec_prompt = large.asked(DATA)[0].prompt
    assert ("The Watcher sends a text." in spec_prompt, "The owner notices." in spec_prompt) == (True, False)
    offered = json.dumps(large.asked(MENDS)[0].form)
    assert ('"requirement"' in offered, '"operation"' in offered) == (False, False)


def test_a_device_runs_where_it_is_said_to(any_size, plan_for):
    tell(any_size, kind="hardware device", parts=[{"name": "Core", "runs_on": "a Pi"}, {"name": "Store"}])
    assert plan_for("Blink a lamp").components[0].runs_on == "a Pi"


@pytest.mark.parametrize(
    ("kind", "place", "may_have_a_server"),
    [
        ("library", "the caller's program", False),
        ("desktop app", "the user's computer", False),
        ("phone or watch app", "the watch", True),
    ],
)
def test_a_smaller_model_is_offered_the_place_where_the_product_runs(server, plan_for, kind, place, may_have_a_server):
    server.on(PRODUCT, said(kind=kind))
    tell(server, parts=[{"name": "Core", "runs_on": place, "talks_to": ["None"]}, {"name": "Store", "runs_on": place}])
    core = plan_for("Weigh eggs").components[0]
    assert (core.runs_on, core.talks_to) == (place, [])
    assert ("the server" in json.dumps(server.asked(DESIGN)[0].form)) == may_have_a_server


def test_a_note_that_a_small_model_does_not_stand_by_is_dropped_and_not_asked_about_again(small, plan_for):
    small.always(CONCERNS, "yes")
    small.always(GROUNDS, "claim")
    assert ({"accounts", "schedules"} & {*plan_for("Weigh eggs").concerns}, len(small.asked(GROUNDS))) == (set(), 2)


def test_a_large_model_says_which_of_its_decisions_are_to_be_confirmed(large, plan_for):
    decision = {"question": "What is new?", "answer": "An unseen GUID.", "confirm": False}
    large.on(HARD_QUESTIONS, said(decisions=[decision, {"question": "How often?", "confirm": True}]))
    plan = plan_for("Post new feed entries to a chat")
    assert ["What is new?", "An unseen GUID."] in [each.texts() for each in plan.decisions]
    assert [asked in " ".join(to_confirm_lines(plan)) for asked in ("What is new?", "How often?")] == [False, True]


def test_a_smaller_models_decisions_are_all_to_be_confirmed(server, plan_for):
    plan = plan_for()
    assert {each.concern for each in plan.decisions} == {"accounts"}
    assert all(each.question in " ".join(to_confirm_lines(plan)) for each in plan.decisions)


@pytest.mark.parametrize("billions", [3, 8])
def test_a_smaller_model_fills_in_the_design_and_the_spec_from_its_own_draft(server, plan_for, billions):
    server.billions = billions
    server.on(Step("draft"), "A ledger of eggs, by the dozen.")
    plan_for("Weigh hens. Weigh eggs.")
    steps = (STACK, DESIGN, Step("sketch"), OPERATIONS, *[Step("operations")] * (billions == 8))
    assert [step for step in steps if "by the dozen" not in server.asked(step)[0].prompt] == []


def test_a_model_of_middle_size_leaves_its_own_questions_to_the_user(server, plan_for):
    server.on(PROBLEMS, said(questions=["How is it weighed?", "Where?", "Where?"]))
    plan = plan_for()
    assert to_confirm_lines(plan)[-2:] == plan.open_questions == ["How is it weighed?", "Where?"]
    assert plan.decisions[0].answer not in server.asked(PROBLEMS)[0].prompt


@pytest.mark.parametrize("billions", [3, 8])
def test_a_concern_stands_only_if_a_smaller_model_agrees_in_every_wording(all_notes, server, plan_for, billions):
    all_notes()
    server.billions = billions
    server.on(PRODUCT, said(kind="bot or background job"))
    server.on(CONCERNS, *["True" if billions == 8 else "yes"] * 3)
    server.on(GROUNDS, "guess", "says")
    server.on(Step("doubts about approvals") if billions == 8 else GROUNDS, "No")
    plan = plan_for("Weigh hens. Weigh eggs.")
    assert {each.concern for each in plan.decisions} - {""} == {*plan.concerns} == {"acting-for-others"}


def test_the_ideas_own_concerns_are_settled_before_those_of_its_kind(all_notes, server, plan_for):
    all_notes()
    server.on(PRODUCT, said(kind="HTTP API"))
    own = ["money", "pricing", "schedules", "search", "units", "voting"]
    for name in own:
        server.on(Step(f"concerns for {name}"), "True")
    plan = plan_for("Weigh hens")
    assert (plan.concerns, [each.concern for each in plan.decisions]) == ([*own, "http-api"], own)


@pytest.mark.parametrize("kind", [name for name, own in (_IN_PYTHON | _NOT_IN_PYTHON).items() if own.notes])
def test_the_kind_that_a_smaller_model_names_brings_its_notes_unasked(all_notes, server, plan_for, kind):
    all_notes()
    server.on(PRODUCT, said(kind=kind))
    concerns = plan_for("Weigh hens").concerns
    assert concerns == sorted((_IN_PYTHON | _NOT_IN_PYTHON)[kind].notes)
    assert [call.label for call in server.asked(CONCERNS) if call.label.split()[-1] in concerns] == []


@pytest.mark.parametrize(("reply", "offered"), [(said(kind="hardware device"), 1), ("Hm.", 6)])
def test_a_smaller_model_names_the_kind_of_product_before_it_sees_a_package(server, plan_for, reply, offered):
    server.always(PRODUCT, reply)
    plan_for("Weigh things")
    kinds = server.asked(STACK)[0].form["properties"]["kind"]["enum"]
    assert (len(kinds), kinds[-1]) == (offered, "hardware device")


def test_a_smaller_model_may_only_choose_a_language_that_the_user_named(server, plan_for):
    server.on(PRODUCT, said(kind="single-player game", usual_language="Lua"))
    plan_for("A game in PHP that weighs things")
    assert server.asked(STACK)[0].form["properties"]["language"]["enum"] == ["PHP"]


@pytest.mark.parametrize(
    ("sentence", "out", "offered"),
    [("I know Rust, and hate Qt", "Qt", ["Rust"]), ("No Rust here", "Rust", None), ("No Qt here", "Qt", None)],
)
def test_a_smaller_models_language_stands_if_the_idea_names_it_and_allows_it(server, plan_for, sentence, out, offered):
    server.on(FATES, {"1": {"fate": "wanted"}, "2": {"fate": "excluded", "out": [out]}})
    server.on(PRODUCT, said(kind="desktop app", usual_language="Rust"))
    plan_for(f"Weigh things. {sentence}.")
    assert server.asked(STACK)[0].form["properties"]["language"].get("enum") == offered


def test_a_smaller_model_is_offered_the_packages_of_the_language_that_it_chose_for_the_platform(server, plan_for):
    server.on(PRODUCT, said(kind="browser extension", usual_language="TypeScript"))
    assert plan_for().language == "TypeScript"
    assert ["node:crypto" in (prompt := server.asked(STACK)[0].prompt), "hashlib" in prompt] == [True, False]


def test_a_technology_that_the_user_named_is_in_the_stack_once(server, plan_for):
    tell(server, language="Go", stack=[{"name": "PostgreSQL 16"}])
    plan = plan_for("A cli in Go with PostgreSQL and Redis that weighs things")
    assert (plan.language, [each.name for each in plan.stack]) == ("Go", ["PostgreSQL 16", "Redis"])


def test_the_page_is_written_as_soon_as_there_is_a_design(any_size, plan_for, monkeypatch):
    monkeypatch.setattr(turns, "preview", preview)  # which the other tests do without
    pages = []
    any_size.on(DESIGN, said(approach="A ledger of eggs."))
    first_of_the_spec = DATA if any_size.billions == 30 else PEOPLE
    any_size.on(first_of_the_spec, lambda _: pages.extend(Path("run", f"plan.{x}").read_text() for x in ("md", "html")))
    plan_for()
    assert ["A ledger of eggs." in page and "Saving a record" in page for page in pages] == [True, True]
    assert list(Path("run").glob("*edited*")) == []


def test_a_batch_that_fails_is_halved_down_to_one_and_only_that_one_is_lost(large, plan_for):
    large.always(OPERATIONS, lambda call: "I would rather not." if "FR-003" in call.label else None)
    plan = plan_for("Add one. Add two. Add three.", code=3)
    asked = list(dict.fromkeys(call.label.removeprefix("operations for ") for call in large.asked(OPERATIONS)))
    assert asked == ["FR-001 to FR-003", "FR-001", "FR-002, FR-003", "FR-002", "FR-003"]
    assert [each.requirements for each in plan.contract.endpoints] == [["FR-001"], ["FR-002"]]
    assert [(each.rule, each.item) for each in plan.errors()] == [("unwritten", "FR-003")]


def test_operations_that_failed_are_asked_for_again_after_the_review(server, plan_for):
    server.on(Step("operations for FR-003"), "I would rather not.", "I would rather not.")
    plan = plan_for()
    assert ([review.approved for review in plan.reviews], len(plan.contract.endpoints)) == ([False, True], 9)


def test_each_feature_of_a_library_is_written_against_the_spec_so_far(server, plan_for):
    tell(server, kind="library")
    server.on(DATA, fenced("class Egg(Value):\n    size: int"))
    server.on(OPERATIONS, fenced('def weigh(egg: Egg) -> int:\n    """Its grams."""'))
    plan_for("Weigh eggs. Count eggs.")
    seen = [("class Egg(Value)" in call.text, "def weigh(egg" in call.text) for call in server.asked(OPERATIONS)]
    assert seen == [(True, False), (True, True)]


def test_a_rule_is_given_with_its_feature_and_gets_no_call_of_its_own(server, small, plan_for):
    read_as(server, [wish("A user can log a fare.")], [wish("Zero is refused.", "rule")])
    server.on(OPERATIONS, said(does="Logs a fare."))
    (operation,) = plan_for("Log fares. Refuse zero.").contract.endpoints
    assert operation.summary == "Logs a fare.\n\nZero is refused."
    (call,) = server.asked(OPERATIONS)
    assert "A user can log a fare. Zero is refused." in call.prompt


def test_a_fault_in_the_spec_goes_back_with_its_line_and_nothing_else_is_written_again(large, plan_for):
    tell(large, kind="library")
    large.on(DATA, fenced("class Egg(Table):\n    size: Grams", "class Hen(Value):\n    name: str"))
    large.on(Step("repair of E-001"), fenced("class Egg(Value):\n    size: int"))
    plan = plan_for("Weigh eggs")
    (call,) = large.asked(REPAIR)
    assert ("size: Grams" in call.prompt, "Grams" in plan.spec) == (True, False)
    assert [each.name for each in plan.contract.entities] == ["Egg", "Hen"]


def test_a_fault_that_is_never_mended_ends_in_a_finding_and_the_rest_stands(large, plan_for):
    tell(large, kind="library")
    large.on(DATA, fenced("class Egg(Value):\n    size: Grams"))
    plan = plan_for("Weigh eggs", code=3)
    assert (rules(plan), bool(plan.tasks), "size: Grams" in plan.spec) == ({"unknown-type"}, True, True)
    assert len(record().turns) == 8


@pytest.mark.parametrize(("billions", "step"), [(8, PROBLEMS), (8, DECISIONS), (8, FLOWS), (30, DATA)])
def test_a_part_that_the_model_cannot_write_leaves_the_rest_standing(server, planroom, billions, step):
    server.billions = billions
    server.always(step, "I would rather not.")
    result = planroom("--out", "run")
    plan = record().plan
    assert "gave no usable reply" in result.err
    assert (len(plan.components), len(plan.contract.endpoints), len(plan.tasks)) == (2, 9, 3)
    assert [each.rule for each in plan.findings] == ["empty-section"] * (step == FLOWS)


@pytest.mark.parametrize("step", [STACK, DESIGN])
def test_with_no_design_at_all_the_plan_says_so(any_size, plan_for, step):
    any_size.always(step, "I would rather not.")
    plan = plan_for(code=3)
    assert ({"no-component", "no-operation"} <= rules(plan), len(plan.requirements)) == (True, 3)


def test_a_design_that_failed_is_tried_again_after_the_review(server, plan_for):
    server.on(DESIGN, "No.", "No.")
    plan = plan_for()
    assert len(plan.contract.endpoints) == 9
    assert len({each.question for each in plan.decisions}) == len(plan.decisions) > 0
    assert sorted(len(task.operations) for task in plan.tasks) == [1, 3, 5]


def test_a_requirement_that_nothing_serves_is_a_finding(server, plan_for):
    tell(server, kind="library")
    server.always(PROBLEMS, "No.")
    server.always(HARD_QUESTIONS, "No.")
    server.always(OPERATIONS, fenced())
    server.always(Step("parts for *"), in_order("none"))
    assert [(each.rule, each.item) for each in plan_for("Weigh things", code=3).errors()] == [
        ("no-operation", "FR-001")
    ]


def test_a_product_may_have_no_spec(large, plan_for):
    tell(large, kind="hardware device")
    large.always(OPERATIONS, fenced())
    plan = plan_for("Blink a lamp")
    assert (plan.contract.endpoints, all(case.given for case in plan.tests())) == ([], True)
