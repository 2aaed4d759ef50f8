"""Points out each rule whose tests would pass as well with a lazy one in its place."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import JsonValue

from planroom.spec.base import Finding, warning
from planroom.spec.checks.states import untried_states
from planroom.spec.checks.tests import own_rules
from planroom.spec.checks.untried import untried_parts
from planroom.spec.checks.uses import Gap, Use, is_a_view, uses_in
from planroom.spec.contract import Contract, Endpoint, Entity, Refusal, Step
from planroom.spec.references import LENGTH, marked, parts_of, references_in
from planroom.spec.refusals import is_creating
from planroom.spec.standard_cases.kinds.rules import rival_of
from planroom.spec.standard_cases.rows import unique_groups
from planroom.spec.standard_cases.sources import adds_a_record
from planroom.spec.types import NOTHING, type_of

_ABOUT_THE_CALL_ALONE = ("invalid", "forbidden", "value_error", "type_error")
Sight = Literal["gone", "there", "changed"]


def _removes(operation: Endpoint | None) -> bool:
    return bool(operation and (operation.effect == "delete" or operation.method == "DELETE"))


def _keys(use: Use, step: Step) -> dict[str, JsonValue]:
    names = (each.name for each in use.operation.inputs if each.references)
    return {name: step.arguments[name] for name in names if name in step.arguments}


def _forerunners(contract: Contract, use: Use) -> list[Step]:
    """The earlier successes of its operation, since the last delete."""
    found: list[Step] = []
    for step in (each for each in use.before if not each.error):
        if step.call == use.step.call:
            found.append(step)
        elif _removes(contract.operation(step.call)):
            found.clear()
    return found


def _shared_keys(contract: Contract, use: Use) -> list[set[str]]:
    """For each forerunner, the keys by which both name the same record."""
    own = _keys(use, use.step)
    return [
        {name for name, value in _keys(use, step).items() if own.get(name) == value}
        for step in _forerunners(contract, use)
    ]


def _refuses_every_second(contract: Contract, refused: list[Use], accepted: list[Use]) -> Gap | None:
    operation, table = refused[0].operation, contract.entity(refused[0].operation.entity)
    shared = [_shared_keys(contract, use) for use in refused]
    if not table or not is_creating(contract, operation) or not all(shared):
        return None
    keys = set.intersection(*(max(each, key=len) for each in shared))
    if any(set(group) <= keys for group in unique_groups(table)):
        return None
    if any(keys <= each for use in accepted for each in _shared_keys(contract, use)):
        return None
    same = f" with the same {' and '.join(sorted(keys))}" * bool(keys)
    fix = f"In one test, have {operation.operation} succeed twice{same}, as near as the rule allows."
    fix += f" If there can be only one {table.name}{same}, declare that unique." * bool(keys)
    return f"would also pass if every second {table.name}{same} were refused", fix


def _follows_a_success(contract: Contract, use: Use) -> bool:
    """With nothing between that could be the cause of its refusal, but new records."""
    for step in (each for each in reversed(use.before) if not each.error):
        operation = contract.operation(step.call)
        if operation is use.operation or (operation and operation.changes_data and operation.effect != "create"):
            return operation is use.operation
    return False


def _is_never_raced(contract: Contract, code: str, refused: list[Use], uses: list[Use]) -> Gap | None:
    """A refusal that follows a success of the same operation is a limit, which two calls at once may both get under."""
    operation = refused[0].operation
    if code in _ABOUT_THE_CALL_ALONE or operation.via not in ("http", "command") or not operation.changes_data:
        return None
    if not all(_follows_a_success(contract, use) for use in refused) or any(use.is_raced for use in uses):
        return None
    if any(rival_of(contract, use.before, use.step) for use in refused):  # a standard scenario races those two
        return None
    call = f"{operation.operation}(…)"
    fix = f"Add a test that leaves room for one more, and ends in: assert len(together({call}, {call})) == 1"
    return "would also pass if two calls at once could both get past it", fix


def _gaps_of_a_refusal(contract: Contract, rules: list[Refusal], uses: list[Use]) -> Iterator[Gap | None]:
    code, name = rules[0].code, contract.refusal(rules[0].code).name
    refused = [use for use in uses if use.step.error == code]
    if not refused:  # which is a finding already
        return
    if len(refused) < len(rules):
        yield (
            f"would also pass with only {len(refused)} of the {len(rules)} rules that end in {name}",
            f"Bring each about in a call of its own, under `with raises({name}):`.",
        )
    operation = refused[0].operation
    accepted = [use for use in uses if not use.step.error and use.operation is operation]
    if not accepted:
        fix = f"Have {operation.operation} succeed too, as near to the refused call as the rule allows."
        yield f"would also pass if {operation.operation} refused every call", fix
        return
    own = [use for use in refused if use.operation is operation]
    yield _refuses_every_second(contract, own, accepted)
    yield _is_never_raced(contract, code, own, uses)


def _surely_writes(contract: Contract, operation: Endpoint) -> bool:
    if operation.returns == NOTHING or adds_a_record(contract, operation):
        return bool(operation.method or operation.entity)
    is_a_calculation = operation.method == "POST" and not operation.entity and bool(operation.inputs)
    return bool(operation.method) and not is_a_calculation


def _could_show(contract: Contract, view: Endpoint, write: Endpoint) -> bool:
    table = contract.entity(view.entity)
    if not table or not write.entity or view.effect == "custom":
        return True
    touched = {write.entity, *(each.references for each in write.inputs)} - {None}
    if written := contract.entity(write.entity):
        touched.update(column.references for column in written.columns if column.references)
    return table.id in touched or any(column.references in touched for column in table.columns)


def _sight_of(claim: Step) -> Sight:
    sides = [claim.left, claim.right]
    is_a_count = any(marked(side, LENGTH) for side in sides)
    is_empty = any(side in ([], {}, "") or (is_a_count and side == 0) for side in sides)
    has_an_index = any(isinstance(part, int) for path in references_in(sides) for part in parts_of(path)[1])
    is_gone = claim.test in ("not in", "is false") or (claim.test == "==" and is_empty)
    return "gone" if is_gone and not has_an_index else "there"


def _sights(contract: Contract, use: Use) -> Iterator[Sight]:
    """What the rest of its test shows of the data."""
    later: set[str] = set()  # the names of results that may show it
    refused = {step.call for step in use.before if step.error}
    for step in (each for whole in use.after for each in (*whole.calls, whole)):
        names = {parts_of(path)[0] for path in references_in([step.left, step.right])}
        operation = contract.operation(step.call)
        if step.do == "assert" and names & later:
            yield _sight_of(step)
        elif (step.do == "name" and names & later) or step.do == "together":
            later.add(step.save)
        elif not operation or not _could_show(contract, operation, use.operation):
            continue
        elif step.error:
            yield "gone" if step.error == "not_found" else "changed"
        else:
            if step.call in refused:
                yield "changed"
            if operation.effect in ("read", "update", "delete") and use.operation.entity in (None, operation.entity):
                yield "there"
            if operation.effect != "create":
                later.add(step.save)


def _gaps_of_a_write(contract: Contract, uses: list[Use], views: list[Endpoint]) -> Iterator[Gap]:
    accepted = [use for use in uses if not use.step.error]
    operation, name = uses[0].operation, uses[0].operation.operation
    sights = {sight for use in accepted for sight in _sights(contract, use)}
    if accepted and not sights and _surely_writes(contract, operation):
        shows = (each for each in views if each is not operation and _could_show(contract, each, operation))
        view = min(shows, key=lambda each: each.entity != operation.entity, default=None)
        if view and not any(use.is_raced for use in accepted):
            fix = f"After {name}, read back what it changed, as with {view.operation}, and assert on that."
            yield "would also pass if it saved nothing", fix
    elif "gone" in sights and "there" not in sights:
        fix = f"Also make a record that {name} must leave alone, and assert afterwards that it is still there."
        yield "would also pass if it did away with every record", fix


def _views(contract: Contract) -> list[Endpoint]:
    """A few of each table's, which is enough to name one."""
    counts: Counter[str | None] = Counter()
    found = []
    for each in contract.endpoints:
        is_callable = each.via in ("http", "command") or (each.via == "function" and each.entity)
        if is_callable and is_a_view(each) and type_of(each.returns).name != "stream" and counts[each.entity] < 2:
            counts[each.entity] += 1
            found.append(each)
    return found


