"""The scenarios that follow from an operation's effect, access and inputs. Each yields a title and its script."""

from collections.abc import Callable, Iterator

from pydantic import JsonValue

from planroom.plan.contract import Effect, Parameter, reference
from planroom.plan.conventions import phrase
from planroom.plan.derive.accounts import account_entity, login_column
from planroom.plan.derive.operations import DAY, day_column, event_name, guarded_keys, unique_inputs
from planroom.plan.derive.script import OWNER, STRANGER, UNKNOWN_ID, Arguments, Script, another, breaks_ordering
from planroom.plan.model import Endpoint, Entity, Plan

# The name of a phrase under [test], the values for it, and the steps.
Cases = Iterator[tuple[str, dict[str, str], Script]]


def _register(plan: Plan, operation: Endpoint, users: Entity) -> Cases:
    script = Script(plan)
    arguments = script.registration(operation, OWNER)
    name = login_column(users).name
    script.call(operation, arguments, result={name: arguments[name]})
    script.call(operation, arguments, error="conflict")
    yield "taken", {"entity": users.name, "field": name}, script
    script = Script(plan)
    script.call(operation, arguments | {"password": "short"}, error="invalid")
    yield "range", {"field": "password"}, script


def _login(plan: Plan, operation: Endpoint, users: Entity) -> Cases:
    register = plan.with_effect("register")
    if not register:
        return
    for name, changes, error in (
        ("login", {}, None),
        ("wrong_password", {"password": "wrong-horse-2"}, "unauthenticated"),
    ):
        script = Script(plan)
        script.call(register, script.registration(register, OWNER), setup=True)
        script.call(operation, script.credentials(OWNER) | changes, error=error)
        yield name, {}, script


def _logout(plan: Plan, operation: Endpoint, users: Entity) -> Cases:
    script = Script(plan)
    script.call(operation, {})
    script.call(operation, {}, error="unauthenticated")
    yield "logout", {}, script


