"""Which notes apply to the product."""

from collections.abc import Mapping, Sequence
from functools import partial

from planroom.llm.budget import Prompt
from planroom.llm.forms import choice, form
from planroom.llm.replies import read_yes_or_no
from planroom.llm.speaker import OPTIONAL
from planroom.notes.library import Note
from planroom.plan.items import Requirement
from planroom.roles.context import Subject, TurnContext

_NONE, _PICK_TOKENS, _MOST_REQUIREMENTS = "none of these", 40, 16


def find(turn: TurnContext) -> list[Note]:
    """One yes or no for each note. Told to pick from a list, a small model picks as many as it may."""
    idea = turn.idea

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("architect/concerns", idea, subjects=batch)

    def alone(note: Note) -> str | None:
        asked = turn.prompt("architect/concern", idea, when=note.when)
        return turn.tried(
            lambda: turn.ask(f"concerns for {note.name}", asked, 1, read_yes_or_no, is_a_word=True, **OPTIONAL)
        )

    doubtful, most = [note for note in turn.notes if note.when], turn.profile.concerns_a_call
    if most > 1:
        said = turn.each(
            "concerns", [Subject(n.name, choice(["yes", "no"]), n.when) for n in doubtful], prompt, 8, most
        )
    else:  # in plain text, this takes a third of the time
        answers = turn.side_by_side([partial(alone, note) for note in doubtful])
        said = {note.name: answer for note, answer in zip(doubtful, answers, strict=True)}
    kept = [note for note in doubtful if said.get(note.name) == "yes"]
    if len(kept) > 1 and not turn.profile.reads_the_notation:
        kept = _closest(turn, kept)
    return [note for note in turn.notes if not note.when or note in kept]


def _closest(turn: TurnContext, notes: Sequence[Note]) -> list[Note]:
    """A smaller model says yes to twice too many. A wrong note loses when each requirement can have only one."""
    reply = form("Closest", closest=choice([*(note.when for note in notes), _NONE]))

    def pick(requirement: Requirement) -> str:
        prompt = turn.prompt("architect/closest", turn.idea, notes=notes, text=requirement.text, none=_NONE)
        return str(turn.form(f"concern of {requirement.id}", prompt, reply, _PICK_TOKENS, **OPTIONAL).closest)

    asked = sorted(turn.plan.requirements, key=lambda each: each.kind != "functional")[:_MOST_REQUIREMENTS]
    picked = turn.side_by_side([partial(turn.tried, partial(pick, each)) for each in asked])
    return [note for note in notes if note.when in picked or not any(picked)]
