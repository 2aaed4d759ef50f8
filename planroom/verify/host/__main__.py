"""Imports a library, and calls it as it is told.

It runs in the project's own Python, so it imports only the standard library.
Each line of its input is a request, and each line of its output the answer, both in JSON. A type is a list of its name
and the types that it holds.
"""

import asyncio
import datetime
import decimal
import enum
import importlib
import inspect
import json
import operator
import os
import pathlib
import queue
import threading
import traceback
import uuid
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any

OBJECT, BYTES, MOST_ENTRIES = "$object", "$bytes", 1000
ANY = ["any"]
READERS: Any = {
    "decimal": decimal.Decimal,
    "date": datetime.date.fromisoformat,
    "datetime": lambda text: datetime.datetime.fromisoformat(text.replace("Z", "+00:00")),
    "uuid": uuid.UUID,
    "path": pathlib.Path,
    "upload": pathlib.Path,
}
PROTOCOLS: Any = {"len": len, "bool": bool, "attribute": getattr}


class Missing(NotImplementedError):
    pass


class Host:
    def __init__(self, module: Any, records: Any) -> None:
        """By each record's name, `records` has whether it is a class, and each field's two names and type."""
        self.module, self.records = module, records
        self.objects: list[Any] = []
        self.loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self.loop)

    def exported(self, name: str) -> Any:
        if not hasattr(self.module, name):
            raise Missing(f"{self.module.__name__} has no {name}")
        return getattr(self.module, name)

    def read(self, value: Any, kind: Any) -> Any:
        name, entry = kind[0], kind[-1] if kind[1:] else ANY
        if name == "optional":
            return self.read(value, entry)
        if isinstance(value, list):
            entries = [self.read(each, inner) for each, inner in zip(value, entry_types(kind, len(value)), strict=True)]
            return tuple(entries) if name == "tuple" else entries
        if isinstance(value, dict):
            return self.read_mapping(value, name, entry)
        with suppress(ValueError, ArithmeticError):  # a test may want it refused
            if isinstance(value, str) and name in READERS:
                return READERS[name](value)
        return value

    def read_mapping(self, value: Any, name: str, entry: Any) -> Any:
        if OBJECT in value or BYTES in value:
            return self.objects[value[OBJECT]] if OBJECT in value else bytes.fromhex(value[BYTES])
        if name not in self.records:
            return {key: self.read(each, entry) for key, each in value.items()}
        fields = {own: self.read(value[wire], kind) for own, wire, kind in self.records[name][1] if wire in value}
        return getattr(self.module, name, dict)(**fields)

    def write(self, value: Any, kind: Any) -> Any:
        name, entry = kind[0], kind[-1] if kind[1:] else ANY
        if name == "optional":
            return self.write(value, entry)
        if isinstance(value, enum.Enum):
            return self.write(value.value, kind)
        if value is None or isinstance(value, (bool, int, float, str)):
            return value
        if name in self.records and not self.records[name][0]:
            found = value if isinstance(value, dict) else Attributes(value)
            return {wire: self.write(found[own], kind) for own, wire, kind in self.records[name][1] if own in found}
        if name not in self.records and name not in ("self", "callable"):
            with suppress(TypeError):
                return self.write_plain(value, kind, entry)
        self.objects.append(value)
        return {OBJECT: len(self.objects) - 1, "classes": [each.__name__ for each in type(value).__mro__]}

    def write_plain(self, value: Any, kind: Any, entry: Any) -> Any:
        if isinstance(value, dict):
            return {str(key): self.write(each, entry) for key, each in value.items()}
        if isinstance(value, (list, tuple)):
            return [self.write(each, inner) for each, inner in zip(value, entry_types(kind, len(value)), strict=True)]
        if isinstance(value, (bytes, bytearray)):
            return {BYTES: value.hex()}
        if isinstance(value, datetime.date):
            return value.isoformat()
        if kind[0] == "file" and isinstance(value, pathlib.Path):
            return value.read_bytes().decode("utf-8", "surrogateescape")
        if isinstance(value, (decimal.Decimal, uuid.UUID, pathlib.PurePath)) or kind[0] in ("url", "email"):
            return str(value)
        raise TypeError

    def begin(self, request: Any) -> Any:
        """Makes the call. An awaitable is left to `finish`."""
        os.environ.update(request.get("variables", {}))
        given = {name: self.read(value, kind) for name, value, kind in request["arguments"]}
        owner, _, name = request["name"].rpartition(".")
        on = self.objects[request["on"]] if "on" in request else None
        if request.get("protocol"):
            return (PROTOCOLS.get(name) or getattr(operator, name))(on, *given.values())
        if name == "__init__" or not owner:
            return call_with(self.exported(owner or name), given, request)
        holder = on if "on" in request else self.exported(owner)
        if not hasattr(type(holder), name) and not hasattr(holder, name):
            raise Missing(f"{owner} has no {name}")
        return getattr(holder, name) if request.get("is_property") else call_with(getattr(holder, name), given, request)

    async def finish(self, request: Any) -> Any:
        value = self.begin(request)
        is_stream = request["returns"][0] == "stream"
        if request["is_async"] and not (is_stream and hasattr(value, "__aiter__")):
            if not inspect.isawaitable(value):
                raise RuntimeError(f"{request['name']} is not async")
            value = await value
        if not (is_stream and hasattr(value, "__aiter__")):
            return value
        entries = []
        async for entry in value:
            entries.append(entry)
            if len(entries) == MOST_ENTRIES:
                break
        return entries

    def answered(self, request: Any, outcome: Any) -> Any:
        try:
            value = outcome()
            if inspect.iscoroutine(value):
                value.close()
                raise RuntimeError(f"{request['name']} is async")
            if request["returns"][0] == "stream" and isinstance(value, Iterable):
                value = list(islice(value, MOST_ENTRIES))
            answer = {"value": self.write(value, request["returns"])}
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            answer = failure(error)
        return answer | {"source": request.get("source", "")}

    def answer(self, requests: Any, in_loop: bool) -> Any:
        if in_loop:
            tasks = [self.loop.create_task(self.finish(request)) for request in requests]
            self.loop.run_until_complete(asyncio.wait(tasks))
            return [self.answered(request, task.result) for request, task in zip(requests, tasks, strict=True)]
        answers = [None] * len(requests)

        def take(place: int) -> None:
            answers[place] = self.answered(requests[place], lambda: self.begin(requests[place]))

        threads = [threading.Thread(target=take, args=(place,)) for place in range(1, len(requests))]
        for thread in threads:
            thread.start()
        take(0)
        for thread in threads:
            thread.join()
        return answers


