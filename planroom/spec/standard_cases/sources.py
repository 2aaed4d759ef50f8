"""Where a scenario's set-up comes from: the operation that makes each record, and the tests that were written."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from planroom.spec.contract import Case, Contract, Endpoint, Step
from planroom.spec.references import parts_of, references_in
from planroom.spec.refusals import IMPLIED, is_creating
from planroom.spec.values import field_type, has_type, is_allowed

MOST_STEPS = 40  # of set-up, so that the scenarios stay linear in the size of the spec
CALLABLE = ("http", "command", "function")
_CREATED, _MOST_REFUSALS = 201, 10


def rules_of(operation: Endpoint) -> set[str]:
    """The refusals that only words explain."""
    has_keys = any(parameter.references for parameter in operation.inputs)
    codes = {refusal.code for refusal in operation.errors if refusal.origin != IMPLIED}
    return codes - {"unauthenticated", "not_found" if has_keys else ""}


def adds_a_record(contract: Contract, operation: Endpoint) -> bool:
    """A PUT may replace one. A custom operation that returns one may have picked it, as "take the next job" does."""
    table = contract.entity(operation.entity)
    if not table or operation.method not in ("POST", "") or operation.returns != table.name:
        return False
    if operation.effect != "custom" or not is_creating(contract, operation):
        return is_creating(contract, operation)
    needed = [each for each in table.columns if each.filled_by == "input" and each.required and each.default is None]
    return operation.status == _CREATED or (bool(needed) and all(operation.input(each.name) for each in needed))


def names_used(step: Step) -> set[str]:
    paths = references_in([step.arguments, step.extra, step.left, step.right])
    return {step.actor, *(parts_of(path)[0] for path in paths)}


class Excerpt(NamedTuple):
    """A written test, up to one of its calls."""

    case: Case
    place: int
    steps: list[Step]  # without those that the call does not depend on


class Sources:
    def __init__(self, contract: Contract) -> None:
        self.contract = contract
        self.examples: dict[str, Excerpt] = {}  # by operation, the shortest that ends in its success
        self.refusals: defaultdict[str, list[Excerpt]] = defaultdict(list)  # by operation
        self.makers: dict[str | None, Endpoint] = {}  # by table
        self._with_unsaid_rules: set[str] = set()
        for case in contract.tests:
            self._note_excerpts(case)
        for operation in sorted(contract.endpoints, key=lambda each: each.effect != "create"):
            if self._is_maker(operation):
                self.makers.setdefault(operation.entity, operation)

    def rules(self, operation: Endpoint) -> set[str]:
        """The refusals that a call with valid values may meet."""
        return rules_of(operation) | ({"invalid"} if operation.operation in self._with_unsaid_rules else set())

    def leading_to(self, before: Sequence[Step], last: Sequence[Step]) -> list[Step]:
        """The steps that changed something, and those whose results are used."""
        kept, needed = list(last), set().union(*map(names_used, last))
        for step in reversed(before):
            operation = self.contract.operation(step.call)
            has_effect = step.do in ("file", "run") or bool(operation and _may_write(operation))
            if not step.error and (has_effect or (step.save and step.save in needed)):
                kept.insert(0, step)
                needed = (needed - {step.save}) | names_used(step)
        return kept

    def _note_excerpts(self, case: Case) -> None:
        for place, step in enumerate(case.steps[: MOST_STEPS * 2]):
            if step.on or step.do in ("enter", "together", "impostor"):
                return
            operation = self.contract.operation(step.call)
            if step.do != "call" or not operation or operation.binding:
                continue
            excerpt = Excerpt(case, place, self.leading_to(case.steps[:place], [step]))
            shortest = self.examples.get(step.call)
            if step.error == "invalid" and operation.effect == "custom" and self._looks_valid(operation, step):
                self._with_unsaid_rules.add(step.call)
            if len(excerpt.steps) > MOST_STEPS // 2:
                continue
            if step.error and len(self.refusals[step.call]) < _MOST_REFUSALS:
                self.refusals[step.call].append(excerpt)
            elif not step.error and (not shortest or len(excerpt.steps) < len(shortest.steps)):
                self.examples[step.call] = excerpt

    def _looks_valid(self, operation: Endpoint, step: Step) -> bool:
        given = [(step.arguments[each.name], each) for each in operation.inputs if each.name in step.arguments]
        return all(
            has_type(self.contract, value, field_type(each)) and is_allowed(value, each) for value, each in given
        )

    def _is_maker(self, operation: Endpoint) -> bool:
        table = self.contract.entity(operation.entity)
        if operation.effect != "custom":
            return operation.effect == "create"
        if not table or operation.returns != table.name or operation.via not in CALLABLE or operation.binding:
            return False
        if not is_creating(self.contract, operation):
            return False
        takes_its_fields = any(table.column(parameter.name) for parameter in operation.inputs)
        is_plain = takes_its_fields and operation.method == "POST" and not rules_of(operation)
        return is_plain or operation.operation in self.examples


def _may_write(operation: Endpoint) -> bool:
    """A product with no tables may keep its state elsewhere."""
    return operation.method != "GET" and operation.effect not in ("list", "read", "notify")
