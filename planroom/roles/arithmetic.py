"""Computes a model's arithmetic, because a model that sets a sum up rightly still gets its value wrong."""

import ast
import operator
from collections.abc import Callable

_OPERATORS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_LONGEST, _LARGEST, _DECIMALS = 300, 1e15, 6


def _value(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return number
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand)
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(left), _value(right))
    raise ValueError("it may hold only numbers, brackets and + - * /")


def compute(expression: str) -> float:
    """Raises ValueError for anything but plain arithmetic. A whole result is an int."""
    try:
        value = round(_value(ast.parse(expression[:_LONGEST].strip(), mode="eval").body), _DECIMALS)
    except (SyntaxError, ArithmeticError):
        raise ValueError("it is not arithmetic that can be computed") from None
    if not abs(value) < _LARGEST:
        raise ValueError("its value is too large")
    return int(value) if value == int(value) else value
