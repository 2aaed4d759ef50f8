"""The one AG2 model client: it streams from either provider, and retries what may pass."""

import logging
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from planroom import limits
from planroom.llm import ollama_provider, openai_provider  # ollama must be imported by us before AG2 imports it
from planroom.llm.budget import estimate
from planroom.llm.replies import is_looping, split_thinking
from planroom.llm.wire import Disconnected, Failure, Model, Provider, Request, Server
from planroom.runs.events import Outcome

# isort: split
from autogen import ConversableAgent, LLMConfig

__all__ = [
    "RETRY_TEMPERATURE",
    "ConversableAgent",
    "Exchange",
    "LLMConfig",
    "Reply",
    "llm_config",
    "model_of",
    "new_agent",
]

PROVIDERS: dict[str, Provider] = {
    "ollama": ollama_provider.stream,
    "lmstudio": openai_provider.stream,
    "openai": openai_provider.stream,
}
_LEAST_REPLY_TOKENS = 256
BACK_OFF = (0.5, 2.0, 6.0)
LONGEST_WAIT = 120  # seconds, when a server sends Retry-After
# At temperature 0, a new seed would give the same sample again.
RETRY_TEMPERATURE = 0.4

logging.getLogger("autogen.oai.client").setLevel(logging.ERROR)  # it prints to stdout


@dataclass
class Reply:
    model: str
    outcome: Outcome
    text: str
    thinking: str = ""
    prompt_tokens: int = 0
    reply_tokens: int = 0
    seconds: float = 0
    id: str = field(default_factory=lambda: uuid.uuid4().hex)  # AG2 files responses under it


@dataclass(frozen=True)
class Exchange:
    """One call, as it travels through AG2 to the client."""

    request: Request
    on_chunk: Callable[[str, str], None] = lambda text, thinking: None
    on_retry: Callable[[Reply], None] = lambda failed: None


def llm_config(model: Model) -> LLMConfig:
    # AG2 drops a temperature of 0 and refuses one above 1, so ours travels under a name that it leaves alone.
    entry = {
        "model_client_cls": LocalModelClient.__name__,
        "model": model.name,
        "base_url": model.server.url,
        "provider": model.server.provider,
        "key_name": model.server.key_name,
        "silence_timeout": model.server.timeout,
        "sampling_temperature": model.temperature,
        "planning_temperature": model.planning_temperature,
        "window": model.window,
        "think": model.think,
        "thinks": model.thinks,
        "billions": model.billions,
    }
    return LLMConfig(entry | ({"api_key": model.server.key} if model.server.key else {}))


def _model_in(entry: Any) -> Model:
    url = str(entry["base_url"]).rstrip("/")
    server = Server(entry["provider"], url, entry.get("api_key"), entry["silence_timeout"], entry["key_name"])
    details = (entry["sampling_temperature"], entry.get("think"), entry["thinks"], entry.get("billions"))
    return Model(server, entry["model"], entry["window"], *details, entry.get("planning_temperature"))


def model_of(agent: ConversableAgent) -> Model:
    config: Any = agent.llm_config
    return _model_in(config.config_list[0])


def new_agent(name: str, description: str, system_message: str, config: LLMConfig) -> ConversableAgent:
    agent = ConversableAgent(name, system_message, llm_config=config, description=description, human_input_mode="NEVER")
    client_class: Any = LocalModelClient
    agent.register_model_client(client_class)
    return agent


def _answer_overran(text: str, request: Request) -> bool:
    answer, _ = split_thinking(text)
    return request.answer_tokens is not None and estimate(answer) > request.answer_tokens


