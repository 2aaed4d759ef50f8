"""Server-sent events."""

import asyncio
import json
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from starlette.responses import StreamingResponse

from .calls import OMITTED, following, listener_left
from .errors import Refusal

CONNECTED, HEARTBEAT, HEARTBEAT_SECONDS = ": connected\n\n", ": still here\n\n", 15
_REFUSAL_SECONDS = 0.5  # how long the answer's status is held back, in case the stream begins with a refusal
_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}


def line_of(entry: Any) -> str:
    return f"data: {json.dumps(entry)}\n\n"


async def lines_of(entries: Iterator[Any]) -> AsyncGenerator[str, None]:
    """A stream may wait for long, so it has a thread of its own."""
    left, seconds, is_open = threading.Event(), _REFUSAL_SECONDS, False
    thread = ThreadPoolExecutor(1, initializer=listener_left.set, initargs=(left,))
    try:
        while True:
            coming = asyncio.get_running_loop().run_in_executor(thread, following, entries)
            while not (await asyncio.wait([coming], timeout=seconds))[0]:
                yield HEARTBEAT
                seconds, is_open = HEARTBEAT_SECONDS, True
            if coming.result() is OMITTED:
                return
            yield line_of(coming.result())
            seconds, is_open = HEARTBEAT_SECONDS, True
    except Refusal:
        if not is_open:
            raise
    finally:
        left.set()
        thread.submit(getattr(entries, "close", bool))
        thread.shutdown(wait=False)


async def response(lines: AsyncGenerator[str, None], status: int) -> StreamingResponse:
    """The first line is fetched at once, so that a refusal still gets its status."""
    first = await anext(lines, CONNECTED)

    async def all_lines() -> AsyncIterator[str]:
        try:
            yield first
            async for line in lines:
                yield line
        finally:
            await lines.aclose()

    return StreamingResponse(all_lines(), status, _HEADERS, "text/event-stream")
