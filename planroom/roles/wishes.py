"""What each of the user's sentences wishes for, as the PM reads it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from planroom.llm import briefing
from planroom.llm.budget import Prompt, estimate
from planroom.llm.forms import Text, choice, either, form, some
from planroom.llm.replies import read_word
from planroom.llm.speaker import OPTIONAL
from planroom.plan.items import Ask
from planroom.roles.context import Subject, TurnContext
from planroom.roles.fates import MOST_IN_A_SHORT_BRIEF

_READING_TOKENS, _MOST_FOR_AN_ASK = 100, 8
_Wish = either(
    form("Wish", **{"is": choice(["title", "feature", "rule", "constraint"]), "text": Text}),
    form("Quality", **{"is": choice(["quality"]), "text": Text, "verify": Text}),
    form("Background", **{"is": choice(["background"])}),
)
# Unless it first lists what a sentence says, a small model copies the whole sentence as one requirement.
_Reading = form("Reading", says=(some(Text, 1, _MOST_FOR_AN_ASK), []), so=some(_Wish, 1, _MOST_FOR_AN_ASK))
_LABELS = ("feature", "rule", "platform", "situation")
_NEEDS = {"behaviour": "rule", "condition": "constraint"}
_TIMES = ("today", "future")


class Wish(NamedTuple):
    text: str
    label: str  # any but "feature", "rule" and "quality" is a constraint
    verify: str = ""


def read(turn: TurnContext, asks: Sequence[Ask]) -> dict[str, list[Wish]]:
    """By the ID of each ask that the model could read. One that is only background has no wish."""
    if turn.profile.reads_the_notation or len(asks) > MOST_IN_A_SHORT_BRIEF:
        return _at_once(turn, asks)
    if turn.profile.is_of_middle_size:  # it takes a wish for background, so there the user's own words stand
        said = _at_once(turn, asks)
        said = {ask.id: said[ask.id] or [Wish(ask.text, "constraint")] for ask in asks if ask.id in said}
        return {key: [_read_again(turn, key, wish) for wish in own] for key, own in said.items()}
    parts = turn.side_by_side([partial(turn.tried, partial(_split, turn, ask)) for ask in asks])
    return {ask.id: _wishes(turn, ask, own) for ask, own in zip(asks, parts, strict=True) if own}


def _as_read(ask: Ask) -> str:
    text = f"(Under {ask.section}) {ask.text}" if ask.section else ask.text
    return f"{text} (ruled out: {', '.join(ask.rules_out)})" if ask.rules_out else text


def _idea(turn: TurnContext) -> str:
    """Only for a change, whose words may lean on it."""
    return briefing.gist(turn.plan, turn.profile.idea_tokens) if turn.plan.requirements else ""


def _at_once(turn: TurnContext, asks: Sequence[Ask]) -> dict[str, list[Wish]]:
    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("pm/requirements", subjects=batch, idea=_idea(turn))

    tokens = _READING_TOKENS + 2 * sum(estimate(ask.text) for ask in asks) // max(len(asks), 1)
    readings = turn.each("requirements", [Subject(ask.id, _Reading, _as_read(ask)) for ask in asks], prompt, tokens)
    return {key: [_wish(each) for each in said.so if hasattr(each, "text")] for key, said in readings.items()}


def _read_again(turn: TurnContext, ask: str, wish: Wish) -> Wish:
    """A model of middle size mixes up rules and constraints, and only a rule gets a task and a test."""
    if wish.label not in _NEEDS.values():
        return wish
    return wish._replace(label=label_by_need(turn, ask, wish.text) or wish.label)


def label_by_need(turn: TurnContext, key: str, text: str) -> str | None:
    """A rule if it needs code of its own, or else a constraint."""
    need = turn.word(f"need in {key}", turn.prompt("pm/need", text=text), partial(read_word, list(_NEEDS)))
    return _NEEDS[need] if need else None


def _wish(said: Any) -> Wish:
    return Wish(said.text, getattr(said, "is"), getattr(said, "verify", ""))


def _split(turn: TurnContext, ask: Ask) -> list[str]:
    """Asked to split and to label at once, a small model loses clauses, and takes every fact for a feature.

    Shown the idea beside a change, it splits the idea.
    """
    prompt = turn.prompt("pm/split", sentence=_as_read(ask), is_a_change=bool(turn.plan.requirements))
    reply, tokens = form("Parts", says=some(Text, 1, _MOST_FOR_AN_ASK)), _READING_TOKENS + estimate(ask.text)
    return list(dict.fromkeys(turn.form(f"parts of {ask.id}", prompt, reply, tokens, **OPTIONAL).says))


def _wishes(turn: TurnContext, ask: Ask, parts: Sequence[str]) -> list[Wish]:
    """A split can cut an exception off its rule. So the user's sentence stands, unless it has several features."""
    wishes = [Wish(text, _label(turn, ask, text)) for text in parts]
    labels = [wish.label for wish in wishes]
    has_several = labels.count("feature") > 1 or {"feature", "platform"} <= set(labels) or ask.rules_out
    return wishes if has_several or len(wishes) == 1 else [Wish(ask.text, min(labels, key=_LABELS.index))]


def _label(turn: TurnContext, ask: Ask, text: str) -> str:
    """In one plain word, since a small model sorts a list by copying it. With no answer, the wish is built."""

    def word(step: str, words: Sequence[str]) -> str | None:
        prompt = turn.prompt(f"pm/{step}", sentence=_as_read(ask), text=text)
        return turn.word(f"{step} in {ask.id}", prompt, partial(read_word, words))

    label = word("label", _LABELS) or "feature"
    is_doubtful = label == "situation" and not ask.rules_out  # it takes what the product is to do for a fact
    return "feature" if is_doubtful and word("time", _TIMES) == "future" else label
