"""The Developer's answer to a review: each fault goes to the repair step, and what is missing is added."""

from planroom.plan.items import Ask, Requirement
from planroom.roles import architect, pm, repair
from planroom.roles.context import TurnContext
from planroom.roles.supplying import supply

_MENDED_BY_FILLING_IN = ("no-task", "no-test", "no-operation", "unwritten")


def answer(turn: TurnContext) -> None:
    plan, before = turn.plan, turn.plan.model_copy(deep=True)
    notes = repair.notes_from(plan, (each for each in turn.faults if each.rule not in _MENDED_BY_FILLING_IN))
    known = plan.by_id()
    wishes = {key: note for key, note in notes.items() if isinstance(known.get(key), Ask | Requirement)}
    repair.mend(turn, {key: note for key, note in notes.items() if key not in wishes})
    for key, note in wishes.items():
        if wish := plan.by_id().get(key):
            assert isinstance(wish, Ask | Requirement)
            turn.tried(lambda wish=wish, note=note: supply(turn, wish, note))  # type: ignore[misc]
    repair.follow(turn, before)
    pm.cover_asks(turn)
    architect.reply(turn)
