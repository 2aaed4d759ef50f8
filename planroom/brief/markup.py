"""Takes out of Markdown what its reader would not read: struck-out text, and the data of inline pictures."""

import re

from markdown_it import MarkdownIt
from mdit_py_plugins.front_matter import front_matter_plugin

from planroom import limits

_ENCODED = re.compile(
    r"data:[\w.+-]++/[\w.+-]++(?:;[\w=.+-]++){0,4}?;base64,[\w+/=%-]++"
    r"(?:\n[\w+/=]{60,}+)*+(?:\n[\w+/=]++(?=[)>\"']))?"  # it may be wrapped
)
_DATA = "data:…"
_PICTURE_DEFINITION = re.compile(rf"(?m)^ {{0,3}}\[([^]\n]{{1,100}})\]: *<?{_DATA}>?.*\n?")
_INLINE_PICTURE = re.compile(rf" ?!\[([^]\n]{{0,300}})\]\(<?{_DATA}>?(?: \"[^\"\n]{{0,300}}\")?\)")
_HTML_PICTURE = re.compile(rf"<img\b[^<>]{{0,300}}?{_DATA}[^<>]{{0,300}}>")
_PICTURE_REFERENCE = re.compile(r" ?!\[([^]\n]{0,300})\](?:\[([^]\n]{0,100})\])?(?!\()")
_CODE_OR_STRUCK = re.compile(
    r"(?is)(?P<kept>\\.|(?<!`)(?P<ticks>`++).{1,2000}?(?<!`)(?P=ticks)(?!`))"
    r"|(?<!~)~~(?![\s~])(?:[^~]|~(?!~))++(?<![\s\\])~~"
    r"|<(?P<tag>s|del|strike)(?: [^<>]{0,200})?>(?:(?!</?(?P=tag)[ >]).)*+</(?P=tag)>"
    r"|(?:.\u0336)++"
)
_GAP = "\0"  # marks where text was, until its line has been tidied
_EMPTIED_LINE = re.compile(rf"[ \t>#*+|_{_GAP}.,;:-]*+(?:(?:\d+[.)]|\[[ xX]\])[ *_{_GAP}.]*+)*+")


def parser() -> MarkdownIt:
    # With inline HTML off, a placeholder such as <name> stays text.
    markdown = MarkdownIt("commonmark", {"maxNesting": 40}).disable("html_inline").enable("table")
    return markdown.use(front_matter_plugin)


def _without_pictures(text: str) -> str:
    """A picture's own description stays, as a picture with no address."""
    text = _ENCODED.sub(_DATA, text)
    if _is_past_limits(text):
        return text
    names = {name.casefold() for name in _PICTURE_DEFINITION.findall(text)}

    def described(picture: re.Match[str]) -> str:
        return f"{picture[0].partition('!')[0]}![{picture[1]}]()" if picture[1] else ""

    def referred_to(picture: re.Match[str]) -> str:
        return described(picture) if (picture[2] or picture[1]).casefold() in names else picture[0]

    text = _HTML_PICTURE.sub("", _INLINE_PICTURE.sub(described, _PICTURE_DEFINITION.sub("", text)))
    return _PICTURE_REFERENCE.sub(referred_to, text)


def _is_past_limits(text: str) -> bool:
    """Such text is about to be refused, so no time is spent on it."""
    return len(text) > 2 * limits.IDEA_CHARS


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _mark_struck(lines: list[str]) -> None:
    """Block by block, since a strike cannot span two, and fenced code has none."""
    blocks = parser().disable("inline").parse("\n".join(lines))
    prose = {tuple(token.map) for token in blocks if token.map and token.type in ("inline", "html_block", "code_block")}
    for start, end in prose:
        marked = _CODE_OR_STRUCK.sub(
            lambda found: found["kept"] or _GAP + f"\n{_GAP}" * found[0].count("\n"), "\n".join(lines[start:end])
        )
        lines[start:end] = marked.split("\n")


def _without_struck(text: str) -> str:
    lines = text.replace(_GAP, "").split("\n")
    _mark_struck(lines)
    kept = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        holds_entries = _indent(following) > _indent(line) and _GAP not in following
        if _GAP not in line:
            kept.append(line)
        elif holds_entries or not _EMPTIED_LINE.fullmatch(line):
            kept.append(re.sub(rf"(?:(?<= )|^){_GAP}+ | {_GAP}+(?=[.,;]|$)|{_GAP}", "", line))
    return "\n".join(kept)


def as_seen(text: str) -> str:
    """Models are shown a short brief whole, so these must go from the text itself, and not only from its asks."""
    text = re.sub("\r\n?", "\n", text)
    if ";base64," in text:
        text = _without_pictures(text)
    may_have_strikes = re.search("(?i)~~|</(?:s|del|strike)>|\u0336", text)
    return _without_struck(text) if may_have_strikes and not _is_past_limits(text) else text
