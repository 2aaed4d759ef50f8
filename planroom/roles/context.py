"""What a role works with during one turn: its agent, the plan, and the ways to ask the model."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel

from planroom.context.index import CodeIndex
from planroom.errors import ModelError
from planroom.llm.budget import Prompt, TooMuch, estimate
from planroom.llm.caller import Caller, Copied, Question, read_form
from planroom.llm.client import ConversableAgent, model_of
from planroom.llm.forms import Keyed, Type, keyed
from planroom.llm.profile import Profile, profile_for
from planroom.llm.prompts import has_template, render
from planroom.llm.schema import schema_of
from planroom.plan.model import Plan
from planroom.plan.words import language_of
from planroom.roles import briefing

T = TypeVar("T")
R = TypeVar("R")
FormT = TypeVar("FormT", bound=BaseModel)
_USUAL_BATCH, _LARGEST_BATCH, _CALLS_FOR_A_STEP = 8, 40, 6
OPTIONAL: dict[str, Any] = {"optional": True, "attempts": 2}  # the plan goes on without an answer
# Every example in the prompts is about a post room. These words show that a reply copied one.
_EXAMPLE_WORDS = ("parcel", "courier", "post room", "postage", "keep_days", "2 + 0.5 * 4", "2kg500g")
_LONGEST_KEY = 200


@dataclass(frozen=True)
class Subject:
    """One thing that a batched call asks about. Its text is its key in the reply, which keeps a small model on it."""

    id: str
    text: str
    answer: Type
    note: str = ""


@dataclass
class TurnContext:
    agent: ConversableAgent
    caller: Caller
    plan: Plan
    baseline: Plan | None = None  # the plan before the user's latest change
    concurrency: int = 1
    code: CodeIndex | None = None
    notes: dict[str, str] = field(default_factory=dict)  # by ID, what is wrong with the items to do again

    @property
    def profile(self) -> Profile:
        return profile_for(model_of(self.agent).billions)

    @property
    def foreign_language(self) -> str:
        """The idea's language, unless that is English or cannot be told."""
        language = language_of(self.plan.idea)
        return "" if language == "English" else language

    def prompt(
        self, step: str, *blocks: Sequence[str], topic: str = "", with_idea: bool = True, **values: Any
    ) -> Prompt:
        """The step's example, the idea, the blocks, and last the instruction, which a small model heeds most.

        With a `topic`, passages of the existing code are added.
        """
        values |= {"language": self.foreign_language, "existing": bool(self.plan.codebase)}
        parts: list[Sequence[str]] = []
        example = ""
        if has_template("planroom.roles", f"{step} example"):
            example = render("planroom.roles", f"{step} example", **values)
        filler = None
        if self.code and topic:
            parts.append(self.code.overview_forms(self.profile.mapped_files))
            filler = partial(self.code.excerpts, topic, estimate, most=self.profile.excerpt_tokens)
        if with_idea:
            parts.append(briefing.idea(self.plan, self.profile.idea_tokens))
        instruction = render("planroom.roles", step, **values)
        return Prompt(self.agent.system_message, [*parts, *blocks], instruction, filler, example)

    def ask(self, label: str, prompt: Prompt, room: int, read: Callable[[str], T], **options: Any) -> T:
        own_text = " ".join([self.plan.idea, prompt.instruction, *(block[0] for block in prompt.blocks)]).lower()
        strange = [word for word in _EXAMPLE_WORDS if word not in own_text]

        def read_unless_copied(text: str) -> T:
            if any(word in text.lower() for word in strange):
                strange.clear()  # with no example in view, such a word is the model's own
                raise Copied("it was not about the user's idea")
            return read(text)

        return self.caller.ask(self.agent, Question(label, prompt, room, read_unless_copied, precise=True, **options))

    def form(
        self, label: str, prompt: Prompt, reply: type[FormT], room: int, use: Callable[[FormT], T], **options: Any
    ) -> T:
        """Asks for a reply of the given type. `use` turns it into the result, and may find it Unusable."""
        options = {"schema": schema_of(reply), "shows_example": True} | options
        return self.ask(label, prompt, room, lambda text: use(read_form(reply, text)), **options)

    def each(
        self,
        label: str,
        subjects: Sequence[Subject],
        prompt: Callable[[Mapping[str, Subject]], Prompt],
        room: int,
        **options: Any,
    ) -> dict[str, Any]:
        """By ID, an answer for each subject that the model could answer. `room` is for one answer."""

        def ask(batch: Sequence[Subject]) -> dict[str, Any]:
            by_key: dict[str, Subject] = {}
            for subject in batch:
                key = subject.text[:_LONGEST_KEY]
                by_key[f"{key} ({subject.id})" if key in by_key else key] = subject
            reply = keyed("Answers", {key: subject.answer for key, subject in by_key.items()})
            needed = sum(room + estimate(key) for key in by_key)
            ids = [subject.id for subject in batch]
            limits = OPTIONAL | {"splittable": len(batch) > 1} | options
            try:
                values = self.form(f"{label} for {span(ids)}", prompt(by_key), reply, needed, Keyed.values, **limits)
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


def as_is(reply: T) -> T:
    return reply
