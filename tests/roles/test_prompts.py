"""What the calls of a run have in common, and how long they are expected to take."""

from planroom.roles.forecast import tokens_left
from planroom.ui.terminal import Terminal
from tests.support.command import record
from tests.support.replies import ACCEPTANCE, DESIGN, FAULTS, FLOWS, OPERATIONS, OUTLINE, rejection, said, tell
from tests.support.script import Step


def up_to(words, text):
    return text[: text.index(words) + len(words)]


def test_each_roles_prompt_begins_with_the_plan_as_the_last_one_read_it(any_size, plan_for):
    plan = plan_for()
    texts = [any_size.asked(step)[0].text for step in (OUTLINE, DESIGN, FLOWS, FAULTS, ACCEPTANCE)]
    read = [plan.requirements[-1].text] * 2 + [plan.components[-1].responsibility, plan.tasks[-1].title]
    shared = [texts[at + 1].startswith(up_to(words, texts[at])) for at, words in enumerate(read)]
    assert shared == [True, True, any_size.billions > 3, True]  # a small model's flows follow its draft


def test_a_small_model_reads_its_draft_once_for_the_design_and_the_plan_once_for_review_and_qa(small, plan_for):
    small.on(Step("draft"), "One table, and a timer.")
    plan_for()
    labels = [call.label for call in small.calls]
    after_stack = small.calls[labels.index("stack") :][:3]
    assert [call.label for call in after_stack] == ["stack", "design", "flows"]
    assert len({up_to("One table, and a timer.", call.text) for call in after_stack}) == 1
    assert labels[labels.index("faults") + 1] == "acceptance"


def test_flows_stand_though_the_deployment_is_left_empty(small, plan_for):
    small.on(FLOWS, said(deployment=""))
    plan = plan_for()
    assert (len(plan.flows), plan.deployment, len(small.asked(FLOWS))) == (1, [], 1)


def test_a_small_models_spec_of_a_library_is_one_growing_conversation(server, plan_for):
    tell(server, kind="library")
    plan_for("Add one. Add two. Add three.")
    first, second, third = (call.messages for call in server.asked(OPERATIONS))
    assert (second[: len(first)], third[: len(second)]) == (first, second)


def test_the_estimate_allows_for_a_revision_until_qa_begins(server, plan_for, monkeypatch):
    expected = []
    monkeypatch.setattr(Terminal, "expect", lambda terminal, tokens: expected.append(tokens))
    server.on(FAULTS, rejection())
    plan_for()
    pm, architect, developer, review, revision, second_review, qa = expected
    assert pm > architect > developer > review > qa > 0
    assert revision > second_review > qa + 200


def test_the_estimate_grows_with_the_faults_and_with_what_is_new(planned):
    plan = record().plan
    assert tokens_left(plan, "developer", faults=5) > tokens_left(plan, "developer", faults=1)
    more = plan.model_copy(update={"tasks": plan.tasks[:1]})
    assert tokens_left(more, "architect") > tokens_left(plan, "architect")
