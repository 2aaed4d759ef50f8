"""Whether a scenario could change a record that it did not make, going by the contract."""

from pydantic import JsonValue

from planroom.spec.contract import ACCOUNT_EFFECTS, Case, Contract, Endpoint, Parameter, Step
from planroom.spec.references import parts_of, referred
from planroom.spec.signing import is_signing
from planroom.spec.standard_cases.samples import UNKNOWN_KEYS
from planroom.spec.standard_cases.sources import adds_a_record


def _may_change(contract: Contract, operation: Endpoint) -> bool:
    """A spec with no tables may still stand for a product that keeps records, or that acts on the world."""
    if operation.effect in ACCOUNT_EFFECTS or is_signing(contract, operation):
        return False
    return not operation.is_safe or operation.effect in ("create", "update", "delete")


class _Names:
    """Which of a scenario's names hold a record that it made."""

    def __init__(self, contract: Contract) -> None:
        self._contract = contract
        self._tables: dict[str, str | None] = {}

    def note(self, step: Step) -> None:
        operation = self._contract.with_effect("register") if step.do == "user" else self._contract.operation(step.call)
        if step.do == "name":
            self._tables[step.save] = self._tables.get(referred(step.left) or "")
        elif step.calls:
            called = [each for call in step.calls if (each := self._contract.operation(call.call))]
            tables = {each.entity if adds_a_record(self._contract, each) else None for each in called}
            self._tables[step.save] = tables.pop() if len(tables) == 1 else None
        elif step.save:
            is_new = operation and not step.error and (step.do == "user" or adds_a_record(self._contract, operation))
            self._tables[step.save] = operation.entity if operation and is_new else None

    def _is_own(self, key: Parameter, value: JsonValue) -> bool:
        name, parts = parts_of(referred(value) or "_")
        return (
            self._tables.get(name) == key.references
            and parts[-1:] == (key.key_column,)
            and not any(isinstance(each, str) for each in parts[:-1])
        )

    def risk(self, operation: Endpoint, step: Step) -> str:
        keys = [each for each in operation.inputs if each.references and step.arguments.get(each.name) is not None]
        for key in keys:
            value = step.arguments[key.name]
            names_nothing = step.error in ("not_found", "unauthenticated") and value in UNKNOWN_KEYS
            if not names_nothing and not self._is_own(key, value):
                return f"its {key.name} names a record that the scenario is not known to have made"
        if keys or adds_a_record(self._contract, operation):
            return ""
        return "it names no record, so it could change any"


def first_risk(contract: Contract, case: Case) -> tuple[Step, str] | None:
    """The first call that could change someone else's record, and why."""
    names = _Names(contract)
    for step in case.flat_steps():
        operation = contract.operation(step.call)
        if operation and _may_change(contract, operation) and (reason := names.risk(operation, step)):
            return step, reason
        names.note(step)
    return None
