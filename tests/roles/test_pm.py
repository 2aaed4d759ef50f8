from pathlib import Path
from types import SimpleNamespace

import pytest

from planroom.cli import invocation
from planroom.outputs.sections import to_confirm_lines
from planroom.ui.terminal import Terminal
from tests.support.command import record, speakers
from tests.support.replies import (
    ACCEPTANCE,
    ASKS,
    DESIGN,
    FATES,
    MENDS,
    OUTLINE,
    PROBLEMS,
    QUESTIONS,
    REQUIREMENTS,
    SPLIT,
    TASKS,
    read_as,
    said,
    wish,
)
from tests.support.script import Step

BACKGROUND = [{"is": "background"}]


def texts(plan):
    return [requirement.text for requirement in plan.requirements]


def test_each_kind_of_requirement_keeps_the_pms_words(any_size, plan_for):
    fare, zero = wish("A user can log a fare."), wish("A fare of zero is refused.", "rule")
    read_as(any_size, [fare], [zero], [wish("It is on disk.", "constraint")])
    plan = plan_for("Log a fare. If it is zero, refuse it. Keep it on disk. No export.")
    assert [(each.id, each.text, each.asks, each.is_rule) for each in plan.requirements] == [
        ("FR-001", fare["text"], ["A-001"], False),
        ("FR-002", zero["text"], ["A-002"], True),
        ("CN-001", "It is on disk.", ["A-003"], False),
    ]
    assert [ask.fate for ask in plan.asks] == ["wanted", "wanted", "wanted", "excluded"]
    assert {key for each in plan.contract.endpoints for key in each.requirements} == {"FR-001", "FR-002"}


def test_a_large_model_says_how_to_measure_a_quality(large, plan_for):
    read_as(large, [wish("A user can log a fare."), wish("It takes under 2 s.", "quality", verify="Time 100 calls.")])
    quality = plan_for("Log a fare within 2 s").requirements[1]
    assert (quality.id, quality.verify) == ("NFR-001", "Time 100 calls.")


@pytest.mark.parametrize(
    ("written", "is_whole"),
    [
        ("A member can borrow at most 3 tools for 14 days.", True),
        ("A member can borrow at most 3 tools.", False),
        ("A member can borrow at most 30 tools for 14 days.", False),
    ],
)
def test_where_a_number_is_lost_the_users_own_words_stand_too(server, plan_for, written, is_whole):
    idea = "Members borrow up to 3 tools for 14 days (#512)"
    read_as(server, [wish(written)])
    assert texts(plan_for(idea)) == ([written] if is_whole else [written, idea])


def test_a_sentence_that_the_pm_cannot_read_stands_as_it_was_typed(any_size, plan_for):
    any_size.always(SPLIT if any_size.billions == 3 else REQUIREMENTS, "I would rather not.")
    assert texts(plan_for("Time an egg. Ring a bell.")) == ["Time an egg", "Ring a bell"]


def test_a_large_model_sets_background_aside(large, plan_for):
    read_as(large, BACKGROUND, [wish("A user can log a fare.")])
    plan = plan_for("Buses are slow. Log a fare.")
    assert ([ask.fate for ask in plan.asks], texts(plan)) == (["context", "wanted"], ["A user can log a fare."])


def test_an_idea_is_never_read_as_only_background(large, plan_for):
    read_as(large, BACKGROUND)
    assert texts(plan_for("Build a timer")) == ["Build a timer"]


@pytest.mark.parametrize(("reply", "key"), [("**Platform**", "CN-001"), ("A situation", "CN-001"), ("Hm.", "FR-001")])
def test_a_label_is_read_as_a_word_and_a_wish_with_none_is_built(server, small, plan_for, reply, key):
    server.always(Step("label in A-001"), reply)
    assert plan_for("Ring a bell. Time an egg.").requirements[0].id == key


@pytest.mark.parametrize(
    ("labels", "kept"),
    [
        (["rule", "rule"], [("FR-001", "Ring at noon, but not on Sunday", True)]),
        (["constraint", "feature"], [("FR-001", "Ring at noon, but not on Sunday", False)]),
        (["feature", "feature"], [("FR-001", "It rings.", False), ("FR-002", "Not on Sunday.", False)]),
    ],
)
def test_a_small_models_split_stands_only_where_a_sentence_has_several_features(small, plan_for, labels, kept):
    read_as(small, [*map(wish, ["It rings.", "Not on Sunday."], labels)])
    plan = plan_for("Ring at noon, but not on Sunday")
    assert [(each.id, each.text, each.is_rule) for each in plan.requirements] == kept


def test_a_situation_that_the_product_is_to_bring_about_is_a_feature(server, small, plan_for):
    server.always(Step("label in *"), "situation")
    server.on(Step("time in *"), "today", "future")
    assert [each.id for each in plan_for("We have hens. The door opens at dawn.").requirements] == ["CN-001", "FR-001"]


def test_a_fact_that_has_lost_a_number_stands_as_a_constraint(server, plan_for):
    read_as(server, [wish("There are hens.", "constraint")], [wish("A user can count eggs.")])
    plan = plan_for("We keep 40 hens. Count eggs.")
    assert [(each.id, each.text) for each in plan.requirements][1] == ("CN-002", "We keep 40 hens")


