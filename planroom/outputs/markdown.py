"""Renders a document as Markdown."""

import re
from collections.abc import Iterable
from functools import lru_cache

from planroom.outputs.document import Block, Bullets, Code, Diagram, Heading, Paragraph, Span, Table, Text, parts_of
from planroom.outputs.mermaid import to_mermaid
from planroom.text import clean

_MARKUP = re.compile(r"[\\`\[\]|~$]|(?<! )\*|\*(?! )|<(?!=? )|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(?:(?=[#>+=-]|\*(?: |$))|\d+(?=[.)](?:\s|$)))")
# GitHub would notify whoever has the name, and link to an unrelated issue.
_MENTION = re.compile(r"(?<![\w\\])([@#])(?=\w)")


def _flat(text: str) -> str:
    return re.sub(r"\s+", " ", clean(text))


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _flat(text))


def defuse_mentions(markdown: str) -> str:
    return _MENTION.sub("\\1\u2060", markdown)


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


@lru_cache(maxsize=2**16)  # a plan is rendered again after every turn
def _span(part: str | Span, in_table: bool) -> str:
    if isinstance(part, str):
        return escape(part)
    text = _flat(part.text).strip()
    if part.style == "code" and text:
        pad = " " if "`" in text else ""
        return _ticks(text, 1) + pad + (text.replace("|", "\\|") if in_table else text) + pad + _ticks(text, 1)
    return f"**{escape(text)}**" if part.style in ("strong", "anchor") and text else escape(text)


def inline(text: Text, in_table: bool = False) -> str:
    line = "".join(_span(part, in_table) for part in parts_of(text)).strip()
    return line if in_table else _BLOCK_START.sub(r"\g<0>\\", line)


def fence(text: str, language: str = "text") -> str:
    ticks, label = _ticks(text, 3), re.sub(r"[^\w+#-]", "", language.lower())
    return f"{ticks}{label}\n{clean(text).rstrip()}\n{ticks}"


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"{'#' * block.level} {inline(block.text)}"
        case Paragraph():
            return inline(block.text)
        case Bullets():
            lines = []
            for number, (first, *rest) in enumerate(block.entries, 1):
                marker = f"{number}." if block.marker == "1." else block.marker
                indent = " " * (len(marker.split()[0]) + 1)
                lines += [
                    f"{marker} {inline(first)}",
                    *(f"{indent}- {text}" for line in rest if (text := inline(line))),
                ]
            return "\n".join(lines) or "None."
        case Table():
            rows = [
                block.head,
                ["---"] * len(block.head),
                *([inline(cell, True) for cell in row] for row in block.rows),
            ]
            return "\n".join(f"| {' | '.join(row)} |" for row in rows) if block.rows else "None."
        case Code():
            return fence(block.text, block.language)
        case Diagram():
            return "\n\n".join(fence(source, "mermaid") for source in to_mermaid(block))


def to_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks))) + "\n"