def _outside_limits(parameter: Parameter) -> JsonValue:
    if parameter.values:
        return "no-" + "-".join(parameter.values)[:20]
    if parameter.above is not None:
        return int(parameter.above // 1)
    if parameter.minimum is not None:
        return int(parameter.minimum // 1) - 1
    return None if parameter.maximum is None else int(parameter.maximum // 1) + 1


def _create(plan: Plan, operation: Endpoint, entity: Entity) -> Cases:
    script = Script(plan)
    arguments = script.arguments(operation)
    script.call(operation, arguments, result=arguments or None)
    yield "create", {"entity": entity.name}, script
    if required := [parameter.name for parameter in operation.inputs if parameter.required]:
        script = Script(plan)
        arguments = script.arguments(operation)
        del arguments[required[-1]]
        script.call(operation, arguments, error="invalid")
        yield "missing", {"field": required[-1]}, script
    for parameter in operation.inputs:
        if (value := _outside_limits(parameter)) is not None:
            script = Script(plan)
            script.call(operation, script.arguments(operation) | {parameter.name: value}, error="invalid")
            yield "range", {"field": parameter.name}, script
    unique = unique_inputs(operation, entity)
    if unique and set(unique) <= set(required):
        script = Script(plan)
        arguments = script.arguments(operation)
        script.call(operation, arguments, setup=True)
        script.call(operation, arguments, error="conflict")
        yield "taken", {"entity": entity.name, "field": ", ".join(unique)}, script


def _record(script: Script, entity: Entity) -> Arguments:
    return {"id": script.key(Parameter(name="id", type="int", references=entity.id))}


def _list(plan: Plan, operation: Endpoint, entity: Entity) -> Cases:
    script = Script(plan)
    record = _record(script, entity)
    created = script.steps[-1].arguments if script.steps else {}
    filters = {p.name: created[p.name] for p in operation.inputs if p.name in created and entity.column(p.name)}
    if (moment := day_column(entity)) and moment.name in created:
        filters[DAY] = str(created[moment.name]).partition("T")[0]
    script.call(operation, filters, includes=record)
    if operation.access == "owner":
        script.call(operation, {}, STRANGER, excludes=record)
    yield "list", {"entity": entity.name}, script


def _read(plan: Plan, operation: Endpoint, entity: Entity) -> Cases:
    script = Script(plan)
    arguments = script.arguments(operation)
    created = [step.arguments for step in script.steps if step.save][-1:]
    saved = {name: value for fields in created for name, value in fields.items() if entity.column(name)}
    script.call(operation, arguments, result=saved or None)
    yield "read", {"entity": entity.name}, script


def _update(plan: Plan, operation: Endpoint, entity: Entity) -> Cases:
    script = Script(plan)
    key = script.arguments(operation)
    created = script.steps[-1].arguments if script.steps else {}
    for parameter in operation.inputs:
        column = entity.column(parameter.name)
        if not column or parameter.references:
            continue
        old = created.get(column.name, column.default)
        change = {column.name: another(column, column.name if old is None and column.type == "str" else old)}
        if change[column.name] != old and not breaks_ordering(entity, created | change):
            script.call(operation, key | change, result=change)
            if read := plan.with_effect("read", entity):
                script.call(read, script.arguments(read), result=change)
            yield "update", {"field": column.name}, script
            return


def _delete(plan: Plan, operation: Endpoint, entity: Entity) -> Cases:
    script = Script(plan)
    key = script.arguments(operation)
    script.call(operation, key)
    if entity is not account_entity(plan):  # its token goes with it
        again = plan.with_effect("read", entity) or operation
        script.call(again, script.arguments(again), error="not_found")
    yield "delete", {"entity": entity.name}, script


_BY_EFFECT: dict[Effect, Callable[[Plan, Endpoint, Entity], Cases]] = {
    "register": _register,
    "login": _login,
    "logout": _logout,
    "create": _create,
    "list": _list,
    "read": _read,
    "update": _update,
    "delete": _delete,
}


def _notify(plan: Plan, operation: Endpoint) -> Cases:
    create = plan.with_effect("create")
    entity = plan.entity(create.entity) if create else None
    if not create or not entity:
        return
    script = Script(plan)
    is_private = operation.access != "public" and entity.visibility == "owner"
    script.call(operation, {}, setup=True)
    if is_private:
        script.call(operation, {}, STRANGER, setup=True)
    saved = script.call(create, script.arguments(create), setup=True).save
    event = {"event": event_name(entity, "create"), "id": reference(saved)}
    script.call(operation, {}, includes=event)
    if is_private:
        script.call(operation, {}, STRANGER, excludes=event)
    yield "notify", {}, script


def _refused_calls(plan: Plan, operation: Endpoint) -> Cases:
    keys = [parameter for parameter in operation.inputs if parameter.references and parameter.required]
    if keys and (target := plan.entity(keys[0].references)):
        script = Script(plan)
        unknown = UNKNOWN_ID if keys[0].type == "int" else "no-such-key"
        script.call(operation, script.arguments(operation, {keys[0].name: unknown}), error="not_found")
        yield "unknown", {"entity": target.name}, script
    guarded = [parameter for parameter in guarded_keys(plan, operation) if parameter.required]
    if guarded and (target := plan.entity(guarded[0].references)):
        script = Script(plan)
        script.call(operation, script.arguments(operation), STRANGER, error="forbidden")
        yield "stranger", {"entity": target.name}, script
    # One guard serves every route, so the ways in are enough to show it.
    if operation.access != "public" and operation.effect in ("create", "list", "custom", "notify"):
        script = Script(plan)
        script.call(operation, script.arguments(operation), "", error="unauthenticated")
        yield "anonymous", {}, script


def cases_for(plan: Plan, operation: Endpoint) -> Iterator[tuple[str, str, Script]]:
    """Each standard scenario of an operation: a key that lasts, a title, and the script."""
    entity = plan.entity(operation.entity)
    found: list[tuple[str, dict[str, str], Script]] = []
    if operation.effect == "notify":
        found += _notify(plan, operation)
    elif entity and entity.columns and operation.effect in _BY_EFFECT:
        found += _BY_EFFECT[operation.effect](plan, operation, entity)
    if not found and operation.effect != "custom":
        script = Script(plan)
        script.call(operation, script.arguments(operation))
        found.append(("runs", {"operation": operation.operation}, script))
    for name, values, script in (*found, *_refused_calls(plan, operation)):
        key = f"{operation.id} {name} {values['field']}" if name == "range" else f"{operation.id} {name}"
        yield key, f"{operation.operation}: " + phrase(plan, f"test.{name}", **values), script
