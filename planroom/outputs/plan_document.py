"""The whole plan as one document, for plan.md and plan.html."""

from collections.abc import Sequence

from planroom.outputs import contract_sections, diagrams, sections
from planroom.outputs.document import Block, Code, Heading, Paragraph, badge, bullets, links, strong
from planroom.outputs.markdown import to_markdown
from planroom.plan.derive.layout import modules
from planroom.plan.model import Plan
from planroom.plan.order import critical_path, mvp_tasks
from planroom.plan.patch import changes
from planroom.runs.record import Record
from planroom.text import count, shorten

STATUS_NAMES = {"approved": "Approved", "needs_attention": "Needs attention", "incomplete": "Incomplete"}


def title(plan: Plan) -> str:
    return plan.title or shorten(plan.idea, 60)


def status_note(plan: Plan) -> str:
    warnings = len(plan.findings) - len(plan.errors())
    remark = f" There {'is' if warnings == 1 else 'are'} {count(warnings, 'warning')}." if warnings else ""
    return {
        "approved": f"The checks found no error, and the Reviewer raised no fault. Nothing has been run.{remark}",
        "needs_attention": f"This plan is not approved: it has {count(len(plan.errors()), 'open finding')}.",
        "incomplete": "This plan is not approved: the team has not finished it.",
    }[plan.status]


def size_note(plan: Plan, models: Sequence[str]) -> str:
    sizes = [
        count(len(plan.requirements), "requirement"),
        count(len(plan.endpoints), "operation"),
        f"{count(len(plan.tasks), 'task')} ({len(mvp_tasks(plan))} in the MVP)",
    ]
    return " · ".join(
        [*sizes, count(len(plan.tests), "test"), *([f"written by {' and '.join(models)}"] if models else [])]
    )


def overview(plan: Plan) -> dict[str, list[str]]:
    """What a colleague needs to judge the plan, by heading."""
    operations = [each for module in modules(plan) for each in module.operations] or plan.endpoints
    groups = {
        "Operations": [operation.signature() for operation in operations],
        "Assumed": [*(rule.text for rule in plan.rules if rule.assumed), *sections.assumptions(plan)],
        "Open questions": plan.open_questions,
    }
    return {heading: lines for heading, lines in groups.items() if lines}


def history(record: Record) -> list[Block]:
    """Each review, and each change that followed one."""
    blocks: list[Block] = []
    for turn, before, after in record.steps():
        if turn.agent == "reviewer":
            review = after.reviews[-1]
            blocks += [
                Heading(
                    [f"Round {len(after.reviews)} ", badge("approved" if review.approved else "revision needed")], 3
                ),
                Paragraph(review.summary),
            ]
            blocks += [sections.findings_table(review.findings)] if review.findings else []
            blocks += [bullets(["Suggestion: ", line] for line in review.suggestions)] if review.suggestions else []
        elif turn.kind in ("request", "comment"):
            blocks += [Heading("Your change", 3), Paragraph(turn.data["text"])]
        elif before.reviews and (turn.agent != "qa" or before.tests) and (changed := changes(before, after)):
            blocks += [Paragraph(strong(f"Changed by {agent_title(turn.agent)}")), sections.changes_table(changed)]
    return [Heading("Review Rounds"), *blocks] if blocks else []


def agent_title(name: str) -> str:
    return {"pm": "PM", "qa": "QA", "user": "you", "test_runner": "TestRunner"}.get(
        name, name.replace("_", " ").capitalize()
    )


def body(plan: Plan, rounds: Sequence[Block] = ()) -> list[Block]:
    architecture, models, tasks = (
        sections.architecture(plan),
        contract_sections.data_models(plan),
        sections.implementation_plan(plan),
    )
    if plan.components:
        architecture[1:1] = [
            diagrams.architecture(plan),
            *([Paragraph("The numbers are the steps of the data flow.")] if plan.flows else []),
        ]
    if plan.entities:
        models.insert(1, diagrams.data_model(plan))
    if plan.tasks:
        tasks.insert(1, Paragraph([strong("Critical path:"), " ", *links(critical_path(plan))]))
        graphs = diagrams.task_graphs(plan)
        if len(graphs) == 1:
            tasks.insert(1, graphs[0])
        else:
            tasks += [Heading("Task Graph"), *(block for graph in graphs for block in (Heading(graph.title, 3), graph))]
    findings: list[Block] = [Heading("Open Findings"), sections.findings_table(plan.findings)] if plan.findings else []
    return [
        *(findings if plan.errors() else []),
        *sections.to_confirm(plan),
        *sections.requirements(plan),
        *sections.scope(plan),
        *sections.task_breakdown(plan),
        *sections.tech_stack(plan),
        *architecture,
        *sections.data_flow(plan),
        *models,
        *contract_sections.api_design(plan),
        *sections.file_structure(plan),
        *tasks,
        *sections.snippets(plan),
        *contract_sections.testing(plan),
        *sections.risks(plan),
        *sections.traceability(plan),
        *([] if plan.errors() else findings),
        *rounds,
        *(Heading("The Idea"), Code(plan.idea)),
    ]


def plan_markdown(plan: Plan, models: Sequence[str] = (), rounds: Sequence[Block] = ()) -> str:
    opening: list[Block] = [
        Heading(title(plan), 1),
        Paragraph(plan.summary),
        Paragraph([strong(f"Status: {STATUS_NAMES[plan.status]}."), " ", status_note(plan)]),
        Paragraph(size_note(plan, models)),
    ]
    return to_markdown(opening + body(plan, rounds))
