"""The changes of records, as server-sent events."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress

from starlette.concurrency import run_in_threadpool

from .errors import Refusal
from .events import Audience, hub
from .streams import CONNECTED, HEARTBEAT, HEARTBEAT_SECONDS, line_of


async def changes(authorize: Callable[[], Audience]) -> AsyncGenerator[str, None]:
    """Until the client leaves, falls too far behind, or loses its token."""
    subscriber = await run_in_threadpool(hub.subscribe, authorize)
    loop, woken = asyncio.get_running_loop(), asyncio.Event()

    def wake() -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(woken.set)

    subscriber.wake = wake
    woken.set()  # for what came meanwhile
    try:
        yield CONNECTED
        while not subscriber.is_ended:
            with suppress(TimeoutError):
                await asyncio.wait_for(woken.wait(), HEARTBEAT_SECONDS)
            beat = "" if woken.is_set() else HEARTBEAT
            woken.clear()
            try:
                events = await run_in_threadpool(subscriber.take)
            except Refusal:
                return
            if text := "".join(map(line_of, events)) or beat:
                yield text
    finally:
        hub.unsubscribe(subscriber)
