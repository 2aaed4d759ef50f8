"""The files of the stubs, which are the user's from then on."""

import keyword
import re
from collections.abc import Iterator, Sequence

from planroom.scaffold import signatures
from planroom.scaffold.models import field_lines, offered
from planroom.scaffold.python import (
    LIMITED,
    PLAIN,
    TYPE_IMPORTS,
    Names,
    docstring,
    function,
    indented,
    module,
    parts_in,
    within_class,
)
from planroom.scaffold.stubs import LOGIC, Stub, decisions_for, declared_refusals
from planroom.spec.api import Listed
from planroom.spec.contract import Endpoint, Refusal, Value
from planroom.spec.names import snake
from planroom.spec.printing import entity_text
from planroom.spec.signing import leaves, result_leaves
from planroom.spec.types import FILE, REDIRECT

DECIDED = "Decided ("
_RESULTS = {REDIRECT: "Returns the address to redirect to.", FILE: "Returns a file's Path, or a Download."}
_IN_A_JOB = (
    "Other writers wait from its first write until it ends or calls db.commit(), so commit before anything slow. "
    "Call db.lock() before reading what must still be so when it writes."
)
_IN_A_STREAM = (
    "Yield each entry. To wait for more, call db.wait(seconds), which also ends it when the listener has left."
)
_FOR_A_RECORD = {
    "rule": ("db: Database, ", "before the commit. Queries find that row too, as it now is."),
    "preparation": ("", "and changes its fields in place. Their limits are checked afterwards."),
}


def _refusal_lines(names: Names, refusals: Sequence[Refusal]) -> list[str]:
    return [f"Raises {names.refusal(each.code)}: {each.when}" for each in refusals]


def _way_to(names: Names, listed: Listed) -> str:
    if not listed.status.isdigit():
        return ""
    kinds = (kind for kind in names.contract.refusals if kind.status == int(listed.status))
    return f" ({names.refusals[next(kinds).name]})" if listed.is_refusal else ""


def _of_a_given_api(names: Names, operation: Endpoint) -> Iterator[str]:
    contract = names.contract
    if any(not each.is_refusal and each.status != str(operation.status) for each in operation.listed):
        yield "For another of its successes, call set_response(status=…) before returning."
    fields = [*operation.inputs, *(field for field, _ in parts_in(contract, operation.inputs))]
    if contract.is_fixed and (own := dict.fromkeys(e.name for e in fields if signatures.may_be_null_or_absent(e))):
        yield f"These are OMITTED if they were left out, and None only if null was sent: {', '.join(own)}."
    if contract.accounts and contract.stand_ins:
        taken, given = leaves(contract, operation.inputs), result_leaves(contract, operation)
        if operation.operation == contract.accounts.sign_up:
            yield "accounts.register(db, password, **fields) saves and returns the User, or raises Conflict."
        elif operation.operation == contract.accounts.sign_in:
            given_as = contract.accounts.login
            yield f"accounts.authenticate(db, {given_as}, password) returns the User, or raises Unauthenticated."
        elif contract.accounts.password in taken:
            yield "accounts.set_password(db, user, password) changes a password."
        if contract.accounts.token in given:
            yield "accounts.token_of(db, user) gives their token."


def _rule_of(names: Names, operation: Endpoint) -> list[str | list[str]]:
    lines = _refusal_lines(names, declared_refusals(operation))
    lines += [f"Raises Exit({each.code}, result), in place of returning it: {each.when}" for each in operation.exits]
    lines += [f"Assumed: {each}" for each in operation.assumed]
    lines += [f"The API lists {each.status}{_way_to(names, each)}: {each.when}" for each in operation.listed]
    return [operation.summary or "The spec gives no rule.", lines]


def _advice(names: Names, operation: Endpoint) -> list[str]:
    lines = [_RESULTS.get(operation.returns, "")]
    if names.has_tables and not operation.binding:
        lines += [_IN_A_JOB] * (operation.via == "schedule") + [_IN_A_STREAM] * signatures.is_stream(operation)
    if any(each.who and not each.required for each in operation.inputs):
        lines.append("Where a key is None, nothing has checked whose records it touches. Keep to the caller's.")
    return list(filter(None, [*lines, *_of_a_given_api(names, operation)]))


def _decisions(names: Names, stub: Stub) -> list[str]:
    found = decisions_for(names.plan, [each.operation for each in stub.operations])
    return [f"{DECIDED}{each.id}): {each.question} {each.answer}" for each in found]


def _unwritten(name: str, operation: Endpoint | None = None) -> list[str]:
    is_generator = operation and operation.is_async and signatures.is_stream(operation)
    return [f"raise NotImplementedError({name!r})", "yield" if is_generator else ""]


def _head(names: Names, operation: Endpoint, members: Sequence[str] = ()) -> tuple[str, list[str]]:
    """With its decorators."""
    if not signatures.is_direct(names.contract, operation):
        parameters = signatures.stub_parameters(names, operation)
        return f"{names.function(operation)}({parameters}) -> {signatures.returns(names, operation)}", []
    parameters = signatures.public_parameters(names, operation, within_class(LIMITED, members))
    decorators: list[str] = [operation.binding] if operation.binding not in ("", "method") else []
    decorators += ["checked"] * signatures.has_limits(names.contract, operation)
    returns = signatures.returns(names, operation, within_class(PLAIN, members))
    return f"{names.function(operation)}({parameters}) -> {returns}", decorators


