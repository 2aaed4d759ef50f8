"""The PM's reading of a sentence. Asked clause by clause, a small model skips nothing and invents little."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

from planroom.brief.pieces import bare, clauses
from planroom.errors import ModelError
from planroom.llm import briefing
from planroom.llm.budget import Prompt
from planroom.llm.forms import Text, Type, choice, either, form, keyed, steered
from planroom.llm.speaker import OPTIONAL
from planroom.plan.conventions import usual_names
from planroom.plan.language import words
from planroom.plan.model import Ask
from planroom.plan.technologies import named_in
from planroom.roles.context import Subject, TurnContext

_LATER_LABELS = ("detail", "rule", "constraint", "background")
_OPENING_LABELS = (*_LATER_LABELS, "title")
_CLAUSE_TOKENS = 45
_LOOSE = "loose"


@dataclass
class Clause:
    text: str
    label: str = "feature"
    action: str = ""
    section: str = ""


def _action_type(turn: TurnContext) -> Type:
    return Text if turn.foreign_language else steered('^A user can [^"\\\\\\n]+$')


def _head_and_tail(opening: str) -> list[str]:
    """Left whole, "a shop with a wish list" is read as a mere title, and its first feature is lost."""
    words = opening.split(" ")
    cut = next((place for place, word in enumerate(words) if place and word in usual_names().connectives), None)
    return [" ".join(words[:cut]) + " ", " ".join(words[cut:])] if cut else [opening]


def _wanted_clauses(ask: Ask) -> list[str]:
    """Without those that a sentence adds only to rule something out."""
    first, *rest = [text for text in clauses(ask.text) if bare(text)] or [ask.text]
    return [first, *(text for text in rest if not any(out.casefold() in text.casefold() for out in ask.rules_out))]


def _running_text(parts: Sequence[Clause]) -> str:
    """Under their headings, which may be all that says what "it" is."""
    passages = []
    for section, group in groupby(parts, key=lambda clause: clause.section):
        text = "".join(each.text if each.text != bare(each.text) else f"{each.text}. " for each in group).strip()
        passages.append(f"(Under {section}) {text}" if section else text)
    return "\n".join(passages)


def read_clauses(turn: TurnContext, asks: Sequence[Ask]) -> dict[str, list[Clause]]:
    """By ask. A clause that gets no answer stands as a feature, as the user wrote it."""
    cut = {ask.id for ask in asks[:1] if not turn.plan.functional()}
    found = _read(turn, asks, cut)
    # The product may also be introduced after a remark or two.
    titles = {key for key, own in found.items() if own[0].label == "title" and len(_head_and_tail(own[0].text)) > 1}
    return _read(turn, asks, cut | titles) if titles else found


def _read(turn: TurnContext, asks: Sequence[Ask], cut: Collection[str]) -> dict[str, list[Clause]]:
    """`cut` has the asks whose opening clause is asked about in two parts."""
    found = {}
    for ask in asks:
        texts = [ask.text] if ask.kind == "story" else _wanted_clauses(ask)
        if ask.id in cut and ask.kind != "story":
            texts[:1] = _head_and_tail(texts[0])
        found[ask.id] = [Clause(text, action=bare(text), section=ask.section) for text in texts]
    by_id = {f"{key}.{place}": clause for key, own in found.items() for place, clause in enumerate(own, 1)}
    feature = keyed("Feature", {"is": choice(["feature"]), "text": _action_type(turn)})
    whole = keyed("Whole", {"is": choice(["feature", "rule", "constraint"])})
    openings = {f"{key}.1" for key in found}

    stories = {f"{ask.id}.1" for ask in asks if ask.kind == "story"}

    def answer(key: str) -> Type:
        if key in stories:  # a whole sentence in a list is a requirement as it stands
            return whole
        labels = _OPENING_LABELS if key in openings else _LATER_LABELS
        return either(feature, keyed("Other", {"is": choice(labels)}))

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        in_part = len(batch) < len(by_id) or bool(turn.plan.requirements)
        text = _running_text([by_id[subject.id] for subject in batch.values()])
        return turn.prompt("pm/actions", with_idea=in_part, in_part=in_part, text=text)

    subjects = [Subject(key, bare(clause.text), answer(key)) for key, clause in by_id.items()]
    for key, said in turn.each("actions", subjects, prompt, _CLAUSE_TOKENS).items():
        by_id[key].label, by_id[key].action = said.given()["is"], said.given().get("text", "")
        if key in stories:
            by_id[key].action = bare(by_id[key].text)
    before = ""
    for own in found.values():
        _attach_details(own, before)
        before = own[-1].label
    loose = [Subject(key, bare(c.text), whole) for key, c in by_id.items() if c.label == _LOOSE]
    labels = turn.each("details", loose, prompt, _CLAUSE_TOKENS)
    for subject in loose:
        clause = by_id[subject.id]
        clause.label = labels[subject.id].given()["is"] if subject.id in labels else "feature"
        clause.action = subject.text
    return found


def _attach_details(sentence: Sequence[Clause], before: str) -> None:
    """No detail is lost: it joins the rule or background before it, is quoted in an action, or is asked about again."""
    label = ""
    if all(clause.label == "detail" for clause in sentence):  # it goes on from the sentence before
        label = "background" if before == "background" else "rule"
    quoted = {word for clause in sentence for word in words(clause.action)}
    for clause in sentence:
        if clause.label == "detail" and label in ("rule", "constraint", "background"):
            clause.label = label
        elif clause.label == "detail" and not named_in(clause.text) and not quoted.issuperset(words(clause.text)[1:]):
            clause.label = _LOOSE
        label = clause.label


def missing_action(turn: TurnContext, ask: Ask) -> str:
    """Asks again, and this time only an action will do."""
    known = briefing.block("Requirements so far:", (f"- {requirement.text}" for requirement in turn.plan.functional()))
    prompt = turn.prompt("pm/missing", [known, ""], with_idea=False, text=ask.text, problem=turn.notes.get(ask.id, ""))
    reply_type = form("Action", text=_action_type(turn))
    with suppress(ModelError):
        said = turn.form(f"action for {ask.id}", prompt, reply_type, _CLAUSE_TOKENS, **OPTIONAL)
        return str(said.text)
    return ""
