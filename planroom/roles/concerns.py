"""Which notes apply to the product."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

from planroom.llm.budget import Prompt
from planroom.llm.forms import choice
from planroom.llm.replies import Unusable, read_word
from planroom.notes.library import Note
from planroom.roles.context import Subject, TurnContext


def find(turn: TurnContext, sure: Collection[str] = ()) -> list[Note]:
    """One yes or no for each note. Told to pick from a list, a small model picks as many as it may.

    `sure` names those that the model has chosen already, with the kind of product. They come after the idea's own.
    """
    if turn.settled_interface:  # the idea still describes the product as it first was
        return [note for note in turn.notes if note.name in turn.plan.concerns]
    doubtful = [note for note in turn.notes if note.when and note.name not in sure]
    kept = (_in_batches if turn.profile.concerns_a_call > 1 else _in_several_wordings)(turn, doubtful)
    found = [note for note in turn.notes if note in kept or note not in doubtful]
    return sorted(found, key=lambda note: note.name in sure)


def _in_batches(turn: TurnContext, notes: Sequence[Note]) -> list[Note]:
    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("architect/concerns", turn.idea, subjects=batch)

    subjects = [Subject(note.name, choice(["yes", "no"]), note.when) for note in notes]
    said = turn.each("concerns", subjects, prompt, 8, turn.profile.concerns_a_call)
    return [note for note in notes if said.get(note.name) == "yes"]


def _in_several_wordings(turn: TurnContext, notes: Sequence[Note]) -> list[Note]:
    """A smaller model says yes to two or three times too many, and then knows most of those for guesses."""
    if turn.profile.is_of_middle_size:
        kept = _one_by_one(turn, "truth", "concerns for", ("true", "false"), notes)
        kept = _one_by_one(turn, "concern", "doubts about", ("yes", "no"), kept)
    else:
        kept = _one_by_one(turn, "concern", "concerns for", ("yes", "no"), notes)
    return _one_by_one(turn, "grounds", "grounds for", ("says",), kept)


def _one_by_one(turn: TurnContext, step: str, label: str, words: Sequence[str], notes: Sequence[Note]) -> list[Note]:
    """Those that get the first of the words. In plain text, this takes a third of the time."""
    idea = turn.idea

    def read(reply: str) -> str:
        """With one word, any other reply is a no: told which words it may use, a tiny model only takes the first."""
        try:
            return read_word(words, reply)
        except Unusable:
            if len(words) > 1:
                raise
            return ""

    def word(note: Note) -> str | None:
        return turn.word(f"{label} {note.name}", turn.prompt(f"architect/{step}", idea, when=note.when), read)

    answers = turn.side_by_side([partial(word, note) for note in notes])
    return [note for note, answer in zip(notes, answers, strict=True) if answer == words[0]]
