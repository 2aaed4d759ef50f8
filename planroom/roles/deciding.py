"""The Architect's decisions: on the PM's open questions, the user's field, the product itself, and the notes."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

from planroom.llm.budget import Prompt
from planroom.llm.forms import Text, Type, choice, either, form, some
from planroom.llm.profile import Profile
from planroom.llm.speaker import OPTIONAL
from planroom.notes.library import Note, Question
from planroom.plan.items import Decision, Requirement
from planroom.plan.model import Plan
from planroom.roles.context import Subject, TurnContext
from planroom.roles.views import Upto

_SKIP, _DECISION_TOKENS, _QUESTION_TOKENS = "skip", 110, 30
_Adapted = form("Adapted", about=Text, answer=Text)


def _upto(turn: TurnContext) -> Upto:
    return Upto.PARTS if turn.plan.components else Upto.DECISIONS


def served(plan: Plan) -> Type:
    return choice(requirement.id for requirement in plan.requirements)


def decision_form(turn: TurnContext, *, with_question: bool) -> Type:
    """A small model cannot tell what the idea leaves open, so all its decisions are to be confirmed."""
    fields: dict[str, Type] = {"question": Text} if with_question else {}
    fields["answer"] = Text
    if turn.profile.reads_the_notation:
        fields |= {"serves": served(turn.plan), "confirm": (bool, True)}
    return form("Decision", **fields) if len(fields) > 1 else Text


def add_decision(turn: TurnContext, said: Any, question: str = "", concern: str = "") -> Decision:
    return turn.plan.add(
        Decision,
        question=getattr(said, "question", question),
        answer=getattr(said, "answer", said),
        assumed=getattr(said, "confirm", True),
        requirements=[said.serves] if hasattr(said, "serves") else [],
        concern=concern,
    )


def assume_answers(turn: TurnContext) -> None:
    """The work cannot wait for the user, so each open question becomes a decision for them to confirm."""
    plan = turn.plan

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        return turn.about_plan("architect/open questions", _upto(turn), subjects=batch)

    answer = form("Assumption", answer=Text, serves=served(plan))
    questions = {f"question {number}": text for number, text in enumerate(plan.open_questions, 1)}
    subjects = [Subject(key, answer, text) for key, text in questions.items()]
    for key, said in turn.each("answers", subjects, prompt, _DECISION_TOKENS, turn.profile.questions_a_call).items():
        plan.add(Decision, question=questions[key], answer=said.answer, assumed=True, requirements=[said.serves])
        plan.open_questions.remove(questions[key])


def from_practice(turn: TurnContext) -> None:
    """Asked only as an engineer, a model settles locks and retries, and misses how the work is really done."""
    _ask(turn, "practice", [], 0, turn.profile.field_decisions)


def hard_questions(turn: TurnContext, only: Sequence[Requirement], most: int) -> None:
    """They come before the notes' questions, which a small model would otherwise only repeat."""
    _ask(turn, "hard questions", only, int(not only), most)


def _ask(turn: TurnContext, step: str, only: Sequence[Requirement], least: int, most: int) -> None:
    if not most:
        return
    reply = form("Decisions", decisions=some(decision_form(turn, with_question=True), least, most))
    prompt = turn.about_plan(f"architect/{step}", _upto(turn), focus=[each.id for each in only], only=only)
    said = turn.form(step, prompt, reply, _DECISION_TOKENS * most, needs_thought=True, **OPTIONAL)
    for decision in said.decisions:
        added = add_decision(turn, decision)
        added.requirements = added.requirements or [each.id for each in only]


def _first_questions(notes: Sequence[Note], profile: Profile) -> dict[str, tuple[Note, Question]]:
    """Each note's first question comes before any note's second. A note that always applies is never cut short."""
    asked = [(at, note, each) for note in notes for at, each in enumerate(note.questions, 1)]
    early = [(at, note.name) for at, note, _ in asked if note.when and at <= profile.questions_a_note]
    kept = sorted(early, key=itemgetter(0))[: profile.note_decisions]
    return {f"{note.name} {at}": (note, each) for at, note, each in asked if not note.when or (at, note.name) in kept}


def leave_open(turn: TurnContext) -> None:
    """A model of middle size asks good questions, and most of its answers are false. So they go to the user."""
    most = turn.profile.own_decisions
    prompt, reply = turn.prompt("architect/problems", turn.idea, most=most), form("Open", questions=some(Text, 1, most))
    said = turn.form("problems", prompt, reply, _QUESTION_TOKENS * most, **OPTIONAL)
    turn.plan.open_questions += dict.fromkeys(said.questions)


def settle(turn: TurnContext, notes: Sequence[Note]) -> None:
    """Shown the plan, a smaller model loses the advice's substance. Unless it first says what the advice is about
    here, it only copies it.
    """
    questions = _first_questions(notes, turn.profile)
    adapts = not (turn.profile.reads_the_notation or turn.foreign_language or turn.code)
    answer = either(decision_form(turn, with_question=bool(turn.foreign_language)), choice([_SKIP]))
    subjects = [
        Subject(key, _Adapted if adapts else answer, f"{each.ask} Advice: {each.usually}")
        if each.usually
        else Subject(key, answer, each.ask)
        for key, (_, each) in questions.items()
    ]

    def prompt(batch: Mapping[str, Subject]) -> Prompt:
        if all(each.answer is _Adapted for each in batch.values()):
            return turn.prompt("architect/adapt", turn.idea, *turn.draft_blocks, subjects=batch)
        return turn.about_plan("architect/settle", _upto(turn), subjects=batch)

    answers = turn.each("decisions", subjects, prompt, _DECISION_TOKENS, turn.profile.questions_a_call)
    for key, said in answers.items():
        if getattr(said, "answer", said).strip(" .").lower() != _SKIP:
            add_decision(turn, said, questions[key][1].ask, questions[key][0].name)
