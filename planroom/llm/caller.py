"""Asks a model until its answer is usable. Every call is journaled, and a finished one is never made again."""

import threading
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, TypeVar

from planroom.errors import ModelError
from planroom.llm.budget import TEMPLATE_TOKENS, Prompt, TooMuch, estimate, fit
from planroom.llm.capabilities import HOW_TO_RAISE, Capabilities
from planroom.llm.client import RETRY_TEMPERATURE, ConversableAgent, Exchange, Reply, model_of
from planroom.llm.replies import Copied, NoJson, Unusable, only_json
from planroom.llm.schema import at_level, briefer, sketch
from planroom.llm.wire import Failure, Request, Schema
from planroom.runs.events import Called, GaveUp
from planroom.runs.run import Run

ATTEMPTS = 4  # unusable replies to one question
ADJUSTMENTS = 6  # requests that the server refuses, for one question
MOST_REPLY_TOKENS = 16384
AUTO_THINKING_TOKENS = 2048  # what LLM_THINK=auto or low lets a call spend on thinking
_FIRST_CUT_CHARS = 160  # the longest text in a reply that has run over once; it halves each time
T = TypeVar("T")


class Watcher(Protocol):
    """Sees what is too fleeting for the journal."""

    def calling(self, agent: str, label: str, model: str) -> None: ...
    def streamed(self, label: str, text: str, thinking: str) -> None: ...
    def expect(self, calls: int) -> None: ...
    def say(self, text: str) -> None: ...


@dataclass(frozen=True)
class Question(Generic[T]):
    label: str
    prompt: Prompt
    reply_tokens: int  # the tokens that a good answer needs
    read: Callable[[str], T]
    schema: Schema | None = None
    splittable: bool = False  # if the answer runs over, raise TooMuch rather than ask again
    stop: str | None = None  # ends the first try early; thinking could hold it too, so thinkers go without
    min_temperature: float = 0
    attempts: int = ATTEMPTS
    optional: bool = False  # the run goes on without an answer, so a resumed run must not ask afresh
    shows_example: bool = False  # the prompt has a valid reply in it, so only a misshapen one calls for a sketch
    is_indented: bool = False  # the model indents JSON, for half as many tokens again, unless told how to begin
    is_a_word: bool = False  # only its first word counts, so a reply that is cut off is whole
    precise: bool = False  # it has one right answer
    needs_thought: bool = False  # with LLM_THINK=auto, only these calls think


