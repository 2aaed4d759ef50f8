"""Carries a spec over to another kind of product, or to one with no accounts. Its data and its rules stay."""

import json

from planroom.plan import amend
from planroom.plan.declaration_text import Slot, WayIn, slots, way_in, with_way_in, without_slot
from planroom.plan.model import Plan
from planroom.spec.contract import ANYONE, OWNER, USER, Via
from planroom.spec.names import dashed

_OF_ANY_OPERATION = ("who", "does", "order", "needs")
_ACCOUNTS = "accounts()"


def _reached_by(via: Via, name: str, old: WayIn) -> WayIn:
    if old.name in ("accounts", "standard"):
        kept = old.without("via", "path")
        return kept if via == "http" else kept._replace(options=kept.options | {"via": json.dumps(via)})
    options = {option: value for option, value in old.options.items() if option in _OF_ANY_OPERATION}
    return WayIn(via, [json.dumps(dashed(name).strip("-"))] if via == "command" else [], options)


def can_carry_over(plan: Plan, via: Via) -> bool:
    """A route has all that a command or a function needs. Nothing else says what a route's path would be."""
    ways = {each.via for each in plan.contract.endpoints if each.origin != "accounts"}
    return "http" in ways or ("command" in ways and via != "http")


def carry_over(plan: Plan, via: Via) -> None:
    """Routes and commands are now reached by `via`. A stream of events exists only over HTTP."""
    if via == "http":  # a command beside a service's routes stays one
        return
    before, contract = plan.model_copy(deep=True), plan.contract
    moving = {each.declaration for each in contract.endpoints if each.via in ("http", "command") and each.via != via}
    streams = {each.declaration for each in contract.endpoints if each.origin == "events"}
    for each in (each for each in before.declarations() if each.name in moving):
        if each.name in streams:
            plan.drop({each.id})
        elif old := way_in(each.text):
            plan.declare(with_way_in(each.text, _reached_by(via, each.name, old)))
    amend.drop_what_used_operations(before, plan)


def keep_only_data(plan: Plan, via: Via) -> None:
    """The accounts stay too, since records name their users."""
    gone = [each for each in plan.declarations() if each.kind in ("function", "shorthand", "test")]
    plan.drop({each.id for each in gone if each.name != _ACCOUNTS})
    for each in gone:
        if each.name == _ACCOUNTS and (old := way_in(each.text)):
            plan.declare(with_way_in(each.text, _reached_by(via, each.name, old)))


def forget_callers(before: Plan, plan: Plan) -> set[str]:
    """With no accounts, nothing has an owner or needs a login. Returns the declarations that are for a role.

    Those are left as they are, since to open one to anybody is a decision.
    """
    contract = before.contract
    for_roles = {
        each.declaration
        for each in contract.endpoints
        if {*each.who, *(who for own in each.watches.values() for who in own)} - {ANYONE, USER, OWNER}
    }
    owners = [
        Slot(table.name, name, is_input=False)
        for table in contract.tables()
        for column in table.columns
        if column.filled_by == "caller"
        for name in (column.name, column.name.removesuffix("_id"))
    ]
    for each in (each for each in plan.declarations() if each.name not in for_roles):
        text = each.text
        for slot in set(owners).intersection(slots(text)):
            text = without_slot(text, slot)
        if (old := way_in(text)) and "who" in old.options:
            text = with_way_in(text, old.without("who"))
        if text != each.text:
            plan.declare(text)
    return for_roles
