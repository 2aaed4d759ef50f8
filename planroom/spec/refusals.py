"""Adds the refusals that an operation's inputs, access and tables imply."""

from collections.abc import Iterator

from planroom.spec.access import by_record, checks_any_token, is_open
from planroom.spec.contract import Accounts, Contract, Endpoint, Entity, Refusal
from planroom.spec.linking import named_tables
from planroom.spec.types import type_of

IMPLIED = "implied"
# A line with one of these codes says in the author's words what would be implied. A declared Invalid or Forbidden is a
# rule beside the checks of types and of `who`, which code makes before the operation begins.
_SAID_ONCE = ("not_found", "conflict", "unauthenticated")


def is_creating(contract: Contract, operation: Endpoint) -> bool:
    """A custom operation that writes, and returns a record that it was not given, has made that record."""
    if operation.effect != "custom":
        return operation.effect in ("create", "register")
    return operation.changes_data and bool(operation.entity) and not operation.subject()


def _unique_names(entity: Entity) -> list[str]:
    alone = [each.name for each in entity.columns if each.unique and each.filled_by != "random"]
    return list(dict.fromkeys([*alone, *(name for names in entity.unique_together for name in names)]))


def _follows_the_conventions(contract: Contract, operation: Endpoint) -> bool:
    """A fixed API lists for itself what a bad input or token gets."""
    return not contract.is_fixed or operation.via != "http"


def _of_access(contract: Contract, operation: Endpoint) -> Iterator[tuple[str, str]]:
    accounts = contract.accounts or Accounts()
    needs_a_good_token = operation.access != "public" or checks_any_token(contract, operation)
    if needs_a_good_token and _follows_the_conventions(contract, operation):
        yield "unauthenticated", "The token is missing, unknown or expired."
    if operation.effect == "login" or operation.operation == accounts.sign_in:
        yield "unauthenticated", "The account is unknown or the password is wrong."
    if operation.operation == accounts.sign_up and (users := contract.users()):
        yield "conflict", f"Another {users.name} has the same {', '.join(_unique_names(users))}."
    if not is_open(operation.who) and not by_record(contract, operation.who):
        yield "forbidden", f"The caller is not {' or '.join(operation.who)}."
    if any(parameter.who for parameter in operation.inputs):
        yield "forbidden", "The record belongs to another user."


def _of_writing(contract: Contract, operation: Endpoint, entity: Entity) -> Iterator[tuple[str, str]]:
    if operation.effect == "delete" or operation.method == "DELETE":
        if blocker := contract.blocker_of(entity):
            yield "conflict", f"A {blocker.name} still points at it."
        return
    unique = _unique_names(entity)
    if not is_creating(contract, operation):
        unique = [name for name in unique if (given := operation.input(name)) and given is not operation.subject()]
    if unique and type_of(operation.returns).name != "list":
        yield "conflict", f"Another {entity.name} has the same {', '.join(unique)}."


def _written(contract: Contract, operation: Endpoint) -> Entity | None:
    is_write = operation.changes_data and operation.effect not in ("login", "logout")
    return contract.entity(operation.entity) if is_write else None


def implied(contract: Contract, operation: Endpoint) -> list[tuple[str, str]]:
    """The code and the cause of each, whatever its docstring declares."""
    written, found = _written(contract, operation), []
    if (operation.inputs and _follows_the_conventions(contract, operation)) or (written and written.checks):
        found.append(("invalid", "An input is missing, has the wrong type or is out of range."))
    found += _of_access(contract, operation)
    found += [("not_found", f"There is no such {table.name}.") for table in named_tables(contract, operation)]
    found += _of_writing(contract, operation, written) if written else []
    return list(dict.fromkeys(found))


def add_implied(contract: Contract, operation: Endpoint) -> None:
    said = {(refusal.code, refusal.when) for refusal in operation.errors}
    covered = {code for code, _ in said if code in _SAID_ONCE}
    for code, when in implied(contract, operation):
        if code not in covered and (code, when) not in said:
            operation.errors.append(Refusal(code=code, when=when, origin=IMPLIED))
    written = _written(contract, operation)
    if written and operation.effect != "delete" and operation.method != "DELETE":
        rules = [rule for rule in written.rules if (rule.code, rule.when) not in said]
        operation.errors += [rule.model_copy(update={"origin": written.id}) for rule in rules]
