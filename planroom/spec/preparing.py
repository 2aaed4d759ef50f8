"""Tables that tidy a text before it is saved, which only their tests show."""

from collections.abc import Iterator

from planroom.spec.contract import Case, Contract, Endpoint, Entity, Step
from planroom.spec.references import referred


def standard_call(contract: Contract, step: Step) -> tuple[Endpoint, Entity] | None:
    operation = contract.operation(step.call)
    table = contract.entity(operation.entity) if operation else None
    return (operation, table) if operation and table and operation.effect in ("create", "update", "list") else None


def changed_texts(contract: Contract, case: Case) -> Iterator[tuple[Step, Step, str]]:
    """Each assert that expects another text than a standard operation was given, with that call and that text."""
    calls: dict[str, Step] = {}
    for step in case.steps:
        calls[step.save] = step
        saved, _, name = (referred(step.left) or "").partition(".")
        call = calls.get(saved) if step.test == "==" and isinstance(step.right, str) else None
        standard = standard_call(contract, call) if call else None
        column = standard[1].column(name) if standard else None
        given = call.arguments.get(name) if call and column and column.type == "str" else None
        if call and isinstance(given, str) and given != step.right:
            yield step, call, given


def prepared_tables(contract: Contract) -> set[str]:
    """The IDs of those whose docstring changes a text before it is saved, as a test shows.

    Only its spacing is free to change, since the standard scenarios expect all else back as it was given.
    """
    found = set()
    for step, call, given in (each for case in contract.tests for each in changed_texts(contract, case)):
        standard = standard_call(contract, call)
        if standard and standard[1].summary and given.split() == str(step.right).split():
            found.add(standard[1].id)
    return found
