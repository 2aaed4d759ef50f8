"""What a role works with during one turn: its agent, the plan, and the ways to ask the model."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from planroom.context.index import CodeIndex
from planroom.errors import ModelError
from planroom.llm import briefing
from planroom.llm.budget import Prompt, TooMuch, estimate
from planroom.llm.forms import Type, keyed
from planroom.llm.replies import Copied
from planroom.llm.speaker import OPTIONAL, Speaker
from planroom.plan.language import language_of
from planroom.plan.model import Finding, Plan

T = TypeVar("T")
R = TypeVar("R")
_USUAL_BATCH, _LARGEST_BATCH, _CALLS_FOR_A_STEP = 8, 40, 6
# Every example in the prompts is about a post room. These words show that a reply copied one.
_EXAMPLE_WORDS = ("parcel", "courier", "post room", "postage", "keep_days", "2 + 0.5 * 4", "2kg500g")
_LONGEST_KEY = 200


@dataclass(frozen=True)
class Subject:
    """One thing that a batched call asks about. Its text is its key in the reply, which keeps a small model on it.

    With no text, it is numbered from 1 in each call. Given higher numbers, a small model carries on from its example.
    """

    id: str
    text: str
    answer: Type
    note: str = ""


@dataclass
class TurnContext(Speaker):
    package = "planroom.roles"

    plan: Plan
    baseline: Plan | None = None  # the plan before the user's latest change
    concurrency: int = 1
    code: CodeIndex | None = None
    notes: dict[str, str] = field(default_factory=dict)  # by ID, what is wrong with the items to do again
    left_open: dict[str, list[Finding]] = field(default_factory=dict)  # by ID, older faults that a request leaves

    @property
    def foreign_language(self) -> str:
        """The idea's language, unless that is English or cannot be told."""
        language = language_of(self.plan.idea)
        return "" if language == "English" else language

    def prompt(
        self, step: str, *blocks: Sequence[str], topic: str = "", with_idea: bool = True, **values: Any
    ) -> Prompt:
        """The idea goes before the blocks. With a `topic`, passages of the existing code are added."""
        values |= {"language": self.foreign_language, "existing": bool(self.plan.codebase)}
        parts: list[Sequence[str]] = []
        filler = None
        if self.code and topic:
            parts.append(self.code.overview_forms(self.profile.mapped_files))
            filler = partial(self.code.excerpts, topic, estimate, most=self.profile.excerpt_tokens)
        if with_idea:
            parts.append(briefing.idea(self.plan, self.profile.idea_tokens))
        return replace(super().prompt(step, *parts, *blocks, **values), filler=filler)

    def ask(self, label: str, prompt: Prompt, reply_tokens: int, read: Callable[[str], T], **options: Any) -> T:
        own_text = " ".join([self.plan.idea, prompt.instruction, *(block[0] for block in prompt.blocks)]).lower()
        strange = [word for word in _EXAMPLE_WORDS if word not in own_text]

        def read_unless_copied(text: str) -> T:
            if any(word in text.lower() for word in strange):
                strange.clear()  # with no example in view, such a word is the model's own
                raise Copied("it was not about the user's idea")
            return read(text)

        return super().ask(label, prompt, reply_tokens, read_unless_copied, precise=True, **options)

    def each(
        self,
        label: str,
        subjects: Sequence[Subject],
        prompt: Callable[[Mapping[str, Subject]], Prompt],
        reply_tokens: int,
    ) -> dict[str, Any]:
        """By ID, an answer for each subject that the model could answer. `reply_tokens` is for one answer."""

        def ask(batch: Sequence[Subject]) -> dict[str, Any]:
            by_key: dict[str, Subject] = {}
            for subject in batch:
                key = subject.text[:_LONGEST_KEY] or str(len(by_key) + 1)
                by_key[f"{key} ({subject.id})" if key in by_key else key] = subject
            reply = keyed("Answers", {key: subject.answer for key, subject in by_key.items()})
            needed = sum(reply_tokens + estimate(key) for key in by_key)
            ids = [subject.id for subject in batch]
            limits = OPTIONAL | {"splittable": len(batch) > 1}
            try:
                values = self.form(f"{label} for {span(ids)}", prompt(by_key), reply, needed, **limits).values()
            except ModelError as error:
                if len(batch) > 1:
                    raise TooMuch(str(error)) from None  # fewer at a time may go better
                if isinstance(error, TooMuch):
                    raise
                self.caller.watcher.say(str(error))
                return {}
            return dict(zip(ids, values, strict=True))

        answers = self.side_by_side(
            [partial(in_parts, batch, ask) for batch in batches(subjects, batch_size(len(subjects)))]
        )
        return {key: value for parts in answers for part in parts for key, value in part.items()}

    def side_by_side(self, jobs: Sequence[Callable[[], T]]) -> list[T]:
        """Runs independent calls, up to LLM_CONCURRENCY at once. Results come in the order of the jobs."""
        if self.concurrency == 1 or len(jobs) < 2:
            return [job() for job in jobs]
        results: dict[int, T] = {}
        failures: list[Exception] = []
        waiting = iter(list(enumerate(jobs)))

        def work() -> None:
            for place, job in waiting:
                try:
                    if not failures:
                        results[place] = job()
                except Exception as error:
                    failures.append(error)

        # Daemon threads, since an executor would make Ctrl-C wait for the calls under way.
        workers = [threading.Thread(target=work, daemon=True) for _ in jobs[: self.concurrency]]
        for worker in workers:
            worker.start()
        for worker in workers:
            while worker.is_alive():
                worker.join(0.2)
        if failures:
            raise failures[0]
        return [results[place] for place in range(len(jobs))]


def batch_size(things: int) -> int:
    """Larger for a long brief, so that its calls stay few. A batch that overflows the window is halved."""
    return min(max(_USUAL_BATCH, -(-things // _CALLS_FOR_A_STEP)), _LARGEST_BATCH)


def batches(things: Sequence[T], most: int) -> list[Sequence[T]]:
    """As few batches as `most` allows, of even size."""
    number = -(-len(things) // most)
    return [things[place * len(things) // number : (place + 1) * len(things) // number] for place in range(number)]


def in_parts(things: Sequence[T], ask: Callable[[Sequence[T]], R]) -> list[R]:
    """Asks about all the things at once, or about each half if that is too much."""
    try:
        return [ask(things)]
    except TooMuch:
        if len(things) < 2:
            raise
    half = len(things) // 2
    return in_parts(things[:half], ask) + in_parts(things[half:], ask)


def span(ids: Sequence[str]) -> str:
    return ", ".join(ids) if len(ids) < 3 else f"{ids[0]} to {ids[-1]}"
