"""The whole plan as one document, for plan.md and plan.html."""

from collections.abc import Sequence

from planroom.outputs import data_sections, design, operation_sections, scenario_sections, sections, work_sections
from planroom.outputs.change_sections import changes_to_code
from planroom.outputs.document import (
    Block,
    Folded,
    Heading,
    Paragraph,
    Text,
    badge,
    bullets,
    joined,
    links,
    section,
    strong,
)
from planroom.outputs.markdown import to_markdown
from planroom.plan.items import Review
from planroom.plan.model import Plan
from planroom.plan.patch import changes
from planroom.runs.progress import NO_PROGRESS, Progress
from planroom.runs.record import Record
from planroom.spec.base import Finding
from planroom.text import count, shorten

STATUS_NAMES = {"approved": "Approved", "needs_attention": "Needs attention", "incomplete": "Incomplete"}


def title(plan: Plan) -> str:
    return plan.title or shorten(plan.idea, 60) or "Untitled"


def _findings(plan: Plan) -> tuple[list[Finding], list[Finding]]:
    """The errors, and the warnings."""
    found = plan.compilation.findings if plan.is_bare_spec else plan.findings
    return [each for each in found if each.severity == "error"], [each for each in found if each.severity != "error"]


def status_note(plan: Plan) -> str:
    errors, warnings = map(len, _findings(plan))
    remark = f" There {'is' if warnings == 1 else 'are'} {count(warnings, 'warning')}." if warnings else ""
    if plan.is_bare_spec:
        return f"This spec has {count(errors, 'error')}." if errors else f"The spec has no error.{remark}"
    return {
        "approved": f"The checks found no error, and the Reviewer raised no fault. Nothing has been run.{remark}",
        "needs_attention": f"This plan is not approved: it has {count(errors, 'open finding')}.",
        "incomplete": "This plan is not approved: the team has not finished it.",
    }[plan.status]


def caution(plan: Plan) -> str:
    """What a reader must know first, if anything."""
    is_in_order = not _findings(plan)[0] if plan.is_bare_spec else plan.status == "approved"
    return "" if is_in_order else status_note(plan)


def finding_line(finding: Finding, spec_name: str) -> str:
    place = f"{spec_name}:{finding.line}: " if finding.line else ""
    return f"{place}{finding.severity}: {finding.item} ({finding.rule}): {finding.message} Fix: {finding.fix}"


def _round(number: int, review: Review) -> list[Block]:
    verdict: Text = [strong(f"Round {number}"), " ", badge("approved" if review.approved else "revision needed")]
    blocks: list[Block] = [Paragraph(joined([verdict, review.summary], ": "))]
    if review.findings:
        items = links(dict.fromkeys(finding.item for finding in review.findings))
        blocks.append(Folded(["Raised on ", *items, "."], [sections.findings_table(review.findings)]))
    return [*blocks, bullets(["Suggestion: ", line] for line in review.suggestions)]


def history(record: Record) -> list[Block]:
    """Each review, and each change that followed one."""
    blocks: list[Block] = []
    has_had_qa = False
    for turn, before, after in record.steps():
        if turn.agent == "reviewer" and after.reviews:
            blocks += _round(len(after.reviews), after.reviews[-1])
        elif turn.kind in ("request", "comment"):
            blocks.append(Paragraph([strong("Your change:"), " ", turn.data["text"]]))
        elif before.reviews and (turn.agent != "qa" or has_had_qa) and (changed := changes(before, after)):
            summary = [f"Changed by {agent_title(turn.agent)}: ", *links(each.item for each in changed), "."]
            blocks.append(Folded(summary, [sections.changes_table(changed)]))
        has_had_qa = has_had_qa or turn.agent == "qa"
    return blocks


def agent_title(name: str) -> str:
    return {"pm": "PM", "qa": "QA", "user": "you", "test_runner": "TestRunner"}.get(
        name, name.replace("_", " ").capitalize()
    )


def _review(plan: Plan, models: Sequence[str], rounds: Sequence[Block]) -> list[Block]:
    errors, warnings = _findings(plan)
    approval: Text = [strong("Status: Approved."), " ", status_note(plan)] if plan.status == "approved" else ""
    authors = f"Written by {' and '.join(models)}." if models else ""
    blocks: list[Block] = [Paragraph(joined([approval, authors], " "))] if approval or rounds else []
    if warnings and not errors:
        blocks.append(sections.findings_table(warnings))
    return section("Warnings" if plan.is_bare_spec else "Review", *blocks, *rounds)


def body(
    plan: Plan,
    models: Sequence[str] = (),
    rounds: Sequence[Block] = (),
    progress: Progress = NO_PROGRESS,
    *,
    on_page: bool = False,
) -> list[Block]:
    """A page has links and folds, so it can say more without being longer to read."""
    errors, warnings = _findings(plan)
    contract, cases = plan.contract, scenario_sections.listed(plan)
    if on_page:
        cases += scenario_sections.standard_by_operation(plan)
    else:
        cases[:0] = scenario_sections.standard(plan)
    return [
        *(section("Open Findings", sections.findings_table([*errors, *warnings])) if errors else []),
        *design.approach(plan, drawn=True),
        *sections.to_confirm(plan, on_page=on_page),
        *changes_to_code(plan),
        *sections.requirements(plan, on_page=on_page),
        *sections.scope(plan),
        *design.tech_stack(plan),
        *design.architecture(plan),
        *design.data_flow(plan, drawn=True),
        *design.decisions(plan),
        *data_sections.data_models(contract, drawn=True),
        *operation_sections.api_design(plan),
        *design.details(plan),
        *work_sections.file_structure(plan),
        *work_sections.implementation_plan(plan, progress),
        *work_sections.snippets(plan),
        *scenario_sections.testing(plan, cases),
        *design.deployment(plan),
        *sections.risks(plan),
        *sections.traceability(plan, on_page=on_page),
        *_review(plan, models, rounds),
    ]


def plan_markdown(
    plan: Plan, models: Sequence[str] = (), rounds: Sequence[Block] = (), progress: Progress = NO_PROGRESS
) -> str:
    opening: list[Block] = [Heading(title(plan), 1), Paragraph(plan.summary)]
    if caution(plan):
        status = "" if plan.is_bare_spec else strong(f"Status: {STATUS_NAMES[plan.status]}.")
        opening.append(Paragraph(joined([status, caution(plan)], " ")))
    return to_markdown(opening + body(plan, models, rounds, progress))
