"""Reads one field or input: its type, its default and its Field(…)."""

import ast
from typing import Any, NamedTuple, get_args

from planroom.spec.annotations import read_type
from planroom.spec.api import Style
from planroom.spec.contract import Column, Entity, Parameter, Place, Value
from planroom.spec.limits import BOUNDS, LIMITS, Options, read_limits
from planroom.spec.literals import constant, keywords, last_name, of_type, one_of
from planroom.spec.names import camel, dashed
from planroom.spec.scope import Fault, Scope, quote
from planroom.spec.types import ANY, NOTHING, OPTIONAL, Type, type_of, type_text

PLACES: dict[str, Place] = {"Header": "header", "Cookie": "cookie", "Query": "query", "Body": "content"}
_OF_ANY_VALUE = ("default", "default_factory", *LIMITS, "alias", "description", "examples")
_OF_A_COLUMN = ("unique", "hidden", "on_create", "on_update", "filled", "on_delete")
_ONE_WAY = ("read_only", "write_only")
_FILLED_TYPES = {"now": ("datetime", "date"), "updated": ("datetime", "date"), "random": ("str", "uuid")}


class _Said(NamedTuple):
    kind: Type
    options: Options
    place: Place  # "argument", unless it names one

    @property
    def defaults_to_none(self) -> bool:
        given = self.options.get("default")
        return isinstance(given, ast.Constant) and given.value is None

    def presence(self, default: Any, *, is_exact: bool) -> dict[str, bool]:
        """In a fixed API, only a default lets a value be left out, and only `| None` lets it be null."""
        if is_exact:
            return {"nullable": self.kind.name == OPTIONAL, "required": default is None and not self.defaults_to_none}
        nullable = self.kind.name == OPTIONAL or self.defaults_to_none
        return {"nullable": nullable, "required": not nullable and default is None}


def key_name(name: str) -> str:
    return name if name.endswith("_id") else f"{name}_id"


def _is_field(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Call) and last_name(node.func) in ("Field", *PLACES)


def _read(annotation: ast.expr, default: ast.expr | None, known: tuple[str, ...], scope: Scope) -> _Said:
    """The type itself, and all that is said beside it."""
    calls = [default] if _is_field(default) else []
    options: Options = {"default": default} if default and not calls else {}
    match annotation:
        case ast.Subscript(value=of, slice=ast.Tuple(elts=[inner, extra])) if last_name(of) == "Annotated":
            if not _is_field(extra):
                raise Fault(extra, "not-in-notation", f"{quote(extra)} is not Field(…).", "Write the type alone.")
            annotation, calls = inner, [extra, *calls]
    place: Place = "argument"
    for call in calls:
        assert isinstance(call, ast.Call)
        if len(call.args) > 1:
            raise Fault(call, "unknown-option", "Field takes only its default without a name.", "Name the others.")
        options |= dict(zip(["default"], call.args, strict=False)) | keywords(call, known, scope.report)
        place = PLACES.get(last_name(call.func), place)
    if isinstance(given := options.get("default"), ast.Constant) and given.value is Ellipsis:
        del options["default"]
    kind = read_type(annotation, scope)
    if kind.name == NOTHING:
        raise Fault(annotation, "unknown-type", "None alone holds nothing.", "Write T | None.")
    return _Said(kind, options, place)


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


def _value(name: str, kind: Type, options: Options, table: Entity | None) -> dict[str, Any]:
    """`table` is the one that the value is a key to."""
    bare = kind.bare
    found: dict[str, Any] = {"name": name, "type": str(bare.unlimited), "default": _default(options)}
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
    limits = dict(bare.limits) | read_limits(name, type_of(found["type"]), options)
    return found | {BOUNDS.get(option, option): limit for option, limit in limits.items()}


def read_input(
    argument: ast.arg, default: ast.expr | None, scope: Scope, keys: dict[str, Entity], *, is_exact: bool
) -> Parameter:
    """`keys` has the tables by the input that names them, such as team_id."""
    if not argument.annotation:
        fix = f"Give it one, as in {argument.arg}: str."
        if argument.arg in ("self", "cls"):
            fix = "Remove it, since this function is in no class."
        raise Fault(argument, "unknown-type", f"The input {argument.arg} has no type.", fix)
    kind, options, place = said = _read(argument.annotation, default, (*_OF_ANY_VALUE, "names", "style"), scope)
    value = _value(argument.arg, kind, options, scope.table(kind.bare.name)) | {"place": place}
    if place == "header" and "_" in value["name"]:
        value.setdefault("alias", dashed(value["name"]))
    if "style" in options:
        value["style"] = one_of(options["style"], get_args(Style)[1:], "style")
    if "names" in options:
        value |= named_by(options["names"], value["type"], scope)
    elif (table := keys.get(argument.arg)) and "references" not in value and not is_exact:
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
    return Parameter.model_validate(value | said.presence(value["default"], is_exact=is_exact))


def named_by(node: ast.expr, kind: str, scope: Scope) -> dict[str, str]:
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
    is_exact = scope.is_fixed and entity.kind == "value"
    known = (*_OF_ANY_VALUE, *(_OF_A_COLUMN if is_stored else _ONE_WAY if is_exact else ()))
    kind, options, place = said = _read(node.annotation, node.value, known, scope)
    if place != "argument":
        raise Fault(node, "not-in-notation", f"Only a route's input is sent in a {place}.", "Write Field(…).")
    value = _value(name, kind, options, scope.table(kind.bare.name) if is_stored else None)
    presence = said.presence(value["default"], is_exact=is_exact)
    if is_exact:
        ways = [
            each.removesuffix("_only") for each in _ONE_WAY if each in options and of_type(options[each], bool, each)
        ]
        return Column.model_validate(value | presence | {"only": next(iter(ways), "")})
    table = keys.get(name)
    if name.endswith("_id") and "filled" in options and constant(options["filled"]) == "caller":
        table = scope.table("User")
    # A Channel's own channel_id is some other system's.
    if is_stored and table and table is not entity and value["type"] == table.columns[0].type:
        value.setdefault("references", table.id)
    flags = {each: of_type(options[each], bool, each) for each in _OF_A_COLUMN[:4] if each in options}
    column = Column(**value, required=not presence["nullable"], unique=flags.get("unique", False))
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
    return Parameter.model_validate(fields | {"required": column.is_needed, "nullable": not column.required} | changes)
