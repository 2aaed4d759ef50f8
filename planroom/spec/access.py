"""Works out whom an operation lets in, and which of the records that it names must be the caller's."""

from planroom.spec.contract import ANYONE, OWNER, RECORD_EFFECTS, USER, Contract, Endpoint, Entity
from planroom.spec.linking import named_tables
from planroom.spec.scope import Fault
from planroom.text import did_you_mean

_OF_ITS_OWN_TABLE = ("create", "list")


def roles_of(contract: Contract) -> list[str]:
    return contract.accounts.roles if contract.accounts else []


def by_record(contract: Contract, who: list[str]) -> list[str]:
    """The entries that depend on a record: "owner", and the names of fields."""
    return [each for each in who if each not in (ANYONE, USER, *roles_of(contract))]


def is_open(who: list[str]) -> bool:
    """Whether every user who has logged in may call."""
    return ANYONE in who or USER in who


def checks_any_token(contract: Contract, operation: Endpoint) -> bool:
    """It needs no token, and refuses a bad one."""
    return bool(contract.api) and ANYONE in operation.who and USER in operation.who


def _holds_user(contract: Contract, table: Entity, who: str) -> bool:
    column, users = table.column_for(who), contract.users()
    return bool(column and users and (who == OWNER or column.references == users.id))


def settle_who(contract: Contract, operation: Endpoint) -> None:
    name = operation.operation
    is_stated = bool(operation.who) and all(operation.watches.values())
    operation.who = operation.who or [USER if operation.effect == "logout" else ANYONE]
    operation.watches = {key: who or [ANYONE] for key, who in operation.watches.items()}
    operation.access = "public" if ANYONE in operation.who else "owner" if operation.who == [OWNER] else "user"
    if contract.has_outside_tokens and operation.via == "http":
        if others := [each for each in operation.who if each not in (ANYONE, USER)]:
            message = f'There are no accounts, so nothing says who is "{others[0]}".'
            raise Fault(operation.line, "unknown-role", message, 'Write who="user", and say the rest in its rule.')
    elif not contract.accounts:
        if operation.who != [ANYONE]:
            message = f"{operation.declaration} is only for some users, and there is no way to log in."
            raise Fault(operation.line, "no-login", message, "Add accounts(), or remove who.")
        return
    if not is_stated and operation.via == "http" and operation.effect not in ("register", "login", "logout"):
        fix = f'Add who="user" to its options. It may be any of {_choices(contract)}.'
        raise Fault(operation.line, "no-who", f"Nothing says who may call {operation.declaration}.", fix)
    if operation.effect in ("register", "login") and operation.access != "public":
        raise Fault(operation.line, "no-login", f"{name} itself needs a login.", 'Write who="anyone".')
    for key, who in operation.watches.items():
        _require_holders(contract, operation, who, [each for each in [contract.entity(key)] if each])
    if not operation.watches:
        own = contract.entity(operation.entity) if operation.effect in RECORD_EFFECTS else None
        _require_holders(contract, operation, operation.who, [own] if own else named_tables(contract, operation))


def _choices(contract: Contract) -> str:
    return ", ".join(f'"{each}"' for each in dict.fromkeys([ANYONE, USER, OWNER, *roles_of(contract)]))


def _require_holders(contract: Contract, operation: Endpoint, who: list[str], tables: list[Entity]) -> None:
    for entry in by_record(contract, who):
        if any(_holds_user(contract, table, entry) for table in tables):
            continue
        if entry != OWNER:
            message = f'"{entry}" is neither a role nor a field that holds a user.'
            fix = f"Use one of {_choices(contract)}, or a list of them, or add it to accounts(roles=[…])."
            raise Fault(operation.line, "unknown-role", message, fix + did_you_mean(entry, roles_of(contract)))
        if tables:
            fix = f'Give {tables[0].name} the field owner: User = Field(filled="caller"), or change who.'
            if holder := next(
                (each for each in tables[0].columns if _holds_user(contract, tables[0], each.name)), None
            ):
                stem = holder.name.removesuffix("_id")
                fix = f'Write who="{stem}", or give {tables[0].name}.{stem} the option Field(filled="caller").'
            raise Fault(operation.line, "no-owner", f"{tables[0].name} records have no owner.", fix)
        message = f"{operation.operation} is for the owner, but no input names a record."
        raise Fault(operation.line, "no-owner", message, 'Write who="user", or take the key of the record.')


def readers(contract: Contract) -> dict[str | None, list[str]]:
    """By table, who may see a record through the standard operations, where that depends on the record."""
    found: dict[str | None, list[str]] = {}
    for operation in contract.endpoints:
        if operation.effect in ("list", "read"):
            found[operation.entity] = list(dict.fromkeys([*found.get(operation.entity, []), *operation.who]))
    users = contract.users()
    private = {key: who for key, who in found.items() if by_record(contract, who) and not is_open(who)}
    return {key: who for key, who in private.items() if not users or key != users.id}


def guard_keys(contract: Contract, operation: Endpoint, private: dict[str | None, list[str]]) -> None:
    """Nobody may hang a record on, or filter by, one that they may not see."""
    entries = [] if is_open(operation.who) else by_record(contract, operation.who)
    judged = None
    if entries and operation.effect not in _OF_ITS_OWN_TABLE:
        keys = [each for each in (operation.subject(), *operation.inputs) if each and each.references]
        tables = ((key, contract.entity(key.references)) for key in keys)
        judged = next((key for key, table in tables if table and any(map(table.column_for, entries))), None)
    # A custom operation that is open to every user, or to a role, has said all that there is to say.
    guards_others = operation.access != "public" and (bool(entries) or operation.effect in RECORD_EFFECTS)
    given_roles = [each for each in operation.who if each in roles_of(contract) and each != USER]
    for parameter in operation.inputs:
        if parameter is judged:
            parameter.who = list(operation.who)
        elif guards_others and parameter.references in private and parameter is not operation.subject():
            parameter.who = list(dict.fromkeys([*private[parameter.references], *given_roles]))
