"""What an operation's function takes and gives, and what stands around a custom one."""

import builtins

from planroom.scaffold.python import Names, limits, parts_in
from planroom.spec.access import by_record, is_open
from planroom.spec.contract import Contract, Endpoint, Parameter, RefusalKind
from planroom.spec.types import OPTIONAL, Type, type_of
from planroom.spec.values import field_type

_RECEIVERS = {"method": ["self"], "property": ["self"], "classmethod": ["cls"]}
_FROM_OUTSIDE = ("http", "command")


def knows_any_caller(contract: Contract, operation: Endpoint) -> bool:
    """Anyone may call it, and it is still told who did."""
    if not contract.accounts or operation.access != "public":
        return False
    if operation.effect == "create":
        table = contract.entity(operation.entity)
        return bool(table and table.owner_column())
    return operation.effect == "notify" or (operation.effect == "custom" and operation.via in _FROM_OUTSIDE)


def context_of(contract: Contract, operation: Endpoint) -> list[str]:
    """The arguments that come before an operation's own inputs."""
    if operation.binding or not contract.tables():
        return []
    if operation.effect == "logout":
        return ["db", "token"]
    return ["db", "caller"] if operation.access != "public" or knows_any_caller(contract, operation) else ["db"]


def is_direct(contract: Contract, operation: Endpoint) -> bool:
    """It is called just as the spec writes it."""
    return operation.via not in _FROM_OUTSIDE and not context_of(contract, operation)


def is_checked(contract: Contract, operation: Endpoint) -> bool:
    """A library's arguments are left as they are, unless the spec limits them."""
    if operation.via in _FROM_OUTSIDE or operation.effect != "custom":
        return True
    parts = parts_in(contract, operation.inputs)
    return any(limits(field) or part.name in ("literal", "email", "url") for field, part in parts)


def is_for_roles(contract: Contract, operation: Endpoint) -> bool:
    return not is_open(operation.who) and not by_record(contract, operation.who)


def takes_lock(operation: Endpoint) -> bool:
    """A job may wait on the network, and hashing a password is slow, so neither keeps other writers out."""
    is_slow = operation.via in ("schedule", "event") or operation.effect in ("register", "login", "logout")
    return operation.changes_data and not is_slow


def has_guards(contract: Contract, operation: Endpoint) -> bool:
    """Whether code has work to do before a custom operation. That work then stays out of its stub."""
    names_record = any(each.references for each in operation.inputs)
    return not operation.binding and (takes_lock(operation) or names_record or is_for_roles(contract, operation))


def is_pythons_own(kind: RefusalKind) -> bool:
    return kind.name.endswith("Error") and hasattr(builtins, kind.name)


def pythons_refusals(contract: Contract, operation: Endpoint) -> list[str]:
    """The arguments of `refusing`, for each of Python's own exceptions that it declares."""
    kinds = (contract.refusal(code) for code in dict.fromkeys(each.code for each in operation.errors))
    return [f"{kind.name}, {kind.code!r}, {kind.status}" for kind in kinds if is_pythons_own(kind)]


def may_be_omitted(contract: Contract, operation: Endpoint, parameter: Parameter) -> bool:
    """Leaving it out means something other than None: the column keeps its value, or takes its default."""
    table = contract.entity(operation.entity)
    column = table.column(parameter.name) if table else None
    if not column or parameter.required or parameter.default is not None:
        return False
    return operation.effect == "update" or (operation.effect in ("create", "register") and column.default is not None)


def in_order(operation: Endpoint) -> list[Parameter]:
    if operation.effect == "custom" and operation.via == "function":
        return operation.inputs
    return sorted(operation.inputs, key=lambda parameter: not parameter.required)


def _or_none(kind: Type) -> Type:
    return Type(OPTIONAL, (kind.bare,))


def caller_type(names: Names) -> str:
    users = names.contract.users()
    return names.type(type_of(users.columns[0].type)) if users else ""


def _context(names: Names, operation: Endpoint) -> list[str]:
    caller = caller_type(names) + " | None" * (operation.access == "public")
    types = {"db": "sqlite3.Connection", "caller": caller, "token": "str"}
    return [f"{name}: {types[name]}" for name in context_of(names.contract, operation)]


def _declaration(names: Names, operation: Endpoint, parameter: Parameter, name: str) -> tuple[str, str]:
    """The parameter with its type, and its default."""
    kind, default = field_type(parameter), "" if parameter.required else names.default(parameter)
    if may_be_omitted(names.contract, operation, parameter):
        default = "OMITTED"
    elif default == "None":
        kind = _or_none(kind)
    alias = parameter.wire_name if operation.via in _FROM_OUTSIDE and parameter.wire_name != name else ""
    return f"{name}: {names.annotation(parameter, kind, alias)}", default


def parameters(names: Names, operation: Endpoint) -> str:
    if operation.operation.endswith((".__exit__", ".__aexit__")):
        return "self, kind: Any, error: Any, traceback: Any"
    own, inputs = names.parameters(operation), in_order(operation)
    declared = [*_RECEIVERS.get(operation.binding, ()), *_context(names, operation)]
    for place, parameter in enumerate(inputs):
        if parameter.place == "keyword" and "*" not in declared:
            declared.append("*")
        text, default = _declaration(names, operation, parameter, own[parameter.name])
        precedes_required = any(later.required and later.place != "keyword" for later in inputs[place:])
        declared.append(f"{text} = {default}" if default and not precedes_required else text)
    return ", ".join(declared)


def inner_parameters(names: Names, operation: Endpoint) -> str:
    """Those of a stub that generated code calls, with every argument."""
    own, declared = names.parameters(operation), _context(names, operation)
    for each in in_order(operation):
        may_lack = not each.required and each.default is None
        declared.append(f"{own[each.name]}: {names.type(_or_none(field_type(each)) if may_lack else field_type(each))}")
    return ", ".join(declared)


def returns(names: Names, operation: Endpoint) -> str:
    if operation.effect == "notify":
        return "broadcast.Subscription"
    kind = type_of(operation.returns)
    return ("Async" if kind.name == "stream" and operation.is_async else "") + names.type(kind)
