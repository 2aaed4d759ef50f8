"""Where a scenario's set-up comes from: the operation that makes each record, and the tests that were written."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import JsonValue

from planroom.spec.contract import Case, Contract, Endpoint, Step
from planroom.spec.preparing import prepared_tables
from planroom.spec.references import parts_of, references_in, referred
from planroom.spec.refusals import IMPLIED, is_creating
from planroom.spec.values import field_type, has_type, is_allowed

MOST_STEPS = 40  # of set-up, so that the scenarios stay linear in the size of the spec
CALLABLE = ("http", "command", "function")
_CREATED, _MOST_REFUSALS = 201, 10


def rules_of(operation: Endpoint) -> set[str]:
    """The refusals that only words explain."""
    has_keys = any(parameter.references for parameter in operation.inputs)
    codes = {refusal.code for refusal in operation.errors if refusal.origin != IMPLIED}
    return codes - {"unauthenticated", "not_found" if has_keys else ""}


def adds_a_record(contract: Contract, operation: Endpoint) -> bool:
    """A PUT may replace one. A custom operation that returns one may have picked it, as "take the next job" does."""
    table = contract.entity(operation.entity)
    if not table or operation.method not in ("POST", "") or operation.returns != table.name:
        return False
    if operation.effect != "custom" or not is_creating(contract, operation):
        return is_creating(contract, operation)
    needed = [each for each in table.columns if each.filled_by == "input" and each.required and each.default is None]
    return operation.status == _CREATED or (bool(needed) and all(operation.input(each.name) for each in needed))


def names_used(step: Step) -> set[str]:
    paths = references_in([step.arguments, step.extra, step.left, step.right])
    return {step.actor, *(parts_of(path)[0] for path in paths)}


class Excerpt(NamedTuple):
    """A written test, up to one of its calls."""

    case: Case
    place: int
    steps: list[Step]  # without those that the call does not depend on

    def cost(self) -> tuple[bool, int]:
        """One in which a caller names themselves comes last, since one user then has two parts."""
        named = ((step.actor, parts_of(path)[0]) for step in self.steps for path in references_in(step.arguments))
        return any(actor == name for actor, name in named), len(self.steps)


class Sources:
    def __init__(self, contract: Contract) -> None:
        self.contract = contract
        self.examples: dict[str, Excerpt] = {}  # by operation, the plainest that ends in its success
        self.runs: dict[str, Excerpt] = {}  # by command, the longest that ends in its command line
        self.refusals: defaultdict[str, list[Excerpt]] = defaultdict(list)  # by operation
        self.makers: dict[str | None, Endpoint] = {}  # by table
        self.changes: defaultdict[str, set[str]] = defaultdict(set)  # by operation, what it does to its own record
        self.prepared = prepared_tables(contract)
        self._with_unsaid_rules: set[str] = set()
        for case in contract.tests:
            self._note_excerpts(case)
            self._note_changes(case)
        for operation in sorted(contract.endpoints, key=lambda each: each.effect != "create"):
            if self._is_maker(operation):
                self.makers.setdefault(operation.entity, operation)

    def rules(self, operation: Endpoint) -> set[str]:
        """The refusals that a call with valid values may meet."""
        return rules_of(operation) | ({"invalid"} if operation.operation in self._with_unsaid_rules else set())

    def rule_refusals(self, operation: Endpoint) -> list[Excerpt]:
        """One for each refusal that is about the state of its records, and not the caller or the values."""
        codes = self.rules(operation) - {"invalid", "forbidden", "not_found"}
        found = {each.steps[-1].error: each for each in reversed(self.refusals[operation.operation])}
        return [found[code] for code in sorted(codes) if code in found]

    def leading_to(self, before: Sequence[Step], last: Sequence[Step]) -> list[Step]:
        """The steps that changed something, and those whose results are used."""
        kept, needed = list(last), set().union(*map(names_used, last))
        for step in reversed(before):
            operation = self.contract.operation(step.call)
            has_effect = step.do in ("file", "run") or bool(operation and _may_write(operation))
            if not step.error and (has_effect or (step.save and step.save in needed)):
                kept.insert(0, step)
                needed = (needed - {step.save}) | names_used(step)
        return kept

    def _note_excerpts(self, case: Case) -> None:
        for place, step in enumerate(case.steps[: MOST_STEPS * 2]):
            if step.on or step.do in ("enter", "together", "impostor"):
                return
            operation = self.contract.operation(step.call)
            if step.do not in ("call", "run") or not operation or operation.binding:
                continue
            excerpt = Excerpt(case, place, self.leading_to(case.steps[:place], [step]))
            if step.error == "invalid" and operation.effect == "custom" and self._looks_valid(operation, step):
                self._with_unsaid_rules.add(step.call)
            if len(excerpt.steps) > MOST_STEPS // 2:
                continue
            if step.do == "run":
                self.runs[step.call] = max(self.runs.get(step.call, excerpt), excerpt, key=lambda each: len(each.steps))
            elif step.error and len(self.refusals[step.call]) < _MOST_REFUSALS:
                self.refusals[step.call].append(excerpt)
            elif not step.error:
                self.examples[step.call] = min(self.examples.get(step.call, excerpt), excerpt, key=Excerpt.cost)

    def _note_changes(self, case: Case) -> None:
        """A test may show that an operation of one's own gave its record another value, or deleted it."""
        made: dict[str, Step] = {}
        last_write = Step()
        for step in case.steps:
            operation = self.contract.operation(step.call)
            name, _, field = (referred(step.left) or "").partition(".")
            if step.test == "==" and name in made and self._was_otherwise(made, made[name], field, step.right):
                self.changes[made[name].call].add("updated")
            elif operation and operation.effect == "read" and step.error == "not_found":
                if self.subject_name(step) and self.subject_name(step) == self.subject_name(last_write):
                    self.changes[last_write.call].add("deleted")
            elif operation and step.do == "call" and not step.error and operation.changes_data:
                made[step.save] = last_write = step

    def subject_name(self, step: Step) -> str:
        operation = self.contract.operation(step.call)
        key = operation.subject() if operation else None
        return parts_of(path)[0] if key and (path := referred(step.arguments.get(key.name))) else ""

    def _was_otherwise(self, made: dict[str, Step], change: Step, field: str, value: JsonValue) -> bool:
        making = made.get(self.subject_name(change) or "?")
        operation, maker = self.contract.operation(change.call), making and self.contract.operation(making.call)
        table = self.contract.record(operation.returns) if operation and operation.status != _CREATED else None
        column = table.column(field) if table and maker and maker.entity == table.id else None
        if not making or not column or referred(value):
            return False
        is_known = field in making.arguments or column.default is not None or not column.required
        return is_known and making.arguments.get(field, column.default) != value

    def is_one_at_a_time(self, operation: Endpoint) -> bool:
        """Whether a test shows it refused straight after a success that named the same records."""
        keys = [each.name for each in operation.inputs if each.references and each.required]
        for excerpt in self.refusals[operation.operation] if keys else ():
            first, second = [Step(), *excerpt.steps][-2:]
            if first.call == second.call and all(first.arguments.get(k) == second.arguments.get(k) for k in keys):
                return True
        return False

    def _looks_valid(self, operation: Endpoint, step: Step) -> bool:
        given = [(step.arguments[each.name], each) for each in operation.inputs if each.name in step.arguments]
        return all(
            has_type(self.contract, value, field_type(each)) and is_allowed(value, each) for value, each in given
        )

    def _is_maker(self, operation: Endpoint) -> bool:
        table = self.contract.entity(operation.entity)
        if operation.effect != "custom":
            return operation.effect == "create"
        if not table or operation.returns != table.name or operation.via not in CALLABLE or operation.binding:
            return False
        if not is_creating(self.contract, operation):
            return False
        takes_its_fields = any(table.column(parameter.name) for parameter in operation.inputs)
        is_plain = takes_its_fields and operation.method == "POST" and not rules_of(operation)
        return is_plain or operation.operation in self.examples


def _may_write(operation: Endpoint) -> bool:
    """A product with no tables may keep its state elsewhere."""
    return not operation.is_safe and operation.effect not in ("list", "read", "notify")
