"""What a turn changed. The journal stores patches, and the plan is their fold."""

from dataclasses import dataclass
from typing import Any, Literal

from planroom.plan.items import Declaration, Written
from planroom.plan.model import SECTIONS, Plan
from planroom.spec.base import Part


class Patch(Part):
    fields: dict[str, Any] = {}
    put: dict[str, list[dict[str, Any]]] = {}
    drop: list[str] = []


def _merge(old: list[dict[str, Any]], put: list[dict[str, Any]], drop: set[str]) -> list[dict[str, Any]]:
    return list(({item["id"]: item for item in old if item["id"] not in drop} | {i["id"]: i for i in put}).values())


def diff(before: Plan, after: Plan) -> Patch:
    old, new = before.model_dump(), after.model_dump()
    kept = {item["id"] for name in SECTIONS.values() for item in new[name]}
    patch = Patch(drop=[item["id"] for name in SECTIONS.values() for item in old[name] if item["id"] not in kept])
    for name, value in new.items():
        if value == old[name]:
            continue
        if name in SECTIONS.values():
            known = {item["id"]: item for item in old[name]}
            put = [item for item in value if known.get(item["id"]) != item]
            if _merge(old[name], put, set(patch.drop)) == value:
                patch.put[name] = put
                continue
        patch.fields[name] = value  # also a section whose order changed
    return patch


def apply(plan: Plan, patch: Patch) -> Plan:
    data = plan.model_dump()
    for section in SECTIONS.values():
        data[section] = _merge(data[section], patch.put.get(section, []), set(patch.drop))
    return Plan.model_validate(data | patch.fields)


@dataclass(frozen=True)
class Change:
    action: Literal["added", "changed", "removed"]
    item: str
    before: str = ""
    after: str = ""


_BOOKKEEPING = set("status reviews findings ids last_ids links given requests codebase existing_files concerns".split())
_SHOWN_BY_ITEM = {"spec", *SECTIONS.values()}


def _show(value: object) -> str:
    return "; ".join(map(str, value)) if isinstance(value, list) else str(value or "")


def _describe(item: Written) -> str:
    return item.gist() or _show(list(item.model_dump(exclude={"id"}).values()))


def changes(before: Plan, after: Plan) -> list[Change]:
    """The difference between two plans, for people."""
    old, new = before.by_id(), after.by_id()
    found = [Change("removed", key, before=_describe(item)) for key, item in old.items() if key not in new]
    for key, item in new.items():
        if key not in old:
            found.append(Change("added", key, after=_describe(item)))
        elif isinstance(item, Declaration):
            found += [Change("changed", key, old[key].gist(), item.text)] if item.text != old[key].gist() else []
        elif item != old[key]:
            was = dict(old[key])
            names = [name for name, value in item if was.get(name) != value]
            sides = ("; ".join(f"{name}: {_show(side.get(name))}" for name in names) for side in (was, dict(item)))
            found.append(Change("changed", key, *sides))
    for name in Plan.model_fields:
        if name not in _BOOKKEEPING | _SHOWN_BY_ITEM and getattr(before, name) != getattr(after, name):
            found.append(Change("changed", name, _show(getattr(before, name)), _show(getattr(after, name))))
    return found
