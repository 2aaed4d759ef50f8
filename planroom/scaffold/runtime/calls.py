"""An operation, as every way in sees it: its inputs are read, its work is done, and its result is written."""

import asyncio
import inspect
import os
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Union, get_args, get_origin

from pydantic import TypeAdapter, ValidationError, with_config
from pydantic_core import from_json
from typing_extensions import TypedDict

from . import kinds
from .errors import Exit, Invalid, refusing
from .limits import TRUSTED, hints_of

OMITTED: Any = kinds.OMITTED
TOKEN_VARIABLE = "AUTH_TOKEN"
Finish = Callable[[Any], Any]
Wait = Callable[[Coroutine[Any, Any, Any]], Any]
_FLAGS = {"true": True, "1": True, "false": False, "0": False}
listener_left: ContextVar[threading.Event] = ContextVar("listener_left")


class StreamEnded(BaseException):
    """Nobody listens any more. No `except Exception` may swallow it."""


def pause(seconds: float) -> None:
    """Sleeps. In a stream, it ends the stream as soon as the listener has left."""
    if listener_left.get(threading.Event()).wait(seconds):
        raise StreamEnded


def bare(kind: Any) -> Any:
    """Without its limits, and its `| None`."""
    return bare(get_args(kind)[0]) if get_origin(kind) in (Annotated, Union, UnionType) else kind


def or_none(value: Any) -> Any:
    return None if value is OMITTED else value


def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind | None, config=kinds.CONFIG)


def as_json(value: Any, known: TypeAdapter[Any]) -> Any:
    """A record shows only its public fields, under their names on the wire."""

    def inside_any(unknown: Any) -> Any:
        if not hasattr(type(unknown), "__get_pydantic_core_schema__"):
            raise TypeError(f"A {type(unknown).__name__} cannot be written as JSON.")
        return TypeAdapter(type(unknown)).dump_python(unknown, mode="json")

    typed = known.validate_python(value, strict=False, context=TRUSTED)
    return known.dump_python(typed, mode="json", by_alias=True, fallback=inside_any)


def from_text(text: str, kind: Any) -> Any:
    """What a word in a path, a query, a form or a command line stands for. Any compound value is JSON."""
    kind = bare(kind)
    if get_origin(kind) is Literal:
        kind = type(get_args(kind)[0])
    if kind is bool:
        return _FLAGS.get(text.lower(), text)
    is_compound = get_origin(kind) or hasattr(kind, "__dataclass_fields__") or hasattr(kind, "__table__")
    if kind in (int, float, Any) or is_compound:
        with suppress(ValueError, TypeError):
            return from_json(text, allow_inf_nan=False)
    return text


@dataclass(frozen=True)
class Input:
    name: str
    kind: Any
    required: bool

    @property
    def wire_name(self) -> str:
        aliases = (getattr(each, "alias", None) for each in getattr(self.kind, "__metadata__", ()))
        return next(filter(None, aliases), self.name)

    @property
    def entry(self) -> Any:
        """Its type, or that of a list's entries."""
        kind = bare(self.kind)
        return bare(get_args(kind)[0]) if get_origin(kind) is list else kind

    def from_words(self, words: Sequence[Any]) -> Any:
        """A list repeats its name."""
        values = [from_text(each, self.entry) if isinstance(each, str) else each for each in words]
        return values if get_origin(bare(self.kind)) is list else values[-1]


