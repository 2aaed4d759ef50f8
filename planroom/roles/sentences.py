"""The PM's reading of a long brief, where each sentence stays whole.

Read clause by clause, a document's lists of fields and its praise of itself each become a feature.
"""

from collections.abc import Mapping, Sequence

from planroom.brief.pieces import bare
from planroom.llm.budget import Prompt
from planroom.llm.forms import choice, keyed
from planroom.plan.contract import Line
from planroom.plan.model import Ask
from planroom.roles.clauses import Clause
from planroom.roles.context import Subject, TurnContext

# What a sentence may be about, and the label that it then gets. Only a feature or a rule is designed.
_LABELS = {
    "action": "feature",
    "input": "constraint",
    "rule": "rule",
    "quality": "constraint",
    "internals": "constraint",
    "goal": "title",
    "definition": "background",
}
_ANSWER = keyed("Sentence", {"about": (Line, ""), "is": choice(_LABELS)})
_SENTENCE_TOKENS = 30


def _label(ask: Ask, said: str) -> str:
    """An entry of a list is never dropped as mere background."""
    label = _LABELS[said]
    return "constraint" if label in ("title", "background") and ask.kind != "unsorted" else label


def read_sentences(turn: TurnContext, asks: Sequence[Ask]) -> dict[str, list[Clause]]:
    """By ask. A sentence that gets no answer stands as a feature."""

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("pm/sentences", with_idea=False, subjects=batch)

    subjects = [Subject(ask.id, "", _ANSWER, ask.text) for ask in asks]
    said = {key: each.given()["is"] for key, each in turn.each("sentences", subjects, prompt, _SENTENCE_TOKENS).items()}
    return {ask.id: [Clause(ask.text, _label(ask, said.get(ask.id, "action")), bare(ask.text))] for ask in asks}
