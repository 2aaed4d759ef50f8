"""The spec of a change. It is asked for only where the design adds or alters what the product's users see."""

from collections.abc import Sequence
from functools import partial

from planroom.plan.items import CodeChange, Requirement
from planroom.plan.names import class_name, identifier
from planroom.plan.symbols import parts_of
from planroom.roles import repair, specifying
from planroom.roles.context import TurnContext
from planroom.roles.dictation import data, operations

_KINDS = {"route": "http", "command": "cli", "job": "job"}


def write(turn: TurnContext, requirements: Sequence[Requirement]) -> None:
    plan, ids = turn.plan, {each.id for each in requirements}
    seen = [each for each in plan.surface() if ids.intersection(each.requirements or ids)]
    if not seen or not plan.components:
        return None
    if turn.profile.reads_the_notation:
        return specifying.write(turn, requirements)
    # A smaller model would write a whole new product's accounts, tables and routes, so it is asked about each change.
    for change in sorted(seen, key=lambda each: each.surface != "table"):
        own = [each for each in requirements if each.id in change.requirements] or requirements[:1]
        turn.tried(partial(_dictate, turn, change, own))
    return repair.mend_spec(turn)


def _dictate(turn: TurnContext, change: CodeChange, served: Sequence[Requirement]) -> None:
    plan, wish = turn.plan, f"{change.symbol} in {change.path}. {change.how}".removeprefix(" in ")
    if change.surface == "table":
        name = next((part for part in parts_of(change.symbol) if part[0].isupper()), "")
        if name and not plan.contract.record(table := class_name(identifier(name, "record"))):
            data.write_table(turn, table)
    elif change.surface in _KINDS:
        names = operations.write(turn, _KINDS[change.surface], f"operations for {change.id}", wish)
        specifying.link(plan, names, served)
    elif plan.interface == "library":
        specifying.write(turn, served, wish)
