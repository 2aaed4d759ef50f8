"""The checks. Each is a pure function from a plan to its findings."""

from collections.abc import Callable, Iterable
from enum import IntEnum

from planroom.errors import UsageError
from planroom.plan.checks import coverage, existing, snippets, spec, structure, wording
from planroom.plan.model import Plan
from planroom.spec.base import Finding


class Stage(IntEnum):
    """How far a plan has come. A check waits for the stage that can satisfy it."""

    REQUIREMENTS = 1
    DESIGN = 2
    IMPLEMENTATION = 3
    TESTS = 4


CHECKS: list[tuple[Stage, Callable[[Plan], Iterable[Finding]]]] = [
    (Stage.REQUIREMENTS, coverage.asks_reach_requirements),
    (Stage.REQUIREMENTS, coverage.scope_follows_the_idea),
    (Stage.REQUIREMENTS, coverage.qualities_can_be_verified),
    (Stage.REQUIREMENTS, coverage.operations_were_written),  # from the first stage, so that no turn loses them
    (Stage.REQUIREMENTS, structure.ids_are_unique),
    (Stage.REQUIREMENTS, structure.links_resolve),
    (Stage.REQUIREMENTS, wording.text_is_finished),
    (Stage.REQUIREMENTS, wording.language_follows_the_idea),
    (Stage.DESIGN, coverage.named_stack_is_kept),
    (Stage.DESIGN, coverage.stack_fits_the_language),
    (Stage.DESIGN, structure.parts_are_sound),
    (Stage.DESIGN, existing.change_is_designed),
    (Stage.DESIGN, existing.changes_fit_the_code),
    (Stage.DESIGN, spec.faults),
    (Stage.DESIGN, coverage.requirements_are_designed),
    (Stage.IMPLEMENTATION, coverage.work_has_tasks),
    (Stage.IMPLEMENTATION, structure.tasks_have_no_cycle),
    (Stage.IMPLEMENTATION, structure.paths_are_sound),
    (Stage.IMPLEMENTATION, structure.paths_do_not_collide),
    (Stage.IMPLEMENTATION, existing.tasks_name_whole_paths),
    (Stage.IMPLEMENTATION, structure.tasks_name_real_operations),
    (Stage.IMPLEMENTATION, snippets.snippets_are_sound),
    (Stage.TESTS, spec.gaps_in_tests),
    (Stage.TESTS, coverage.work_has_tests),
    (Stage.TESTS, coverage.sections_are_filled),
]


def check(plan: Plan, stage: Stage = Stage.TESTS) -> list[Finding]:
    """Every finding up to a stage, errors first. A spec with no plan has only its own."""
    if plan.is_bare_spec:
        return list(plan.compilation.findings)
    found = [finding for needs, rule in CHECKS if needs <= stage for finding in rule(plan)]
    return sorted(found, key=lambda finding: finding.severity != "error")


def errors(plan: Plan, stage: Stage = Stage.TESTS) -> list[Finding]:
    return [finding for finding in check(plan, stage) if finding.severity == "error"]


def require_sound(plan: Plan, spec_name: str = "spec.py") -> None:
    """Refuses a plan from whose spec no code or call can be made. A gap in it, or a review's doubt, is no bar."""
    found = (each for each in (*structure.ids_are_unique(plan), *spec.faults(plan)) if each.severity == "error")
    lines = [f"{f'{spec_name}:{each.line}' if each.line else each.item}: {each.message} {each.fix}" for each in found]
    if lines:
        raise UsageError("\n".join(["The spec has faults. Correct them, or `revise` the plan.", *lines]))
