"""The HTTP transport under both SDKs."""

import json
import os
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx

from planroom import limits
from planroom.errors import UsageError
from planroom.llm.wire import Failure, Redirected, Server
from planroom.text import shorten

_CONNECT_SECONDS = 10
# Each token of a stream arrives in a frame of a few hundred bytes.
_STREAM_BYTES = limits.REPLY_CHARS * 300
_LINE_BYTES = limits.REPLY_CHARS * 20


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _proxy_for(server: Server) -> str | None:
    parts = urlsplit(server.url)
    if server.is_local or proxy_bypass(parts.hostname or ""):
        return None
    proxies = getproxies()
    return proxies.get(parts.scheme) or proxies.get("all")


def _seconds_until(retry_after: str) -> float:
    """The header holds a number of seconds, or a date."""
    try:
        return (
            int(retry_after) if retry_after.isdigit() else parsedate_to_datetime(retry_after).timestamp() - time.time()
        )
    except ValueError:
        return 0


class _Bounded(httpx.SyncByteStream):
    """Refuses a response without end, which the SDKs would hold in memory while waiting for a newline."""

    def __init__(self, response: httpx.Response) -> None:
        self._response = response
        self.tail = b""

    def __iter__(self) -> Iterator[bytes]:
        total = line = 0
        for data in self._response.iter_raw():
            total, self.tail = total + len(data), (self.tail + data)[-32:]
            line = len(data.rpartition(b"\n")[2]) if b"\n" in data else line + len(data)
            if total > _STREAM_BYTES or line > _LINE_BYTES:
                raise Failure("fatal", "The server's response has no end", "Check that LLM_BASE_URL is a model server.")
            yield data

    def close(self) -> None:
        self._response.close()


class Transport(httpx.HTTPTransport):
    """Goes straight to loopback, sends only the key that the user gave us, and adds fields that an SDK lacks."""

    def __init__(self, server: Server, extra_fields: dict[str, Any] | None = None) -> None:
        try:
            # Loading the certificates takes a while, and plain HTTP has no use for them.
            verify = _certificates() if server.url.startswith("https") else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            super().__init__(verify=verify, proxy=_proxy_for(server))
        except (ImportError, ValueError):
            raise UsageError(
                f"The proxy in the environment cannot be used to reach {server.url}. "
                "Add the host to NO_PROXY, or for a SOCKS proxy run `pip install socksio`."
            ) from None
        self._server = server
        self._extra_fields = extra_fields
        # What the SDKs do not pass on, of the latest response.
        self.retry_after = 0.0
        self._body: _Bounded | None = None

    @property
    def said_done(self) -> bool:
        return bool(self._body and self._body.tail.rstrip().endswith(b"[DONE]"))

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        kept = (
            "host",
            "accept",
            "accept-encoding",
            "content-type",
            "content-length",
            "transfer-encoding",
            "user-agent",
        )
        headers = {name: value for name, value in request.headers.items() if name in kept}
        if self._server.key:
            headers["authorization"] = f"Bearer {self._server.key}"
        if self._extra_fields:
            headers.pop("content-length", None)
            body = json.loads(request.read()) | self._extra_fields
            request = httpx.Request(
                request.method, request.url, headers=headers, json=body, extensions=request.extensions
            )
        else:
            request.headers = httpx.Headers(headers)
        response = super().handle_request(request)
        if response.has_redirect_location:
            response.close()
            target = shorten(self._server.redact(response.headers["location"].partition("?")[0]), 200)
            raise Redirected(
                "fatal",
                f"{self._server.url} redirects to {target}, which is not followed",
                "If that is your server, put its address in the settings.",
            )
        self.retry_after, self._body = _seconds_until(response.headers.get("retry-after", "0")), _Bounded(response)
        return httpx.Response(response.status_code, headers=response.headers, stream=self._body)


def timeout(server: Server) -> httpx.Timeout:
    """httpx times each read, not the whole call, so only silence runs out."""
    return httpx.Timeout(server.timeout, connect=_CONNECT_SECONDS)


@contextmanager
def without_sdk_variables() -> Iterator[None]:
    """Importing `ollama` builds a client from the environment, and fails on values that we never use."""
    names = [name for name in os.environ if name == "OLLAMA_HOST" or name.lower().endswith("_proxy")]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)
