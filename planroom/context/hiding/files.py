"""Gives each file to the reader for its format, and then to the scanner."""

import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import PurePosixPath

from markdown_it import MarkdownIt

from planroom.context.formats import Format, format_named, format_of
from planroom.context.hiding.code import in_code
from planroom.context.hiding.config import in_config, in_lines, in_requirements
from planroom.context.hiding.prose import in_any_text, in_prose, random_words
from planroom.context.hiding.scanner import known_secrets
from planroom.context.hiding.shell import in_shell
from planroom.context.hiding.spans import Span, merged, moved, without
from planroom.context.hiding.words import names_a_secret
from planroom.context.notebooks import MAGIC, cells, is_notebook, without_magics

_CELL = re.compile(r"(?:[^|\\\n]|\\.)+")


def _in_table(text: str) -> Iterator[Span]:
    """The cells under a heading such as Password."""
    head, _, *rows = re.finditer(".+", text)
    secret = [names_a_secret(cell.strip()) and cell.strip().lower() != "key" for cell in _CELL.findall(head[0].strip())]
    for row in rows:
        start = row.start() + len(row[0]) - len(row[0].lstrip())
        cells = list(_CELL.finditer(text, start, row.end()))
        for cell, is_secret in zip(cells, secret, strict=False):
            if is_secret or (any(secret) and len(cells) < len(secret)):
                yield cell.span()


def _in_document(text: str) -> Iterator[Span]:
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    place = 0
    for block in MarkdownIt().enable("table").disable("inline").parse(text):
        first, last = block.map or (0, 0)
        if block.type == "table_open":
            yield from moved(_in_table(text[starts[first] : starts[last]]), starts[first])
        elif block.type == "fence" and (language := format_named(block.info.strip().partition(" ")[0])):
            start, end = starts[first + 1], starts[first + 1 + len(block.content.splitlines()[: last - first - 1])]
            if language.kind != "document":
                yield from moved(in_prose(text[place:start]), place)
                yield from moved(_in_format(text[start:end], language), start)
                place = end
    yield from moved(in_prose(text[place:]), place)


def _in_format(text: str, found: Format) -> Iterator[Span]:
    match found.kind:
        case "code":
            return in_code(text, found.lexer)
        case "config":
            return in_config(text, found.lexer)
        case "shell":
            return in_shell(text)
        case "requirements":
            return in_requirements(text)
        case "document":
            return _in_document(text)
        case "lines" | "directives":
            return in_lines(text, has_directives=found.kind == "directives")


def _format(path: str, text: str) -> Format:
    found, file = format_of(path), PurePosixPath(path)
    if found.kind == "lines" and (script := re.match(r"#!\S*/(?:env +)?([a-z]+)", text)):
        return format_named(script[1].replace("node", "js")) or found
    is_named_a_secret = file.suffix.lower() == ".txt" and any(map(names_a_secret, (file.stem, file.parent.name)))
    if found.kind == "document" and (is_named_a_secret or (len(text.split(maxsplit=1)) < 2 and text.isascii())):
        return Format("lines")
    return found


def _in_file(text: str, found: Format) -> Iterator[Span]:
    yield from _in_format(text, found)
    if found.kind != "code":  # there, a long odd word outside a string is an identifier
        yield from random_words(text)


def _in_notebook(script: str) -> Iterator[Span]:
    """Each cell by itself, so that a quote left open in one cannot turn the next one's strings into code."""
    for cell in cells(script):
        text = script[cell.start : cell.end]
        if not cell.is_python:
            yield from moved(_in_file(text, _format(cell.as_file, text)), cell.start)
            continue
        yield from moved(in_code(without_magics(text), "python"), cell.start)
        for magic in MAGIC.finditer(text):
            yield from moved(_in_file(magic[1], Format("shell")), cell.start + magic.start(1))


def spans_to_hide(path: str, text: str) -> list[Span]:
    spans = _in_notebook(text) if is_notebook(path) else _in_file(text, _format(path, text))
    return merged(text, [*spans, *in_any_text(text), *known_secrets(text)])


def hide_in_path(path: str) -> str:
    return without(path, merged(path, known_secrets(path)))