def test_a_requirement_that_two_sentences_give_is_listed_once(server, plan_for):
    read_as(server, *[[wish("A user can time an egg.")]] * 2)
    assert [each.asks for each in plan_for("Time an egg. Eggs get timed.").requirements] == [["A-001", "A-002"]]


def test_a_list_of_fields_stays_one_requirement(plan_for):
    assert texts(plan_for("- The export has:\n  - date\n  - dog")) == ["A user can have The export has date dog."]


def test_what_a_model_of_middle_size_takes_for_background_stands_as_a_constraint(server, plan_for):
    read_as(server, [wish("A user can order.")], [{"is": "background"}])
    assert plan_for("Take orders. Some phone late.").by_id()["CN-001"].text == "Some phone late"
    assert [call.label for call in server.asked(ASKS)] == ["asks for A-001"]


@pytest.mark.parametrize("first", ["constraint", "rule"])
def test_a_model_of_middle_size_says_again_which_limits_need_code(server, plan_for, first):
    limits = [{"is": first, "text": text} for text in ("It allows for late orders.", "It runs on a Pi.")]
    read_as(server, [wish("A user can order.")], limits)
    server.on(Step("need in *"), "Behaviour", "condition")
    plan = plan_for("Take orders. Some phone late, and I have a Pi.")
    built = {key for task in plan.tasks for key in task.requirements}
    assert [(each.id, each.id in built) for each in plan.requirements[1:]] == [("FR-002", True), ("CN-001", False)]
    assert texts(plan)[1:] == [each["text"] for each in limits]


def test_only_a_model_of_middle_size_is_told_how_a_long_reply_begins(any_size, plan_for):
    plan_for("Weigh hens. No ads.")
    assert any_size.asked(FATES)[0].text.endswith('{"1":') == (any_size.billions == 8)
    assert not any_size.asked(ASKS)[0].text.endswith('{"1":')


def test_a_small_model_splits_a_change_without_the_idea_in_view(small, plan_for, revised):
    plan_for("Weigh hens")
    revised("add labels")
    assert ["hens" in call.text for call in small.asked(SPLIT)] == [True, False]


def test_each_role_is_told_the_ideas_language(server, plan_for):
    plan_for("Una aplicación de recetas para la casa")
    assert all("Spanish" in server.asked(step)[0].prompt for step in (REQUIREMENTS, PROBLEMS, OUTLINE, DESIGN, TASKS))


@pytest.mark.parametrize("copied", ["parcel", "post_room"])
def test_a_copy_of_the_example_is_refused(server, small, plan_for, copied):
    server.on(SPLIT, {"says": [f"A user can see the {copied}."]})
    plan_for("Weigh things")
    assert ["parcel" in call.text for call in server.asked(SPLIT)] == [True, False]
    assert copied not in Path("run/plan.md").read_text()


def test_a_suggestion_gets_no_task_and_a_question_an_answer_to_confirm(large, plan_for):
    large.on(OUTLINE, said(questions=["Who pays?"]))
    large.on(ACCEPTANCE, said(suggestions=["Export records as CSV"]))
    plan = plan_for()
    assert [(each.id, each.text) for each in plan.suggestions] == [("SG-001", "Export records as CSV")]
    assert not any("CSV" in task.gist() for task in plan.tasks)
    assert "Who pays?" in " ".join(to_confirm_lines(plan))


@pytest.fixture
def user(monkeypatch):
    """Someone at the terminal, who types these lines and then only presses Enter."""
    user = SimpleNamespace(types=[], asked=[])

    def ask(terminal, question):
        user.asked.append(question)
        return user.types.pop(0) if user.types else ""

    monkeypatch.setattr(invocation, "has_terminal", lambda: True)
    monkeypatch.setattr(Terminal, "ask", ask)
    return user


def test_a_pm_with_no_question_lets_the_team_go_on(any_size, user, plan_for):
    any_size.on(QUESTIONS, {"questions": []})
    plan = plan_for("Time an egg", "--interactive")
    assert [each for each in plan.decisions if each.by == "user"] == []
    assert [name for name in speakers() if name != "user"] == ["pm", "pm", "architect", "developer", "reviewer", "qa"]


def test_a_typed_answer_binds_the_team_and_a_suggested_one_is_to_be_confirmed(server, user, plan_for):
    user.types += ["A-002 later", "", "PostgreSQL"]
    plan = plan_for("Time an egg. Ring a bell.", "--interactive")
    answers = [(each.answer, each.assumed) for each in plan.decisions if each.by == "user"]
    assert (answers, plan.asks[1].fate) == ([("PostgreSQL", False), ("Ten", True)], "later")
    assert "PostgreSQL" in [each.name for each in plan.stack]
    assert "How many people? Ten" in server.asked(DESIGN)[0].prompt


def test_a_comment_that_the_model_cannot_carry_out_leaves_the_run_going(server, user, plan_for):
    user.types += ["use a faster store"]
    server.always(MENDS, "I cannot.")
    assert plan_for("Time an egg", "--interactive=end").requests == []
    assert record().turns[-1].agent == "qa"


def test_a_model_of_middle_size_begins_each_verdict_with_its_sentence(any_size, plan_for):
    plan_for("Weigh hens. No ads.")
    verdicts = any_size.asked(FATES)[0].form["properties"].values()
    firsts = [next(iter(each["anyOf"][0]["properties"].values())).get("enum") for each in verdicts]
    assert firsts == ([["Weigh hens"], ["No ads"]] if any_size.billions == 8 else [None, None])
