"""Hands each saved change to the connected clients that may see it. It reaches only this process."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any

from . import database

Deliver = Callable[[dict[str, Any]], object]
HEARTBEAT_SECONDS = 15


@dataclass
class Subscription:
    user: Any
    events: dict[str, list[str] | None]  # each with the columns of which one must hold the user, or None for all

    def covers(self, event: str, keys: dict[str, Any]) -> bool:
        columns = self.events.get(event, [])
        return columns is None or (self.user is not None and any(str(keys[name]) == str(self.user) for name in columns))


listeners: dict[Deliver, Subscription] = {}


def publish(event: str, keys: dict[str, Any]) -> None:
    for deliver, subscription in listeners.copy().items():
        if subscription.covers(event, keys):
            deliver({"event": event, "id": keys["id"]})


async def stream(subscription: Subscription) -> AsyncIterator[str]:
    """Server-sent events, for as long as the client stays."""
    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[dict[str, Any]] = asyncio.Queue()

    def deliver(event: dict[str, Any]) -> None:
        loop.call_soon_threadsafe(queue.put_nowait, event)

    listeners[deliver] = subscription
    try:
        yield ": connected\n\n"
        while True:
            try:
                yield f"data: {json.dumps(await asyncio.wait_for(queue.get(), HEARTBEAT_SECONDS))}\n\n"
            except TimeoutError:
                yield ": still here\n\n"
    finally:
        del listeners[deliver]


database.watchers.append(publish)
