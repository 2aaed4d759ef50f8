"""Lays the layers out, across the page or down it, within a given width. Each arrow has its own place on a box."""

from collections import defaultdict
from itertools import accumulate, pairwise
from statistics import fmean

from planroom.outputs.document import Diagram
from planroom.outputs.drawing.layers import Layers, Route, Stop
from planroom.outputs.drawing.shapes import (
    HEAD,
    LINE,
    MARGIN,
    Arrow,
    Box,
    Drawing,
    Label,
    Point,
    height_of,
    rows_of,
    width_of,
    widths_of,
)

_NARROW_BOX, _LONGEST_WORD, _WIDE_BOX = 104, 160, 250
_SPACE, _PORT, _LABELLED_PORT, _WIDEST_PORT = 10, 10, 15, 24  # between boxes, and between arrows on one
_SWEEPS = 8


def _in_order(wanted: list[float]) -> list[float]:
    """The nearest values that never fall."""
    pools: list[list[float]] = []
    for value in wanted:
        pools.append([value])
        while pools[1:] and fmean(pools[-2]) > fmean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    return [mean for pool in pools for mean in [fmean(pool)] * len(pool)]


def _spread(layers: Layers, sizes: dict[Stop, float]) -> tuple[dict[Stop, float], float]:
    """Each stop's centre, as near to its neighbours' as the fullest layer's breadth allows; and that breadth."""
    near, packed, totals = defaultdict(list), dict[Stop, float](), []
    for one, other in (pair for route in layers.routes for pair in pairwise(route.stops)):
        near[one].append(other)
        near[other].append(one)
    for layer in layers.stops:
        ends = [*accumulate(sizes[stop] + _SPACE for stop in layer)]
        packed |= {stop: end - _SPACE - sizes[stop] / 2 for stop, end in zip(layer, ends, strict=True)}
        totals.append(ends[-1] - _SPACE)
    rooms = [(layer, max(totals) - total) for layer, total in zip(layers.stops, totals, strict=True)]
    centres = {stop: packed[stop] + room / 2 for layer, room in rooms for stop in layer}
    for sweep in range(_SWEEPS):
        for layer, room in rooms[:: -1 if sweep % 2 else 1]:
            wanted = [fmean([centres[each] for each in near[stop] or [stop]]) - packed[stop] for stop in layer]
            for stop, shift in zip(layer, _in_order(wanted), strict=True):
                centres[stop] = packed[stop] + min(max(shift, 0), room)
    return centres, max(totals)


