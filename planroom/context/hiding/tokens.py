"""Splits source into strings, comments and the rest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import tree_sitter_typescript
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Number, Other, String, Text
from tree_sitter import Language, Parser

from planroom.context.hiding.prose import QUOTED

Kind = Literal["code", "string", "docstring", "prose", "number"]
TokenType = Any  # Pygments' stubs refuse `kind in String`

# Pygments takes the apostrophe in <p>Don't</p> for a string's start, and then the next string for code.
_GRAMMARS = {"tsx": tree_sitter_typescript.language_tsx, "typescript": tree_sitter_typescript.language_typescript}
_NODE_KINDS: dict[str, Kind] = {
    "string": "string",
    "template_string": "string",
    "regex": "string",
    "comment": "prose",
    "jsx_text": "prose",
    "number": "number",
}
_CODE_PIECE = re.compile(r"\w+|\n|=>|\S")


@dataclass
class Token:
    kind: Kind
    start: int
    end: int


def lexed(text: str, lexer: str) -> Iterator[tuple[int, TokenType, str]]:
    """Pygments' tokens, each with its place. Its own places restart inside an embedded language."""
    place = 0
    for _, kind, value in get_lexer_by_name(lexer).get_tokens_unprocessed(text + "\n"):
        if not text.startswith(value[: len(text) - place], place):
            break
        if value:
            yield place, kind, value
        place = min(place + len(value), len(text))
    if place < len(text):  # the lexer lost its way
        yield place, String.Other, text[place:]


@cache
def _kind(kind: TokenType, is_blank: bool, lexer: str) -> Kind:
    if kind in String.Doc:
        return "docstring" if lexer == "python" else "prose"
    if kind in String.Symbol or kind in String.Atom or (kind in String.Name and lexer != "postgresql"):
        return "code"
    if kind in String or kind in Comment.PreprocFile:
        return "string"
    if kind in Comment.Preproc and lexer != "html":
        return "code"
    if kind in Comment or kind in Other or (lexer == "html" and kind is Text and not is_blank):
        return "prose"
    return "number" if kind in Number else "code"


def _by_pygments(text: str, lexer: str) -> list[Token]:
    """A string is one token, with the code that is interpolated in it."""
    tokens: list[Token] = []
    depth, after_dollar = 0, False
    for start, pygments_kind, value in lexed(text, lexer):
        kind = "string" if depth or after_dollar else _kind(pygments_kind, value.isspace(), lexer)
        is_interpolation = kind == "string" and pygments_kind in String.Interpol
        after_dollar = is_interpolation and value == "$"
        if is_interpolation:
            depth = max(0, depth + value.count("{") + value.count("(") - value.count("}") - value.count(")"))
        if tokens and tokens[-1].kind == kind:
            tokens[-1].end = start + len(value)
        else:
            tokens.append(Token(kind, start, start + len(value)))
    return tokens


@cache
def _grammar(name: str) -> Language:
    return Language(_GRAMMARS[name]())


def _by_tree_sitter(text: str, grammar: str) -> list[Token]:
    source = re.sub("[^\0-\x7f]", "x", text).encode()  # so that a byte's place is a character's
    tokens, place = [], 0
    waiting = [Parser(_grammar(grammar)).parse(source).root_node]
    while waiting:
        node = waiting.pop()
        if node.is_named and (kind := _NODE_KINDS.get(node.type)):
            tokens += [Token("code", place, node.start_byte), Token(kind, node.start_byte, node.end_byte)]
            place = node.end_byte
        else:
            waiting += reversed(node.children)
    return [*tokens, Token("code", place, len(text))]


def _pieces(text: str, code: Token) -> Iterator[Token]:
    """A lexer may leave a string in its code: in a #define, in an attribute, or after a syntax error."""
    place = code.start
    for quoted in (*QUOTED.finditer(text, code.start, code.end), None):
        for piece in _CODE_PIECE.finditer(text, place, quoted.start() if quoted else code.end):
            yield Token("number" if piece[0].isdigit() else "code", *piece.span())
        if quoted:
            yield Token("string", *quoted.span())
            place = quoted.end()


def tokens_of(text: str, lexer: str) -> list[Token]:
    """Code comes as single words, signs and line breaks."""
    tokens: list[Token] = []
    for token in _by_tree_sitter(text, lexer) if lexer in _GRAMMARS else _by_pygments(text, lexer):
        tokens += _pieces(text, token) if token.kind == "code" else [token]
    return tokens
