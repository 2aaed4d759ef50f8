"""Turns a spec's text into its contract, and every finding about it."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from planroom.spec import (
    access,
    checks,
    choices,
    classes,
    conventions,
    docstrings,
    given,
    linking,
    refusals,
    signing,
    unreadable,
)
from planroom.spec.api import BEARER, Api
from planroom.spec.base import Finding
from planroom.spec.contract import (
    ACCOUNT_EFFECTS,
    RECORD_EFFECTS,
    USERS,
    Contract,
    Endpoint,
    Entity,
    Relation,
    Shorthand,
)
from planroom.spec.functions import Function, methods_of, place_inputs, read_function
from planroom.spec.given_cases import derived_cases
from planroom.spec.names import snake
from planroom.spec.numbering import RELATION, Numbering, prefix_of
from planroom.spec.scenarios import read_test
from planroom.spec.scope import USUAL_REFUSALS, Fault, Scope
from planroom.spec.shorthands import read_shorthand
from planroom.spec.source import Piece, split
from planroom.spec.types import ANY, type_of
from planroom.text import one_line

_WORD = re.compile(r"\w+")
_SAYS_NOTHING = ("docstring", "import", "comment")
_STILL_CERTAIN = ("no-who", "no-login")  # whatever an unreadable field or input was meant to be


@dataclass(frozen=True)
class Compilation:
    contract: Contract
    findings: list[Finding]
    numbering: Numbering
    pieces: list[Piece]


def compile_spec(
    text: str,
    numbering: Numbering | None = None,
    links: Mapping[str, list[str]] | None = None,
    foreign: Collection[str] = (),
) -> Compilation:
    """`links` has the requirements of the declarations that name none themselves. The numbering is added to.

    The `foreign` declarations were written before this plan, so any requirements that they name are another's.
    """
    compiler = _Compiler(Scope(numbering or Numbering()), links or {}, set(foreign))
    pieces = split(text)
    contract = compiler.run(pieces)
    contract.derive_tests = derived_cases
    findings = [*compiler.scope.findings, *checks.check(contract, compiler.doubts(pieces))]
    once: dict[tuple[int, str, str], Finding] = {}
    for finding in findings:
        once.setdefault((finding.line, finding.rule, finding.message), finding)
    ordered = sorted(once.values(), key=lambda each: (each.severity != "error", each.line))
    return Compilation(contract, ordered, compiler.scope.numbering, pieces)


def heading(docstring: str) -> tuple[str, str]:
    """The title and the summary."""
    title, _, summary = docstrings.tidy(docstring).partition("\n")
    return title, one_line(summary)


class _Compiler:
    def __init__(self, scope: Scope, links: Mapping[str, list[str]], foreign: set[str]) -> None:
        self.scope, self.links, self.contract, self._foreign = scope, links, Contract(), foreign
        self._shorthands: dict[int, Shorthand] = {}  # by the place of its piece
        self._faults: dict[int, Fault] = {}  # likewise
        self._keys: dict[str, Entity] = {}

    @contextmanager
    def _reading(self, piece: Piece) -> Iterator[None]:
        self.scope.item = self.scope.numbering.id_of(prefix_of(piece.kind), piece.name)
        with self.scope.going_on():
            yield

    def _served(self, declaration: str, stated: list[str]) -> list[str]:
        return ([] if declaration in self._foreign else stated) or list(self.links.get(declaration, []))

    def run(self, pieces: list[Piece]) -> Contract:
        pieces = self._sort_out(pieces)
        self._declare(pieces)
        self._read_records(pieces)
        self._read_operations(pieces)
        self._read_rules(pieces)
        self._complete()
        self._read_tests(pieces)
        others = sorted(self.scope.refusals.keys() - {kind.name for kind in USUAL_REFUSALS})
        self.contract.refusals = [self.scope.refusals[name] for name in (*(k.name for k in USUAL_REFUSALS), *others)]
        return self.contract

    def doubts(self, pieces: list[Piece]) -> checks.Doubts:
        """The names in the declarations that could not be read whole."""
        doubts = checks.Doubts(inputs=self.scope.unread_inputs)
        faulty = {finding.item for finding in self.scope.findings}
        for piece in pieces:
            key = self.scope.numbering.id_of(prefix_of(piece.kind), piece.name)
            if piece.kind == "test" and (key in faulty or piece.name in self.scope.broken):
                doubts.in_tests.update(_WORD.findall(piece.text))
            elif key in faulty and piece.kind in ("function", "shorthand", "other"):
                doubts.in_operations.update(_WORD.findall(piece.text))
        return doubts

    def _sort_out(self, pieces: list[Piece]) -> list[Piece]:
        """Those that declare something. One that cannot be read loses its tree, and its fault waits for its turn."""
        first: dict[str, int] = {}
        kept: list[Piece] = []
        for piece in pieces:
            if piece.kind != "function":  # those are numbered in turn with the standard operations
                self.scope.numbering.id_of(prefix_of(piece.kind), piece.name)
            if piece.kind == "docstring" and isinstance(piece.node, ast.Expr):
                self.contract.title, self.contract.summary = heading(ast.literal_eval(piece.node.value))
            if piece.kind in _SAYS_NOTHING:
                continue
            if piece.problem:
                self._faults[len(kept)] = unreadable.syntax_fault(piece, piece.problem)
                self._give_up(piece)
            elif piece.kind == "other":
                self._faults[len(kept)] = unreadable.code_fault(piece)
            elif piece.name in first:
                rule = "duplicate-endpoint" if piece.kind == "function" else "duplicate-name"
                message = f"{piece.name} is declared on line {first[piece.name]} already."
                self._faults[len(kept)] = Fault(piece.line, rule, message, "Rename or remove one.")
            else:
                first[piece.name] = piece.line
            kept.append(replace(piece, node=None) if len(kept) in self._faults else piece)
        return kept

    def _give_up(self, piece: Piece) -> None:
        """So that using what it would have declared is no fault of its own."""
        self.scope.broken.add(piece.name)
        match _WORD.findall(piece.name) if piece.kind in ("shorthand", "other") else []:
            case ["accounts", *_]:
                self.scope.broken |= {"accounts()", "register", "log_in", "log_out"}
            case ["standard", table, *_]:
                self.scope.broken |= {conventions.standard_name(effect, table) for effect in RECORD_EFFECTS}
            case ["events", *_]:
                self.scope.broken.add("events")

    def _declare(self, pieces: list[Piece]) -> None:
        scope = self.scope
        for place, piece in enumerate(pieces):
            if piece.node and piece.kind not in ("function", "test") and not _call_of(piece, "api", "rule"):
                is_read = False
                with self._reading(piece):
                    is_read = self._declare_one(place, piece)
                if not is_read:
                    self._give_up(piece)
        self._declare_api(pieces)
        for piece in pieces if scope.members else ():
            if piece.node:
                choices.Members(scope).visit(piece.node)
        for place, shorthand in self._shorthands.items():
            if shorthand.function == "accounts":
                with self._reading(pieces[place]):
                    conventions.declare_accounts(shorthand, scope)
        if "accounts()" in scope.broken and not scope.accounts:
            with scope.going_on():
                conventions.declare_accounts(Shorthand(function="accounts", line=pieces[0].line), scope)
        self._keys = {f"{snake(name)}_id": table for name in scope.records if (table := scope.table(name))}

    def _declare_api(self, pieces: list[Piece]) -> None:
        for piece in pieces:
            if call := _call_of(piece, "api"):
                with self._reading(piece):
                    given.declare_api(call, self.scope)
        if not self.scope.api and any(name.startswith("api(") for name in self.scope.broken):
            self.scope.api = Api(token=BEARER, is_fixed=True)  # what allows the most, so that no other fault follows

    def _declare_one(self, place: int, piece: Piece) -> bool:
        match piece.node:
            case _ if piece.kind == "choices":
                choices.declare(piece, self.scope)
            case ast.ClassDef() as node:
                classes.declare(piece, node, self.scope)
            case ast.Expr(value=ast.Call() as call):
                if not (shorthand := read_shorthand(piece, call, self.scope)):
                    return False
                self._shorthands[place] = shorthand
        return True

    def _read_records(self, pieces: list[Piece]) -> None:
        scope = self.scope
        for piece in pieces:
            if isinstance(piece.node, ast.ClassDef) and (entity := scope.records.get(piece.name)):
                with self._reading(piece):
                    classes.read_body(piece.node, entity, scope, self._keys)
        if scope.accounts and (users := scope.table(USERS)):
            scope.item = users.id
            conventions.complete_users(users, scope.accounts, scope)

    def _function(self, piece: Piece, node: Function, of_class: Entity | None = None) -> Endpoint:
        operation = read_function(node, self.scope, self._keys, of_class)
        operation.declaration, operation.line = piece.name, piece.line
        if of_class:
            operation.line = node.lineno
        return operation

    def _read_operations(self, pieces: list[Piece]) -> None:
        scope, streams = self.scope, dict[str, Endpoint]()
        found: dict[int, list[Endpoint]] = {}
        effects = {_stated_effect(piece) for piece in pieces}.intersection(ACCOUNT_EFFECTS)
        for place, piece in enumerate(pieces):
            shorthand, entity = self._shorthands.get(place), scope.records.get(piece.name)
            with self._reading(piece):
                if place in self._faults:
                    raise self._faults[place]
                if isinstance(piece.node, Function) and piece.kind == "function":
                    found[place] = [self._function(piece, piece.node)]
                elif isinstance(piece.node, ast.ClassDef) and entity and entity.kind == "class":
                    found[place] = [self._function(piece, method, entity) for method in methods_of(piece.node)]
                elif shorthand and shorthand.function == "standard":
                    found[place] = conventions.standard_operations(shorthand, scope)
                elif shorthand and shorthand.function == "events":
                    found[place] = conventions.add_events(shorthand, streams, scope)
                elif shorthand and (users := scope.table(USERS)):
                    found[place] = conventions.account_operations(shorthand, users, effects, scope)
        self.contract.endpoints = [operation for operations in found.values() for operation in operations]

    def _read_rules(self, pieces: list[Piece]) -> None:
        by_name = {each.operation: each for each in self.contract.endpoints}
        for operation in self.contract.endpoints:
            operation.requirements = self._served(operation.declaration, operation.requirements)
            given.listed_refusals(operation, self.scope)  # so that a rule can name them
        for piece in pieces:
            if call := _call_of(piece, "rule"):
                with self._reading(piece):
                    given.apply_rule(call, by_name, self.scope, is_foreign=piece.name in self._foreign)

    def _complete(self) -> None:
        scope, contract = self.scope, self.contract
        if scope.accounts and (users := scope.table(USERS)):
            contract.accounts = scope.accounts
            conventions.add_sessions(users, scope)
        contract.entities, contract.shorthands = list(scope.records.values()), list(self._shorthands.values())
        contract.field_lines, contract.api = scope.field_lines, scope.api
        for operation in contract.endpoints:
            place_inputs(operation)
            if operation.via == "http":
                given.settle_route(operation, scope)
            scope.item = operation.id
            for step in (linking.link, access.settle_who):
                try:
                    step(contract, operation)
                except Fault as fault:
                    if not self._follows_from_another(fault, operation):
                        scope.report(fault)
        private = access.readers(contract)
        for operation in contract.endpoints:
            access.guard_keys(contract, operation, private)
            refusals.add_implied(contract, operation)
        contract.relations = [*self._relations()]
        self._stand_in_for_accounts()

    def _stand_in_for_accounts(self) -> None:
        for shorthand in (each for each in self.contract.shorthands if "sign_up" in each.options):
            self.scope.item = self.scope.numbering.id_of(prefix_of("shorthand"), shorthand.declaration)
            is_readable = self.scope.broken.isdisjoint(str(shorthand.options[each]) for each in ("sign_up", "sign_in"))
            with self.scope.going_on():
                if is_readable and self.contract.users():
                    self.contract.stand_ins = signing.stand_ins(self.contract, shorthand.line)

    def _follows_from_another(self, fault: Fault, operation: Endpoint) -> bool:
        """Whether it may be gone once a declaration, a field or an input that could not be read is mended."""
        scope, contract = self.scope, self.contract
        if fault.rule in _STILL_CERTAIN:
            return False
        if operation.id in scope.unread_inputs or (fault.rule == "unknown-role" and "accounts()" in scope.broken):
            return True
        if fault.rule in ("unknown-entity", "unknown-type") and ANY in type_of(operation.returns).walk():
            return bool(scope.findings)
        keys = [operation.entity, *operation.watches, *(each.references for each in operation.inputs)]
        unread = scope.unread_fields
        if fault.rule == "unknown-role":
            return any((key, who) in unread for key in keys for who in operation.who)
        tables = filter(None, map(contract.entity, keys))
        return any((table.id, column.name) in unread for table in tables for column in table.columns)

    def _relations(self) -> Iterator[Relation]:
        for table in self.contract.tables():
            for column in table.columns:
                if column.references:
                    key = self.scope.numbering.id_of(RELATION, f"{table.name}.{column.name}")
                    ends = {"source": column.references, "target": table.id, "origin": column.name}
                    yield Relation(id=key, kind="one-to-one" if column.unique else "one-to-many", **ends)

    def _read_tests(self, pieces: list[Piece]) -> None:
        contract = self.contract
        commands = {tuple(each.name.split()): each for each in contract.endpoints if each.via == "command"}
        for piece in pieces:
            if piece.kind == "test" and isinstance(piece.node, Function):
                with self._reading(piece):
                    case = read_test(piece.node, contract, self.scope, commands)
                    case.declaration, case.line = piece.name, piece.line
                    stated = self._served(piece.name, case.requirements)
                    called = filter(None, map(contract.operation, case.tested()))
                    case.requirements = list(stated or dict.fromkeys(k for each in called for k in each.requirements))
                    contract.tests.append(case)


def _call_of(piece: Piece, *functions: str) -> ast.Call | None:
    match piece.node:
        case ast.Expr(value=ast.Call(func=ast.Name(id=name)) as call) if name in functions:
            return call
    return None


def _stated_effect(piece: Piece) -> str:
    """What a function's decorator says that it does."""
    for decorator in piece.node.decorator_list if isinstance(piece.node, Function) else ():
        for option in decorator.keywords if isinstance(decorator, ast.Call) else ():
            if option.arg == "does" and isinstance(option.value, ast.Constant):
                return option.value.value if isinstance(option.value.value, str) else ""
    return ""
