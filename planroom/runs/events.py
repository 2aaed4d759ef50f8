"""What a journal line can hold. This is the format of events.jsonl."""

import time
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from planroom.plan.model import FORMAT, Plan
from planroom.plan.patch import Patch

RunKind = Literal["plan", "chat", "build"]
TurnKind = Literal["work", "idea", "questions", "answers", "accept", "comment", "request", "edit"]
TaskStatus = Literal["pending", "in_progress", "done"]
# How a model call ended. All but "retried" are finished calls, which a resumed run does not repeat.
Outcome = Literal["stop", "length", "loop", "overflow", "schema", "think", "roles", "retried"]


class Entry(BaseModel):
    at: float = Field(default_factory=time.time, ge=0, lt=2**33)


class Started(Entry):
    """Always the first line."""

    type: Literal["started"] = "started"
    format: int = FORMAT
    kind: RunKind = "plan"
    idea: str
    options: dict[str, Any] = {}


class Upgraded(Entry):
    """The lines above have the format that the first line names, and those below have this one."""

    type: Literal["upgraded"] = "upgraded"
    format: int = FORMAT
    note: str = ""  # for the user of a release that does not know this type
    plan: Plan | None = None  # after the last turn above


class Setup(BaseModel):
    """Where the settings came from, and which servers they name. It holds no key."""

    file: str
    is_named: bool = False  # given with --env-file
    servers: dict[str, str] = {}  # by tier; empty for whichever server this machine runs
    shell: dict[str, str] = {}  # the addresses that were set in the environment, by setting


class Connected(Entry):
    """The models in use from here on."""

    type: Literal["connected"] = "connected"
    models: dict[str, str]
    window: int
    setup: Setup | None = None


class Routed(Entry):
    type: Literal["routed"] = "routed"
    source: str
    target: str | None
    reason: str


class Called(Entry):
    type: Literal["called"] = "called"
    turn: int
    agent: str
    label: str
    model: str
    prompt: list[dict[str, str]]
    outcome: Outcome
    reply: str = ""  # for a call that failed, the server's words
    thinking: str = ""
    prompt_tokens: int = 0
    reply_tokens: int = 0
    seconds: float = 0


class GaveUp(Entry):
    """These calls led nowhere, so a resumed run asks afresh."""

    type: Literal["gave_up"] = "gave_up"
    turn: int
    label: str


class Learned(Entry):
    """Something found out about a model or its server, kept for the rest of the run."""

    type: Literal["learned"] = "learned"
    model: str
    fact: Literal["schema", "think", "thinks", "window", "density", "roles", "refused"]
    value: str | float | bool | None


class Turn(Entry):
    type: Literal["turn"] = "turn"
    number: int
    agent: str
    kind: TurnKind = "work"
    message: str
    patch: Patch = Patch()
    data: dict[str, Any] = {}


class Marked(Entry):
    """Whoever builds the plan has said how far a task is."""

    type: Literal["marked"] = "marked"
    task: str
    status: TaskStatus
    digest: str = ""  # of the task as it then was, by which a later revision of it is noticed


class Wrote(Entry):
    """The hashes of the derived files, by which a user's edit is told from our own output."""

    type: Literal["wrote"] = "wrote"
    hashes: dict[str, str]
    done: bool = False  # False before the files are written, and True once they are


class Ended(Entry):
    type: Literal["ended"] = "ended"
    status: str
    summary: str = ""


Event = Started | Upgraded | Connected | Routed | Called | GaveUp | Learned | Turn | Marked | Wrote | Ended
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])
