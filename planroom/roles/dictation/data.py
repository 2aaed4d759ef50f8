"""Accounts and tables."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from planroom.llm.forms import Text, choice, either, form, some
from planroom.llm.replies import read_yes_or_no
from planroom.llm.speaker import OPTIONAL
from planroom.plan.names import class_name, identifier
from planroom.roles.context import TurnContext
from planroom.roles.dictation.common import CHOICE_TOKENS, CREATED, PLAIN_TYPES, annotated, name_of, quoted, tables
from planroom.roles.views import Upto
from planroom.spec.contract import USERS

_MOST_ROLES, _MOST_TABLES, _MOST_FIELDS, _MOST_UNIQUE = 3, 5, 7, 2
_TABLE_TOKENS = 180
_PROGRAM = "the program itself"


def write(turn: TurnContext, kind: str) -> None:
    """Adds what the spec lacks, so it also serves a plan that has gained a feature."""
    plan = turn.plan
    if kind == "http" and not plan.contract.accounts:
        turn.tried(lambda: _accounts(turn))
    prompt = turn.about_plan("dictation/data", Upto.DECISIONS, has_accounts=plan.contract.accounts, kept=tables(plan))
    said = turn.form("data", prompt, form("Data", tables=some(Text, 0, _MOST_TABLES)), CHOICE_TOKENS, **OPTIONAL)
    for place, text in enumerate(said.tables, len(tables(plan)) + 1):
        if not plan.contract.record(name := class_name(name_of(text, place, "record"))):
            turn.tried(partial(_table, turn, name))


def _accounts(turn: TurnContext) -> None:
    """From the requirements alone. After a decision about rights, a small model invents an admin."""
    reply = form("People", people=some(Text, 1, _MOST_ROLES), sign_in=choice(["yes", "no"]))
    said = turn.form("people", turn.about_plan("dictation/people", Upto.REQUIREMENTS), reply, CHOICE_TOKENS, **OPTIONAL)
    if said.sign_in == "yes":
        roles = list(dict.fromkeys(name_of(role, place, "role") for place, role in enumerate(said.people, 1)))
        turn.plan.declare(f"accounts(roles={quoted(roles)})" if len(roles) > 1 else "accounts()")


def _table(turn: TurnContext, name: str) -> None:
    """A key can point only at an earlier table, so there is always a first record."""
    accounts = turn.plan.contract.accounts
    types = [*PLAIN_TYPES, CREATED, *tables(turn.plan), *[USERS] * bool(accounts)]
    makers = [*(accounts.roles or ["user"]), _PROGRAM] if accounts else []
    field = either(
        form("Field", name=Text, type=choice(types), optional=(bool, False)),
        form("States", name=Text, one_of=some(Text, 2, _MOST_FIELDS)),
    )
    reply = form(
        "Table",
        **({"made_by": choice(makers)} if makers else {}),
        fields=some(field, 1, _MOST_FIELDS),
        unique=(some(Text, 0, _MOST_UNIQUE), []),
    )
    prompt = turn.about_plan("dictation/table", Upto.DECISIONS, name=name, types=types, makers=makers)
    said = turn.form(f"table {name}", prompt, reply, _TABLE_TOKENS, shows_example=True, **OPTIONAL)
    fields = _without_its_id(name, annotated(said.fields))
    owner = _owner(fields) if makers and said.made_by == makers[0] else ""
    if owner:
        rest = {key: kind for key, kind in fields.items() if key.removesuffix("_id") != owner}
        fields = {owner: f'{USERS} = Field(filled="caller")', **rest}
    lines = [f"{key}: {kind}" for key, kind in fields.items()]
    if unique := _unique(turn, name, _named(said.unique, fields, owner), owner):
        lines.append(f"unique({', '.join(map(quoted, unique))})")
    turn.plan.declare("\n    ".join([f"class {name}(Table):", *(lines or ["..."])]))


def _without_its_id(table: str, fields: dict[str, str]) -> dict[str, str]:
    """Every table has one, and calls know it as `egg_id`."""
    own = f"{identifier(table, '')}_id"
    return {key: kind for key, kind in fields.items() if key != "id" and (key, kind) != (own, "int")}


def _owner(fields: dict[str, str]) -> str:
    """Any other user that a record names, such as an assignee, is the caller's to choose."""
    return next((name for name in ("user", "owner") if {name, f"{name}_id"} & fields.keys()), "owner")


def _named(said: Sequence[Any], fields: dict[str, str], owner: str) -> list[str]:
    names = (identifier(each, "value") for each in said)
    found = (name if name in fields else name.removesuffix("_id") for name in names)
    return [name for name in dict.fromkeys(found) if name in fields and name != owner]


def _unique(turn: TurnContext, table: str, names: list[str], owner: str) -> list[str]:
    """A small model names a unique field for every table, and a wrong one refuses right records. So it is asked."""

    def can_repeat(*, for_one_user: bool) -> bool:
        prompt = turn.prompt("dictation/repeats", [turn.plan.summary], table=table, names=names, own=for_one_user)
        ask = partial(turn.ask, f"repeats in {table}", prompt, 2, read_yes_or_no, is_a_word=True, **OPTIONAL)
        return turn.tried(ask) != "no"

    if names and not can_repeat(for_one_user=False):
        return names
    return [owner, *names] if names and owner and not can_repeat(for_one_user=True) else []
