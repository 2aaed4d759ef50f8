"""A PDF holds only lines. This drops each page's header and footer, and joins the rest into paragraphs again."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pdfminer.pdfdocument import PDFPasswordIncorrect

from planroom.brief.formats.pdf_lines import UNKNOWN, Line, Page, read_pages
from planroom.brief.headings import label_role
from planroom.brief.lines import BULLETS, ends_sentence
from planroom.errors import UsageError

_BULLET = re.compile(rf"[{BULLETS}{UNKNOWN}*-] |[•●\uf0b7]|o (?=[A-Z])")
_NUMBERED = re.compile(r"(?:\d+(?:\.\d+)*|[a-z])[.)] ")
_PAGE_NUMBER = re.compile(r"(?i)\W*(?:(?:page|p\.|página|pagina|seite|стр\.) ?)?\d+(?: ?(?:/|[^\W\d]{2,3}) ?\d+)?\W*")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_EDGE = 0.2  # of the page's height
_MARGIN = 56  # points: body text seldom comes this near the edge
_MOST_EDGE_LINES = 3
_SET_OFF, _FAR_OFF, _NEW_PARAGRAPH = 1.7, 2.5, 1.65  # distances between lines, in sizes of their type
_LARGER = 1.12
_NARROWEST_COLUMN = 30  # characters
_INDENT = 6  # points


def _signatures(line: Line, page_number: int) -> set[tuple[str, int]]:
    """What stays the same from page to page: the text, or the text around a number that counts with the pages."""
    found = {(line.text, 0)}
    for number in re.finditer(r"\d{1,5}", line.text):
        found.add((f"{line.text[: number.start()]}\0{line.text[number.end() :]}", int(number[0]) - page_number))
    return found


def _edges(page: Page) -> list[list[tuple[float, Line]]]:
    """The lines by their distance from the top, and from the bottom."""
    from_top = sorted(((page.height - line.baseline, line) for line in page.lines), key=lambda pair: pair[0])
    return [from_top, [(line.baseline, line) for _, line in reversed(from_top)]]


@dataclass(frozen=True)
class _Layout:
    body_size: float
    margin: float  # taken from the left one. Running text is not expected nearer than this to any edge.
    repeated: set[int]  # by identity, the lines that stand in the same place on several pages


def _layout(pages: list[Page], body_size: float) -> _Layout:
    places: dict[tuple[str, int, int], list[Line]] = {}
    for number, page in enumerate(pages):
        for line in page.lines:
            for text, offset in _signatures(line, number):
                places.setdefault((text, offset, round(line.baseline)), []).append(line)
    repeated = {id(line) for lines in places.values() if len(lines) > max(1, len(pages) // 4) for line in lines}
    return _Layout(body_size, min([_MARGIN, *(line.left for page in pages for line in page.lines)]), repeated)


def _is_furniture(line: Line, distance: float, gap: float, layout: _Layout) -> bool:
    if _PAGE_NUMBER.fullmatch(line.text):
        return True
    is_heading = line.is_bold or line.size > layout.body_size * _LARGER or bool(label_role(line.text))
    if id(line) in layout.repeated:
        return distance < _MARGIN or not is_heading
    is_prose = ends_sentence(line.text) or line.text[0].islower() or _opens_entry(line)
    return 0 < distance < layout.margin and gap > _FAR_OFF * line.size and not (is_heading or is_prose)


def _furniture(edge: list[tuple[float, Line]], height: float, layout: _Layout) -> list[Line]:
    """The outermost lines, if they are set off from the rest and all look like a header or a footer."""
    for count in range(min(_MOST_EDGE_LINES, len(edge)), 0, -1):
        innermost, line = edge[count - 1]
        gap = edge[count][0] - innermost if count < len(edge) else height
        is_set_off = gap > _SET_OFF * line.size or (innermost < _MARGIN and id(line) in layout.repeated)
        is_outside = is_set_off and innermost < _EDGE * height
        if is_outside and all(_is_furniture(each, distance, gap, layout) for distance, each in edge[:count]):
            return [each for _, each in edge[:count]]
    return []


def _body(pages: list[Page], body_size: float) -> list[Line]:
    layout, body = _layout(pages, body_size), []
    for page in pages:
        dropped = {id(line) for edge in _edges(page) for line in _furniture(edge, page.height, layout)}
        body += [line for line in page.lines if id(line) not in dropped]
    return body


def _opens_entry(line: Line) -> bool:
    return bool(_BULLET.match(line.text) or _NUMBERED.match(line.text))


def _runs_on(last: Line, line: Line, right_margin: float) -> bool:
    """Whether the line was wrapped from the last one, on the same page or over a break."""
    is_same_type = abs(last.size - line.size) < 0.5
    if _opens_entry(line) or not is_same_type or last.baseline - line.baseline > 2.6 * line.size:
        return False
    if line.text[0].islower() and not ends_sentence(last.text) and len(last.text) >= _NARROWEST_COLUMN:
        return True
    if last.is_bold != line.is_bold or label_role(line.text) or ends_sentence(last.text):
        return False
    first_word = (line.right - line.left) * (len(line.text.split()[0]) + 2) / len(line.text)
    is_full = last.right + first_word > right_margin and last.right - last.left > _NARROWEST_COLUMN * last.size / 2
    return is_full and last.baseline - line.baseline < _NEW_PARAGRAPH * line.size


def _joined(start: str, rest: str, words: set[str]) -> str:
    """A hyphen at a line's end stays if the document writes that word with one elsewhere."""
    if not (start.endswith(("-", "\xad")) and start[-2:-1].isalpha()):
        return f"{start} {rest}"
    word = start.split()[-1] + rest.split()[0].rstrip(".,;:")
    return start + rest if word.casefold() in words or not rest[0].islower() else start[:-1] + rest


