"""A rule in words excuses a Conflict, which may really come of a unique text that is compared too widely.

So each call is followed by one that differs only in that text. If that one succeeds, the rule was not the cause.
"""

from dataclasses import replace
from functools import partial

from planroom.spec.contract import Endpoint, Parameter
from planroom.spec.standard_cases.kinds import MOST_INPUTS, Kinds
from planroom.spec.standard_cases.kinds.constraints import first_holder
from planroom.spec.standard_cases.rows import unique_groups
from planroom.spec.standard_cases.samples import CannotTell
from planroom.spec.standard_cases.script import Script
from planroom.spec.standard_cases.sources import Sources
from planroom.spec.standard_cases.steps import Call
from planroom.spec.standard_cases.varying import other_value, varied
from planroom.spec.standard_cases.watching import length


def _claim_no_worse(script: Script, call: Call, text: Parameter) -> None:
    control = call.given({text.name: other_value(script, call, text, call.arguments.get(text.name), 7)})
    if call.actor and not script.may_call(call.operation, call.actor, call.arguments):
        raise CannotTell
    repeated = script.together([call], "repeated")
    script.claim(length(repeated), ">=", length(script.together([control], "fresh")))


def _elsewhere(text: Parameter, other: Parameter, script: Script, operation: Endpoint) -> str:
    call = first_holder(script, operation, [text.name, other.name])
    row = script.make(call).row
    changes = {text.name: row[text.name], other.name: other_value(script, call, other, row[other.name])}
    _claim_no_worse(script, varied(script, call, changes), text)
    return f"No rule refuses the same {text.name} with another {other.name}"


def _left_empty(text: Parameter, script: Script, operation: Endpoint) -> str:
    call = script.prepare(operation)
    call = replace(call, arguments={name: value for name, value in call.arguments.items() if name != text.name})
    script.make(call)
    _claim_no_worse(script, varied(script, call), text)
    return f"No rule refuses a second record with no {text.name}"


def _its_own(text: Parameter, script: Script, operation: Endpoint) -> str:
    maker = script.sources.makers.get(operation.entity)
    if not maker:
        raise CannotTell
    record = script.make(first_holder(script, maker, [text.name]))
    _claim_no_worse(script, script.prepare(operation, record).given({text.name: record.row[text.name]}), text)
    return f"No rule refuses a {record.table.name} its own {text.name}"


def _is_about_something_else(sources: Sources, operation: Endpoint, text: Parameter) -> bool:
    """The tests show the rule's Conflict, and never for a text that an earlier step gave."""
    shown = [each.steps for each in sources.refusals[operation.operation] if each.steps[-1].error == "conflict"]
    for *before, refused in shown:
        value = refused.arguments.get(text.name)
        if value is not None and any(value in step.arguments.values() for step in before):
            return False
    return bool(shown)


def kinds(sources: Sources, operation: Endpoint) -> Kinds:
    table = sources.contract.entity(operation.entity)
    if not table or operation.effect not in ("create", "update") or "conflict" not in sources.rules(operation):
        return
    for group in unique_groups(table)[:MOST_INPUTS]:
        inputs = [each for each in operation.inputs if each.name in group]
        texts = [each for each in inputs if each.type == "str" and not each.values and not each.references]
        for text in (each for each in texts if _is_about_something_else(sources, operation, each)):
            if operation.effect == "update":
                yield f"past_its_rule_to_the_same_{text.name}", partial(_its_own, text)
                continue
            for other in (each for each in inputs if each is not text):
                yield f"past_its_rule_with_another_{other.name}", partial(_elsewhere, text, other)
            if not text.required and text.default is None:
                yield f"past_its_rule_with_no_{text.name}", partial(_left_empty, text)
