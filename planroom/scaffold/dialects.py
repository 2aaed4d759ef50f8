"""A table's checks as SQL that means the same on SQLite and on PostgreSQL."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from planroom.spec.contract import Check, Entity

if TYPE_CHECKING:
    from sqlglot import exp

_BIND = re.compile(r"(?<![\w:]):\w|\\:")  # what SQLAlchemy would take for a parameter, even inside quotes
_ALIKE = set(
    """ABS AND CASE CAST COALESCE DATE IF LENGTH LOWER LTRIM NULLIF OR REPLACE RTRIM SUBSTRING TRIM UPPER MAX MIN
    JULIANDAY JSON_ARRAY_LENGTH""".split()
)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def text_literal(text: str) -> str:
    pieces = re.split("(:)", text) if _BIND.search(text) else [text]
    joined = " || ".join("'" + piece.replace("'", "''") + "'" for piece in pieces)
    return f"({joined})" if pieces[1:] else joined


def _name_of(node: "exp.Func") -> str:
    return (node.name if node.key == "anonymous" else node.sql_name()).upper()


def _compared_type(table: Entity, node: Any) -> str:
    """That of the column with which a literal is compared."""
    others = [each for each in node.parent.iter_expressions() if each.key == "column"] if node.parent else []
    column = table.column(others[0].name) if others else None
    return column.type if column else ""


def _literal(table: Entity, node: Any, dialect: str) -> str:
    kind, text = _compared_type(table, node), str(node.this)
    if not node.is_string:
        return str(text != "0").upper() if kind == "bool" and text in ("0", "1") else text
    if kind == "datetime":
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            moment = moment.astimezone(UTC) if moment.tzinfo else moment
            text = f"{moment:%Y-%m-%d %H:%M:%S.%f}" + "+00" * (dialect == "postgres")
    return text_literal(text)


def _for_postgresql(table: Entity, node: Any) -> Any:
    from sqlglot import exp

    if isinstance(node, exp.Like):  # SQLite's ignores case
        return exp.ILike(**node.args)
    if isinstance(node, exp.Column) and isinstance(node.parent, exp.Add | exp.Sub | exp.Mul):
        column = table.column(node.name)
        return exp.cast(node, "int") if column and column.type == "bool" else node
    if isinstance(node, exp.Is | exp.NullSafeEQ) and isinstance(node.parent, exp.Add):
        return exp.cast(node, "int")
    if isinstance(node, exp.Paren) and isinstance(node.parent, exp.Add) and node.this.find(exp.Predicate):
        return exp.cast(node, "int")
    if isinstance(node, exp.Func) and _name_of(node) == "JULIANDAY" and len(node.expressions) == 1:
        return exp.var(f"(EXTRACT(EPOCH FROM {node.expressions[0].sql('postgres')}) / 86400 + 2440587.5)")
    if isinstance(node, exp.Func) and _name_of(node) == "JSON_ARRAY_LENGTH":
        return exp.Anonymous(this="JSONB_ARRAY_LENGTH", expressions=node.expressions)
    return node


def _tree(check: Check) -> Any:
    import sqlglot  # here, since it is slow to import and few specs have a check

    return sqlglot.parse_one(check.sql, read="sqlite")


def both(table: Entity, check: Check) -> tuple[str, str]:
    """For SQLite, and for PostgreSQL."""
    from sqlglot import ErrorLevel, exp

    texts = []
    for dialect in ("sqlite", "postgres"):
        tree = exp.Paren(this=_tree(check))
        for literal in list(tree.find_all(exp.Literal)):
            literal.replace(exp.var(_literal(table, literal, dialect)))
        for node in reversed(list(tree.walk())) if dialect == "postgres" else ():
            twin = node.copy()
            twin.parent = node.parent
            if (changed := _for_postgresql(table, twin)) is not twin:
                node.replace(changed)
        texts.append(tree.this.sql(dialect, unsupported_level=ErrorLevel.IGNORE))
    return texts[0], texts[1]


def only_in_sqlite(check: Check) -> list[str]:
    """What it uses that PostgreSQL may lack, or may read otherwise."""
    from sqlglot import exp

    tree = _tree(check)
    names = {_name_of(each) for each in tree.find_all(exp.Func)} | {"GLOB" for _ in tree.find_all(exp.Glob)}
    return sorted(name for name in names - _ALIKE if not name.startswith("TS_OR_DS"))
