"""Parses a brief into an outline: headings with what nests under them, and list entries with their children."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from email.parser import HeaderParser
from typing import Literal

from markdown_it.tree import SyntaxTreeNode
from markupsafe import Markup

from planroom.brief.headings import heading_role, label_role
from planroom.brief.lines import as_markdown, could_be_label, ends_sentence, unwrapped
from planroom.brief.markup import as_seen, parser
from planroom.text import one_line

COLONS = (":", "：")
_BOLD_LEVEL = 7  # below Markdown's own six
_LABEL_LEVEL = 8
_CHECKBOX = re.compile(r"^\[[ xX]\] ")
_MAIL_HEADERS = {"from", "to", "subject", "date"}


@dataclass
class Element:
    """An aside is no sentence of the user's: code, a quotation, a bare link, front matter.

    A label is a plain line that may be a heading over what follows, or a wish of its own.
    """

    shape: Literal["heading", "label", "text", "entry", "table", "row", "aside", "code"]
    text: str
    level: int = 0
    role: str = ""
    is_plain: bool = False  # a heading with no mark of one
    children: list["Element"] = field(default_factory=list)


def _parse(text: str) -> Sequence[SyntaxTreeNode]:
    return SyntaxTreeNode(parser().parse(text)).children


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
    for line in unwrapped(text):
        is_bold = line.rstrip(":：") in bold and not line.endswith((".", "!"))
        if is_bold or (label_role(line) and _stands_as_heading(line, node)):
            yield Element("heading", line.rstrip(":："), _BOLD_LEVEL, heading_role(line), is_plain=not is_bold)
        else:
            yield Element("text", line)


def _entry(item: SyntaxTreeNode) -> Iterator[Element]:
    first, *rest = item.children or [item]
    if first.type != "paragraph":
        yield from _blocks(item.children)
        return
    text = _CHECKBOX.sub("", one_line(_inline(first)))
    yield Element("aside" if _is_only_links(first, text) else "entry", text, children=list(_blocks(rest)))


def _cells(row: SyntaxTreeNode) -> list[str]:
    return [one_line(_inline(cell)) for cell in row.children]


def _band(row: SyntaxTreeNode) -> Element | None:
    """A row with one thing in it, which is bold or a common heading, heads the rows below. A merged row is one."""
    texts = [text for text in _cells(row) if text]
    if len(set(texts)) != 1:
        return None
    role = label_role(texts[0])
    if role != "excluded" and (len(row.children) == 1 or ends_sentence(texts[0])):
        return None
    is_bold = all(part.type == "strong" for cell in row.children for part in _parts(cell))
    if role or len(texts) > 1 or is_bold:
        return Element("heading", texts[0].rstrip(":："), _BOLD_LEVEL, heading_role(texts[0]))
    return None


def _columns(head: list[str], rows: Sequence[SyntaxTreeNode]) -> Iterator[Element]:
    for place, name in enumerate(head):
        entries = [Element("entry", _cells(row)[place]) for row in rows]
        yield Element("heading", name, _BOLD_LEVEL, label_role(name), children=entries)


def _rows(table: SyntaxTreeNode) -> Iterator[Element]:
    rows = [row for part in table.children for row in part.children]
    head_roles = set(map(label_role, _cells(rows[0])))
    if {"wanted", "excluded"} <= head_roles and not head_roles & {"", "priority"}:  # In scope | Out of scope
        yield Element("table", "", children=list(_columns(_cells(rows[0]), rows[1:])))
        return
    whole = section = Element("table", "")
    ranked: list[int] = []
    for row in rows:
        cells = _cells(row)
        priorities = [place for place, name in enumerate(cells) if label_role(name) == "priority"]
        if band := _band(row):
            whole.children.append(section := band)
        elif label_role(cells[0]) == "excluded":
            section.children.append(Element("row", " | ".join(filter(None, cells)), role="excluded"))
        elif row is rows[0] or priorities:
            ranked = priorities
            section.children.append(Element("aside", " | ".join(cells)))
        else:
            role = next((label_role(cells[place]) for place in ranked), "")
            section.children.append(Element("row", " | ".join(filter(None, cells)), role=role))
    yield whole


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


def _is_label(before: Element, block: Element, after: Element) -> bool:
    """A short line that opens a list, or stands between sentences. In a run of short lines, each is a wish."""
    if block.shape != "text" or not could_be_label(block.text) or before.text.endswith(COLONS):
        return False
    if after.shape in ("entry", "table"):
        return True
    return (
        after.shape == "text" and ends_sentence(after.text) and (before.shape != "text" or ends_sentence(before.text))
    )


def _mark_labels(blocks: list[Element]) -> None:
    """Where a document's headings are plain lines, a label is one too, and ends the section before it."""
    has_plain_headings = False
    for before, block, after in zip(blocks, blocks[1:], blocks[2:], strict=False):
        if before.shape == "heading":
            has_plain_headings = before.is_plain
        if not _is_label(before, block, after):
            continue
        if has_plain_headings and before.shape != "heading":
            block.shape, block.level, block.is_plain = "heading", _BOLD_LEVEL, True
            block.role = heading_role(block.text)
        else:
            block.shape, block.level = "label", _LABEL_LEVEL


def _ends(section: Element, block: Element) -> bool:
    if block.shape in ("heading", "label"):
        return section.level >= block.level
    # A label over a list covers only that list.
    return section.shape == "label" and bool(section.children) and section.children[-1].shape != block.shape


def outline(text: str) -> list[Element]:
    headers, body = _take_mail_headers(textwrap.dedent(as_seen(text)))
    blocks = [
        block
        for block in _blocks(_parse(as_markdown(body)))
        if block.children or any(char.isalnum() for char in block.text)
    ]
    _mark_labels(blocks)
    top = Element("heading", "", children=headers)
    sections = [top]
    for block in blocks:
        while _ends(sections[-1], block):
            sections.pop()
        sections[-1].children.append(block)
        if block.shape in ("heading", "label"):
            sections.append(block)
    return top.children
