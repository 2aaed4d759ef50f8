"""In source code, a string is hidden unless its place or its shape shows it to be harmless."""

import re
from collections.abc import Iterator

from planroom.context.hiding import words
from planroom.context.hiding.place import Place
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
# The strings that belong to one of these words are modules or packages.
_IMPORTS = set(
    "import require require_relative require_once include include_once gem pod implementation compileonly runtimeonly "
    "testimplementation classpath install_requires tests_require librarydependencies".split()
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
_ERROR = re.compile(r"\w*(?:error|errorf|exception)|invalid\w*")
_SAYS_SOMETHING = re.compile(
    r"print\w*|log|debug|info|warn\w*|fatal\w*|panic|raise|abort|flash|alert|echo|puts"
    r"|help|message|msg|detail|description|it|test|describe|expect|_"
)


def _is_key(text: str, place: Place, before: str, after: str) -> bool:
    here = place.here
    if here.item or not here.sign or here.owner.endswith(("keys", "tokens")):
        return False
    if after.startswith((":", "=>")) and not after.startswith("::"):
        return words.is_name(text) or words.is_route(text)
    return after.startswith("]") and bool(re.fullmatch(r"[\w\])]\[", before)) and words.is_name(text)


def _is_a_name_here(text: str, place: Place, before: str) -> bool:
    """Whether its place makes it the name of a module, a route, a setting or a part of a page."""
    here = place.here
    if place.owner in _IMPORTS or place.previous in ("from", "export", "part"):
        return not here.item_is_secret and words.is_path(re.sub("[@,]", "", text))
    if place.owner in _TAKES_A_NAME and (here.item or here.is_first_item):
        is_lookup = not here.item and here.sign == "(" and words.is_name(text)
        return is_lookup or (not place.is_secret and words.is_path(text))
    is_attribute = place.label in _ATTRIBUTES and before.endswith("=")
    return is_attribute and not place.is_secret and all(map(words.is_path, text.split()))


def _is_harmless(text: str, place: Place) -> bool:
    if place.is_secret:
        return not text or (bool(_ERROR.fullmatch(place.owner)) and words.is_phrase(text))
    if _COMMON.fullmatch(text) or _URL.fullmatch(text) or _SQL.match(text):
        return True
    if (_ERROR.fullmatch(place.owner) or _SAYS_SOMETHING.fullmatch(place.owner)) and words.is_phrase(text):
        return True
    return words.is_route(text) or words.is_file_name(text) or words.is_message(text)


def _is_sql_name(literal: str, place: Place) -> bool:
    return literal[0] in '"`' and place.previous.lower() not in ("=", "default", "by", "password", "like")


def _in_string(source: str, token: Token, place: Place, lexer: str) -> Iterator[Span]:
    literal = source[token.start : token.end]
    delimited = _DELIMITED.fullmatch(literal.rstrip())
    text, start = (delimited[2], token.start + delimited.start(2)) if delimited else (literal, token.start)
    before, after = source[max(0, token.start - 2) : token.start], source[token.end : token.end + 40].lstrip(" ")
    is_docstring = token.kind == "docstring" and place.starts_statement
    is_name = _is_key(text, place, before, after) or _is_a_name_here(text, place, before)
    if is_name or (lexer == "postgresql" and _is_sql_name(literal, place)):
        yield from moved(random_words(text), start)
    elif is_docstring or (delimited and _is_harmless(text, place)):  # not a here-document or a pattern
        yield from moved(in_prose(text), start)
        if _SQL.match(text):
            yield from moved(map(inside, QUOTED.finditer(text)), start)
    else:
        yield start, start + len(text)
    place.pass_string(text)


def in_code(source: str, lexer: str) -> Iterator[Span]:
    place = Place()
    for token in tokens_of(source, lexer):
        text = source[token.start : token.end]
        if token.kind == "prose":
            yield from moved(in_prose(text), token.start)
            if "\n" in text or lexer == "html":
                place.pass_code("\n")
        elif token.kind in ("string", "docstring"):
            yield from _in_string(source, token, place, lexer)
        elif text:
            is_in_a_list = place.here.sign in ("[", "{") and place.here.is_secret and not place.here.is_first_item
            if token.kind == "number" and place.is_secret and (len(text) >= 4 or is_in_a_list):
                yield token.start, token.end
            place.pass_code(text)
    if lexer == "postgresql":
        yield from map(inside, _SQL_DATA.finditer(source))
