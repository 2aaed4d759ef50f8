"""What the readers of declarations share: the spec's names, and the findings so far."""

import ast
import builtins
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from planroom.spec.api import Api
from planroom.spec.base import Finding, error
from planroom.spec.contract import Accounts, Entity, RefusalKind
from planroom.spec.names import snake
from planroom.spec.numbering import Numbering
from planroom.spec.source import unparsed
from planroom.spec.types import Type
from planroom.text import shorten

USUAL_REFUSALS = (
    RefusalKind(name="Invalid", code="invalid", status=422),
    RefusalKind(name="Unauthenticated", code="unauthenticated", status=401),
    RefusalKind(name="Forbidden", code="forbidden", status=403),
    RefusalKind(name="NotFound", code="not_found", status=404),
    RefusalKind(name="Conflict", code="conflict", status=409),
)
OTHER_REFUSAL_STATUS = 400
_PYTHONS_OWN = {name for name in dir(builtins) if name.endswith("Error")}


class Fault(Exception):
    """Ends the reading of one statement, and becomes a finding."""

    def __init__(self, node: ast.AST | int, rule: str, message: str, fix: str) -> None:
        super().__init__(message)
        self.line: int = node if isinstance(node, int) else getattr(node, "lineno", 0)
        self.rule, self.message, self.fix = rule, message, fix


def pythons_own(name: str) -> RefusalKind | None:
    """A library may raise Python's own exceptions, which need no declaring."""
    return RefusalKind(name=name, code=snake(name), status=OTHER_REFUSAL_STATUS) if name in _PYTHONS_OWN else None


def quote(node: ast.AST) -> str:
    return f"`{shorten(unparsed(node).partition(chr(10))[0], 60)}`"


@dataclass
class Scope:
    numbering: Numbering
    accounts: Accounts | None = None
    api: Api | None = None
    refusals: dict[str, RefusalKind] = field(default_factory=lambda: {kind.name: kind for kind in USUAL_REFUSALS})
    records: dict[str, Entity] = field(default_factory=dict)
    choices: dict[str, Type] = field(default_factory=dict)  # each Enum, and each name for a Literal
    members: dict[tuple[str, str], ast.Constant] = field(default_factory=dict)  # of those Enums
    field_lines: dict[tuple[str, str], int] = field(default_factory=dict)
    unread_fields: set[tuple[str | None, str]] = field(default_factory=set)  # by their entity's ID
    unread_inputs: set[str] = field(default_factory=set)  # the operations that may name a record that is not known
    broken: set[str] = field(default_factory=set)  # declared, but unreadable: using one is no second fault
    findings: list[Finding] = field(default_factory=list)
    item: str = ""  # the ID of the declaration that is being read

    @property
    def has_unions(self) -> bool:
        """Only to fit an API, since a model that may write `int | str` soon does."""
        return self.api is not None

    @property
    def is_fixed(self) -> bool:
        return bool(self.api and self.api.is_fixed)

    def report(self, fault: Fault) -> None:
        self.findings.append(error(fault.rule, self.item, fault.message, fault.fix, fault.line))

    @contextmanager
    def going_on(self) -> Iterator[None]:
        """Reports a fault in the block, and goes on after it."""
        try:
            yield
        except Fault as fault:
            self.report(fault)

    def refusal(self, name: str) -> RefusalKind | None:
        if kind := pythons_own(name):
            self.refusals.setdefault(name, kind)
        return self.refusals.get(name)

    def table(self, name: str) -> Entity | None:
        entity = self.records.get(name)
        return entity if entity and entity.kind == "table" else None
