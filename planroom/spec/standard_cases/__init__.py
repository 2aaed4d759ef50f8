"""The scenarios that follow from the conventions. One that a right implementation could fail is left out."""

from collections.abc import Iterator

from planroom.spec.contract import Case, Contract, Endpoint
from planroom.spec.numbering import OPERATION
from planroom.spec.standard_cases.kinds import LISTED, Kind, accepted, kinds_for
from planroom.spec.standard_cases.samples import CannotTell
from planroom.spec.standard_cases.script import Script
from planroom.spec.standard_cases.sources import Sources

STANDARD = "ST-"


def standard_cases(contract: Contract) -> list[Case]:
    sources, names = Sources(contract), {case.name for case in contract.tests}
    cases = []
    for operation in contract.endpoints:
        for number, (key, title, script) in enumerate(_scenarios(sources, operation), 1):
            name = f"test_{operation.operation}_{key}"
            while name in names:
                name += "_too"
            names.add(name)
            case = Case(
                id=f"{STANDARD}{operation.id.removeprefix(OPERATION)}-{number}",
                origin=operation.id,
                declaration=operation.declaration,
                line=operation.line,
                name=name,
                title=f"{operation.operation}: {title}",
                requirements=operation.requirements,
                steps=script.steps,
            )
            cases.append(case)
    return cases


def _scenarios(sources: Sources, operation: Endpoint) -> Iterator[tuple[str, str, Script]]:
    for key, write in kinds_for(sources.contract, operation):
        if found := _written(sources, operation, write):
            yield key, *found
        elif key == LISTED and (found := _written(sources, operation, accepted)):
            yield "is_accepted", *found


def _written(sources: Sources, operation: Endpoint, write: Kind) -> tuple[str, Script] | None:
    script = Script(sources)
    try:
        return write(script, operation), script
    except CannotTell:
        return None
