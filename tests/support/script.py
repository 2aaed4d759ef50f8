"""A queue of replies, each for one step or for calls that hold some words. The scripted model answers the rest."""

import json
import threading
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from urllib.parse import unquote

from jsonschema import Draft202012Validator

from planroom.llm.wire import Chunk, classify
from tests.support import labels
from tests.support.forms import schema_in
from tests.support.model import answer


@cache
def _validator(schema):
    """Checking every schema afresh is a quarter of a scripted run's time."""
    Draft202012Validator.check_schema(json.loads(schema))
    return Draft202012Validator(json.loads(schema))


class Step(str):
    """A step's label, such as "design" or "repair of T*"."""


class Fields(frozenset):
    """Stands for whichever step asks for one of these fields."""


@dataclass
class Act:
    """How to answer one call. With no text, the scripted model's own answer is used."""

    text: str | None = None
    thinking: str = ""
    finish: str | None = "stop"  # None: the stream has no final frame. "": it has only [DONE]
    status: int | None = None  # with `error`: a plain body, and no stream
    error: str | dict | None = None  # with no status: in mid-stream
    reset: bool = False
    delay: float = 0
    drip: float = 0
    endless: bool = False
    retry_after: str = ""


@dataclass
class Call:
    body: dict
    headers: dict
    number: int

    @property
    def label(self):
        return unquote(self.headers.get(labels.HEADER, ""))

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def text(self):
        return "\n\n".join(message["content"] for message in self.messages)

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def system(self):
        return self.body["messages"][0]["content"]

    @property
    def schema(self):
        return self.body.get("format") or self.body.get("response_format", {}).get("json_schema", {}).get("schema")

    @property
    def form(self):
        """The reply's shape, also where the request carries no schema."""
        return self.schema or schema_in(self.prompt)

    @property
    def options(self):
        return self.body.get("options", self.body)

    @property
    def tokens(self):
        return sum(len(message["content"].encode()) for message in self.body["messages"]) // 4

    def matches(self, marker):
        if isinstance(marker, Fields):
            return bool(self.form) and not marker.isdisjoint(self.form["properties"])
        return fnmatchcase(self.label, marker) if isinstance(marker, Step) else marker in self.system + self.prompt

    def answer(self):
        text = answer(self.messages, self.schema, self.label)
        if self.schema:
            _validator(json.dumps(self.schema)).validate(json.loads(text))
        return text


@dataclass
class Rule:
    marker: str
    acts: list
    always: bool


@dataclass(kw_only=True)
class Script:
    window: int = 32768
    calls: list = field(default_factory=list)
    rules: list = field(default_factory=list)
    lock: object = field(default_factory=threading.Lock)

    def on(self, marker, *acts):
        """The next calls for a Step, or with some words, get these in order: text, a dict, an Act, or a function."""
        self.rules.append(Rule(marker, list(acts), always=False))

    def always(self, marker, act):
        self.rules.append(Rule(marker, [act], always=True))

    def unused(self):
        return [rule.marker for rule in self.rules if rule.acts and not rule.always]

    def asked(self, marker):
        return [call for call in self.calls if call.matches(marker)]

    def act_for(self, body, headers):
        with self.lock:
            call = Call(body, headers, len(self.calls) + 1)
            self.calls.append(call)
            rule = next((rule for rule in self.rules if rule.acts and call.matches(rule.marker)), None)
            act = rule and (rule.acts[0] if rule.always else rule.acts.pop(0))
        act = act(call) if callable(act) else act
        if call.tokens > self.window:
            return call, Act(status=400, error=f"n_keep: {call.tokens} >= n_ctx: {self.window}")
        return call, act if isinstance(act, Act) else Act(json.dumps(act) if isinstance(act, dict) else act)


@dataclass(kw_only=True)
class QueuedModel(Script):
    """A provider that plays the script with no HTTP."""

    billions: float | None = 8  # which picks the profile

    def stream(self, model, request):
        body = {"messages": request.messages, "format": request.schema}
        call, act = self.act_for(body, {labels.HEADER: labels.current()})
        if act.status:
            raise classify(model.server, act.error, act.status)
        yield Chunk(call.answer() if act.text is None else act.text, act.thinking, act.finish)
