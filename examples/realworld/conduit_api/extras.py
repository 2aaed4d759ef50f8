"""The two things that the brief shows and a spec cannot say: JSON's charset, and times to the millisecond."""

import re

from fastapi import FastAPI
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# No text of a user's can match, since JSON escapes the quotes in it.
_TIME = re.compile(rb'(?<!\\)("(?:created|updated)At":"[\dT:-]{19})(?:\.(\d{3})\d*)?Z"')


def _as_in_the_brief(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        held: list[Message] = []

        async def rewrite(message: Message) -> None:
            is_start = message["type"] == "http.response.start"
            if is_start and MutableHeaders(scope=message).get("content-type") == "application/json":
                held.append(message)
                return
            if held:  # a JSON answer comes in one piece
                body = message["body"] = _TIME.sub(lambda at: b'%s.%sZ"' % (at[1], at[2] or b"000"), message["body"])
                headers = {"content-type": "application/json; charset=utf-8", "content-length": str(len(body))}
                MutableHeaders(scope=held[0]).update(headers)
                await send(held.pop())
            await send(message)

        await app(scope, receive, rewrite)

    return serve


def extend(app: FastAPI) -> None:
    app.add_middleware(_as_in_the_brief)
