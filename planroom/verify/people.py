"""The scenarios' users. Signing one in costs two password hashes, so one who has nothing in the way is used again."""

import os
import secrets
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from planroom.spec.contract import Case, Contract, Step
from planroom.spec.standard_cases.sources import names_used, rules_of
from planroom.text import last_line
from planroom.verify.processes import Place, Process, last_lines, words_of

GRANT_SECONDS = 60.0
EVERYTHING, UNKNOWN = "everything", "unknown"
_KEPT_PARTS = 3  # of four, so that in a signed token only the signature changes


@dataclass(eq=False)
class Account:
    role: str
    profile: dict[str, Any]
    token: str
    login: str  # a line for a shell that gives its token
    traces: set[str] = field(default_factory=set)  # the tables that still hold something of theirs, or UNKNOWN


def must_be_clear_of(contract: Contract, case: Case, name: str) -> set[str]:
    """The traces that could change what a user meets in a scenario."""
    if not case.origin:
        return {EVERYTHING, UNKNOWN}
    found = set()
    for step in case.flat_steps():
        operation = contract.operation(step.call)
        if not operation or name not in names_used(step):
            continue
        rules = rules_of(operation)
        is_turned_away = step.error in ("unauthenticated", "forbidden") and step.error not in rules
        if not is_turned_away:
            found |= {EVERYTHING} if rules or operation.effect == "custom" else {operation.entity or ""}
    return found


def is_spent(contract: Contract, steps: Iterable[Step], name: str) -> bool:
    """Whether a scenario may have ended or changed the account itself."""
    users = contract.users()
    for step in steps:
        operation = contract.operation(step.call)
        if operation and name in names_used(step) and not step.error:
            # With accounts on its own routes, any write of the spec's own may be the one that changes them.
            is_about_users = users and (operation.entity == users.id or contract.stand_ins) and operation.changes_data
            if operation.effect == "logout" or is_about_users:
                return True
    return False


class Pool:
    def __init__(self) -> None:
        self.idle: list[Account] = []

    def take(self, role: str, clear_of: set[str]) -> Account | None:
        """The most used one that will do, which spares the others."""

        def will_do(account: Account) -> bool:
            is_in_the_way = EVERYTHING in clear_of and account.traces - {UNKNOWN}
            return account.role == role and not is_in_the_way and account.traces.isdisjoint(clear_of)

        found = max(filter(will_do, self.idle), key=lambda account: len(account.traces), default=None)
        if found:
            self.idle.remove(found)
        return found


class Grant:
    def __init__(self, command: str) -> None:
        self._words = words_of(command, "--grant")

    def give(self, login: str, role: str, place: Place | None) -> tuple[str, str]:
        """What it printed last, and what went wrong. With no `place`, it runs where the user would run it."""
        words = [*self._words, login, role]
        with Process(words, place or Place(Path.cwd(), dict(os.environ))) as process:
            ending = process.wait(GRANT_SECONDS)
        if place:
            place.history.append(shlex.join(words))
        if ending.code == 0:
            return last_line(ending.out), ""
        how = f"did not end in {GRANT_SECONDS:g} s" if ending.code is None else f"exited {ending.code}"
        return "", f"--grant {how} for the role {role}: {last_lines(ending.err or ending.out, 2) or 'it said nothing'}"


def strong_password(like: str) -> str:
    """An account with a granted role outlives the run, so nobody may know its password."""
    return like[:2] + secrets.token_hex(len(like))[: len(like) - 4] + like[-2:] if len(like) > 4 else like


def made_up_token(real: str) -> str:
    if not real:
        return secrets.token_hex(20)
    start = min(len(real) * _KEPT_PARTS // 4, max(_last_letter(real) - 3, 0))
    return real[:start] + "".join(map(_another, real[start:]))


def _last_letter(text: Sequence[str]) -> int:
    return max((place for place, char in enumerate(text) if char.isalnum()), default=0)


def _another(char: str) -> str:
    """Of the same kind, so that the token still looks like one."""
    if not char.isalnum():
        return char
    first, second = "12" if char.isdigit() else "AB" if char.isupper() else "ab"
    return second if char == first else first
