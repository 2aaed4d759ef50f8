"""What an operation's functions take and give."""

import builtins
from collections.abc import Callable

from planroom.scaffold.python import LIMITED, PLAIN, Names, Spellings, limits, parts_in
from planroom.spec.contract import Contract, Endpoint, Parameter, RefusalKind, Value
from planroom.spec.types import ONLY_IN_A_LIBRARY, OPTIONAL, Type, type_of
from planroom.spec.values import field_type

FROM_OUTSIDE = ("http", "command")
_RECEIVERS = {"method": ["self"], "property": ["self"], "classmethod": ["cls"]}


def knows_any_caller(contract: Contract, operation: Endpoint) -> bool:
    """Anyone may call it, and it is still told who did."""
    if contract.has_outside_tokens:
        return operation.via == "http" and operation.effect == "custom"
    if not contract.accounts or operation.access != "public":
        return False
    if operation.effect == "create":
        table = contract.entity(operation.entity)
        return bool(table and table.owner_column())
    return operation.effect == "notify" or (operation.effect == "custom" and operation.via in FROM_OUTSIDE)


def context_of(contract: Contract, operation: Endpoint) -> list[str]:
    """The arguments that come before an operation's own inputs."""
    if operation.binding:
        return []
    if operation.effect == "logout":
        return ["db", "token"]
    has_caller = operation.access != "public" or knows_any_caller(contract, operation)
    return ["db"] * bool(contract.tables()) + ["caller"] * has_caller


def context_parameters(names: Names, operation: Endpoint, home: str = "") -> list[str]:
    users = names.contract.users()
    caller = (home + names.records[users.name] if users else "str") + " | None" * (operation.access == "public")
    types = {"db": "Database", "caller": caller, "token": "str"}
    return [f"{name}: {types[name]}" for name in context_of(names.contract, operation)]


def is_direct(contract: Contract, operation: Endpoint) -> bool:
    """Its callers call its stub, with nothing in between."""
    return operation.via not in FROM_OUTSIDE and not context_of(contract, operation)


def is_stream(operation: Endpoint) -> bool:
    return type_of(operation.returns).name == "stream"


def travels(contract: Contract, operation: Endpoint) -> bool:
    """Whether its inputs and its result can be written as text."""
    for _, part in parts_in(contract, [*operation.inputs, Value(name="result", type=operation.returns)]):
        record = contract.record(part.name)
        if part.name in ONLY_IN_A_LIBRARY or (record and record.kind == "class"):
            return False
    return not operation.binding


def is_wrapped(contract: Contract, operation: Endpoint) -> bool:
    """Whether generated/operations.py has it."""
    return not is_direct(contract, operation) or travels(contract, operation) or operation.via == "schedule"


def has_limits(contract: Contract, operation: Endpoint) -> bool:
    parts = parts_in(contract, operation.inputs)
    return any(limits(field) or part.limits or part.name in ("literal", "email", "url") for field, part in parts)


def is_pythons_own(kind: RefusalKind) -> bool:
    return kind.name.endswith("Error") and hasattr(builtins, kind.name)


def pythons_refusals(contract: Contract, operation: Endpoint) -> list[str]:
    """The arguments of `refusing`, for each of Python's own exceptions that it declares."""
    kinds = (contract.refusal(code) for code in dict.fromkeys(each.code for each in operation.errors))
    return [f"({kind.name}, {kind.code!r}, {kind.status})" for kind in kinds if is_pythons_own(kind)]


def may_be_omitted(contract: Contract, operation: Endpoint, parameter: Parameter) -> bool:
    """Leaving it out means something other than None: the column keeps its value, or takes its default."""
    table = contract.entity(operation.entity)
    column = table.column(parameter.name) if table else None
    if not column or parameter.required or parameter.default is not None:
        return False
    return operation.effect == "update" or (operation.effect in ("create", "register") and column.default is not None)


def may_be_null_or_absent(field: Value) -> bool:
    """For a fixed API, in which the two differ. Your code then sees OMITTED for one that is absent."""
    is_in_json = getattr(field, "place", "body") in ("body", "content")
    return bool(getattr(field, "nullable", None) and not field.required and field.default is None and is_in_json)


def keeps_omitted(contract: Contract, operation: Endpoint, parameter: Parameter) -> bool:
    return contract.is_fixed and operation.effect == "custom" and may_be_null_or_absent(parameter)


def input_type(contract: Contract, operation: Endpoint, parameter: Parameter) -> Type:
    kind = field_type(parameter)
    is_none = not parameter.required and parameter.default is None
    return Type(OPTIONAL, (kind.bare,)) if is_none and not may_be_omitted(contract, operation, parameter) else kind


def default_of(names: Names, operation: Endpoint, parameter: Parameter, spellings: Spellings, home: str = "") -> str:
    if may_be_omitted(names.contract, operation, parameter) or keeps_omitted(names.contract, operation, parameter):
        return "OMITTED"
    return "" if parameter.required else names.default(parameter, spellings, home)


def _as_written(operation: Endpoint, declare: Callable[[Parameter], tuple[str, str]]) -> list[str]:
    """In the spec's order. From a required input that follows a default, they are given by name."""
    declared, has_default = list[str](), False
    for parameter in operation.inputs:
        text, default = declare(parameter)
        if "*" not in declared and (parameter.place == "keyword" or (has_default and not default)):
            declared.append("*")
        has_default |= bool(default)
        declared.append(f"{text} = {default}" if default else text)
    return declared


def public_parameters(names: Names, operation: Endpoint, spellings: Spellings = PLAIN) -> str:
    """As its callers see them. With LIMITED spellings, each has its limits."""
    if operation.operation.endswith((".__exit__", ".__aexit__")):
        return "self, kind: Any, error: Any, traceback: Any"
    own, has_own_limits = names.parameters(operation), spellings["url"] == LIMITED["url"]

    def declare(parameter: Parameter) -> tuple[str, str]:
        kind = input_type(names.contract, operation, parameter)
        text = names.annotation(parameter, kind, spellings) if has_own_limits else names.type(kind, spellings)
        return f"{own[parameter.name]}: {text}", default_of(names, operation, parameter, spellings)

    return ", ".join([*_RECEIVERS.get(operation.binding, ()), *_as_written(operation, declare)])


def stub_parameters(names: Names, operation: Endpoint) -> str:
    """Those of a stub that generated code calls, with every argument."""
    own, declared = names.parameters(operation), context_parameters(names, operation)
    for each in operation.inputs:
        may_lack = not each.required and each.default is None
        kind = Type(OPTIONAL, (field_type(each).bare,)) if may_lack else field_type(each)
        declared.append(f"{own[each.name]}: {names.type(kind)}")
    return ", ".join(declared)


def returns(names: Names, operation: Endpoint, spellings: Spellings = PLAIN, home: str = "") -> str:
    prefix = "Async" * (is_stream(operation) and operation.is_async)
    return prefix + names.type(type_of(operation.returns), spellings, home)
