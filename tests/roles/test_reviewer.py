import pytest

from planroom.runs.events import Called
from tests.support.command import record, speakers
from tests.support.replies import (
    ASKS,
    EXCLUSIONS,
    FAULTS,
    MENDS,
    OPERATIONS,
    REPAIR,
    SECOND_LOOK,
    SNIPPETS,
    in_order,
    read_as,
    rejection,
    said,
    wish,
)
from tests.support.script import Step

NO = {"reason": "Sharing is missing.", "answer": "no"}
MISQUOTE = said(faults=[{"item": "T001", "quote": "Delete the disk", "problem": "It loses data."}])


def test_the_reviewer_reads_the_idea_and_the_whole_plan_with_its_routes(any_size, plan_for):
    plan = plan_for()
    (call,) = any_size.asked(FAULTS)
    items = [*plan.requirements, *plan.stack, *plan.components, *plan.decisions, *plan.deployment]
    expected = [plan.idea, plan.approach, *(text for item in items for text in item.texts())]
    expected += [task.title for task in plan.tasks] + [each.signature() for each in plan.contract.endpoints]
    assert [text for text in expected if text not in call.prompt] == []


def test_a_fault_names_its_place_and_quotes_it(any_size, plan_for):
    any_size.on(FAULTS, said(faults=[{"item": "S-001", "quote": "keeps the RECORDS", "problem": "It locks."}]))
    first, second = plan_for().reviews
    assert [(each.item, each.message) for each in first.findings] == [("S-001", '"keeps the RECORDS": It locks.')]
    assert (first.approved, second.approved, len(any_size.asked(SECOND_LOOK))) == (False, True, any_size.billions < 12)


def test_code_for_a_hard_part_is_reviewed_too(large, plan_for):
    large.on(SNIPPETS, "```T002\ndef limit():\n    return 11\n```")
    large.on(FAULTS, said(faults=[{"item": "SN-001", "quote": "return 11", "problem": "The limit is 10."}]))
    large.on(Step("repair of SN-001"), "```\ndef limit():\n    return 10\n```")
    assert [each.code for each in plan_for().snippets] == ["def limit():\n    return 10\n"]
    assert "return 11" in large.asked(FAULTS)[0].prompt


def test_a_quote_that_is_not_there_is_asked_about_once_more(server, plan_for):
    server.on(FAULTS, MISQUOTE, rejection())
    assert not plan_for().reviews[0].approved
    assert "Delete the disk" in server.asked(FAULTS)[1].prompt


def test_a_fault_that_twice_quotes_nothing_is_dropped(server, plan_for):
    server.always(FAULTS, MISQUOTE)
    assert (len(plan_for().reviews), len(server.asked(FAULTS)), server.asked(SECOND_LOOK)) == (1, 2, [])


@pytest.mark.parametrize(("billions", "answer"), [(3, "no"), (8, "untrue"), (8, "a call for more detail")])
def test_a_doubt_that_a_second_look_does_not_uphold_is_dropped(server, plan_for, billions, answer):
    server.billions = billions
    server.on(FAULTS, rejection())
    server.on(SECOND_LOOK, said(answer=answer))
    assert len(plan_for().reviews) == 1
    assert "It loses data." in server.asked(SECOND_LOOK)[0].prompt


def test_a_doubt_stands_if_the_second_look_gets_no_answer(server, plan_for):
    server.on(FAULTS, rejection())
    server.always(SECOND_LOOK, "I would rather not.")
    assert not plan_for().reviews[0].approved


def test_a_later_review_reads_for_what_was_sent_back_and_what_has_changed(any_size, plan_for):
    any_size.on(FAULTS, rejection(item="T002"))
    plan_for("Share lists. No ads. Print lists.")
    assert [call.label for call in record().all(Called) if call.turn == 7] == ["faults"]
    assert "It loses data." in any_size.asked(FAULTS)[1].prompt


def test_a_round_that_mends_nothing_ends_the_revising_with_no_second_reading(any_size, plan_for):
    any_size.on(FAULTS, rejection())
    any_size.on(REPAIR, {"item": "keep"})
    plan = plan_for(code=3)
    assert (speakers().count("reviewer"), len(any_size.asked(FAULTS))) == (2, 1)
    assert [(each.rule, each.item) for each in plan.errors()] == [("review", "T001")]


def test_an_ask_that_is_not_met_gets_what_it_lacked_and_is_asked_about_again(any_size, plan_for):
    any_size.on(ASKS, in_order(NO))
    any_size.on(MENDS, said(mends=[{"add": "requirement", "text": "A user can share a task."}]))
    plan = plan_for()
    assert "Sharing is missing." in any_size.asked(MENDS)[0].prompt
    assert (plan.requirements[-1].id, plan.requirements[-1].asks, len(any_size.asked(ASKS))) == ("FR-004", ["A-001"], 2)
    for section in (plan.contract.endpoints, plan.tasks, plan.contract.tests):
        assert ["FR-004"] in [item.requirements for item in section]


def test_a_smaller_model_looks_for_each_ask_in_the_design_and_not_in_the_requirements(any_size, plan_for):
    plan = plan_for()
    text = any_size.asked(ASKS)[0].text
    assert ("POST /tasks" in text, plan.requirements[0].text in text) == (True, any_size.billions == 30)


def test_a_missing_operation_is_written_as_the_developer_describes_it(server, plan_for):
    server.on(ASKS, in_order(NO))
    server.on(MENDS, said(mends=[{"add": "operation", "what": "Share a task by its link."}]))
    plan = plan_for()
    assert "Share a task by its link." in server.asked(OPERATIONS)[-1].prompt
    assert [each.requirements for each in plan.contract.endpoints if each.effect == "custom"] == [["FR-001"]]


def test_each_thing_ruled_out_is_put_to_the_reviewer_by_itself(server, plan_for):
    server.on(Step("fates for *"), in_order({"fate": "wanted"}, {"fate": "excluded", "out": ["accounts", "sync"]}))
    server.on(EXCLUSIONS, in_order({"built_in": "nowhere"}, {"reason": "It syncs.", "built_in": "C-002"}))
    server.on(Step("repair of C-002"), {"item": "remove"})
    plan = plan_for("Share lists. No accounts or sync.")
    assert [each.message for each in plan.reviews[0].findings] == ['The user ruled out "sync". It syncs.']
    assert [part.name for part in plan.components] == ["Core"]


@pytest.mark.parametrize("step", [ASKS, EXCLUSIONS, FAULTS])
def test_a_question_with_no_usable_answer_blocks_approval_and_the_plan_stands(server, plan_for, step):
    server.always(step, "I would rather not.")
    plan = plan_for("Weigh things. No ads.", code=3)
    assert ("no usable answer" in plan.errors()[0].message, bool(plan.acceptance)) == (True, True)


def test_only_a_large_model_may_fault_a_requirement(any_size, plan_for):
    read_as(any_size, [wish("A user can weigh a hen.")], [wish("It is on disk.", "constraint")])
    plan_for("Weigh hens. Keep it on disk.")
    places = any_size.asked(FAULTS)[0].form["properties"]["faults"]["items"]["properties"]["item"]["enum"]
    assert [key in places for key in ("T001", "FR-001", "CN-001")] == [True, *[any_size.billions == 30] * 2]
