"""Parses a brief into an outline: headings with what nests under them, and list entries with their children."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from email.parser import HeaderParser
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from markupsafe import Markup
from mdit_py_plugins.front_matter import front_matter_plugin

from planroom.brief.headings import heading_role, label_role
from planroom.text import one_line

COLONS = (":", "：")
_BOLD_LEVEL = 7  # below Markdown's own six
_TYPED_BULLET = re.compile(r"(?m)^([ \t]*)[•●◦▪·–—\uf0b7][ \t]+")
_CHECKBOX = re.compile(r"^\[[ xX]\] ")
# A line that stops short of these widths was ended by its writer, not wrapped.
_SHORT_BEFORE_CAPITAL, _SHORT_BEFORE_LOWER_CASE = 55, 30
_MAIL_HEADERS = {"from", "to", "subject", "date"}


@dataclass
class Element:
    """An aside is no sentence of the user's: code, a quotation, a bare link, front matter."""

    shape: Literal["heading", "text", "entry", "row", "aside", "code"]
    text: str
    level: int = 0
    role: str = ""
    children: list["Element"] = field(default_factory=list)


def _parse(text: str) -> Sequence[SyntaxTreeNode]:
    # With inline HTML off, a placeholder such as <name> stays text.
    parser = MarkdownIt("commonmark", {"maxNesting": 40}).disable("html_inline").enable("table")
    return SyntaxTreeNode(parser.use(front_matter_plugin).parse(text)).children


def _inline(node: SyntaxTreeNode) -> str:
    """The words without their emphasis. Code keeps its marks, and a link its address."""
    if node.type == "code_inline":
        return f"`{node.content}`"
    if node.type in ("softbreak", "hardbreak"):
        return "\n"
    if node.type == "text":
        return node.content
    words = "".join(map(_inline, node.children))
    address = str(node.attrs.get("href") or node.attrs.get("src") or "") if node.type in ("link", "image") else ""
    return f"{words} ({address})" if address and address.removeprefix("mailto:") != words else words


def _parts(paragraph: SyntaxTreeNode) -> list[SyntaxTreeNode]:
    children = [child for inline in paragraph.children for child in inline.children]
    return [c for c in children if c.type != "softbreak" and (c.type != "text" or c.content.strip(" :：|·-"))]


def _is_only_links(paragraph: SyntaxTreeNode, text: str) -> bool:
    is_address = text.startswith(("http://", "https://", "www.")) and len(text.split()) == 1
    return is_address or all(part.type in ("link", "image") for part in _parts(paragraph))


def _unwrapped(text: str) -> list[str]:
    """Joins the lines that were wrapped, and keeps apart those that were typed as lines."""
    lines: list[list[str]] = []
    for line in filter(None, map(str.strip, text.split("\n"))):
        width = _SHORT_BEFORE_LOWER_CASE if line[0].islower() else _SHORT_BEFORE_CAPITAL
        last = lines[-1][-1] if lines else ""
        is_label = heading_role(line) and not line[0].islower()
        if not lines or is_label or (len(last) < width and not last.endswith(",")):
            lines.append([])
        lines[-1].append(line)
    return [one_line(" ".join(parts)) for parts in lines]


def _stands_as_heading(line: str, paragraph: SyntaxTreeNode) -> bool:
    """One bare word, such as "Backlog", may as well be a feature, unless a list follows it."""
    following = paragraph.next_sibling
    opens_list = bool(following and following.type.endswith("_list")) and _inline(paragraph).rstrip().endswith(line)
    return line.endswith(COLONS) or opens_list or label_role(line) == "wanted" or (" " in line and line[-1].isalnum())


def _paragraph(node: SyntaxTreeNode) -> Iterator[Element]:
    text = _inline(node)
    if _is_only_links(node, text):
        yield Element("aside", one_line(text))
        return
    bold = {one_line(_inline(part)).rstrip(":：") for part in _parts(node) if part.type == "strong"}
    for line in _unwrapped(text):
        is_bold = line.rstrip(":：") in bold and not line.endswith((".", "!"))
        if is_bold or (label_role(line) and _stands_as_heading(line, node)):
            yield Element("heading", line.rstrip(":："), _BOLD_LEVEL, heading_role(line))
        else:
            yield Element("text", line)


def _entry(item: SyntaxTreeNode) -> Iterator[Element]:
    first, *rest = item.children or [item]
    if first.type != "paragraph":
        yield from _blocks(item.children)
        return
    text = _CHECKBOX.sub("", one_line(_inline(first)))
    yield Element("aside" if _is_only_links(first, text) else "entry", text, children=list(_blocks(rest)))


def _rows(table: SyntaxTreeNode) -> Iterator[Element]:
    head, *rows = (
        [one_line(_inline(cell)) for cell in row.children] for part in table.children for row in part.children
    )
    yield Element("aside", " | ".join(head))
    ranked = [place for place, name in enumerate(head) if label_role(name) == "priority"]
    for cells in rows:
        role = next((label_role(cells[place]) for place in ranked), "")
        yield Element("row", " | ".join(filter(None, cells)), role=role)


def _blocks(nodes: Sequence[SyntaxTreeNode]) -> Iterator[Element]:
    for node in nodes:
        if node.type == "heading":
            text = one_line(_inline(node))
            yield Element("heading", text.rstrip(":："), int(node.tag[1]), heading_role(text))
        elif node.type == "paragraph":
            yield from _paragraph(node)
        elif node.type in ("bullet_list", "ordered_list"):
            yield from (element for item in node.children for element in _entry(item))
        elif node.type == "table":
            yield from _rows(node)
        elif node.type == "blockquote":
            yield from (Element("aside", inner.text, children=inner.children) for inner in _blocks(node.children))
        elif node.type == "code_block":  # people indent prose far more often than code
            yield from _blocks(_parse("\n" + textwrap.dedent(node.content).lstrip()))
        elif node.type == "html_block" and (words := Markup(node.content).striptags()):
            yield Element("text", one_line(words))
        elif node.type != "hr":
            yield Element("code" if node.type == "fence" else "aside", one_line(node.content))


def _take_mail_headers(text: str) -> tuple[list[Element], str]:
    """A subject may be all that names the product, so it is read like any sentence."""
    head, _, body = text.partition("\n\n")
    message = HeaderParser().parsestr(head)
    if message.get_payload() or len(_MAIL_HEADERS & {name.lower() for name in message}) < 2:
        return [], text
    lines = [(name.lower() == "subject", one_line(f"{name}: {value}")) for name, value in message.items()]
    return [Element("text" if is_subject else "aside", line) for is_subject, line in lines], body


def outline(text: str) -> list[Element]:
    headers, body = _take_mail_headers(textwrap.dedent(text))
    top = Element("heading", "", children=headers)
    open_headings = [top]
    for block in _blocks(_parse(_TYPED_BULLET.sub(r"\1- ", body))):
        if not block.children and not any(char.isalnum() for char in block.text):
            continue
        while block.shape == "heading" and open_headings[-1].level >= block.level:
            open_headings.pop()
        open_headings[-1].children.append(block)
        if block.shape == "heading":
            open_headings.append(block)
    return top.children
