"""The sections that show what the Architect decided."""

from planroom.outputs import diagrams
from planroom.outputs.change_sections import changes_to_code
from planroom.outputs.document import (
    Block,
    Bullets,
    Code,
    Paragraph,
    Text,
    anchor,
    badge,
    bullets,
    joined,
    labelled,
    section,
    strong,
    table,
)
from planroom.plan.items import Decision, Detail
from planroom.plan.model import Plan

_UNVERIFIED = "Only a model vouches for an unverified name, so check it before you install it."


def approach(plan: Plan, *, drawn: bool = False) -> list[Block]:
    return section("Approach", Paragraph(plan.approach), *(diagrams.architecture(plan) if drawn else []))


def tech_stack(plan: Plan) -> list[Block]:
    rows = [
        (anchor(each.id), joined([strong(each.name), "" if each.verified else badge("unverified")], " "), each.reason)
        for each in plan.stack
    ]
    is_listed = plan.language.casefold() in {each.name.casefold() for each in plan.stack}
    language = Paragraph("" if is_listed else labelled("Language", plan.language))
    doubt = "" if all(each.verified for each in plan.stack) else _UNVERIFIED
    return section("Tech Stack", language, *table(("ID", "Choice", "Job"), rows), Paragraph(doubt))


def _name(name: str, parts: diagrams.Parts) -> str:
    part = parts.get(name.casefold())
    return part.name if part else name


def architecture(plan: Plan) -> list[Block]:
    parts, rows = diagrams.parts_by_name(plan), []
    for part in plan.components:
        others = [_name(name, parts) if name.casefold() in parts else f"{name} (outside)" for name in part.talks_to]
        rows.append((anchor(part.id), strong(part.name), part.runs_on, part.responsibility, joined(others)))
    return section("Architecture", *table(("ID", "Part", "Runs on", "Job", "Talks to"), rows))


def data_flow(plan: Plan, *, drawn: bool = False) -> list[Block]:
    parts, blocks = diagrams.parts_by_name(plan), list[Block]()
    for flow in plan.flows:
        steps = [
            joined([f"{_name(hop.source, parts)} → {_name(hop.target, parts)}", hop.data], ": ") for hop in flow.steps
        ]
        blocks += [Paragraph([anchor(flow.id), " ", strong(flow.name)]), bullets(steps, "1.")]
        blocks += diagrams.flow(flow, parts) if drawn else []
    return section("Data Flow", *blocks)


def _decision(decision: Decision) -> list[Text]:
    whose = " (your answer)" if decision.by == "user" and not decision.assumed else ""
    return [[anchor(decision.id), " ", strong(decision.question), whose], decision.answer]


def decisions(plan: Plan) -> list[Block]:
    return section("Decisions", Bullets([*map(_decision, plan.decisions)]))


def detail_blocks(detail: Detail) -> list[Block]:
    head: Text = [anchor(detail.id), " ", strong(detail.name)]
    if "\n" in detail.text.strip():  # its layout may matter
        return [Paragraph(head), Code(detail.text)]
    return [Paragraph(joined([head, detail.text], ": "))]


def details(plan: Plan) -> list[Block]:
    return section("Details", *(block for detail in plan.details for block in detail_blocks(detail)))


def deployment(plan: Plan) -> list[Block]:
    return section("Deployment", bullets([anchor(each.id), " ", each.text] for each in plan.deployment))


def design_blocks(plan: Plan) -> list[Block]:
    """The whole design, in words alone."""
    parts = approach, changes_to_code, tech_stack, architecture, data_flow, decisions, details, deployment
    return [block for part in parts for block in part(plan)]
