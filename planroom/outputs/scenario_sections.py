"""The tests: those in the notation, the scenarios in words, and the standard scenarios."""

from collections.abc import Sequence

from planroom.outputs.document import (
    Block,
    Code,
    Folded,
    Paragraph,
    Text,
    anchor,
    bullets,
    code,
    joined,
    links,
    section,
    strong,
)
from planroom.plan.model import Plan
from planroom.spec.contract import Case
from planroom.text import count


def sources(plan: Plan) -> dict[str, str]:
    """By its name, each declaration as it was written."""
    return {piece.name: piece.text for piece in reversed(plan.compilation.pieces)}


def _in_words(case: Case) -> Text:
    return joined([[anchor(case.id), " ", strong(case.title)], case.given], ": ")


def written(plan: Plan, cases: Sequence[Case]) -> list[Block]:
    texts, blocks = sources(plan), list[Block]()
    for case in cases:
        if case.steps:
            served = [" for ", *links(case.requirements)] if case.requirements else []
            blocks += [Paragraph([anchor(case.id), *served]), Code(texts[case.declaration], "python")]
    in_words = bullets(_in_words(case) for case in cases if not case.steps)
    return [*blocks, *section("Scenarios in words", in_words, level=3)]


def listed(plan: Plan) -> list[Block]:
    """A test in calls is only named, since its steps would be a quarter of the plan."""
    texts, in_calls = sources(plan), [case for case in plan.contract.tests if case.steps]
    names = bullets(
        joined([[anchor(case.id), " ", case.title], links(case.requirements)], " · for ") for case in in_calls
    )
    steps = [Code("\n\n\n".join(texts[case.declaration] for case in in_calls), "python")]
    in_words = [case for case in plan.contract.tests if not case.steps]
    named: list[Block] = [names, Folded("Their steps are in spec.py.", steps)] if in_calls else []
    return named + written(plan, in_words)


def standard(plan: Plan) -> list[Block]:
    cases = plan.tests()[len(plan.contract.tests) :]
    summary = f"Planroom derives {count(len(cases), 'standard scenario')} from the spec."
    return [Folded(summary, [bullets([anchor(case.id), " ", case.title] for case in cases)])] if cases else []


def family_of(case_id: str) -> str:
    """ST-003 stands for all the standard scenarios of API-003."""
    return case_id.rpartition("-")[0]


def standard_by_operation(plan: Plan) -> list[Block]:
    names = {each.id.replace("API", "ST", 1): each.operation for each in plan.contract.endpoints}
    families: dict[str, list[Case]] = {}
    for case in plan.tests()[len(plan.contract.tests) :]:
        families.setdefault(family_of(case.id), []).append(case)
    folds = [
        Folded(
            joined([anchor(key), code(names[key]) if key in names else "", count(len(own), "scenario")], " "),
            [bullets([anchor(case.id), " ", case.title] for case in own)],
        )
        for key, own in families.items()
    ]
    return section("Standard scenarios, which Planroom derives from the spec", *folds, level=3)


def testing(plan: Plan, cases: Sequence[Block]) -> list[Block]:
    return [
        *section("Test Strategy", Paragraph(plan.test_strategy)),
        *section("Key Test Cases", *cases),
        *section("Acceptance Criteria", bullets(plan.acceptance)),
        *section("Recommended Tools", bullets(plan.test_tools)),
    ]
