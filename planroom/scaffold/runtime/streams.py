"""Server-sent events."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any

from starlette.concurrency import run_in_threadpool

from .errors import Refusal
from .events import Audience, hub

HEARTBEAT_SECONDS = 15


async def changes(authorize: Callable[[], Audience]) -> AsyncIterator[str]:
    """Until the client leaves, falls too far behind, or loses its token."""
    subscriber = await run_in_threadpool(hub.subscribe, authorize)
    loop, woken = asyncio.get_running_loop(), asyncio.Event()

    def wake() -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(woken.set)

    subscriber.wake = wake
    woken.set()  # for what came meanwhile
    try:
        yield ": connected\n\n"
        while not subscriber.is_ended:
            with suppress(TimeoutError):
                await asyncio.wait_for(woken.wait(), HEARTBEAT_SECONDS)
            beat = "" if woken.is_set() else ": still here\n\n"
            woken.clear()
            try:
                events: list[Any] = await run_in_threadpool(subscriber.take)
            except Refusal:
                return
            if text := "".join(f"data: {json.dumps(event)}\n\n" for event in events) or beat:
                yield text
    finally:
        hub.unsubscribe(subscriber)
