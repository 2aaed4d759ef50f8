"""For a note that names no item to write again: the model says which items change, and what is added."""

from collections.abc import Sequence
from typing import Any

from planroom.llm.forms import Text, choice, either, form, some
from planroom.llm.speaker import OPTIONAL
from planroom.plan.items import Ask, Component, Requirement, Technology
from planroom.plan.model import Plan
from planroom.roles import deciding, parts, repair, specifying
from planroom.roles.context import TurnContext
from planroom.roles.existing import changing
from planroom.roles.views import APPROACH, Upto

_ADDITION_TOKENS = 120


def supply(turn: TurnContext, wish: Ask | Requirement | None, note: str, *, of_the_design: bool = False) -> None:
    """A note `of_the_design` is the Architect's own, so it cannot touch what the user asked for."""
    plan = turn.plan
    own = [each for each in plan.requirements if wish and wish.id in (each.id, *each.asks)]
    fixed = (Ask, Requirement) if of_the_design else (Ask,)
    changeable = [key for key, item in plan.by_id().items() if not isinstance(item, fixed)]
    beyond_the_design = [
        form("Operation", add=choice(["operation"]), what=Text),
        form("Requirement", add=choice(["requirement"]), text=Text),
    ]
    kinds = [
        *([] if of_the_design else beyond_the_design),
        form("Part", add=choice(["part"]), part=parts.part_form(turn)),
        form("Technology", add=choice(["technology"]), technology=parts.technology_form()),
        form("Decision", add=choice(["decision"]), decision=deciding.decision_form(turn, with_question=True)),
        form("Change", change=choice([*changeable, APPROACH]), how=Text),
    ]
    if plan.changes_code:
        kinds.append(form("Code", add=choice(["code change"]), code=changing.change_form(turn)))
    most = 2 * turn.profile.faults
    reply = form("Mends", mends=some(either(*kinds), 0, most))
    values = {"wish": wish, "note": note, "of_the_design": of_the_design}
    prompt = turn.about_plan("team/supply", Upto.TASKS, focus=[each.id for each in own], **values)
    label = f"mends for {wish.id if wish else 'the design' if of_the_design else 'the request'}"
    changes: dict[str, str] = {}
    for said in turn.form(label, prompt, reply, _ADDITION_TOKENS * most, **OPTIONAL).mends:
        if change := _as_a_change(turn.plan, said):
            key, how = change
            changes[key] = f"{changes.get(key, note)}\n{how}"
        else:
            _add(turn, said, own)
    repair.mend(turn, changes)


def _as_a_change(plan: Plan, said: Any) -> tuple[str, str] | None:
    """Of which item, and how. A model that adds what is there already means to give it more to do."""
    if hasattr(said, "change"):
        return said.change, said.how
    present: dict[str, Sequence[Component | Technology]] = {"part": plan.components, "technology": plan.stack}
    for each in present.get(said.add, ()):
        if each.name.casefold() == (new := getattr(said, said.add)).name.casefold():
            return each.id, new.job
    return None


def _add(turn: TurnContext, said: Any, served: Sequence[Requirement]) -> None:
    match said.add:
        case "operation":
            specifying.write(turn, served[:1] or turn.plan.functional()[:1], said.what)
        case "requirement":
            turn.plan.add(Requirement, text=said.text, asks=sorted({key for each in served for key in each.asks}))
        case "part":
            parts.add_part(turn, said.part)
        case "technology":
            parts.add_technology(turn, said.technology)
        case "decision":
            deciding.add_decision(turn, said.decision)
        case "code change":
            changing.add(turn, said.code)
