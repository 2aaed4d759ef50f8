"""Around every request: a limit on its body, a line in the log, and no traceback for the caller."""

import logging
import secrets
import time
from urllib.parse import quote

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from . import PACKAGE, settings
from .errors import BodyTooLarge
from .refusals import SHAPES, Shapes, refused
from .requests import BODY_LIMIT

log = logging.getLogger(f"{PACKAGE}.requests")


def _limited(scope: Scope, receive: Receive) -> Receive:
    stated, received = Headers(scope=scope).get("content-length", ""), 0

    def check(size: int) -> None:
        if size > (limit := scope.get(BODY_LIMIT, settings.service().max_body_bytes)):
            # FastAPI would turn any other exception into a 400, in a route of your own.
            raise HTTPException(BodyTooLarge.status, f"The body is larger than {limit} bytes.")

    async def receive_within_limit() -> Message:
        nonlocal received
        check(int(stated) if stated.isdigit() else 0)
        message = await receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    return receive_within_limit


class Guard:
    def __init__(self, app: ASGIApp, shapes: Shapes) -> None:
        self._app, self._shapes = app, shapes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, request_id, status = time.perf_counter(), secrets.token_hex(6), 0
        scope[SHAPES] = self._shapes

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update({"X-Request-ID": request_id, "X-Content-Type-Options": "nosniff"})
            await send(message)

        try:
            await self._app(scope, _limited(scope, receive), send_with_id)
        except ClientDisconnect:
            pass
        except Exception:
            log.exception("Request %s failed.", request_id)
            if not status:
                message = f"The service failed. Its log has the cause, under {request_id}."
                await refused(scope, 500, "internal", message)(scope, receive, send_with_id)
        finally:
            # Not the query, which may hold personal data.
            milliseconds = (time.perf_counter() - started) * 1000
            log.info("%s %s %s %.0f ms %s", scope["method"], quote(scope["path"]), status, milliseconds, request_id)
