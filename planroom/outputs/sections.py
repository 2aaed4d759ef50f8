"""The plan's sections. The agents' messages, plan.md and plan.html are all made of these."""

from collections.abc import Sequence

from planroom.outputs.document import (
    Block,
    Bullets,
    Code,
    Heading,
    Paragraph,
    Span,
    Table,
    Text,
    anchor,
    badge,
    bullets,
    code,
    joined,
    links,
    strong,
)
from planroom.plan.model import USER, Finding, Plan, Review, Task
from planroom.plan.order import mvp_tasks, ordered_tasks, traces
from planroom.plan.patch import Change
from planroom.text import shorten

_MILESTONES = {"must": "MVP", "should": "After the MVP", "could": "If time allows"}


def requirements(plan: Plan) -> list[Block]:
    def source(asks: list[str]) -> Text:
        return links(asks) if asks else "assumed"

    qualities = [r for r in plan.requirements if r.kind == "non_functional"]
    constraints = [r for r in plan.requirements if r.kind == "constraint"]
    blocks: list[Block] = [
        Heading("Requirements"),
        Heading("Functional", 3),
        Table(
            ("ID", "Requirement", "Priority", "From"),
            [(anchor(r.id), r.text, badge(r.priority), source(r.asks)) for r in plan.functional()],
        ),
        Heading("Non-functional", 3),
        Table(("ID", "Requirement", "How to verify"), [(anchor(r.id), r.text, r.verify) for r in qualities]),
    ]
    if constraints:
        blocks += [
            Heading("Constraints", 3),
            Table(("ID", "Constraint", "From"), [(anchor(r.id), r.text, source(r.asks)) for r in constraints]),
        ]
    return blocks


def scope(plan: Plan) -> list[Block]:
    wanted: list[Text] = [
        [anchor(ask.id), " ", ask.text] for ask in plan.asks if ask.kind not in ("exclusion", "background")
    ]
    blocks: list[Block] = [Heading("Scope"), Heading("In scope, in your words", 3), bullets(wanted)]
    blocks += [
        Heading("Out of scope", 3),
        bullets(plan.out_of_scope),
        Heading("Assumptions", 3),
        bullets(plan.assumptions),
    ]
    background: list[Text] = [[anchor(ask.id), " ", ask.text] for ask in plan.asks if ask.kind == "background"]
    if background:
        blocks += [Heading("Read as background, not as a request", 3), bullets(background)]
    return blocks


def task_breakdown(plan: Plan) -> list[Block]:
    groups = {
        name: [r.id for r in plan.functional() if r.priority == priority] for priority, name in _MILESTONES.items()
    }
    return [
        Heading("Task Breakdown"),
        bullets([[strong(f"{name}:"), " ", *links(ids)] for name, ids in groups.items() if ids], "1."),
    ]


def reason_for(plan: Plan, name: str, reason: str) -> str:
    in_use = plan.codebase and name in plan.codebase.stack
    return reason or ("The existing code uses it." if in_use else "Follows from what you named.")


def tech_stack(plan: Plan) -> list[Block]:
    rows = [(anchor(t.id), strong(t.name), reason_for(plan, t.name, t.reason)) for t in plan.stack]
    return [Heading("Tech Stack"), Table(("ID", "Choice", "Why"), rows)]


def architecture(plan: Plan) -> list[Block]:
    rows = [(anchor(c.id), strong(c.name), c.responsibility, links(c.requirements)) for c in plan.components]
    return [Heading("Architecture"), Table(("ID", "Component", "Responsibility", "Delivers"), rows)]


def data_models(plan: Plan) -> list[Block]:
    names = {entity.id: entity.name for entity in plan.entities}
    rows = [(anchor(e.id), strong(e.name), joined(map(code, e.fields))) for e in plan.entities]
    relations: list[Text] = [
        [anchor(r.id), f" {names.get(r.source, r.source)} to {names.get(r.target, r.target)}: {r.kind}"]
        for r in plan.relations
    ]
    return [
        Heading("Data Models"),
        Table(("ID", "Entity", "Fields"), rows),
        *([bullets(relations)] if relations else []),
    ]


def data_flow(plan: Plan) -> list[Block]:
    names = {component.id: component.name for component in plan.components} | {USER: "User"}
    steps: list[Text] = [
        [strong(f"{names.get(f.source, f.source)} → {names.get(f.target, f.target)}"), ": ", f.data] for f in plan.flows
    ]
    return [Heading("Data Flow"), bullets(steps, "1.")]


