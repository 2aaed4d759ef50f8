"""Reads a model's SQL column definitions into typed columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from planroom.plan.contract import Column, Ordering
from planroom.plan.datatypes import has_type, is_allowed
from planroom.plan.names import identifier, table_name
from planroom.roles.statements import constant, parse

_NOW = (exp.CurrentTimestamp, exp.CurrentDate, exp.CurrentTime)


@dataclass
class Table:
    name: str
    columns: dict[str, Column] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)  # from a column to the table that it names
    orderings: list[Ordering] = field(default_factory=list)
    unique_together: list[list[str]] = field(default_factory=list)


def read_table(name: str, lines: Sequence[str]) -> Table:
    """Each line is a column or a constraint, as in CREATE TABLE. One that does not parse loses only itself."""
    sound = [line for line in (line.rstrip(" ,;") for line in lines) if _schema([line])]
    table = Table(name)
    if schema := _schema(sound):
        _read_schema(schema, table)
    return table


def _schema(lines: Sequence[str]) -> exp.Schema | None:
    tree = parse("CREATE TABLE t (\n" + "\n,".join(lines) + "\n)")
    return tree.this if isinstance(tree, exp.Create) and isinstance(tree.this, exp.Schema) else None


def _read_schema(schema: exp.Schema, table: Table) -> None:
    for definition in schema.find_all(exp.ColumnDef):
        _read_column(definition, table)
    for key in schema.find_all(exp.ForeignKey):
        if key.expressions and (target := key.find(exp.Table)):
            table.keys[_name(key.expressions[0])] = table_name(target.name)
    for unique in schema.find_all(exp.UniqueColumnConstraint, exp.PrimaryKey):
        _read_unique(unique, table)
    for check in schema.find_all(exp.CheckColumnConstraint):
        for term in check.this.flatten() if isinstance(check.this, exp.And) else [check.this]:
            _read_check(term, table)
    for column in table.columns.values():
        if column.default is not None and not is_allowed(column.default, column):
            column.default = None


def _read_unique(unique: exp.Expression, table: Table) -> None:
    listed = unique.this.expressions if isinstance(unique.this, exp.Schema) else unique.expressions
    names = [name for name in map(_name, listed) if name in table.columns]
    if len(names) == 1:
        table.columns[names[0]].unique = True
    elif names:
        table.unique_together.append(names)


def _name(node: exp.Expression) -> str:
    return identifier(node.name, "value")


def _type(kind: exp.DataType | None) -> str:
    if kind is None:
        return "str"
    if kind.is_type("boolean"):
        return "bool"
    if kind.is_type("date"):
        return "date"
    if kind.is_type("datetime", "timestamp", "timestamptz"):
        return "datetime"
    if kind.this in exp.DataType.INTEGER_TYPES or kind.is_type("serial", "bigserial"):
        return "int"
    return "float" if kind.this in exp.DataType.REAL_TYPES else "str"


def _read_column(definition: exp.ColumnDef, table: Table) -> None:
    column = Column(name=_name(definition), type=_type(definition.kind), required=False)
    if definition.kind and definition.kind.is_type("enum"):
        column.values = [each.name for each in definition.kind.expressions]
    for rule in (constraint.args.get("kind") for constraint in definition.constraints):
        if isinstance(rule, exp.NotNullColumnConstraint):
            column.required = not rule.args.get("allow_null")
        elif isinstance(rule, exp.UniqueColumnConstraint):
            column.unique = True
        elif isinstance(rule, exp.PrimaryKeyColumnConstraint):
            column.unique = column.required = True
            column.filled_by = "id" if column.type == "int" and not definition.find(exp.Reference) else "input"
        elif isinstance(rule, exp.Reference) and (target := rule.find(exp.Table)):
            table.keys.setdefault(column.name, table_name(target.name))  # any after the first is a stutter
        elif isinstance(rule, exp.DefaultColumnConstraint):
            _read_default(rule.this, column)
    table.columns[column.name] = column


def _read_default(node: exp.Expression, column: Column) -> None:
    value = constant(node)
    if isinstance(node, _NOW) or (value is None and node.find(exp.Func)):
        column.type = "date" if column.type == "date" or isinstance(node, exp.CurrentDate) else "datetime"
        column.filled_by, column.required = "now", True
    elif column.type == "bool" and value in (0, 1):
        column.default = bool(value)
    elif value is not None and has_type(value, column.type):
        column.default = value


def _read_check(term: exp.Expr, table: Table) -> None:
    """Keeps allowed values, bounds on numbers, and the order of two columns. The contract can state no other."""
    column = table.columns.get(_name(term.this)) if isinstance(term.this, exp.Column) else None
    if not column:
        return
    if isinstance(term, exp.In):
        _read_allowed(term, column)
    elif isinstance(term, exp.Between):
        column.minimum, column.maximum = _bound(column, term.args["low"]), _bound(column, term.args["high"])
    elif isinstance(term.expression, exp.Column):
        _read_ordering(term, column, table)
    elif isinstance(term, exp.GT):
        column.above = _bound(column, term.expression)
    elif isinstance(term, exp.GTE):
        column.minimum = _bound(column, term.expression)
    elif isinstance(term, exp.LTE):
        column.maximum = _bound(column, term.expression)


def _read_allowed(term: exp.In, column: Column) -> None:
    values = [constant(each) for each in term.expressions]
    if column.type == "str" and all(isinstance(value, str) for value in values):
        column.values = [str(value) for value in values]
    elif column.type == "int" and values in ([0, 1], [1, 0]):
        column.type, column.default = "bool", None if column.default is None else bool(column.default)
    elif bounds := [bound for each in term.expressions if (bound := _bound(column, each)) is not None]:
        column.minimum, column.maximum = min(bounds), max(bounds)


def _read_ordering(term: exp.Expr, column: Column, table: Table) -> None:
    other = table.columns.get(_name(term.expression))
    if not other or other is column or other.type != column.type:
        return
    may_equal = isinstance(term, exp.GTE | exp.LTE)
    if isinstance(term, exp.GT | exp.GTE):
        table.orderings.append(Ordering(first=other.name, second=column.name, may_equal=may_equal))
    elif isinstance(term, exp.LT | exp.LTE):
        table.orderings.append(Ordering(first=column.name, second=other.name, may_equal=may_equal))


def _bound(column: Column, node: object) -> float | None:
    value = constant(node)
    return value if column.type in ("int", "float") and isinstance(value, int | float) else None
