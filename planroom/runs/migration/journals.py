"""Reads an old journal as if today's release had written it, and marks where today's release takes over."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from pydantic import ValidationError

from planroom.plan.model import FORMAT, Plan
from planroom.plan.patch import Patch, diff
from planroom.runs.events import Called, Event, GaveUp, Started, Turn, Upgraded
from planroom.runs.migration import old
from planroom.runs.migration.plans import migrated_plan

_DAMAGE = (ValidationError, KeyError, TypeError)
_NOTE = f"This line is not damaged. Format {FORMAT} begins here, so upgrade Planroom to open this run."


def _old_part(events: Sequence[Event]) -> list[Event]:
    start = events[0]
    if not isinstance(start, Started) or start.format not in old.FORMATS:
        return []
    return list(takewhile(lambda event: not isinstance(event, Upgraded), events))


def _applied(data: dict[str, Any], patch: Patch) -> dict[str, Any]:
    sections = {}
    for name in old.SECTIONS:
        kept = {item["id"]: item for item in data.get(name, []) if item["id"] not in patch.drop}
        sections[name] = list((kept | {item["id"]: item for item in patch.put.get(name, [])}).values())
    return data | sections | patch.fields


def old_versions(events: Sequence[Event]) -> Iterator[dict[str, Any]]:
    """The plan after each old turn, as it was saved."""
    data: dict[str, Any] = {}
    for event in _old_part(events):
        if isinstance(event, Started):
            data = {"idea": event.idea}
        elif isinstance(event, Turn):
            yield (data := _applied(data, event.patch))


def _patches(start: Started, events: Sequence[Event], last: Plan | None) -> list[Patch]:
    """For each old turn. From a damaged one on they cannot be applied, so the turns before it can still be read."""
    turns = [event for event in _old_part(events) if isinstance(event, Turn)]
    plan, patches = Plan(idea=start.idea), list[Patch]()
    try:
        for turn, data in zip(turns, old_versions(events), strict=True):
            before = plan
            if last and turn is turns[-1]:
                plan = last
            elif turn.patch != Patch():
                plan = migrated_plan(data)
            patches.append(diff(before, plan) if plan is not before else Patch())
    except _DAMAGE:
        patches += [Patch(fields={"format": start.format})] * (len(turns) - len(patches))
    return patches


def _with_todays_plan(start: Started) -> Started:
    """A build has its plan in its first line."""
    if start.kind != "build" or not start.options.get("plan"):
        return start
    plan = migrated_plan(start.options["plan"]).model_dump()
    return start.model_copy(update={"options": start.options | {"plan": plan}})


def migrated_events(events: list[Event]) -> list[Event]:
    """Raises ValidationError if a build's plan is damaged."""
    before, start = _old_part(events), events[0]
    if not before or not isinstance(start, Started):
        return events
    after = events[len(before) :]
    patches = iter(_patches(start, events, after[0].plan if after and isinstance(after[0], Upgraded) else None))
    found: list[Event] = [_with_todays_plan(start)]
    for event in before[1:]:
        if isinstance(event, Turn):
            found.append(event.model_copy(update={"patch": next(patches)}))
        elif isinstance(event, Called | GaveUp):  # a reply to an old prompt must never be taken for one to today's
            found.append(event.model_copy(update={"label": f"{event.label} (format {start.format})"}))
        else:
            found.append(event)
    return [*found, *after]


def needs_mark(events: Sequence[Event]) -> bool:
    return len(_old_part(events)) == len(events)


def mark(plan: Plan | None) -> Upgraded:
    """It holds the plan that later turns change, so that they do not depend on how a later release would migrate."""
    return Upgraded(note=_NOTE, plan=plan)
