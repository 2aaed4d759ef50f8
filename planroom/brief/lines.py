"""Plain text is written in lines, where Markdown sees paragraphs. This tells a typed line from a wrapped one."""

import re

from planroom.brief.headings import heading_role, label_role
from planroom.brief.markup import parser
from planroom.text import one_line

BULLETS = "•●○◦▪■‣·–—\uf0b7\uf0a7"
_TYPED_BULLET = re.compile(rf"(?m)^([ \t]*)[{BULLETS}][ \t]+")
_ODD_SPACE = re.compile("[\xa0\u202f]")
_ENTRY = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")
# A line that stops short of these widths was ended by its writer, not wrapped.
_SHORT_BEFORE_CAPITAL, _SHORT_BEFORE_LOWER_CASE = 55, 30
_LABEL_WORDS, _LABEL_CHARS = 7, 50


def ends_sentence(line: str) -> bool:
    return line.rstrip("\"'”’)").endswith((".", "!", "?", "。", "！", "？"))


def could_be_label(line: str) -> bool:
    """Short, and with no punctuation to end it."""
    is_short = len(line) <= _LABEL_CHARS and len(line.split()) <= _LABEL_WORDS
    is_open = line[-1:].isalnum() or line.endswith((")", "）"))
    return is_short and is_open and not line[0].islower() and not ends_sentence(line)


def _was_typed(last: str, line: str) -> bool:
    if heading_role(line) and not line[0].islower():
        return True
    if ends_sentence(last) and could_be_label(line):
        return True
    width = _SHORT_BEFORE_LOWER_CASE if line[0].islower() else _SHORT_BEFORE_CAPITAL
    return len(last) < width and not last.endswith(",")


def unwrapped(text: str) -> list[str]:
    """Joins the lines that were wrapped, and keeps apart those that were typed as lines."""
    lines: list[list[str]] = []
    for line in filter(None, map(str.strip, text.split("\n"))):
        if not lines or _was_typed(lines[-1][-1], line):
            lines.append([])
        lines[-1].append(line)
    return [one_line(" ".join(parts)) for parts in lines]


def _leaves_its_block(last: str, line: str) -> bool:
    """Whether a line that Markdown would add to the entry, row or quotation above stands by itself."""
    if not line[:1].strip() or line.startswith(">") or "|" in line:
        return False
    words = line.strip(" *_")
    is_label = words.endswith((":", "：")) or could_be_label(words)
    if words[:1].islower():  # most likely the end of a wrapped sentence
        return bool(label_role(words)) and (ends_sentence(last.rstrip()) or words.endswith(":"))
    if label_role(words.partition(":")[0]):
        return True
    return is_label and (words != line.strip() or _was_typed(last.strip(), words))


def as_markdown(text: str) -> str:
    """With typed bullets as a list's, and a blank line on each side of a heading that follows a list directly."""
    lines = _TYPED_BULLET.sub(r"\1- ", _ODD_SPACE.sub(" ", text)).split("\n")
    followers: set[int] = set()
    for token in parser().disable("inline").parse("\n".join(lines)):
        if token.map and token.type == "paragraph_open" and token.level:
            followers.update(range(token.map[0] + 1, token.map[1]))
        elif token.map and token.type == "tbody_open":
            followers.update(range(*token.map))
    spaced = []
    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True)):
        leaves = number in followers and _leaves_its_block(lines[number - 1], line)
        spaced += ["", line] if leaves else [line]
        # A list whose numbers carry on from the last one cannot interrupt a paragraph.
        if _ENTRY.match(following) and (leaves or label_role(line)) and not _ENTRY.match(line):
            spaced.append("")
    return "\n".join(spaced)
