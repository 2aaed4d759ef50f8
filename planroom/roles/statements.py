"""Reads an operation's table and effect from the SQL statement that a model sketched for it.

A small model cannot name an effect, but it writes the right kind of statement. The statement itself is not kept:
only the plain ones are usually right, and those follow from the effect.
"""

import logging
from dataclasses import dataclass, field
from typing import Literal

import sqlglot
from pydantic import JsonValue
from sqlglot import exp

from planroom.plan.contract import Effect
from planroom.plan.conventions import usual_names
from planroom.plan.names import identifier, record_name, table_name

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns of all that it passes over
CLOCK = "now()"  # stands among the columns of a comparison
_COMPARISONS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.EQ)


@dataclass
class Statement:
    effect: Effect = "custom"
    table: str = ""
    changes_data: bool = False
    inserts: bool = False
    returns_made: bool = False  # an insert with RETURNING
    given: list[str] = field(default_factory=list)  # the columns whose values the caller gives
    columns: list[str] = field(default_factory=list)  # those that it writes or matches; a query invents the rest
    inputs: int | None = None  # how many values a caller could give it, the date included
    matched: list[str] = field(default_factory=list)  # the columns that it sets to, or compares with, such a value
    sets: dict[str, JsonValue] = field(default_factory=dict)  # if an update of one record sets only constants
    computed: list[str] = field(default_factory=list)  # the names that a query gives to what it works out
    counts: bool = False
    only_column: str = ""  # if a query gives nothing else
    many: Literal["rows", "groups", ""] = ""  # what a query gives, unless that may be a single value
    selects_all: bool = False  # it selects * from one table
    whole_rows: bool = False  # and that with no grouping or limit
    figure: tuple[str, str, str] | None = None  # all that it gives is one function, of one column, by another
    compared: list[set[str]] = field(default_factory=list)  # the columns in each comparison of a query


def parse(sql: str) -> exp.Expression | None:
    for dialect in ("sqlite", "mysql", "postgres"):
        try:
            tree = sqlglot.parse_one(sql, read=dialect)
        except (sqlglot.errors.SqlglotError, RecursionError):
            continue
        if isinstance(tree, exp.Expression) and not isinstance(tree, exp.Command):
            return tree
    return None


def _name(node: exp.Expression) -> str:
    return identifier(node.name, "value")


def constant(node: object) -> JsonValue:
    if isinstance(node, exp.Paren):
        return constant(node.this)
    if isinstance(node, exp.Boolean):
        return bool(node.this)
    if isinstance(node, exp.Neg) and isinstance(number := constant(node.this), int | float):
        return -number
    if not isinstance(node, exp.Literal):
        return None
    if node.is_string:
        return str(node.this)
    return int(node.this) if node.is_int else float(node.this)


def _is_parameter(node: object) -> bool:
    return isinstance(node, exp.Placeholder | exp.Parameter)


def _reads_the_clock(tree: exp.Expr) -> bool:
    says_now = any(literal.name.lower() == "now" for literal in tree.find_all(exp.Literal))
    return says_now or tree.find(exp.CurrentDate, exp.CurrentTimestamp) is not None


def _matched_columns(tree: exp.Expression) -> list[str] | None:
    """The columns of a WHERE that is only `column = ?` terms; None for any other. The owner is taken for granted."""
    where = tree.args.get("where")
    if not where:
        return []
    terms = list(where.this.flatten()) if isinstance(where.this, exp.And) else [where.this]
    if not all(isinstance(t, exp.EQ) and isinstance(t.this, exp.Column) and _is_parameter(t.expression) for t in terms):
        return None
    return [_name(term.this) for term in terms if _name(term.this) not in usual_names().owner_columns]


def _read_insert(tree: exp.Insert, found: Statement) -> None:
    found.inserts = True
    found.columns = [_name(column) for column in tree.this.expressions]
    if isinstance(tree.expression, exp.Values):
        values = tree.expression.expressions[0].expressions
        # A model may write sample values where parameters belong.
        has_parameters = any(map(_is_parameter, values))
        pairs = zip(found.columns, values, strict=False)
        found.given = [name for name, value in pairs if _is_parameter(value) or not has_parameters]
        if returning := tree.args.get("returning"):  # what the caller gets back is the app's to make
            found.returns_made = True
            made = {_name(column) for column in returning.expressions}
            found.given = [name for name in found.given if name not in made] or found.given
        found.effect, found.matched = "create", found.given


