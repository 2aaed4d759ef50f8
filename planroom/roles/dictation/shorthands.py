"""The ready-made operations: logins, standard operations and event streams."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from planroom.llm.budget import Prompt
from planroom.llm.forms import Type, choice, form, some
from planroom.llm.speaker import OPTIONAL
from planroom.plan.items import Requirement
from planroom.plan.model import Plan
from planroom.roles.context import Subject, TurnContext
from planroom.roles.dictation.common import CHOICE_TOKENS, about_tables, declare, quoted, tables

ACCOUNTS, STANDARD, EVENTS = "signing up or logging in", "plain CRUD on records", "real-time updates"
OTHER = "another action"
_ACTIONS, _READS = ["create", "list", "read", "update", "delete"], ("list", "read")


def kinds(turn: TurnContext, features: Sequence[Sequence[Requirement]]) -> dict[str, str]:
    """By the ID of its first requirement, each feature that is ready-made. One with a rule never is."""
    plan = turn.plan
    offered = [ACCOUNTS] * bool(plan.contract.accounts) + [STANDARD, EVENTS] * bool(tables(plan))
    plain = [own for own in features if offered and not any(each.is_rule for each in own)]
    subjects = [Subject(own[0].id, choice([*offered, OTHER]), " ".join(each.text for each in own)) for own in plain]

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("dictation/kinds", subjects=batch)

    return {key: kind for key, kind in turn.each("kinds", subjects, prompt, 12).items() if kind != OTHER}


def write(turn: TurnContext, kind: str, label: str, wish: str, table: str = "", via: str = "http") -> list[str]:
    """Returns the names of the declarations that serve the wish."""
    plan = turn.plan
    if kind == ACCOUNTS:
        return ["accounts()"]
    table = table or _table_for(turn, label, wish)
    policies = _policies(plan, table)
    fields: dict[str, Type] = {"actions": some(choice(_ACTIONS), 1, len(_ACTIONS))} if kind == STANDARD else {}
    fields |= {"who": choice(policies)} if policies else {}
    if not fields:
        return plan.declare(f"events({table})")
    earlier: list[str] = []

    def text(said: Any) -> str:
        readers, writers = policies[said.who] if policies else ("", "")
        if kind == EVENTS:
            return f"events({table}, who={quoted(readers)})"
        declared = _declared_actions(plan, table)
        earlier[:] = [declared[each] for each in said.actions if each in declared]
        by_caller: dict[str, list[str]] = {}
        for action in (each for each in _ACTIONS if each in said.actions and each not in declared):
            by_caller.setdefault(readers if action in _READS else writers, []).append(action)
        return "\n\n".join(map(partial(_standard, table, via), by_caller.items()))

    step = "crud" if kind == STANDARD else "live updates"
    prompt = about_tables(turn, step, table=table, wish=wish, callers=list(policies))
    return declare(turn, label, prompt, form("Ready", **fields), CHOICE_TOKENS, text) + earlier


def _table_for(turn: TurnContext, label: str, wish: str) -> str:
    names = tables(turn.plan)
    if len(names) == 1:
        return names[0]
    reply, prompt = form("Which", table=choice(names)), about_tables(turn, "which table", wish=wish)
    return str(turn.form(f"table of the {label}", prompt, reply, CHOICE_TOKENS, **OPTIONAL).table)


def _policies(plan: Plan, table: str) -> dict[str, tuple[str, str]]:
    """Who reads and who writes, by the words in which that is offered. None lets a user change another's record."""
    accounts, entity = plan.contract.accounts, plan.contract.record(table)
    if not accounts or not entity:
        return {}
    roles = {f"only {role}": (role, role) for role in accounts.roles[1:]}
    if entity.owner_column():
        shared = {
            "its owner, and all users see it": ("user", "owner"),
            "its owner, and it is public": ("anyone", "owner"),
        }
        return {"only its owner": ("owner", "owner"), **shared, **roles}
    return {"any signed-in user": ("user", "user"), **roles, "anyone, with no login": ("anyone", "anyone")}


def _declared_actions(plan: Plan, table: str) -> dict[str, str]:
    entity = plan.contract.record(table)
    own = (each for each in plan.contract.endpoints if entity and each.origin and each.entity == entity.id)
    return {each.effect: each.declaration for each in own}


def _standard(table: str, via: str, actions: tuple[str, list[str]]) -> str:
    who, names = actions
    options = [f"who={quoted(who)}"] * bool(who) + [f"via={quoted(via)}"] * (via != "http")
    return f"standard({', '.join([table, quoted(' '.join(names)), *options])})"
