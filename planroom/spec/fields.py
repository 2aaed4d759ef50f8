"""Reads one field or input: its type, its default and its Field(…)."""

import ast
import re
import warnings
from contextlib import suppress
from typing import Any

from planroom.spec.annotations import read_type
from planroom.spec.contract import Column, Entity, Parameter, Value
from planroom.spec.literals import constant, keywords, last_name, of_type, one_of
from planroom.spec.names import camel
from planroom.spec.scope import Fault, Scope, quote
from planroom.spec.types import ANY, NOTHING, NUMBERS, OPTIONAL, TEXTS, Type, type_of, type_text

BOUNDS = {"gt": "above", "ge": "minimum", "lt": "below", "le": "maximum"}
_LENGTHS = ("min_length", "max_length")
_OF_ANY_VALUE = ("default", "default_factory", *BOUNDS, *_LENGTHS, "pattern", "alias", "description", "examples")
_OF_A_COLUMN = ("unique", "hidden", "on_create", "on_update", "filled", "on_delete")
_FILLED_TYPES = {"now": ("datetime", "date"), "updated": ("datetime", "date"), "random": ("str", "uuid")}
Options = dict[str, ast.expr]


def key_name(name: str) -> str:
    return name if name.endswith("_id") else f"{name}_id"


def _is_field(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Call) and last_name(node.func) == "Field"


def _options(
    annotation: ast.expr, default: ast.expr | None, known: tuple[str, ...], scope: Scope
) -> tuple[ast.expr, Options]:
    """The type itself, and all that is said beside it."""
    calls = [default] if _is_field(default) else []
    options: Options = {"default": default} if default and not calls else {}
    match annotation:
        case ast.Subscript(value=of, slice=ast.Tuple(elts=[inner, extra])) if last_name(of) == "Annotated":
            if not _is_field(extra):
                raise Fault(extra, "not-in-notation", f"{quote(extra)} is not Field(…).", "Write the type alone.")
            annotation, calls = inner, [extra, *calls]
    for call in calls:
        assert isinstance(call, ast.Call)
        if len(call.args) > 1:
            raise Fault(call, "unknown-option", "Field takes only its default without a name.", "Name the others.")
        options |= dict(zip(["default"], call.args, strict=False)) | keywords(call, known, scope.report)
    if isinstance(given := options.get("default"), ast.Constant) and given.value is Ellipsis:
        del options["default"]
    return annotation, options


def _default(options: Options) -> Any:
    if factory := options.get("default_factory"):
        if last_name(factory) not in ("list", "dict"):
            fix = 'Give a plain default. For the current time, write Field(filled="now").'
            raise Fault(factory, "not-in-notation", f"{quote(factory)} would have to be run.", fix)
        return [] if last_name(factory) == "list" else {}
    given = options.get("default")
    if isinstance(given, ast.Call) and last_name(given.func) in ("now", "utcnow", "today"):
        fix = 'In a table, write Field(filled="now"). Elsewhere, make it `| None = None`.'
        raise Fault(given, "not-in-notation", f"{quote(given)} would have to be run.", fix)
    return constant(given) if given else None


def _limits(name: str, kind: Type, options: Options) -> dict[str, Any]:
    def require(option: str, kinds: tuple[str, ...]) -> None:
        if kind.name not in kinds:
            message = f"{option} does not apply to {name}, which is of type {type_text(kind)}."
            raise Fault(options[option], "wrong-type", message, f"Remove {option}, or change the type.")

    found: dict[str, Any] = {}
    for option in (each for each in options if each in BOUNDS):
        require(option, NUMBERS)
        found[BOUNDS[option]] = _bound(options[option], option)
    for option in (each for each in options if each in _LENGTHS):
        require(option, (*TEXTS, "list", "dict", "upload", "bytes"))
        found[option] = of_type(options[option], int, option)
    if "pattern" in options:
        require("pattern", TEXTS)
        found["pattern"] = _pattern(options["pattern"])
    return found


def _bound(node: ast.expr, option: str) -> int | float:
    bound = constant(node)
    if isinstance(bound, str) and isinstance(node, ast.Call):  # Decimal("0.01")
        with suppress(ValueError):
            bound = constant(ast.Constant(float(bound), lineno=node.lineno))
    if not isinstance(bound, int | float) or isinstance(bound, bool):
        raise Fault(node, "wrong-type", f"{option} must be a number.", f"Write one without quotes, as in {option}=1.")
    return bound


def _pattern(node: ast.expr) -> str:
    pattern: str = of_type(node, str, "pattern")
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as problem:
        fix = 'Write a regular expression, such as "^[a-z]+$", or remove the pattern.'
        raise Fault(node, "wrong-type", f"The pattern is not valid: {problem}.", fix) from None
    return pattern


def _value(name: str, kind: Type, options: Options, table: Entity | None) -> dict[str, Any]:
    """`table` is the one that the value is a key to."""
    bare = kind.bare
    found: dict[str, Any] = {"name": name, "type": str(bare), "default": _default(options)}
    if table:
        found |= {"name": key_name(name), "type": table.columns[0].type, "references": table.id}
    elif bare.name == "literal":
        found |= {"type": type(bare.values[0]).__name__, "values": list(bare.values)}
    for option in ("alias", "description"):
        if option in options:
            found[option] = of_type(options[option], str, option)
    if examples := options.get("examples"):
        samples = constant(examples)
        found["sample"] = samples[0] if isinstance(samples, list) and samples else samples
    return found | _limits(name, type_of(found["type"]), options)


