"""Talks to LM Studio and other OpenAI-compatible servers through the OpenAI SDK."""

from collections.abc import Generator
from typing import Any

import httpx
import openai
from openai.types.chat import ChatCompletionChunk

from planroom.llm.transport import Transport, timeout
from planroom.llm.wire import Chunk, Model, Request, classify, unreachable


def _error_words(body: object) -> str:
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message") or body.get("detail")):
        # llama.cpp gives the window beside the message.
        if "n_ctx" in body:
            return f"{inner} (n_ctx: {body['n_ctx']})"
        body = inner
    return str(body)


def _body(model: Model, request: Request) -> dict[str, Any]:
    body: dict[str, Any] = {"model": model.name, "messages": request.messages}
    body |= {"stream": True, "stream_options": {"include_usage": True}}
    if request.schema:
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "hand_off", "schema": request.schema}}
    if request.seed is not None:
        body["seed"] = request.seed
    if request.stop:
        body["stop"] = [request.stop]
    if request.think:
        least = "low" if model.is_gpt_oss else "none"
        level = {"on": "medium", "off": least}.get(request.think, request.think)
        fields = {"reasoning_effort": level, "chat_template_kwargs": {"enable_thinking": request.think != "off"}}
        body |= {name: value for name, value in fields.items() if name not in request.without}
    return body | {"temperature": model.temperature_for(request), "max_tokens": request.max_tokens}


def _chunk(part: ChatCompletionChunk) -> Chunk:
    tokens = (part.usage.prompt_tokens, part.usage.completion_tokens) if part.usage else (None, None)
    if not part.choices:
        return Chunk("", "", None, *tokens)
    delta = part.choices[0].delta
    thinking = getattr(delta, "reasoning_content", None) or getattr(delta, "reasoning", None) or ""
    # The SDK does not validate, so joining is what refuses a value that is not text.
    return Chunk("" + (getattr(delta, "content", None) or ""), "" + thinking, part.choices[0].finish_reason, *tokens)


def stream(model: Model, request: Request) -> Generator[Chunk, None, None]:
    server = model.server
    transport = Transport(server)
    http = httpx.Client(transport=transport, trust_env=False)
    # The transport sets the real key. With none given here, the SDK would take OPENAI_API_KEY.
    client = openai.OpenAI(
        base_url=server.url, api_key="unused", http_client=http, timeout=timeout(server), max_retries=0
    )
    try:
        # Not chat.completions.create, which takes longer to walk each message's types than all else in a call.
        parts = client.post(
            "/chat/completions",
            body=_body(model, request),
            cast_to=ChatCompletionChunk,
            stream=True,
            stream_cls=openai.Stream[ChatCompletionChunk],
        )
        if "event-stream" not in parts.response.headers.get("content-type", ""):
            parts.response.read()
            raise classify(server, _error_words(parts.response.json()))
        is_finished = False
        for chunk in map(_chunk, parts):
            is_finished = is_finished or bool(chunk.finish)
            yield chunk
        if transport.said_done and not is_finished:  # some servers never give a reason
            yield Chunk(finish="stop")
    except openai.APIConnectionError as error:
        raise unreachable(server, error.__cause__ or error) from None
    except openai.APIError as error:
        words, status = _error_words(error.body or error.message), getattr(error, "status_code", None)
        raise classify(server, words, status, transport.retry_after) from None
    except httpx.HTTPError as error:
        raise unreachable(server, error) from None
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
        raise classify(server, "something that is not a chat completion") from None
    finally:
        http.close()