class Attributes:
    def __init__(self, of: Any) -> None:
        self.of = of

    def __contains__(self, name: str) -> bool:
        return hasattr(self.of, name)

    def __getitem__(self, name: str) -> Any:
        return getattr(self.of, name)


def entry_types(kind: Any, count: int) -> Any:
    return (
        kind[1:]
        if kind[0] == "tuple" and len(kind) == count + 1 and kind[-1] != ["more"]
        else (kind[1:2] or [ANY]) * count
    )


def call_with(function: Any, given: Any, request: Any) -> Any:
    """By name, unless only its place can say which input a value is for."""
    places = (
        len(given) if request["name"].endswith("__") and not request["name"].endswith(("__init__", "__call__")) else 0
    )
    with suppress(ValueError, TypeError):
        places = places or sum(
            each.kind == each.POSITIONAL_ONLY for each in inspect.signature(function).parameters.values()
        )
    positional, named = list(given.values())[:places], dict(list(given.items())[places:])
    request["source"] = ", ".join([*map(repr, positional), *(f"{name}={value!r}" for name, value in named.items())])
    return function(*positional, **named)


def failure(error: BaseException) -> Any:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = "" if frame.filename == __file__ else f" ({frame.filename}:{frame.lineno})"
    text = str(error) if isinstance(error, Missing) else f"{type(error).__name__}: {error}{where}"
    return {"raised": [each.__name__ for each in type(error).__mro__], "shown": text}


def listen(lines: Any, requests: Any) -> None:
    for line in lines:
        requests.put(json.loads(line))
    os._exit(0)  # even if a call hangs


def main() -> None:
    lines, out = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # what the library reads and prints is not ours
    os.dup2(2, 1)
    requests: Any = queue.Queue()
    threading.Thread(target=listen, args=(lines, requests), daemon=True).start()
    opening, host = requests.get(), None
    while True:
        message = requests.get()
        try:
            host = host or Host(importlib.import_module(opening["module"]), opening["records"])
            answers = host.answer(message["requests"], message["in_loop"])
            answers = [answer | {"has_invalid": hasattr(host.module, "Invalid")} for answer in answers]
        except (Exception, SystemExit) as error:
            is_absent = isinstance(error, ModuleNotFoundError) and f"{opening['module']}.".startswith(f"{error.name}.")
            answers = [{"crash": failure(error)["shown"], "is_absent": is_absent}] * len(message["requests"])
        print(json.dumps(answers), file=out, flush=True)


if __name__ == "__main__":
    main()
