"""The Architect's signature and rule for each custom operation."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator, JsonValue

from planroom.errors import ModelError
from planroom.llm import briefing
from planroom.llm.forms import Text, choice, form, some, steered
from planroom.llm.replies import Unusable
from planroom.llm.speaker import OPTIONAL
from planroom.plan.checks.wording import text_fault
from planroom.plan.contract import Parameter
from planroom.plan.conventions import usual_names
from planroom.plan.datatypes import NOTHING, REDIRECT, SCALARS, has_type, is_known
from planroom.plan.derive.accounts import has_accounts
from planroom.plan.derive.operations import TODAY
from planroom.plan.model import Endpoint, Plan
from planroom.plan.names import identifier, record_name
from planroom.roles import data_model, plain_rules, usage
from planroom.roles.context import TurnContext
from planroom.roles.packing import SmallQuestion, ask_all
from planroom.roles.statements import Statement

_MOST_INPUTS, _SIGNATURE_TOKENS, _SOURCE_TOKENS = 6, 160, 40
_THIRD_PARTY = "a third party"
_ADDRESS = re.compile(r"https?://\w")
_INPUT_TYPES = (*SCALARS, "list[str]", "list[int]", "list[float]")
_RESULT_TYPES = (
    *SCALARS[:-1],
    "list[str]",
    "list[int]",
    "list[float]",
    "dict[str, int]",
    "dict[str, float]",
)
_SPELLINGS = {
    "string": "str",
    "text": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "list": "list[str]",
}
_INPUT_PATTERN = (
    "^[a-z][a-z0-9_]{0,30}: ("
    + "|".join(_INPUT_TYPES).replace("[", r"\[").replace("]", r"\]")
    + ")( = [A-Za-z0-9_.-]{1,20})?$"
)
_SENTENCE = r'^[A-Z][a-z]* ([^"\\\n.]|[.][0-9a-z])+[.]$'
_FORMULA = r'^[a-z_]{1,30} = [^"\\\n]+$'  # with no bound, a small model writes the whole formula as its name


def read_input(text: str) -> Parameter:
    """From `name: type` or `name: type = default`."""
    declaration, _, default = text.partition("=")
    name, _, said = declaration.partition(":")
    kind = _SPELLINGS.get(said.strip().lower(), said.strip().lower())
    if not is_known(kind) or kind in (NOTHING, REDIRECT):
        raise ValueError(f"write it as name: type, with one of the types {', '.join(_INPUT_TYPES)}")
    value: JsonValue = {"true": True, "false": False}.get(default.strip().lower())
    if default and kind in ("str", "path") and default.strip() not in ("None", "null"):
        value = default.strip()
    with suppress(ValueError, SyntaxError, TypeError):
        value = ast.literal_eval(default.strip())
    name = identifier(name, "value")
    return Parameter(
        name=name,
        type=kind,
        required=not default and name != TODAY,
        default=value if value is not None and has_type(value, kind) else None,
    )


def _result_types(plan: Plan, operation: Endpoint, statement: Statement) -> list[str]:
    records = [entity.name for entity in briefing.neighbours(plan, operation) if not entity.origin]
    own = plan.entity(operation.entity)
    if own and statement.selects_all and not statement.many:
        return [own.name, f"list[{own.name}]"]
    if own and (operation.changes_data or statement.selects_all):
        records = [own.name]
    if statement.many == "rows" and records:
        return [f"list[{name}]" for name in records]
    if statement.many == "groups":
        return [kind for kind in _RESULT_TYPES if kind.startswith("dict")] + [f"list[{name}]" for name in records]
    results = [*_RESULT_TYPES, *records, *(f"list[{name}]" for name in records)]
    if operation.outside_data:  # records for which the plan has no entity
        results += ["dict[str, str]", "list[dict[str, str]]"]
    if operation.changes_data or not plan.stores_data:
        results.append(NOTHING)
    if plan.interface == "http":
        results.append(REDIRECT)
    return results


def _reply_type(
    turn: TurnContext, results: list[str], most_inputs: int, *, with_formula: bool, has_rule: bool
) -> type[Any]:
    parameter = Annotated[steered(_INPUT_PATTERN), AfterValidator(read_input)]  # type: ignore[valid-type]
    # Made to open with a word, a small model writes a sentence and not code. It ends at the first full stop.
    rule = Text if turn.foreign_language else steered(_SENTENCE)
    # A rule that follows a formula says how, where one written at once says only "calculates it".
    first = {"formula": (steered(_FORMULA), "")} if with_formula else {}
    inputs: Any = (some(parameter, 0, most_inputs), [])
    # A rule of the user's may need an input, which a small model forgets once it has written its sentence.
    fields = {"inputs": inputs, "rule": rule} if has_rule else {"rule": rule, "inputs": inputs}
    return form("Signature", **first, **fields, returns=choice(results))


def _inputs_shown(plan: Plan, operation: Endpoint, statement: Statement) -> list[Parameter] | None:
    """The inputs, if the statement ties each of its values to a column. A small model names others."""
    entity = plan.entity(operation.entity)
    if not entity or statement.inputs != len(statement.matched):
        return None
    columns = [
        data_model.column_for(entity, name) for name in statement.matched if name not in usual_names().owner_columns
    ]
    if not all(columns) or any(column and column.type == "datetime" for column in columns):
        return None
    return [Parameter(name=column.name, type=column.type, values=column.values) for column in columns if column]


def _sharing_its_work(plan: Plan, operation: Endpoint) -> list[str]:
    """Unless it is told of the others, a small model gives each function the whole requirement to do."""
    own = {r.id for r in plan.functional() if r.id in operation.requirements and not r.is_rule}
    custom = [each for each in plan.operations() if each.effect == "custom" and each is not operation]
    return [each.operation for each in custom if own.intersection(each.requirements)]


def _small_question(turn: TurnContext, operation: Endpoint, statement: Statement) -> SmallQuestion:
    plan = turn.plan
    shown = usage.given_inputs(turn, operation) or _inputs_shown(plan, operation, statement)
    most_inputs = _MOST_INPUTS if statement.inputs is None else statement.inputs
    needs = [requirement.text for requirement in plan.requirements if requirement.id in operation.requirements]
    notes = [turn.notes[key] for key in (operation.id, *operation.requirements) if key in turn.notes]
    with_formula = bool(plan.tables()) and not operation.changes_data and not shown
    has_rule = not plan.tables() and any(not r.assumed and r.operation == operation.operation for r in plan.rules)
    prompt = turn.prompt(
        "architect/signature",
        briefing.tables(briefing.neighbours(plan, operation)),
        briefing.samples(plan),
        topic=" ".join(needs),
        name=operation.operation if shown is None else f"{operation.operation}({', '.join(p.name for p in shown)})",
        needs=needs,
        others=_sharing_its_work(plan, operation),
        problem=" ".join(notes),
        stores_data=bool(plan.tables()),
        with_formula=with_formula,
        has_rule=has_rule,
        is_http=plan.interface == "http",
    )

    def finished(signature: Any) -> Any:
        if fault := text_fault(signature.rule):
            raise Unusable(fault[1])
        signature.inputs = signature.inputs if shown is None else shown
        # A test cannot set the clock, so a result that depends on the date takes it as an input.
        uses_date = TODAY in re.findall(r"[a-z]+", getattr(signature, "formula", "").partition("=")[2])
        if uses_date and all(parameter.type != "date" for parameter in signature.inputs):
            signature.inputs = [*signature.inputs, Parameter(name=TODAY, type="date", required=False)]
        return signature

    results = _result_types(plan, operation, statement)
    most_inputs = most_inputs if shown is None else 0
    reply_type = _reply_type(turn, results, most_inputs, with_formula=with_formula, has_rule=has_rule)
    label = f"signature of {operation.operation}"
    return SmallQuestion(label, prompt, reply_type, _SIGNATURE_TOKENS, finished, {"needs_thought": True})


def add_missing(turn: TurnContext, statements: Mapping[str, Statement]) -> None:
    plan = turn.plan
    custom = [each for each in plan.operations() if each.effect == "custom" and each.requirements]
    custom = [each for each in custom if each.id not in turn.left_open]
    for operation in custom:
        was_faulted = not turn.notes.keys().isdisjoint(operation.requirements)
        if not operation.returns and not was_faulted and operation.operation in statements:
            plain_rules.settle(turn, operation, statements[operation.operation])
    waiting = [each for each in custom if not each.returns]
    tableless = [each for each in waiting if not each.entity]
    outside_data = _outside_data(turn) if tableless else ""
    for operation in tableless:
        operation.outside_data = outside_data
    signatures = ask_all(
        turn, [_small_question(turn, each, statements.get(each.operation, Statement())) for each in waiting]
    )
    for operation, signature in zip(waiting, signatures, strict=True):
        if not signature:
            continue
        operation.summary, operation.returns = signature.rule, signature.returns
        operation.inputs = _inputs(plan, operation, signature.inputs)
        operation.outputs, operation.how = [], ""
        own = [rule for rule in plan.rules if rule.operation == operation.operation]
        plan.drop({rule.id for rule in own if rule.edge_case})
        for rule in own:
            rule.steps = []
        rules = {requirement.id for requirement in plan.requirements if requirement.is_rule}
        if served := [key for key in operation.requirements if key not in rules]:
            plain_rules.assumed_rule(plan, operation, served)


def _outside_data(turn: TurnContext) -> str:
    """What the product reads from a third party. Asked for an example of that, a model makes one up.

    A small model also sees third parties where there are none, so the brief must give a web address too.
    """
    if not any(_ADDRESS.search(ask.text) for ask in turn.plan.asks):
        return ""
    prompt = turn.prompt("architect/source", with_idea=False, idea=briefing.gist(turn.plan, turn.profile.idea_tokens))
    reply_type = form("Source", data=Text, owner=choice(["the user", _THIRD_PARTY]))
    with suppress(ModelError):
        said = turn.form("source of the data", prompt, reply_type, _SOURCE_TOKENS, **OPTIONAL)
        return str(said.data) if said.owner == _THIRD_PARTY else ""
    return ""


def _inputs(plan: Plan, operation: Endpoint, proposed: list[Parameter]) -> list[Parameter]:
    entity = plan.entity(operation.entity)
    found = {}
    for parameter in proposed:
        if entity and parameter.name == "id":
            parameter.name = f"{record_name(entity.table)}_id"
        # The caller comes from the token. As an input, it would let one user act as another.
        if not (has_accounts(plan) and parameter.name in usual_names().owner_columns):
            found[parameter.name] = parameter
    return list(found.values())
