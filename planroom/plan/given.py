"""The beginning of a plan around a spec that the user gave."""

import json
from collections.abc import Iterable

from planroom.plan.items import GIVEN, Detail
from planroom.plan.model import Plan
from planroom.spec.contract import Contract, Endpoint
from planroom.spec.importing.document import Unheld
from planroom.text import one_line, shorten

_MOST_WISHES, _LONGEST_WISH = 40, 200


def _wish(operation: Endpoint) -> str:
    rule = shorten(one_line(operation.summary.partition("\n\n")[0]), _LONGEST_WISH).rstrip(".")
    return f"{rule} ({operation.signature()})." if rule else f"It provides {operation.signature()}."


def idea_of(contract: Contract) -> str:
    """For a user who gives a spec and nothing else. A large API's routes are taken by their first word."""
    wishes = [_wish(each) for each in contract.endpoints]
    if len(wishes) > _MOST_WISHES:
        base = contract.api.base if contract.api else ""
        paths = (each.name.removeprefix(base) for each in contract.endpoints if each.via == "http")
        wishes = [
            f"It serves the routes under /{word}." for word in dict.fromkeys(f"{p}/".split("/")[1] for p in paths)
        ]
    lines = [f"- {each}" for each in wishes] if len(wishes) <= _MOST_WISHES else []
    return "\n".join([f"Build {contract.title or 'the product'}, with all that its spec declares.", "", *lines]).strip()


def around(idea: str, spec: str, unheld: Iterable[Unheld] = ()) -> Plan:
    """What the notation could not hold of an API goes into the design, word for word."""
    plan = Plan(idea=idea, spec=spec)
    plan.given = list(dict.fromkeys(each.name for each in plan.declarations()))
    by_cause: dict[str, list[str]] = {}
    for each in (each for each in unheld if not each.remark and each.value is not None):
        by_cause.setdefault(each.why, []).append(f"{each.place} = {json.dumps(each.value, ensure_ascii=False)}")
    for why, lines in by_cause.items():
        plan.add(Detail, origin=GIVEN, name=f"Of the given API. {why}", text="\n".join(lines))
    plan.count_ids()
    return plan
