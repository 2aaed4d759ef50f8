"""The calls in the written tests, each with what surrounds it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from planroom.spec.contract import Case, Contract, Endpoint, Step
from planroom.spec.types import NOTHING

_MOST_STEPS = 200  # that are looked at on either side of a call, so that a long test takes linear time
Gap = tuple[str, str]  # a cause, and its fix


class Use(NamedTuple):
    """A call in a written test."""

    operation: Endpoint
    step: Step
    before: Sequence[Step]
    after: Sequence[Step]
    is_raced: bool


def uses_in(contract: Contract, case: Case) -> Iterator[Use]:
    for place, whole in enumerate(case.steps):
        around = case.steps[max(place - _MOST_STEPS, 0) : place], case.steps[place + 1 : place + _MOST_STEPS]
        for step in whole.calls or [whole]:
            if (operation := contract.operation(step.call)) and len(whole.calls) != 1:
                yield Use(operation, step, *around, is_raced=bool(whole.calls))


def is_a_view(operation: Endpoint) -> bool:
    """Only a route says of itself that it just reads."""
    is_unsaid = operation.effect == "custom" and not operation.method and operation.returns != NOTHING
    return is_unsaid or not operation.changes_data