class LocalModelClient:
    def __init__(self, config: dict[str, Any]) -> None:
        self.model = _model_in(config)

    def create(self, params: dict[str, Any]) -> Reply:
        exchange: Exchange = params.get("exchange") or self._plain_exchange(params["messages"])
        request = exchange.request
        for pause in (*BACK_OFF, None):
            started = time.monotonic()
            try:
                return self._stream(request, exchange)
            except Failure as failure:
                if failure.kind != "passing":
                    raise
                if failure.wait > LONGEST_WAIT:
                    advice = f"It asks for a wait of {failure.wait / 60:.0f} minutes. {failure.fix}"
                    raise Failure("fatal", failure.words, advice) from None
                exchange.on_retry(Reply(self.model.name, "retried", failure.words, seconds=time.monotonic() - started))
                if pause is None:
                    fix = failure.fix or "Check that the server is running, and read its log."
                    raise Failure(
                        "fatal", failure.words, f"That was the last of {len(BACK_OFF) + 1} tries. {fix}"
                    ) from None
                time.sleep(max(pause, failure.wait))
                if not isinstance(failure, Disconnected):
                    request = replace(request, min_temperature=RETRY_TEMPERATURE)
                request = replace(request, seed=None if request.seed is None else (request.seed + 7919) % 2**31)
        raise AssertionError("the last try returns or raises")

    def _plain_exchange(self, messages: list[dict[str, Any]]) -> Exchange:
        """For a script that chats with an agent directly: AG2's history as one system and one user message."""
        system = "\n\n".join(m["content"] for m in messages if m["role"] == "system")
        said = "\n\n".join(f"{m.get('name', m['role'])}: {m['content']}" for m in messages if m["role"] != "system")
        reply_tokens = max(_LEAST_REPLY_TOKENS, self.model.window - estimate(system + said))
        pair = [{"role": "system", "content": system}, {"role": "user", "content": said}]
        return Exchange(Request(pair, reply_tokens, think=self.model.think))

    def _stream(self, request: Request, exchange: Exchange) -> Reply:
        started = time.monotonic()
        text = thinking = ""
        finish: str | None = None
        prompt_tokens, reply_tokens, pieces = 0, 0, 0
        with closing(PROVIDERS[self.model.server.provider](self.model, request)) as chunks:
            for chunk in chunks:
                text, thinking, finish = text + chunk.text, thinking + chunk.thinking, chunk.finish or finish
                prompt_tokens, reply_tokens = chunk.prompt_tokens or prompt_tokens, chunk.reply_tokens or reply_tokens
                if chunk.text or chunk.thinking:
                    pieces += 1
                    exchange.on_chunk(chunk.text, chunk.thinking)
                    if len(text) + len(thinking) > limits.REPLY_CHARS:
                        finish = "length"
                        break
                    if pieces % 8 and len(chunk.text) <= 40:
                        continue
                    if is_looping(text or thinking):
                        finish = "loop"
                        break
                    # Unless the server keeps thinking apart, text may yet turn out to be thinking.
                    if (self.model.thinks or thinking) and _answer_overran(text, request):
                        finish = "length"
                        break
        if finish is None and len(text) >= 30 and len(set(text[-30:])) <= 2:
            finish = "loop"  # Ollama hangs up on a repeated token
        if finish not in ("stop", "length", "loop", "eos"):
            raise Failure("passing", f"The stream from {self.model.server} ended before the reply was finished")
        if not (text + thinking).strip() and finish == "stop":
            raise Failure("passing", f"{self.model.server} sent an empty reply")
        answer, inline = split_thinking(self.model.server.redact(text[: limits.REPLY_CHARS]))
        outcome: Outcome = "length" if finish == "length" else "loop" if finish == "loop" else "stop"
        prompt_tokens = prompt_tokens or estimate("".join(message["content"] for message in request.messages))
        thinking = self.model.server.redact(thinking[: limits.REPLY_CHARS]) + inline
        return Reply(
            self.model.name,
            outcome,
            answer,
            thinking,
            prompt_tokens,
            max(reply_tokens, pieces),  # Ollama's count can leave the thinking out
            time.monotonic() - started,
        )

    def message_retrieval(self, response: Reply) -> list[str]:
        return [response.text]

    def cost(self, response: Reply) -> float:
        return 0.0

    @staticmethod
    def get_usage(response: Reply) -> dict[str, Any]:
        return {
            "prompt_tokens": response.prompt_tokens,
            "completion_tokens": response.reply_tokens,
            "total_tokens": response.prompt_tokens + response.reply_tokens,
            "cost": 0.0,
            "model": response.model,
        }
