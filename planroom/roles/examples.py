"""Asks for a worked example of a rule. The reply's type comes from the signatures, so the example fits them."""

from collections.abc import Sequence
from functools import partial, reduce
from operator import or_
from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, JsonValue

from planroom.llm import briefing
from planroom.llm.forms import Keyed, Text, Type, choice, form, keyed, some, steered, steered_length
from planroom.llm.replies import Unusable
from planroom.plan import notation
from planroom.plan.checks.scenarios import contradiction, invented_record, step_faults
from planroom.plan.contract import Column, Line, Multiline, Step, Value
from planroom.plan.datatypes import NOTHING, REDIRECT, split_type
from planroom.plan.derive import layout
from planroom.plan.model import Endpoint, Entity, Plan, Rule
from planroom.plan.tidy import relative_path
from planroom.roles import plain_rules
from planroom.roles.arithmetic import compute
from planroom.roles.context import TurnContext
from planroom.roles.packing import SmallQuestion, ask_all

REFUSED, ACCEPTED = "refused", "accepted"
_MOST_ENTRIES, _MOST_FILES, _EXAMPLE_TOKENS = 8, 3, 260
_NUMBERS, _AMOUNTS = ("int", "float"), "dict[str, float]"
_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_SCALARS: dict[str, Type] = {
    "int": int,
    "float": int | float,
    "bool": bool,
    "date": steered(f"^{_DAY}$"),
    "datetime": steered(f"^{_DAY}T[0-9]{{2}}:[0-9]{{2}}:[0-9]{{2}}$"),
}
_ARITHMETIC = Annotated[steered("^[-0-9(][-0-9+*/(). ]*$"), BeforeValidator(str)]  # type: ignore[valid-type]


class SampleFile(BaseModel):
    path: Text
    text: Multiline


def value_type(kind: str, values: Sequence[str] = ()) -> Type:
    container, inner = split_type(kind)
    if container == "dict":
        return dict[str, value_type(inner)]  # type: ignore[misc]
    if container:
        return some(value_type(inner), 0, _MOST_ENTRIES)
    return choice(values) if values else _SCALARS.get(kind, Multiline)


def arguments_type(name: str, inputs: Sequence[Value]) -> type[Keyed]:
    types = {field.name: value_type(field.type, field.values) for field in inputs}
    return keyed(name, {f.name: types[f.name] if f.required else (types[f.name], None) for f in inputs})


def _label_column(entity: Entity) -> Column | None:
    """The column by which a person would tell one record from another."""
    given = [column for column in entity.columns if column.filled_by == "input" and not column.references]
    return next((column for column in given if column.type == "str"), given[0] if given else None)


def _telling_columns(entity: Entity, operation: Endpoint) -> list[Column]:
    """What an example can know of a returned record: the state that the call set, or else which record it is."""
    if not operation.changes_data or split_type(operation.returns)[0]:
        return [column] if (column := _label_column(entity)) else []
    own = [column for column in entity.columns if not column.references and column.type not in ("date", "datetime")]
    states = [column for column in own if column.filled_by == "default"]
    # With nothing to expect, a function that does nothing would pass.
    return states or [c for c in own if c.filled_by == "input" and (c.values or c.type in (*_NUMBERS, "bool"))]


def is_numeric(operation: Endpoint) -> bool:
    return operation.returns in (*_NUMBERS, _AMOUNTS) and not operation.outside_data


def result_type(plan: Plan, operation: Endpoint) -> Type | None:
    """None if an example can only say that the call is accepted. Numbers are asked for as arithmetic."""
    container, inner = split_type(operation.returns)
    if operation.effect != "custom" or inner == NOTHING or operation.outside_data:
        return None
    if record := next((entity for entity in plan.tables() if entity.name == inner), None):
        columns = _telling_columns(record, operation)
        fields = keyed("Record", {column.name: value_type(column.type, column.values) for column in columns})
        if not columns:
            return None
        return some(fields, 0, _MOST_ENTRIES) if container else fields
    if operation.returns in _NUMBERS:
        return _ARITHMETIC
    if operation.returns == _AMOUNTS:
        return dict[str, _ARITHMETIC]  # type: ignore[valid-type]
    return value_type("str" if inner == REDIRECT else operation.returns)


