"""The standard operations still hold for a record that an operation of one's own has changed."""

from functools import partial

from planroom.spec.contract import Column, Endpoint
from planroom.spec.standard_cases.kinds import MOST_INPUTS, Kinds
from planroom.spec.standard_cases.kinds.deleting import doomed_with
from planroom.spec.standard_cases.rows import Arguments
from planroom.spec.standard_cases.samples import CannotTell
from planroom.spec.standard_cases.script import Script
from planroom.spec.standard_cases.sources import Sources, names_used
from planroom.spec.standard_cases.steps import Call, Record, shown_columns
from planroom.spec.standard_cases.varying import some_change
from planroom.spec.standard_cases.watching import length, listing, part, reading

_MOVED_AWAY = ("forbidden", "not_found")  # to another user, or under another parent


def _example(script: Script, operation: Endpoint) -> Call:
    return script.borrow(script.sources.examples[operation.operation].steps)


def _lone_example(script: Script, operation: Endpoint) -> Call:
    """Without the other records of its table that the test only makes, since they would be in the way too."""
    steps, maker = script.sources.examples[operation.operation].steps, script.sources.makers.get(operation.entity)
    used = set[str]().union(*map(names_used, steps))
    kept = [
        step for step in steps[:-1] if not maker or step.call != maker.operation or (step.save and step.save in used)
    ]
    loan = script.loan(is_altered=kept != steps[:-1])
    loan.take(kept)
    return loan.call(steps[-1])


def _changed(script: Script, call: Call) -> tuple[Record, Arguments]:
    """Its record, with the fields as they are then."""
    record, now = script.subject_of(call), script.send(call, "result", setup=True)
    record.grow_stale()
    if script.contract.with_effect("read", record.table):  # the result may be another record, such as a copy
        now = script.send(reading(script, record).excusing(*_MOVED_AWAY), "found", setup=True)
    kept = (each.name for each in shown_columns(record.table) if each.filled_by != "updated")
    return record, {name: part(now, f".{name}") for name in kept}


def _updated(update: Endpoint, script: Script, operation: Endpoint) -> str:
    record, fields = _changed(script, _example(script, operation))
    call = some_change(script, record, script.prepare(update, record)).excusing(*_MOVED_AWAY, "conflict")
    given = {name: value for name, value in call.arguments.items() if name in fields}
    script.claim(script.send(call, "changed"), "==", fields | given)
    return f"A later {update.operation} keeps what it did"


def _listed(script: Script, operation: Endpoint) -> str:
    record, fields = _changed(script, _example(script, operation))
    view = listing(script, record)
    if view.arguments or (view.actor and not script.admits(view.operation.who, view.actor, None)):
        read = reading(script, record)  # which has shown that it is still there for this caller
        is_alike = set(read.operation.who) == set(view.operation.who) and read.actor is view.actor
        if not is_alike or not view.arguments.keys() <= read.arguments.keys():
            raise CannotTell
    script.claim(dict(fields), "in", script.send(view, "listed"))
    states = [each for each in shown_columns(record.table) if each.required and (each.values or each.type == "bool")]
    filters: Arguments = {each.name: fields[each.name] for each in states if view.operation.input(each.name)}
    if filters:
        script.claim({"id": fields["id"]}, "in", script.send(view.given(filters), "listed"))
    return f"The {record.table.name} is still listed, as it now is"


def _in_the_way(key: Column, delete: Endpoint, script: Script, operation: Endpoint) -> str:
    """The delete may succeed only if the record points elsewhere by then."""
    record, fields = _changed(script, _lone_example(script, operation))
    parent = script.named_by(record.row.get(key.name))
    if not parent or record in doomed_with(script, parent):
        raise CannotTell
    deleted = script.together([script.prepare(delete, parent)], "deleted")
    script.claim([fields[key.name], length(deleted)], "!=", [parent.part(), 1])
    return f"The {record.table.name} still stands in the way of {delete.operation}"


def kinds(sources: Sources, operation: Endpoint) -> Kinds:
    contract, name = sources.contract, operation.operation
    table = contract.entity(operation.entity)
    if operation.effect != "custom" or "updated" not in sources.changes[name] or name not in sources.examples:
        return
    if not table or table is contract.users() or operation.returns != table.name or operation.method == "DELETE":
        return
    if update := contract.with_effect("update", table):
        yield "and_then_update", partial(_updated, update)
    yield "and_then_list", _listed
    for key in shown_columns(table)[:MOST_INPUTS]:
        parent = contract.entity(key.references) if key.required and key.on_delete == "refuse" else None
        if parent and parent is not contract.users() and (delete := contract.with_effect("delete", parent)):
            yield f"and_then_{delete.operation}", partial(_in_the_way, key, delete)
