"""The ready-made operations: logins, standard operations and event streams."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from planroom.llm.forms import Text, Type, choice, form, some
from planroom.llm.speaker import OPTIONAL
from planroom.plan.model import Plan
from planroom.roles.context import TurnContext
from planroom.roles.dictation.common import CHOICE_TOKENS, declare, quoted, tables
from planroom.roles.features import Feature

ACCOUNTS, STANDARD, EVENTS, OTHER = "password login", "basic CRUD", "push notification", "custom logic"
_ACTIONS, _READS = ["create", "list", "read", "update", "delete"], ("list", "read")


def kinds(turn: TurnContext, features: Sequence[Feature]) -> dict[str, str]:
    """By its wish, each feature that is ready-made. One with a rule never is."""
    offered = [*[ACCOUNTS] * bool(turn.plan.contract.accounts), EVENTS, STANDARD, OTHER]
    reply = form("Kind", function=Text, kind=choice(offered))  # a small model is right only after it names the function

    def kind_of(feature: Feature) -> str:
        prompt, label = turn.prompt("dictation/kind", wish=feature.wish), f"kind of {feature.requirements[0].id}"
        said = turn.tried(lambda: turn.form(label, prompt, reply, CHOICE_TOKENS, **OPTIONAL))
        return said.kind if said else OTHER

    found = {own.wish: kind_of(own) for own in features if not (own.rules or own.is_timed)}
    return {key: kind for key, kind in found.items() if kind != OTHER}


def write(turn: TurnContext, kind: str, label: str, wish: str, table: str = "", via: str = "http") -> list[str]:
    """Returns the names of the declarations that serve the wish."""
    plan = turn.plan
    if kind == ACCOUNTS:
        return ["accounts()"]
    table = table or _table_for(turn, kind, label, wish)
    writers, readers = _callers(plan, table)
    fields: dict[str, Type] = {"actions": some(choice(_ACTIONS), 1, len(_ACTIONS))} if kind == STANDARD else {}
    fields |= {"who": choice(writers)} if writers else {}
    fields |= {"shared_with": choice(readers)} if readers and kind == STANDARD else {}
    if not fields:
        return plan.declare(f"events({table})")
    earlier: list[str] = []

    def text(said: Any) -> str:
        who = writers[said.who] if writers else ""
        if kind == EVENTS:
            return f"events({table}, who={quoted(who)})"
        reader = (readers[said.shared_with] if readers else "") or who
        declared = _declared_actions(plan, table)
        earlier[:] = [declared[each] for each in said.actions if each in declared]
        by_caller: dict[str, list[str]] = {}
        for action in (each for each in _ACTIONS if each in said.actions and each not in declared):
            by_caller.setdefault(reader if action in _READS else who, []).append(action)
        return "\n\n".join(map(partial(_standard, table, via), by_caller.items()))

    step = "crud" if kind == STANDARD else "live updates"
    prompt = turn.prompt(
        f"dictation/{step}", table=table, wish=wish, callers=list(writers), maker=maker_of(plan, table)
    )
    return declare(turn, label, prompt, form("Ready", **fields), CHOICE_TOKENS, text) + earlier


def _table_for(turn: TurnContext, kind: str, label: str, wish: str) -> str:
    """Events of a table that no operation touches would never come."""
    names, contract = tables(turn.plan), turn.plan.contract
    if kind == EVENTS:
        used = {table.name for each in contract.endpoints if (table := contract.entity(each.entity))}
        names = [name for name in names if name in used] or names
    if len(names) == 1:
        return names[0]
    reply, prompt = form("Which", table=choice(names)), turn.prompt("dictation/which table", wish=wish, names=names)
    return str(turn.form(f"table of the {label}", prompt, reply, CHOICE_TOKENS, **OPTIONAL).table)


def _callers(plan: Plan, table: str) -> tuple[dict[str, str], dict[str, str]]:
    """Who writes, and who else reads, by the words in which each is offered. No user may change another's record."""
    accounts, entity = plan.contract.accounts, plan.contract.record(table)
    if not accounts or not entity:
        return {}, {}
    ordinary = {"its owner": "owner"} if entity.owner_column() else {"any user": "user"}
    roles = {f"only {role}": role for role in accounts.roles[1:]}
    return ordinary | roles, {"not said": "", "other users too": "user", "the public": "anyone"}


def maker_of(plan: Plan, table: str) -> str:
    """Where there are roles, only the first owns records."""
    accounts, entity = plan.contract.accounts, plan.contract.record(table)
    return accounts.roles[0] if accounts and accounts.roles and entity and entity.owner_column() else ""


def _declared_actions(plan: Plan, table: str) -> dict[str, str]:
    entity = plan.contract.record(table)
    own = (each for each in plan.contract.endpoints if entity and each.origin and each.entity == entity.id)
    return {each.effect: each.declaration for each in own}


def _standard(table: str, via: str, actions: tuple[str, list[str]]) -> str:
    who, names = actions
    options = [f"who={quoted(who)}"] * bool(who) + [f"via={quoted(via)}"] * (via != "http")
    return f"standard({', '.join([table, quoted(' '.join(names)), *options])})"