def setup_operations(plan: Plan, operation: Endpoint) -> list[Endpoint]:
    near = {entity.id for entity in briefing.neighbours(plan, operation)}
    if not near:
        return []
    in_order = [each for module in layout.modules(plan) for each in module.operations]  # parents first
    return [
        each for each in in_order if each.entity in near and each.returns and (each.effect == "create" or each.creates)
    ]


def _example_inputs(operation: Endpoint) -> list[Value]:
    """An input with a default is left at it, since a model that sets one then ignores it."""
    is_open = operation.effect in ("custom", "update")
    return [each for each in operation.inputs if each.required or (is_open and each.default is None)]


def _reads_existing_records(plan: Plan, operation: Endpoint) -> bool:
    return bool(
        plan.codebase and operation.effect == "custom" and operation.entity and not setup_operations(plan, operation)
    )


def _setup_type(turn: TurnContext, operation: Endpoint) -> Type | None:
    """A custom operation's example fills every table near it, since a small model would fill only the first."""
    makers, most = setup_operations(turn.plan, operation), turn.profile.setup_calls
    arguments = {each.operation: arguments_type("Arguments", _example_inputs(each)) for each in makers}
    if not makers:
        return None
    if operation.effect != "custom":
        calls = [form("Call", call=choice([name]), arguments=kind) for name, kind in arguments.items()]
        return some(reduce(or_, calls), 0, most), []
    least = 1 if operation.changes_data else 2  # what is computed over records shows nothing with only one
    return keyed("Before", {name: (steered_length(kind, least, most), []) for name, kind in arguments.items()})


def _setup_steps(before: Any) -> list[Step]:
    if isinstance(before, Keyed):
        calls = [(name, arguments) for name, own in before.given().items() for arguments in own]
    else:
        calls = [(each.call, each.arguments.given()) for each in before]
    return [Step(call=name, arguments=arguments, setup=True) for name, arguments in calls]


def _reply_type(turn: TurnContext, rule: Rule, operation: Endpoint) -> type[Any]:
    fields: dict[str, Type] = {}
    if not rule.assumed and not result_type(turn.plan, operation):
        fields["case"] = (Line, "")  # without it, a small model refuses a call that breaks nothing
    if any(parameter.type == "path" for parameter in operation.inputs):
        fields["given"] = (Line, "")  # such as the files' ages, which a step cannot state
        fields["files"] = (some(SampleFile, 1, _MOST_FILES), [])
    if _reads_existing_records(turn.plan, operation):
        fields["given"] = Text
    if setup := _setup_type(turn, operation):
        fields["before"] = setup
    arguments = arguments_type("Arguments", _example_inputs(operation))
    fields["arguments"] = arguments if any(p.required for p in operation.inputs) else (arguments, arguments())
    result = result_type(turn.plan, operation)
    if result and not is_numeric(operation):
        fields["working"] = (Line, "")
    outcomes = [] if result else [ACCEPTED]
    if not rule.assumed:  # an assumed rule says what the operation does, so its example has to succeed
        outcomes.append(REFUSED)
    fields["result"] = reduce(or_, [kind for kind in (outcomes and choice(outcomes), result) if kind])
    return form("Example", **fields)


def _plain(value: Any) -> JsonValue:
    if isinstance(value, Keyed):
        return value.given()
    return [_plain(entry) for entry in value] if isinstance(value, list) else value


def _as_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def result_value(operation: Endpoint, said: Any) -> JsonValue:
    """The result that a model gave in the operation's `result_type`, with its arithmetic computed."""
    try:
        if operation.returns == _AMOUNTS:
            return {name: compute(text) for name, text in said.items()}
        return compute(said) if operation.returns in _NUMBERS else _plain(said)
    except ValueError as error:
        raise Unusable(f"the result is wrong: {error}") from None


