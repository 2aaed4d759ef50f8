"""Asks many small questions. A few go one to a call, which a small model answers best; many share their calls."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any

from planroom.errors import ModelError
from planroom.llm.budget import Prompt
from planroom.llm.caller import Unusable
from planroom.llm.forms import Keyed, keyed, lenient
from planroom.roles.context import OPTIONAL, TurnContext, batch_size, batches, in_parts

_MOST_ASKED_ALONE = 12


@dataclass(frozen=True)
class Job:
    label: str
    prompt: Prompt
    reply_type: type[Any]
    room: int
    use: Callable[[Any], Any]  # never returns None, and may find the reply Unusable
    options: dict[str, Any] = field(default_factory=dict)


def calls_for(jobs: int) -> int:
    return jobs if jobs <= _MOST_ASKED_ALONE else -(-jobs // batch_size(jobs))


def _alone(turn: TurnContext, job: Job) -> Any:
    try:
        return turn.form(job.label, job.prompt, job.reply_type, job.room, job.use, **OPTIONAL | job.options)
    except ModelError as error:
        turn.caller.watcher.say(str(error))
        return None


def _together(turn: TurnContext, jobs: Sequence[Job]) -> list[Any]:
    """A job whose part of the reply is no good gets None."""
    if len(jobs) == 1:
        return [None]
    blocks = list({tuple(block): block for job in jobs for block in job.prompt.blocks}.values())
    parts = [f"Question {number}: {job.prompt.instruction}" for number, job in enumerate(jobs, 1)]
    instruction = "\n\n".join([*parts, "Answer each question under its number."])
    prompt = replace(jobs[0].prompt, blocks=blocks, instruction=instruction)
    reply_type = keyed("Answers", {str(number): lenient(job.reply_type) for number, job in enumerate(jobs, 1)})
    label, room = f"{jobs[0].label} and {len(jobs) - 1} more", sum(job.room for job in jobs)
    replies = turn.form(label, prompt, reply_type, room, Keyed.values, splittable=True, **OPTIONAL)
    results: list[Any] = [None] * len(jobs)
    for place, (job, reply) in enumerate(zip(jobs, replies, strict=True)):
        with suppress(Unusable):
            results[place] = None if reply is None else job.use(reply)
    return results


def _in_halves(turn: TurnContext, jobs: Sequence[Job]) -> list[Any]:
    try:
        return [result for part in in_parts(jobs, partial(_together, turn)) for result in part]
    except ModelError:
        return [None] * len(jobs)


def ask_all(turn: TurnContext, jobs: Sequence[Job]) -> list[Any]:
    """Each job's result, or None where the model gave no usable reply."""
    results: dict[int, Any] = {}
    if len(jobs) > _MOST_ASKED_ALONE:
        # Only questions that share their example can share a call.
        by_example = sorted(range(len(jobs)), key=lambda place: jobs[place].prompt.example)
        groups = [list(group) for _, group in groupby(by_example, key=lambda place: jobs[place].prompt.example)]
        packs = [pack for group in groups for pack in batches(group, batch_size(len(jobs)))]
        answers = turn.side_by_side([partial(_in_halves, turn, [jobs[place] for place in pack]) for pack in packs])
        for pack, own in zip(packs, answers, strict=True):
            results |= {place: result for place, result in zip(pack, own, strict=True) if result is not None}
    waiting = [place for place in range(len(jobs)) if place not in results]
    results |= zip(waiting, turn.side_by_side([partial(_alone, turn, jobs[place]) for place in waiting]), strict=True)
    return [results[place] for place in range(len(jobs))]
