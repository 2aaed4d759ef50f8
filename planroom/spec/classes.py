"""Reads the classes that hold data: tables, values, settings and refusals."""

import ast

from planroom.spec import docstrings
from planroom.spec.annotations import read_type
from planroom.spec.contract import Column, Entity, RefusalKind
from planroom.spec.fields import key_name, read_column
from planroom.spec.literals import last_name, of_type, texts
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
    match node:
        case ast.Expr(value=ast.Constant(value=value)):
            return isinstance(value, str) or value is Ellipsis
    return isinstance(node, ast.Pass)


def _other_class_fix(node: ast.ClassDef, base: str) -> str:
    name = node.name
    if base.endswith(("Error", "Exception")):
        return f"Write class {name}(Refusal), with no decorator."
    if base in (*_KINDS, "Refusal") and base:
        return f"Write class {name}({base}), with no decorator and no other base."
    return (
        f"Write class {name}(Table) if it is stored, or else class {name}(Value), with all its fields and no decorator."
    )


def declare(piece: Piece, node: ast.ClassDef, scope: Scope) -> None:
    """Makes a class's name and its kind of ID known, so that any other declaration can use them."""
    base = base_of(node)
    is_closed = base == "Value" and [ast.unparse(each) for each in node.keywords] == ["extra='forbid'"]
    if (
        len(node.bases) > 1
        or (node.keywords and not is_closed)
        or node.decorator_list
        or base not in (*_KINDS, "Refusal")
    ):
        message = f"{node.name} is a kind of class that a spec does not have."
        raise Fault(node, "not-in-notation", message, _other_class_fix(node, base))
    if node.name in BUILT_IN:
        raise Fault(node, "duplicate-name", f"{node.name} is the name of a built-in type.", "Begin it with a capital.")
    if base == "Refusal":
        _declare_refusal(node, scope)
        return
    entity = Entity.model_validate({"id": scope.item, "name": node.name, "kind": _KINDS[base]})
    entity.declaration, entity.line, entity.is_closed = piece.name, piece.line, is_closed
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
    if twin := next((each for each in scope.refusals.values() if each.code == kind.code and each is not usual), None):
        raise Fault(node, "duplicate-name", f"{node.name} and {twin.name} are both {kind.code}.", "Rename this one.")
    kind.summary = docstrings.text_of(node)
    scope.refusals[node.name] = kind
    for statement in node.body:
        match statement:
            case (
                ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=ast.expr() as value)
            ) if last_name(target) in ("status", "status_code"):
                kind.status = of_type(value, int, "status")
                if not 400 <= kind.status < 600:
                    raise Fault(
                        statement, "bad-status", f"{kind.status} is not the status of a refusal.", "Use 400 to 599."
                    )
            case _ if not is_filler(statement):
                raise Fault(statement, "not-in-notation", "A refusal holds only its status.", "Write status = 425.")


def _id_field(statement: ast.stmt) -> ast.AnnAssign | None:
    return statement if isinstance(statement, ast.AnnAssign) and last_name(statement.target) == "id" else None


def _read_id(node: ast.ClassDef, key: Column, scope: Scope) -> None:
    for field in filter(None, map(_id_field, node.body)):
        kind = read_type(field.annotation, scope).bare.name
        if kind not in _ID_TYPES:
            raise Fault(field, "wrong-type", f"An id cannot be {quote(field.annotation)}.", "Use int, UUID or str.")
        key.type = kind


def read_body(node: ast.ClassDef, entity: Entity, scope: Scope, keys: dict[str, Entity]) -> None:
    """Adds the fields. A library's methods are operations, and are read with those."""
    docstring = docstrings.read(node, scope)
    entity.summary, entity.assumed, entity.rules = docstring.prose, docstring.assumed, docstring.refusals
    if docstring.exits:
        fix = "Move the line to the docstring of a command."
        scope.report(Fault(node, "bad-status", f"{entity.name} is no command, so it has no exit code.", fix))
    if docstring.listed:
        fix = "Move the line to the docstring of a route, or name a refusal in its place, as in Conflict: …"
        scope.report(Fault(node, "bad-status", f"{entity.name} is no route, so it has no status.", fix))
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
                    message = f"{quote(statement)} cannot stand in {node.name}."
                    raise Fault(statement, "not-in-notation", message, _misplaced_fix(statement))
    for call in constraints:
        with scope.going_on():
            _add_constraint(call, entity)


