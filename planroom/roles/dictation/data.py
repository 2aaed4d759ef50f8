"""Accounts, tables and values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from planroom.llm.forms import Text, Type, choice, either, form, preferably, some, steered
from planroom.llm.replies import read_word
from planroom.llm.speaker import OPTIONAL
from planroom.plan.names import class_name, identifier
from planroom.roles.context import TurnContext
from planroom.roles.dictation.common import (
    CHOICE_TOKENS,
    CREATED,
    PLAIN_TYPES,
    TIME_OF_DAY,
    annotated,
    name_of,
    quoted,
    tables,
    values,
)
from planroom.roles.views import Upto
from planroom.spec.contract import USERS
from planroom.spec.names import plural

_MOST_ROLES, _MOST_TABLES, _MOST_FIELDS, _MOST_UNIQUE = 3, 6, 9, 2
_TABLE_TOKENS, _SKETCH_TOKENS = 200, 250
_PROGRAM, _NONE, _CLASS_NAME = "the program", "none", "^[A-Z][A-Za-z]*$"
_NOUN = "^[A-Za-z][A-Za-z ]{0,30}$"  # or a tiny model writes the whole record, as JSON


def write_accounts(turn: TurnContext) -> None:
    """From the idea alone, or a small model invents an admin. Asked only who signs in, it often names nobody."""
    reply = form("People", people=some(Text, 0, _MOST_ROLES, hoped=1), sign_in=bool)
    said = turn.form("people", turn.prompt("dictation/people", turn.idea), reply, CHOICE_TOKENS, **OPTIONAL)
    roles = list(dict.fromkeys(name_of(role, place, "role") for place, role in enumerate(said.people, 1)))
    if said.sign_in:
        turn.plan.declare(f"accounts(roles={quoted(_in_order(turn, roles))})" if len(roles) > 1 else "accounts()")


def _in_order(turn: TurnContext, roles: Sequence[str]) -> list[str]:
    """Whoever registers gets the first role, and a model names the owner first."""
    reply, prompt = form("Newcomer", role=choice(roles)), turn.prompt("dictation/newcomer", turn.idea, roles=roles)
    said = turn.tried(lambda: turn.form("newcomer", prompt, reply, CHOICE_TOKENS, **OPTIONAL))
    return list(dict.fromkeys([said.role, *roles] if said else roles))


def write_tables(turn: TurnContext, wishes: Sequence[str], *, are_plain: bool) -> None:
    """A model designs best when it sketches every table at once, with no example.

    It also invents some. So a plain feature, or one that comes later, is only asked for the table that it fills.
    """
    if are_plain or tables(turn.plan):
        for wish in wishes:
            turn.tried(partial(_add_table, turn, wish))
        return
    prompt, reply = turn.prompt("dictation/data", turn.idea), form("Data", needs_a_database=bool)
    if turn.form("data", prompt, reply, CHOICE_TOKENS, **OPTIONAL).needs_a_database:
        draft = _sketch(turn, "sketch")
        for name in _with_targets(list(draft), draft, []):
            turn.tried(partial(write_table, turn, name, draft[name]))


def write_values(turn: TurnContext) -> None:
    """A library's types, which are passed around and never stored."""
    draft = _sketch(turn, "values", hoped=3)  # or all is in one, as lists of text
    for name in _with_targets(list(draft), draft, []):
        turn.tried(partial(_write_value, turn, name, draft[name]))


def _write_value(turn: TurnContext, name: str, sketched: Sequence[str]) -> None:
    others = values(turn.plan)
    reply = form("Value", fields=_fields_form(sketched, others), optional=(some(Text, 0, _MOST_FIELDS), []))
    prompt = turn.prompt("dictation/value", turn.idea, name=name, others=others, sketched=sketched)
    said = turn.form(f"table {name}", prompt, reply, _TABLE_TOKENS, **OPTIONAL)
    lines = [f"{key}: {kind}" for key, kind in annotated(said.fields, said.optional).items()]
    turn.plan.declare("\n    ".join([f"class {name}(Value):", *lines]))


def _fields_form(sketched: Sequence[str], more_types: Sequence[str]) -> Type:
    name = preferably(sketched) if sketched else Text  # or it adds a key to every other table
    plain = form("Field", name=name, type=choice([*PLAIN_TYPES, *more_types]))
    return some(either(plain, form("States", name=name, one_of=some(Text, 2, _MOST_FIELDS))), 1, _MOST_FIELDS)