def file_structure(plan: Plan) -> list[Block]:
    head = ("ID", "Path", "Purpose", "Component", "Change")[: 5 if plan.codebase else 4]
    files = sorted(plan.files, key=lambda file: file.path)
    rows = [
        (anchor(f.id), code(f.path), f.purpose, links(filter(None, [f.component])), badge(f.change))[: len(head)]
        for f in files
    ]
    return [Heading("File Structure"), Table(head, rows)]


def task_files(plan: Plan, task: Task) -> list[str | Span]:
    if not plan.codebase:
        return joined(map(code, task.files))
    change = {file.path: file.change for file in plan.files}
    return [part for path in task.files for part in (", ", code(path), f" ({change.get(path, 'new')})")][1:] or ["–"]


def implementation_plan(plan: Plan) -> list[Block]:
    def entry(task: Task) -> list[Text]:
        facts: list[str | Span] = ["Files: ", *task_files(plan, task)]
        facts += [" · For: ", *links(task.requirements)] if task.requirements else []
        facts += [" · After: ", *links(task.depends_on)] if task.depends_on else []
        return [[anchor(task.id), " ", strong(task.title)], task.detail, facts]

    mvp, tasks = mvp_tasks(plan), ordered_tasks(plan)
    blocks: list[Block] = [Heading("Implementation Plan")]
    for title, in_mvp in (("Milestone 1: MVP", True), ("Milestone 2: after the MVP", False)):
        if entries := [entry(task) for task in tasks if (task.id in mvp) == in_mvp]:
            blocks += [Heading(title, 3), Bullets(entries)]
    return blocks if tasks else [*blocks, Paragraph("None.")]


def snippets(plan: Plan) -> list[Block]:
    blocks: list[Block] = []
    for snippet in plan.snippets:
        blocks += [
            Paragraph([anchor(snippet.id), " ", code(snippet.path), ", for ", *links([snippet.task])]),
            Code(snippet.code, snippet.language),
        ]
    return [Heading("Key Code Snippets"), *(blocks or [Paragraph("None.")])]


def api_design(plan: Plan) -> list[Block]:
    head = {"http": ("Endpoint", "Request", "Response"), "cli": ("Command", "Arguments", "Output")}.get(
        plan.interface, ("Function", "Takes", "Returns")
    )
    rows = [(anchor(e.id), code(e.signature()), e.request or "–", e.response or "–") for e in plan.endpoints]
    return [Heading("API Design"), Table(("ID", *head), rows)]


def testing(plan: Plan) -> list[Block]:
    rows = [(anchor(case.id), links(case.requirements), case.action, case.expected) for case in plan.tests]
    return [
        *(Heading("Test Strategy"), Paragraph(plan.test_strategy or "None.")),
        *(Heading("Key Test Cases"), Table(("ID", "For", "Action", "Expected"), rows)),
        *(Heading("Acceptance Criteria"), bullets(plan.acceptance)),
        *(Heading("Recommended Tools"), bullets(plan.test_tools)),
    ]


def findings_table(findings: Sequence[Finding]) -> Table:
    rows = [(badge(f.severity), links([f.item]), code(f.rule), f.message, f.fix) for f in findings]
    return Table(("Severity", "Item", "Rule", "Problem", "Fix"), rows)


def changes_table(changes: Sequence[Change]) -> Table:
    rows = [
        (links([c.item]), badge(c.action), shorten(c.before, 300) or "–", shorten(c.after, 300) or "–") for c in changes
    ]
    return Table(("Item", "Change", "Before", "After"), rows)


def review(judged: Review) -> list[Block]:
    return [
        *(Heading("Review Summary"), Paragraph(judged.summary or "None.")),
        *(Heading("Issues Found"), findings_table(judged.findings)),
        *(Heading("Suggestions"), bullets(judged.suggestions)),
    ]


def risks_and_questions(plan: Plan) -> list[Block]:
    blocks: list[Block] = [
        Heading("Risks"),
        Table(("ID", "Risk", "Mitigation"), [(anchor(r.id), r.text, r.mitigation) for r in plan.risks]),
    ]
    blocks += [Heading("Open Questions"), bullets(plan.open_questions)]
    if plan.decisions:
        blocks += [
            Heading("Answered", 3),
            bullets([decision.question, " ", strong(decision.answer)] for decision in plan.decisions),
        ]
    return blocks


def traceability(plan: Plan) -> list[Block]:
    found = traces(plan)
    rows = [([*links([r.id]), " ", r.text], *map(links, vars(found[r.id]).values())) for r in plan.functional()]
    return [Heading("Traceability"), Table(("Requirement", "Component", "Tasks", "Tests"), rows)]
