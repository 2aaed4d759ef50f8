"""The PM's first reading of a brief: which sentences are wanted, and which technologies were chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import ceil
from typing import Any

from planroom.brief.outline import COLONS
from planroom.brief.pieces import Piece, bare, split_brief
from planroom.llm.budget import Prompt, estimate
from planroom.llm.forms import Text, Type, choice, either, form, lenient, preferably, some
from planroom.llm.speaker import OPTIONAL
from planroom.plan.checks.coverage import named_in_exclusions
from planroom.plan.items import Ask
from planroom.plan.model import Plan
from planroom.plan.technologies import KNOWN, Known, named_in
from planroom.roles.context import Subject, TurnContext, batches
from planroom.spec.base import Line
from planroom.text import shorten

_VERDICT_TOKENS, _MOST_RULED_OUT, _OTHER_NAMES = 35, 6, 4
_OPENING_CHARS = 100
_SECOND_READINGS = 16  # calls; beyond that, sentences share them
MOST_IN_A_SHORT_BRIEF = 12  # sentences in doubt; a longer brief is a document, which also explains and remarks


def _verdict_type(opening: str, *, is_long: bool) -> Type:
    fates = ["wanted", "optional", "later", *(["context"] if is_long else [])]
    out: Type = (some(Text, 1, _MOST_RULED_OUT), [])
    said: dict[str, Type] = {"sentence": (preferably([opening]), "")} if opening else {}
    said["means"] = (Line, "")
    return either(
        form("Wish", **said, fate=choice(fates)),
        form("Refusal", **said, fate=choice(["excluded", "mixed"]), out=out),
    )


def _ask_fates(turn: TurnContext, label: str, asks: Sequence[Ask], *, is_long: bool) -> dict[str, Any]:
    """The reply restates each sentence, without which a small model takes every "no" for an exclusion.

    One of middle size merges sentences, and so slips by a line. The server has it begin each answer with the sentence.
    """
    quotes = turn.profile.is_of_middle_size

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("pm/fates", subjects=batch, is_long=is_long)

    reply_tokens = _VERDICT_TOKENS * (1 + quotes) + sum(estimate(ask.text) for ask in asks) // max(len(asks), 1)
    openings = [shorten(ask.text, _OPENING_CHARS) if quotes else "" for ask in asks]
    subjects = [
        Subject(ask.id, _verdict_type(opening, is_long=is_long), ask.text)
        for ask, opening in zip(asks, openings, strict=True)
    ]
    return turn.each(label, subjects, prompt, reply_tokens)


def _read_long_brief(turn: TurnContext, asks: Sequence[Ask]) -> dict[str, Any]:
    """A verdict that could lose a wish stands only if it comes again, away from the sentences around it.

    In a long list, a small model can slip by a line, or give one verdict to all. For words that only lead up to a
    sample, their place counts as the first reading.
    """
    first = {key: verdict.fate for key, verdict in _ask_fates(turn, "fates", asks, is_long=True).items()}
    first |= {ask.id: "context" for ask in asks if ask.text.endswith(COLONS)}
    unsure = [ask for ask in asks if first.get(ask.id, "wanted") != "wanted"]
    second: dict[str, Any] = {}
    for group in batches(unsure, ceil(len(unsure) / _SECOND_READINGS) or 1):
        second |= _ask_fates(turn, "second reading", group, is_long=True)
    return {key: verdict for key, verdict in second.items() if verdict.fate == first[key]}


def _verdicts(turn: TurnContext, asks: Sequence[Ask]) -> list[Any]:
    is_long = len(asks) > MOST_IN_A_SHORT_BRIEF
    verdicts = _read_long_brief(turn, asks) if is_long else _ask_fates(turn, "fates", asks, is_long=False)
    return [verdicts.get(ask.id) for ask in asks]


def _apply_verdict(ask: Ask, verdict: Any) -> None:
    """Only the user's own words can be ruled out."""
    quoted = [thing for thing in getattr(verdict, "out", []) if thing.casefold() in ask.text.casefold()]
    if any(bare(thing).casefold() == bare(ask.text).casefold() for thing in quoted):
        return  # a sentence that is only the thing's name has no word left to rule it out
    if verdict.fate == "optional":
        ask.priority, ask.optional = "could", True
    elif verdict.fate == "later":
        ask.fate = "later"
    elif verdict.fate == "context":
        ask.kind, ask.fate = "background", "context"
    elif verdict.fate == "excluded":
        ask.kind, ask.fate, ask.rules_out = "exclusion", "excluded", quoted or [ask.text]
    elif verdict.fate == "mixed":
        ask.rules_out = quoted


def _ask_headings(turn: TurnContext, label: str, subjects: Sequence[Subject]) -> dict[str, str]:
    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.prompt("pm/headings", subjects=batch)

    return {key: verdict.fate for key, verdict in turn.each(label, subjects, prompt, _VERDICT_TOKENS).items()}


