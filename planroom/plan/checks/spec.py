"""The spec's own findings, as they count in a plan."""

from collections.abc import Iterator

from planroom.plan.model import Plan
from planroom.spec.base import Finding
from planroom.spec.contract import Endpoint

_GAPS = ("no-test", "weak-test", "no-example")
_MAY_EXIST_ALREADY = ("never-created",)


def faults(plan: Plan) -> Iterator[Finding]:
    for finding in plan.compilation.findings:
        if finding.rule not in _GAPS and not (plan.codebase and finding.rule in _MAY_EXIST_ALREADY):
            yield finding


def _writers(plan: Plan) -> dict[str, list[Endpoint]]:
    """By the ID of each table, the operations that must keep its rules."""
    found: dict[str, list[Endpoint]] = {}
    for operation in plan.contract.endpoints:
        if operation.entity and operation.changes_data and operation.effect != "delete":
            found.setdefault(operation.entity, []).append(operation)
    return found


def gaps_in_tests(plan: Plan) -> Iterator[Finding]:
    """A person may leave tests out of a spec. The team may not, though it may show a table's rule in words."""
    in_words = {key for case in plan.contract.tests if case.given and not case.steps for key in case.requirements}
    writers, given = _writers(plan), set(plan.given)
    # It cannot mend a given test, and need not test a given operation that the idea does not ask for.
    excused = {each.id for each in plan.contract.endpoints if each.declaration in given and not each.requirements}
    excused |= {each.id for each in plan.contract.tests if each.declaration in given}
    for finding in plan.compilation.findings:
        if finding.rule in _GAPS:
            is_described = any(in_words.intersection(each.requirements) for each in writers.get(finding.item, ()))
            is_excused = is_described or finding.item in excused
            yield finding if is_excused else finding.model_copy(update={"severity": "error"})


def operations_to_describe(plan: Plan) -> list[Endpoint]:
    """Those for which a scenario in words would close a gap."""
    behind = {each.id: [each] for each in plan.contract.endpoints} | _writers(plan)
    gaps = [each.item for each in gaps_in_tests(plan) if each.severity == "error" and each.item in behind]
    return [next((each for each in behind[key] if each.requirements), behind[key][0]) for key in gaps]
