"""The Reviewer judges the plan. It is approved only if the model approves and no check reports an error."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from pydantic import BaseModel, field_validator

from planroom.llm.caller import Unusable, read_form
from planroom.llm.schema import between, one_of, schema_of
from planroom.plan.amend import ids_in
from planroom.plan.checks import Stage, errors
from planroom.plan.model import Finding, Line, Plan, Review
from planroom.plan.patch import changes
from planroom.plan.tidy import usable_lines
from planroom.roles.briefing import Upto
from planroom.roles.desk import Desk, Narrowed, in_parts, span
from planroom.roles.phrasing import phrase, phrases

REVIEW_RULE = "review"
_FINDINGS_SHOWN = 10


class Issue(BaseModel):
    item: Line
    problem: Line
    fix: Line


class Judgement(BaseModel):
    summary: Line
    verdict: Literal["approve", "revise"]
    issues: list[Issue] = []
    suggestions: list[Line] = []

    @field_validator("verdict", mode="before")
    @classmethod
    def _plain_words(cls, verdict: object) -> object:
        said = str(verdict).strip(" .").lower().replace("_", " ")
        return {"approved": "approve", "revision needed": "revise", "not approved": "revise", "reject": "revise"}.get(
            said, said
        )


def _focus(desk: Desk) -> list[str]:
    """The whole plan at first. After a patch or a change, what that touched."""
    plan, last = desk.plan, desk.plan.reviews[-1] if desk.plan.reviews else None
    touched = [change.item for change in changes(desk.baseline, plan)] if desk.baseline and desk.sliced else []
    if last and not last.approved:
        desk.sliced = True
        touched += [finding.item for finding in last.findings]
    known = plan.by_id()
    touched = [key for key in touched if key in known]
    related = [r for key in touched if key.startswith(("T", "FR")) for r in getattr(known[key], "requirements", ())]
    return list(dict.fromkeys(touched + related)) if desk.sliced else [r.id for r in plan.requirements]


def _read(plan: Plan, text: str, *, needs_items: bool = True) -> Judgement:
    form = read_form(Judgement, text)
    form.issues = [issue.model_copy(update={"item": key}) for issue in form.issues for key in ids_in(plan, issue.item)]
    if needs_items and form.verdict == "revise" and not form.issues:
        raise Unusable("a revision must name at least one item by its ID")
    return form


def work(desk: Desk) -> None:
    plan, depth = desk.plan, desk.depth
    found = errors(plan, Stage.IMPLEMENTATION)
    focus = _focus(desk)
    earlier = [
        f.item for review in plan.reviews[-1:] for f in review.findings if f.rule == REVIEW_RULE and not review.approved
    ]
    items = [
        i.id
        for i in (
            *plan.requirements,
            *plan.stack,
            *plan.components,
            *plan.entities,
            *plan.files,
            *plan.endpoints,
            *plan.tasks,
            *plan.snippets,
        )
    ]

    def judge(part: Sequence[str]) -> Judgement:
        shown = found[:_FINDINGS_SHOWN]
        values = {
            "findings": shown,
            "request": plan.requests[-1] if plan.requests else "",
            "more": len(found) - len(shown),
            "earlier": ", ".join(earlier),
            "partial": desk.sliced or len(part) < len(focus),
        }
        prompt = desk.prompt("reviewer/review", Upto.EVERYTHING, part, whole=len(part) > 1, **values)
        narrowed: Narrowed = {
            "issues": between(0, depth.issues),
            "issues.item": one_of(items),
            "suggestions": between(0, depth.notes),
        }
        narrowed |= phrases(desk, dict.fromkeys(("suggestions.", "issues.problem", "issues.fix"), "sentence"))
        narrowed["summary"] = phrase(desk, "review")
        label = f"review of {span(part)}" if len(part) < len(focus) else "review"
        ask = partial(desk.ask, label, prompt, 120 + 70 * depth.issues)
        if not depth.deep:
            # A small model invents issues to fill the list, so it gets one only after it has asked for a revision.
            verdict_only = schema_of(Judgement, narrowed | {"issues": None})
            first: Judgement = ask(partial(_read, plan, needs_items=False), schema=verdict_only)
            if first.verdict == "approve" or first.issues:
                return first
            narrowed |= {"verdict": one_of(["revise"]), "issues": between(1, depth.issues)}
        return ask(partial(_read, plan), schema=schema_of(Judgement, narrowed))

    judgements = in_parts(focus, judge)
    raised = [
        Finding(
            rule=REVIEW_RULE,
            severity="error" if j.verdict == "revise" else "warning",
            item=i.item,
            message=i.problem,
            fix=i.fix,
        )
        for j in judgements
        for i in j.issues
    ]
    plan.reviews.append(
        Review(
            approved=not found and all(judgement.verdict == "approve" for judgement in judgements),
            summary=" ".join(dict.fromkeys(judgement.summary for judgement in judgements)),
            findings=found + list({(finding.item, finding.message): finding for finding in raised}.values()),
            suggestions=usable_lines([line for judgement in judgements for line in judgement.suggestions]),
        )
    )