@dataclass
class _Tries(Generic[T]):
    """How a question is put next, given what went wrong so far."""

    question: Question[T]
    unusable: int = 0
    refused: int = 0
    overruns: int = 0
    complaint: str = ""  # for the model
    problem: str = ""  # for the user

    def after_refusal(self, call: Called) -> None:
        self.refused += 1
        if self.refused > ADJUSTMENTS:
            fix = "No simpler request was accepted. Read the server's log, or try another model."
            raise Failure("passing", call.reply, fix)

    def after_unusable(self, unusable: Unusable) -> None:
        self.unusable += 1
        self.complaint = self.problem = str(unusable)
        if isinstance(unusable, Copied):
            self.question = replace(self.question, prompt=self.question.prompt.without_example())
        else:
            self.question = replace(self.question, shows_example=False)

    def after_overrun(self, call: Called) -> None:
        schema = self.question.schema
        answer_began = "{" in call.reply if schema else bool(call.reply.strip())
        if self.question.splittable and answer_began:
            raise TooMuch("The reply ran too long.")
        if call.thinking and not answer_began:  # the model cannot shorten an answer that it never began
            self.problem = "its thinking left no room for an answer"
        else:
            self.problem = "it repeated itself" if call.outcome == "loop" else "it was too long"
            self.complaint = f"{self.problem}. Write much less"
        if schema and answer_began:
            self.question = replace(self.question, schema=briefer(schema, _FIRST_CUT_CHARS // 2**self.overruns))
        self.unusable += 1
        self.overruns += 1

    def ending(self, schema_level: str) -> str:
        """What follows the instruction."""
        schema, text = self.question.schema, ""
        if schema and self.question.shows_example and schema_level == "full":
            text = "\nReply with minified JSON on one line."
        elif schema:
            text = f"\nReply with minified JSON on one line, in this shape: {sketch(schema)}"
        if schema and self.question.is_indented and (first := next(iter(schema.get("properties", ())), None)):
            text += f'\nUse no line breaks, and begin with {{"{first}":'
        if self.complaint:
            text += f"\nYour last reply could not be used: {self.complaint}."
        return text


class Caller:
    def __init__(self, run: Run, watcher: Watcher, seed: int | None = None) -> None:
        self.run, self.watcher, self._seed = run, watcher, seed
        self._capabilities: dict[str, Capabilities] = {}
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

    def capabilities(self, agent: ConversableAgent) -> Capabilities:
        model = model_of(agent)
        with self._lock:
            key = f"{model.server.url} {model.name}"
            if key not in self._capabilities:
                self._capabilities[key] = Capabilities(model, self.run, self.watcher.say)
            return self._capabilities[key]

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
        capabilities, tries = self.capabilities(agent), _Tries(question)
        while tries.unusable < question.attempts:
            level = capabilities.schema_level
            is_replayed = bool(self._finished[place])
            if is_replayed:
                call = self._finished[place].pop(0)
            else:
                request = _request(capabilities, tries, self._seed_for(place, tries.unusable + tries.refused))
                call = self._call(agent, place, request)
                capabilities.adapt(call, level, request.think)
            is_whole = call.outcome == "stop" or (call.outcome == "length" and question.is_a_word and bool(call.reply))
            if not is_whole and call.outcome in ("length", "loop"):
                tries.after_overrun(call)
            elif not is_whole:
                tries.after_refusal(call)
            else:
                try:
                    return question.read(_answer(call, question))
                except Unusable as unusable:
                    if isinstance(unusable, NoJson) and question.schema and not is_replayed:
                        capabilities.simplify_schema(level)
                    tries.after_unusable(unusable)
        raise ModelError(
            f'{capabilities.model.name} gave no usable reply for "{place[1]}" in {tries.unusable} tries; '
            f"with the last, {tries.problem}. Try again, or set a stronger model in .env."
        )

    def _seed_for(self, place: tuple[int, str], attempt: int) -> int | None:
        if self._seed is None:
            return None
        return (self._seed + zlib.crc32(repr((place, attempt, self._fresh_starts[place])).encode())) % 2**31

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


def _answer(call: Called, question: Question[Any]) -> str:
    """Some servers put a whole JSON answer in the reasoning field."""
    if question.schema and not call.reply.strip():
        return only_json(call.thinking)
    return call.reply


def _messages(capabilities: Capabilities, tries: _Tries[Any], window: int, *, thinks: bool) -> list[dict[str, str]]:
    question, ending = tries.question, tries.ending(capabilities.schema_level)
    for_reply, for_thinking = min(question.reply_tokens, window // 2), window // 4
    messages = fit(question.prompt, window - for_reply - for_thinking, ending) if thinks else None
    messages = messages or fit(question.prompt, window - for_reply, ending)
    if not messages or (question.splittable and question.reply_tokens > for_reply):
        advice = HOW_TO_RAISE[capabilities.model.server.provider]
        raise TooMuch(f'"{question.label}" does not fit in the window of {capabilities.window:,} tokens. {advice}')
    return messages


def _request(capabilities: Capabilities, tries: _Tries[Any], seed: int | None) -> Request:
    question = tries.question
    think = capabilities.think_level(helps=question.needs_thought)
    thinks = capabilities.thinks and think != "off"
    may_think = thinks or capabilities.thinks_when_told_not_to
    window = int(capabilities.window / capabilities.density)
    messages = _messages(capabilities, tries, window, thinks=thinks)
    free = window - TEMPLATE_TOKENS - estimate("".join(message["content"] for message in messages))
    if not capabilities.takes_system_message:
        messages[:2] = [{"role": "user", "content": "\n\n".join(message["content"] for message in messages[:2])}]
    most = answer_tokens = 2 * question.reply_tokens * (1 + tries.overruns)
    # With no level sent, thinking is the model's own choice, and outside Ollama we cannot know that beforehand.
    if think == "low" or (think is None and (may_think or question.needs_thought)):
        most += AUTO_THINKING_TOKENS
    elif think is not None and may_think:
        most = MOST_REPLY_TOKENS
    return Request(
        messages,
        max_tokens=min(free, most),
        schema=question.schema and at_level(question.schema, capabilities.schema_level),
        seed=seed,
        think=think,
        min_temperature=max(question.min_temperature, RETRY_TEMPERATURE if tries.complaint else 0),
        stop=None if tries.complaint or may_think else question.stop,
        precise=question.precise,
        without=capabilities.refused_fields,
        answer_tokens=answer_tokens if most > answer_tokens else None,
        thinks=may_think,
    )
