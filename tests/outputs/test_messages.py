import re

import pytest

from planroom.outputs import messages
from planroom.plan.items import Decision, Review
from planroom.plan.model import Plan
from planroom.spec.base import error
from planroom.text import last_line

START = Plan(idea="x")


@pytest.mark.parametrize(
    ("agent", "headings"),
    [
        ("pm", "Requirements, Scope, Task Breakdown"),
        ("architect", "Approach, Tech Stack, Architecture, Data Flow, Decisions, Details, Deployment, Spec"),
        ("developer", "File Structure, Implementation Plan, Key Code Snippets, Tests"),
        ("reviewer", "Review Summary, Issues Found, Suggestions, Verdict"),
        ("qa", "Test Strategy, Key Test Cases, Acceptance Criteria, Recommended Tools"),
    ],
)
def test_each_first_message_has_its_sections(plan, agent, headings):
    assert ", ".join(re.findall(r"(?m)^## (.+)", messages.of_turn(agent, START, plan, first=True))) == headings


def test_qa_shows_only_the_tests_that_it_wrote(plan):
    before = plan.model_copy(deep=True)
    plan.declare('def test_a_full_disk():\n    """Nothing is lost."""')
    message = messages.of_turn("qa", before, plan, first=True)
    assert ("Nothing is lost." in message, "test_a_note_is_found" in message) == (True, False)


def test_a_later_message_holds_only_the_changes(plan):
    before = plan.model_copy(deep=True)
    plan.decisions[0].answer = "A nightly rebuild."
    message = messages.of_turn("developer", before, plan, first=False)
    assert (message.count("\n| "), "answer: A nightly rebuild." in message) == (3, True)


def test_only_code_writes_the_line_that_steers(plan):
    assert last_line(messages.of_turn("qa", START, plan, first=True)) == messages.SIGN_OFF
    assert last_line(messages.of_turn("reviewer", START, plan, first=True)) == messages.APPROVED
    plan.status, plan.findings = "needs_attention", [error("no-task", "FR-001", "None.", "Add one.")]
    plan.test_tools = [messages.SIGN_OFF]
    plan.reviews.append(Review(approved=False, summary=messages.APPROVED, findings=plan.findings))
    assert last_line(messages.of_turn("qa", START, plan, first=True)) == "Sign-off withheld: 1 open finding."
    assert last_line(messages.of_turn("reviewer", START, plan, first=True)) == "REVISION NEEDED: FR-001 (no-task)"


def test_questions_and_answers():
    asked = [Decision(id="DC-001", question="Which *database*?", answer="SQLite")]
    assert messages.questions(asked) == "## Questions\n\n1. Which \\*database\\*? Suggested: **SQLite**"
    assert messages.answers(asked) == "## Answers\n\n- Which \\*database\\*? **SQLite**"