def _add_table(turn: TurnContext, wish: str) -> None:
    prompt = turn.prompt("dictation/saves", wish=wish, kept=tables(turn.plan))
    said = turn.form("record", prompt, form("Saved", record=steered(_NOUN)), CHOICE_TOKENS, **OPTIONAL).record
    for name in _new_names(turn, [said]) if said.lower() != _NONE else ():
        write_table(turn, name)


def _sketch(turn: TurnContext, step: str, hoped: int = 0) -> dict[str, list[str]]:
    """The names of each table's fields."""
    # In lower case, a model of middle size names them in the plural.
    name = steered(_CLASS_NAME) if turn.profile.is_of_middle_size else Text
    table = form("Sketch", name=name, fields=some(Text, 1, _MOST_FIELDS))
    prompt = (
        turn.about_plan(f"dictation/{step}", Upto.DESIGN)
        if turn.profile.works_from_the_design
        else turn.prompt(f"dictation/{step}", turn.idea, *turn.draft_blocks)
    )
    said = turn.form(
        "sketch", prompt, form("Tables", tables=some(table, 0, _MOST_TABLES, hoped)), _SKETCH_TOKENS, **OPTIONAL
    )
    draft: dict[str, list[str]] = {}
    for each in said.tables:
        draft |= dict.fromkeys(_new_names(turn, [*draft, each.name])[len(draft) :], each.fields)
    return draft


def _called(said: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if plural(identifier(name, "")) == plural(identifier(said, "record"))]


def _with_targets(names: Sequence[str], draft: Mapping[str, list[str]], seen: list[str]) -> Iterator[str]:
    """Each table after those that its fields name."""
    for name in names:
        if name not in seen:
            seen.append(name)
            keys = (identifier(field, "value").removesuffix("_id") for field in draft[name])
            yield from _with_targets([target for key in keys for target in _called(key, draft)], draft, seen)
            yield name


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


def write_table(turn: TurnContext, name: str, sketched: Sequence[str] = ()) -> None:
    """A key points at an earlier table, or is optional, so there is always a first record."""
    accounts = turn.plan.contract.accounts
    keys = [*tables(turn.plan), *[USERS] * bool(accounts)]
    makers = [*(accounts.roles or ["user"]), _PROGRAM] if accounts else []
    reply = form(
        "Table",
        **({"made_by": choice(makers)} if makers else {}),
        fields=_fields_form(sketched, [CREATED, TIME_OF_DAY, *keys, name]),
        optional=(some(Text, 0, _MOST_FIELDS), []),
        never_twice=(some(Text, 0, _MOST_UNIQUE), []),
    )
    offered = keys if turn.profile.is_of_middle_size else tables(turn.plan)  # a small model would put a user in each
    prompt = turn.prompt("dictation/table", turn.idea, name=name, keys=offered, makers=makers, sketched=sketched)
    said = turn.form(f"table {name}", prompt, reply, _TABLE_TOKENS, **OPTIONAL)
    to_its_own = [each.name for each in said.fields if getattr(each, "type", "") == name]
    fields = _without_its_id(name, annotated(said.fields, [*said.optional, *to_its_own]))
    owner = _owner(fields, makers[0]) if makers and said.made_by == makers[0] else ""
    if owner:
        rest = {key: kind for key, kind in fields.items() if key.removesuffix("_id") != owner}
        fields = {owner: f'{USERS} = Field(filled="caller")', **rest}
    lines = [f"{key}: {kind}" for key, kind in fields.items()]
    named = _named(said.never_twice, fields)
    unique = list(dict.fromkeys(filter(None, [owner, *named])))
    if named and not (all(fields[each] in keys for each in named) and _may_repeat(turn, name, unique)):
        lines.append(f"unique({', '.join(map(quoted, unique))})")
    turn.plan.declare("\n    ".join([f"class {name}(Table):", *(lines or ["..."])]))


def _may_repeat(turn: TurnContext, table: str, keys: Sequence[str]) -> bool:
    """A model of middle size calls a key unique, and so allows a parent only one child."""
    if not turn.profile.is_of_middle_size:
        return False
    prompt = turn.prompt("dictation/repeats", turn.idea, name=table, keys=keys)
    return turn.word(f"repeats in {table}", prompt, partial(read_word, ("yes", "no"))) == "yes"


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