def _heading_fates(turn: TurnContext, pieces: Sequence[Piece]) -> dict[str, str]:
    """The unknown headings that set things aside. One slip would lose a section, so those in a list are read twice."""
    openings: dict[str, str] = {}
    for piece in pieces:
        for heading in piece.headings:
            if piece.fate == "wanted" and piece.text != heading:
                openings.setdefault(heading, piece.text)
    verdict_type = form("Heading", means=(Line, ""), fate=choice(["wanted", "optional", "later", "excluded"]))
    headings = {f"H-{number}": heading for number, heading in enumerate(openings, 1)}
    subjects = [
        Subject(
            key, verdict_type, f'"{shorten(text, _OPENING_CHARS)}", over: {shorten(openings[text], _OPENING_CHARS)}'
        )
        for key, text in headings.items()
    ]
    first = second = _ask_headings(turn, "fates of headings", subjects)
    if len(subjects) > 1:
        unsure, second = [subject for subject in subjects if first.get(subject.id, "wanted") != "wanted"], {}
        for group in batches(unsure, ceil(len(unsure) / _SECOND_READINGS) or 1):
            second |= _ask_headings(turn, "second reading", group)
    return {headings[key]: fate for key, fate in second.items() if fate != "wanted"}


def _under_headings(piece: Piece, fates: Mapping[str, str]) -> Piece:
    said = {fates[heading] for heading in piece.headings if heading in fates}
    if piece.fate != "wanted" or not said:
        return piece
    if piece.text in piece.headings and piece.text in fates:  # it has turned out to be a heading, and no wish
        return replace(piece, kind="background", fate="context")
    if "excluded" in said:
        return replace(piece, kind="exclusion", fate="excluded")
    return replace(piece, fate="later") if "later" in said else replace(piece, priority="could")


def _pieces(turn: TurnContext, text: str) -> list[Piece]:
    pieces = split_brief(text)
    fates = _heading_fates(turn, pieces)
    placed = [_under_headings(piece, fates) for piece in pieces]
    return placed if any(piece.fate == "wanted" for piece in placed) else pieces


def _add_ask(plan: Plan, piece: Piece) -> Ask:
    if piece.is_question:
        plan.open_questions.append(piece.text)
    return plan.add(
        Ask,
        text=piece.text,
        kind=piece.kind,
        fate=piece.fate,
        priority=piece.priority,
        optional=piece.priority == "could",
        section=piece.section,
        is_sample=piece.is_code,
        rules_out=[piece.text] if piece.fate == "excluded" else [],
    )


def read_brief(turn: TurnContext, text: str) -> None:
    """Adds the text's asks to the plan. A sentence that gets no answer is wanted."""
    plan = turn.plan
    asks = [_add_ask(plan, piece) for piece in _pieces(turn, text)]
    in_doubt = [ask for ask in asks if ask.fate == "wanted"]
    verdicts = _verdicts(turn, in_doubt)
    if verdicts and all(verdict and verdict.fate not in ("wanted", "mixed") for verdict in verdicts):
        verdicts[0] = None  # nobody asks for a plan of nothing, so the opening has been misread
    for ask, verdict in zip(in_doubt, verdicts, strict=True):
        if verdict:
            _apply_verdict(ask, verdict)
    _choose_technologies(turn, [ask for ask in asks if ask.fate == "wanted" and ask.priority == "must"])
    note_exclusions(plan)


def read_answer(turn: TurnContext, question: str, answer: str) -> None:
    """The user's own answer binds the team. It may also name a technology."""
    ask = turn.plan.add(Ask, text=f"{question} {answer}", kind="constraint")
    if named_in(answer):
        _choose_technologies(turn, [ask], among=named_in(answer))


def note_exclusions(plan: Plan) -> None:
    plan.out_of_scope = list(dict.fromkeys([*plan.out_of_scope, *(t for ask in plan.asks for t in ask.rules_out)]))


def _built_with(turn: TurnContext, ask: Ask, mentioned: Sequence[Known]) -> list[Known]:
    """With no usable answer, a technology that a sentence names is chosen.

    The list is free text. Held to the known names, a model that means "Android" has to take "Go" from "as we go".
    """
    listed = some(lenient(Text), 0, len(mentioned) + _OTHER_NAMES)
    reply_type = form("Use", product=(Line, ""), about=(Line, ""), built_with=listed)
    prompt, tokens = turn.prompt("pm/technologies", sentence=ask.text), _VERDICT_TOKENS + 2 * estimate(ask.text)
    said = turn.tried(lambda: turn.form(f"technologies of {ask.id}", prompt, reply_type, tokens, **OPTIONAL))
    if not said:
        return list(mentioned)
    # A small model may name the language in the product, and then leave its list empty.
    implied = set(named_in(said.product)) - set(named_in(said.about))
    chosen = implied.union(*map(named_in, filter(None, said.built_with)))
    return [known for known in mentioned if known in chosen]


def _choose_technologies(turn: TurnContext, asks: Sequence[Ask], among: Sequence[Known] = KNOWN) -> None:
    plan = turn.plan
    undecided = {known.name for known in among} - named_in_exclusions(plan)
    for ask in asks:
        if mentioned := [known for known in named_in(ask.text) if known.name in undecided]:
            for known in _built_with(turn, ask, mentioned):
                undecided.discard(known.name)
                plan.add(Ask, text=known.name, kind="technology")
