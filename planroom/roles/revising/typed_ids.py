"""The IDs in a request or a flag."""

import re
from collections.abc import Sequence

from planroom.errors import UsageError
from planroom.llm import briefing
from planroom.plan.model import Plan
from planroom.text import did_you_mean

_ID = re.compile(r"\b(?:(?:FR|NFR|CN|SG|RK|API|TC|SN|DF|DC|DP|DT|CH|CO|[ASCDERF])-\d{1,6}|T\d{3,6})\b", re.IGNORECASE)


def ids_in(request: str) -> list[str]:
    return _ID.findall(request)


def known_ids(plan: Plan, typed: Sequence[str]) -> list[str]:
    """The plan's IDs for those that a user typed, in any case and with any number of zeros."""

    def plain(key: str) -> str:
        return re.sub(r"-?(?<!\d)0*(?=\d)", "", key.upper())

    compiled = [item.id for item in (*plan.contract.items(), *plan.tests())]
    known = {plain(key): key for key in (*plan.by_id(), *compiled)}
    for key in typed:
        if plain(key) not in known:
            choices = "".join(f"\n  {briefing.line(item)}" for item in (*plan.requirements, *plan.suggestions))
            hint = did_you_mean(key, known.values(), cutoff=0.9)
            raise UsageError(f"The plan has no {key}, so nothing was changed.{hint} It has:{choices}")
    return list(dict.fromkeys(known[plain(key)] for key in typed))