def _misplaced_fix(statement: ast.stmt) -> str:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return "Make it a function outside the class, with no self."
        case ast.Assign(targets=[ast.Name(id=name)]) if not name.startswith("__"):
            return f"Give the field a type, as in {name}: str, or delete the line."
        case ast.Expr(value=ast.Call(func=ast.Name(id="unique" | "check"))):
            return "Only a Table has that. Say it in the docstring."
        case ast.Expr(value=ast.Call(func=ast.Name(id="standard" | "events"))):
            return "Move it out of the class, with no indentation."
    return "Delete it. A class holds a docstring, and fields written as name: TYPE."


def _plain_id(node: ast.AnnAssign) -> ast.AnnAssign:
    """Without what every id is anyway: the primary key, and generated."""
    if not isinstance(node.value, ast.Call) or last_name(node.value.func) != "Field":
        return ast.copy_location(ast.AnnAssign(node.target, node.annotation, None, 1), node)
    options = [each for each in node.value.keywords if each.arg not in ("primary_key", "default_factory")]
    call = ast.copy_location(ast.Call(node.value.func, [], options), node)
    return ast.copy_location(ast.AnnAssign(node.target, node.annotation, call, 1), node)


def _add_column(node: ast.AnnAssign, entity: Entity, scope: Scope, keys: dict[str, Entity]) -> None:
    name, is_id = last_name(node.target), bool(entity.table and _id_field(node))
    if name == "Assumed" or name in scope.refusals:
        raise Fault(node, "not-in-notation", f"{quote(node)} is no field.", docstrings.MOVE_IT_IN)
    try:
        column = read_column(_plain_id(node) if is_id else node, entity, scope, keys)
    except Fault:
        scope.unread_fields |= {(entity.id, name), (entity.id, key_name(name))}
        is_key = entity.table and scope.table(last_name(node.annotation))
        column = Column(name=key_name(name) if is_key else name, type="any", required=False)
        entity.columns += [] if entity.column(column.name) else [column]  # so that its uses are no faults
        raise
    if is_id:
        entity.columns[0].alias, entity.columns[0].description = column.alias, column.description
    elif any(column.name == other.name or column.wire_name == other.wire_name for other in entity.columns):
        raise Fault(node, "duplicate-field", f"{entity.name} has two fields called {column.wire_name}.", "Remove one.")
    else:
        entity.columns.append(column)
        scope.field_lines[entity.id, column.name] = node.lineno


def column_named(entity: Entity, name: str, node: ast.AST | int) -> Column:
    """A key may be given without its _id."""
    column = entity.column(name) or entity.column(key_name(name))
    if not column:
        known = [each.name for each in entity.columns[:20]]
        fix = f"Add that field, or use one of: {', '.join(known)}.{did_you_mean(name, known)}"
        raise Fault(node, "unknown-field", f"{entity.name} has no field called {name}.", fix)
    return column


def _constraint_texts(node: ast.expr, function: str) -> list[str]:
    if function == "unique":
        return [node.id] if isinstance(node, ast.Name) else texts(node, "An argument of unique")
    if not isinstance(node, ast.Constant):
        raise Fault(node, "not-in-notation", f"{quote(node)} is not in quotes.", 'Write SQL, as in check("a < b").')
    return [of_type(node, str, "The argument of check")]


def _add_constraint(call: ast.Call, entity: Entity) -> None:
    function = last_name(call.func)
    given = [name for each in call.args for name in _constraint_texts(each, function)]
    if call.keywords or not given or (function == "check" and len(given) > 1):
        fix = 'Write unique("a", "b") or check("a < b"), with the quotes.'
        raise Fault(call, "not-in-notation", f"{quote(call)} has the wrong arguments.", fix)
    if function == "unique":
        entity.unique_together.append([column_named(entity, name, call).name for name in given])
        return
    check, ordering = read_check(given[0], lambda name: column_named(entity, name, call).name, call)
    entity.checks.append(check)
    entity.orderings += [ordering] if ordering else []
