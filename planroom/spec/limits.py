"""Reads the options of Field(…) that limit a value."""

import ast
import re
import warnings
from contextlib import suppress
from typing import Any

from planroom.spec.literals import constant, of_type
from planroom.spec.scope import Fault
from planroom.spec.types import NUMBERS, TEXTS, Type, type_text

BOUNDS = {"gt": "above", "ge": "minimum", "lt": "below", "le": "maximum"}
_SIZED = (*TEXTS, "list", "dict", "upload", "bytes")
# The types that each applies to.
LIMITS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys((*BOUNDS, "multiple_of"), NUMBERS),
    "min_length": _SIZED,
    "max_length": _SIZED,
    "pattern": TEXTS,
    "unique_items": ("list",),
    "format": ("str", "int", "float"),
}
Options = dict[str, ast.expr]


def read_limits(name: str, kind: Type, options: Options) -> dict[str, Any]:
    """By option, in the usual order."""
    base = type(kind.values[0]).__name__ if kind.values else kind.name
    found: dict[str, Any] = dict(kind.limits)
    for option in (each for each in options if each in LIMITS):
        if base not in LIMITS[option]:
            message = f"{option} does not apply to {name}, which is of type {type_text(kind)}."
            raise Fault(options[option], "wrong-type", message, f"Remove {option}, or change the type.")
        found[option] = _limit(option, options[option])
    return {option: found[option] for option in LIMITS if option in found}


def _limit(option: str, node: ast.expr) -> Any:
    if option == "pattern":
        return _pattern(node)
    if LIMITS[option] != NUMBERS:
        return of_type(node, {"unique_items": bool, "format": str}.get(option, int), option)
    number = _number(node, option)
    if option == "multiple_of" and number <= 0:
        raise Fault(node, "wrong-type", "multiple_of must be above 0.", "Write one such as multiple_of=5.")
    return number


def _number(node: ast.expr, option: str) -> int | float:
    bound = constant(node)
    if isinstance(bound, str) and isinstance(node, ast.Call):  # Decimal("0.01")
        with suppress(ValueError):
            bound = constant(ast.Constant(float(bound), lineno=node.lineno))
    if not isinstance(bound, int | float) or isinstance(bound, bool):
        raise Fault(node, "wrong-type", f"{option} must be a number.", f"Write one without quotes, as in {option}=1.")
    return bound


def pattern_problem(pattern: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as problem:
        return str(problem)
    return ""


def _pattern(node: ast.expr) -> str:
    pattern: str = of_type(node, str, "pattern")
    if problem := pattern_problem(pattern):
        fix = 'Write a regular expression, such as "^[a-z]+$", or remove the pattern.'
        raise Fault(node, "wrong-type", f"The pattern is not valid: {problem}.", fix)
    return pattern