def _by_code(rules: Sequence[Refusal]) -> Iterator[list[Refusal]]:
    for code in dict.fromkeys(rule.code for rule in rules):
        yield [rule for rule in rules if rule.code == code]


def _gaps(contract: Contract) -> Iterator[tuple[Endpoint | Entity, str, Gap | None]]:
    by_operation: defaultdict[str, list[Use]] = defaultdict(list)
    by_table: defaultdict[str | None, list[Use]] = defaultdict(list)
    for use in (use for case in contract.tests for use in uses_in(contract, case)):
        by_operation[use.operation.id].append(use)
        by_table[use.operation.entity] += [use] * use.operation.changes_data
    views = _views(contract)
    for operation in contract.endpoints:
        uses, name = by_operation[operation.id], operation.operation
        for rules in _by_code(own_rules(contract, operation)):
            yield from ((operation, name, gap) for gap in _gaps_of_a_refusal(contract, rules, uses))
        if uses and operation.effect == "custom" and operation.changes_data:
            yield from ((operation, name, gap) for gap in _gaps_of_a_write(contract, uses, views))
        yield from ((operation, name, gap) for gap in untried_parts(contract, uses))
    yield from ((operation, operation.operation, gap) for operation, gap in untried_states(contract))
    for table in contract.tables():
        for rules in _by_code(table.rules):
            gaps = _gaps_of_a_refusal(contract, rules, by_table[table.id])
            yield from ((table, table.name, gap) for gap in gaps)


def rules_are_told_apart(contract: Contract) -> Iterator[Finding]:
    """A scenario in words that names the operation or the table stands for what calls cannot show."""
    in_words = {word for case in contract.tests if not case.steps for word in re.findall(r"`([\w.]+)`", case.given)}
    found = {(item.id, gap): (item, name) for item, name, gap in _gaps(contract) if name not in in_words}
    for (_, gap), (item, name) in found.items():
        if gap:
            yield warning("weak-rule", item.id, f"The tests of {name} {gap[0]}.", gap[1], item.line)
