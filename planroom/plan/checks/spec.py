"""The spec's own findings, as they count in a plan."""

from collections.abc import Iterator

from planroom.plan.model import Plan
from planroom.spec.base import Finding

_GAPS = ("no-test", "weak-test", "no-example")
_MAY_EXIST_ALREADY = ("never-created",)


def faults(plan: Plan) -> Iterator[Finding]:
    for finding in plan.compilation.findings:
        if finding.rule not in _GAPS and not (plan.codebase and finding.rule in _MAY_EXIST_ALREADY):
            yield finding


def gaps_in_tests(plan: Plan) -> Iterator[Finding]:
    """A person may leave tests out of a spec. The team may not."""
    for finding in plan.compilation.findings:
        if finding.rule in _GAPS:
            yield finding.model_copy(update={"severity": "error"})
