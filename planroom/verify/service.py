"""Calls a running service over HTTP."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import quote

import httpx2
from pydantic import JsonValue

from planroom.addresses import is_loopback
from planroom.errors import UsageError
from planroom.spec.contract import Contract, Endpoint, Step
from planroom.spec.types import FILE, NOTHING, REDIRECT, type_of
from planroom.text import parse_json, shorten
from planroom.verify import target
from planroom.verify.target import ANSWER_BYTES, Answer, Arguments, as_text

_NO_SUCH_ROUTE = (404, 405, 501)
_MOST_EVENTS = 1000


def checked_url(url: str, *, allow_remote: bool) -> httpx2.URL:
    try:
        address = httpx2.URL(url if "://" in url else f"http://{url}")
    except httpx2.InvalidURL:
        address = httpx2.URL()
    if address.scheme not in ("http", "https") or not address.host or address.query:
        raise UsageError("--url needs the address of a service, such as http://127.0.0.1:8000.")
    if not allow_remote and not is_loopback(address.host):
        raise UsageError(
            f"{address.host} is not this machine, and the scenarios create and delete data. "
            "Pass --allow-remote if that is safe there."
        )
    return address


def _body(response: httpx2.Response, deadline: float) -> str:
    """The client's own limit is for each read, which a trickle would never reach."""
    data = b""
    for part in response.iter_bytes():
        data += part
        if time.monotonic() > deadline or len(data) > ANSWER_BYTES:
            raise httpx2.ReadTimeout("the answer did not end")
    return data.decode("utf-8", "replace")


def _parsed(text: str) -> tuple[JsonValue, bool]:
    """The value, and whether it was JSON."""
    try:
        return parse_json(text), True
    except ValueError:
        return text, False


def _refusal(contract: Contract, status: int, value: JsonValue, shown: str) -> Answer:
    """It is known by its status. Where kinds share one, the body may say which it is."""
    codes = tuple(kind.code for kind in contract.refusals if kind.status == status)
    said = value.get("error") if isinstance(value, dict) else None
    if not codes:
        return Answer("missing" if status in _NO_SUCH_ROUTE else "broken", shown)
    if said in codes:
        return Answer("refused", shown, value, (str(said),))
    return Answer("refused", shown, value, codes, may_be_missing=status in _NO_SUCH_ROUTE)


def _answer(contract: Contract, operation: Endpoint, response: httpx2.Response, body: str) -> Answer:
    status, (value, is_json) = response.status_code, _parsed(body)
    shown = shorten(f"{status} {body}", 300)
    if status != operation.status:
        return _refusal(contract, status, value, shown)
    if operation.returns == REDIRECT:
        location = response.headers.get("location")
        return Answer("ok" if location else "broken", f"{status} to {shorten(location or 'nowhere', 300)}", location)
    if operation.returns == FILE:
        return Answer("ok", shown, body)
    if is_json or operation.returns == NOTHING:
        return Answer("ok", shown, value)
    return Answer("broken", f"{shown}, which is not JSON")


def _collect(response: httpx2.Response, events: list[JsonValue]) -> None:
    # The scenario's end closes the connection under this thread.
    with suppress(httpx2.HTTPError, httpx2.StreamError, OSError):
        for event in httpx2.EventSource(response):
            if event.data:
                events.append(_parsed(event.data)[0])
            if len(events) == _MOST_EVENTS:
                return


def _subscribed(response: httpx2.Response) -> Answer:
    kind = response.headers.get("content-type", "")
    if not kind.lower().startswith("text/event-stream"):
        return Answer("broken", shorten(f"{response.status_code} with Content-Type {kind}, not text/event-stream", 300))
    events: list[JsonValue] = []
    response.encoding = "utf-8-sig"  # a stream may begin with a BOM
    threading.Thread(target=_collect, args=(response, events), daemon=True).start()
    return Answer("ok", str(response.status_code), events)


class _Session:
    def __init__(self, contract: Contract, client: httpx2.Client, stack: ExitStack) -> None:
        self._contract, self._client, self._stack = contract, client, stack

    def _request(self, operation: Endpoint, arguments: Arguments, token: str) -> httpx2.Request:
        path, query, body = operation.name, [], {}
        for parameter in (each for each in operation.inputs if each.name in arguments):
            name, value = parameter.wire_name, arguments[parameter.name]
            if parameter.place == "path":
                path = path.replace(f"{{{name}}}", quote(as_text(value), safe="").replace(".", "%2E"))
            elif parameter.place == "body":
                body[name] = value
            elif value is not None:
                query += [(name, as_text(each)) for each in (value if isinstance(value, list) else [value])]
        headers = {b"Authorization": f"Bearer {token}".encode()} if token else {}
        content = json.dumps(body) if any(each.place == "body" for each in operation.inputs) else None
        # Joined as text, so that a spec's path can never name another host.
        url = str(self._client.base_url).rstrip("/") + "/" + quote(path.lstrip("/"), safe="/%:")
        headers |= {b"Content-Type": b"application/json"} if content else {}
        self._client.cookies.clear()  # or a call by nobody would be made as the last user
        return self._client.build_request(operation.method, url, params=tuple(query), content=content, headers=headers)

    def call(self, operation: Endpoint, arguments: Arguments, token: str) -> Answer:
        deadline = time.monotonic() + target.CALL_SECONDS
        try:
            response = self._client.send(self._request(operation, arguments, token), stream=True)
            self._stack.callback(response.close)
            if type_of(operation.returns).name == "stream" and response.status_code == operation.status:
                return _subscribed(response)
            return _answer(self._contract, operation, response, _body(response, deadline))
        except httpx2.TimeoutException:
            return Answer("broken", f"no whole answer in {target.CALL_SECONDS:g} s")
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            return Answer("broken", f"no answer ({error})")

    def act(self, step: Step, arguments: Arguments) -> Answer:
        raise AssertionError("a service has no steps of its own")


class Service:
    ways_in: tuple[str, ...] = ("http",)
    own_steps: tuple[str, ...] = ()
    keeps_data = True

    def __init__(self, contract: Contract, url: str, *, allow_remote: bool, is_disposable: bool) -> None:
        self._contract, self.is_disposable = contract, is_disposable
        self._url = checked_url(url, allow_remote=allow_remote)
        self._tls = httpx2.create_ssl_context()
        try:
            with self._client() as client, client.stream("GET", ""):
                pass
        except httpx2.HTTPError:
            where = self._url.copy_with(userinfo=b"")
            raise UsageError(f"Nothing answers at {where}. Start the service, and check its port.") from None

    def _client(self) -> httpx2.Client:
        # No redirect is followed and no proxy used, so that only the named host is ever called.
        return httpx2.Client(base_url=self._url, timeout=target.CALL_SECONDS, verify=self._tls, trust_env=False)

    @contextmanager
    def session(self) -> Iterator[_Session]:
        with self._client() as client, ExitStack() as stack:
            yield _Session(self._contract, client, stack)

    def outcome(self, operation: Endpoint, refusal: str | None) -> str:
        return f"{self._contract.refusal(refusal).status} {refusal}" if refusal else str(operation.status)
