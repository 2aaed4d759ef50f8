"""Writes a diagram as SVG. The page's style sheet colours it, and shows the drawing that there is room for."""

import math
from collections.abc import Sequence

from markupsafe import Markup

from planroom.outputs.document import Diagram
from planroom.outputs.drawing.column import column
from planroom.outputs.drawing.layered import layered
from planroom.outputs.drawing.layers import layers_of
from planroom.outputs.drawing.shapes import HEAD, LINE, PADDING, Arrow, Box, Drawing, Point, height_of
from planroom.text import one_line

PRINTED_PAGE, LAPTOP = 695, 930  # the first is also about what the approach has of the first screen
_LEAST_SCALE = 0.86  # which keeps text over 10 px


def _box(box: Box) -> Markup:
    node, top = box.node, box.y + (box.height - height_of(box.rows)) / 2
    shape = Markup('<title>{}</title><rect x="{:.0f}" y="{:.0f}" width="{:.0f}" height="{:.0f}" rx="6"/>').format(
        one_line(" ".join([node.title, *node.lines])), box.x, box.y, box.width, box.height
    )
    for place, (name, plain) in enumerate(box.rows, 1):
        bold = Markup('<tspan class="name">{}</tspan>').format(name) if name else ""
        shape += Markup('<text x="{:.0f}" y="{:.0f}">{}{}</text>').format(
            box.x + PADDING, top + 1 + place * LINE, bold, plain
        )
    style = " marked" if node.marked else " outside" if node.outside else ""
    group = Markup('<g class="node{}" data-node="{}">{}</g>').format(style, node.id, shape)
    return Markup('<a href="#{}">{}</a>').format(node.id, group) if node.linked else group


def _head(tip: Point, way: Point) -> str:
    back, aside = (-HEAD * way[0], -HEAD * way[1]), (3 * abs(way[1]), 3 * abs(way[0]))
    return f"M{tip[0]:.0f},{tip[1]:.0f}l{back[0] - aside[0]},{back[1] - aside[1]}l{2 * aside[0]},{2 * aside[1]}z"


def _line(arrow: Arrow) -> Markup:
    heads = "".join(f'<path class="head" d="{_head(*head)}"/>' for head in arrow.heads)
    return Markup(f'<g class="edge{" marked" * arrow.marked}"><path d="{arrow.path}"/>{heads}</g>')


def _svg(title: str, drawing: Drawing, kind: str) -> Markup:
    arrows = sorted(drawing.arrows, key=lambda arrow: arrow.marked)
    labels = [
        Markup('<text class="label" text-anchor="{}" x="{:.0f}" y="{:.0f}">{}</text>').format(
            label.anchor, *label.at, label.text
        )
        for arrow in arrows
        for label in arrow.labels
    ]
    body = Markup().join([*map(_line, arrows), *map(_box, drawing.boxes), *labels])
    opening = '<svg class="{0}" role="group" aria-label="{1}" viewBox="0 0 {2:.0f} {3:.0f}" width="{2:.0f}">'
    return Markup(opening + "{4}</svg>").format(kind, one_line(title), drawing.width, drawing.height, body)


def to_figure(diagram: Diagram, rooms: Sequence[int] = (PRINTED_PAGE, LAPTOP)) -> Markup:
    """It takes the first of the `rooms` that it fits in."""
    if not diagram.nodes:
        return Markup()
    layers = layers_of(diagram)
    wide, narrow = next(filter(None, (layered(diagram, layers, room) for room in rooms)), None), column(diagram, layers)
    if not wide or (wide.width <= narrow.width and wide.height <= narrow.height):
        return Markup("<figure>{}</figure>").format(_svg(diagram.title, wide or narrow, "only"))
    needs = max(math.ceil(wide.width * _LEAST_SCALE / 100) * 100, 400)
    both = _svg(diagram.title, wide, "wide") + _svg(diagram.title, narrow, "narrow")
    return Markup('<figure class="from-{}">{}</figure>').format(needs, both)
