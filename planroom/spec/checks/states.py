"""Where the tests show that an operation depends on a record's state, the states in which none of them calls it.

A state is a `Literal` field that no caller gives. Only the tests' own assertions say which operation leads to which.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pydantic import JsonValue

from planroom.spec.checks.uses import Gap, is_a_view
from planroom.spec.contract import Case, Column, Contract, Endpoint, Entity, Step
from planroom.spec.references import parts_of, references_in, referred
from planroom.spec.standard_cases.sources import adds_a_record, rules_of

_MOST_STEPS, _MOST_NAMES = 200, 8
Field = tuple[str, str]  # a table's ID, and its column's name
State = object  # one of a column's values, or None if it is not known
Moves = defaultdict[tuple[str, Field], set[State]]  # by operation, the states in which it left its record


class Sighting(NamedTuple):
    operation: Endpoint
    field: Field
    state: State
    is_refused: bool


def _state_columns(contract: Contract) -> dict[str | None, list[Column]]:
    given = {(each.entity, one.name) for each in contract.endpoints if each.changes_data for one in each.inputs}
    return {
        table.id: [
            each for each in table.columns if each.default in each.values and (table.id, each.name) not in given
        ][:_MOST_NAMES]
        for table in contract.tables()
    }


class _Walk:
    """Follows the state of each record through one test."""

    def __init__(self, contract: Contract, columns: dict[str | None, list[Column]], moves: Moves) -> None:
        self._contract, self._columns, self._moves = contract, columns, moves
        self._states: list[dict[Field, State]] = []  # of each record, by its number
        self._parents: list[list[int]] = []
        self._last_change: dict[int, str] = {}
        self._names: dict[str, int] = {}  # the results that are records
        self.sightings: list[Sighting] = []

    def _named(self, value: JsonValue) -> list[int]:
        return [self._names[name] for path in references_in(value) if (name := parts_of(path)[0]) in self._names]

    def _learn(self, claim: Step) -> None:
        name, parts = parts_of(referred(claim.left) or "_")
        record = self._names.get(name)
        if record is None or claim.test != "==" or not isinstance(claim.right, str | int):
            return
        for field in (each for each in self._states[record] if parts == each[1:]):
            if record in self._last_change and self._states[record][field] != claim.right:
                self._moves[self._last_change[record], field].add(claim.right)
            self._states[record][field] = claim.right

    def _look(self, operation: Endpoint, step: Step) -> None:
        """A report may be about any record. Another call is about those that it names, and their parents."""
        named = self._named(step.arguments)
        records = [*named, *(parent for each in named for parent in self._parents[each])]
        if not step.error or step.error in rules_of(operation):
            for record in range(len(self._states)) if _is_a_report(self._contract, operation) else records:
                states = self._states[record].items()
                self.sightings += [Sighting(operation, field, state, bool(step.error)) for field, state in states]

    def _move(self, operation: Endpoint, record: int, *, is_sure: bool) -> None:
        self._last_change[record] = operation.operation
        for field in self._states[record]:
            if ends := self._moves.get((operation.operation, field)):
                self._states[record][field] = next(iter(ends)) if is_sure and len(ends) == 1 else None

    def _call(self, operation: Endpoint, step: Step, *, is_sure: bool) -> None:
        self._look(operation, step)
        key, table = operation.subject(), self._contract.record(operation.returns)
        own = self._named(step.arguments.get(key.name))[:1] if key else []
        self._names.pop(step.save, None)
        if step.error:
            return
        if table and (operation.effect == "create" or adds_a_record(self._contract, operation)):
            self._parents.append(self._named(step.arguments))
            self._states.append({(table.id, each.name): each.default for each in self._columns.get(table.id, [])})
            own = [len(self._states) - 1]
        if own and operation.effect == "custom" and operation.changes_data:
            self._move(operation, own[0], is_sure=is_sure)
        if own and step.save and table and table.id == operation.entity:
            self._names[step.save] = own[0]

    def through(self, case: Case) -> list[Sighting]:
        for whole in case.steps[:_MOST_STEPS]:
            if whole.do == "assert":
                self._learn(whole)
            for step in whole.calls or [whole]:
                if operation := self._contract.operation(step.call):
                    self._call(operation, step, is_sure=not whole.calls)
        return self.sightings


def _is_a_report(contract: Contract, operation: Endpoint) -> bool:
    result = contract.record(operation.returns)
    only_reads = not operation.changes_data or (is_a_view(operation) and not operation.subject())
    return operation.effect == "custom" and only_reads and not (result and result.kind == "table")


def _depends_on_it(contract: Contract, column: Column, seen: list[Sighting]) -> bool:
    """A report was asked for in several states, or a rule refused in one in which the call is not seen to succeed."""
    operation, states = seen[0].operation, {each.state for each in seen}
    if _is_a_report(contract, operation):
        return len(states) > 1
    allowed = {each.state for each in seen if not each.is_refused}
    allowed = allowed or ({column.default} if operation.effect != "custom" else states)
    return bool(states - allowed)


def _gap(table: Entity, column: Column, states: list[str]) -> Gap:
    which = f"a {table.name} whose {column.name} is {' or '.join(states[:_MOST_NAMES])}"
    fix = f"Call it with {'each' if states[1:] else 'one'}, and assert on the result or expect the refusal."
    return f"would also pass whatever it did with {which}", fix


def untried_states(contract: Contract) -> Iterator[tuple[Endpoint, Gap]]:
    """Only states that some test reaches count, since calls may be unable to bring another about."""
    columns, moves = _state_columns(contract), Moves(set)
    if not any(columns.values()):
        return
    for case in contract.tests:  # to learn the moves
        _Walk(contract, columns, moves).through(case)
    groups: defaultdict[tuple[str, Field], list[Sighting]] = defaultdict(list)
    for each in (each for case in contract.tests for each in _Walk(contract, columns, moves).through(case)):
        groups[each.operation.id, each.field].append(each)
    reached: defaultdict[Field, set[State]] = defaultdict(set)
    for (_, field), ends in moves.items():
        reached[field] |= ends
    for (_, field), seen in groups.items():
        table, operation = contract.entity(field[0]), seen[0].operation
        column, tried = table.column(field[1]) if table else None, {each.state for each in seen}
        if not table or not column or None in tried or not _depends_on_it(contract, column, seen):
            continue
        # The standard scenarios call a standard operation in the first state.
        wanted = (
            reached[field] | {column.default} if operation.effect == "custom" else reached[field] - {column.default}
        )
        if left := [str(each) for each in column.values if each in wanted - tried]:
            yield operation, _gap(table, column, left)
