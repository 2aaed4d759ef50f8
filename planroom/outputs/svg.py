"""Draws a diagram as SVG. fast-sugiyama orders and spaces the boxes; the page's style sheet colours them."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from fast_sugiyama import from_edges
from markupsafe import Markup

from planroom.outputs.document import Diagram, Edge, Node
from planroom.text import one_line

_WIDTH, _GAP, _LINE, _MARGIN = 172, 46, 17, 14
_COLUMNS = 23  # characters on a line of a box
_LONGEST_ROW = 5  # a graph with more layers than this runs down the page, if that makes it narrower
Point = tuple[float, float]


@dataclass
class _Layout:
    places: dict[str, Point]  # layer, and place across it
    bends: dict[frozenset[str], list[Point]]


def _layout(diagram: Diagram) -> _Layout:
    # Ours are negative, to tell them from the bend points that the library adds.
    number = {node.id: -1 - place for place, node in enumerate(diagram.nodes)}
    key = {value: node_id for node_id, value in number.items()}
    pairs = {
        frozenset((e.source, e.target)): (number[e.source], number[e.target])
        for e in reversed(diagram.edges)
        if e.source != e.target
    }
    # Swapping neighbours saves a few crossings, but takes seconds on a large graph.
    groups = (
        from_edges(
            sorted(pairs.values()), vertex_spacing=10, dummy_vertices=True, dummy_size=0.2, transpose=len(pairs) < 60
        )
        if pairs
        else []
    )
    layout, offset = _Layout({}, {}), 0.0
    for positions, _, _, edges in sorted(groups, key=lambda group: -len(group[0])):
        top, left = max(y for _, (_, y) in positions), min(x for _, (x, _) in positions)
        at = {int(n): ((top - y) / 10, (x - left) / 10 + offset) for n, (x, y) in positions}
        layout.places |= {key[n]: point for n, point in at.items() if n < 0}
        following = {int(source): int(target) for source, target in edges or [] if int(source) >= 0}
        for source, target in ((int(s), int(t)) for s, t in edges or [] if int(s) < 0):
            bends = []
            while target >= 0 and target in following:
                bends.append(at[target])
                target = following[target]
            if target < 0:
                layout.bends[frozenset((key[source], key[target]))] = sorted(bends)
        offset = max(across for _, across in at.values()) + 1
    for place, node in enumerate(node for node in diagram.nodes if node.id not in layout.places):
        layout.places[node.id] = (place % 4, offset + place // 4)
    return layout


def _wrap(text: str, most_lines: int) -> list[str]:
    lines, width = [""], 0.0
    for char in one_line(text):
        width += 1.8 if unicodedata.east_asian_width(char) in "WF" else 1.25 if char.isupper() else 1
        if width > _COLUMNS:
            if len(lines) == most_lines:
                return [*lines[:-1], lines[-1][:-1] + "…"]
            head, space, tail = (lines[-1] + char).rpartition(" ")
            lines[-1:] = [head, tail] if space and len(lines) + 1 <= most_lines else [lines[-1], char]
            width = len(lines[-1])
        else:
            lines[-1] += char
    return lines


def _lines(node: Node) -> list[tuple[str, str]]:
    most = 2 if len(node.lines) == 1 else 1
    return [("name", line) for line in _wrap(node.title, 2)] + [
        ("", part) for line in node.lines for part in _wrap(line, most)
    ]


def _height(node: Node) -> int:
    return len(_lines(node)) * _LINE + 14


def _box(node: Node, centre: Point, wide: int) -> Markup:
    x, y = centre[0] - wide / 2, centre[1] - _height(node) / 2
    shape = Markup('<title>{}</title><rect x="{:.0f}" y="{:.0f}" width="{}" height="{}" rx="7"/>').format(
        one_line(" ".join([node.title, *node.lines])), x, y, wide, _height(node)
    )
    for place, (style, line) in enumerate(_lines(node)):
        shape += Markup('<text class="{}" x="{:.0f}" y="{:.0f}">{}</text>').format(
            style, x + 10, y + 20 + place * _LINE, line
        )
    style = " marked" if node.marked else " outside" if node.outside else ""
    group = Markup('<g class="node{}" data-node="{}">{}</g>').format(style, node.id, shape)
    return Markup('<a href="#{}">{}</a>').format(node.id, group) if node.linked else group


def _arrowhead(tip: Point, downward: bool, sign: int) -> str:
    x, y = tip
    return f"M{x:.0f},{y:.0f}l-4,{-8 * sign}h8z" if downward else f"M{x:.0f},{y:.0f}l{-8 * sign},-4v8z"


def _connector(edges: list[Edge], points: list[Point], last: str, downward: bool) -> tuple[Markup, Markup]:
    """One curve for all the edges between two boxes, and its label. `last` is the box at the curve's end."""
    curve = f"M{points[0][0]:.0f},{points[0][1]:.0f}"
    for (x1, y1), (x2, y2) in pairwise(points):
        x, y = (x1 + x2) / 2, (y1 + y2) / 2
        controls = (x1, y, x2, y) if downward else (x, y1, x, y2)
        curve += "C{:.0f},{:.0f} {:.0f},{:.0f} {:.0f},{:.0f}".format(*controls, x2, y2)
    heads = {
        _arrowhead(points[-1], downward, 1) if e.target == last else _arrowhead(points[0], downward, -1) for e in edges
    }
    style = " marked" if any(edge.marked for edge in edges) else ""
    line = Markup('<g class="edge{}"><path d="{}"/><path class="head" d="{}"/></g>').format(
        style, curve, "".join(sorted(heads))
    )
    (x1, y1), (x2, y2) = points[:2]
    label = ", ".join(edge.label for edge in edges if edge.label)
    text = Markup('<text class="label" x="{:.0f}" y="{:.0f}">{}</text>').format((x1 + x2) / 2, (y1 + y2) / 2 - 4, label)
    return line, text if label else Markup()


