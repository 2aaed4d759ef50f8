"""Calls a Python library, in a process of its own for each scenario."""

import json
import os
import queue
import shlex
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from planroom.errors import UsageError
from planroom.spec.contract import Contract, Endpoint
from planroom.spec.types import ANY, NOTHING, SELF, Type, type_of
from planroom.spec.values import field_type
from planroom.supervisor import end_tree
from planroom.verify import target
from planroom.verify.processes import Place, last_lines
from planroom.verify.program import TOKEN_VARIABLE
from planroom.verify.saved import Instance, NoSuchPart
from planroom.verify.target import Answer, Request
from planroom.verify.wire import from_wire, to_wire

_HOST = Path(__file__).with_name("host") / "__main__.py"
_OBJECT = "$object"
_PRELUDE = "import asyncio, datetime; from decimal import *; from pathlib import *; from uuid import UUID"
_UNWRITTEN = "NotImplementedError"


def _tree(kind: Type) -> list[Any]:
    return [kind.name, *map(_tree, kind.arguments)]


def _handle(value: Any) -> Any:
    return {_OBJECT: value.number}


class _Session:
    def __init__(self, library: "Library", place: Place, stack: ExitStack) -> None:
        self._library, self._place, self._contract = library, place, library.contract
        self._log, self._answers = stack.enter_context(TemporaryFile()), queue.Queue[bytes]()  # noqa: SIM115
        self._statements: list[str] = []  # the calls so far, as Python
        self.is_async = False  # then even a constructor may want a running loop
        paths = [*map(str, library.roots), place.variables.get("PYTHONPATH", "")]
        variables = place.variables | {"PYTHONPATH": os.pathsep.join(paths)}
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
        self._process = stack.enter_context(
            subprocess.Popen([library.python, _HOST], cwd=place.folder, env=variables, **pipes)
        )
        stack.callback(self._stop)
        threading.Thread(target=self._listen, daemon=True).start()
        records = {
            each.name: [
                each.kind == "class",
                [[c.name, c.wire_name, _tree(type_of(c.type))] for c in each.public_columns()],
            ]
            for each in self._contract.entities
        }
        self._tell({"module": library.module, "records": records})

    def _stop(self) -> None:
        if self._process.poll() is None:
            end_tree(self._process.pid)
        with suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()

    def _listen(self) -> None:
        with suppress(ValueError, OSError):
            for line in self._process.stdout or ():
                self._answers.put(line)
        self._answers.put(b"")

    def _tell(self, message: dict[str, Any]) -> None:
        assert self._process.stdin
        with suppress(OSError):  # if it has ended, the lack of an answer says so
            self._process.stdin.write(json.dumps(message, default=_handle).encode() + b"\n")
            self._process.stdin.flush()

    def _ask(self, requests: list[dict[str, Any]]) -> list[dict[str, Any]]:
        self._tell({"requests": requests, "in_loop": self.is_async or any(each["is_async"] for each in requests)})
        try:
            line = self._answers.get(timeout=target.CALL_SECONDS)
        except queue.Empty:
            return [{"crash": f"no end in {target.CALL_SECONDS:g} s"}] * len(requests)
        if not line:
            self._log.seek(0)
            said = last_lines(self._log.read(100_000).decode("utf-8", "replace"), 2)
            return [{"crash": f"the end of the process, with exit {self._process.wait()} {said}"}] * len(requests)
        answers: list[dict[str, Any]] = json.loads(line, object_hook=self._instance)
        return answers

    def _instance(self, value: dict[str, Any]) -> Any:
        return Instance(value[_OBJECT], value["classes"], self._use) if _OBJECT in value else value

    def _use(self, instance: Instance, protocol: str, *values: Any) -> Any:
        """What a test does to an instance without a call, such as len or ==."""
        records = filter(None, map(self._contract.record, instance.classes))
        columns = (record.column(values[0]) for record in records) if protocol == "attribute" else ()
        kind = next((field_type(column) for column in columns if column), ANY)
        arguments = [[str(place), to_wire(self._contract, each, ANY), _tree(ANY)] for place, each in enumerate(values)]
        request = {"name": protocol, "protocol": True, "on": instance.number, "arguments": arguments}
        [said] = self._ask([request | {"returns": _tree(kind), "is_async": False}])
        if "value" not in said:
            raise NoSuchPart(said.get("shown") or said["crash"])
        return from_wire(self._contract, said["value"], kind)

    def _message(self, request: Request) -> dict[str, Any]:
        operation, types = request.operation, {each.name: type_of(each.type) for each in request.operation.inputs}
        is_new = operation.operation.endswith(".__init__")
        message = {
            "name": operation.operation,
            "arguments": [[name, value, _tree(types.get(name, ANY))] for name, value in request.arguments.items()],
            "returns": _tree(Type(SELF) if is_new else type_of(operation.returns)),
            "is_async": operation.is_async,
            "is_property": operation.binding == "property",
            "variables": {TOKEN_VARIABLE: request.token},
        }
        return message | ({"on": request.on.number} if isinstance(request.on, Instance) else {})

    def _answer(self, operation: Endpoint, said: dict[str, Any]) -> Answer:
        if said.get("is_absent"):
            library = self._library
            raise UsageError(f"{library.python} finds no module {library.module}. Give --module the library's name.")
        if "crash" in said:
            return Answer("broken", said["crash"])
        if "value" in said:
            value, is_stream = said["value"], type_of(operation.returns).name == "stream"
            shown = json.dumps(value, ensure_ascii=False, default=repr)
            return Answer("ok", shown, value.copy if is_stream and isinstance(value, list) else value)
        raised, shown = said["raised"], said["shown"]
        codes = [kind.code for kind in self._contract.refusals if kind.name in raised]
        codes += ["invalid"] if "ValueError" in raised and not said["has_invalid"] else []
        is_declared = any(kind.name == _UNWRITTEN for kind in self._contract.refusals)
        if _UNWRITTEN in raised and not is_declared:  # it is a RuntimeError too, which the spec may declare
            return Answer("missing", shown)
        return Answer("refused", shown, refusals=tuple(codes)) if codes else Answer("broken", shown)

    def _statement(self, request: Request, said: dict[str, Any]) -> str:
        operation = request.operation
        owner, _, name = operation.operation.rpartition(".")
        callee = f"it{request.on.number}.{name}" if isinstance(request.on, Instance) else operation.operation
        text = owner if name == "__init__" else callee
        as_sent = ", ".join(f"{name}={value!r}" for name, value in request.arguments.items())  # for a crash
        text += "" if operation.binding == "property" else f"({said.get('source') or as_sent})"
        return f"run({text})" if operation.is_async else text

    def together(self, requests: Sequence[Request]) -> list[Answer]:
        answers = []
        for request, said in zip(requests, self._ask([*map(self._message, requests)]), strict=True):
            answer = self._answer(request.operation, said)
            answer.request = self._statement(request, said)
            opening = [
                _PRELUDE,
                f"from {self._library.module} import *",
                "run = asyncio.new_event_loop().run_until_complete",
            ]
            code = "; ".join([*opening, *self._statements, f"print(repr({answer.request}))"])
            answer.repeat = self._place.repeat(shlex.join([self._library.python, "-c", code]))
            if answer.kind == "ok":
                name = f"it{answer.value.number} = " if isinstance(answer.value, Instance) else ""
                self._statements.append(name + answer.request)
            answers.append(answer)
        return answers

    def call(self, request: Request) -> Answer:
        return self.together([request])[0]


class Library:
    def __init__(self, contract: Contract, module: str, python: str, roots: Sequence[Path]) -> None:
        self.contract, self.module, self.python, self.roots = contract, module, python, roots

    @contextmanager
    def session(self, place: Place) -> Iterator[_Session]:
        with ExitStack() as stack:
            yield _Session(self, place, stack)

    def outcome(self, operation: Endpoint, refusal: str | None) -> str:
        if refusal:
            return f"that it raises {self.contract.refusal(refusal).name}"
        return "that it returns" + ("" if operation.returns == NOTHING else " a result")
