"""The functions that a person or a model has to write: each custom operation, and each rule of a standard one."""

from dataclasses import dataclass

from planroom.plan import notation
from planroom.plan.datatypes import has_type, is_allowed
from planroom.plan.derive.scenarios import example_calls
from planroom.plan.derive.script import breaks_ordering
from planroom.plan.model import Endpoint, Plan, Rule
from planroom.plan.names import identifier
from planroom.scaffold.python import Names, docstring, function, takes_today

NOT_ENFORCED = "is not enforced yet"
_RAISED = {"invalid": "Invalid", "conflict": "Conflict", "forbidden": "Forbidden", "not_found": "NotFound"}


@dataclass(frozen=True)
class Stub:
    name: str
    path: str
    test_path: str
    operation: Endpoint
    rules: list[Rule]

    @property
    def is_check(self) -> bool:
        """It only refuses calls of a standard operation."""
        return self.operation.effect != "custom"

    @property
    def warning(self) -> str:
        return f"{self.rules[0].id} {NOT_ENFORCED}"


def _limits_enforce(plan: Plan, operation: Endpoint, rule: Rule) -> bool:
    if not rule.steps or rule.steps[-1].error != "invalid":
        return False
    arguments, entity = rule.steps[-1].arguments, plan.entity(operation.entity)
    given = [(arguments[each.name], each) for each in operation.inputs if each.name in arguments]
    is_outside = any(has_type(value, each.type) and not is_allowed(value, each) for value, each in given)
    return is_outside or bool(entity and breaks_ordering(entity, arguments))


def has_guards(plan: Plan, operation: Endpoint) -> bool:
    """Whether code has work to do around a custom operation. That work then stays out of its stub."""
    is_announced = operation.changes_data and bool(plan.tables())
    return (
        is_announced
        or takes_today(operation)
        or any(each.references or each.values or notation.limits(each) for each in operation.inputs)
    )


def stubs_of(names: Names, operation: Endpoint) -> list[Stub]:
    plan, own_name = names.plan, names.function(operation)
    rules = [rule for rule in plan.rules if rule.operation == operation.operation]
    path = f"{names.package}/{names.module(operation)}.py"
    if operation.effect == "custom":
        name = names.helper(f"apply_{own_name}") if has_guards(plan, operation) else own_name
        return [Stub(name, path, f"tests/test_{own_name}_rules.py", operation, rules)]
    stubs = []
    for rule in rules:
        if not _limits_enforce(plan, operation, rule):
            key = identifier(rule.id, "rule")
            stubs.append(Stub(names.helper(f"check_{key}"), path, f"tests/test_{own_name}_{key}.py", operation, [rule]))
    return stubs


def stub_source(plan: Plan, stub: Stub, parameters: str, returns: str) -> str:
    operation = stub.operation
    texts = [rule.text for rule in stub.rules] if stub.is_check else [operation.summary, *(r.text for r in stub.rules)]
    paragraphs: list[str | list[str]] = list(dict.fromkeys(texts))
    codes = [rule.steps[-1].error for rule in stub.rules if rule.steps and rule.steps[-1].error]
    raised = " or ".join(dict.fromkeys(_RAISED.get(str(code), "Invalid") for code in codes)) or "Invalid"
    if stub.is_check:
        paragraphs.append(f"Runs before {operation.operation} does its work, and raises {raised} to refuse the call.")
    elif codes:
        paragraphs.append(f"Raises {raised} to refuse a call.")
    for rule in stub.rules:
        if rule.steps:
            paragraphs.append([f"Example ({rule.id}):", *notation.starting_point(rule), *example_calls(plan, rule)])
    paragraphs.append(operation.how and f"Hint: {operation.how}")
    # A check that is not written yet lets the standard operation work.
    body = f"warnings.warn({stub.warning!r}, stacklevel=1)"
    if not stub.is_check:
        body = f"raise NotImplementedError({operation.operation!r})"
    return function(f"{stub.name}({parameters}) -> {returns}", [docstring(*paragraphs), body])
