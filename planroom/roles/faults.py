"""The Developer's answer to a review: each fault goes to the repair step, and what is missing is added."""

from planroom.llm.forms import Text, choice, either, form, some
from planroom.llm.speaker import OPTIONAL
from planroom.plan.items import Ask, Requirement
from planroom.roles import architect, deciding, pm, repair, specifying
from planroom.roles.context import TurnContext
from planroom.roles.views import Upto

_ADDITION_TOKENS = 120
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


def supply(turn: TurnContext, wish: Ask | Requirement | None, note: str) -> None:
    """For a note that names no item to write again: the model says which items change, and what is added."""
    plan = turn.plan
    own = [each for each in plan.requirements if wish and wish.id in (each.id, *each.asks)]
    kinds = [
        form("Operation", add=choice(["operation"]), what=Text),
        form("Requirement", add=choice(["requirement"]), text=Text),
        form("Part", add=choice(["part"]), part=architect.part_form(turn)),
        form("Technology", add=choice(["technology"]), technology=architect.technology_form()),
        form("Decision", add=choice(["decision"]), decision=deciding.decision_form(turn, with_question=True)),
        form(
            "Change", change=choice([*(key for key in plan.by_id() if not key.startswith("A-")), "approach"]), how=Text
        ),
    ]
    most = 2 * turn.profile.faults
    reply = form("Mends", mends=some(either(*kinds), 0, most))
    prompt = turn.about_plan("team/supply", Upto.TASKS, focus=[each.id for each in own], wish=wish, note=note)
    label, changes = f"mends for {wish.id if wish else 'the request'}", dict[str, str]()
    for said in turn.form(label, prompt, reply, _ADDITION_TOKENS * most, **OPTIONAL).mends:
        match getattr(said, "add", ""):
            case "operation":
                specifying.write(turn, own[:1] or plan.functional()[:1], said.what)
            case "requirement":
                plan.add(Requirement, text=said.text, asks=sorted({key for each in own for key in each.asks}))
            case "part":
                architect.add_part(turn, said.part)
            case "technology":
                architect.add_technology(turn, said.technology)
            case "decision":
                deciding.add_decision(turn, said.decision)
            case _:
                changes[said.change] = f"{changes.get(said.change, note)}\n{said.how}"
    repair.mend(turn, changes)
