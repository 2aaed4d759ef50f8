"""What passes between the model client and a provider."""

import re
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from planroom.addresses import is_local
from planroom.errors import ServerError
from planroom.text import shorten

Schema = dict[str, Any]
PROVIDER_NAMES = {"ollama": "Ollama", "lmstudio": "LM Studio", "openai": "the OpenAI-compatible server"}


@dataclass(frozen=True)
class Server:
    provider: str
    url: str
    key: str | None = field(default=None, repr=False)
    timeout: float = 600
    key_name: str = "LLM_API_KEY"  # the setting to name if the key is refused

    def __str__(self) -> str:
        return f"{PROVIDER_NAMES[self.provider]} at {self.url}"

    @property
    def is_local(self) -> bool:
        return is_local(self.url)

    def redact(self, text: str) -> str:
        # A very short key, like the "ollama" that people use as a dummy, would blot out ordinary words.
        return (
            text.replace(self.key, "(hidden)") if self.key and len(self.key) >= 8 and self.key != "lm-studio" else text
        )


@dataclass(frozen=True)
class Model:
    """A model on a server, and how to call it."""

    server: Server
    name: str
    window: int
    temperature: float = 0.7
    think: str | None = None
    thinks: bool = False
    billions: float | None = None
    planning_temperature: float | None = None  # for calls that have one right answer, if it is to differ

    def temperature_for(self, request: "Request") -> float:
        lowered = self.planning_temperature if request.precise else None
        return max(self.temperature if lowered is None else lowered, request.min_temperature)


@dataclass(frozen=True)
class Request:
    messages: list[dict[str, str]]
    max_tokens: int
    schema: Schema | None = None
    seed: int | None = None
    think: str | None = None
    min_temperature: float = 0
    stop: str | None = None
    precise: bool = False
    without: tuple[str, ...] = ()  # the fields that this server has refused
    answer_tokens: int | None = None  # the answer's share of a limit that also leaves room to think


@dataclass(frozen=True)
class Chunk:
    text: str = ""
    thinking: str = ""
    finish: str | None = None
    prompt_tokens: int | None = None
    reply_tokens: int | None = None


FailureKind = Literal["passing", "overflow", "schema", "think", "roles", "fatal"]
_OVERFLOW = re.compile(
    r"keep the first \d+ tokens|n_keep|context (length|size|window)|maximum context|input length exceeds"
    r"|prompt is too long"
    r"|'max_(completion_)?tokens' is too large"
)
_WINDOW = re.compile(r"(?:n_ctx\W+|context (?:length|size)(?: of only| of| is)? \(?)(\d{3,})")
_SCHEMA = re.compile(r"schema|grammar|response_format|invalid format|structured output|guided")
_MEMORY = re.compile(
    r"more system memory|out of memory|insufficient (system )?(memory|resources)|(unable|failed) to allocate"
)
THINKING_FIELDS = {"chat_template_kwargs": "chat_template", "reasoning_effort": "reasoning[_ .]effort"}


class Failure(ServerError):
    """A call that failed. `kind` says what might help: waiting, a different request, or only the user."""

    def __init__(self, kind: FailureKind, words: str, fix: str = "", wait: float = 0) -> None:
        super().__init__(f"{words.rstrip('.')}. {fix}".strip())
        self.kind = kind
        self.words, self.fix = words, fix
        self.wait = wait  # the seconds for which the server asks to be left alone


class Disconnected(Failure):
    """The connection failed, so the request itself may be fine."""


class Unauthorized(Failure):
    """The server wants a key, or another one."""


class Redirected(Failure):
    """The server points to another address, which neither the key nor the idea was meant for."""


class UnknownArchitecture(Failure):
    """Ollama cannot convert a model's weights."""


def window_in(words: str) -> int | None:
    """The window that an overflow error names."""
    found = _WINDOW.search(words.lower())
    return int(found[1]) if found else None


def refused_field(words: str) -> str | None:
    return next((name for name, pattern in THINKING_FIELDS.items() if re.search(pattern, words.lower())), None)


def _refusal_kind(words: str) -> FailureKind | None:
    """What in the request the server objects to, if another request might do."""
    if _OVERFLOW.search(words):
        return "overflow"
    if re.search(r"support thinking|think value", words) or refused_field(words):
        return "think"
    if re.search(r"system role|roles must alternate|system message", words):
        return "roles"
    return "schema" if _SCHEMA.search(words) else None


def classify(server: Server, words: str, status: int | None = None, wait: float = 0) -> Failure:
    """Sorts a server's error by its words first, since servers disagree on status codes."""
    words = shorten(server.redact(words), 400)
    lowered = words.lower()
    said = f"{server} answered{f' {status}' if status and status > 0 else ''}: {words or '(nothing)'}"
    if status in (401, 403):
        address_name = server.key_name.replace("API_KEY", "BASE_URL")
        fix = f"Set {server.key_name} to the server's token, and {address_name} to its address."
        return Unauthorized("fatal", said, fix)
    if status == 429:
        return Failure(
            "passing", said, "A usage limit was reached. Wait for it to lift, or raise it, and resume.", wait
        )
    if _MEMORY.search(lowered):
        return Failure("fatal", said, "Choose a smaller model, lower LLM_NUM_CTX, or close other programs.")
    if "unsupported architecture" in lowered:
        return UnknownArchitecture("fatal", said, "Choose another model, or upgrade the server.")
    if "unexpected endpoint" in lowered:
        return Failure("fatal", said, "Check LLM_PROVIDER and LLM_BASE_URL; `doctor` tests them.")
    if kind := _refusal_kind(lowered):
        return Failure(kind, said)
    if status and 400 <= status < 500 and status not in (408, 409):
        return Failure("fatal", said, "Check the model's name and the server's log; `doctor` tests the set-up.")
    return Failure("passing", said, wait=wait)


def unreachable(server: Server, error: BaseException) -> Failure:
    import httpx

    if isinstance(error, httpx.ReadTimeout):
        return Failure(
            "fatal", f"{server} sent nothing for {server.timeout:g} s", "If it is just slow, raise LLM_TIMEOUT."
        )
    return Disconnected(
        "passing",
        f"The connection to {server} failed: {shorten(server.redact(str(error)), 200) or type(error).__name__}",
    )


class Provider(Protocol):
    def __call__(self, model: Model, request: Request) -> Generator[Chunk, None, None]: ...
