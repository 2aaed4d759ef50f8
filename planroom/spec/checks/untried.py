"""The parts of an operation's signature that its tests leave untried: inputs, fields of the result, and exit codes."""

import shlex
from collections import Counter
from collections.abc import Iterator

from pydantic import JsonValue

from planroom.spec.checks.tests import own_rules
from planroom.spec.checks.uses import Gap, Use, is_a_view
from planroom.spec.contract import Contract, Endpoint, Entity, Parameter, Step
from planroom.spec.references import parts_of, references_in, referred
from planroom.spec.standard_cases.sources import adds_a_record
from planroom.spec.types import NUMBERS, type_of

_WHOLE = ""  # stands for a result that is used as a whole
_MOST_NAMES = 8


def _listed(names: list[str], word: str) -> str:
    return f" {word} ".join(filter(None, [", ".join(names[:_MOST_NAMES][:-1]), names[:_MOST_NAMES][-1]]))


def _gives(step: Step, parameter: Parameter) -> bool:
    if step.do != "run":
        return parameter.name in step.arguments
    options = {word.partition("=")[0].replace("_", "-") for word in shlex.split(str(step.arguments["line"]))}
    name = parameter.wire_name.replace("_", "-")
    return bool(options & {f"--{name}", f"--no-{name}"})


def _inputs(contract: Contract, uses: list[Use]) -> Iterator[Gap]:
    """A test cannot make a callable, and a standard scenario gives a new record its optional fields."""
    operation = uses[0].operation
    table = contract.entity(operation.entity) if adds_a_record(contract, operation) else None
    optional = [each for each in operation.inputs if not each.required and type_of(each.type).name != "callable"]
    optional = [each for each in optional if not (table and table.column(each.name))]
    if names := [each.name for each in optional if not any(_gives(use.step, each) for use in uses)]:
        fix = f"Give {_listed(names, 'and')} in a call where that changes the result, and assert on it."
        yield f"would also pass if it ignored {_listed(names, 'or')}", fix


def _refusals_by_size(contract: Contract, uses: list[Use]) -> Iterator[Gap]:
    """Such as a limit that is checked for one more, however many are asked for."""
    operation = uses[0].operation
    codes = {rule.code for rule in own_rules(contract, operation)} - {"forbidden"}
    refused = [use.step for use in uses if use.step.error in codes]
    for each in operation.inputs if refused else ():
        is_a_size = each.type in NUMBERS and not each.references and each.default is not None
        is_tried = any(_gives(use.step, each) for use in uses)  # or that is a finding already
        if is_a_size and is_tried and not any(_gives(step, each) for step in refused):
            fix = f"Give {each.name} in a refused call too. If a rule is about it, let that alone be the cause."
            yield f"would also pass if its rules took no account of {each.name}", fix


def _claims_on(use: Use) -> Iterator[tuple[str, Step]]:
    """Each later step that uses its result, with the field that it uses."""
    for step in use.after if use.step.save else ():
        for path in references_in([step.left, step.right, step.arguments]):
            name, parts = parts_of(path)
            if name == use.step.save:
                yield str(parts[0]) if parts else _WHOLE, step
        if step.save == use.step.save:
            return


def _expected(use: Use) -> Iterator[tuple[str, JsonValue]]:
    for name, step in _claims_on(use):
        if step.test == "==":
            yield name, step.right if referred(step.left) else step.left


def _figures(result: Entity) -> list[str]:
    columns = (each for each in result.public_columns() if not each.references and each.name != "id")
    return [each.name for each in columns if each.type in (*NUMBERS, "bool")]


def _fields(contract: Contract, accepted: list[Use]) -> Iterator[Gap]:
    """A figure that is seen only once could be a constant, or be right only in that case."""
    result = contract.record(type_of(accepted[0].operation.returns).bare.name)
    looks = [seen for use in accepted if (seen := {name for name, _ in _claims_on(use)})]
    if not result or result.kind != "value" or not looks:
        return
    figures = _figures(result)
    enough = len(looks[:2]) if is_a_view(accepted[0].operation) else 1  # a write may always begin with the same
    if names := [name for name in figures if sum(bool(each & {name, _WHOLE}) for each in looks) < enough]:
        fix = f"Wherever a test looks at its {result.name}, assert on {_listed(figures, 'and')}."
        yield f"would also pass if it always gave the same {_listed(names, 'or')}", fix


