"""Calls a running service over HTTP."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import quote

import httpx
from pydantic import JsonValue

from planroom.addresses import is_loopback
from planroom.errors import UsageError
from planroom.plan.contract import HTTP_STATUS
from planroom.plan.datatypes import NOTHING, REDIRECT, split_type
from planroom.plan.model import Case, Endpoint
from planroom.text import parse_json, shorten
from planroom.verify import target
from planroom.verify.matching import includes
from planroom.verify.target import ANSWER_BYTES, Answer, as_text

_REFUSALS = {status: code for code, status in HTTP_STATUS.items()}
_QUIET_SECONDS = 0.3  # how long an event that must not come is waited for


def checked_url(url: str, *, allow_remote: bool) -> httpx.URL:
    try:
        address = httpx.URL(url if "://" in url else f"http://{url}")
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or address.query:
        raise UsageError("--url needs the address of a service, such as http://127.0.0.1:8000.")
    if not allow_remote and not is_loopback(address.host):
        raise UsageError(
            f"{address.host} is not this machine, and the scenarios create and delete data. "
            "Pass --allow-remote if that is safe there."
        )
    return address


def _body(response: httpx.Response, deadline: float) -> str:
    """The client's own limit is for each read, which a trickle would never reach."""
    data = b""
    for part in response.iter_bytes():
        data += part
        if time.monotonic() > deadline or len(data) > ANSWER_BYTES:
            raise httpx.ReadTimeout("the answer did not end")
    return data.decode("utf-8", "replace")


def _answer(operation: Endpoint, response: httpx.Response, body: str) -> Answer:
    status = response.status_code
    shown = shorten(f"{status} {body}", 300)
    try:
        value, is_json = parse_json(body), True
    except ValueError:
        value, is_json = None, False
    if status in (405, 501):
        return Answer("missing", shown)
    if status in _REFUSALS:
        is_bare = status == 404 and not (isinstance(value, dict) and value.get("error") == "not_found")
        return Answer("refused", shown, value, _REFUSALS[status], may_be_missing=is_bare)
    if status != operation.status:
        return Answer("broken", shown)
    if operation.returns == REDIRECT:
        location = response.headers.get("location")
        return Answer("ok" if location else "broken", f"{status} to {shorten(location or 'nowhere', 300)}", location)
    return Answer("ok" if is_json or operation.returns == NOTHING else "broken", shown, value)


class _Subscription:
    """Collects server-sent events in the background."""

    def __init__(self, response: httpx.Response) -> None:
        self.received: list[JsonValue] = []
        self.arrival = threading.Condition()
        threading.Thread(target=self._read, args=(response,), daemon=True).start()

    def _read(self, response: httpx.Response) -> None:
        # The scenario's end closes the connection under this thread.
        with suppress(httpx.HTTPError, httpx.StreamError, OSError):
            for line in response.iter_lines():
                if line.startswith("data:"):
                    with self.arrival, suppress(ValueError):
                        self.received.append(parse_json(line.removeprefix("data:")))
                        self.arrival.notify_all()


class _Session:
    def __init__(self, client: httpx.Client, stack: ExitStack) -> None:
        self._client, self._stack = client, stack
        self._subscriptions: dict[tuple[str, str], _Subscription] = {}

    def _request(self, operation: Endpoint, arguments: dict[str, JsonValue], token: str) -> httpx.Request:
        places = {parameter.name: parameter.place for parameter in operation.inputs}
        path, query, body = operation.name, [], {}
        for name, value in arguments.items():
            if places[name] == "path":
                path = path.replace(f"{{{name}}}", quote(as_text(value), safe="").replace(".", "%2E"))
            elif places[name] == "query":
                query += [(name, as_text(each)) for each in (value if isinstance(value, list) else [value])]
            else:
                body[name] = value
        headers = {"Authorization": f"Bearer {quote(token, safe='+/=:')}"} if token else {}
        content = json.dumps(body) if "body" in places.values() else None
        # Joined as text, so that a plan's path can never name another host.
        url = str(self._client.base_url).rstrip("/") + "/" + quote(path.lstrip("/"), safe="/%:")
        headers |= {"Content-Type": "application/json"} if content else {}
        return self._client.build_request(operation.method, url, params=tuple(query), content=content, headers=headers)

    def call(self, operation: Endpoint, arguments: dict[str, JsonValue], token: str) -> Answer:
        deadline = time.monotonic() + target.CALL_SECONDS
        try:
            response = self._client.send(self._request(operation, arguments, token), stream=True)
            self._stack.callback(response.close)
            if split_type(operation.returns)[0] == "stream" and response.status_code == operation.status:
                self._subscriptions[operation.id, token] = _Subscription(response)
                return Answer("ok", str(response.status_code), [])
            return _answer(operation, response, _body(response, deadline))
        except httpx.TimeoutException:
            return Answer("broken", f"no whole answer in {target.CALL_SECONDS:g} s")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            return Answer("broken", f"no answer ({error})")

    def events(self, operation: Endpoint, token: str, awaited: JsonValue) -> Answer:
        if (operation.id, token) not in self._subscriptions:
            return self.call(operation, {}, token)
        subscription = self._subscriptions[operation.id, token]
        with subscription.arrival:
            seconds = _QUIET_SECONDS if awaited is None else target.CALL_SECONDS
            subscription.arrival.wait_for(lambda: awaited and includes(subscription.received, awaited), seconds)
            received = list(subscription.received)
        return Answer("ok", shorten(f"the events {json.dumps(received)}", 300), received)


class Service:
    keeps_data = True

    def __init__(self, url: str, *, allow_remote: bool, is_disposable: bool) -> None:
        self.is_disposable = is_disposable
        self._url = checked_url(url, allow_remote=allow_remote)
        self._tls = httpx.create_ssl_context()
        try:
            with self._client() as client, client.stream("GET", ""):
                pass
        except httpx.HTTPError:
            where = self._url.copy_with(userinfo=b"")
            raise UsageError(f"Nothing answers at {where}. Start the service, and check its port.") from None

    def _client(self) -> httpx.Client:
        # No redirect is followed and no proxy used, so that only the named host is ever called.
        return httpx.Client(base_url=self._url, timeout=target.CALL_SECONDS, verify=self._tls, trust_env=False)

    @contextmanager
    def session(self, case: Case) -> Iterator[_Session]:
        with self._client() as client, ExitStack() as stack:
            yield _Session(client, stack)
