"""The GroupChat's messages. Code writes the lines that steer the chat, so no model's words can."""

from collections.abc import Sequence
from typing import Protocol

from planroom.outputs import design, scenario_sections, sections, work_sections
from planroom.outputs.document import Block, Code, Heading, Paragraph, bullets, section, strong
from planroom.outputs.markdown import to_markdown
from planroom.plan.items import Review
from planroom.plan.model import Plan
from planroom.plan.patch import changes
from planroom.text import count

APPROVED = "APPROVED"
REVISION_NEEDED = "REVISION NEEDED: "
SIGN_OFF = "FINAL SIGN-OFF: Project plan is complete."
QUESTIONS = "## Questions"
ACCEPTED = "Accepted."
COMMENT = "Change: "


class Question(Protocol):
    @property
    def question(self) -> str: ...

    @property
    def answer(self) -> str: ...


def _new_tests(before: Plan, plan: Plan) -> list[Block]:
    earlier = {piece.text for piece in before.compilation.pieces}
    names = {piece.name for piece in plan.compilation.pieces if piece.text not in earlier}
    return scenario_sections.written(plan, [case for case in plan.contract.tests if case.declaration in names])


def _of_pm(before: Plan, plan: Plan) -> list[Block]:
    return [*sections.requirements(plan), *sections.scope(plan, whole=True), *sections.task_breakdown(plan)]


def _of_architect(before: Plan, plan: Plan) -> list[Block]:
    spec = section("Spec", Code(plan.spec, "python")) if plan.spec.strip() else []
    return [*design.design_blocks(plan), *spec]


def _of_developer(before: Plan, plan: Plan) -> list[Block]:
    return [
        *work_sections.file_structure(plan),
        *work_sections.implementation_plan(plan),
        *work_sections.snippets(plan),
        *section("Tests", *_new_tests(before, plan)),
    ]


_FIRST_MESSAGES = {"pm": _of_pm, "architect": _of_architect, "developer": _of_developer}


def _verdict(review: Review) -> str:
    faults = dict.fromkeys(
        f"{finding.item} ({finding.rule})" for finding in review.findings if finding.severity == "error"
    )
    return APPROVED if review.approved else REVISION_NEEDED + ", ".join(faults)


def _changes(before: Plan, after: Plan) -> list[Block]:
    changed = changes(before, after)
    return [Heading("Changes"), sections.changes_table(changed) if changed else Paragraph("Nothing changed.")]


def of_turn(agent: str, before: Plan, plan: Plan, *, first: bool) -> str:
    """An author's first message holds its sections; a later one holds its patch."""
    if agent == "reviewer":
        return (
            to_markdown([*sections.review(plan, plan.reviews[-1]), Heading("Verdict")])
            + "\n"
            + _verdict(plan.reviews[-1])
        )
    if agent == "qa":
        withheld = f"Sign-off withheld: {count(len(plan.errors()), 'open finding')}."
        shown = scenario_sections.testing(plan, [*scenario_sections.standard(plan), *_new_tests(before, plan)])
        return f"{to_markdown(shown)}\n{SIGN_OFF if plan.status == 'approved' else withheld}".lstrip()
    blocks = _FIRST_MESSAGES[agent](before, plan) if first else []
    return to_markdown(blocks or _changes(before, plan)).rstrip()


def reading(plan: Plan) -> str:
    """Each piece of the brief with its fate, as plain text."""
    lines, section = ["How the idea was read:"], ""
    for ask in plan.asks:
        if ask.section != section and (section := ask.section):
            lines.append(f"  {section}")
        label = "stack" if ask.kind == "technology" else ask.fate
        notes = [f"priority: {ask.priority}"] if ask.fate == "wanted" and ask.priority != "must" else []
        notes += [f"rules out: {', '.join(ask.rules_out)}"] if ask.rules_out not in ([], [ask.text]) else []
        lines.append(f"  {ask.id}  {label:<8}  {ask.text}" + "".join(f"  [{note}]" for note in notes))
    return "\n".join(lines)


def questions(asked: Sequence[Question]) -> str:
    return (
        f"{QUESTIONS}\n\n"
        + to_markdown([bullets(([q.question, " Suggested: ", strong(q.answer)] for q in asked), "1.")]).rstrip()
    )


def answers(decisions: Sequence[Question]) -> str:
    return to_markdown([Heading("Answers"), bullets([d.question, " ", strong(d.answer)] for d in decisions)]).rstrip()


def comment(text: str) -> str:
    return to_markdown([Paragraph(COMMENT + text)]).rstrip()


def edit(before: Plan, after: Plan) -> str:
    return to_markdown([Paragraph("I edited the plan."), *_changes(before, after)]).rstrip()