def _read(
    annotation: ast.expr, default: ast.expr | None, known: tuple[str, ...], scope: Scope
) -> tuple[Type, Options, bool]:
    """The type, the options, and whether the value may be None."""
    annotation, options = _options(annotation, default, known, scope)
    kind = read_type(annotation, scope)
    if kind.name == NOTHING:
        raise Fault(annotation, "unknown-type", "None alone holds nothing.", "Write T | None.")
    given = options.get("default")
    return kind, options, kind.name == OPTIONAL or (isinstance(given, ast.Constant) and given.value is None)


def read_input(argument: ast.arg, default: ast.expr | None, scope: Scope, keys: dict[str, Entity]) -> Parameter:
    """`keys` has the tables by the input that names them, such as team_id."""
    if not argument.annotation:
        fix = f"Give it one, as in {argument.arg}: str."
        if argument.arg in ("self", "cls"):
            fix = "Remove it, since this function is in no class."
        raise Fault(argument, "unknown-type", f"The input {argument.arg} has no type.", fix)
    kind, options, nullable = _read(argument.annotation, default, (*_OF_ANY_VALUE, "names"), scope)
    value = _value(argument.arg, kind, options, scope.table(kind.bare.name))
    if "names" in options:
        value |= _named_by(options["names"], value["type"], scope)
    elif (table := keys.get(argument.arg)) and "references" not in value:
        key_type = type_text(type_of(table.columns[0].type))
        if value["type"] == table.columns[0].type and "values" not in value:
            value["references"] = table.id
        elif not table.column(argument.arg) and kind != ANY:
            message = f"{argument.arg} names a {table.name}, whose id is of type {key_type}."
            fix = f"Write {argument.arg}: {key_type}. If it is another system's ID, give it another name."
            scope.report(Fault(argument, "wrong-type", message, fix))
            scope.unread_inputs.add(scope.item)
    if scope.broken and (kind.bare == ANY or camel(argument.arg.removesuffix("_id")) in scope.broken):
        scope.unread_inputs.add(scope.item)
    return Parameter(**value, nullable=nullable, required=not nullable and value["default"] is None)


def _named_by(node: ast.expr, kind: str, scope: Scope) -> dict[str, str]:
    """Field(names=Link.code) says that an input names a record by a unique column."""
    table = scope.table(last_name(node.value)) if isinstance(node, ast.Attribute) else None
    column = table.column(last_name(node)) if table else None
    if not table or not column or not (column.unique or column.filled_by == "id") or column.type != kind:
        message = f"{quote(node)} is not a unique column of type {kind}."
        fix = "Name a table's field that has unique=True and this input's type, as in names=Link.code."
        raise Fault(node, "unknown-field", message, fix)
    return {"references": table.id, "key_column": column.name}


def read_column(node: ast.AnnAssign, entity: Entity, scope: Scope, keys: dict[str, Entity]) -> Column:
    name, is_stored = last_name(node.target), entity.kind == "table"
    known = (*_OF_ANY_VALUE, *_OF_A_COLUMN) if is_stored else _OF_ANY_VALUE
    kind, options, nullable = _read(node.annotation, node.value, known, scope)
    value = _value(name, kind, options, scope.table(kind.bare.name) if is_stored else None)
    table = keys.get(name)
    if name.endswith("_id") and "filled" in options and constant(options["filled"]) == "caller":
        table = scope.table("User")
    # A Channel's own channel_id is some other system's.
    if is_stored and table and table is not entity and value["type"] == table.columns[0].type:
        value.setdefault("references", table.id)
    flags = {each: of_type(options[each], bool, each) for each in _OF_A_COLUMN[:4] if each in options}
    column = Column(**value, required=not nullable, unique=flags.get("unique", False))
    column.secret, column.on_update = flags.get("hidden", False), flags.get("on_update", True)
    column.filled_by = "input" if flags.get("on_create", True) else "default"
    if "filled" in options:
        _fill(column, options["filled"], scope)
    if "on_delete" in options:
        column.on_delete = one_of(options["on_delete"], ("refuse", "cascade", "null"), "on_delete")
        if not column.references or (column.on_delete == "null" and column.required):
            message = f"on_delete={column.on_delete!r} does not apply to {name}."
            raise Fault(node, "wrong-type", message, 'It is for a key, and "null" for one that may be None.')
    return column


def _fill(column: Column, node: ast.expr, scope: Scope) -> None:
    column.filled_by = one_of(node, ("caller", *_FILLED_TYPES), "filled")
    if column.filled_by == "caller":
        users = scope.table("User") if scope.accounts else None
        if "User" in scope.broken:
            return
        if not users or column.references != users.id:
            fix = "Give it the type User." if users else "Add accounts(), or remove the field."
            raise Fault(node, "wrong-type", f"{column.name} cannot hold the caller.", fix)
    elif column.type not in (kinds := _FILLED_TYPES[column.filled_by]):
        message = f"filled={column.filled_by!r} does not apply to {column.name}."
        raise Fault(node, "wrong-type", message, f"Give it the type {kinds[0]}, or remove filled.")


def as_input(column: Value, **changes: Any) -> Parameter:
    """The input through which a caller gives a column its value."""
    fields = column.model_dump(include=set(Value.model_fields))
    needed = column.required and column.default is None
    return Parameter.model_validate(fields | {"required": needed, "nullable": not column.required} | changes)
