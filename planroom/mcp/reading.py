"""The plan, the spec and the manual as text, and the checks."""

import re
from collections.abc import Sequence
from pathlib import Path

from planroom.errors import UsageError
from planroom.mcp import bounds
from planroom.outputs.document import Block, Heading, Paragraph
from planroom.outputs.exports.shared import caution_blocks, rules
from planroom.outputs.markdown import to_markdown
from planroom.outputs.plan_document import body, finding_line, title
from planroom.outputs.publish import bare_plan, current_plan
from planroom.outputs.sections import idea
from planroom.outputs.working import Answer, Say
from planroom.plan.checks import check
from planroom.plan.model import Plan
from planroom.runs.layout import SPEC_PY, is_run
from planroom.runs.listing import summary_of
from planroom.runs.progress import NO_PROGRESS, Progress, progress_of
from planroom.text import count, shorten

_PACKAGE = Path(__file__).parents[1]
_MANUAL = (_PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent) / "docs"
# What no single task is given, though it holds for all.
_OVERVIEW = ("Open Findings", "Approach", "Tech Stack", "Architecture", "Data Flow", "Decisions", "Rules", "Deployment")
FOR_A_BUILDER = ("Conventions", "How an answer is judged", "A service", "A program", "A library")
_LINK = re.compile(r"\[([^]]+)\]\([\w.#/-]+\)")
_MOST_PLANS = 50


def plan_at(source: Path, say: Say) -> tuple[Plan, Progress]:
    if not is_run(source) and (plan := bare_plan(str(source))):
        return plan, NO_PROGRESS
    record = bounds.record_of(source)
    plan = current_plan(record, say)
    return plan, progress_of(record, plan)


def plans() -> Answer:
    found = [(folder, run) for folder in bounds.runs() if (run := summary_of(folder)).kind == "plan"][:_MOST_PLANS]
    rows = [
        {"run": str(folder), "status": "running" if run.running else run.status, "idea": shorten(run.idea, 120)}
        for folder, run in found
    ]
    text = "\n".join(f"- {row['run']} ({row['status']}): {row['idea']}" for row in rows)
    return Answer(text or "There is no plan yet. Write one with `start_plan`.", {"runs": rows})


def _sections(plan: Plan, progress: Progress) -> dict[str, list[Block]]:
    found: dict[str, list[Block]] = {}
    for block in (*body(plan, progress=progress), *rules(plan), *idea(plan)):
        if isinstance(block, Heading) and block.level == 2:
            own = found.setdefault(str(block.text), [])
        own.append(block)
    return found


def plan_text(plan: Plan, progress: Progress, wanted: Sequence[str]) -> str:
    sections = _sections(plan, progress)
    by_name = {name.casefold(): name for name in sections}
    if unknown := [name for name in wanted if name.strip().casefold() not in by_name]:
        raise UsageError(f'The plan has no section "{shorten(unknown[0], 60)}". It has: {", ".join(sections)}.')
    if wanted:
        return to_markdown(block for name in wanted for block in sections[by_name[name.strip().casefold()]])
    shown = [name for name in sections if name in _OVERVIEW or plan.is_bare_spec]
    others = ", ".join(name for name in sections if name not in shown)
    return to_markdown(
        [
            *(Heading(title(plan), 1), Paragraph(plan.summary), *caution_blocks(plan)),
            *(block for name in shown for block in sections[name]),
            Paragraph(others and f"Each task comes with its own share of the rest. To read a section whole: {others}."),
        ]
    )


def spec_text(plan: Plan) -> str:
    if not plan.spec.strip():
        raise UsageError("This plan has no spec. `read_plan` gives what it has.")
    return plan.spec


def manual_text(page: str) -> str:
    """Without its links, which a client cannot follow."""
    if page != "conventions":
        return _LINK.sub(r"\1", (_MANUAL / f"{page}.md").read_text("utf-8"))
    sections = (part for name in ("spec", "verify") for part in re.split(r"(?m)^(?=## )", manual_text(name)))
    return "".join(part for part in sections if part.partition("\n")[0].removeprefix("## ") in FOR_A_BUILDER)


def checked(source: Path, plan: Plan) -> Answer:
    findings = check(plan)
    failed = sum(finding.severity == "error" for finding in findings)
    lines = [finding_line(finding, SPEC_PY) for finding in findings]
    lines.append(f"{source}: {count(failed, 'error')}, {count(len(findings) - failed, 'warning')}.")
    data = {"run": str(source), "status": "failed" if failed else "passed"}
    return Answer("\n".join(lines), data | {"findings": [finding.model_dump() for finding in findings]})