def _exits(uses: list[Use]) -> Iterator[Gap]:
    seen = [value for use in uses if use.step.do == "run" for name, value in _expected(use) if name == "code"]
    operation = uses[0].operation
    for code in (each.code for each in operation.exits if each.code and each.code not in seen):
        yield f"would also pass if it never exited {code}", f"Bring that about, and assert run(…).code == {code}."


def _sums(contract: Contract, uses: list[Use], accepted: list[Use]) -> Iterator[Gap]:
    """A number that starts at 0 comes out the same whether an input is added to it or put in its place."""
    operation = uses[0].operation
    table, key = contract.record(operation.returns), operation.subject()
    if not table or not key or any(use.step.error == "conflict" for use in uses):  # it may work only once
        return
    sizes = [e for e in operation.inputs if e.type in NUMBERS and not e.references and not table.column(e.name)]
    for column in (each for each in table.public_columns() if each.default == 0 and each.type in NUMBERS):
        seen = [(use.step, value) for use in accepted for name, value in _expected(use) if name == column.name]
        for size in sizes if seen and not any(_is_a_repeat(use, key) for use in accepted) else ():
            if all(value == step.arguments.get(size.name, size.default) for step, value in seen):
                fix = f"Call it twice on one {table.name}, and assert on {column.name}."
                yield f"would also pass whether {size.name} were added to {column.name} or replaced it", fix


def _is_a_repeat(use: Use, key: Parameter) -> bool:
    own = use.step.call, use.step.arguments.get(key.name)
    return any((step.call, step.arguments.get(key.name)) == own and not step.error for step in use.before)


def _writes_before(contract: Contract, use: Use) -> list[Endpoint]:
    steps = (each for whole in use.before for each in whole.calls or [whole] if not each.error)
    called = filter(None, (contract.operation(step.call) for step in steps))
    return [each for each in called if each.changes_data and each is not use.operation]


def _records(contract: Contract, accepted: list[Use]) -> Iterator[Gap]:
    """For a report on records, which is any result but a single record."""
    operation, kind = accepted[0].operation, type_of(accepted[0].operation.returns).bare
    result, writes = contract.record(kind.name), [_writes_before(contract, use) for use in accepted]
    is_a_report = result.kind == "value" if result else kind.name in ("list", "dict", "str", "file", *NUMBERS)
    made = [[each for each in before if each.effect == "create" or adds_a_record(contract, each)] for before in writes]
    if not is_a_view(operation) or not is_a_report or not any(made):
        return
    keys = [each for each in operation.inputs if each.references and each.required]
    if not keys and all(max(Counter(each.id for each in before).values(), default=0) < 2 for before in writes):
        fix = "Call it with three records, made out of order. If its rule gives an order, assert on the whole result."
        yield "would also pass if it took only one record, or took them in any order", fix
    for key in keys if kind.name in NUMBERS or (result and _figures(result)) else ():  # a sum hides whose it is
        table = contract.entity(key.references)
        most = max(sum(each.entity == key.references for each in before) for before in made)
        if table and contract.keys_to(table) and most == 1:
            fix = f"Make a second {table.name}, and assert that what belongs to one does not show for the other."
            yield f"would also pass if it ignored {key.name}", fix


def untried_parts(contract: Contract, uses: list[Use]) -> Iterator[Gap]:
    """`uses` are those of one operation. The standard scenarios try all of a standard one."""
    accepted = [use for use in uses if not use.step.error]
    if accepted and uses[0].operation.effect == "custom":
        yield from _inputs(contract, uses)
        yield from _refusals_by_size(contract, uses)
        yield from _fields(contract, accepted)
        yield from _exits(uses)
        yield from _sums(contract, uses, accepted)
        yield from _records(contract, accepted)
