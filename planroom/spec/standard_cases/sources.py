"""Where a scenario's set-up comes from: the operation that makes each record, and the tests that were written."""

from planroom.spec.contract import Case, Contract, Endpoint, Step
from planroom.spec.refusals import IMPLIED, is_creating

MOST_STEPS = 40  # so that the scenarios stay linear in the size of the spec
CALLABLE = ("http", "command", "function")


def rules_of(operation: Endpoint) -> set[str]:
    """The refusals that only words explain."""
    has_keys = any(parameter.references for parameter in operation.inputs)
    codes = {refusal.code for refusal in operation.errors if refusal.origin != IMPLIED}
    return codes - {"unauthenticated", "not_found" if has_keys else ""}


class Sources:
    def __init__(self, contract: Contract) -> None:
        self.contract = contract
        self.examples: dict[str, list[Step]] = {}  # by operation, the fewest written steps that end in its success
        self.makers: dict[str | None, Endpoint] = {}  # by table
        for case in contract.tests:
            self._note_examples(case)
        for operation in sorted(contract.endpoints, key=lambda each: each.effect != "create"):
            if self._is_maker(operation):
                self.makers.setdefault(operation.entity, operation)

    def _note_examples(self, case: Case) -> None:
        steps: list[Step] = []
        for step in case.steps:
            if step.do == "assert" or step.error:
                continue
            is_named_again = step.save and any(each.save == step.save for each in steps)
            if step.on or step.do in ("run", "enter") or is_named_again or len(steps) == MOST_STEPS // 2:
                return
            steps.append(step)
            if step.do == "call" and len(steps) < len(self.examples.get(step.call, ()) or range(MOST_STEPS)):
                self.examples[step.call] = list(steps)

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
