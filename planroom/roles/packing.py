"""Asks many small questions. A few go one to a call, which a small model answers best; many share their calls."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any

from planroom.errors import ModelError
from planroom.llm.budget import Prompt
from planroom.llm.forms import keyed, lenient
from planroom.llm.replies import Unusable
from planroom.llm.speaker import OPTIONAL
from planroom.roles.context import TurnContext, batch_size, batches, in_parts

_MOST_ASKED_ALONE = 12


@dataclass(frozen=True)
class SmallQuestion:
    label: str
    prompt: Prompt
    reply_type: type[Any]
    reply_tokens: int
    use: Callable[[Any], Any]  # never returns None, and may find the reply Unusable
    options: dict[str, Any] = field(default_factory=dict)


def calls_for(questions: int) -> int:
    return questions if questions <= _MOST_ASKED_ALONE else -(-questions // batch_size(questions))


def _alone(turn: TurnContext, question: SmallQuestion) -> Any:
    try:
        return turn.form_for(
            question.use,
            question.label,
            question.prompt,
            question.reply_type,
            question.reply_tokens,
            **OPTIONAL | question.options,
        )
    except ModelError as error:
        turn.caller.watcher.say(str(error))
        return None


def _together(turn: TurnContext, questions: Sequence[SmallQuestion]) -> list[Any]:
    """A question whose part of the reply is no good gets None."""
    if len(questions) == 1:
        return [None]
    blocks = list({tuple(block): block for question in questions for block in question.prompt.blocks}.values())
    parts = [f"Question {number}: {question.prompt.instruction}" for number, question in enumerate(questions, 1)]
    instruction = "\n\n".join([*parts, "Answer each question under its number."])
    prompt = replace(questions[0].prompt, blocks=blocks, instruction=instruction)
    reply_type = keyed(
        "Answers", {str(number): lenient(question.reply_type) for number, question in enumerate(questions, 1)}
    )
    label, reply_tokens = (
        f"{questions[0].label} and {len(questions) - 1} more",
        sum(question.reply_tokens for question in questions),
    )
    replies = turn.form(label, prompt, reply_type, reply_tokens, splittable=True, **OPTIONAL).values()
    results: list[Any] = [None] * len(questions)
    for place, (question, reply) in enumerate(zip(questions, replies, strict=True)):
        with suppress(Unusable):
            results[place] = None if reply is None else question.use(reply)
    return results


def _in_halves(turn: TurnContext, questions: Sequence[SmallQuestion]) -> list[Any]:
    try:
        return [result for part in in_parts(questions, partial(_together, turn)) for result in part]
    except ModelError:
        return [None] * len(questions)


def ask_all(turn: TurnContext, questions: Sequence[SmallQuestion]) -> list[Any]:
    """Each question's result, or None where the model gave no usable reply."""
    results: dict[int, Any] = {}
    if len(questions) > _MOST_ASKED_ALONE:
        # Only questions that share their example can share a call.
        by_example = sorted(range(len(questions)), key=lambda place: questions[place].prompt.example)
        groups = [list(group) for _, group in groupby(by_example, key=lambda place: questions[place].prompt.example)]
        packs = [pack for group in groups for pack in batches(group, batch_size(len(questions)))]
        answers = turn.side_by_side([partial(_in_halves, turn, [questions[place] for place in pack]) for pack in packs])
        for pack, own in zip(packs, answers, strict=True):
            results |= {place: result for place, result in zip(pack, own, strict=True) if result is not None}
    waiting = [place for place in range(len(questions)) if place not in results]
    results |= zip(
        waiting, turn.side_by_side([partial(_alone, turn, questions[place]) for place in waiting]), strict=True
    )
    return [results[place] for place in range(len(questions))]
