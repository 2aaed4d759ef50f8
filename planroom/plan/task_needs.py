"""Which of the spec's declarations, and which changes to existing code, someone needs in order to do a task."""

import re
from collections.abc import Iterator

from planroom.plan.items import CodeChange, Task
from planroom.plan.model import Plan
from planroom.spec.contract import ANYONE, Contract, Endpoint, Entity
from planroom.spec.types import type_of

_ACCOUNTS = "accounts()"


def records_of(contract: Contract, operation: Endpoint) -> Iterator[Entity]:
    """Those that it is about, takes and gives, and the ones that they hold."""
    yield from filter(None, map(contract.entity, [operation.entity, *operation.watches]))
    types, seen = [operation.returns, *(each.type for each in operation.inputs)], set()
    for text in types:  # which grows as it goes
        for part in type_of(text).walk():
            if (record := contract.record(part.name)) and record.id not in seen:
                seen.add(record.id)
                types += [column.type for column in record.columns]
                yield record


def _with_keys(contract: Contract, records: list[Entity]) -> list[Entity]:
    """And the tables that they point at, but not the ones behind those."""
    keyed = (contract.entity(column.references) for record in records for column in record.columns)
    return [*records, *filter(None, keyed)]


def _names_for(contract: Contract, task: Task) -> set[str]:
    """A class also counts if the task or one of its rules spells its name."""
    operations = [*filter(None, map(contract.operation, task.operations))]
    spelt = set(re.findall(r"\w+", " ".join([task.gist(), *(operation.summary for operation in operations)])))
    names, records = set[str](), [*filter(None, map(contract.record, spelt))]
    for operation in operations:
        records += _with_keys(contract, [*records_of(contract, operation)])
        records += filter(None, (contract.entity(each.references) for each in operation.inputs))
        names |= {operation.declaration, *(contract.refusal(each.code).name for each in operation.errors)}
        if operation.who != [ANYONE]:
            names.add(_ACCOUNTS)
    return names | {record.declaration for record in records}


def _texts(plan: Plan, names: set[str]) -> list[str]:
    return [piece.text for piece in plan.compilation.pieces if piece.name in names]


def own_declarations(plan: Plan, task: Task) -> list[str]:
    """As they were written, in the spec's order."""
    return _texts(plan, _names_for(plan.contract, task))


def declarations_of(plan: Plan, task: Task) -> list[str]:
    """Its own. The first task also gets what no other does, such as the settings.

    If it builds no operation, it is the one that sets up, and gets every table.
    """
    contract = plan.contract
    names = _names_for(contract, task)
    if task.id == plan.tasks[0].id:
        given = {name for each in plan.tasks for name in _names_for(contract, each)}
        names |= {*(each.declaration for each in contract.entities), *(kind.name for kind in contract.refusals)} - given
        names |= {table.declaration for table in contract.tables() if not task.operations}
    return _texts(plan, names)


def changes_of(plan: Plan, task: Task) -> list[CodeChange]:
    return [each for each in plan.code_changes if each.path in task.files]
