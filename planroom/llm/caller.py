"""Asks a model until its answer is usable. Every call is journaled, and a finished one is never made again."""

import threading
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from planroom.errors import ModelError
from planroom.llm.budget import TEMPLATE_TOKENS, Prompt, TooMuch, estimate, fit
from planroom.llm.client import RETRY_TEMPERATURE, ConversableAgent, Exchange, Reply, model_of
from planroom.llm.habits import HOW_TO_RAISE, Habits
from planroom.llm.replies import json_objects
from planroom.llm.schema import at_level, briefer, schema_of, sketch
from planroom.llm.wire import Failure, Request, Schema
from planroom.plan.reading import explain
from planroom.runs.events import Called, GaveUp
from planroom.runs.run import Run

ATTEMPTS = 4  # unusable replies to one question
ADJUSTMENTS = 6  # requests that the server refuses, for one question
MOST_REPLY_TOKENS = 16384
AUTO_THINKING_TOKENS = 2048  # what LLM_THINK=auto lets a call spend on thinking
T = TypeVar("T")
FormT = TypeVar("FormT", bound=BaseModel)


class Watcher(Protocol):
    """Sees what is too fleeting for the journal."""

    def calling(self, agent: str, label: str, model: str) -> None: ...
    def streamed(self, label: str, text: str, thinking: str) -> None: ...
    def expect(self, calls: int) -> None: ...
    def say(self, text: str) -> None: ...


class Unusable(Exception):
    """A reply that cannot be used. The message tells the model why."""


class NoJson(Unusable):
    pass


class Copied(Unusable):
    """The reply repeats the prompt's example, so the next try goes without it."""


@dataclass(frozen=True)
class Question(Generic[T]):
    label: str
    prompt: Prompt
    room: int  # the tokens that a good answer needs
    read: Callable[[str], T]
    schema: Schema | None = None
    splittable: bool = False  # if the answer runs over, raise TooMuch rather than ask again
    stop: str | None = None  # ends the first try early; thinking could hold it too, so thinkers go without
    min_temperature: float = 0
    attempts: int = ATTEMPTS
    optional: bool = False  # the run goes on without an answer, so a resumed run must not ask afresh
    shows_example: bool = False  # the prompt has a valid reply in it, so only a misshapen one calls for a sketch
    precise: bool = False  # it has one right answer
    needs_thought: bool = False  # with LLM_THINK=auto, only these calls think


def form_question(label: str, prompt: Prompt, form: type[FormT], room: int, **options: Any) -> Question[FormT]:
    return Question(label, prompt, room, partial(read_form, form), schema_of(form), **options)


def read_form(form: type[FormT], text: str) -> FormT:
    """The last JSON object in a reply that is a valid hand-off."""
    problem = None
    for value in reversed(list(json_objects(text))):
        wrapped = [inner for inner in value.values() if len(value) == 1 and isinstance(inner, dict)]
        for candidate in (value, *wrapped):
            try:
                return form.model_validate(candidate)
            except ValidationError as error:
                problem = problem or explain(error)
    raise Unusable(problem) if problem else NoJson("it held no whole JSON object")