def _operation(names: Names, operation: Endpoint, decisions: list[str], members: Sequence[str] = ()) -> str:
    head, decorators = _head(names, operation, members)
    said = docstring(*_rule_of(names, operation), _advice(names, operation), decisions)
    return function(head, [said, *_unwritten(operation.operation, operation)], *decorators, is_async=operation.is_async)


def _members(names: Names, stub: Stub) -> list[str]:
    entity = names.contract.record(stub.subject)
    return [*(each.name for each in (entity.columns if entity else ())), *map(names.function, stub.operations)]


def _class(names: Names, stub: Stub, decisions: list[str]) -> str:
    entity, members = names.contract.record(stub.subject), _members(names, stub)
    assert entity, "a stub is made for each class"
    is_dataclass = bool(entity.columns) and "__init__" not in members
    body = [docstring(entity.summary or f"A {entity.name}.", decisions)]
    body += field_lines(names, entity, members, is_dataclass=is_dataclass)
    body += [_operation(names, each, [], members) for each in stub.operations]
    return "@dataclass(kw_only=True)\n" * is_dataclass + f"class {stub.name}:\n{indented(body)}\n"


def _helper(names: Names, stub: Stub) -> tuple[str, list[str | list[str]]]:
    """The head and the docstring of a stub that is no operation and no class."""
    refusals = _refusal_lines(names, stub.refusals)
    if stub.kind == "check":
        when = f"Runs before {stub.subject} does its work. An input that was left out is None."
        parameters = signatures.stub_parameters(names, stub.operations[0])
        return f"{stub.name}({parameters}) -> None", [when, stub.operations[0].summary, refusals]
    if stub.kind in _FOR_A_RECORD:
        record, table = snake(stub.subject), names.contract.record(stub.subject)
        record = "record" if keyword.iskeyword(record) or record in ("db", stub.subject) else record
        context, when = _FOR_A_RECORD[stub.kind]
        head = f"{stub.name}({context}{record}: {names.records[stub.subject]}) -> None"
        return head, [f"Runs on each new or changed {stub.subject}, {when}", table.summary if table else "", refusals]
    if stub.kind == "identification":
        how = (
            "Returns the name of whoever has this token, or None if it is not good. Each route gets that as its caller."
        )
        return f"{stub.name}({'db: Database, ' * names.has_tables}token: str) -> str | None", [how]
    if stub.kind == "schedule":
        when = f"{stub.subject} runs every {stub.operations[0].name}. Returns the first such moment after `last`."
        return f"{stub.name}(last: datetime) -> datetime", [when, "Both have a time zone, which is JOBS_TIME_ZONE."]
    lines = [f"When {each.name}: {names.exported(each.operation, names.function(each))}" for each in stub.operations]
    how = (
        "Connects to where these events come from, and calls each one's handler, for as long as the program runs. "
        f"Import the handlers from {names.package}. It runs in a thread of its own, in only one process, "
        "and is started again if it ends."
    )
    return f"{stub.name}() -> None", [how, lines]


def class_imports(stubs: Sequence[Stub], home: str) -> list[str]:
    return [f"from {home}{each.module} import {each.name}" for each in stubs if each.kind == "class"]


def usual_imports(names: Names) -> str:
    return (
        f"{TYPE_IMPORTS}\nfrom ..generated import {', '.join(name for own in offered(names).values() for name in own)}"
    )


def stub_source(names: Names, stub: Stub, stubs: Sequence[Stub]) -> str:
    decisions = _decisions(names, stub)
    if stub.kind == "operation":
        code = _operation(names, stub.operations[0], decisions)
    elif stub.kind == "class":
        code = _class(names, stub, decisions)
    else:
        head, paragraphs = _helper(names, stub)
        code = function(head, [docstring(*paragraphs, decisions), *_unwritten(stub.name)])
    others = [
        each
        for each in stubs
        if each is not stub and each.kind == "class" and re.search(rf"\b{each.name}\b", _signature(names, stub))
    ]
    imports = "\n".join(class_imports(others, "."))
    if imports and stub.kind == "class":  # two classes may name each other
        imports = f"if TYPE_CHECKING:\n{indented([imports])}"
    return module("from __future__ import annotations", usual_imports(names), imports, code)


def _signature(names: Names, stub: Stub) -> str:
    if stub.kind not in ("operation", "class"):
        return _helper(names, stub)[0]
    heads = [f"{'async ' * each.is_async}{_head(names, each)[0]}" for each in stub.operations]
    entity = names.contract.record(stub.subject) if stub.kind == "class" else None
    return "; ".join([*(field_lines(names, entity, []) if entity else ()), *heads])


def signature_of(names: Names, stub: Stub) -> list[str]:
    """Its own, and then the values that it takes or gives."""
    operations = stub.operations if stub.kind in ("operation", "class", "check") else []
    fields = [field for each in operations for field in (*each.inputs, Value(name="result", type=each.returns))]
    records = (names.contract.record(part.name) for _, part in parts_in(names.contract, fields))
    values = {entity_text(names.contract, each) for each in records if each and each.kind == "value"}
    return [_signature(names, stub), *sorted(values)]


def rule_of(names: Names, stub: Stub) -> str:
    if stub.kind not in ("operation", "class"):
        return repr(_helper(names, stub)[1])
    entity = names.contract.record(stub.subject) if stub.kind == "class" else None
    return repr([entity.summary if entity else "", *(_rule_of(names, each) for each in stub.operations)])


def folder_source(names: Names) -> dict[str, str]:
    text = '"""Your own code. Import the records, the values and the refusals from ..generated."""\n'
    return {f"{names.package}/{LOGIC}/__init__.py": text}