class _Layout:
    """It works in two measures: along the arrows, and across them."""

    def __init__(self, diagram: Diagram, layers: Layers, *, downward: bool) -> None:
        self._diagram, self._layers, self._downward = diagram, layers, downward
        self._label = max((width_of(edge.label) for edge in diagram.edges), default=0)
        self._ends: dict[tuple[Stop, int], list[Route]] = defaultdict(list)  # by box, and by the end of the route
        for route in layers.routes:
            for end in (0, -1):
                self._ends[route.stops[end], end].append(route)
        self._port = _PORT if not self._label else self._label + _PORT if downward else _LABELLED_PORT

    def _for_ports(self, key: str) -> float:
        return max(len(self._ends[key, end]) for end in (0, -1)) * self._port + _SPACE

    def _gap(self, layer: list[Stop]) -> float:
        """After a layer. Many arrows need more room to be told apart."""
        leaving = sum(len(self._ends[stop, 0]) if isinstance(stop, str) else 1 for stop in layer)
        if self._downward:
            return min(20 + 3 * leaving, 44) + (LINE if self._label else 0)
        return min(28 + 3 * leaving, 64) + self._label * 0.7

    def box_width(self, room: float) -> float | None:
        nodes, layers, room = self._diagram.nodes, self._layers.stops, room - 2 * MARGIN
        word, line = (max(widths) for widths in zip(*map(widths_of, nodes), strict=True))
        least = max(min(word, _LONGEST_WORD), min(line, _NARROW_BOX))
        if self._downward:
            least = max(least, *(self._for_ports(node.id) for node in nodes))
            boxes = [sum(isinstance(stop, str) for stop in layer) for layer in layers]
            most = min((room - _SPACE * (len(layer) - 1)) / max(n, 1) for layer, n in zip(layers, boxes, strict=True))
        else:
            most = (room - sum(map(self._gap, layers[:-1]))) / len(layers)
        return min(most, max(least, min(line, _WIDE_BOX))) if most >= least else None

    def _point(self, along: float, across: float) -> Point:
        return (across + MARGIN, along + MARGIN) if self._downward else (along + MARGIN, across + MARGIN)

    def drawing(self, width: float) -> Drawing:
        rows = {node.id: rows_of(node, width) for node in self._diagram.nodes}
        lengths = {stop: 0.0 for layer in self._layers.stops for stop in layer}
        breadths = dict(lengths)
        for key, own in rows.items():
            tall = height_of(own)
            lengths[key], breadths[key] = (tall, width) if self._downward else (width, max(tall, self._for_ports(key)))
        centres, breadth = _spread(self._layers, breadths)
        bands, start, end = dict[Stop, tuple[float, float]](), 0.0, 0.0
        for layer in self._layers.stops:
            end = start + max(lengths[stop] for stop in layer)
            bands |= dict.fromkeys(layer, (start, end))
            start = end + self._gap(layer)
        boxes = []
        for node in self._diagram.nodes:
            key = node.id
            x, y = self._point(fmean(bands[key]) - lengths[key] / 2, centres[key] - breadths[key] / 2)
            boxes.append(Box(node, x, y, width, lengths[key] if self._downward else breadths[key], rows[key]))
        arrows = []
        for route in self._layers.routes:
            first, *between, last = route.stops
            out, into = (self._port_of(route, side, centres, breadths) for side in (0, -1))
            spans = [((fmean(bands[first]) + lengths[first] / 2, bands[first][1]), out)]
            spans += [(bands[stop], centres[stop]) for stop in between]
            spans.append(((bands[last][0], fmean(bands[last]) - lengths[last] / 2), into))
            arrows.append(self._arrow(route, spans))
        right, bottom = self._point(end, breadth)
        return Drawing(right + MARGIN, bottom + MARGIN, boxes, arrows)

    def _port_of(self, route: Route, end: int, centres: dict[Stop, float], breadths: dict[Stop, float]) -> float:
        key = route.stops[end]
        routes = sorted(self._ends[key, end], key=lambda each: centres[each.stops[-2 if end else 1]])
        step = min(max(_WIDEST_PORT, self._port), (breadths[key] - _SPACE) / len(routes))
        return centres[key] + (routes.index(route) - (len(routes) - 1) / 2) * step

    def _arrow(self, route: Route, spans: list[tuple[tuple[float, float], float]]) -> Arrow:
        """It is straight within each layer, and for a head's length at an end that has one. It curves in between."""

        def at(along: float, across: float) -> str:
            return "{:.0f},{:.0f}".format(*self._point(along, across))

        (start, _), (_, finish), targets = spans[0][0], spans[-1][0], {edge.target for edge in route.edges}
        path = f"M{at(start, spans[0][1])}"
        for ((_, leave), was), ((enter, _), now) in pairwise(spans):
            leave = max(leave, start + HEAD * (route.stops[0] in targets))
            enter = min(enter, finish - HEAD * (route.stops[-1] in targets))
            middle = (leave + enter) / 2
            path += f"L{at(leave, was)}C{at(middle, was)} {at(middle, now)} {at(enter, now)}"
        arrow = Arrow(f"{path}L{at(finish, spans[-1][1])}", [], any(edge.marked for edge in route.edges))
        for end, along, way in ((0, start, -1), (-1, finish, 1)):
            if arriving := [edge for edge in route.edges if edge.target == route.stops[end]]:
                x, y = self._point(along, spans[end][1])
                arrow.heads.append(((x, y), (0, way) if self._downward else (way, 0)))
                text = ", ".join(dict.fromkeys(edge.label for edge in arriving if edge.label))
                arrow.labels += [self._label_at(text, x, y, way)] if text else []
        return arrow

    def _label_at(self, text: str, x: float, y: float, way: int) -> Label:
        """Beside its own head."""
        if self._downward:
            return Label(text, (x + 6, y + 4 - way * 8))
        return Label(text, (x - way * (HEAD + 1), y - 3), "end" if way > 0 else "start")


def layered(diagram: Diagram, layers: Layers, room: float) -> Drawing | None:
    """From left to right if that fits, and else from the top down."""
    for downward in (False, True):
        layout = _Layout(diagram, layers, downward=downward)
        if width := layout.box_width(room):
            return layout.drawing(width)
    return None
