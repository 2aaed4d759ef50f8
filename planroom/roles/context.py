"""What a role works with during one turn: its agent, the plan, and the ways to ask the model."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from planroom.context.index import CodeIndex
from planroom.errors import ModelError
from planroom.llm import briefing
from planroom.llm.budget import Prompt, estimate
from planroom.llm.forms import Type, keyed
from planroom.llm.profile import LARGE, MEDIUM, Profile
from planroom.llm.prompts import has_template, render
from planroom.llm.replies import Copied
from planroom.llm.speaker import OPTIONAL, Speaker
from planroom.notes.library import Note, with_own
from planroom.plan.language import language_of
from planroom.plan.model import Interface, Plan
from planroom.roles.given import showing
from planroom.roles.views import Upto, blocks
from planroom.spec.base import Finding

T = TypeVar("T")
R = TypeVar("R")
_USUAL_BATCH, _LARGEST_BATCH, _CALLS_FOR_A_STEP = 8, 40, 6
_LEAST_WINDOW_FOR_LARGE, _IDEA_OF_THE_WINDOW = 4096, 0.15
_CODE_OF_THE_WINDOW, _PLAN_AND_CODE_OF_THE_WINDOW = 1 / 6, 0.6
_SHORT_REPLY = 120  # tokens. Told how to begin one of those, a model gives its answer in place of its reason.
# Every example in the prompts is about a post room. These words show that a reply copied one.
_EXAMPLE_WORDS = ("parcel", "courier", "post room", "postage")


@dataclass(frozen=True)
class Subject:
    """One thing that a batched call asks about.

    Each call numbers its subjects from 1. Given higher numbers, a small model carries on from its example.
    """

    id: str
    answer: Type
    note: str = ""


@dataclass
class TurnContext(Speaker):
    package = "planroom.roles"

    plan: Plan
    baseline: Plan | None = None  # the plan before the user's latest change
    concurrency: int = 1
    code: CodeIndex | None = None
    notes: Sequence[Note] = field(default_factory=with_own)
    faults: list[Finding] = field(default_factory=list)  # what the last review sent back
    reviewed: Plan | None = None  # the plan as the Reviewer last saw it
    show_early: Callable[[Plan], None] = lambda plan: None
    studied: list[str] = field(default_factory=list)  # the map, and what the Architect has read, while it designs
    draft: str = ""  # the Architect's design in its own words, while it fills in the forms

    @property
    def window(self) -> int:
        return self.caller.capabilities(self.agent).window

    @property
    def profile(self) -> Profile:
        """The whole notation leaves a small window no room for a plan, and a large one has room for a long brief."""
        if super().profile is not LARGE:
            return super().profile
        if self.window < _LEAST_WINDOW_FOR_LARGE:
            return MEDIUM
        return replace(LARGE, idea_tokens=max(LARGE.idea_tokens, int(self.window * _IDEA_OF_THE_WINDOW)))

    @property
    def settled_interface(self) -> Interface | None:
        """Once a plan has had its design, only the user changes its kind."""
        return self.plan.interface if self.baseline and self.baseline.components else None

    @property
    def foreign_language(self) -> str:
        """The idea's language, unless that is English or cannot be told."""
        language = language_of(self.plan.idea)
        return "" if language == "English" else language

    @property
    def idea(self) -> list[str]:
        """A block for steps that read nothing else. A long idea's summary comes with the requirements and samples."""
        forms = briefing.idea(self.plan, self.profile.idea_tokens)
        if briefing.gist(self.plan, self.profile.idea_tokens) != self.plan.idea:
            lines = [*(f"- {each.text}" for each in self.plan.requirements), briefing.samples(self.plan)[0]]
            forms.insert(0, briefing.block(forms[0], filter(None, lines)))
        return forms

    @property
    def background(self) -> list[list[str]]:
        """For a step with examples. A small model is shown no decision, since it retells them in each answer."""
        decisions = [f"- {each.answer}" for each in self.plan.decisions if self.profile.works_from_the_design]
        return [[*self.idea, ""], *self.draft_blocks, [briefing.block("DECISIONS", decisions), ""]]

    @property
    def draft_blocks(self) -> list[list[str]]:
        return [[briefing.block("YOUR DRAFT", [self.draft]), ""]] if self.draft else []

    def prompt(self, step: str, *blocks: Sequence[str], **values: Any) -> Prompt:
        """For a step that needs only its own blocks. existing.md may have a line to add for a change to code."""
        values |= {"language": self.foreign_language, "existing": bool(self.plan.codebase), "profile": self.profile}
        values["drafted"] = bool(self.draft)
        prompt, addition = super().prompt(step, *blocks, **values), f"existing/with {step.replace('/', ' ')}"
        if added := showing.addition(self.plan, step, values):
            prompt = replace(prompt, instruction=f"{prompt.instruction}\n{added}")
        if self.plan.changes_code and has_template(self.package, addition):
            added = render(self.package, addition, surface=self.plan.surface(), **values)
            return replace(prompt, instruction=f"{prompt.instruction}\n{added}".strip())
        return prompt

    def _code_blocks(self, code: CodeIndex, upto: Upto, plan_tokens: int) -> list[list[str]]:
        """They come before the plan, so that a server reads them once. So they are left out where it would not fit.

        Once the changes are designed, a smaller model works from those alone: it reads slowly.
        """
        plan, profile = self.plan, self.profile
        if self.studied:
            return [[text, ""] for text in self.studied]
        tokens = min(profile.reading_tokens, int(self.window * _CODE_OF_THE_WINDOW))
        if plan_tokens + tokens > self.window * _PLAN_AND_CODE_OF_THE_WINDOW:
            return []
        if not plan.changes_code:
            return [[briefing.block("FROM THE EXISTING PROJECT", [code.excerpts(plan.idea, [], estimate, tokens)]), ""]]
        existing = plan.existing_paths()
        own = [each for each in plan.code_changes if each.path in existing]
        if not (own and profile.reads_the_notation and upto >= Upto.DECISIONS):
            return []
        wanted = [each.path if each.action == "add" else f"{each.path}:{each.symbol}" for each in own]
        near = code.tests_and_documents(" ".join([plan.idea, *wanted]))
        texts = {
            "THE CODE THAT CHANGES": code.excerpts(plan.idea, wanted, estimate, tokens),
            "TESTS AND DOCUMENTS NEAR IT": near,
        }
        return [[briefing.block(heading, [text]), ""] for heading, text in texts.items()]

    def about_plan(
        self, step: str, upto: Upto, *more: Sequence[str], focus: Collection[str] = (), **values: Any
    ) -> Prompt:
        """For a step that reads the plan so far. All roles' prompts begin alike, so a server reads that part once.

        In a small window, the plan shrinks to what serves the IDs in `focus`.
        """
        so_far = blocks(self.plan, upto, focus, in_full=self.profile.reads_the_notation)
        parts = [briefing.idea(self.plan, self.profile.idea_tokens)]
        if briefing.gist(self.plan, self.profile.idea_tokens) != self.plan.idea:
            parts.append(briefing.samples(self.plan))
        if self.plan.given:
            parts.append(showing.forms(self.plan, focus, self.window, in_full=self.profile.reads_the_notation))
        if self.code:
            parts.insert(0, [self.code.overview(most) for most in (self.profile.mapped_files, 5)])
            size = sum(estimate(forms[0]) for forms in (*parts, *so_far, *more))
            parts += self._code_blocks(self.code, upto, size)
        prompt = self.prompt(step, *parts, *so_far, *self.draft_blocks, *more, **values)
        lines = [f"You are {self.agent.description}", prompt.example, prompt.instruction]
        lines += [f"Write in {self.foreign_language}."] if self.foreign_language else []
        instruction = "\n".join(filter(None, lines))
        return replace(prompt, system=render(self.package, "team/system"), example="", instruction=instruction)

    def ask(self, label: str, prompt: Prompt, reply_tokens: int, read: Callable[[str], T], **options: Any) -> T:
        own_text = " ".join([self.plan.idea, self.plan.spec, *self.plan.requests, *(b[0] for b in prompt.blocks)])
        strange = [word for word in _EXAMPLE_WORDS if word not in own_text.lower().replace("_", " ")]

        def read_unless_copied(text: str) -> T:
            if any(word in text.lower().replace("_", " ") for word in strange):
                strange.clear()  # with no example in view, such a word is the model's own
                raise Copied("it was not about the user's idea")
            return read(text)

        options |= {"precise": True, "is_indented": self.profile.is_of_middle_size and reply_tokens > _SHORT_REPLY}
        return super().ask(label, prompt, reply_tokens, read_unless_copied, **options)

    def word(self, label: str, prompt: Prompt, read: Callable[[str], str]) -> str | None:
        """A reply of one plain word, or None if there is no usable one."""
        return self.tried(lambda: self.ask(label, prompt, 2, read, is_a_word=True, stop=".", **OPTIONAL))

    def tried(self, work: Callable[[], T]) -> T | None:
        """A part that the model cannot write is left to the checks, and the rest of the plan stands."""
        try:
            return work()
        except ModelError as error:
            self.caller.watcher.say(str(error))
            return None

    def in_batches(self, things: Sequence[T], most: int, work: Callable[[Sequence[T]], R]) -> list[R]:
        """One batch after another, so that each sees the last. A batch that fails is halved, down to one."""

        def halving(batch: Sequence[T]) -> list[R]:
            if len(batch) == 1:
                return [] if (done := self.tried(lambda: [work(batch)])) is None else done
            try:
                return [work(batch)]
            except ModelError:
                return halving(batch[: len(batch) // 2]) + halving(batch[len(batch) // 2 :])

        return [result for batch in batches(things, most) for result in halving(batch)]

    def each(
        self,
        label: str,
        subjects: Sequence[Subject],
        prompt: Callable[[Mapping[str, Subject]], Prompt],
        reply_tokens: int,
        most: int = 0,
        **options: Any,
    ) -> dict[str, Any]:
        """By ID, an answer for each subject that the model could answer. `reply_tokens` is for one answer."""

        def ask(batch: Sequence[Subject]) -> dict[str, Any]:
            by_key = {str(number): subject for number, subject in enumerate(batch, 1)}
            reply = keyed("Answers", {key: subject.answer for key, subject in by_key.items()})
            ids, needed = [subject.id for subject in batch], (reply_tokens + 1) * len(batch)
            said = self.form(f"{label} for {span(ids)}", prompt(by_key), reply, needed, **limits(batch), **options)
            return dict(zip(ids, said.values(), strict=True))

        groups = batches(subjects, most or batch_size(len(subjects)))
        answers = self.side_by_side([partial(self.in_batches, group, len(group), ask) for group in groups])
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


def limits(batch: Sequence[object]) -> dict[str, Any]:
    """For the call about a batch, which `in_batches` halves or goes on without."""
    return OPTIONAL | {"splittable": len(batch) > 1}


def span(ids: Sequence[str]) -> str:
    return ", ".join(ids) if len(ids) < 3 else f"{ids[0]} to {ids[-1]}"
