"""Of a configuration or data file, only the keys and the names of dependencies are sent."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pygments.token import Comment, Error, Keyword, Name, Operator, Punctuation, String

from planroom.context.hiding import words
from planroom.context.hiding.spans import Span
from planroom.context.hiding.tokens import TokenType, lexed

_LISTS_DEPENDENCIES = re.compile(
    r"(?i)(?:\w*-)?dependencies|dependency-groups|(?:install_)?requires|depends_on|pip|image|artifactId|groupId"
    r"|Include|Sdk|TargetFramework"
)
_PACKAGE = re.compile(r"""["']?(@?[A-Za-z][\w./-]*(?:\[[\w,-]+\])?)(?=$|["'\s<>=~!;:@])(?!://)""")
_SETTING_IN_A_LIST = re.compile(r"""["']?[A-Z][A-Z0-9_]*=""")
_SWITCH = re.compile(r"true|false|null")
_LINE = re.compile(r"(?:.*\\\n)*.+")  # a backslash continues a value
_SECTION = re.compile(r"""\s*\[[\w .:"/*-]+\]\s*$""")
_KEY = re.compile(r"\s*(?:export +)?([A-Za-z_][\w.-]*)[ \t]*(?:=(?!=|$)|:(?=\s|$)|(?<=[A-Z_]{3})=$|(?<= )=$)")
_DIRECTIVE = re.compile(r"\s*([A-Za-z_][\w.-]*)(?:[ \t]*[=:]|[ \t]+(?=\S))|\s*\}\s*$")
_REQUIREMENT = re.compile(
    r"\s*(?:(?:require|module) )?[A-Za-z][\w./-]*(?:\[[\w,-]+\])?(?=$|[\s<>=~!;])(?:[ ,]*(?:[<>=~!]+ ?|v)?\d[\w.*-]*)*"
)


@dataclass
class _Piece:
    kind: TokenType
    start: int
    text: str


def _pieces(text: str, lexer: str) -> list[_Piece]:
    """Tokens, with each quoted string whole."""
    pieces: list[_Piece] = []
    for start, kind, value in lexed(text, lexer):
        if kind in String and pieces and pieces[-1].kind in String:
            pieces[-1].text = text[pieces[-1].start : start + len(value)]
        else:
            pieces.append(_Piece(kind, start, value))
    return [piece for piece in pieces if piece.text.strip()]


def _is_key(piece: _Piece, following: str, lexer: str) -> bool:
    name = piece.text.strip().strip("</>=" if lexer == "xml" else "\"'")
    if not (words.is_name(name) or words.is_route(name) or re.fullmatch(r"\d{3}|\.?", name)):
        return False
    if lexer == "xml":
        return piece.kind in Name.Tag or piece.kind in Name.Attribute
    if lexer == "terraform":
        return piece.kind not in String and piece.kind not in Comment and piece.kind not in Error
    if lexer == "toml":
        return piece.kind in Keyword or following in ("=", ".")
    return following == ":"


def _kept_of_value(value: str, keys: list[str]) -> int:
    """How many of its first characters may be sent."""
    if any(map(words.names_a_secret, keys[-1:])):
        return 0
    if any(map(_LISTS_DEPENDENCIES.fullmatch, keys)) and (package := _PACKAGE.match(value)):
        return package.end() + (value[package.end() :] in ('"', "'"))
    found = _SWITCH.fullmatch(value) or _SETTING_IN_A_LIST.match(value)
    return found.end() if found else 0


def in_config(text: str, lexer: str) -> Iterator[Span]:
    pieces = _pieces(text, lexer)
    section = key = ""
    for piece, following in zip(pieces, [*(piece.text for piece in pieces[1:]), ""], strict=False):
        if piece.kind in Punctuation or piece.kind in Operator or re.fullmatch(r"[\[\].]{1,2}", piece.text):
            continue
        if _is_key(piece, following, lexer):
            key = piece.text.strip().strip("\"'<>=") or key
            if lexer == "toml" and piece.kind in Keyword and piece.kind not in Keyword.Constant:
                section = key
            continue
        kept = 0 if piece.kind in Comment else _kept_of_value(piece.text, [section, key])
        start, end = piece.start + kept, piece.start + len(piece.text)
        if piece.text[0] in "\"'" and piece.text[0] == piece.text[-1] and len(piece.text) > 1:
            start, end = max(start, piece.start + 1), end - 1
        yield start, end


def in_lines(text: str, *, has_directives: bool = False) -> Iterator[Span]:
    """For `key = value` lines, and for any format that we do not know. A directive needs no sign after it."""
    key, indent = "", 0
    for line in _LINE.finditer(text):
        depth = len(line[0]) - len(line[0].lstrip())
        found = (_DIRECTIVE if has_directives else _KEY).match(line[0])
        if depth > indent and _LISTS_DEPENDENCIES.fullmatch(key):
            found = _REQUIREMENT.match(line[0])
        elif depth > indent and words.names_a_secret(key):  # the value goes on
            found = None
        elif found:
            key, indent = found[1] or "", depth
        found = found or _SECTION.match(line[0])
        yield line.start() + (found.end() if found else 0), line.end()


def in_requirements(text: str) -> Iterator[Span]:
    for line in re.finditer(".+", text):
        found = _REQUIREMENT.match(line[0])
        yield line.start() + (found.end() if found else 0), line.end()
