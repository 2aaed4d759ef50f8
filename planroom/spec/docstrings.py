"""Reads a docstring's labelled lines: refusals, assumptions, exit codes and listed answers."""

import ast
import re
from dataclasses import dataclass, field

from planroom.spec.annotations import read_type
from planroom.spec.api import MEDIA_TYPE, Listed
from planroom.spec.contract import ExitCode, Refusal
from planroom.spec.scope import Scope
from planroom.text import clean, one_line

_LABELLED = re.compile(
    r"(?:[-*] )?(?:Raises:? )?(?:Exit (\d{1,3})|(Not Found|\w+))(?: \((\d{3})\))?:(?: |$|(?=[^\W\d]))(.*)"
)
_SENTENCE_END = re.compile(r"(?<=[.!?]) (?=(?:Exit \d{1,3}|\w+): )")
_LISTED = re.compile(rf"([1-5](?:\d\d|XX)|default)(?: \((.+?)(?: as ({MEDIA_TYPE.pattern}))?\))?:(?: |$)(.*)")
_HEADINGS = ("Raises:", "Refusals:", "Errors:")
MOVE_IT_IN = 'Move this line into the docstring, between its """ marks.'
Label = str | int | re.Match[str]
Documented = ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


@dataclass
class Docstring:
    prose: str = ""
    refusals: list[Refusal] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)
    exits: list[ExitCode] = field(default_factory=list)
    listed: list[Listed] = field(default_factory=list)


def text_of(node: Documented | ast.Module) -> str:
    """Every text that stands alone in its body is part of it."""
    texts = []
    for statement in node.body:
        match statement:
            case ast.Expr(value=ast.Constant(value=str(text))):
                texts.append(text)
    return tidy("\n\n".join(texts))


def tidy(text: str) -> str:
    """Line breaks stay, since a rule may be a list. Indentation and runs of blank lines do not."""
    lines = "\n".join(one_line(line) for line in clean(text).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", lines).strip()


def _label(line: str, scope: Scope) -> tuple[Label, str] | None:
    """The exit code, the status, "Assumed" or the refusal's name that a line begins with, and the rest of the line."""
    if scope.api and (listed := _LISTED.fullmatch(line)):
        return listed, listed[4]
    found = _LABELLED.fullmatch(line)
    if not found:
        return None
    if found[1]:
        return int(found[1]), found[4]
    name = found[2].replace(" ", "")
    kind = scope.refusal(name)
    if name != "Assumed" and not kind:
        return None
    says_another_status = found[3] and not (kind and kind.status == int(found[3]))
    return name, f"({found[3]}) {found[4]}" if says_another_status else found[4]


def _lines(text: str, scope: Scope) -> list[str]:
    """A label also begins a line where it follows a sentence."""
    lines = []
    for line in text.split("\n"):
        first, *others = _SENTENCE_END.split(line)
        lines.append(first)
        for other in others:
            if _label(other, scope):
                lines.append(other)
            else:
                lines[-1] += f" {other}"
    return lines


def read(node: Documented, scope: Scope) -> Docstring:
    return read_text(text_of(node), node, scope)


def _listed(found: re.Match[str], when: str, node: ast.AST, scope: Scope) -> Listed:
    quoted = ast.copy_location(ast.Constant(found[2]), node)
    body = str(read_type(quoted, scope)) if found[2] else ""
    return Listed(status=found[1], body=body, media_type=(found[3] or "").lower(), when=when)


def read_text(text: str, node: ast.AST, scope: Scope) -> Docstring:
    """A labelled line runs on to a blank line, or to one with any label, such as `Returns:`."""
    prose: list[str] = []
    labelled: list[tuple[Label, list[str]]] = []
    current = prose
    for line in _lines(tidy(text), scope):
        if found := _label(line, scope):
            while prose and prose[-1] in _HEADINGS:
                prose.pop()
            current = [found[1]]
            labelled.append((found[0], current))
            continue
        if not line or (line[0].isupper() and _LABELLED.fullmatch(line)):
            current = prose
        current.append(line)
    docstring = Docstring(tidy("\n".join(prose)))
    for label, lines in labelled:
        text = " ".join(lines)
        if isinstance(label, re.Match):
            with scope.going_on():
                docstring.listed.append(_listed(label, text, node, scope))
        elif isinstance(label, int):
            docstring.exits.append(ExitCode(code=label, when=text))
        elif label == "Assumed":
            docstring.assumed.append(text.strip())
        else:
            docstring.refusals.append(Refusal(code=scope.refusals[label].code, when=text))
    return docstring
