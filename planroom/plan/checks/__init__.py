"""The checks. Each is a pure function from a plan to its findings."""

from collections.abc import Callable, Iterable
from enum import IntEnum

from planroom.errors import UsageError
from planroom.plan.checks import contract, coverage, scenarios, snippets, structure, wording
from planroom.plan.model import Finding, Plan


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
    (Stage.REQUIREMENTS, structure.ids_are_unique),
    (Stage.REQUIREMENTS, structure.links_resolve),
    (Stage.REQUIREMENTS, wording.text_is_finished),
    (Stage.REQUIREMENTS, wording.language_follows_the_idea),
    (Stage.DESIGN, coverage.named_stack_is_kept),
    (Stage.DESIGN, coverage.stack_fits_the_language),
    (Stage.DESIGN, contract.requirements_have_operations),
    (Stage.DESIGN, contract.tables_are_sound),
    (Stage.DESIGN, contract.operations_are_typed),
    (Stage.DESIGN, contract.operations_can_be_called),
    (Stage.DESIGN, contract.records_can_be_created),
    (Stage.DESIGN, contract.no_secret_is_returned),
    (Stage.DESIGN, contract.callers_can_log_in),
    (Stage.DESIGN, structure.routes_do_not_collide),
    (Stage.DESIGN, coverage.requirements_have_components),
    (Stage.IMPLEMENTATION, coverage.requirements_have_tasks),
    (Stage.IMPLEMENTATION, structure.tasks_have_no_cycle),
    (Stage.IMPLEMENTATION, structure.paths_are_sound),
    (Stage.IMPLEMENTATION, structure.endpoints_are_sound),
    (Stage.IMPLEMENTATION, structure.paths_do_not_collide),
    (Stage.IMPLEMENTATION, contract.work_names_real_operations),
    (Stage.IMPLEMENTATION, scenarios.rules_have_sound_examples),
    (Stage.IMPLEMENTATION, snippets.snippets_are_sound),
    (Stage.TESTS, scenarios.tests_are_sound),
    (Stage.TESTS, coverage.requirements_have_tests),
    (Stage.TESTS, coverage.sections_are_filled),
]


def check(plan: Plan, stage: Stage = Stage.TESTS) -> list[Finding]:
    """Every finding up to a stage, errors first."""
    found = [finding for needs, rule in CHECKS if needs <= stage for finding in rule(plan)]
    return sorted(found, key=lambda finding: finding.severity != "error")


def errors(plan: Plan, stage: Stage = Stage.TESTS) -> list[Finding]:
    return [finding for finding in check(plan, stage) if finding.severity == "error"]


def require_sound(plan: Plan) -> None:
    """Refuses a plan from whose contract no code or call can be made. A gap in it, or a review's doubt, is no bar."""
    rules = (
        structure.ids_are_unique,
        contract.tables_are_sound,
        contract.operations_are_typed,
        contract.operations_can_be_called,
        contract.callers_can_log_in,
        structure.routes_do_not_collide,
        scenarios.tests_are_sound,
    )
    found = [finding for rule in rules for finding in rule(plan) if finding.severity == "error"]
    if faults := [f"{finding.item}: {finding.message}" for finding in found if finding.rule != "no-test"]:
        raise UsageError(f"The plan's contract has faults. {' '.join(faults[:5])} `revise` it, or correct plan.json.")