def _worked(plan: Plan, rule: Rule, operation: Endpoint, reply: Any) -> Rule:
    before = _setup_steps(getattr(reply, "before", []))
    last = Step(call=operation.operation, arguments=reply.arguments.given())
    files = {relative_path(file.path): file.text for file in getattr(reply, "files", []) if relative_path(file.path)}
    worked = rule.model_copy(
        update={"given": getattr(reply, "given", ""), "files": files, "steps": [*before, last], "working": ""}
    )
    if reply.result == REFUSED and not rule.assumed:
        # Arguments that are bad by themselves need no set-up. Otherwise an earlier call may stand in their way.
        if any(step_faults(plan, rule.model_copy(update={"steps": [last]}))):
            worked.steps = [last]
        last.error = "conflict" if any(step.call == last.call for step in worked.steps[:-1]) else "invalid"
    elif result_type(plan, operation):
        last.result = result_value(operation, reply.result)
        if is_numeric(operation):
            sums = reply.result.values() if operation.returns == _AMOUNTS else [reply.result]
            worked.working = "; ".join(text for text in sums if float(compute(text)) != _as_number(text))
    _point_at_files(worked, operation)
    if len(worked.files) == 1 and any(path in last.arguments.values() for path in worked.files):
        worked.given = ""  # the file's text says it all, and a small model miscounts it
    _check(plan, worked, operation)
    return worked


def _point_at_files(rule: Rule, operation: Endpoint) -> None:
    """A model often names a folder, and lists its files bare. The one path is then the folder that holds them."""
    arguments = rule.steps[-1].arguments
    names = [each.name for each in operation.inputs if each.type == "path" and each.name in arguments]
    for name in names:
        arguments[name] = relative_path(str(arguments[name])) or "."
    folder = str(arguments[names[0]]) if len(names) == 1 else "."
    if folder not in _places(rule) and not PurePosixPath(folder).suffix:
        rule.files = {f"{folder}/{PurePosixPath(path).name}": text for path, text in rule.files.items()}


def _places(rule: Rule) -> set[str]:
    return {str(place) for path in rule.files for place in (path, *PurePosixPath(path).parents)}


def _check(plan: Plan, rule: Rule, operation: Endpoint) -> None:
    last = rule.steps[-1]
    paths = [last.arguments.get(parameter.name) for parameter in operation.inputs if parameter.type == "path"]
    if rule.files and not last.error and not any(path in _places(rule) for path in paths):
        raise Unusable("the path in its arguments is not one of its files, or their folder")
    if last.result == {}:
        raise Unusable("its result is empty, and so shows nothing")
    for _, message in step_faults(plan, rule):
        raise Unusable(message)
    if record := invented_record(plan, rule):
        raise Unusable(f"its result has {notation.literal(record)}, which no call before it created")
    if other := contradiction(plan, rule):
        raise Unusable(f"it makes the same call as this example: {briefing.worked_example(other)}")


def work_out(turn: TurnContext, rules: Sequence[Rule]) -> None:
    """Gives each rule its example. One stays as it was if the model gave none that fits."""
    plan, jobs, worked = turn.plan, [], []
    for rule in rules:
        operation = plan.operation(rule.operation)
        if not operation or not operation.returns:
            continue
        if rule.origin and (steps := plain_rules.count_example(plan, operation)):
            worked.append(rule.model_copy(update={"steps": steps}))
        else:
            jobs.append(_small_question(turn, rule, operation))
    by_id = {rule.id: rule for rule in (*worked, *filter(None, ask_all(turn, jobs)))}
    plan.rules = [by_id.get(rule.id, rule) for rule in plan.rules]


def _small_question(turn: TurnContext, rule: Rule, operation: Endpoint) -> SmallQuestion:
    plan = turn.plan
    functions = [each for each in setup_operations(plan, operation) if each is not operation]
    prompt = turn.prompt(
        "developer/example",
        [briefing.block("Functions:", map(notation.signature, [*functions, operation]))],
        [briefing.starting_values(plan, operation) if operation.effect == "custom" else ""],
        rule=rule,
        summary=operation.summary if operation.effect == "custom" and not rule.assumed else "",
        has_setup=bool(setup_operations(plan, operation)),
        has_records=_reads_existing_records(plan, operation),
        is_custom=operation.effect == "custom" and not operation.outside_data,
        has_files=any(parameter.type == "path" for parameter in operation.inputs),
        is_number=is_numeric(operation),
        has_result=bool(result_type(plan, operation)),
        problem=turn.notes.get(rule.id, ""),
    )
    reply_type, use = _reply_type(turn, rule, operation), partial(_worked, plan, rule, operation)
    return SmallQuestion(f"example of {rule.id}", prompt, reply_type, _EXAMPLE_TOKENS, use, {"needs_thought": True})
