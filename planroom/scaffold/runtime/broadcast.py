"""Hands each saved change to the connected clients that may see it. It reaches only this process."""

import asyncio
import json
import sqlite3
from collections.abc import AsyncIterator, Callable
from typing import Any

Deliver = Callable[[dict[str, Any]], object]
HEARTBEAT_SECONDS = 15
listeners: dict[Deliver, int | None] = {}  # each with its user


def publish(db: sqlite3.Connection, event: str, record_id: int, only_to: int | None = None) -> None:
    db.commit()  # a client that hears of a change must be able to read it
    for deliver, user in listeners.copy().items():
        if only_to in (None, user):
            deliver({"event": event, "id": record_id})


async def stream(user: int | None) -> AsyncIterator[str]:
    """Server-sent events, for as long as the client stays."""
    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[dict[str, Any]] = asyncio.Queue()

    def deliver(event: dict[str, Any]) -> None:
        loop.call_soon_threadsafe(queue.put_nowait, event)

    listeners[deliver] = user
    try:
        yield ": connected\n\n"
        while True:
            try:
                yield f"data: {json.dumps(await asyncio.wait_for(queue.get(), HEARTBEAT_SECONDS))}\n\n"
            except TimeoutError:
                yield ": still here\n\n"
    finally:
        del listeners[deliver]
