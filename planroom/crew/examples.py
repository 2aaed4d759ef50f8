"""Finds the examples in a request: calls with their results, such as `add(1, 2) == 3` or a doctest."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress

from planroom.crew.source import parse

_OPENING = re.compile(r"(?<![\w.])[A-Za-z_]\w*\(")
_GIVES = re.compile(
    r"[ \t]*#?[ \t]*(?:={1,2}>|==?|-+>|➞|→|(?:should |must )?(?:returns?|gives?|equals?|is|be)\b)[ \t]*"
)
_LITERAL_END = re.compile(r"""[\])}'"]|\b(?![.,]?\d)""")
_LONGEST = 500
_UNREADABLE = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)


def _call(text: str) -> tuple[str, str] | None:
    """The call with only literals that opens the text, and what follows it."""
    for end in (place + 1 for place, sign in enumerate(text) if sign == ")"):
        with suppress(*_UNREADABLE):
            statement = parse(text[:end]).body[0]
            if isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call):
                for argument in [*call.args, *(keyword.value for keyword in call.keywords)]:
                    ast.literal_eval(argument)
                return (ast.unparse(call), text[end:]) if isinstance(call.func, ast.Name) else None
    return None


def _literals(text: str) -> Iterator[tuple[str, str]]:
    for end in (found.end() for found in _LITERAL_END.finditer(text)):
        with suppress(*_UNREADABLE):
            yield repr(ast.literal_eval(text[:end])), text[end:]


def _result(text: str) -> str | None:
    """The literal that opens the text. Prose or the next example may follow it, but no more arithmetic."""
    with suppress(*_UNREADABLE):
        return repr(ast.literal_eval(text.strip().rstrip(".,;")))
    result, rest = next(_literals(text), (None, ""))
    return None if re.match(r"\s*[-+*/%]\s*[\d(]", rest) else result


def examples_in(request: str) -> list[tuple[str, str]]:
    found = {}
    lines = [line.strip() for line in request.replace("`", "").splitlines()]
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        for opening in _OPENING.finditer(line):
            call, rest = _call(line[opening.start() :][:_LONGEST]) or ("", "")
            if gives := _GIVES.match(rest):
                result = _result(rest[gives.end() :])
            else:
                result = _result(following[:_LONGEST]) if line.startswith(">>>") and not rest else None
            if call and result:
                found[call] = result
    return list(found.items())