class Operation:
    """`work` takes its context before the slash, and then its inputs. `caller` makes that context of the token."""

    def __init__(
        self,
        work: Callable[..., Any],
        *,
        refusing: Sequence[tuple[type[Exception], str, int]] = (),
        around: Callable[[], AbstractContextManager[object]] = nullcontext,
        caller: Callable[..., Any] | None = None,
    ) -> None:
        self.work, self.refusing, self.around, self.caller = work, refusing, around, caller

    @cached_property
    def inputs(self) -> list[Input]:
        hints, parameters = hints_of(self.work), inspect.signature(self.work).parameters.values()
        own = (each for each in parameters if each.kind is not each.POSITIONAL_ONLY)
        return [Input(each.name, hints[each.name], each.default is each.empty) for each in own]

    @cached_property
    def result(self) -> Any:
        """The type of its result, or of each entry of its stream."""
        kind = hints_of(self.work)["return"]
        return get_args(kind)[0] if get_origin(kind) in (Iterator, AsyncIterator) else kind

    @cached_property
    def _reader(self) -> TypeAdapter[dict[str, Any]]:
        make: Any = TypedDict
        optional: Any = NotRequired
        fields = {each.name: each.kind if each.required else optional[each.kind] for each in self.inputs}
        return TypeAdapter(with_config(kinds.CONFIG)(make("Inputs", fields)))

    @cached_property
    def _writer(self) -> TypeAdapter[Any]:
        return adapter(self.result)

    def read(self, given: dict[str, Any], *, from_wire: bool = False) -> dict[str, Any]:
        """The arguments, by their names in Python. Raises Invalid if one is missing, unknown or unfit."""
        given = {name: value for name, value in given.items() if value is not OMITTED}
        try:
            return self._reader.validate_python(given, by_alias=from_wire, by_name=not from_wire)
        except ValidationError as error:
            raise Invalid(kinds.explain(error)) from None

    def as_json(self, result: Any) -> Any:
        may_be_none = self.result in (Any, NoneType) or NoneType in get_args(self.result)
        if result is None and not may_be_none:
            raise TypeError(f"{self.work.__name__} returned None, which its type does not allow.")
        return as_json(result, self._writer)

    def admit(self, token: str) -> None:
        """Refuses a caller who would be refused whatever their inputs are."""
        if self.caller:
            self.caller(token)

    @contextmanager
    def refusals(self) -> Iterator[None]:
        """For a way in that cannot raise Python's own exceptions at its caller."""
        with ExitStack() as stack:
            for refusal in self.refusing:
                stack.enter_context(refusing(*refusal))
            yield

    def _finished(self, context: Sequence[Any], arguments: dict[str, Any], finish: Finish, wait: Wait) -> Any:
        try:
            result = self.work(*context, **arguments)
            result = wait(result) if inspect.iscoroutine(result) else result
        except Exit as ending:
            self._settle(context)
            ending.result = None if ending.result is None else finish(ending.result)
            raise
        self._settle(context)
        return finish(result)

    def _settle(self, context: Sequence[Any]) -> None:
        """Between the work and its result."""

    def perform(self, arguments: dict[str, Any], token: str, finish: Finish, wait: Wait = asyncio.run) -> Any:
        """`finish` makes the answer before anything is saved, so a result that does not fit saves nothing."""
        return self._finished([self.caller(token)] if self.caller else [], arguments, finish, wait)

    def stream(self, arguments: dict[str, Any], token: str, finish: Finish) -> Iterator[Any]:
        entries = self.perform(arguments, token, lambda result: result)
        return map(finish, one_by_one(entries))

    def call(self, given: dict[str, Any], wait: Wait = asyncio.run) -> Any:
        """From Python, as the user whose token is in AUTH_TOKEN."""
        token = os.environ.get(TOKEN_VARIABLE, "")
        self.admit(token)
        if get_origin(hints_of(self.work)["return"]) in (Iterator, AsyncIterator):
            return self.stream(self.read(given), token, lambda entry: entry)
        with self.around():
            return self.perform(self.read(given), token, lambda result: result, wait)

    async def call_async(self, given: dict[str, Any]) -> Any:
        """It waits for the database in a thread, and works on the caller's own event loop."""
        loop = asyncio.get_running_loop()
        return await asyncio.to_thread(
            self.call, given, lambda work: asyncio.run_coroutine_threadsafe(work, loop).result()
        )

    async def stream_async(self, given: dict[str, Any]) -> AsyncIterator[Any]:
        listener_left.set(left := threading.Event())
        try:
            entries = await asyncio.to_thread(self.call, given)
            while (entry := await asyncio.to_thread(following, entries)) is not OMITTED:
                yield entry
        finally:
            left.set()


def following(entries: Iterator[Any]) -> Any:
    """A stream's next entry, or OMITTED at its end."""
    with suppress(StreamEnded):
        return next(entries, OMITTED)
    return OMITTED


def one_by_one(entries: Any) -> Iterator[Any]:
    """The entries of a stream, whether it is async or not."""
    if not isinstance(entries, AsyncIterator):
        yield from entries
        return

    async def next_entry() -> Any:
        return await anext(entries, OMITTED)

    with asyncio.Runner() as runner:
        while (entry := runner.run(next_entry())) is not OMITTED:
            yield entry


def operation(**options: Any) -> Callable[[Callable[..., Any]], Operation]:
    return lambda work: Operation(work, **options)
