"""In source code, a string is hidden unless its place or its shape shows it to be harmless."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from planroom.context.hiding import words
from planroom.context.hiding.prose import QUOTED, in_prose, inside, random_words
from planroom.context.hiding.spans import Span, moved
from planroom.context.hiding.tokens import Token, tokens_of

_DELIMITED = re.compile(r"""(?:[A-Za-z@$]{0,3}#*)("{3}|'{3}|["'`])(.*)\1#*""", re.DOTALL)
_COMMON = re.compile(
    r"\W{0,3}|.|(?:\\[nrt])+|__\w+__|use \w+|[rwax][bt+]{0,2}|(?i:utf-?8|ascii|get|post|put|patch|delete|head|options)"
    r"|(?:application|text|image|multipart)/[a-z.+-]+|--[a-z-]+|(?:%[a-zA-Z]\W{0,2})+|(?:\w+:\"[\w,;:= -]*\" ?)+"
)
_URL = re.compile(r"[a-z][a-z0-9+]*://[\w.:{}$-]*(?:/[a-z_./{}$-]*(?:v\d[a-z_./{}$-]*)?)?")
_SQL = re.compile(
    r"(?is)\s*(?:select\s.*\bfrom|insert\s+into|update\s+\S+\s+set|delete\s+from"
    r"|(?:create|alter)\s+(?:table|index|unique|view))\s"
)
# Rows are hidden whole, since dialects quote differently, and COPY not at all.
_SQL_DATA = re.compile(
    r"(?ims)\bvalues\s*(\(.*?)(?:;[ \t]*$|\Z)|\bfrom stdin;\n(.*?)(?:^\\\.|\Z)|\bidentified\s+by\s+([^\s;]+)"
)
# What follows one of these words is the name of a module or a package.
_IMPORTS = set(
    "import from require require_relative require_once include include_once export part library gem pod package "
    "implementation api compileonly runtimeonly testimplementation classpath id plugin "
    "install_requires extras_require tests_require librarydependencies".split()
)
# The first string after one of these names a route, a setting, a column or a part of a page.
_TAKES_A_NAME = set(
    "get post put patch delete route path re_path url resources namespace mapping getmapping postmapping putmapping "
    "deletemapping requestmapping httpget httppost httpput httpdelete mapget mappost mapput mapdelete prefix "
    "getenv lookupenv env var getenvironmentvariable get_env getproperty fetch define getattr hasattr header "
    "column table __tablename__ db_table foreignkey relationship create_table blueprint add_argument add_parser "
    "on emit addeventlistener getelementbyid queryselector render redirect url_for literal".split()
)
_ATTRIBUTES = set("class classname id name type for rel href src action method lang role".split())
_SAYS_SOMETHING = re.compile(
    r"(?i)\w*(?:error|errorf|exception)|print\w*|log|debug|info|warn\w*|fatal\w*|panic|raise|abort|flash|alert|echo|puts"
    r"|help|message|msg|detail|description|it|test|describe|expect|_|new"
)
_CONTINUES = set("=+,(\\|&?:.")


@dataclass
class _Bracket:
    """What has been read inside one pair of brackets."""

    sign: str = ""
    owner: str = ""  # the word before it
    is_secret: bool = False  # it is a secret's value, or follows a secret's name among a call's arguments
    item: list[str] = field(default_factory=list)  # since the last comma or statement
    word: str = ""  # the item's last
    item_is_secret: bool = False
    strings: int = 0

    def add(self, piece: str) -> None:
        self.item.append(piece)
        if piece[0].isalpha() or piece[0] == "_":
            self.word = piece
            self.item_is_secret |= piece != "pass" and words.names_a_secret(piece)
        elif piece in ":=" and self.word == "pass":
            self.item_is_secret = True

    def end_item(self) -> None:
        self.item, self.word, self.item_is_secret = [], "", False


class _Place:
    """Where in the code we are, as far as brackets and commas tell in any language."""

    def __init__(self) -> None:
        self.open = [_Bracket()]
        self.previous = ""

    @property
    def here(self) -> _Bracket:
        return self.open[-1]

    @property
    def is_secret(self) -> bool:
        return self.here.is_secret or self.here.item_is_secret

    @property
    def word(self) -> str:
        """The name that a value here belongs to: the last one, or that of the call."""
        return (self.here.word or self.here.owner).lower()

    def pass_code(self, piece: str) -> None:
        if piece in ("(", "[", "{"):
            is_block = piece == "{" and self.previous not in ("=", ":", "(", ",", "]", "byte", "string")
            self.open.append(_Bracket(piece, "" if is_block else self.word, self.is_secret and not is_block))
        elif piece in (")", "]", "}"):
            if len(self.open) > 1:
                self.open.pop()
        elif piece in (",", ";") or (piece == "\n" and self.previous not in _CONTINUES and self.here.sign != "("):
            self.here.end_item()
        elif piece != "\n":
            self.here.add(piece)
        if piece != "\n":
            self.previous = piece

    def pass_string(self, text: str) -> None:
        if words.is_name(text) and words.names_a_secret(text):
            self.here.item_is_secret = True
            self.here.is_secret |= self.here.sign == "("
            if self.here.sign == "[" and len(self.open) > 1:
                self.open[-2].item_is_secret = True
        self.here.strings += 1
        self.here.item.append('"')
        self.previous = '"'


def _is_a_name_here(text: str, place: _Place, before: str, after: str) -> bool:
    """Whether its place makes it a name: a key, an import, a route or a setting's."""
    here = place.here
    is_first = not here.item and here.sign
    if is_first and after.startswith((":", "=>")) and not after.startswith("::"):
        return words.is_name(text) or words.is_route(text)
    if is_first and here.sign == "[" and after.startswith("]") and re.search(r"[\w\])]\[$", before):
        return words.is_name(text)
    if place.word in _TAKES_A_NAME and (not here.strings or here.word) and not here.item_is_secret:
        is_lookup = is_first and here.sign == "(" and words.is_name(text)
        return bool(is_lookup) or (not place.is_secret and words.is_path(text))
    if place.word in _IMPORTS - {"id", "api"} or (place.word in _IMPORTS and place.previous not in "=:"):
        return not place.is_secret and words.is_path(re.sub("[@,]", "", text))
    is_attribute = here.word.lower() in _ATTRIBUTES and before.endswith("=")
    return is_attribute and not place.is_secret and all(map(words.is_path, text.split()))


def _is_harmless(text: str, place: _Place) -> bool:
    if _SAYS_SOMETHING.fullmatch(place.word) and words.is_phrase(text) and place.previous != "=":
        return True
    if place.is_secret:
        return len(text) < 2
    if _COMMON.fullmatch(text) or _URL.fullmatch(text) or _SQL.match(text):
        return True
    if _SAYS_SOMETHING.fullmatch(place.word) and words.is_phrase(text):
        return True
    return words.is_route(text) or words.is_file_name(text) or words.is_message(text)


def _is_sql_name(literal: str, place: _Place) -> bool:
    return literal[0] in '"`' and place.previous.lower() not in ("=", "default", "by", "password", "like")


def _in_string(source: str, token: Token, place: _Place, lexer: str) -> Iterator[Span]:
    literal = source[token.start : token.end]
    delimited = _DELIMITED.fullmatch(literal.rstrip())
    text, start = (delimited[2], token.start + delimited.start(2)) if delimited else (literal, token.start)
    before, after = source[max(0, token.start - 2) : token.start], source[token.end : token.end + 40].lstrip(" ")
    is_docstring = token.kind == "docstring" and not place.here.sign and place.previous not in _CONTINUES - {":"}
    if _is_a_name_here(text, place, before, after) or (lexer == "postgresql" and _is_sql_name(literal, place)):
        yield from moved(random_words(text), start)
    elif is_docstring or (delimited and _is_harmless(text, place)):  # not a here-document or a pattern
        yield from moved(in_prose(text), start)
        if _SQL.match(text):
            yield from moved(map(inside, QUOTED.finditer(text)), start)
    else:
        yield start, start + len(text)
    place.pass_string(text)


def in_code(source: str, lexer: str) -> Iterator[Span]:
    place = _Place()
    for token in tokens_of(source, lexer):
        text = source[token.start : token.end]
        if token.kind == "prose":
            yield from moved(in_prose(text), token.start)
            if "\n" in text or lexer == "html":
                place.pass_code("\n")
        elif token.kind in ("string", "docstring"):
            yield from _in_string(source, token, place, lexer)
        elif text:
            is_in_a_list = place.here.sign in ("[", "{") and place.here.is_secret
            if token.kind == "number" and place.is_secret and (len(text) >= 4 or is_in_a_list):
                yield token.start, token.end
            place.pass_code(text)
    if lexer == "postgresql":
        yield from map(inside, _SQL_DATA.finditer(source))
