"""The scenarios that follow from the conventions. One that a right implementation could fail is left out."""

from collections.abc import Iterator

from planroom.spec.contract import Case, Contract, Endpoint
from planroom.spec.numbering import OPERATION
from planroom.spec.standard_cases.kinds import (
    access,
    accounts,
    afterwards,
    constraints,
    deleting,
    events,
    excuses,
    inputs,
    lists,
    ordering,
    records,
    rules,
)
from planroom.spec.standard_cases.samples import CannotTell
from planroom.spec.standard_cases.script import Script
from planroom.spec.standard_cases.sources import CALLABLE, Sources

STANDARD = "ST-"
_KINDS = (accounts, records, deleting, lists, ordering, events, inputs, constraints, excuses, rules, afterwards, access)


def standard_cases(contract: Contract) -> list[Case]:
    sources, names = Sources(contract), {case.name for case in contract.tests}
    cases = []
    for operation in contract.endpoints:
        for number, (key, title, script) in enumerate(_scenarios(sources, operation), 1):
            name, count = f"test_{operation.operation}_{key}", 1
            while name in names:
                count += 1
                name = f"test_{operation.operation}_{key}_{count}"
            names.add(name)
            case = Case(
                id=f"{STANDARD}{operation.id.removeprefix(OPERATION)}-{number}",
                origin=operation.id,
                declaration=operation.declaration,
                line=operation.line,
                name=name,
                title=f"{operation.operation}: {title}",
                requirements=operation.requirements,
                steps=script.finished(),
            )
            cases.append(case)
    return cases


def _scenarios(sources: Sources, operation: Endpoint) -> Iterator[tuple[str, str, Script]]:
    if operation.via not in CALLABLE or operation.binding:
        return
    for key, write in (kind for module in _KINDS for kind in module.kinds(sources, operation)):
        script = Script(sources)
        try:
            yield key, write(script, operation), script
        except CannotTell:
            continue
