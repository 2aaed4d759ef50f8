"""The fields and inputs that hold only what a request takes out."""

from collections.abc import Collection, Mapping
from functools import partial

from planroom.llm.forms import form, some
from planroom.llm.replies import read_word
from planroom.llm.speaker import OPTIONAL
from planroom.plan.amend import names_used
from planroom.plan.declaration_text import Slot, slots, without_slot
from planroom.plan.items import Ask, Declaration, Requirement
from planroom.plan.model import Plan
from planroom.plan.names import identifier
from planroom.plan.technologies import names
from planroom.roles import repair
from planroom.roles.context import TurnContext
from planroom.spec.base import Line
from planroom.spec.names import plural

_MOST_LOST, _PICK_TOKENS = 3, 70
Cut = tuple[Requirement, Requirement]  # before and after


def take_out(turn: TurnContext, request: str, cut: Cut | None = None) -> bool:
    """Whether any went. The model names them, and code deletes them: a smaller one would only mend the sentences."""
    plan = turn.plan
    changeable = [each for each in plan.declarations() if each.kind != "test" and each.name not in plan.given]
    homes = {slot: each.name for each in changeable for slot in slots(each.text)}
    own = [each for each in changeable if cut and cut[0].id in each.requirements]
    near = {*(each.name for each in own), *names_used(own)} if own else set(homes.values())
    offered = list(dict.fromkeys(slot.name for slot, home in homes.items() if home in near))
    picked = turn.tried(lambda: _picked(turn, request, cut, offered)) if offered else None
    if not picked:
        return False
    reach = set(homes.values()) if _drops_the_data(turn, request) else {each.name for each in own}
    candidates = {slot: home for slot, home in homes.items() if plural(slot.name) in picked and home in reach}
    gone = {slot: home for slot, home in candidates.items() if _goes(turn, request, slot)}
    _delete(plan, gone)
    repair.mend(turn, {key: f"{note}\nThe user asked: {request}" for key, note in _notes(plan, gone).items()})
    _delete(plan, gone)  # a repair may put one back
    return bool(gone)


def _picked(turn: TurnContext, request: str, cut: Cut | None, offered: Collection[str]) -> set[str]:
    """In the plural, since a search takes one of what a record has several of.

    Asked only for fields, or about each in turn, a small model takes many.
    """
    reply = form("Leftovers", lost=some(form("Lost", thing=Line, field=Line), 0, _MOST_LOST))
    prompt = turn.prompt("pm/leftovers", request=request, cut=cut, offered=offered)
    said = turn.form("leftovers", prompt, reply, _PICK_TOKENS, **OPTIONAL)
    named = (name for each in said.lost for name in (identifier(each.thing, ""), each.field))
    return set(map(plural, filter(None, named))) & set(map(plural, offered))


def _drops_the_data(turn: TurnContext, request: str) -> bool:
    """To stop searching by a thing is not to stop storing it."""
    return turn.word("reach", turn.prompt("pm/reach", request=request), partial(read_word, ("data", "use"))) == "data"


def _goes(turn: TurnContext, request: str, slot: Slot) -> bool:
    """Two tables may each have a field of that name."""
    prompt = turn.prompt("pm/leftover", request=request, slot=slot)
    return turn.word(f"need for {slot.owner}.{slot.name}", prompt, partial(read_word, ("keep", "drop"))) == "drop"


def _delete(plan: Plan, gone: Mapping[Slot, str]) -> None:
    for slot, home in gone.items():
        for each in plan.declarations():
            if each.name == home and slot in slots(each.text):
                plan.declare(without_slot(each.text, slot))


def _notes(plan: Plan, gone: Mapping[Slot, str]) -> dict[str, str]:
    """For each item that still names one: its own declaration, or any, once nothing has that name."""
    left = {slot.name for each in plan.declarations() for slot in slots(each.text)}
    notes = {}
    for key, item in plan.by_id().items():
        declared = item.name if isinstance(item, Declaration) else ""
        own = dict.fromkeys(slot.name for slot, home in gone.items() if slot.name not in left or home == declared)
        named = [name for name in own if names(item.gist(), name)]
        if named and not isinstance(item, Ask | Requirement) and getattr(item, "kind", "") != "docstring":
            notes[key] = f"Take out what it says of {' and '.join(named)}, which is gone."
    return notes
