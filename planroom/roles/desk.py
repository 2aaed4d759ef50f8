"""What a role works with during one turn: its agent, the plan, and the ways to ask the model."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel, create_model

from planroom.context.index import CodeIndex
from planroom.errors import ModelError
from planroom.llm.budget import Prompt, TooMuch, estimate
from planroom.llm.caller import Caller, Question, Unusable, read_form
from planroom.llm.client import ConversableAgent, model_of
from planroom.llm.prompts import render
from planroom.llm.schema import exactly, schema_of
from planroom.llm.wire import Schema
from planroom.plan.checks.coverage import wanted_asks
from planroom.plan.model import Line, Plan
from planroom.plan.words import language_of, shared
from planroom.roles import briefing
from planroom.roles.briefing import Upto
from planroom.roles.depth import Depth, depth_for

T = TypeVar("T")
R = TypeVar("R")
FormT = TypeVar("FormT", bound=BaseModel)
BATCH = 8
_LONGEST_QUOTE = 160
Narrowed = dict[str, Schema | None]


def team_prompt(language: str = "") -> str:
    return render("planroom.roles", "team/system", language="" if language == "English" else language)


@dataclass(frozen=True)
class Subject:
    """One thing that a row of the answer is about."""

    key: str
    quote: str  # the row begins with it, which keeps a small model on the subject
    line: str = ""
    focus: Sequence[str] = ()
    narrowed: Narrowed = field(default_factory=dict)


@dataclass
class Desk:
    agent: ConversableAgent
    caller: Caller
    plan: Plan
    baseline: Plan | None = None  # the plan before the user's latest change
    concurrency: int = 1
    code: CodeIndex | None = None
    sliced: bool = False
    mending: bool = False  # an unusable reply then leaves a finding, and does not end the run

    @property
    def depth(self) -> Depth:
        return depth_for(model_of(self.agent).billions, len(wanted_asks(self.plan)))

    @property
    def in_english(self) -> bool:
        return language_of(self.plan.idea) in ("", "English")

    def prompt(
        self, step: str, upto: Upto, focus: Collection[str] | None = None, *, whole: bool = False, **values: Any
    ) -> Prompt:
        plan, deep = self.plan, self.depth.deep
        blocks = briefing.blocks(plan, upto, focus, deep=deep, sliced=self.sliced, whole=whole)
        instruction = render("planroom.roles", step, deep=deep, existing=bool(plan.codebase), **values)
        filler = None
        if self.code:
            known = plan.by_id()
            topic = " ".join(known[key].gist() for key in focus or () if key in known) or " ".join(
                a.text for a in plan.asks
            )
            filler = partial(self.code.excerpts, topic, estimate, most=2500 if deep else 500)
            blocks.insert(0, self.code.overview_forms(deep))
        return Prompt(team_prompt(language_of(plan.idea)), blocks, instruction, filler)

    def ask(self, label: str, prompt: Prompt, room: int, read: Callable[[str], T], **options: Any) -> T:
        limits: dict[str, Any] = {"optional": True, "attempts": 2} if self.mending else {}
        return self.caller.ask(self.agent, Question(label, prompt, room, read, **limits | options))

    def form(self, label: str, prompt: Prompt, form: type[FormT], narrowed: Narrowed, room: int) -> FormT:
        return self.ask(label, prompt, room, partial(read_form, form), schema=schema_of(form, narrowed))

    def rows(
        self, step: str, upto: Upto, subjects: Sequence[Subject], row: type[FormT], room: int, **values: Any
    ) -> dict[str, FormT]:
        """One row for each subject, by key. `row`'s first field holds the quote; `room` is for one row."""
        quote_field = next(iter(row.model_fields))
        table: Any = create_model("Rows", items=(list[row], ...))  # type: ignore[valid-type]

        def ask(batch: Sequence[Subject]) -> dict[str, FormT]:
            quotes = [_quote(subject.quote) for subject in batch]
            rows = [
                schema_of(row, s.narrowed | {quote_field: {"const": quote}})
                for s, quote in zip(batch, quotes, strict=True)
            ]
            schema = schema_of(table) | {"properties": {"items": exactly(rows)}}
            prompt = self.prompt(
                step, upto, [key for s in batch for key in (s.key, *s.focus)], subjects=batch, **values
            )
            label = f"{step.partition('/')[2]} for {span([subject.key for subject in batch])}"
            needed = sum(room + estimate(quote) for quote in quotes)

            def read(text: str) -> dict[str, FormT]:
                return _align(batch, read_form(table, text).items, quote_field)

            try:
                return self.ask(label, prompt, needed, read, schema=schema, splittable=len(batch) > 1)
            except ModelError as error:
                if not self.mending or (isinstance(error, TooMuch) and len(batch) > 1):
                    raise
                return {}

        answers = self.side_by_side([partial(in_parts, batch, ask) for batch in batches(subjects, BATCH)])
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
    return ", ".join(ids) if len(ids) < 3 else f"{min(ids)} to {max(ids)}"


def _quote(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE].rsplit(" ", 1)[0]


def _align(subjects: Sequence[Subject], rows: list[FormT], quote_field: str) -> dict[str, FormT]:
    """Pairs rows with subjects. A server that does not enforce the schema may reorder, reword or drop rows."""
    found: dict[str, FormT] = {}
    unmatched = []
    for row in rows:
        said: Line = getattr(row, quote_field)
        free = (s for s in subjects if s.key not in found)
        if subject := next((s for s in free if said in (_quote(s.quote), s.quote) or s.key in said), None):
            found[subject.key] = row
        else:
            unmatched.append(row)
    for row in unmatched:
        said = getattr(row, quote_field)
        best = max((s for s in subjects if s.key not in found), key=lambda s: shared(s.quote, said), default=None)
        if best and (shared(best.quote, said) or len(rows) == len(subjects)):
            found[best.key] = row
    if not found:
        raise Unusable("it had no item for anything that was asked")
    return {subject.key: found[subject.key] for subject in subjects if subject.key in found}
