"""The PM's reading of a sentence. Asked clause by clause, a small model skips nothing and invents little."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from planroom.errors import ModelError
from planroom.llm.budget import Prompt
from planroom.llm.forms import Text, Type, choice, form, keyed, steered
from planroom.plan.asks import clauses
from planroom.plan.conventions import usual_names
from planroom.plan.model import Ask
from planroom.plan.technologies import named_in
from planroom.plan.words import words
from planroom.roles import briefing
from planroom.roles.context import OPTIONAL, Subject, TurnContext, as_is

_LATER_LABELS = ("detail", "rule", "constraint", "background")
_OPENING_LABELS = (*_LATER_LABELS, "title")
_CLAUSE_TOKENS = 45


@dataclass
class Clause:
    text: str
    label: str = "feature"
    action: str = ""


def bare(clause: str) -> str:
    return clause.strip(" ,;:，；：、")


def _action_type(turn: TurnContext) -> Type:
    return Text if turn.foreign_language else steered('^A user can [^"\\\\\\n]+$')


def _either(first: Type, second: Type) -> Type:
    return Annotated[first | second, Field(union_mode="left_to_right")]


def _head_and_tail(opening: str) -> list[str]:
    """Left whole, "a shop with a wish list" is read as a mere title, and its first feature is lost."""
    words = opening.split(" ")
    cut = next((place for place, word in enumerate(words) if place and word in usual_names().connectives), None)
    return [" ".join(words[:cut]) + " ", " ".join(words[cut:])] if cut else [opening]


def read_clauses(turn: TurnContext, asks: Sequence[Ask]) -> dict[str, list[Clause]]:
    """By ask. A clause that gets no answer stands as a feature, as the user wrote it."""
    found = {}
    for ask in asks:
        texts = [text for text in clauses(ask.text) if bare(text)]
        if ask is asks[0] and not turn.plan.functional():
            texts[:1] = [part for text in texts[:1] for part in _head_and_tail(text)]
        found[ask.id] = [Clause(text, action=bare(text)) for text in texts]
    by_id = {f"{key}.{place}": clause for key, own in found.items() for place, clause in enumerate(own, 1)}
    feature = keyed("Feature", {"is": choice(["feature"]), "text": _action_type(turn)})
    openings = {f"{key}.1" for key in found}

    def answer(key: str) -> Type:
        labels = _OPENING_LABELS if key in openings else _LATER_LABELS
        return _either(feature, keyed("Other", {"is": choice(labels)}))

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        in_part = len(batch) < len(by_id) or bool(turn.plan.requirements)
        texts = (by_id[subject.id].text for subject in batch.values())
        text = "".join(each if each != bare(each) else f"{each}. " for each in texts).strip()
        return turn.prompt("pm/actions", with_idea=in_part, in_part=in_part, text=text)

    subjects = [Subject(key, bare(clause.text), answer(key)) for key, clause in by_id.items()]
    for key, said in turn.each("actions", subjects, prompt, _CLAUSE_TOKENS).items():
        by_id[key].label, by_id[key].action = said.given()["is"], said.given().get("text", "")
    for own in found.values():
        _attach_details(own)
    return found


def _attach_details(sentence: Sequence[Clause]) -> None:
    """No detail is lost: it joins the rule before it, is quoted in an action, or stands as a feature of its own."""
    label = "rule" if all(clause.label == "detail" for clause in sentence) else ""
    quoted = {word for clause in sentence for word in words(clause.action)}
    for clause in sentence:
        if clause.label == "detail" and label in ("rule", "constraint"):
            clause.label = label
        elif clause.label == "detail" and not named_in(clause.text) and not quoted.issuperset(words(clause.text)[1:]):
            clause.label, clause.action = "feature", bare(clause.text)
        label = clause.label


def missing_action(turn: TurnContext, ask: Ask) -> str:
    """Asks again, and this time only an action will do."""
    known = briefing.block("Requirements so far:", (f"- {requirement.text}" for requirement in turn.plan.functional()))
    prompt = turn.prompt("pm/missing", [known, ""], with_idea=False, text=ask.text, problem=turn.notes.get(ask.id, ""))
    reply_type = form("Action", text=_action_type(turn))
    with suppress(ModelError):
        said = turn.form(
            f"action for {ask.id}", prompt, reply_type, _CLAUSE_TOKENS, as_is, shows_example=False, **OPTIONAL
        )
        return str(said.text)
    return ""
