"""One box under another, which fits any screen. At their side, the arrows to one box share a lane."""

from collections import defaultdict

from planroom.outputs.document import Diagram, Edge, Node
from planroom.outputs.drawing.layers import Layers
from planroom.outputs.drawing.shapes import HEAD, MARGIN, Arrow, Box, Drawing, Label, height_of, rows_of, width_of

WIDTH = 340
_LANE, _ALL_LANES, _TURN, _LONGEST_LABEL = 11, 120, 5, 70
_FIRST_PORT, _PORT, _LABELLED_PORT = 9, 9, 15
_GAP, _GAP_WITH_ARROW = 8, 16


def _from_the_top(diagram: Diagram, layers: Layers) -> list[Node]:
    listed = {node.id: place for place, node in enumerate(diagram.nodes)}
    if diagram.is_in_order:
        return list(diagram.nodes)
    keys = [sorted(listed[stop] for stop in layer if isinstance(stop, str)) for layer in layers.stops]
    return [diagram.nodes[place] for layer in keys for place in layer]


def _lanes(edges: list[Edge], row: dict[str, int]) -> dict[str, int]:
    """By target. The shortest stand nearest to the boxes."""
    rows = defaultdict[str, list[int]](list)
    for edge in edges:
        rows[edge.target] += [row[edge.source], row[edge.target]]
    taken, lanes = defaultdict[int, set[int]](set), {}
    for target in sorted(rows, key=lambda key: max(rows[key]) - min(rows[key])):
        passed = set(range(min(rows[target]), max(rows[target]) + 1))
        lanes[target] = next(lane for lane in range(len(rows)) if taken[lane].isdisjoint(passed))
        taken[lanes[target]] |= passed
    return lanes


def _around(edge: Edge, side: float, lane: float, leaves: float, arrives: float) -> Arrow:
    turn = _TURN if arrives > leaves else -_TURN
    path = (
        f"M{side:.0f},{leaves:.0f}H{lane - _TURN:.0f}q{_TURN},0 {_TURN},{turn}"
        f"V{arrives - turn:.0f}q0,{turn} -{_TURN},{turn}H{side:.0f}"
    )
    labels = [Label(edge.label, (side + HEAD + 2, leaves + 4))] if edge.label else []
    return Arrow(path, [((side, arrives), (-1, 0))], edge.marked, labels)


def _straight_down(edge: Edge, source: Box, target: Box) -> Arrow:
    x = source.x + source.width / 2
    labels = [Label(edge.label, (x + HEAD, target.y - 4))] if edge.label else []
    return Arrow(
        f"M{x:.0f},{source.y + source.height:.0f}V{target.y:.0f}", [((x, target.y), (0, 1))], edge.marked, labels
    )


def column(diagram: Diagram, layers: Layers) -> Drawing:
    nodes = _from_the_top(diagram, layers)
    row, edges = {node.id: place for place, node in enumerate(nodes)}, dict.fromkeys(diagram.edges)
    down = {edge.source: edge for edge in edges if row[edge.target] == row[edge.source] + 1}
    aside = [edge for edge in edges if edge is not down.get(edge.source) and edge.source != edge.target]
    lanes = _lanes(aside, row)
    number, label = max(lanes.values(), default=-1) + 1, max((width_of(edge.label) for edge in aside), default=0)
    step, clear = min(_LANE, _ALL_LANES / max(number, 1)), HEAD + 4 + min(label, _LONGEST_LABEL) if aside else 0
    width, port = WIDTH - 2 * MARGIN - clear - number * step, _LABELLED_PORT if label else _PORT
    boxes, leaves, y = dict[str, Box](), dict[Edge, float](), float(MARGIN)
    for node in nodes:
        leaving = sorted((edge for edge in aside if edge.source == node.id), key=lambda edge: row[edge.target])
        # The first place on a box is for what arrives, so no arrow starts where a head is.
        leaves |= {edge: y + _FIRST_PORT + place * port for place, edge in enumerate(leaving, node.id in lanes)}
        rows = rows_of(node, width, may_join=True)
        height = max(height_of(rows), 2 * _FIRST_PORT + (len(leaving) - (node.id not in lanes)) * port)
        boxes[node.id] = Box(node, MARGIN, y, width, height, rows)
        y += height + (_GAP_WITH_ARROW if node.id in down else _GAP)
    side, arrows = MARGIN + width, [_straight_down(e, boxes[e.source], boxes[e.target]) for e in down.values()]
    for edge in aside:
        lane = side + clear + (lanes[edge.target] + 1) * step
        arrows.append(_around(edge, side, lane, leaves[edge], boxes[edge.target].y + _FIRST_PORT))
    return Drawing(WIDTH, y - _GAP + MARGIN, list(boxes.values()), arrows)
