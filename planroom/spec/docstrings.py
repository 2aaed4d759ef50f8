"""Reads a docstring's labelled lines: refusals, assumptions and exit codes."""

import ast
import re
from dataclasses import dataclass, field

from planroom.spec.contract import ExitCode, Refusal
from planroom.spec.scope import Scope
from planroom.text import clean, one_line

_LABELLED = re.compile(r"(?:Exit (\d{1,3})|(\w+)): *(\S.*)")


@dataclass
class Docstring:
    prose: str = ""
    refusals: list[Refusal] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)
    exits: list[ExitCode] = field(default_factory=list)


def text_of(node: ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef | ast.Module) -> str:
    return tidy(ast.get_docstring(node) or "")


def tidy(text: str) -> str:
    """Line breaks stay, since a rule may be a list. Indentation and runs of blank lines do not."""
    lines = "\n".join(one_line(line) for line in clean(text).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", lines).strip()


def read(node: ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef, scope: Scope) -> Docstring:
    """A labelled line runs on to the next such line, or to a blank one."""
    prose: list[str] = []
    labelled: list[tuple[re.Match[str], list[str]]] = []
    current = prose
    for line in text_of(node).split("\n"):
        found = _LABELLED.fullmatch(line)
        if found and (found[1] or found[2] == "Assumed" or scope.refusal(found[2])):
            current = [found[3]]
            labelled.append((found, current))
        else:
            current = current if line else prose
            current.append(line)
    docstring = Docstring(tidy("\n".join(prose)))
    for found, lines in labelled:
        text = " ".join(lines)
        if found[1]:
            docstring.exits.append(ExitCode(code=int(found[1]), when=text))
        elif found[2] == "Assumed":
            docstring.assumed.append(text)
        else:
            docstring.refusals.append(Refusal(code=scope.refusals[found[2]].code, when=text))
    return docstring
