"""Renders a document as Markdown."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from functools import lru_cache

from planroom.outputs.document import (
    Block,
    Bullets,
    Code,
    Diagram,
    Folded,
    Heading,
    Paragraph,
    Span,
    Table,
    Text,
    parts_of,
    with_code,
)
from planroom.outputs.mermaid import to_mermaid
from planroom.text import clean

_MARKUP = re.compile(r"[\\`\[\]|~$]|(?<! )\*|\*(?! )|<(?!=? )|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(?:(?=[#>+=-]|\*(?: |$))|\d+(?=[.)](?:\s|$)))")
# GitHub would notify whoever has the name, and link to an unrelated issue. In code it does neither.
_MENTION = re.compile(r"\\#|\\[\\`]|(?P<ticks>`++).*?(?<!`)(?P=ticks)(?!`)|(?<!\w)(?P<sign>[@#])(?=\w)", re.DOTALL)


def _flat(text: str) -> str:
    return re.sub(r"\s+", " ", clean(text))


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _flat(text))


def defuse_mentions(markdown: str) -> str:
    """For our own Markdown, where a backtick is either escaped or the end of some code."""
    return _MENTION.sub(lambda found: found[0] + ("\u2060" if found["sign"] else ""), markdown)


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


@lru_cache(maxsize=2**16)  # a plan is rendered again after every turn
def _span(part: str | Span, in_table: bool) -> str:
    if isinstance(part, str):
        return "".join(escape(each) if isinstance(each, str) else _span(each, in_table) for each in with_code(part))
    text = _flat(part.text).strip()
    if part.style == "code" and text:
        pad = " " if "`" in text else ""
        return _ticks(text, 1) + pad + (text.replace("|", "\\|") if in_table else text) + pad + _ticks(text, 1)
    return f"**{_span(text, in_table)}**" if part.style in ("strong", "anchor") and text else escape(text)


def inline(text: Text, in_table: bool = False) -> str:
    line = "".join(_span(part, in_table) for part in parts_of(text)).strip()
    return line if in_table else _BLOCK_START.sub(r"\g<0>\\", line)


def fence(text: str, language: str = "text") -> str:
    ticks, label = _ticks(text, 3), re.sub(r"[^\w+#-]", "", language.lower())
    return f"{ticks}{label}\n{clean(text).rstrip()}\n{ticks}"


def _entry(marker: str, entry: Sequence[Text | Code]) -> str:
    indent, lines = " " * (len(marker.split()[0]) + 1), list[str]()
    for line in entry:
        if isinstance(line, Code):
            lines.append(textwrap.indent(fence(line.text, line.language), f"{indent}  "))
        elif not lines:
            lines.append(f"{marker} {inline(line)}")
        elif text := inline(line):
            lines.append(f"{indent}- {text}")
    return "\n".join(lines)


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"{'#' * block.level} {inline(block.text)}"
        case Paragraph():
            return inline(block.text)
        case Bullets():
            entries = enumerate(block.entries, 1)
            lines = [_entry(f"{number}." if block.marker == "1." else block.marker, each) for number, each in entries]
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
        case Folded():
            return inline(block.summary)
        case Diagram():
            return "\n\n".join(fence(source, "mermaid") for source in to_mermaid(block))


def to_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks))) + "\n"
