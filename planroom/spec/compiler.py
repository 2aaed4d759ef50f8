"""Turns a spec's text into its contract, and every finding about it."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from planroom.spec import access, checks, classes, conventions, docstrings, linking, refusals
from planroom.spec.base import Finding
from planroom.spec.contract import ACCOUNT_EFFECTS, USERS, Contract, Endpoint, Entity, Relation, Shorthand
from planroom.spec.functions import Function, methods_of, place_inputs, read_function
from planroom.spec.names import snake
from planroom.spec.numbering import OPERATION, RELATION, Numbering, prefix_of
from planroom.spec.scenarios import read_test
from planroom.spec.scope import USUAL_REFUSALS, Fault, Scope
from planroom.spec.shorthands import read_shorthand
from planroom.spec.source import Piece, split
from planroom.spec.standard_cases import standard_cases
from planroom.text import one_line

_WHAT_A_SPEC_HOLDS = "A spec holds only classes, functions with no body, tests, accounts, standard and events."


@dataclass(frozen=True)
class Compilation:
    contract: Contract
    findings: list[Finding]
    numbering: Numbering
    pieces: list[Piece]


def compile_spec(
    text: str, numbering: Numbering | None = None, links: Mapping[str, list[str]] | None = None
) -> Compilation:
    """`links` has the requirements of the declarations that name none themselves. The numbering is added to."""
    compiler = _Compiler(Scope(numbering or Numbering()), links or {})
    pieces = split(text)
    contract = compiler.run(pieces)
    contract.derive_tests = standard_cases
    findings = [*compiler.scope.findings, *checks.check(contract, compiler.scope.broken)]
    once = {(each.line, each.rule, each.message): each for each in reversed(findings)}
    ordered = sorted(reversed(once.values()), key=lambda each: (each.severity != "error", each.line))
    return Compilation(contract, ordered, compiler.scope.numbering, pieces)


def heading(docstring: str) -> tuple[str, str]:
    """The title and the summary."""
    title, _, summary = docstrings.tidy(docstring).partition("\n")
    return title, one_line(summary)


class _Compiler:
    def __init__(self, scope: Scope, links: Mapping[str, list[str]]) -> None:
        self.scope, self.links, self.contract = scope, links, Contract()
        self._shorthands: dict[int, Shorthand] = {}  # by the place of its piece
        self._keys: dict[str, Entity] = {}

    @contextmanager
    def _reading(self, piece: Piece) -> Iterator[None]:
        self.scope.item = self.scope.numbering.id_of(prefix_of(piece.kind), piece.name)
        with self.scope.going_on():
            yield

    def run(self, pieces: list[Piece]) -> Contract:
        pieces = [piece for piece in self._readable(pieces) if piece.node]
        self._declare(pieces)
        self._read_records(pieces)
        self._read_operations(pieces)
        self._complete()
        self._read_tests(pieces)
        others = sorted(self.scope.refusals.keys() - {kind.name for kind in USUAL_REFUSALS})
        self.contract.refusals = [self.scope.refusals[name] for name in (*(k.name for k in USUAL_REFUSALS), *others)]
        return self.contract

    def _readable(self, pieces: list[Piece]) -> Iterator[Piece]:
        first: dict[str, int] = {}
        for piece in pieces:
            self.scope.numbering.id_of(prefix_of(piece.kind), piece.name)
            if piece.kind == "docstring" and isinstance(piece.node, ast.Expr):
                self.contract.title, self.contract.summary = heading(ast.literal_eval(piece.node.value))
            if piece.kind in ("docstring", "import", "comment"):
                continue
            with self._reading(piece):
                if piece.problem:
                    self.scope.broken.add(piece.name)
                    raise Fault(piece.line, "syntax", f"It is not valid Python: {piece.problem.msg}.", "Correct it.")
                if piece.kind == "other":
                    raise Fault(piece.line, "not-in-notation", f"`{piece.name}` is code.", _WHAT_A_SPEC_HOLDS)
                if piece.name in first:
                    rule = "duplicate-endpoint" if piece.kind == "function" else "duplicate-name"
                    message = f"{piece.name} is declared on line {first[piece.name]} already."
                    raise Fault(piece.line, rule, message, "Rename or remove one.")
                first[piece.name] = piece.line
                yield piece

    def _declare(self, pieces: list[Piece]) -> None:
        scope = self.scope
        for place, piece in enumerate(pieces):
            match piece.node:
                case ast.ClassDef() as node:
                    with self._reading(piece):
                        scope.broken.add(piece.name)
                        classes.declare(piece, node, scope)
                        scope.broken.remove(piece.name)
                case ast.Expr(value=ast.Call() as call):
                    with self._reading(piece):
                        scope.broken.add(piece.name)
                        self._shorthands[place] = read_shorthand(piece, call)
                        scope.broken.remove(piece.name)
        if "accounts()" in scope.broken:  # so that each use of User is no fault of its own
            place = next((place for place, piece in enumerate(pieces) if piece.name == "accounts()"), -1)
            self._shorthands[place] = Shorthand(function="accounts", declaration="accounts()")
        for place, shorthand in self._shorthands.items():
            if shorthand.function == "accounts":
                with self._reading(pieces[place]):
                    conventions.declare_accounts(shorthand, scope)
        self._keys = {f"{snake(name)}_id": table for name in scope.records if (table := scope.table(name))}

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
            operation.id, operation.line = self.scope.numbering.id_of(OPERATION, operation.operation), node.lineno
        return operation

    def _read_operations(self, pieces: list[Piece]) -> None:
        scope, streams = self.scope, dict[str, Endpoint]()
        found: dict[int, list[Endpoint]] = {}
        effects = {_stated_effect(piece) for piece in pieces} & set(ACCOUNT_EFFECTS)
        for place, piece in enumerate(pieces):
            shorthand, entity = self._shorthands.get(place), scope.records.get(piece.name)
            if piece.kind == "test":
                continue
            with self._reading(piece):
                if isinstance(piece.node, Function):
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

    def _complete(self) -> None:
        scope, contract = self.scope, self.contract
        if scope.accounts and (users := scope.table(USERS)):
            contract.accounts = scope.accounts
            conventions.add_sessions(users, scope)
        contract.entities, contract.shorthands = list(scope.records.values()), list(self._shorthands.values())
        for operation in contract.endpoints:
            operation.requirements = operation.requirements or list(self.links.get(operation.declaration, []))
            place_inputs(operation)
            for step in (linking.link, access.settle_who):
                scope.item = operation.id
                with scope.going_on():
                    step(contract, operation)
        private = access.readers(contract)
        for operation in contract.endpoints:
            access.guard_keys(contract, operation, private)
            refusals.add_implied(contract, operation)
        contract.relations = [*self._relations()]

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
                    stated = case.requirements or self.links.get(piece.name)
                    called = filter(None, map(contract.operation, case.tested()))
                    case.requirements = list(stated or dict.fromkeys(k for each in called for k in each.requirements))
                    contract.tests.append(case)


def _stated_effect(piece: Piece) -> object:
    """What a function's decorator says that it does."""
    for decorator in piece.node.decorator_list if isinstance(piece.node, Function) else ():
        for option in decorator.keywords if isinstance(decorator, ast.Call) else ():
            if option.arg == "does" and isinstance(option.value, ast.Constant):
                return option.value.value
    return None
