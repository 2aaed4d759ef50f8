"""Everything that a run is given to play on, and which part of it a scenario needs."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from planroom.outputs.usage import takes_uploads
from planroom.spec.access import roles_of
from planroom.spec.contract import Case, Contract, Endpoint, Step, Via
from planroom.spec.standard_cases.rows import registration
from planroom.spec.standard_cases.samples import CannotTell
from planroom.spec.types import type_of
from planroom.verify.people import Grant, Pool
from planroom.verify.processes import Place, scratch_place
from planroom.verify.target import Target

if TYPE_CHECKING:
    from planroom.verify.starting import Started

IMPORTED = ("function", "schedule", "event")
HIDDEN = "[hidden]"
_FLAGS = {"http": "--url or --start", "command": "--command"}
_SHORTEST_SECRET = 4


class CannotRun(Exception):
    """Says why."""


class HoldBack(CannotRun):
    pass


def needs_importing(contract: Contract, operation: Endpoint) -> bool:
    """Whether a program around the library could not stand in for it."""
    types = [operation.returns, *(each.type for each in operation.inputs)]
    names = {part.name for text in types for part in type_of(text).walk()}
    has_instances = any(record.kind == "class" for record in filter(None, map(contract.record, names)))
    return (
        operation.via != "function" or bool(operation.binding) or has_instances or bool(names & {"bytes", "callable"})
    )


@dataclass
class Stage:
    contract: Contract
    service: Target | None = None
    program: Target | None = None
    library: Target | None = None
    started: "Started | None" = None
    grant: Grant | None = None
    is_disposable: bool = False  # the user has said so of the service's data
    passed_on: Mapping[str, str] = field(default_factory=dict)
    pool: Pool = field(default_factory=Pool)
    secrets: set[str] = field(default_factory=set)  # that no report may show
    watched: set[str] = field(default_factory=set)  # the operations that have been watched for lost writes

    def target_of(self, operation: Endpoint) -> Target:
        found = {"http": self.service, "command": self.program}.get(operation.via, self.library)
        if operation.via in IMPORTED and not found and not needs_importing(self.contract, operation):
            found = self.program
        if not found:
            raise CannotRun(f"it needs {_FLAGS.get(operation.via, '--module, to import the library')}")
        return found

    def _operations(self, step: Step) -> list[Endpoint]:
        effects = [self.contract.with_effect("register"), self.contract.with_effect("login")]
        return [each for each in (effects if step.do == "user" else [self.contract.operation(step.call)]) if each]

    def targets_for(self, case: Case) -> list[Target]:
        operations = [operation for step in case.flat_steps() for operation in self._operations(step)]
        found = [*map(self.target_of, operations)]
        for step in case.flat_steps():
            if step.do == "user":
                self._check_user(step)
            elif step.do == "run" or (step.do == "call" and not self._operations(step)):
                via: Via = "command" if step.do == "run" else "event"
                found.append(self.target_of(Endpoint(id="any", operation=step.call, via=via)))
        if not found:
            raise CannotRun("it calls no operation")
        targets = list(dict.fromkeys(found))
        if self.service in targets and not self.started:
            if targets[1:]:
                raise CannotRun("it calls a service and a program, which share their data only under --start")
            if any(step.do == "file" for step in case.steps) and not any(map(takes_uploads, operations)):
                raise CannotRun("it makes a file, which a service sees only under --start")
        return targets

    def _check_user(self, step: Step) -> None:
        if self.contract.has_outside_tokens:
            if not self.grant:
                raise CannotRun("it needs a user's token, which no route gives; give --grant")
            return
        register = self.contract.with_effect("register")
        assert register, "accounts() brings it"
        if step.role not in ("", *roles_of(self.contract)[:1]) and not self.grant:
            raise CannotRun(f"it needs a user who is {step.role}; give --grant")
        if unset := [name for name in step.arguments if not register.input(name)]:
            raise CannotRun(f"it gives a user their {unset[0]}, which {register.operation} does not take")
        try:
            registration(self.contract, 0, step.arguments)
        except CannotTell:
            raise CannotRun("no valid user can be made up; give User's fields examples=[…]") from None

    @contextmanager
    def place_for(self, targets: list[Target]) -> Iterator[Place]:
        if self.started and self.service in targets:
            self.started.is_fresh = False
            yield replace(self.started.place, history=[])
            return
        with scratch_place(self.passed_on) as place:
            yield place

    def real_data(self) -> str | None:
        """A file of the user's in which a started service turns out to keep its records."""
        return self.started.real_data() if self.started and not self.is_disposable else None

    def restart(self) -> None:
        assert self.started
        self.pool.idle.clear()
        self.started.restart()

    def hide(self, text: str) -> str:
        secrets = (each for each in (*self.secrets, *self.passed_on.values()) if len(each) >= _SHORTEST_SECRET)
        for secret in sorted(secrets, key=len, reverse=True):
            spellings = {secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}
            for spelling in spellings | {each.replace("/", "\\/") for each in spellings}:
                text = text.replace(spelling, HIDDEN)
        return text
