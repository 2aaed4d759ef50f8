"""Ties an operation to its table, and a standard operation's inputs to that table's fields."""

from planroom.spec.classes import column_named
from planroom.spec.contract import ACCOUNT_EFFECTS, USERS, Contract, Endpoint, Entity
from planroom.spec.conventions import DAY, PAGING, PASSWORD, TOKENS, day_column, summary_of
from planroom.spec.scope import Fault
from planroom.spec.types import NOTHING, type_of, type_text

_RESULTS = {"list": "list[{}]", "delete": NOTHING, "logout": NOTHING}


def returned_table(contract: Contract, operation: Endpoint) -> Entity | None:
    kind = type_of(operation.returns).bare
    entity = contract.record((kind.entry if kind.name == "list" else kind).name)
    return entity if entity and entity.kind == "table" else None


def named_tables(contract: Contract, operation: Endpoint) -> list[Entity]:
    return [table for each in operation.inputs if (table := contract.entity(each.references))]


def link(contract: Contract, operation: Endpoint) -> None:
    is_read = operation.is_safe or operation.effect in ("list", "read")
    if operation.binding or operation.effect == "notify":
        return
    operation.changes_data = bool(contract.tables()) and not is_read
    returned, named = returned_table(contract, operation), named_tables(contract, operation)
    entity = contract.entity(operation.entity) or returned or next(iter(named), None)
    if operation.effect in ACCOUNT_EFFECTS:
        entity = contract.users()
    operation.entity = entity.id if entity else None
    if operation.effect != "custom":
        _hold_to_its_table(contract, operation, entity)
    elif operation.order:
        raise Fault(
            operation.line,
            "unknown-option",
            "order is for a standard list.",
            'Say it in the docstring, or add does="list".',
        )


def _hold_to_its_table(contract: Contract, operation: Endpoint, entity: Entity | None) -> None:
    name, effect = operation.operation, operation.effect
    if not entity:
        fix = "Add accounts()." if effect in ACCOUNT_EFFECTS else "Have it return the table, or take its key."
        raise Fault(operation.line, "unknown-entity", f"{name} does {effect}, but on no table.", fix)
    tokens = (each.name for each in contract.entities if each.origin == TOKENS)
    returns = next(tokens, NOTHING) if effect == "login" else _RESULTS.get(effect, "{}").format(entity.name)
    if operation.returns != returns:
        fix = f'Write -> {type_text(type_of(returns))}, or remove does="{effect}".'
        message = f"{name} does {effect}, but returns {type_text(type_of(operation.returns))}."
        raise Fault(operation.line, "unknown-type", message, fix)
    operation.summary = operation.summary or summary_of(effect, entity, operation.order)
    operation.order = [
        "-" * each.startswith("-") + column_named(entity, each.lstrip("-"), operation.line).name
        for each in operation.order
    ]
    _check_inputs(contract, operation, entity)


def _check_inputs(contract: Contract, operation: Endpoint, entity: Entity) -> None:
    name, effect = operation.operation, operation.effect
    subject = operation.subject()
    usual = {
        "list": [*(each.name for each in PAGING), *([DAY] if day_column(entity) else [])],
        "register": [PASSWORD],
        "login": [PASSWORD],
    }.get(effect, [])
    for parameter in operation.inputs:
        column = entity.column(parameter.name)
        if parameter is subject or (parameter.name in usual and not column):
            continue
        is_set = effect in ("create", "update", "register") and parameter.place != "path"
        if not column or (is_set and column.filled_by not in ("input", "default")):
            message = f"{name} takes {parameter.name}, which is no field of {entity.name} that a caller may give."
            raise Fault(operation.line, "unknown-field", message, f"Remove {parameter.name}, or add that field.")
    if lacking := _lacking(contract, operation, entity):
        fix = "Take it as an input, or give the field a default."
        if operation.origin:
            fix = "Give that field a default or the type T | None, or remove its on_create=False."
        raise Fault(operation.line, "missing-argument", f"{name} has no value for {lacking[0]}.", fix)


def _lacking(contract: Contract, operation: Endpoint, entity: Entity) -> list[str]:
    needed = []
    if operation.effect in ("read", "update", "delete") and not operation.subject():
        return [f"the key of its {entity.name}"]
    if operation.effect in ("create", "register"):
        unfilled = (each for each in entity.columns if each.filled_by in ("input", "default"))
        needed = [each.name for each in unfilled if each.required and each.default is None]
    if operation.effect in ("register", "login") and contract.accounts and entity.name == USERS:
        needed += [contract.accounts.login, PASSWORD]
    return [name for name in needed if not operation.input(name)]