def _paragraphs(lines: list[Line]) -> list[Line]:
    right_margin = max((line.right for line in lines), default=0)
    words = {word.rstrip(".,;:").casefold() for line in lines for word in line.text.split()}
    paragraphs: list[Line] = []
    for place, line in enumerate(lines):
        if place and _runs_on(lines[place - 1], line, right_margin):
            paragraphs[-1].text = _joined(paragraphs[-1].text, line.text, words)
        else:
            paragraphs.append(replace(line))
    return paragraphs


def _marked_up(paragraphs: list[Line], body_size: float) -> Iterator[str]:
    """Larger type is a heading, and an entry that starts further right nests under the one before."""
    larger = sorted({round(each.size) for each in paragraphs if each.size > body_size * _LARGER}, reverse=True)
    indents: list[float] = []
    for paragraph in paragraphs:
        text, bullet = paragraph.text, _BULLET.match(paragraph.text)
        if not bullet and not ends_sentence(text) and (round(paragraph.size) in larger or paragraph.is_bold):
            indents = []
            is_larger = round(paragraph.size) in larger
            yield f"{'#' * min(larger.index(round(paragraph.size)) + 1, 6)} {text}" if is_larger else f"**{text}**"
        elif _opens_entry(paragraph):
            indents = [left for left in indents if left < paragraph.left - _INDENT] + [paragraph.left]
            is_counted = re.match(r"\d+[.)] ", text)
            yield "    " * (len(indents) - 1) + (text if is_counted else f"- {text[bullet.end() if bullet else 0 :]}")
        else:
            indents = []
            yield text


def to_markdown(data: bytes) -> str:
    try:
        pages = read_pages(data)
    except PDFPasswordIncorrect:
        raise UsageError("has a password. Save a copy without one.") from None
    sizes = Counter(round(line.size) for page in pages for line in page.lines for _ in line.text)
    body_size = max(sizes, key=sizes.__getitem__, default=0)
    text = "\n\n".join(_marked_up(_paragraphs(_body(pages, body_size)), body_size))
    if text.count(UNKNOWN) > len(text) / 2:
        raise UsageError("has fonts that do not say which letters they show. Run OCR on it first.")
    return _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
