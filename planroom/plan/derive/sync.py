"""Brings derived items up to date without touching their IDs, or the fields that a user has set."""

from typing import Any

from planroom.plan.model import SECTIONS, Item, ItemT, Plan

Fields = dict[str, Any]


def assign(plan: Plan, item: Item, **fields: Any) -> None:
    for name, value in fields.items():
        if name not in plan.pinned.get(item.id, ()):
            setattr(item, name, value)


def sync(plan: Plan, item_type: type[ItemT], wanted: dict[str, Fields]) -> dict[str, ItemT]:
    """Makes a section's derived items exactly `wanted`, which is keyed by origin. Written items stay in front."""
    section: list[ItemT] = getattr(plan, SECTIONS[item_type])
    written = [item for item in section if not item.origin]
    existing = {item.origin: item for item in section if item.origin}
    derived = {}
    for origin, fields in wanted.items():
        if origin in existing:
            assign(plan, existing[origin], **fields)
            derived[origin] = existing[origin]
        else:
            derived[origin] = plan.add(item_type, origin=origin, **fields)
    setattr(plan, SECTIONS[item_type], [*written, *derived.values()])
    return derived


def pin_edits(before: Plan, after: Plan) -> None:
    """Records the fields that a user changed, so that deriving leaves them alone."""
    old = before.by_id()
    for item in after.items():
        if type(old.get(item.id)) is type(item):
            changed = [name for name, value in item if value != getattr(old[item.id], name)]
            if changed:
                after.pin(item.id, *changed)
    if after.acceptance != before.acceptance:
        after.pinned["plan"] = ["acceptance"]
