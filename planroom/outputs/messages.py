"""The GroupChat's messages. Code writes the lines that steer the chat, so no model's words can."""

from collections.abc import Sequence

from planroom.outputs import contract_sections, sections
from planroom.outputs.document import Block, Heading, Paragraph, bullets, strong
from planroom.outputs.markdown import to_markdown
from planroom.plan.model import Decision, Plan, Review
from planroom.plan.patch import changes
from planroom.text import count

APPROVED = "APPROVED"
REVISION_NEEDED = "REVISION NEEDED: "
SIGN_OFF = "FINAL SIGN-OFF: Project plan is complete."
QUESTIONS = "## Questions"
ACCEPTED = "Accepted."
COMMENT = "Change: "

_SECTIONS = {
    "pm": (sections.requirements, sections.scope, sections.task_breakdown),
    "architect": (sections.tech_stack, sections.architecture, contract_sections.data_models, sections.data_flow),
    "developer": (
        sections.file_structure,
        sections.implementation_plan,
        sections.snippets,
        contract_sections.api_design,
    ),
}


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
        return (
            to_markdown(contract_sections.testing(plan)) + "\n" + (SIGN_OFF if plan.status == "approved" else withheld)
        )
    blocks = [block for section in _SECTIONS[agent] for block in section(plan)] if first else _changes(before, plan)
    return to_markdown(blocks).rstrip()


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


def questions(asked: Sequence[Decision]) -> str:
    return (
        f"{QUESTIONS}\n\n"
        + to_markdown([bullets(([q.question, " Suggested: ", strong(q.answer)] for q in asked), "1.")]).rstrip()
    )


def answers(decisions: Sequence[Decision]) -> str:
    return to_markdown([Heading("Answers"), bullets([d.question, " ", strong(d.answer)] for d in decisions)]).rstrip()


def comment(text: str) -> str:
    return to_markdown([Paragraph(COMMENT + text)]).rstrip()


def edit(before: Plan, after: Plan) -> str:
    return to_markdown([Paragraph("I edited plan.json."), *_changes(before, after)]).rstrip()
