"""A delete removes its own record, and does to those that point at it what `on_delete` says."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from planroom.spec.contract import Column, Endpoint, Entity
from planroom.spec.names import snake
from planroom.spec.standard_cases.kinds import MOST_INPUTS, Kinds
from planroom.spec.standard_cases.samples import CannotTell
from planroom.spec.standard_cases.script import Script
from planroom.spec.standard_cases.sources import Sources
from planroom.spec.standard_cases.steps import Call, Record
from planroom.spec.standard_cases.varying import change, differing, sibling, updating_call, varied
from planroom.spec.standard_cases.watching import claim_gone, claim_kept, length, unchanged, views_of


def _pointing_at(script: Script, parents: list[Record]) -> Iterator[tuple[Record, Column]]:
    for record in script.records:
        for column in record.table.columns:
            if column.references and script.named_by(record.row.get(column.name)) in parents:
                yield record, column


def doomed_with(script: Script, record: Record) -> list[Record]:
    """It, and the records that go with it."""
    found = [record]
    for parent in found:
        children = [child for child, key in _pointing_at(script, [parent]) if key.on_delete == "cascade"]
        found += [child for child in children if child not in found]
    return found


def deleting_call(script: Script, operation: Endpoint, record: Record | None = None) -> tuple[Call, Record]:
    """One that nothing is known to stand in the way of."""
    call = script.prepare(operation, record)
    record = script.subject_of(call)
    if any(key.on_delete == "refuse" for _, key in _pointing_at(script, doomed_with(script, record))):
        raise CannotTell
    called = filter(None, (script.contract.operation(step.call) for step in script.steps))
    if script.contract.blocker_of(record.table) and any(each.effect == "custom" for each in called):
        call = call.excusing("conflict")  # that may have made records which point at it
    return call, record


def _lasting(script: Script, views: list[Call], doomed: list[Record], own: Record | None = None) -> list[Call]:
    """Those whose caller and parents are still there afterwards."""
    gone = [each for each in doomed if each is not own]
    views = [view for view in views if view.actor not in doomed]
    return [view for view in views if not any(script.named_by(value) in gone for value in view.arguments.values())]


def _delete(script: Script, operation: Endpoint) -> str:
    call, record = deleting_call(script, operation)
    views = _lasting(script, views_of(script, record), [record], record)
    claim_kept(script, views, {"id": record.part()})  # so that a cache has it
    script.send(call)
    claim_gone(script, views, record)
    script.send(call, error="unauthenticated" if call.actor is record else "not_found")
    return f"A deleted {record.table.name} is gone"


def _delete_of_one(script: Script, operation: Endpoint) -> str:
    first = script.record(script.table_of(operation))
    record = sibling(script, first)
    others = [first, sibling(script, first), *filter(None, map(script.named_by, record.row.values()))]
    call, _ = deleting_call(script, operation, record)
    kept = [(other, _lasting(script, views_of(script, other), [record])[:1]) for other in others if other is not record]
    if not any(views for _, views in kept):
        raise CannotTell
    script.send(call)
    for other, views in kept:
        claim_kept(script, views, other.fields())
    return f"No other {record.table.name} is deleted"


def _creating_afterwards(script: Script, operation: Endpoint) -> str:
    """An ID that is made by counting the records would be one that is in use."""
    first = script.record(script.table_of(operation))
    if not first.call or first.call.operation.effect != "create":
        raise CannotTell
    second = sibling(script, first)
    script.send(deleting_call(script, operation, first)[0])
    third = sibling(script, second)
    script.claim(third.part(), "!=", second.part())
    claim_kept(script, views_of(script, second)[:1], second.fields())
    return f"The next new {first.table.name} takes no other's place"


def child_and_parent(script: Script, table: Entity, key: Column) -> tuple[Record, Record]:
    call = script.making_call(table)
    parameter, update = call.operation.input(key.name), script.contract.with_effect("update", table)
    if parameter and call.arguments.get(key.name) is None:
        call = varied(script, call, {key.name: script.new_key(call, parameter)})
    child = script.make(call)
    if child.row.get(key.name) is None and update and (parameter := update.input(key.name)):
        base = script.prepare(update, child)
        change(script, child, updating_call(script, child, {key.name: script.new_key(base, parameter)}, base))
    parent = script.named_by(child.row.get(key.name))
    if not parent:
        raise CannotTell
    return child, parent


def _refused(table: Entity, key: Column, script: Script, operation: Endpoint) -> str:
    child, parent = child_and_parent(script, table, key)
    call, freeing = script.prepare(operation, parent), script.contract.with_effect("delete", table)
    if child in doomed_with(script, parent):
        raise CannotTell
    with unchanged(script, [*views_of(script, parent)[:1], *views_of(script, child)[:1]]):
        script.send(call, error="conflict")
    with suppress(CannotTell):
        if freeing:
            script.send(deleting_call(script, freeing, child)[0], setup=True)
            script.records.remove(child)
            script.send(deleting_call(script, operation, parent)[0])
    return f"It is refused while a {table.name}'s {key.name} points at it"


def _refused_only_there(table: Entity, key: Column, script: Script, operation: Endpoint) -> str:
    """The spare one is made first, so on empty data it has the ID that the child has in its own table."""
    spare = script.make(script.making_call(script.table_of(operation)))
    child, parent = child_and_parent(script, table, key)
    if child in doomed_with(script, parent):
        raise CannotTell
    script.send(script.prepare(operation, parent), error="conflict")
    script.send(deleting_call(script, operation, spare)[0])
    return f"A {table.name} stands in the way of its own {parent.table.name} only"


def _refused_whole(table: Entity, key: Column, script: Script, operation: Endpoint) -> str:
    """`key` refuses the delete, so the parent's other keys must not have been followed either."""
    child, parent = child_and_parent(script, table, key)
    views: list[Call] = []
    for other, other_key in script.contract.keys_to(parent.table)[:MOST_INPUTS]:
        maker = script.sources.makers.get(other.id)
        if other_key.on_delete != "refuse" and maker and maker.effect == "create" and maker.input(other_key.name):
            with suppress(CannotTell):
                call = varied(script, script.making_call(other), {other_key.name: child.row[key.name]})
                if not call.actor or script.may_call(maker, call.actor, call.arguments):
                    views += views_of(script, script.make(call))[:1]
    if not views or child in doomed_with(script, parent):
        raise CannotTell
    call = script.prepare(operation, parent)
    with unchanged(script, views):
        script.send(call, error="conflict")
    return f"When a {table.name} stands in its way, the other records that point at it stay as they are"


