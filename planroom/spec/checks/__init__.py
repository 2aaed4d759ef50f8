"""The checks that look across declarations. Each is a pure function from a contract to its findings."""

from collections.abc import Callable, Collection, Iterable

from planroom.spec.base import Finding
from planroom.spec.checks import operations, records, tests
from planroom.spec.contract import Contract

CHECKS: list[Callable[[Contract], Iterable[Finding]]] = [
    records.tables_load,
    records.types_suit_their_places,
    records.defaults_fit,
    operations.ways_in_are_distinct,
    operations.paths_name_inputs,
    operations.owners_are_known,
    operations.exit_codes_are_sound,
    operations.no_secret_is_returned,
    tests.tests_agree,
    tests.tests_show_something,
]
# What these miss may be in a declaration that could not be read.
OF_A_WHOLE_SPEC: list[Callable[[Contract], Iterable[Finding]]] = [
    records.records_can_be_created,
    tests.operations_are_tested,
]


def check(contract: Contract, unreadable: Collection[str] = ()) -> list[Finding]:
    rules = CHECKS if unreadable else CHECKS + OF_A_WHOLE_SPEC
    return [finding for rule in rules for finding in rule(contract)]
