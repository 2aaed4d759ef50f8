"""The sections that show a change to existing code."""

from collections.abc import Sequence

from planroom.outputs.document import Block, anchor, badge, bullets, code, section, table
from planroom.plan.items import CodeChange
from planroom.plan.model import Plan

_TITLES = {"stays": "What Stays", "migration": "Stored Data", "habit": "Habits to Follow"}


def changes_to_code(plan: Plan, changes: Sequence[CodeChange] | None = None) -> list[Block]:
    """All of them, or those given; and what holds for every one."""
    rows = [
        (anchor(each.id), badge(each.action), code(each.path), code(each.symbol) if each.symbol else "", each.how)
        for each in (plan.code_changes if changes is None else changes)
    ]
    blocks = section("What Changes", *table(("ID", "Action", "File", "Symbol", "How"), rows))
    for topic, title in _TITLES.items():
        blocks += section(
            title, bullets([anchor(each.id), " ", each.text] for each in plan.carryovers if each.topic == topic)
        )
    return blocks