def to_svg(diagram: Diagram, *, compact: bool = False) -> Markup:
    """`compact` is for short labels: narrow boxes, always from left to right."""
    if not diagram.nodes:
        return Markup()
    layout, wide = _layout(diagram), 104 if compact else _WIDTH
    heights = {node.id: _height(node) for node in diagram.nodes}
    tallest = max(heights.values())
    every_place = [*layout.places.values(), *(bend for bends in layout.bends.values() for bend in bends)]
    layers, breadth = (max(place[axis] for place in every_place) + 1 for axis in (0, 1))
    downward = layers > max(_LONGEST_ROW, breadth) and not compact

    def centre(place: Point) -> Point:
        x, y = (
            (place[1] * (wide + 18), place[0] * (tallest + 34))
            if downward
            else (place[0] * (wide + _GAP), place[1] * (tallest + 12))
        )
        return x + wide / 2 + _MARGIN, y + tallest / 2 + _MARGIN

    def sides(place: Point, height: float) -> list[Point]:
        x, y = centre(place)
        return [(x, y - height / 2), (x, y + height / 2)] if downward else [(x - wide / 2, y), (x + wide / 2, y)]

    between: dict[frozenset[str], list[Edge]] = defaultdict(list)
    for edge in diagram.edges:
        if edge.source != edge.target:
            between[frozenset((edge.source, edge.target))].append(edge)
    drawn = []
    for pair, edges in sorted(between.items(), key=lambda entry: entry[1][0].marked):
        first, last = sorted(pair, key=lambda node_id: layout.places[node_id])
        through = [side for bend in layout.bends.get(pair, []) for side in sides(bend, tallest)]
        points = [
            sides(layout.places[first], heights[first])[1],
            *through,
            sides(layout.places[last], heights[last])[0],
        ]
        drawn.append(_connector(edges, points, last, downward))
    right, bottom = centre((layers - 1, breadth - 1))
    width, height = right + wide / 2 + _MARGIN, bottom + tallest / 2 + _MARGIN
    boxes = [_box(node, centre(layout.places[node.id]), wide) for node in diagram.nodes]
    body = Markup().join([*(line for line, _ in drawn), *boxes, *(label for _, label in drawn)])
    # It may shrink a little to fit; past that it scrolls, so that the text stays readable.
    size = f"width:{width:.0f}px;min-width:{width * 0.72:.0f}px"
    return Markup('<svg role="img" aria-label="{}" viewBox="0 0 {:.0f} {:.0f}" style="{}">{}</svg>').format(
        diagram.title, width, height, size, body
    )
