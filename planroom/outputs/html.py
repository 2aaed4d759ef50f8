"""Renders a document as HTML, and a plan as one page that needs no network."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from planroom.outputs import plan_document
from planroom.outputs.document import Block, Bullets, Code, Diagram, Heading, Paragraph, Span, Table, Text, parts_of
from planroom.outputs.svg import to_svg
from planroom.plan.model import Plan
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


def _anchors(blocks: Iterable[Block]) -> set[str]:
    texts: list[Text] = []
    for block in blocks:
        rows = block.rows if isinstance(block, Table) else block.entries if isinstance(block, Bullets) else []
        texts += [block.text] if isinstance(block, Paragraph) else [cell for row in rows for cell in row]
    return {part.text for text in texts for part in parts_of(text) if isinstance(part, Span) and part.style == "anchor"}


class _Renderer:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self._anchors = _anchors(blocks)

    def span(self, part: str | Span) -> str:
        if isinstance(part, str):
            return escape(clean(part))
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
        return f"<{part.style}>{text}</{part.style}>"

    def text(self, text: Text) -> str:
        return "".join(map(self.span, parts_of(text)))

    def block(self, block: Block) -> str:
        match block:
            case Heading():
                return f"<h{block.level}>{self.text(block.text)}</h{block.level}>"
            case Paragraph():
                return f"<p>{self.text(block.text)}</p>"
            case Bullets() if block.entries:
                tag = "ol" if block.marker == "1." else "ul"
                entries = (
                    "".join(f"<div dir=auto>{self.text(line)}</div>" for line in entry) for entry in block.entries
                )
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
            case Diagram():
                return f'<figure tabindex="0">{to_svg(block)}</figure>'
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


def _sections(blocks: Sequence[Block]) -> list[dict[str, str]]:
    """Each top heading, with all that stands under it."""
    renderer = _Renderer(blocks)
    sections: list[dict[str, str]] = []
    for block in blocks:
        if isinstance(block, Heading) and block.level == 2 and isinstance(block.text, str):
            sections.append({"id": slug(block.text), "heading": block.text, "body": Markup()})
        else:
            sections[-1]["body"] += Markup(renderer.block(block) + "\n")
    return sections


def plan_html(plan: Plan, models: Sequence[str] = (), rounds: Sequence[Block] = ()) -> str:
    page = templates().get_template("plan.html")
    return page.render(
        plan=plan,
        title=plan_document.title(plan),
        status=plan_document.STATUS_NAMES[plan.status],
        status_note=plan_document.status_note(plan),
        size_note=plan_document.size_note(plan, models),
        overview=plan_document.overview(plan),
        sections=_sections(plan_document.body(plan, rounds)),
    )
