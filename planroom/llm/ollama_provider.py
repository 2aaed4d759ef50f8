"""Talks to Ollama through its SDK."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any, Literal, cast

import httpx

from planroom.llm.transport import Transport, timeout, without_sdk_variables
from planroom.llm.wire import Chunk, Model, Request, Server, classify, unreachable

with without_sdk_variables():
    import ollama

# Without these, Ollama silently cuts a long prompt, and slides a full window.
_NEVER_CUT = {"truncate": False, "shift": False}


@contextmanager
def sdk(server: Server, extra_fields: dict[str, Any] | None = None) -> Iterator[ollama.Client]:
    """The SDK's client, with each of its failures turned into ours."""
    transport = Transport(server, extra_fields)
    try:
        yield ollama.Client(
            server.url, timeout=timeout(server), transport=transport, trust_env=False, follow_redirects=False
        )
    except ollama.ResponseError as error:
        raise classify(server, str(error.error), error.status_code, transport.retry_after) from None
    except (httpx.HTTPError, ConnectionError) as error:
        raise unreachable(server, error) from None
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise classify(server, "something that is not an Ollama response") from None
    finally:
        transport.close()


def _think(model: Model, level: str | None) -> bool | Literal["low", "medium", "high"] | None:
    if level is None:
        return None
    if model.is_gpt_oss:
        return cast(Literal["low", "medium", "high"], {"on": "medium", "off": "low"}.get(level, level))
    return level != "off"


def stream(model: Model, request: Request) -> Generator[Chunk, None, None]:
    options: dict[str, Any] = {
        "num_ctx": model.window,
        "num_predict": request.max_tokens,
        "temperature": model.temperature_for(request),
    } | ({} if request.seed is None else {"seed": request.seed})
    if request.stop:
        options["stop"] = [request.stop]
    with sdk(model.server, _NEVER_CUT) as client:
        think = _think(model, request.think)
        for part in client.chat(
            model.name, request.messages, stream=True, format=request.schema, think=think, options=options
        ):
            finish = (part.done_reason or "stop") if part.done else None
            yield Chunk(
                part.message.content or "", part.message.thinking or "", finish, part.prompt_eval_count, part.eval_count
            )
