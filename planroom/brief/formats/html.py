"""A web page, or Word's text as one. markdownify does the converting, once the page holds only what a reader sees."""

import re

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString, PreformattedString
from markdownify import ATX, MarkdownConverter

from planroom.files import decode

_UNSEEN = "head, title, script, style, template, noscript, nav, svg, img, video, s, del, strike, [hidden]"
_UNSEEN_STYLE = re.compile(r"(?i)line-through|display\s*:\s*none")
_BOLD_STYLE = re.compile(r"(?i)font-weight\s*:\s*(?:bold|[6-9]00)")
_CLASS_SELECTOR = re.compile(r"\w*\.[A-Za-z][\w-]*")
_READ_AS_MARKUP = re.compile(r"(?<=\w)\*(?=\w)|^<")
_WIDEST_SPAN = 64


def _styled(page: BeautifulSoup, style: re.Pattern[str]) -> list[Tag]:
    """Word processors write a style on the element, or in a rule for its class."""
    found = [tag for tag in page.select("[style]") if style.search(str(tag["style"]))]
    for sheet in page.select("style"):
        depth = 0
        for rule in sheet.get_text().replace("<!--", "").split("}"):
            selectors, _, declarations = rule.partition("{")
            depth += rule.count("{") - 1
            if depth == 0 and style.search(declarations):  # a deeper rule holds only in print, or on some screens
                for selector in filter(_CLASS_SELECTOR.fullmatch, map(str.strip, selectors.split(","))):
                    found += page.select(selector)
    return found


def _keep_what_is_seen(page: BeautifulSoup) -> None:
    for tag in _styled(page, _BOLD_STYLE):
        if tag.name == "span":
            tag.name = "strong"
    for tag in [*_styled(page, _UNSEEN_STYLE), *page.select(_UNSEEN)]:
        tag.extract()


def _simplify(page: BeautifulSoup) -> None:
    for tag in page.select("i, em, b b, strong strong, b strong, strong b"):
        tag.unwrap()  # emphasis means nothing here, and its marks can stick to the words
    for tag in page.select("header, footer, main, aside, summary, details"):
        tag.name = "div"
    for nested in page.select("ul > ul, ul > ol, ol > ul, ol > ol"):
        if entry := nested.find_previous_sibling("li"):
            entry.append(nested)
    for string in list(page.descendants):
        if isinstance(string, PreformattedString):  # a comment or a declaration
            string.extract()
        elif isinstance(string, NavigableString) and not string.find_parent(["pre", "code"]):
            string.replace_with(_READ_AS_MARKUP.sub(r"\\\g<0>", re.sub(r"\s+", " ", string)))


def _span(cell: Tag, name: str) -> int:
    value = str(cell.get(name, ""))
    return max(int(value), 1) if value.isdecimal() else 1


def _cell_text(cell: Tag) -> str:
    """On one line. A table or list inside the cell stays in it, and so shares its row's priority."""
    for block in cell.select("p, div, li, td, th, br"):
        block.insert_before("\n")
        block.insert_after("\n")
    text = ""
    for line in filter(None, map(str.strip, cell.get_text().split("\n"))):
        text += f"; {line}" if text[-1:].isalnum() else f" {line}"
    return text.strip().replace("|", r"\|")


def _grid(rows: list[list[Tag]]) -> list[list[str]]:
    """A cell that is merged downwards is repeated in each row. One merged across a whole row is bold, as a heading."""
    grid: list[dict[int, str]] = [{} for _ in rows]
    for number, cells in enumerate(rows):
        column = 0
        for cell in cells:
            while column in grid[number]:
                column += 1
            text, width = _cell_text(cell), min(_span(cell, "colspan"), _WIDEST_SPAN)
            if text and width > 1 and len(cells) == 1 and not grid[number]:
                text = f"**{text}**"
            for row in grid[number : number + _span(cell, "rowspan")]:
                row |= dict.fromkeys(range(column, column + width), "") | {column: text}
    columns = range(max(max(row, default=0) for row in grid) + 1)
    return [[row.get(column, "") for column in columns] for row in grid]


def _rewrite_table(page: BeautifulSoup, table: Tag) -> None:
    own_rows = [row for row in table.select("tr") if row.find_parent("table") is table]
    rows = [list(row.select(":scope > td, :scope > th")) for row in own_rows]
    only_lays_out = len(rows) < 2 or all(len(cells) < 2 for cells in rows) or table.select_one("td > h1")
    if only_lays_out:
        sections = table.select(":scope > :is(thead, tbody, tfoot)")
        for tag in [table, *sections, *own_rows, *(cell for cells in rows for cell in cells)]:
            tag.name = "div"
        return
    grid = _grid(rows)
    grid.insert(1, ["---"] * len(grid[0]))
    if caption := table.select_one(":scope > caption"):
        caption.name = "p"
        table.insert_before(caption)
    table.replace_with(page.new_tag("div", string="\n".join(f"| {' | '.join(cells)} |" for cells in grid)))


def from_html(html: str) -> str:
    page = BeautifulSoup(html, "lxml")  # unlike Python's own parser, it closes an open <li> or <p> as a browser does
    _keep_what_is_seen(page)
    _simplify(page)
    for table in page.select("table"):
        if any(parent is page for parent in table.parents):  # else it has become part of a cell's text
            _rewrite_table(page, table)
    converter = MarkdownConverter(heading_style=ATX, bullets="-", escape_asterisks=False, escape_underscores=False)
    return converter.convert_soup(page)


def to_markdown(data: bytes) -> str:
    text = decode(data)
    if text is None:
        raise ValueError("it is not text")
    return from_html(text)
