"""The sections on what is wanted, what is in doubt, and how the plan was judged."""

from collections.abc import Sequence

from planroom.outputs.document import (
    Block,
    Code,
    Folded,
    Heading,
    Paragraph,
    Table,
    Text,
    anchor,
    badge,
    bullets,
    code,
    joined,
    links,
    section,
    strong,
    subsections,
    table,
)
from planroom.outputs.scenario_sections import family_of
from planroom.plan.items import Decision, Requirement, Review
from planroom.plan.milestones import sections
from planroom.plan.model import Plan
from planroom.plan.order import Trace, traces
from planroom.plan.patch import Change
from planroom.spec.base import Finding
from planroom.text import shorten

_MILESTONES = {"must": "MVP", "should": "After the MVP", "could": "If time allows"}
_KINDS = {"functional": "Functional", "non_functional": "Non-functional", "constraint": "Constraints"}


def _tests(trace: Trace, written: set[str], *, on_page: bool) -> Text:
    own, standard = [key for key in trace.tests if key in written], [key for key in trace.tests if key not in written]
    if on_page:
        return links([*own, *dict.fromkeys(map(family_of, standard))])
    return joined([links(own), f"{len(standard)} standard" if standard else ""])


def _served_by(plan: Plan) -> dict[str, Text]:
    written = {case.id for case in plan.contract.tests}
    return {
        key: joined([links(trace.endpoints), links(trace.tasks), _tests(trace, written, on_page=True)], " · ")
        for key, trace in traces(plan).items()
    }


def _requirements(shown: list[Requirement], has_asks: bool, served_by: dict[str, Text]) -> list[Block]:
    has_priorities, rows = any(each.priority != "must" for each in shown), []
    for each in shown:
        text = f"{each.text} (assumed)" if has_asks and not each.asks else each.text
        priority = badge(each.priority) if has_priorities else ""
        rows.append((anchor(each.id), text, priority, each.verify, served_by.get(each.id, "")))
    return table(("ID", "Requirement", "Priority", "How to verify", "Operations, tasks, tests"), rows)


def requirements(plan: Plan, *, on_page: bool = False) -> list[Block]:
    served_by = _served_by(plan) if on_page else {}
    groups = {
        name: _requirements([r for r in plan.requirements if r.kind == kind], bool(plan.asks), served_by)
        for kind, name in _KINDS.items()
    }
    is_one_kind = len(plan.functional()) == len(plan.requirements)
    return section("Requirements", *(groups["Functional"] if is_one_kind else subsections(groups)))


def _asks(plan: Plan, fate: str) -> list[Text]:
    asks = (ask for ask in plan.asks if ask.fate == fate)
    return [[anchor(ask.id), " ", code(ask.text) if ask.is_sample else ask.text] for ask in asks]


def _taken_in(plan: Plan) -> tuple[list[Block], list[Block]]:
    return (
        section("In scope, in your words", bullets(_asks(plan, "wanted")), level=3),
        section("Read as background, not as a request", bullets(_asks(plan, "context")), level=3),
    )


def scope(plan: Plan, *, whole: bool = False) -> list[Block]:
    """What is out. The `whole` of it also has what is in, which the requirements say again."""
    excluded = {text for ask in plan.asks if ask.fate == "excluded" for text in (ask.text, *ask.rules_out)}
    out = [*_asks(plan, "excluded"), *(entry for entry in plan.out_of_scope if entry not in excluded)]
    groups: dict[str, list[Block]] = {
        "Out of scope": [bullets(out)],
        "Left for later": [bullets(_asks(plan, "later"))],
        "Suggestions, which have no task": [bullets([anchor(each.id), " ", each.text] for each in plan.suggestions)],
    }
    wanted, background = _taken_in(plan) if whole else ([], [])
    return section("Scope", *wanted, *subsections(groups), *background)


def idea(plan: Plan) -> list[Block]:
    wanted, background = _taken_in(plan)
    changes = section("Your changes", bullets(plan.requests), level=3)
    return [] if plan.is_bare_spec else section("The Idea", Code(plan.idea), *changes, *wanted, *background)


def _assumed_decisions(plan: Plan) -> list[Decision]:
    return [decision for decision in plan.decisions if decision.assumed]


def _assumed_in_spec(plan: Plan) -> list[tuple[str, str, str]]:
    """Each line, after the ID and the name of what it is about."""
    contract = plan.contract
    found = [(each.id, each.name, text) for each in contract.entities for text in each.assumed]
    return found + [(each.id, each.operation, text) for each in contract.endpoints for text in each.assumed]


def assumptions(plan: Plan) -> list[str]:
    return [
        *(f"{each.id} {each.question} {each.answer}" for each in _assumed_decisions(plan)),
        *(f"{name}: {text}" for _, name, text in _assumed_in_spec(plan)),
        *plan.assumptions,
    ]


def to_confirm_lines(plan: Plan) -> list[str]:
    return [*assumptions(plan), *plan.open_questions]


def to_confirm(plan: Plan, *, on_page: bool = False) -> list[Block]:
    """All that the team decided on the user's behalf. A small model states a wrong rule as firmly as a right one."""
    assumed: list[Text] = [[*links([key]), " ", code(name), ": ", text] for key, name, text in _assumed_in_spec(plan)]
    assumed += plan.assumptions
    folds = [
        Folded(each.question, [Paragraph([each.answer, " (", *links([each.id]), ")"])])
        for each in _assumed_decisions(plan)
        if on_page
    ]
    if not on_page and (decided := links(each.id for each in _assumed_decisions(plan))):
        assumed.insert(0, ["The idea does not settle ", *decided, ", so check the answers under Decisions."])
    questions = section("Open questions", bullets(plan.open_questions), level=3)
    lead = Paragraph("The idea does not settle these. Open one for the team's answer." if folds else "")
    return section("To Confirm", lead, *folds, bullets(assumed), *questions)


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
    lines = [[strong(f"{name}:"), " ", *links(ids)] for name, ids in groups.items() if ids]
    return section("Task Breakdown", bullets(lines, "1."))


def findings_table(findings: Sequence[Finding]) -> Table:
    rows = []
    for each in findings:
        place = joined([links([each.item]), f"spec.py:{each.line}" if each.line else ""])
        rows.append((badge(each.severity), place, code(each.rule), each.message, each.fix))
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
    rows = [(anchor(risk.id), risk.text, risk.mitigation) for risk in plan.risks]
    return section("Risks", *table(("ID", "Risk", "Mitigation"), rows))


def traceability(plan: Plan, *, on_page: bool = False) -> list[Block]:
    found, written, rows = traces(plan), {case.id for case in plan.contract.tests}, []
    for item in (*plan.requirements, *plan.decisions):
        if item.id in found or getattr(item, "kind", "") == "functional":
            trace = found[item.id]
            tests = _tests(trace, written, on_page=on_page)
            rows.append((links([item.id]), links(trace.design), links(trace.endpoints), links(trace.tasks), tests))
    head = ("For", "Design", "Operations", "Tasks", "Tests")
    return section("Traceability", *table(head, rows)) if any(any(row[1:]) for row in rows) else []
