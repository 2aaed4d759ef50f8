import pytest

from tests.support.command import record, rejection, speakers
from tests.support.replies import (
    EXAMPLE,
    GIVES,
    SERVED,
    STEPS,
)


def test_the_reviewer_works_an_example_out_unseen_and_a_difference_goes_back(server, planroom):
    server.on(EXAMPLE, {"arguments": {"weight": 2}, "result": "4 + 3"})
    assert planroom("plan", "Weigh things", "--out", "run").code == 0
    assert "7" not in server.asked(GIVES)[0].prompt.rpartition("Calls:")[2].partition("(")[2]
    assert "That gives 6, not 7." in server.asked(EXAMPLE)[1].prompt
    assert record().plan.rules[0].steps[-1].result == 6


def test_a_result_that_the_reviewer_cannot_repeat_is_not_handed_to_the_developer(server, planroom):
    server.on(GIVES, {"reason": "It is fifty.", "result": "50"})
    server.on(STEPS, {"reason": "It is sixty.", "result": "60"})
    planroom("plan", "Weigh things", "--out", "run")
    again = server.asked(EXAMPLE)[1].prompt
    assert "could not confirm 6" in again
    assert not any(said in again for said in ("fifty", "50", "sixty", "60"))


def test_a_doubt_that_a_second_question_does_not_uphold_is_dropped(server, planroom):
    server.on(SERVED, rejection())
    server.on("Match each action", {"actions": [{"action": "weigh", "in": "1"}]})
    assert planroom("plan", "Weigh things", "--out", "run").code == 0
    assert speakers().count("reviewer") == 1


def test_a_slip_in_the_reviewers_own_sum_does_not_spoil_a_right_example(server, planroom):
    server.on(GIVES, {"reason": "It is five.", "result": "5"})
    server.on(STEPS, {"reason": "Twice three.", "result": "3 + 3"})
    assert planroom("plan", "Weigh things", "--out", "run").code == 0
    assert speakers().count("reviewer") == 1


def test_a_design_that_comes_back_the_same_ends_the_review(server, planroom):
    server.always(SERVED, rejection())
    for step in (GIVES, STEPS):
        server.always(step, {"reason": "It is five.", "result": "5"})
    assert planroom("plan", "Weigh things", "--out", "run").code == 3
    assert (speakers().count("reviewer"), record().plan.rules[0].id) == (2, "BR-001")


@pytest.mark.parametrize(("second_form", "code"), [("6", 0), ("5", 3)])
def test_a_doubted_example_that_comes_back_unchanged_must_pass_in_both_forms(server, planroom, second_form, code):
    for step, results in ((GIVES, ["5", "6"]), (STEPS, ["5", second_form])):
        server.on(step, *({"reason": "A sum.", "result": result} for result in results))
    assert planroom("plan", "Weigh things", "--out", "run").code == code
    assert speakers().count("reviewer") == 2


def test_a_question_with_no_usable_answer_blocks_approval(server, planroom):
    server.always(SERVED, {"reason": "...", "answer": "yes"})
    assert planroom("plan", "Weigh things", "--out", "run").code == 3
    assert "no usable answer" in record().plan.errors()[0].message