def _followed(table: Entity, key: Column, script: Script, operation: Endpoint) -> str:
    child, parent = child_and_parent(script, table, key)
    children, bystanders = [child], []
    with suppress(CannotTell):
        children.append(sibling(script, child, {key.name: child.row[key.name]} if _takes(child, key) else None))
    with suppress(CannotTell):
        bystanders.append(differing(script, child, key))
    children = [each for each in children if each.row.get(key.name) == child.row[key.name]]
    call, doomed = deleting_call(script, operation, parent)[0], doomed_with(script, parent)
    views = {each: views_of(script, each) for each in (*children, *bystanders)}
    script.send(call)
    start = len(script.steps)
    for each in children:
        if each in doomed:
            _claim_cascaded(script, views[each], doomed, each)
        else:
            each.row[key.name] = None
            claim_kept(script, _lasting(script, views_of(script, each), doomed), each.fields() | {key.name: None})
    for each in (each for each in bystanders if each not in doomed):
        claim_kept(script, _lasting(script, views[each], doomed)[:1], each.fields() | {key.name: each.row[key.name]})
    if len(script.steps) == start:
        raise CannotTell
    outcome = "is deleted too" if key.on_delete == "cascade" else "loses that key"
    return f"Each {table.name} whose {key.name} points at it {outcome}"


def _takes(record: Record, key: Column) -> bool:
    return bool(record.call and record.call.operation.input(key.name))


def _claim_cascaded(script: Script, views: list[Call], doomed: list[Record], record: Record) -> None:
    lasting = _lasting(script, views, doomed, record)
    claim_gone(script, lasting, record)
    for view in (each for each in views if not lasting and each.operation.effect == "read"):
        with suppress(CannotTell):
            reader = _other_reader(script, view, doomed) if view.actor in doomed else view.actor
            # Its path may be gone too, so any refusal will do.
            script.claim(length(script.together([view.by(reader)], "found")), "==", 0)


def _other_reader(script: Script, view: Call, doomed: list[Record]) -> Record:
    return script.someone(lambda user: user not in doomed and script.may_call(view.operation, user, view.arguments))


def _followed_further(table: Entity, key: Column, script: Script, operation: Endpoint) -> str:
    """`key` points at a table whose records go with the deleted one."""
    grandchild, child = child_and_parent(script, table, key)
    parents = [each for each in script.records if each.table.id == operation.entity and each is not child]
    parent = next((each for each in parents if child in doomed_with(script, each)), None)
    if not parent:
        raise CannotTell
    views, doomed = views_of(script, grandchild), doomed_with(script, parent)
    if key.on_delete == "refuse" and grandchild not in doomed:
        with unchanged(script, [*views_of(script, parent)[:1], *views_of(script, child)[:1]]):
            script.send(script.prepare(operation, parent), error="conflict")
        return f"It is refused while a {table.name} points at one of its {child.table.name} records"
    script.send(deleting_call(script, operation, parent)[0])
    if grandchild not in doomed or not views:
        raise CannotTell
    _claim_cascaded(script, views, doomed, grandchild)
    return f"Each {table.name} of its {child.table.name} records is deleted too"


def kinds(sources: Sources, operation: Endpoint) -> Kinds:
    own = sources.contract.entity(operation.entity)
    if operation.effect != "delete" or not own:
        return
    yield from (("removes_it", _delete), ("leaves_others_alone", _delete_of_one))
    yield "and_create_another", _creating_afterwards
    for table, key in sources.contract.keys_to(own)[:MOST_INPUTS]:
        name = f"with_a_{snake(table.name)}_by_{key.name}"
        yield name, partial(_refused if key.on_delete == "refuse" else _followed, table, key)
        if key.on_delete == "refuse":
            yield f"{name}_changes_nothing", partial(_refused_whole, table, key)
            yield f"{name}_elsewhere", partial(_refused_only_there, table, key)
        for further, far_key in sources.contract.keys_to(table)[:3] if key.on_delete == "cascade" else ():
            yield f"{name}_and_its_{snake(further.name)}", partial(_followed_further, further, far_key)
