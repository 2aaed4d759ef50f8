"""Shows a run in the terminal, on stderr. Without a terminal, or with NO_COLOR, it prints plain lines."""

import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import cast

from pydantic_core import from_json
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.markdown import Markdown
from rich.progress import DownloadColumn, Progress
from rich.rule import Rule
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from planroom.errors import Stopped
from planroom.llm.replies import split_thinking
from planroom.outputs.transcript import duration, speaker, turn_markdown, usage_table
from planroom.runs.events import Called, Event, Turn
from planroom.runs.record import Record
from planroom.text import clean, one_line
from planroom.ui.keyboard import has_terminal, read_answer

_COLOURS = {"pm": "cyan", "architect": "magenta", "developer": "green", "reviewer": "yellow", "qa": "blue"}
_TAIL_LINES, _PART_LINES = 6, 12


def make_console(*, stderr: bool) -> Console:
    plain = bool(os.environ.get("NO_COLOR")) or not (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, force_terminal=False if plain else None, highlight=False, markup=False, emoji=False)


def print_markdown(console: Console, text: str) -> None:
    if console.is_terminal:
        console.print(Markdown(text, hyperlinks=False))
    else:
        console.file.write(text.rstrip() + "\n")


def _labelled(value: object, label: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            # A key that is a whole sentence, or a number, stands for the thing that was asked about.
            is_subject = isinstance(inner, dict | list) and not key.isidentifier()
            if is_subject:
                yield f"{key}:"
            yield from _labelled(inner, "" if is_subject else key.replace("_", " "))
    elif isinstance(value, list):
        for inner in value:
            yield from _labelled(inner, label)
    elif value not in ("", None):
        yield f"  {label}: {value}" if label else f"  {value}"


def readable(text: str) -> str:
    """The words of a reply so far, with their labels and without the JSON around them."""
    start = text.find("{")
    if start < 0 or "```" in text[:start].replace("```json", "") or text[start + 1 :].lstrip()[:1] not in ('"', ""):
        return text.replace("```json", "")
    try:
        data = text[start:].rstrip("`\n ").encode("utf-8", "replace")
        return "\n".join(_labelled(from_json(data, allow_partial="trailing-strings")))
    except ValueError:
        return ""


@dataclass
class _Forecast:
    """Where a plan stands in its calls, and how long the rest will take at the speed so far."""

    tokens_left: int | None = None  # only a plan has a forecast
    calls: int = 0
    tokens: int = 0
    seconds: float = 0

    def count(self, call: Called) -> None:
        self.calls += 1
        self.tokens += call.reply_tokens
        self.seconds += call.seconds
        if self.tokens_left:
            self.tokens_left = max(self.tokens_left - call.reply_tokens, 0)

    def __str__(self) -> str:
        if self.tokens_left is None:
            return ""
        minutes = math.ceil(self.seconds / self.tokens * self.tokens_left / 60) if self.tokens else 0
        return f"step {self.calls + 1}" + (f", about {minutes} min left" if minutes else "")


@dataclass
class _Call:
    agent: str
    model: str
    loading: bool
    started: float = field(default_factory=time.monotonic)
    first_token: float = 0
    tokens: int = 0
    text: str = ""
    thinking: str = ""

    def state(self) -> tuple[str, str]:
        """What the model is doing, and the words to show."""
        if not self.tokens:
            return f"loading {self.model} and reading the prompt" if self.loading else "reading the prompt", ""
        answer, inline = split_thinking(self.text)
        speed = f"{self.tokens / max(time.monotonic() - self.first_token, 0.5):.1f} tokens/s"
        return (
            (f"writing, {speed}", readable(answer))
            if answer.strip()
            else (f"thinking, {speed}", self.thinking + inline)
        )


class Terminal:
    def __init__(self, *, yes: bool = False) -> None:
        self.console = make_console(stderr=True)
        self._yes = yes
        self._started = time.monotonic()
        self._calls: dict[str, _Call] = {}
        self._last_model = ""
        self._forecast = _Forecast()
        self._spinner = Spinner("dots" if self.console.encoding.startswith("utf") else "line")
        self._live = Live(console=self.console, get_renderable=self._activity, transient=True, refresh_per_second=4)

    def say(self, text: str, style: str = "") -> None:
        if self.console.is_terminal:
            self.console.print(Text(clean(text), style), soft_wrap=True)
        else:
            print(clean(text), file=self.console.file, flush=True)

    def ask(self, question: str) -> str:
        self.pause()
        answer = read_answer(one_line(question))
        if answer is None:
            raise Stopped("Stopped.")
        return answer

    def agree(self, question: str) -> bool:
        if self._yes or not has_terminal():
            self.say(f"{question} {'Yes (--yes).' if self._yes else 'There is no terminal to ask on.'}")
            return self._yes
        return self.ask(f"{question} [Y/n]").lower() in ("", "y", "yes")

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[int, int], None]]:
        if self.console.is_terminal:
            self.say(label)
            with Progress(*Progress.get_default_columns()[1:], DownloadColumn(), console=self.console) as bar:
                task = bar.add_task("", total=None)
                yield lambda done, total: bar.update(task, completed=done, total=total)
            return
        shown: set[int] = set()

        def tenths(done: int, total: int) -> None:
            if (tenth := done * 10 // max(total, 1)) not in shown:
                shown.add(tenth)
                self.say(f"{label}: {tenth * 10}%")

        yield tenths

    def expect(self, tokens: int) -> None:
        self._forecast.tokens_left = tokens

    def calling(self, agent: str, label: str, model: str) -> None:
        call = self._calls[label] = _Call(agent, model, loading=model != self._last_model)
        self._last_model = model
        if self.console.is_terminal:
            self._live.start()
        else:
            self.say(f"{speaker(agent)}: {label} ({', '.join(filter(None, [str(self._forecast), call.state()[0]]))})")

    def streamed(self, label: str, text: str, thinking: str) -> None:
        if call := self._calls.get(label):
            call.first_token = call.first_token or time.monotonic()
            call.tokens, call.text, call.thinking = call.tokens + 1, call.text + text, call.thinking + thinking

    def _activity(self) -> RenderableType:
        parts: list[RenderableType] = []
        now = time.monotonic()
        for label, call in list(self._calls.items()):
            state, words = call.state()
            clock = f" · {state} · {duration(now - call.started)} · run {duration(now - self._started)}"
            head = Text.assemble(
                cast(Text, self._spinner.render(now)),
                " ",
                (speaker(call.agent), f"bold {_COLOURS.get(call.agent, '')}"),
                f" {label}",
                (one_line(clock), "dim"),
            )
            tail = Text(clean(words[-1500:]), "dim italic" if state.startswith("thinking") else "").wrap(
                self.console, self.console.width - 2
            )
            parts += [head, *list(tail)[-max(1, _TAIL_LINES // len(self._calls or [0])) :]]
        return Group(*parts, Text(str(self._forecast), "dim"))

    def pause(self) -> None:
        self._calls.clear()
        self._live.stop()

    def _show_part(self, call: Called) -> None:
        """A turn can take many minutes, so each of a plan's calls leaves its answer on the screen."""
        self._forecast.count(call)
        is_part = self._forecast.tokens_left is not None and call.outcome == "stop"
        if not self.console.is_terminal:
            speed = call.reply_tokens / max(call.seconds, 0.01)
            self.say(f"  {call.reply_tokens:,} tokens in {duration(call.seconds)}, {speed:.1f} tokens/s")
        elif is_part:
            self.say(f"{speaker(call.agent)}: {call.label} ({duration(call.seconds)})", _COLOURS.get(call.agent, ""))
        lines = readable(call.reply).splitlines() if is_part else []
        for line in lines[:_PART_LINES]:
            self.say(f"  {line[:200]}", "dim")
        if len(lines) > _PART_LINES:
            self.say("    …", "dim")

    def on_event(self, event: Event) -> None:
        if isinstance(event, Called):
            self._calls.pop(event.label, None)
            if event.outcome == "retried":
                self.say(f"{event.reply.rstrip('.')}. Trying again.", "yellow")
            else:
                self._show_part(event)
        elif isinstance(event, Turn) and (event.agent != "user" or event.kind in ("idea", "edit")):
            self.pause()
            title = f"{event.number}. {speaker(event.agent)}"
            if self.console.is_terminal:
                self.console.print(Rule(Text(title, "bold"), style=_COLOURS.get(event.agent, "white")))
                print_markdown(self.console, event.message if event.data.get("raw") else turn_markdown(event))
                self.console.print()
            else:
                self.say(f"\n=== {title} ===\n{event.message}\n")

    def show_usage(self, record: Record) -> None:
        self.pause()
        usage = usage_table(record)
        table = Table(box=None, pad_edge=False)
        for place, name in enumerate(usage.head):
            table.add_column(name, justify="right" if place else "left")
        for row in usage.rows:
            table.add_row(*(Text(str(cell)) for cell in row))
        self.console.print(table)
