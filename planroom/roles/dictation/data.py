"""Accounts and tables."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from planroom.llm.forms import Text, choice, either, form, some
from planroom.llm.speaker import OPTIONAL
from planroom.plan.names import class_name, identifier
from planroom.roles.context import TurnContext
from planroom.roles.dictation.common import CHOICE_TOKENS, CREATED, PLAIN_TYPES, annotated, name_of, quoted, tables
from planroom.spec.contract import USERS
from planroom.spec.names import plural

_MOST_ROLES, _MOST_TABLES, _MOST_FIELDS, _MOST_UNIQUE = 3, 5, 7, 2
_TABLE_TOKENS = 180
_PROGRAM, _NONE = "the program", "none"


def write_accounts(turn: TurnContext) -> None:
    """From the idea alone. After a decision about rights, a small model invents an admin."""
    reply, prompt = form("People", people=some(Text, 0, _MOST_ROLES)), turn.prompt("dictation/people", turn.idea)
    said = turn.form("people", prompt, reply, CHOICE_TOKENS, **OPTIONAL)
    if roles := list(dict.fromkeys(name_of(role, place, "role") for place, role in enumerate(said.people, 1))):
        turn.plan.declare(f"accounts(roles={quoted(roles)})" if len(roles) > 1 else "accounts()")


def write_tables(turn: TurnContext, wishes: Sequence[str]) -> None:
    """Adds what the spec lacks, so it also serves a plan that has gained a feature.

    Asked for every table at once, a small model forgets some and invents others. So that list is only a draft, which
    gives the names and their order, and each feature is then asked for the table that it fills.
    """
    kept, draft, filled = tables(turn.plan), list[str](), list[str]()
    if not kept:
        reply = form("Data", needs_a_database=bool, tables=some(Text, 0, _MOST_TABLES))
        said = turn.form("data", turn.prompt("dictation/data", turn.idea), reply, CHOICE_TOKENS, **OPTIONAL)
        if not said.needs_a_database:
            return
        draft = _new_names(turn, said.tables)
    for wish in wishes:
        prompt = turn.prompt("dictation/saves", wish=wish, kept=[*kept, *draft])
        said = turn.tried(partial(turn.form, "record", prompt, form("Saved", record=Text), CHOICE_TOKENS, **OPTIONAL))
        if said and said.record.lower() != _NONE:
            draft = _new_names(turn, [*draft, said.record])
            filled += [name for name in draft if plural(name) == plural(name_of(said.record, 0, "record"))]
    for name in [name for name in draft if name in filled] or draft:
        turn.tried(partial(write_table, turn, name))


def _new_names(turn: TurnContext, said: Sequence[str]) -> list[str]:
    """One name for each table. Users, in any of their roles, have theirs already."""
    accounts, kept = turn.plan.contract.accounts, tables(turn.plan)
    taken = [identifier(name, "") for name in (*kept, *([USERS, *accounts.roles] if accounts else ()))]
    found = []
    for place, text in enumerate(said, len(kept) + 1):
        name = name_of(text, place, "record")
        if all(plural(name) != plural(other) for other in taken):
            found.append(class_name(name))
            taken.append(name)
    return found


def write_table(turn: TurnContext, name: str) -> None:
    """A key can point only at an earlier table, so there is always a first record."""
    accounts = turn.plan.contract.accounts
    keys = [*tables(turn.plan), *[USERS] * bool(accounts)]
    makers = [*(accounts.roles or ["user"]), _PROGRAM] if accounts else []
    field = either(
        form("Field", name=Text, type=choice([*PLAIN_TYPES, CREATED, *keys])),
        form("States", name=Text, one_of=some(Text, 2, _MOST_FIELDS)),
    )
    reply = form(
        "Table",
        **({"made_by": choice(makers)} if makers else {}),
        fields=some(field, 1, _MOST_FIELDS),
        optional=(some(Text, 0, _MOST_FIELDS), []),
        never_twice=(some(Text, 0, _MOST_UNIQUE), []),
    )
    prompt = turn.prompt("dictation/table", turn.idea, name=name, keys=tables(turn.plan), makers=makers)
    said = turn.form(f"table {name}", prompt, reply, _TABLE_TOKENS, **OPTIONAL)
    fields = _without_its_id(name, annotated(said.fields, said.optional))
    owner = _owner(fields, makers[0]) if makers and said.made_by == makers[0] else ""
    if owner:
        rest = {key: kind for key, kind in fields.items() if key.removesuffix("_id") != owner}
        fields = {owner: f'{USERS} = Field(filled="caller")', **rest}
    lines = [f"{key}: {kind}" for key, kind in fields.items()]
    if unique := _named(said.never_twice, fields):
        lines.append(f"unique({', '.join(map(quoted, dict.fromkeys(filter(None, [owner, *unique]))))})")
    turn.plan.declare("\n    ".join([f"class {name}(Table):", *(lines or ["..."])]))


def _without_its_id(table: str, fields: dict[str, str]) -> dict[str, str]:
    """Every table has one, and calls know it as `egg_id`."""
    own = f"{identifier(table, '')}_id"
    return {key: kind for key, kind in fields.items() if key != "id" and (key, kind) != (own, "int")}


def _owner(fields: dict[str, str], role: str) -> str:
    """Any other user that a record names, such as an assignee, is the caller's to choose."""
    return next((name for name in (role, "user", "owner") if {name, f"{name}_id"} & fields.keys()), "owner")


def _named(said: Sequence[Any], fields: dict[str, str]) -> list[str]:
    names = (identifier(each, "value") for each in said)
    found = (name if name in fields else name.removesuffix("_id") for name in names)
    return [name for name in found if name in fields]
