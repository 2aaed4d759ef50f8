"""The lines of a PDF's pages, with their places and type. pdfminer.six gives each character and each drawn rule."""

import io
import math
from collections.abc import Iterator
from dataclasses import dataclass

from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LTChar, LTComponent, LTCurve, LTFigure, LTPage
from pdfminer.pdffont import PDFFont
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.pdftypes import resolve1, resolve_all
from pdfminer.utils import Matrix, Rect, apply_matrix_rect

from planroom import limits
from planroom.errors import UsageError

UNKNOWN = "\ufffd"  # a character that its font gives no meaning
_WORD_GAP = 0.15  # of the type's size
_THICKEST_STRIKE = 2.5  # points


@dataclass
class Line:
    """Places are in points, from the page's lower left corner."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool


@dataclass
class Page:
    height: float
    lines: list[Line]


class _Collector(PDFPageAggregator):
    def begin_page(self, page: PDFPage, ctm: Matrix) -> None:
        super().begin_page(page, ctm)
        self.page_matrix = ctm

    def handle_undefined_char(self, font: PDFFont, cid: int) -> str:
        return UNKNOWN


def _leaves(container: LTPage | LTFigure) -> Iterator[LTComponent]:
    for part in container:
        yield from _leaves(part) if isinstance(part, LTFigure) else [part]


def _marked_strikes(page: PDFPage, matrix: Matrix) -> Iterator[Rect]:
    """What a PDF viewer's own tool struck out, as a rule through the middle of each stretch."""
    for note in map(resolve1, resolve1(page.annots) or []):
        if isinstance(note, dict) and getattr(note.get("Subtype"), "name", "") == "StrikeOut":
            points = resolve_all(note.get("QuadPoints") or note["Rect"])
            for start in range(0, len(points), 8):
                across, up = points[start : start + 8 : 2], points[start + 1 : start + 8 : 2]
                middle = sum(up) / len(up)
                yield apply_matrix_rect(matrix, (min(across), middle, max(across), middle))


def _is_struck(char: LTChar, rules: list[Rect]) -> bool:
    """An underline or a table's border misses the middle of the letters."""
    baseline, centre = char.matrix[5], (char.x0 + char.x1) / 2
    low, high = baseline + 0.15 * char.height, baseline + 0.55 * char.height
    return any(low < (bottom + top) / 2 < high and left <= centre <= right for left, bottom, right, top in rules)


def _as_line(char: LTChar) -> Line | None:
    """In the direction of the writing, so that a page on its side is read too. A slanting watermark gives None."""
    cosine, sine, _, _, x, y = char.matrix
    scale = math.hypot(cosine, sine)
    if not scale or min(abs(cosine), abs(sine)) > 0.25 * scale:
        return None
    left, baseline = (x * cosine + y * sine) / scale, (y * cosine - x * sine) / scale
    size = char.height if abs(cosine) > abs(sine) else char.width
    return Line(char.get_text(), left, left + char.adv * scale, baseline, size, "bold" in str(char.fontname).lower())


def _lines(chars: list[LTChar], rules: list[Rect]) -> list[Line]:
    """In the order of drawing, which follows columns and cells better than any guess from their places."""
    lines: list[Line] = []
    for char in chars:
        part = _as_line(char)
        if part is None:
            continue
        if _is_struck(char, rules):
            part.text = ""
        if not lines or abs(part.baseline - lines[-1].baseline) > max(part.size, lines[-1].size) / 2:
            lines.append(part)
            continue
        line = lines[-1]
        if part.text.isalnum():
            is_first = not any(map(str.isalnum, line.text))
            line.is_bold = part.is_bold and (is_first or line.is_bold)
            line.size = part.size if is_first else max(line.size, part.size)
        is_apart = part.left - line.right > _WORD_GAP * part.size or part.right < line.left
        line.text += f" {part.text}" if is_apart else part.text
        line.right = part.right
    for line in lines:
        line.text = " ".join(line.text.split())
    return [line for line in lines if len(line.text) > 1 or line.text.isalnum()]  # a struck entry leaves its bullet


def read_pages(data: bytes) -> list[Page]:
    resources = PDFResourceManager()
    collector = _Collector(resources)
    pages, length = [], 0
    for page in PDFPage.get_pages(io.BytesIO(data)):
        PDFPageInterpreter(resources, collector).process_page(page)
        layout = collector.get_result()
        parts = list(_leaves(layout))
        chars = [part for part in parts if isinstance(part, LTChar)]
        length += len(chars)
        if length > 2 * limits.IDEA_CHARS:  # twice, since headers and spacing still count here
            raise UsageError(f"has more than {limits.IDEA_CHARS:,} characters. Give a shorter document.")
        rules = [part.bbox for part in parts if isinstance(part, LTCurve) and part.height <= _THICKEST_STRIKE]
        rules += _marked_strikes(page, collector.page_matrix)
        pages.append(Page(layout.height, _lines(chars, rules)))
    return pages
