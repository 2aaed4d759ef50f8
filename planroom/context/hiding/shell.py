"""In a script, a Makefile or a Dockerfile every bare word is a string, so only commands, names and paths are sent."""

import re
from collections.abc import Iterator

from pygments.token import Comment, String

from planroom.context.hiding import words
from planroom.context.hiding.prose import in_prose
from planroom.context.hiding.spans import Span, moved
from planroom.context.hiding.tokens import lexed

_WORD = re.compile(r"\\\n|\n|\w+\+?=\([^()]*\)|(?:[^\s\\]|\\.)+")
_SYNTAX = re.compile(r"[][{}()|&;<>!\\=:?+@-]{1,3}|\d?>&?\d?|-[A-Za-z]|--[a-z][a-z-]*|in|as|AS")
_VARIABLE = re.compile(r""""?\$(?:[A-Z_]+|[a-z_]+|[\d@*?]|\{\w+\}|\(\w+\))"?;?""")
_NAMED_VALUE = re.compile(r"(?:--?|\$)?[A-Za-z_][\w.-]*[?:+]?=")
_IMAGE = re.compile(r"[a-z][a-z0-9./_-]*(?::[\w.-]+)?")
_BEFORE_A_COMMAND = set("| || && ; if then else elif do while sudo exec time RUN CMD ENTRYPOINT".split())
_BEFORE_A_NAME = set("export local readonly set setx unset function for ENV ARG".split())
_SUBCOMMANDS = set(
    "install add run build test start serve up down exec compose push pull clone update migrate login deploy".split()
)


def _as_words(text: str) -> tuple[str, list[Span]]:
    """The text with each string made part of one word and with no comments, and where the comments were."""
    pieces, comments = [], []
    for start, kind, value in lexed(text, "bash"):
        if kind in Comment:
            comments.append((start, start + len(value)))
            pieces.append(re.sub(".", " ", value))
        else:
            pieces.append("x" * len(value) if kind in String else value)
    return "".join(pieces)[: len(text)], comments


def _is_harmless(word: str, earlier: list[str]) -> bool:
    """`earlier` holds the words of its command."""
    last = earlier[-1] if earlier else ""
    bare = re.sub(r"^@?\$\(\w+\)/", "./", word.strip("\"'[],;"))
    if _SYNTAX.fullmatch(word) or _VARIABLE.fullmatch(word):
        return True
    if not earlier or (len(earlier) == 1 and last in _BEFORE_A_NAME):
        return words.is_name(bare.removesuffix("()")) or words.is_route(bare)
    if any(map(words.names_a_secret, earlier[-2:])) or last in ("-p", "-P", "-a"):
        return False
    if word in _SUBCOMMANDS:
        return True
    if earlier[0] == "FROM" or last == "-m" or (not {"install", "add"}.isdisjoint(earlier[1:3]) and last[0] != "-"):
        return bool(_IMAGE.fullmatch(bare))
    if word[0] in "\"'" and words.is_message(bare):
        return True
    return word == "." or words.is_route(bare) or words.is_file_name(bare)


def in_shell(text: str) -> Iterator[Span]:
    plain, comments = _as_words(text)
    for start, end in comments:
        yield from moved(in_prose(text[start:end]), start)
    earlier: list[str] = []
    for found in _WORD.finditer(plain):
        start, end = found.span()
        word = text[start:end]
        if word == "\\\n":
            continue
        if word == "\n" or (word in _BEFORE_A_COMMAND and (not earlier or not word.isalpha())):
            earlier = []
            continue
        if named := _NAMED_VALUE.match(word):
            if not _VARIABLE.fullmatch(word[named.end() :]):
                yield start + named.end(), end
        elif _is_harmless(word, earlier):
            yield from moved(in_prose(word) if " " in word else (), start)
        else:
            yield start + (2 if re.match("-[A-Za-z]", word) and not words.names_a_secret(word) else 0), end
        earlier = [] if found[0].endswith(";") and not named else [*earlier, word]
