"""The plan's sections. The agents' messages, plan.md and plan.html are all made of these."""

from collections.abc import Sequence

from planroom.outputs import contract_sections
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
from planroom.plan.derive import accounts
from planroom.plan.milestones import milestones, sections
from planroom.plan.model import USER, Finding, Plan, Review, Task
from planroom.plan.order import traces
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
    ]
    if qualities:
        rows = [(anchor(r.id), r.text, r.verify) for r in qualities]
        blocks += [Heading("Non-functional", 3), Table(("ID", "Requirement", "How to verify"), rows)]
    if constraints:
        blocks += [
            Heading("Constraints", 3),
            Table(("ID", "Constraint", "From"), [(anchor(r.id), r.text, source(r.asks)) for r in constraints]),
        ]
    return blocks


def scope(plan: Plan) -> list[Block]:
    def asks(fate: str) -> list[Text]:
        return [
            [anchor(ask.id), " ", code(ask.text) if ask.is_sample else ask.text]
            for ask in plan.asks
            if ask.fate == fate
        ]

    excluded = {text for ask in plan.asks if ask.fate == "excluded" for text in (ask.text, *ask.rules_out)}
    groups: dict[str, list[Text]] = {
        "In scope, in your words": asks("wanted"),
        "Out of scope": [*asks("excluded"), *(entry for entry in plan.out_of_scope if entry not in excluded)],
        "Left for later": asks("later"),
        "Read as background, not as a request": asks("context"),
        "Suggestions, which have no task": [[anchor(each.id), " ", each.text] for each in plan.suggestions],
    }
    return [Heading("Scope"), *_groups(groups)]


def _groups(groups: dict[str, list[Text]]) -> list[Block]:
    return [block for title, lines in groups.items() if lines for block in (Heading(title, 3), bullets(lines))]


def to_confirm(plan: Plan) -> list[Block]:
    """All that the team decided on the user's behalf. A small model states a wrong rule as firmly as a right one."""
    assumed = [rule for rule in plan.rules if rule.assumed]
    blocks: list[Block] = [Heading("Assumed rules", 3), contract_sections.rules(plan, assumed)] if assumed else []
    answered: list[Text] = [[each.question, " ", strong(each.answer)] for each in plan.decisions]
    blocks += _groups(
        {
            "Assumptions": [*assumptions(plan)],
            "Open questions": [*plan.open_questions],
            "Answered": answered,
        }
    )
    return [Heading("To Confirm"), *blocks] if blocks else []


def assumptions(plan: Plan) -> list[str]:
    return [*accounts.assumptions(plan), *plan.assumptions]


def task_breakdown(plan: Plan) -> list[Block]:
    groups = {
        name: [r.id for r in plan.functional() if r.priority == priority] for priority, name in _MILESTONES.items()
    }
    if by_section := sections(plan):
        must = set(groups.pop(_MILESTONES["must"]))
        parts = {
            f"MVP, {name}" if name else "MVP": [r.id for r in own if r.id in must] for name, own in by_section.items()
        }
        groups = parts | groups
    return [
        Heading("Task Breakdown"),
        bullets([[strong(f"{name}:"), " ", *links(ids)] for name, ids in groups.items() if ids], "1."),
    ]


def reason_for(plan: Plan, name: str, reason: str) -> str:
    in_use = plan.codebase and name in plan.codebase.stack
    return reason or ("The existing code uses it." if in_use else "Follows from what you named.")


def tech_stack(plan: Plan) -> list[Block]:
    rows = []
    for each in plan.stack:
        name: Text = strong(each.name) if each.verified else [strong(each.name), " ", badge("unverified")]
        rows.append((anchor(each.id), name, reason_for(plan, each.name, each.reason)))
    return [Heading("Tech Stack"), Table(("ID", "Choice", "Why"), rows)]


def architecture(plan: Plan) -> list[Block]:
    rows = [(anchor(c.id), strong(c.name), c.responsibility, links(c.requirements)) for c in plan.components]
    return [Heading("Architecture"), Table(("ID", "Component", "Responsibility", "Delivers"), rows)]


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

    blocks: list[Block] = [Heading("Implementation Plan")]
    for number, (title, tasks) in enumerate(milestones(plan), 1):
        blocks += [Heading(f"Milestone {number}: {title}", 3), Bullets([*map(entry, tasks)])]
    return blocks if plan.tasks else [*blocks, Paragraph("None.")]


def snippets(plan: Plan) -> list[Block]:
    blocks: list[Block] = []
    for snippet in plan.snippets:
        blocks += [
            Paragraph([anchor(snippet.id), " ", code(snippet.path), ", for ", *links([snippet.task])]),
            Code(snippet.code, snippet.language),
        ]
    return [Heading("Key Code Snippets"), *(blocks or [Paragraph("None.")])]


def findings_table(findings: Sequence[Finding]) -> Table:
    rows = [(badge(f.severity), links([f.item]), code(f.rule), f.message, f.fix) for f in findings]
    return Table(("Severity", "Item", "Rule", "Problem", "Fix"), rows)


def changes_table(changes: Sequence[Change]) -> Table:
    rows = [
        (links([c.item]), badge(c.action), shorten(c.before, 300) or "–", shorten(c.after, 300) or "–") for c in changes
    ]
    return Table(("Item", "Change", "Before", "After"), rows)


def review(plan: Plan, judged: Review) -> list[Block]:
    return [
        *(Heading("Review Summary"), Paragraph(judged.summary or "None.")),
        *(Heading("Issues Found"), findings_table(judged.findings)),
        *(
            Heading("Suggestions"),
            bullets([*judged.suggestions, *([*links([s.id]), " ", s.text] for s in plan.suggestions)]),
        ),
    ]


def risks(plan: Plan) -> list[Block]:
    return [
        Heading("Risks"),
        Table(("ID", "Risk", "Mitigation"), [(anchor(r.id), r.text, r.mitigation) for r in plan.risks]),
    ]


def traceability(plan: Plan) -> list[Block]:
    found = traces(plan)
    rows = [([*links([r.id]), " ", r.text], *map(links, vars(found[r.id]).values())) for r in plan.functional()]
    return [Heading("Traceability"), Table(("Requirement", "Component", "Operations", "Tasks", "Tests"), rows)]
