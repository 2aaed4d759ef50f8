"""Reads the classes that hold data: tables, values, settings and refusals."""

import ast

from planroom.spec import docstrings
from planroom.spec.annotations import read_type
from planroom.spec.contract import Column, Entity, RefusalKind
from planroom.spec.fields import key_name, read_column
from planroom.spec.literals import last_name, of_type
from planroom.spec.names import plural, snake
from planroom.spec.numbering import ENTITY
from planroom.spec.scope import OTHER_REFUSAL_STATUS, Fault, Scope, quote
from planroom.spec.source import Piece
from planroom.spec.sql_checks import read_check
from planroom.spec.types import BUILT_IN
from planroom.text import did_you_mean

_KINDS = {"Table": "table", "Value": "value", "Settings": "settings", "": "class"}
_ID_TYPES = ("int", "uuid", "str")


def base_of(node: ast.ClassDef) -> str:
    return last_name(node.bases[0]) or "?" if node.bases else ""


def is_filler(node: ast.stmt) -> bool:
    """A docstring, `...` or `pass`."""
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_constant or isinstance(node, ast.Pass)


def declare(piece: Piece, node: ast.ClassDef, scope: Scope) -> None:
    """Makes a class's name and its kind of ID known, so that any other declaration can use them."""
    base = base_of(node)
    if len(node.bases) > 1 or node.keywords or node.decorator_list or base not in (*_KINDS, "Refusal"):
        fix = "Give it no decorator, and one base: Table, Value, Settings or Refusal. A library's class has none."
        if base.endswith("Enum") or len(node.bases) > 1:
            fix = 'For a few fixed values, delete the class and give each field the type Literal["a", "b"].'
        raise Fault(node, "not-in-notation", f"The spec has no such kind of class as {node.name}.", fix)
    if node.name in BUILT_IN:
        raise Fault(node, "duplicate-name", f"{node.name} is the name of a built-in type.", "Begin it with a capital.")
    if base == "Refusal":
        _declare_refusal(node, scope)
        return
    entity = Entity.model_validate({"id": scope.item, "name": node.name, "kind": _KINDS[base]})
    entity.declaration, entity.line = piece.name, piece.line
    scope.records[node.name] = entity
    if entity.kind == "table":
        entity.table, entity.columns = plural(node.name), [Column(name="id", type="int", filled_by="id")]
        with scope.going_on():
            _read_id(node, entity.columns[0], scope)


def new_table(name: str, origin: str, scope: Scope) -> Entity:
    """One that a convention brings with it."""
    key = Column(name="id", type="int", filled_by="id")
    entity_id = scope.numbering.id_of(ENTITY, name)
    scope.records[name] = Entity(id=entity_id, origin=origin, name=name, table=plural(name), columns=[key])
    return scope.records[name]


def _declare_refusal(node: ast.ClassDef, scope: Scope) -> None:
    usual = scope.refusals.get(node.name)
    kind = RefusalKind(name=node.name, code=snake(node.name), status=usual.status if usual else OTHER_REFUSAL_STATUS)
    kind.summary = docstrings.text_of(node)
    scope.refusals[node.name] = kind
    for statement in node.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id="status")]) | ast.AnnAssign(target=ast.Name(id="status")):
                kind.status = of_type(statement.value or ast.Constant(None), int, "status")
                if not 400 <= kind.status < 600:
                    raise Fault(statement, "bad-status", f"{kind.status} is no refusal.", "Use 400 to 599.")
            case _ if not is_filler(statement):
                raise Fault(statement, "not-in-notation", "A refusal holds only its status.", "Write status = 425.")


def _id_field(statement: ast.stmt) -> ast.AnnAssign | None:
    return statement if isinstance(statement, ast.AnnAssign) and last_name(statement.target) == "id" else None


def _read_id(node: ast.ClassDef, key: Column, scope: Scope) -> None:
    for field in filter(None, map(_id_field, node.body)):
        kind = read_type(field.annotation, scope).name
        if kind not in _ID_TYPES:
            raise Fault(field, "wrong-type", f"An id cannot be {quote(field.annotation)}.", "Use int, UUID or str.")
        key.type = kind


def read_body(node: ast.ClassDef, entity: Entity, scope: Scope, keys: dict[str, Entity]) -> None:
    """Adds the fields. A library's methods are operations, and are read with those."""
    docstring = docstrings.read(node, scope)
    entity.summary, entity.assumed, entity.rules = docstring.prose, docstring.assumed, docstring.refusals
    constraints = []
    for statement in node.body:
        with scope.going_on():
            match statement:
                case ast.AnnAssign(target=ast.Name()):
                    _add_column(statement, entity, scope, keys)
                case ast.Expr(value=ast.Call(func=ast.Name(id="unique" | "check")) as call) if entity.table:
                    constraints.append(call)
                case ast.FunctionDef() | ast.AsyncFunctionDef() if entity.kind == "class":
                    pass
                case _ if not is_filler(statement):
                    fix = "Write each field as name: TYPE. An operation is a function outside the class."
                    raise Fault(statement, "not-in-notation", f"{quote(statement)} cannot stand in {node.name}.", fix)
    for call in constraints:
        with scope.going_on():
            _add_constraint(call, entity)


def _add_column(node: ast.AnnAssign, entity: Entity, scope: Scope, keys: dict[str, Entity]) -> None:
    try:
        column = read_column(node, entity, scope, keys)
    except Fault:
        scope.broken.add(f"{entity.name}.{last_name(node.target)}")
        column = Column(name=last_name(node.target), type="any", required=False)  # so that its uses are no faults
        entity.columns += [] if entity.column(column.name) else [column]
        raise
    if entity.table and _id_field(node):
        entity.columns[0].alias, entity.columns[0].description = column.alias, column.description
    elif any(column.name == other.name or column.wire_name == other.wire_name for other in entity.columns):
        raise Fault(node, "duplicate-field", f"{entity.name} has two fields called {column.wire_name}.", "Remove one.")
    else:
        entity.columns.append(column)


def column_named(entity: Entity, name: str, node: ast.AST | int) -> Column:
    """A key may be given without its _id."""
    column = entity.column(name) or entity.column(key_name(name))
    if not column:
        hint = did_you_mean(name, [each.name for each in entity.columns])
        raise Fault(node, "unknown-field", f"{entity.name} has no field called {name}.", f"Name one of its own.{hint}")
    return column


def _add_constraint(call: ast.Call, entity: Entity) -> None:
    function = last_name(call.func)
    given = [of_type(each, str, f"An argument of {function}") for each in call.args]
    if call.keywords or not given or (function == "check" and len(given) > 1):
        fix = 'Write unique("a", "b") or check("a < b").'
        raise Fault(call, "not-in-notation", f"{quote(call)} has the wrong arguments.", fix)
    if function == "unique":
        entity.unique_together.append([column_named(entity, name, call).name for name in given])
        return
    check, ordering = read_check(given[0], lambda name: column_named(entity, name, call).name, call)
    entity.checks.append(check)
    entity.orderings += [ordering] if ordering else []
