"""Comments, messages and documents are sent, except for what is written in them as a value."""

import re
from collections.abc import Iterator

from planroom.context.hiding.spans import Span, moved
from planroom.context.hiding.words import is_file_name, is_message, is_route, looks_random, names_a_secret

QUOTED = re.compile(r"""(?<!\w)[bfru]?(?:"((?:[^"\\\n]|\\.){0,2000})"|'((?:[^'\\\n]|\\.){0,2000})'(?!\w))""")
_LINE = re.compile(r".{1,4000}")
_CODE_BEGINS = re.compile(r"""\w[(\[]|=|["']\s?:|\{|(?i:\bvalues\s*\()|^\s*(?=["']\S*["'][,);]*$)""")
_NAME = re.compile(r"\w[\w.-]*")
# What may stand between a name and its value: "password (staging)**: ", "API_KEY: str = ", "password for bob is ".
_SIGN = re.compile(
    r"""(?:\ (?:for|of)(?:\ [\w.@-]+){1,3}?|\ ?\([^()]{1,40}\))?[*_`"'\]]{0,3}"""
    r"""(?:(?::\ ?[\w\[\]]{1,20}\ (?==))?[ \t]*(?P<sign>:=|=>|=+|[:：|→>]|\ [-–—]\ )"""
    r"""|\ (?P<verb>is(?:\ set\ to|\ now)?|was|to)\b:?)?"""
    r"""(?:\*\*)?[ \t]*"""
)
_VALUE = re.compile(r"""(?:(?:Bearer|Basic|Token) +)?(?:`([^`]*)`|"([^"]*)"|'([^']*)'|(\S+))""")
_SENTENCE_STARTS = set(
    "a an the this that these those each every any all no not never only at in on of for from by with to too if when "
    "must should may can is are it its their your our users user's one same wrong invalid incorrect valid missing "
    "required optional empty blank weak strong sent kept set reset shown hidden good unique unknown "
    "str string text int integer bytes bool boolean varchar none null nil true false "
    "jwt oauth oauth2 bcrypt scrypt argon2 argon2id pbkdf2 sha256 sha-256 md5 base64 hs256 rs256 2fa".split()
)
_REFERENCE = re.compile(r"\$\{?[A-Z_]+\}?|\$?\{+[\w. ]*\}+|<[\w -]+>|%s|\?|:\w+|\$\d|[\W_]{0,3}")
_ALWAYS_A_VALUE = re.compile(
    r"""\b[A-Z][A-Z0-9_]+=(?![$="'])([^\s`]+)"""
    r"""|(?i:\bidentified\ (?:with\ \w+\ )?by)\ +("[^"]*"|'[^']*'|(?=\S*[\d;])\S+)"""
    r"""|\b(?:Bearer|Basic)\ +((?=\S*(?:[\d=]|[a-z][A-Z]))[\w.~+/=-]{6,})"""
    r"""|\b(?:mysql\w*|mariadb|sshpass|mongo\w*|redis-cli|sqlcmd|login)\b.{0,200}?\ -[pPa]\ ?(\S+)"""
    r"""|\ (?:-u|--user)[ =](\S+:\S+)"""
    r"""|(?i:\b(?:log|sign)[ -]?in\b|\baccount\b|\buser(?:name)?\b).{0,60}?\S\ /\ (\S+)"""
    r"""|(?i:\b(?:log|sign)[ -]?in)\W{0,2}(?::|\ as|\ with)\W{1,4}[\w.@-]+[/:]([^\s/]\S*)"""
)
_PRIVATE_KEY = re.compile(r"BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,10}-+((?:(?!-----).){40,20000})-----", re.DOTALL)
_ADDRESS = re.compile(r"://[^\s\"'`]+")
_USER_INFO = re.compile(r"://((?:[^/@]*:(?!\d+/).*|[^/]*))@")
_QUERY_VALUE = re.compile(r"[?&;#][\w.-]+=(?![{$<%])([^&;)>]+)")
_BARE_LOGIN = re.compile(r"(?<![\w./-])(?!mailto:)[\w.-]{1,64}:(?!//)([^\s@\"'`]{1,128})@(?=\w)")
_LONG_WORD = re.compile(r"[A-Za-z0-9+/_-]{16,}={0,2}")


def inside(found: re.Match[str]) -> Span:
    """The span of the alternative that matched."""
    return found.span(found.lastindex or 0)


def in_any_text(text: str) -> Iterator[Span]:
    """What is hidden wherever it stands: private keys, and the logins and queries of addresses."""
    for found in (*_PRIVATE_KEY.finditer(text), *_BARE_LOGIN.finditer(text)):
        yield found.span(1)
    for address in _ADDRESS.finditer(text):
        login = _USER_INFO.match(address[0][:2000])
        for part in filter(None, (login, *_QUERY_VALUE.finditer(address[0]))):
            yield from moved([part.span(1)], address.start())


def random_words(text: str) -> Iterator[Span]:
    return (found.span() for found in _LONG_WORD.finditer(text) if looks_random(found[0]))


def _is_stated_as_a_value(word: str, rest: str, after_is: bool) -> bool:
    """With no sign before it: "password hunter2" or "the password is hunter.", but not "the password is hashed"."""
    bare = word.strip(".,;:!?()[]*")
    if (re.search(r"[^\W\d_]", bare) and re.search(r"[\d!@#$%^&*+]", bare)) or (bare.isdigit() and len(bare) >= 4):
        return True
    ends_clause = word[-1] in ".,;)!" or not rest.strip() or rest.startswith((" for ", " on ", " and ", " ("))
    return after_is and ends_clause and not bare.endswith(("ed", "ing"))


def _value_after(name: re.Match[str], line: str) -> Span | None:
    sign = _SIGN.match(line, name.end())
    value = _VALUE.match(line, sign.end()) if sign and sign.end() > name.end() else None
    if not sign or not value:
        return None
    start, end = inside(value)
    word, rest = line[start:end], line[value.end() :]
    if sign["sign"] and re.search("(?i)phrase|mnemonic", name[0]):
        return start, len(line)
    if _REFERENCE.fullmatch(word.rstrip(".,;)")) or (value[4] and word.lower().strip(".,;:()*") in _SENTENCE_STARTS):
        return None
    if not value[4] or (not sign["sign"] and line[: name.start()].endswith("--")):
        return start, end
    if not sign["sign"]:
        after_is = sign["verb"] not in (None, "to") or (name[0].isupper() and "_" in name[0])
        return (start, end) if _is_stated_as_a_value(word, rest, after_is) else None
    tail = re.split(r"\||</", rest)[0]
    may_have_spaces = len(tail.split()) < 4 and sign[0] != "="
    return (start, end + len(tail)) if may_have_spaces else (start, end)


def _in_line(line: str) -> Iterator[Span]:
    for name in _NAME.finditer(line):
        if names_a_secret(name[0]) and (value := _value_after(name, line)):
            yield value
    for found in _ALWAYS_A_VALUE.finditer(line):
        yield inside(found)
    if code := _CODE_BEGINS.search(line):  # commented out, or quoted in a document
        for found in QUOTED.finditer(line):
            text = found[found.lastindex or 0]
            is_key = line[found.end() :].startswith(":") and line[: found.start()].rstrip()[-1:] in "{,"
            if found.start() >= code.end() and not (is_key or is_route(text) or is_file_name(text) or is_message(text)):
                yield inside(found)


def in_prose(text: str) -> Iterator[Span]:
    yield from random_words(text)
    for line in _LINE.finditer(text):
        yield from moved(_in_line(line[0]), line.start())
