"""Checks that the plan covers the idea, and that each requirement is carried through."""

from collections.abc import Collection, Iterator, Sequence

from planroom.plan.items import Ask, Decision, Requirement
from planroom.plan.model import Plan
from planroom.plan.order import traces
from planroom.plan.technologies import family, named_in, names
from planroom.spec.base import WHOLE_PLAN, Finding, error, warning

_UNWRITTEN = "unwritten"


def wanted_asks(plan: Plan) -> list[Ask]:
    return [ask for ask in plan.asks if ask.fate == "wanted"]


def asks_reach_requirements(plan: Plan) -> Iterator[Finding]:
    reached = {ask for requirement in plan.requirements for ask in requirement.asks}
    for ask in wanted_asks(plan):
        # A goal only names the product, and the stack answers for a technology.
        if ask.id not in reached and ask.kind not in ("goal", "technology"):
            yield error("ask-missing", ask.id, f'No requirement covers "{ask.text}".', "Write a requirement for it.")


def chosen_technologies(plan: Plan) -> list[str]:
    return [ask.text for ask in plan.asks if ask.kind == "technology" and ask.fate == "wanted"]


def named_in_exclusions(plan: Plan) -> set[str]:
    return {known.name for ask in plan.asks for thing in ask.rules_out for known in named_in(thing)}


def refused_technologies(plan: Plan) -> set[str]:
    refused = named_in_exclusions(plan)
    return refused - {known.name for text in chosen_technologies(plan) for known in named_in(text)}


def scope_follows_the_idea(plan: Plan) -> Iterator[Finding]:
    """What code can tell for certain. Whether a requirement builds something ruled out is the Reviewer's question."""
    out_of_scope = {entry.casefold() for entry in plan.out_of_scope}
    for ask in wanted_asks(plan):
        if ask.text.casefold() in out_of_scope:
            yield error(
                "ask-excluded", ask.id, f'"{ask.text}" is both wanted and out of scope.', "Drop one of the two."
            )
    refused = refused_technologies(plan)
    for technology in plan.stack:
        if technology.name in refused:
            yield error("exclusion-built", technology.id, f"The user ruled out {technology.name}.", "Replace it.")


def qualities_can_be_verified(plan: Plan) -> Iterator[Finding]:
    for requirement in plan.requirements:
        if requirement.kind == "non_functional" and requirement.verify in ("", requirement.text):
            yield error(
                "no-verification", requirement.id, "Nothing says how to verify it.", "Name what to run or measure."
            )


def named_stack_is_kept(plan: Plan) -> Iterator[Finding]:
    for ask in wanted_asks(plan):
        if ask.kind == "technology" and not any(
            names(name, ask.text) for name in [plan.language, *(t.name for t in plan.stack)]
        ):
            yield error(
                "stack-dropped", ask.id, f"The user named {ask.text}, but the stack lacks it.", "Add it to the stack."
            )


def foreign_technologies(plan: Plan, name: str) -> list[str]:
    """Technologies in `name` that belong to a language which the plan does not use."""
    chosen = [plan.language, *chosen_technologies(plan)]
    chosen += plan.codebase.stack if plan.codebase else []
    used = {family(known.language) for text in chosen for known in named_in(text)}
    used |= {family(k.language) for each in plan.stack for k in named_in(each.name) if k.category == "language"}
    if any(known.category == "front end" for technology in plan.stack for known in named_in(technology.name)):
        used.add("JavaScript")
    return [k.name for k in named_in(name) if k.language and family(k.language) not in used] if plan.language else []


def stack_fits_the_language(plan: Plan) -> Iterator[Finding]:
    for technology in plan.stack:
        for name in foreign_technologies(plan, technology.name):
            yield warning(
                "stack-mixed", technology.id, f"{name} is not for {plan.language}.", "Replace it, or plan for both."
            )


def requirements_are_designed(plan: Plan) -> Iterator[Finding]:
    links = traces(plan, with_tests=False)
    for requirement in plan.functional():
        if not links[requirement.id].endpoints and not links[requirement.id].design:
            message = "No operation, part or decision serves it."
            yield error("no-operation", requirement.id, message, "Design what it needs.")


def note_unwritten(plan: Plan, asked: Sequence[Requirement], failed: Collection[str]) -> None:
    """A feature may need no operation. Only its author knows that it has none because the model failed."""
    ids = {each.id for each in asked}
    plan.findings = [each for each in plan.findings if each.rule != _UNWRITTEN or each.item not in ids]
    message, fix = "The model could not write its operations.", "`revise` it, or write them in spec.py."
    plan.findings += [error(_UNWRITTEN, each.id, message, fix) for each in asked if each.id in failed]


def operations_were_written(plan: Plan) -> Iterator[Finding]:
    """Such a finding stands until the feature has an operation, or is gone."""
    served = {key for operation in plan.contract.endpoints for key in operation.requirements}
    waiting = {each.id for each in plan.functional()} - served
    return (each for each in plan.findings if each.rule == _UNWRITTEN and each.item in waiting)


def unwritten(plan: Plan) -> set[str]:
    return {finding.item for finding in operations_were_written(plan)}


def work(plan: Plan) -> list[Requirement | Decision]:
    """What has to reach a task and a test. The user's own answers are constraints already."""
    return [*plan.functional(), *(decision for decision in plan.decisions if decision.by == "architect")]


def _untraced(plan: Plan, section: str, noun: str) -> Iterator[Finding]:
    links = traces(plan, with_tests=section == "tests")
    for item in work(plan):
        if not getattr(links[item.id], section):
            yield error(f"no-{noun}", item.id, f"It has no {noun}.", f"Give it a {noun}.")


def work_has_tasks(plan: Plan) -> Iterator[Finding]:
    return _untraced(plan, "tasks", "task")


def work_has_tests(plan: Plan) -> Iterator[Finding]:
    return _untraced(plan, "tests", "test")


def empty_sections(plan: Plan) -> list[str]:
    sections = "summary requirements stack flows files tasks test_strategy acceptance test_tools"
    needless = ["flows"] if plan.changes_code else []  # the changes show the way through the code
    return [name for name in sections.split() if not getattr(plan, name) and name not in needless]


def sections_are_filled(plan: Plan) -> Iterator[Finding]:
    if not plan.functional():
        yield error("nothing-to-build", WHOLE_PLAN, "There is no functional requirement.", "Say what the product does.")
    for name in empty_sections(plan):
        yield warning(
            "empty-section", WHOLE_PLAN, f"The {name} section is empty.", "Fill it in, if the product needs it."
        )