class Caller:
    def __init__(self, run: Run, watcher: Watcher, seed: int | None = None) -> None:
        self.run, self.watcher, self._seed = run, watcher, seed
        self._habits: dict[str, Habits] = {}
        self._asked: Counter[tuple[int, str]] = Counter()
        self._lock = threading.Lock()
        self._finished: defaultdict[tuple[int, str], list[Called]] = defaultdict(list)
        self._fresh_starts: Counter[tuple[int, str]] = Counter()
        for event in run.events:
            if isinstance(event, Called) and event.outcome != "retried":
                self._finished[event.turn, event.label].append(event)
            elif isinstance(event, GaveUp):
                self._finished.pop((event.turn, event.label), None)
                self._fresh_starts[event.turn, event.label] += 1

    def habits(self, agent: ConversableAgent) -> Habits:
        model = model_of(agent)
        with self._lock:
            key = f"{model.server.url} {model.name}"
            return self._habits.setdefault(key, self._habits.get(key) or Habits(model, self.run, self.watcher.say))

    def _place(self, label: str) -> tuple[int, str]:
        """Where a question stands in the journal. The same work gets the same place when a run is resumed."""
        turn = len(self.run.turns) + 1
        with self._lock:
            self._asked[turn, label] += 1
            times = self._asked[turn, label]
        return turn, label if times == 1 else f"{label} ({times})"

    def ask(self, agent: ConversableAgent, question: Question[T]) -> T:
        place = self._place(question.label)
        try:
            return self._ask(agent, question, place)
        except ModelError as error:
            if not question.optional and not (question.splittable and isinstance(error, TooMuch)):
                self.run.append(GaveUp(turn=place[0], label=place[1]))
            raise
        except Failure as failure:
            if failure.kind != "fatal":
                self.run.append(GaveUp(turn=place[0], label=place[1]))
            raise

    def _ask(self, agent: ConversableAgent, question: Question[T], place: tuple[int, str]) -> T:
        habits = self.habits(agent)
        schema, complaint, problem = question.schema, "", ""
        failed = refused = overruns = 0
        while failed < question.attempts:
            level = habits.schema_level
            replayed = bool(self._finished[place])
            if replayed:
                call = self._finished[place].pop(0)
            else:
                seed = self._seed_for(place, failed + refused)
                request = self._request(habits, question, schema, complaint, seed, overruns)
                call = self._call(agent, place, request)
                habits.adapt(call, level, request.think)
            if call.outcome not in ("stop", "length", "loop"):
                refused += 1
                if refused > ADJUSTMENTS:
                    raise Failure(
                        "passing",
                        call.reply,
                        "No simpler request was accepted. Read the server's log, or try another model.",
                    )
                continue
            failed += 1
            if call.outcome == "stop":
                try:
                    # Some servers put a whole JSON answer in the reasoning field.
                    return question.read(call.reply if call.reply.strip() or not schema else _only_json(call.thinking))
                except Unusable as unusable:
                    if isinstance(unusable, NoJson) and schema and not replayed:
                        habits.simplify_schema(level)
                    if isinstance(unusable, Copied):
                        question = replace(question, prompt=replace(question.prompt, example=""))
                    else:
                        question = replace(question, shows_example=False)
                    complaint = problem = str(unusable)
                continue
            overruns += 1
            answer_began = "{" in call.reply if schema else bool(call.reply.strip())
            if question.splittable and answer_began:
                raise TooMuch("The reply ran too long.")
            problem = "it repeated itself" if call.outcome == "loop" else "it was too long"
            if call.thinking and not answer_began:  # the model cannot shorten an answer that it never began
                problem = "its thinking left no room for an answer"
                continue
            complaint = f"{problem}. Write much less"
            schema = schema and (briefer(schema, 320 // 2**overruns) if answer_began else schema)
        raise ModelError(
            f'{habits.model.name} gave no usable reply for "{place[1]}" in {failed} tries; '
            f"with the last, {problem}. "
            "Try again, or set a stronger model in .env."
        )

    def _seed_for(self, place: tuple[int, str], attempt: int) -> int | None:
        if self._seed is None:
            return None
        return (self._seed + zlib.crc32(repr((place, attempt, self._fresh_starts[place])).encode())) % 2**31

    def _request(
        self,
        habits: Habits,
        question: Question[Any],
        schema: Schema | None,
        complaint: str,
        seed: int | None,
        overruns: int,
    ) -> Request:
        ending = ""
        if schema and question.shows_example and habits.schema_level == "full":
            ending = "\nReply with minified JSON on one line."
        elif schema:
            ending = f"\nReply with minified JSON on one line, in this shape: {sketch(schema)}"
        if complaint:
            ending += f"\nYour last reply could not be used: {complaint}."
        think = habits.think_level(helps=question.needs_thought)
        thinks = habits.thinks and think != "off"
        window = int(habits.window / habits.density)
        room = min(question.room, window // 2)
        messages = fit(question.prompt, window - room - window // 4, ending) if thinks else None
        messages = messages or fit(question.prompt, window - room, ending)
        if not messages or (question.splittable and question.room > room):
            advice = HOW_TO_RAISE[habits.model.server.provider]
            raise TooMuch(f'"{question.label}" does not fit in the window of {habits.window:,} tokens. {advice}')
        free = window - TEMPLATE_TOKENS - estimate("".join(message["content"] for message in messages))
        if not habits.takes_system_message:
            messages = [{"role": "user", "content": "\n\n".join(message["content"] for message in messages)}]
        most = answer_tokens = 2 * question.room * (1 + overruns)
        if think is None:  # the model's own choice, and outside Ollama we cannot know that beforehand
            most += AUTO_THINKING_TOKENS if thinks or question.needs_thought else 0
        elif thinks or habits.thinks_when_told_not_to:
            most = MOST_REPLY_TOKENS
        sent = schema and at_level(schema, habits.schema_level)
        stop = None if complaint or thinks or habits.thinks_when_told_not_to else question.stop
        return Request(
            messages,
            min(free, most),
            sent,
            seed,
            think,
            max(question.min_temperature, RETRY_TEMPERATURE if complaint else 0),
            stop,
            question.precise,
            habits.refused_fields,
            answer_tokens if most > answer_tokens else None,
        )

    def _call(self, agent: ConversableAgent, place: tuple[int, str], request: Request) -> Called:
        turn, label = place
        model = model_of(agent).name

        def record(reply: Reply) -> Called:
            spent: dict[str, Any] = {
                name: getattr(reply, name) for name in ("thinking", "prompt_tokens", "reply_tokens", "seconds")
            }
            call = Called(
                turn=turn,
                agent=agent.name,
                label=label,
                model=model,
                prompt=request.messages,
                outcome=reply.outcome,
                reply=reply.text,
                **spent,
            )
            self.run.append(call)
            return call

        def retried(reply: Reply) -> None:
            record(reply)
            self.watcher.calling(agent.name, label, model)

        self.watcher.calling(agent.name, label, model)
        exchange = Exchange(request, lambda text, thinking: self.watcher.streamed(label, text, thinking), retried)
        client: Any = agent.client
        try:
            return record(client.create(messages=request.messages, exchange=exchange))
        except Failure as failure:
            if failure.kind == "fatal" or failure.kind == "passing":
                raise
            return record(Reply(model, failure.kind, failure.words))


def _only_json(thinking: str) -> str:
    """Reasoning counts as the answer only when it is nothing but JSON. A draft amid thoughts does not."""
    text = thinking.strip().removeprefix("```json").removesuffix("```").strip()
    if not (text.startswith("{") and text.endswith("}")):
        raise Unusable("it held only thinking, and no answer")
    return text
