"""Mends three slips in a model's use of sqlite3. Each would raise, and told so, a small model makes it again."""

import ast
import re
from itertools import pairwise

_CONNECTION, _CURSOR = "db", "db_cursor"
_FETCHES = ("fetchone", "fetchall", "fetchmany")


def _method(node: ast.AST) -> str:
    return node.func.attr if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else ""


def _is_connection(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id == _CONNECTION


def _pass_named_values(call: ast.Call, parameters: list[str]) -> None:
    """`execute("... :code")` gets `{"code": code}`."""
    query = call.args[0] if len(call.args) == 1 and isinstance(call.args[0], ast.Constant) else None
    placeholders = re.findall(r":(\w+)", str(query.value)) if query else []
    if names := [name for name in parameters if name in placeholders]:
        call.args.append(
            ast.Dict([ast.Constant(name) for name in names], [ast.Name(name, ast.Load()) for name in names])
        )


def _fetch_from_the_cursor(block: list[ast.stmt]) -> None:
    """`db.fetchone()` reads from the `db.execute(...)` that stands before it."""
    for place, (before, statement) in enumerate(pairwise(block)):
        nodes = [node for node in ast.walk(statement) if isinstance(node, ast.Attribute)]
        fetches = [node for node in nodes if node.attr in _FETCHES and _is_connection(node.value)]
        if fetches and isinstance(before, ast.Expr) and _method(before.value) == "execute":
            block[place] = ast.Assign([ast.Name(_CURSOR, ast.Store())], before.value, lineno=0)
            for fetch in fetches:
                fetch.value = ast.Name(_CURSOR, ast.Load())


def _row_names(nodes: list[ast.AST]) -> set[str]:
    """The variables that only ever hold a row."""
    assigned = [(node.targets[0], node.value) for node in nodes if isinstance(node, ast.Assign)]
    looped = [(node.target, node.iter) for node in nodes if isinstance(node, ast.For | ast.comprehension)]
    results = {ast.unparse(target) for target, value in assigned if _method(value) in ("execute", "fetchall")}
    rows = [target for target, value in assigned if _method(value) == "fetchone"]
    rows += [t for t, over in looped if _method(over) in ("execute", "fetchall") or ast.unparse(over) in results]
    stored = [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    return {node.id for node in stored} - {node.id for node in stored if node not in rows}


class _Subscripts(ast.NodeTransformer):
    """`row.start` becomes `row["start"]`."""

    def __init__(self, rows: set[str]) -> None:
        self.rows = rows

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if isinstance(node.value, ast.Name) and node.value.id in self.rows and node.attr != "keys":
            return ast.Subscript(node.value, ast.Constant(node.attr), node.ctx)
        return self.generic_visit(node)


def mend(function: ast.FunctionDef, parameters: list[str]) -> None:
    if _CONNECTION not in parameters:
        return
    for node in list(ast.walk(function)):
        if isinstance(node, ast.Call) and _method(node) == "execute":
            _pass_named_values(node, parameters)
        for block in (getattr(node, "body", None), getattr(node, "orelse", None)):
            if isinstance(block, list):
                _fetch_from_the_cursor(block)
    _Subscripts(_row_names(list(ast.walk(function)))).visit(function)
