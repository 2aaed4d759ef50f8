"""Calls a running service over HTTP."""

import shlex
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import httpx2
from pydantic import JsonValue

from planroom.addresses import is_loopback
from planroom.errors import UsageError
from planroom.spec.api import is_json
from planroom.spec.contract import Contract, Endpoint
from planroom.spec.given import body_of
from planroom.spec.types import FILE, NOTHING, REDIRECT, type_of
from planroom.text import parse_json
from planroom.verify import target
from planroom.verify.processes import ANSWER_BYTES, Place
from planroom.verify.requests import HttpCall
from planroom.verify.target import MOST_EVENTS, Answer, Request, at_once
from planroom.verify.wire import Mismatch, from_wire

_NOT_BUILT = 501
_NO_SUCH_ROUTE = (404, 405, _NOT_BUILT)
_SETTLING_SECONDS = 0.05  # a server may send a stream's headers just before it begins to listen
_LONGEST_SHOWN = 4000


def checked_url(url: str, *, allow_remote: bool) -> httpx2.URL:
    try:
        address = httpx2.URL(url if "://" in url else f"http://{url}")
    except httpx2.InvalidURL:
        address = httpx2.URL()
    if address.scheme not in ("http", "https") or not address.host or address.query or address.fragment:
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
    return data.decode("utf-8", "surrogateescape")


def _parsed(text: str) -> tuple[JsonValue, bool]:
    """The value, and whether it was JSON."""
    try:
        return parse_json(text), True
    except ValueError:
        return text, False


def _shaped_refusal(contract: Contract, operation: Endpoint, status: int, value: JsonValue, shown: str) -> Answer:
    """Its body has the API's own shape, so its status stands for each refusal that has it."""
    codes = tuple(kind.code for kind in contract.refusals if kind.status == status)
    if status == _NOT_BUILT or (status in _NO_SUCH_ROUTE and all(each.code not in codes for each in operation.errors)):
        return Answer("missing", shown)
    if not codes:
        return Answer("broken", shown)
    body, media_type = body_of(contract, operation, status)
    try:
        from_wire(contract, value, type_of(body if is_json(media_type) and operation.method != "HEAD" else NOTHING))
    except Mismatch as mismatch:
        return Answer("broken", f"{shown}, which lacks {mismatch}")
    return Answer("refused", shown, value, codes)


def _refusal(contract: Contract, operation: Endpoint, status: int, value: JsonValue, shown: str) -> Answer:
    if status >= 400 and (body_of(contract, operation, status)[0] or operation.method == "HEAD"):
        return _shaped_refusal(contract, operation, status, value, shown)
    body = value if isinstance(value, dict) else {}
    code = next(
        (kind.code for kind in contract.refusals if (kind.status, kind.code) == (status, body.get("error"))), ""
    )
    is_declared = any(refusal.code == code for refusal in operation.errors)
    if status in _NO_SUCH_ROUTE and not is_declared:
        return Answer("missing", shown)
    if code and isinstance(body.get("message"), str):
        return Answer("refused", shown, value, (code,))
    if any(kind.status == status for kind in contract.refusals):
        return Answer("broken", f'{shown}, which lacks the "error" of that status, or a "message"')
    return Answer("broken", shown)


def _answer(contract: Contract, operation: Endpoint, response: httpx2.Response, body: str) -> Answer:
    status, (value, is_parsed) = response.status_code, _parsed(body)
    shown = f"{status} {body[:_LONGEST_SHOWN]}".strip()
    is_listed = status < 400 and any(each.status in (str(status), f"{status // 100}XX") for each in operation.listed)
    if status != operation.status and not is_listed:
        return _refusal(contract, operation, status, value, shown)
    returns, media_type = body_of(contract, operation, status)
    if returns == REDIRECT:
        location = response.headers.get("location")
        return Answer("ok" if location else "broken", f"{status} to {location or 'nowhere'}", location, returns=returns)
    if returns == FILE or not is_json(media_type):
        return Answer("ok", shown, body, returns=FILE)
    if is_parsed or returns == NOTHING:
        return Answer("ok", shown, value, returns=returns)
    return Answer("broken", f"{shown}, which is not JSON")


def _collect(response: httpx2.Response, events: list[JsonValue]) -> None:
    # The scenario's end closes the connection under this thread.
    with suppress(httpx2.HTTPError, httpx2.StreamError, OSError, ValueError):
        for event in httpx2.EventSource(response):
            if event.data:
                events.append(_parsed(event.data)[0])
            if len(events) == MOST_EVENTS:
                return


