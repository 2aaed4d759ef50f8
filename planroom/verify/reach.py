"""Whether a scenario could change a record that it did not make, going by the contract."""

from pydantic import JsonValue

from planroom.plan.contract import ACCOUNT_EFFECTS, Parameter, Step, referred
from planroom.plan.model import Case, Endpoint, Plan

# What the standard scenarios pass where a key must name no record.
_KEYS_OF_NOTHING = (999_999_999, "no-such-key")


def _only_reads(plan: Plan, operation: Endpoint) -> bool:
    if operation.changes_data or operation.effect in ("create", "update", "delete"):
        return False
    has_records = plan.entities or plan.stores_data or plan.codebase
    return operation.method == "GET" or not has_records


def _adds_a_record(operation: Endpoint) -> bool:
    """A PUT may replace one."""
    return operation.method == "POST" and (operation.effect in ("create", "register") or operation.creates)


class _Belongings:
    """The records and accounts that a scenario has made so far."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._entities: dict[str, str | None] = {}  # by the name that a record was saved under
        self._registrations: list[dict[str, JsonValue]] = []
        self._in_others_accounts: set[str] = set()

    def note(self, operation: Endpoint, step: Step) -> None:
        if step.error:
            return
        entity = self._plan.entity(operation.entity)
        is_new = entity and _adds_a_record(operation) and operation.returns == entity.name
        self._entities[step.save] = operation.entity if is_new else None
        if operation.effect == "register":
            self._registrations.append(step.arguments)
        elif operation.effect == "login" and not self._has_registered(step.arguments):
            self._in_others_accounts.add(step.actor)

    def _has_registered(self, credentials: dict[str, JsonValue]) -> bool:
        return any(credentials.items() <= account.items() for account in self._registrations)

    def _is_own(self, key: Parameter, value: JsonValue) -> bool:
        saved, _, field = (referred(value) or "").partition(".")
        entity = self._plan.entity(self._entities.get(saved)) if saved else None
        column = entity.column(field) if entity and entity.id == key.references else None
        return bool(column and not column.references and field in ("id", key.name))

    def risk(self, operation: Endpoint, step: Step) -> str:
        if operation.effect in ACCOUNT_EFFECTS or _only_reads(self._plan, operation):
            return ""
        if step.actor in self._in_others_accounts:
            return "it acts in an account that the scenario did not register"
        keys = [each for each in operation.inputs if each.references and step.arguments.get(each.name) is not None]
        for key in keys:
            value = step.arguments[key.name]
            names_nothing = step.error == "not_found" and value in _KEYS_OF_NOTHING
            if not names_nothing and not self._is_own(key, value):
                return f"its {key.name} names a record that the scenario is not known to have made"
        # A new account owns nothing but what the scenario made.
        if keys or _adds_a_record(operation) or operation.access == "owner":
            return ""
        return "it names no record, so it could change any"


def first_risk(plan: Plan, case: Case) -> tuple[Step, str] | None:
    """The first call that could change someone else's record, and why."""
    belongings = _Belongings(plan)
    for step in case.steps:
        operation = plan.operation(step.call)
        assert operation, "the checks have passed"
        if reason := belongings.risk(operation, step):
            return step, reason
        belongings.note(operation, step)
    return None
