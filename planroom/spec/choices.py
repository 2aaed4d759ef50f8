"""Reads an Enum, or a name for a Literal[…]. Either only spells that Literal wherever it is used."""

import ast

from planroom.spec.annotations import read_type
from planroom.spec.classes import is_filler
from planroom.spec.scope import Fault, Scope, quote
from planroom.spec.source import Piece


def declare(piece: Piece, scope: Scope) -> None:
    if isinstance(piece.node, ast.Assign):
        scope.choices[piece.name] = read_type(piece.node.value, scope)
        return
    assert isinstance(piece.node, ast.ClassDef)
    members: dict[str, ast.Constant] = {}
    fix = 'Write each value as NAME = "text", and nothing else.'
    for statement in piece.node.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant() as value):
                members[name] = value
            case _ if not is_filler(statement):
                raise Fault(statement, "not-in-notation", f"{quote(statement)} cannot stand in {piece.name}.", fix)
    if not members:
        raise Fault(piece.node, "not-in-notation", f"{piece.name} has no values.", fix)
    literal = ast.Subscript(ast.Name("Literal"), ast.Tuple([*members.values()]), lineno=piece.line)
    scope.choices[piece.name] = read_type(literal, scope)
    scope.members |= {(piece.name, name): value for name, value in members.items()}


class Members(ast.NodeTransformer):
    """Writes "open" for State.OPEN and for State.OPEN.value."""

    def __init__(self, scope: Scope) -> None:
        self._members = scope.members

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        match node:
            case ast.Attribute(value=ast.Attribute(value=ast.Name(id=owner), attr=name), attr="value"):
                pass
            case ast.Attribute(value=ast.Name(id=owner), attr=name):
                pass
            case _:
                return self.generic_visit(node)
        member = self._members.get((owner, name))
        return ast.copy_location(ast.Constant(member.value), node) if member else node
