"""Renders a document as HTML, and a plan as one page that needs no network."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from planroom.outputs import plan_document, sections, work_sections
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
from planroom.outputs.drawing.svg import to_figure
from planroom.plan.model import Plan
from planroom.runs.progress import NO_PROGRESS, Progress
from planroom.text import clean, slug


@cache
def templates() -> Environment:
    return Environment(
        loader=PackageLoader("planroom.outputs"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _texts(block: Block) -> Iterator[Text]:
    match block:
        case Paragraph():
            yield block.text
        case Table():
            yield from (cell for row in block.rows for cell in row)
        case Bullets():
            yield from (line for entry in block.entries for line in entry if not isinstance(line, Code))
        case Folded():  # a link to what is inside would unfold it, and move the rest of the page
            yield block.summary


def _anchors(blocks: Iterable[Block]) -> set[str]:
    parts = (part for block in blocks for text in _texts(block) for part in parts_of(text))
    return {part.text for part in parts if isinstance(part, Span) and part.style == "anchor"}


class _Renderer:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self._anchors = _anchors(blocks)

    def span(self, part: str | Span) -> str:
        if isinstance(part, str):
            return "".join(
                escape(clean(each)) if isinstance(each, str) else self.span(each) for each in with_code(part)
            )
        text = escape(clean(part.text))
        match part.style:
            case "anchor":
                return f'<a class="id" id="{text}" href="#{text}">{text}</a>'
            case "link" if part.text in self._anchors:
                return f'<a class="id" href="#{text}">{text}</a>'
            case "link":
                return f'<span class="id">{text}</span>'
            case "badge":
                return f'<span class="badge {slug(part.text, ascii_only=True)}">{text}</span>'
            case "strong":
                return f"<strong>{self.span(part.text)}</strong>"
        return f"<code>{text}</code>"

    def text(self, text: Text) -> str:
        return "".join(map(self.span, parts_of(text)))

    def line(self, line: Text | Code) -> str:
        return _code(line) if isinstance(line, Code) else f"<div dir=auto>{self.text(line)}</div>"

    def block(self, block: Block) -> str:
        match block:
            case Heading():
                return f"<h{block.level}>{self.text(block.text)}</h{block.level}>"
            case Paragraph():
                return f"<p>{self.text(block.text)}</p>"
            case Bullets() if block.entries:
                tag = "ol" if block.marker == "1." else "ul"
                entries = ("".join(self.line(line) for line in entry if line) for entry in block.entries)
                style = ' class="cards"' if len(block.entries[0]) > 1 else ""
                return f"<{tag}{style}>{''.join(f'<li>{entry}</li>' for entry in entries)}</{tag}>"
            case Table() if block.rows:
                head = "".join(f"<th>{escape(name)}</th>" for name in block.head)
                cells = (
                    [f'<td data-label="{escape(n)}">{self.text(c)}</td>' for n, c in zip(block.head, row, strict=True)]
                    for row in block.rows
                )
                rows = "\n".join(f"<tr>{''.join(row)}</tr>" for row in cells)
                return f"<table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>"
            case Code():
                return _code(block)
            case Folded() if block.is_open:
                return "\n".join(map(self.block, [Paragraph(block.summary), *block.blocks]))
            case Folded():
                inner = "\n".join(map(self.block, block.blocks))
                return f"<details><summary>{self.text(block.summary)}</summary>{inner}</details>"
            case Diagram():
                return to_figure(block)
        return '<p class="muted">None.</p>'


@lru_cache(maxsize=64)  # a plan is rendered again after every turn
def _code(block: Code) -> str:
    try:
        lexer = get_lexer_by_name(block.language.lower())
    except ClassNotFound:
        lexer = get_lexer_by_name("text")
    return f'<pre class="code">{highlight(clean(block.text), lexer, HtmlFormatter(nowrap=True))}</pre>'


def to_html(blocks: Sequence[Block]) -> Markup:
    return Markup("\n".join(map(_Renderer(blocks).block, blocks)))


@dataclass
class _Section:
    heading: str
    id: str
    body: list[Markup] = field(default_factory=list)


def _sections(blocks: Sequence[Block]) -> list[_Section]:
    """Each top heading, with all that stands under it."""
    renderer, found = _Renderer(blocks), list[_Section]()
    for block in blocks:
        if isinstance(block, Heading) and block.level == 2 and isinstance(block.text, str):
            found.append(_Section(block.text, slug(block.text)))
        else:
            found[-1].body.append(Markup(renderer.block(block)))
    return found


def plan_html(
    plan: Plan,
    models: Sequence[str] = (),
    rounds: Sequence[Block] = (),
    progress: Progress = NO_PROGRESS,
    trail: Sequence[tuple[str, str]] = (),
) -> str:
    """`trail` has the name and the address of each page that leads to this one."""
    page = templates().get_template("plan.html")
    return page.render(
        plan=plan,
        trail=trail,
        to_confirm=len(sections.to_confirm_lines(plan)),
        title=plan_document.title(plan),
        caution=plan_document.caution(plan),
        progress=work_sections.progress_note(plan, progress) if progress.statuses else "",
        sections=_sections([*plan_document.body(plan, models, rounds, progress, on_page=True), *sections.idea(plan)]),
    )
