"""The checks that look across declarations. Each is a pure function from a contract to its findings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from planroom.spec.base import Finding
from planroom.spec.checks import operations, records, rules, tests
from planroom.spec.contract import Contract

CHECKS: list[Callable[[Contract], Iterable[Finding]]] = [
    records.tables_load,
    records.types_suit_their_places,
    records.limits_and_defaults_fit,
    records.keys_have_a_first_record,
    records.records_can_be_created,
    records.no_secret_is_returned,
    records.private_values_are_unique_apart,
    records.fields_hold_what_tests_expect,
    operations.ways_in_are_distinct,
    operations.a_nameless_command_is_alone,
    operations.routes_do_not_cross,
    operations.paths_name_inputs,
    operations.inputs_have_a_place,
    operations.statuses_are_listed_once,
    operations.results_have_a_body,
    operations.inputs_can_be_given,
    operations.owners_are_known,
    operations.exit_codes_are_sound,
    tests.tests_agree,
    tests.tests_invent_no_record,
    tests.tests_show_something,
    tests.operations_are_tested,
    tests.rules_are_tested,
    rules.rules_are_told_apart,
]


@dataclass
class Doubts:
    """What seems to be missing may be in a declaration that could not be read."""

    in_tests: set[str] = field(default_factory=set)  # the words of those declarations
    in_operations: set[str] = field(default_factory=set)
    inputs: set[str] = field(default_factory=set)  # the IDs of operations with such an input

    def excused(self, contract: Contract) -> set[tuple[str, str]]:
        """The rule and the item of each finding that is therefore left out."""
        found = {
            (rule, key) for key in self.inputs for rule in ("bad-route", "unknown-field", "no-example", "weak-rule")
        }
        found |= {("never-created", each.id) for each in contract.entities if each.name in self.in_operations}
        for case in contract.tests:
            if case.name in self.in_tests:
                found |= {("weak-test", case.id), ("contradiction", case.id)}
        for operation in contract.endpoints:
            names = {operation.operation.rpartition(".")[2], operation.declaration, operation.name}
            if names & self.in_tests or (self.in_tests and operation.via in ("schedule", "event")):
                found |= {
                    ("no-test", operation.id),
                    ("no-example", operation.id),
                    ("no-example", f"{operation.entity}"),
                    ("weak-rule", operation.id),
                    ("weak-rule", f"{operation.entity}"),
                }
        return found


def check(contract: Contract, doubts: Doubts | None = None) -> list[Finding]:
    excused = doubts.excused(contract) if doubts else set()
    return [each for rule in CHECKS for each in rule(contract) if (each.rule, each.item) not in excused]
