"""The interpreter of steps. It knows the contract, and nothing of how a call travels."""

import json
import re
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import JsonValue

from planroom.spec.contract import ACCOUNT_EFFECTS, Contract, Endpoint, Step
from planroom.spec.conventions import PASSWORD
from planroom.spec.printing import step_text, value_text
from planroom.spec.references import LENGTH, marked, parts_of, reference, references_in, referred
from planroom.spec.standard_cases.rows import credentials, registration
from planroom.spec.types import Type, type_of
from planroom.text import shorten
from planroom.verify import target
from planroom.verify.apart import Belongings
from planroom.verify.matching import holds
from planroom.verify.saved import NoSuchPart, Saved, Stream, resolved, shown
from planroom.verify.target import Answer, Arguments, Session, Target
from planroom.verify.wire import HASHES, Leak, Mismatch, from_wire, refuse_leak, to_wire

_QUIET_SECONDS = 0.3  # how long an event that must not come is waited for
_MOST_USERS = 10**9


@dataclass
class Failure(Exception):
    """Ends a scenario."""

    operation: str
    call: str
    expected: str
    actual: str
    answer: Answer | None = None  # none if an assertion failed
    line: int = 0


class Play:
    """One scenario under way."""

    def __init__(self, contract: Contract, steps: list[Step], where: Target, session: Session) -> None:
        self._contract, self._steps, self._target, self._session = contract, steps, where, session
        self._saved: Saved = {}
        self._own: Saved = {}  # the same, without the records that were there before
        self._sources: dict[str, tuple[str, str]] = {}  # by name, the operation and the call that gave it
        self._tokens: dict[str, str] = {}
        self._belongings = Belongings(contract, steps)
        self.worked: set[str] = set()
        self.doubted: list[str] = []  # their refusals passed, and would look the same if they were not built

    def run(self) -> Failure | None:
        """Takes each step until one fails, and then deletes what it can of its records."""
        found = None
        try:
            for step in self._steps:
                self._take(step)
        except Failure as failure:
            found = failure
        self._tidy_up()
        return found

    def _take(self, step: Step) -> None:
        actions = {"call": self._call, "user": self._user, "name": self._name, "assert": self._assert}
        try:
            actions.get(step.do, self._act)(step)
        except Failure as failure:
            failure.line = step.line
            raise
        except (NoSuchPart, Leak) as problem:
            values = [step.left, step.right, step.arguments]
            expected = str(problem) if isinstance(problem, Leak) else _shown_step(self._contract, step)
            actual = "an event that has one" if isinstance(problem, Leak) else str(problem)
            raise Failure(*self._source_of(values), expected, actual, line=step.line) from None

    def _tidy_up(self) -> None:
        for operation, arguments, token in self._belongings.deletions():
            if self._target.keeps_data and operation.via in self._target.ways_in:
                self._session.call(operation, self._on_the_wire(operation, arguments), token)

    def _save(self, name: str, value: Any, own: Any, source: tuple[str, str]) -> None:
        self._saved[name], self._own[name], self._sources[name] = value, own, source

    def _names_in(self, values: JsonValue) -> list[str]:
        return [parts_of(path)[0] for path in references_in(values)]

    def _source_of(self, values: Any) -> tuple[str, str]:
        """The latest of the calls that some values come from."""
        names = self._names_in(values)
        return next((source for name, source in reversed(self._sources.items()) if name in names), ("", ""))

    # Calls

    def _call(self, step: Step) -> None:
        operation = self._contract.operation(step.call)
        assert operation, "the checks have passed"
        arguments = resolved(step.arguments, self._saved)
        value = self._exchange(operation, arguments, step.actor, step.error)
        own = self._belongings.own_part(operation, value) if self._target.keeps_data and not step.error else value
        self._save(step.save, value, own, (step.call, _shown_call(operation, arguments, step.actor)))

    def _user(self, step: Step) -> None:
        register, login = self._contract.with_effect("register"), self._contract.with_effect("login")
        assert register, "accounts() brings it"
        assert login, "accounts() brings it"
        given = resolved(step.arguments, self._saved)
        account = registration(self._contract, secrets.randbelow(_MOST_USERS), given)
        user = self._exchange(register, account)
        self._tokens[step.save] = self._exchange(login, credentials(login, account))["token"]
        self._save(step.save, user, user, (register.operation, _shown_call(register, account, "")))

    def _on_the_wire(self, operation: Endpoint, arguments: dict[str, Any]) -> Arguments:
        given = (each for each in operation.inputs if each.name in arguments)
        return {each.name: to_wire(self._contract, arguments[each.name], type_of(each.type)) for each in given}

    def _exchange(
        self, operation: Endpoint, arguments: dict[str, Any], actor: str = "", error: str | None = None
    ) -> Any:
        token = self._tokens.get(actor, "")
        answer = self._session.call(operation, self._on_the_wire(operation, arguments), token)
        if answer.kind == "ok":
            self.worked.add(operation.operation)
        try:
            value = self._judged(operation, answer, error)
            _refuse_password(operation, arguments, answer)
        except Mismatch as mismatch:
            call = _shown_call(operation, arguments, actor)
            raise Failure(operation.operation, call, str(mismatch), answer.shown, answer) from None
        self._belongings.note(operation, value, token)
        return value

    def _judged(self, operation: Endpoint, answer: Answer, error: str | None) -> Any:
        is_refused = answer.kind == "refused" and error in (answer.refusals or [error])
        if not (is_refused if error else answer.kind == "ok"):
            raise Mismatch(self._target.outcome(operation, error))
        if error:
            self.doubted += [operation.operation] if answer.may_be_missing else []
            refuse_leak(answer.value, HASHES)
            return None
        kind, events = type_of(operation.returns), answer.value
        if kind.name == "stream" and isinstance(events, list):
            return Stream(lambda: [self._event(each, kind.entry) for each in list(events)])
        return from_wire(self._contract, answer.value, kind)

    def _event(self, value: JsonValue, kind: Type) -> Any:
        """A stream may carry other things too, such as a greeting."""
        try:
            return from_wire(self._contract, value, kind)
        except Leak:
            raise
        except Mismatch:
            return value

    def _act(self, step: Step) -> None:
        answer = self._session.act(step, resolved(step.arguments, self._saved))
        call = _shown_step(self._contract, step)
        if answer.kind != "ok":
            raise Failure(step.call, call, "that it runs to its end", answer.shown, answer)
        self.worked.add(step.call)
        self._save(step.save, answer.value, answer.value, (step.call, call))

    # Names and assertions

    def _wait(self, values: JsonValue, is_ready: Callable[[], bool]) -> bool:
        """Gives the streams among some values their time. Returns whether there is one."""
        if not any(isinstance(self._saved.get(name), Stream) for name in self._names_in(values)):
            return False
        deadline = time.monotonic() + target.CALL_SECONDS
        while time.monotonic() < deadline:
            try:
                if is_ready():
                    break
            except NoSuchPart:
                pass
            time.sleep(0.01)
        return True

    def _name(self, step: Step) -> None:
        self._wait(step.left, lambda: resolved(step.left, self._saved) is not None)
        value = resolved(step.left, self._saved)
        try:
            own = resolved(step.left, self._own)
        except NoSuchPart:
            own = value
        self._save(step.save, value, own, self._source_of(step.left))

    def _assert(self, step: Step) -> None:
        sides = [step.left, step.right]

        def is_true(saved: Saved) -> bool:
            return holds(resolved(step.left, saved), str(step.test), resolved(step.right, saved))

        is_denial = step.test in ("not in", "is false")
        if self._wait(sides, lambda: is_denial or is_true(self._saved)) and step.test != "in":
            time.sleep(_QUIET_SECONDS)
        # A call may have made records that it did not return, so either view can be the right one.
        if not is_true(self._saved) and not is_true(self._own):
            results = [side for side in sides if self._names_in(side)]
            actual = " and ".join(self._described(side) for side in results) or "it does not hold"
            raise Failure(*self._source_of(sides), _shown_step(self._contract, step), actual)

    def _described(self, side: JsonValue) -> str:
        return f"{shorten(value_text(_worded(side)), 80)} is {shown(resolved(side, self._saved))}"


def _worded(value: JsonValue) -> JsonValue:
    """A result that the test did not name has a name such as _3, which would tell the reader nothing."""
    if path := referred(value):
        return reference(re.sub(r"^_\d+\b", "the result", path))
    return {LENGTH: _worded(value[LENGTH])} if isinstance(value, dict) and marked(value, LENGTH) else value


def _shown_step(contract: Contract, step: Step) -> str:
    changes = {"left": _worded(step.left), "right": _worded(step.right), "save": ""}
    return shorten(step_text(contract, step.model_copy(update=changes)), 300)


def _refuse_password(operation: Endpoint, arguments: dict[str, Any], answer: Answer) -> None:
    password = arguments.get(PASSWORD) if operation.effect in ACCOUNT_EFFECTS else None
    if password and isinstance(password, str) and json.dumps(password) in json.dumps(answer.value):
        raise Leak("no password in the answer")


def _shown_call(operation: Endpoint, arguments: dict[str, Any], actor: str) -> str:
    given = ", ".join(f"{name}={shown(value)}" for name, value in arguments.items())
    call = f"{actor}.{operation.operation}({given})" if actor else f"{operation.operation}({given})"
    return call + (f" as {operation.signature()}" if operation.method else "")