def _figure(tree: exp.Select) -> tuple[str, str, str] | None:
    groups = tree.args["group"].expressions
    figures = [each.unalias() for each in tree.expressions if not isinstance(each.unalias(), exp.Column)]
    is_narrowed = _matched_columns(tree) != [] or any(tree.args.get(part) for part in ("joins", "having", "limit"))
    if (
        is_narrowed
        or len(groups) != 1
        or len(figures) != 1
        or not isinstance(figures[0], exp.Sum | exp.Avg | exp.Count)
    ):
        return None
    of = figures[0].this
    return (figures[0].key, _name(of), _name(groups[0])) if isinstance(of, exp.Column | exp.Star) else None


def _read_select(tree: exp.Select, found: Statement) -> None:
    found.computed = [identifier(each.alias, "value") for each in tree.expressions if each.find(exp.AggFunc)]
    found.compared = [
        set(map(_name, term.find_all(exp.Column))) | ({CLOCK} if _reads_the_clock(term) else set())
        for term in tree.find_all(*_COMPARISONS)
    ]
    matched = _matched_columns(tree)
    is_plain = not any(tree.args.get(part) for part in ("joins", "group", "distinct", "limit"))
    found.selects_all = not tree.args.get("joins") and all(isinstance(each, exp.Star) for each in tree.expressions)
    found.whole_rows = is_plain and found.selects_all
    found.counts = is_plain and bool(matched) and [type(each.unalias()) for each in tree.expressions] == [exp.Count]
    if is_plain and matched and [type(each) for each in tree.expressions] == [exp.Column]:
        found.only_column = _name(tree.expressions[0])
    if tree.args.get("group"):
        found.many, found.figure = "groups", _figure(tree)
    elif not (found.computed or found.matched or tree.args.get("limit")):
        found.many = "rows"
    if matched is None or not found.whole_rows:
        return
    if matched in (["id"], [f"{record_name(found.table)}_id"]):
        found.effect = "read"
    else:
        found.effect, found.given = "list", matched


def _read_update(tree: exp.Update, found: Statement) -> None:
    sets_inputs = all(isinstance(each, exp.EQ) and _is_parameter(each.expression) for each in tree.expressions)
    if sets_inputs and _matched_columns(tree) in (["id"], [f"{record_name(found.table)}_id"]):
        found.effect, found.given = "update", [_name(each.this) for each in tree.expressions]
    values = {_name(each.this): constant(each.expression) for each in tree.expressions if isinstance(each, exp.EQ)}
    if found.matched and None not in values.values():
        found.sets = values


def named_statement(function: str, table: str) -> Statement | None:
    """The standard operation on this table that the name stands for, if it is such a name."""
    for effect, verbs in usual_names().verbs.items():
        if effect == "read" and function in (f"{verb}_{table}" for verb in verbs):
            return Statement("list", table)
        if function in (f"{verb}_{record_name(table)}" for verb in verbs):
            return Statement(effect, table, changes_data=effect != "read", inserts=effect == "create")
    return None


def read_statement(function: str, sql: str) -> Statement:
    for effect in ("register", "login", "logout", "notify"):
        if function in usual_names().functions[effect]:
            return Statement(effect)
    tree = parse(sql.rstrip("{}[], "))  # a model may go on with its JSON before it closes the string
    table = tree.find(exp.Table) if tree else None
    if not tree or not table:
        return Statement()
    if isinstance(tree, exp.Create):  # "create a deck" taken too literally
        return Statement("create", table_name(table.name), changes_data=True, inserts=True)
    found = Statement(table=table_name(table.name), changes_data=isinstance(tree, exp.Insert | exp.Update | exp.Delete))
    found.inputs = len(list(tree.find_all(exp.Placeholder, exp.Parameter))) + _reads_the_clock(tree)
    if len(list(tree.find_all(exp.Table))) == 1:
        compared = [term.this for term in tree.find_all(exp.EQ) if isinstance(term.this, exp.Column)]
        found.columns = list(dict.fromkeys(map(_name, compared)))
        found.matched = [
            _name(column) for column in compared if column.parent and _is_parameter(column.parent.expression)
        ]
    if isinstance(tree, exp.Insert):
        _read_insert(tree, found)
    elif isinstance(tree, exp.Select):
        _read_select(tree, found)
    elif isinstance(tree, exp.Delete) and _matched_columns(tree):
        found.effect = "delete"
    elif isinstance(tree, exp.Update):
        _read_update(tree, found)
    return _with_passwords_kept_safe(found)


def _with_passwords_kept_safe(found: Statement) -> Statement:
    names = usual_names()
    if found.table in names.account_tables and set(found.columns) & set(names.password_columns):
        if found.inserts or not found.changes_data:
            return Statement("register" if found.inserts else "login")
        found.effect = "custom"  # a password is never changed like any other field
    return found