def _hang_up(response: httpx2.Response) -> None:
    """Closing alone would wake neither the reading thread nor the server."""
    with suppress(OSError):
        response.extensions["network_stream"].get_extra_info("socket").shutdown(socket.SHUT_RDWR)


class _Session:
    def __init__(self, service: "Service", place: Place, stack: ExitStack) -> None:
        self._service, self._place, self._stack = service, place, stack

    def _subscribed(self, response: httpx2.Response) -> Answer:
        kind = response.headers.get("content-type", "")
        if not kind.lower().startswith("text/event-stream"):
            return Answer("broken", f"{response.status_code} with Content-Type {kind}, not text/event-stream")
        events: list[JsonValue] = []
        response.encoding = "utf-8-sig"  # a stream may begin with a BOM
        response.request.extensions["timeout"]["read"] = None
        self._stack.callback(_hang_up, response)
        threading.Thread(target=_collect, args=(response, events), daemon=True).start()
        time.sleep(_SETTLING_SECONDS)
        return Answer("ok", str(response.status_code), events.copy)

    def _send(self, operation: Endpoint, request: httpx2.Request) -> Answer:
        deadline = time.monotonic() + target.CALL_SECONDS
        response = self._service.client.send(request, stream=True)
        self._stack.callback(response.close)
        if type_of(operation.returns).name == "stream" and response.status_code == operation.status:
            return self._subscribed(response)
        return _answer(self._service.contract, operation, response, _body(response, deadline))

    def call(self, request: Request, line_up: Callable[[], None] = lambda: None) -> Answer:
        def trace(event: str, _: Any) -> None:
            if event.endswith("send_request_headers.started"):  # it is connected by now
                line_up()

        call = HttpCall.of(request)
        try:
            sent = call.request(self._service.base, self._place.folder)
            sent.extensions = {**sent.extensions, "trace": trace}
            answer = self._send(request.operation, sent)
        except httpx2.TimeoutException:
            answer = Answer("silent", f"no whole answer in {target.CALL_SECONDS:g} s")
        except httpx2.ConnectError as error:
            answer = Answer("silent", f"no answer ({error})")
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            answer = Answer("broken", f"no answer ({error})")
        line = call.curl(self._service.shown_base)
        answer.request, answer.repeat = call.shown(), self._place.repeat(line) if call.files else line
        return answer

    def together(self, requests: Sequence[Request]) -> list[Answer]:
        return at_once(requests, self.call)


class Service:
    def __init__(self, contract: Contract, stack: ExitStack, *, is_local: bool) -> None:
        self.contract, self.base, self.shown_base = contract, "", ""
        # On this machine a new connection costs less than the 40 ms that many servers stall on a kept one.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0 if is_local else 4)
        # No redirect is followed and no proxy used, so that only the named host is ever called.
        self.client = stack.enter_context(httpx2.Client(timeout=target.CALL_SECONDS, limits=limits, trust_env=False))

    def is_at(self, url: httpx2.URL) -> bool:
        """If it answers there, that is where it is called from now on."""
        try:
            with self.client.stream("GET", url):
                self.base = str(url).rstrip("/")
        except httpx2.HTTPError:
            return False
        self.shown_base = shlex.quote(str(url.copy_with(userinfo=b"")).rstrip("/"))
        return True

    @contextmanager
    def session(self, place: Place) -> Iterator[_Session]:
        with ExitStack() as stack:
            yield _Session(self, place, stack)

    def outcome(self, operation: Endpoint, refusal: str | None) -> str:
        return f"{self.contract.refusal(refusal).status} {refusal}" if refusal else str(operation.status)


def running_service(contract: Contract, url: str, stack: ExitStack, *, allow_remote: bool) -> Service:
    address = checked_url(url, allow_remote=allow_remote)
    if contract.api and contract.api.base:  # each route has it already
        address = address.copy_with(path=address.path.rstrip("/").removesuffix(contract.api.base) or "/")
    service = Service(contract, stack, is_local=is_loopback(address.host))
    if not service.is_at(address):
        where = address.copy_with(userinfo=b"")
        raise UsageError(f"Nothing answers at {where}. Start the service and check its port, or use --start.")
    return service
