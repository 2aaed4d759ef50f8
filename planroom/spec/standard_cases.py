"""The scenarios that follow from the conventions."""

from planroom.spec.contract import Case, Contract


def standard_cases(contract: Contract) -> list[Case]:
    return []
