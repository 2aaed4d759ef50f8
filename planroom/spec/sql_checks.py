"""Reads a table's check. Its SQL is written anew from the tree, so nothing but one expression gets into a schema."""

import ast
from collections.abc import Callable

from planroom.spec.contract import Check, Ordering
from planroom.spec.scope import Fault

_LONGEST = 2000


def read_check(text: str, column_name: Callable[[str], str], node: ast.AST) -> tuple[Check, Ordering | None]:
    import sqlglot  # here, since it is slow to import and few specs have a check
    from sqlglot import exp

    fix = 'Write one SQL condition on this row, such as "ends_at > starts_at". Any other rule goes in the docstring.'
    try:
        tree = sqlglot.parse_one(text, into=exp.Condition, read="sqlite") if len(text) <= _LONGEST else None
    except (sqlglot.errors.SqlglotError, RecursionError):
        tree = None
    if not tree or ";" in text.rpartition("'")[2] or tree.find(exp.Query, exp.Placeholder, exp.Star, exp.Block):
        raise Fault(node, "bad-table", f'"{text[:60]}" is not one SQL condition.', fix)
    for column in list(tree.find_all(exp.Column)):
        if column.table:
            raise Fault(node, "bad-table", f"A check cannot look into {column.table}.", fix)
        column.set("this", exp.to_identifier(column_name(column.name), quoted=True))
    ordering = None
    if isinstance(tree, exp.LT | exp.LTE | exp.GT | exp.GTE):
        low, high = (tree.left, tree.right) if isinstance(tree, exp.LT | exp.LTE) else (tree.right, tree.left)
        if isinstance(low, exp.Column) and isinstance(high, exp.Column):
            ordering = Ordering(first=low.name, second=high.name, may_equal=isinstance(tree, exp.LTE | exp.GTE))
    return Check(text=text, sql=tree.sql(dialect="sqlite", comments=False)), ordering
