"""Makes a scenario's calls, and holds each answer to the contract."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from planroom.spec.contract import ACCOUNT_EFFECTS, Endpoint
from planroom.spec.conventions import PASSWORD
from planroom.spec.signing import flat_arguments, is_signing
from planroom.spec.types import SELF, Type, type_of
from planroom.verify.matching import holds
from planroom.verify.processes import Place
from planroom.verify.saved import Stream
from planroom.verify.stage import Stage
from planroom.verify.target import Answer, Arguments, Request, Session, Target, at_once
from planroom.verify.wire import HASHES, Leak, Mismatch, fields_in, from_wire, refuse_leak, to_wire

_CLOCK_SKEW = timedelta(minutes=20)
_SHORTEST_HIDDEN_VALUE = 5  # a shorter one could be in an answer by chance


@dataclass
class Exchange:
    """A call that has been made."""

    operation: str
    call: str  # in the spec's notation
    actor: str
    answer: Answer


@dataclass
class Failure(Exception):
    """Ends a scenario."""

    exchange: Exchange | None  # the call that went wrong, or that an assertion is about
    expected: str
    actual: str
    is_assertion: bool = False
    is_excused: bool = False  # a rule in words refused values that were made up
    line: int = 0
    place: int = 0  # of its step

    @property
    def refusals(self) -> tuple[str, ...]:
        return self.exchange.answer.refusals if self.exchange and not self.is_assertion else ()


def is_about(moment: Any, from_now: timedelta) -> bool:
    wanted = datetime.now(UTC) + from_now
    return holds(moment, ">", wanted - _CLOCK_SKEW) and holds(moment, "<", wanted + _CLOCK_SKEW)


class Caller:
    def __init__(self, stage: Stage, place: Place, stack: ExitStack) -> None:
        self._stage, self._contract, self._place, self._stack = stage, stage.contract, place, stack
        self._sessions: dict[Target, Session] = {}
        self._files: set[str] = set()
        self._hidden_values: set[str] = set()
        self._shown_values: set[str] = set()
        self.worked: set[str] = set()  # the operations that gave a success

    def session(self, target: Target) -> Any:
        if target not in self._sessions:
            self._sessions[target] = self._stack.enter_context(target.session(self._place))
        return self._sessions[target]

    def write(self, path: str, text: Any) -> str:
        data = text if isinstance(text, bytes) else (text if isinstance(text, str) else json.dumps(text, default=str))
        self._place.write(path, data if isinstance(data, bytes) else data.encode("utf-8", "surrogateescape"))
        self._files.add(path)
        return path

    def files(self) -> dict[str, bytes | None]:
        """Those that the test made, as they are now."""
        paths = {name: self._place.folder / name for name in self._files}
        return {name: path.read_bytes() if path.is_file() else None for name, path in paths.items()}

    def _uploaded(self, value: Any) -> Any:
        """Only a file that the test made is ever sent. Any other value is a file's content."""
        if isinstance(value, list):
            return [self._uploaded(each) for each in value]
        if value is None or (isinstance(value, str) and value in self._files):
            return value
        return self.write(f"upload-{len(self._files) + 1}.txt", value)

    def _is_about_accounts(self, operation: Endpoint) -> bool:
        return operation.effect in ACCOUNT_EFFECTS or is_signing(self._contract, operation)

    def on_the_wire(self, operation: Endpoint, arguments: dict[str, Any]) -> Arguments:
        found, table = {}, self._contract.entity(operation.entity)
        for name, value in arguments.items():
            parameter = operation.input(name)
            kind = type_of(parameter.type if parameter else "any")
            is_upload = "upload" in (kind.name, kind.entry.name)
            found[name] = self._uploaded(value) if is_upload else to_wire(self._contract, value, kind)
        for name, value in flat_arguments(self._contract, operation, arguments).items():
            column = table.column(name) if table else None
            if isinstance(value, str) and len(value) >= _SHORTEST_HIDDEN_VALUE:
                is_hidden = column.secret if column else name == PASSWORD and self._is_about_accounts(operation)
                (self._hidden_values if is_hidden else self._shown_values).add(value)
        return found

    def send(self, requests: Sequence[Request]) -> list[Answer]:
        """At once, if there are several."""
        targets = [self._stage.target_of(request.operation) for request in requests]
        if len(set(targets)) > 1:
            sessions = {target: self.session(target) for target in targets}
            answers = at_once(requests, lambda each, _: sessions[self._stage.target_of(each.operation)].call(each))
        else:
            session = self.session(targets[0])
            answers = session.together(requests) if requests[1:] else [session.call(requests[0])]
        for request, answer in zip(requests, answers, strict=True):
            self.worked |= {request.operation.operation} if answer.kind == "ok" else set()
            if self._is_about_accounts(request.operation):
                self._note_tokens(answer)
        return answers

    def _note_tokens(self, answer: Answer) -> None:
        """Also in an answer that is wrong, since that is the one that a report shows."""
        try:
            value = answer.value or json.loads(answer.shown[answer.shown.index("{") : answer.shown.rindex("}") + 1])
        except ValueError:
            return
        own = self._contract.accounts.token.lower() if self._contract.accounts else "token"
        for name, entry in fields_in(value):
            if isinstance(entry, str) and (not name or name.lower().endswith(("token", "jwt", "key", own))):
                self._stage.secrets.add(entry)

    def judged(self, request: Request, answer: Answer, error: str | None) -> Any:
        """The result, or a Mismatch."""
        operation, secrets = request.operation, self._hidden_values - self._shown_values
        is_refused = answer.kind == "refused" and error in (answer.refusals or [error])
        if not (is_refused if error else answer.kind == "ok"):
            raise Mismatch(self._stage.target_of(operation).outcome(operation, error))
        password = request.arguments.get(PASSWORD) if operation.effect in ACCOUNT_EFFECTS else None
        if password in secrets and any(entry == password for _, entry in fields_in(answer.value)):
            raise Leak("no password in the answer")
        if error:
            refuse_leak(answer.value, HASHES, secrets)
            return None
        kind = Type(SELF) if operation.operation.endswith(".__init__") else type_of(answer.returns or operation.returns)
        if kind.name == "stream" and callable(answer.value):
            is_lenient = operation.via == "http"
            return Stream(lambda: [self._entry(each, kind.entry, is_lenient=is_lenient) for each in answer.value()])
        value = from_wire(self._contract, answer.value, kind, secrets)
        if operation.effect == "login" and not holds(value["expires_at"], ">", datetime.now(UTC)):
            raise Mismatch("a token that has not expired yet")
        if operation.effect in ("create", "register"):
            self._check_the_clock(operation, value)
        return value

    def _check_the_clock(self, operation: Endpoint, record: dict[str, Any]) -> None:
        table = self._contract.entity(operation.entity)
        for column in table.public_columns() if table else ():
            is_filled = column.filled_by == "now" and column.type == "datetime"
            if is_filled and not is_about(record[column.name], timedelta()):
                raise Mismatch(f"{column.name} to be the present time")

    def _entry(self, value: Any, kind: Type, *, is_lenient: bool) -> Any:
        """A server's stream may carry other things too, such as a greeting."""
        try:
            return from_wire(self._contract, value, kind, self._hidden_values - self._shown_values)
        except Mismatch as mismatch:
            if isinstance(mismatch, Leak) or not is_lenient:
                raise
            return value
