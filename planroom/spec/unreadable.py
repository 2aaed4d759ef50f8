"""Says what is wrong with a piece that is no declaration, and how to mend it."""

import ast
import keyword
import re

from planroom.spec.docstrings import MOVE_IT_IN
from planroom.spec.scope import Fault
from planroom.spec.source import Piece
from planroom.text import shorten

_WHAT_A_SPEC_HOLDS = (
    "A spec holds only classes, functions with no body, tests, accounts, standard, events, api and rule."
)
_TYPED_NAME = re.compile(r"(?:^ +|[(,] *)(\w+) *: *\w")
_LABELLED = re.compile(r" *(?:Exit \d+|[A-Z]\w+): ")
_FIXES = {
    "unterminated triple": 'End the docstring with """.',
    "unterminated string": "End the text with the quote that it begins with. A remark needs a # before it.",
    "never closed": "Add the closing bracket.",
    "expected an indented block": "Give it an indented docstring, or `...`.",
    "indent": "Indent a body by four spaces, and a declaration not at all.",
    "expected ':'": "End the line with a colon, as in def total(order_id: int) -> int:",
    "default argument": "Put the inputs that have a default last.",
    "without a default": "Put the inputs that have a default last.",
    "positional argument follows": "Put the arguments that have no name first.",
}


def syntax_fault(piece: Piece, problem: SyntaxError) -> Fault:
    line, cause = problem.text or "", re.sub(r" \(detected at line \d+\)| on line \d+", "", problem.msg)
    if line.lstrip().startswith("```"):
        return Fault(piece.line, "syntax", "A Markdown fence is not valid Python.", "Delete this line.")
    message = f"`{shorten(line, 60)}` is not valid Python: {shorten(cause, 100).rstrip('.?')}."
    return Fault(piece.line, "syntax", message, _syntax_fix(line, cause))


def _syntax_fix(line: str, cause: str) -> str:
    if _LABELLED.match(line) and "triple" not in cause:
        return MOVE_IT_IN
    for name in _TYPED_NAME.findall(line):
        if keyword.iskeyword(name):
            return f'Python keeps the word {name}, so write {name}_: TYPE = Field(alias="{name}").'
    usual = "Write it as Python. A rule goes inside a docstring, and a remark after a #."
    return next((fix for sign, fix in _FIXES.items() if sign in cause), usual)


def code_fault(piece: Piece) -> Fault:
    fix = f"Delete it. {_WHAT_A_SPEC_HOLDS}"
    match piece.node:
        case ast.Expr(value=ast.Constant(value=str())):
            fix = "Move the text into the docstring of the declaration that it is about, or make it a # comment."
        case ast.Expr(value=ast.Call(func=ast.Name(id="unique" | "check"))):
            fix = "Indent it, so that it stands in the body of its table."
        case ast.AnnAssign() | ast.Assign():
            fix = "Delete it, and write its value where it is used. A setting is a field of a class Config(Settings)."
    return Fault(piece.line, "not-in-notation", f"`{piece.name}` is no declaration, and a spec is never run.", fix)
