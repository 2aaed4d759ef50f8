"""Sorts a diagram's boxes into layers. fast-sugiyama ranks them, and orders each layer so that few arrows cross."""

from collections import defaultdict
from dataclasses import dataclass

from fast_sugiyama import from_edges

from planroom.outputs.document import Diagram, Edge

Stop = str | tuple[int, int]  # a box's ID, or a place where an arrow passes through a layer


@dataclass(frozen=True)
class Route:
    """One line for the edges between two boxes. It has a stop in each layer, from the earliest on."""

    stops: list[Stop]
    edges: list[Edge]


@dataclass(frozen=True)
class Layers:
    stops: list[list[Stop]]
    routes: list[Route]


def _reading_order(diagram: Diagram) -> dict[str, int]:
    """As many edges as can be go forward in it. In a cycle, the box that is reached first comes first."""
    listed = [node.id for node in diagram.nodes]
    if diagram.is_in_order:
        return {key: place for place, key in enumerate(listed)}
    following, seen, finished = defaultdict(list), set(), []
    for edge in diagram.edges:
        following[edge.source].append(edge.target)

    def visit(key: str) -> None:
        if key not in seen:
            seen.add(key)
            for target in following[key]:
                visit(target)
            finished.append(key)

    targets = {edge.target for edge in diagram.edges}
    for key in sorted(listed, key=lambda key: key in targets):
        visit(key)
    return {key: place for place, key in enumerate(reversed(finished))}


def _routes(stops: list[Stop], edges: list[Edge]) -> list[Route]:
    """A short line has no room for two labels, so each way then gets its own."""
    if stops[2:] or not any(edge.label for edge in edges):
        return [Route(stops, edges)] if edges else []
    ways = ([edge for edge in edges if edge.target == end] for end in reversed(stops))
    return [Route(stops, way) for way in ways if way]


def layers_of(diagram: Diagram) -> Layers:
    order, between = _reading_order(diagram), defaultdict(list)
    for edge in diagram.edges:
        if edge.source != edge.target:
            first, last = sorted((edge.source, edge.target), key=order.__getitem__)
            between[first, last].append(edge)
    for key in [key for key in order if diagram.start not in ("", key) and all(key != b for _, b in between)]:
        between[diagram.start, key] = []  # it only sets the layers, and is not drawn
    # Ours are negative, to tell them from the stops that the library adds.
    number = {node.id: -1 - place for place, node in enumerate(diagram.nodes)}
    named, pairs = {n: key for key, n in number.items()}, sorted((number[a], number[b]) for a, b in between)
    # Swapping neighbours saves a few crossings, but takes seconds on a large graph.
    groups = from_edges(pairs, vertex_spacing=10, dummy_vertices=True, transpose=len(pairs) < 60) if pairs else []
    stops, routes = defaultdict[int, list[Stop]](list), []
    for group, (positions, _, _, edges) in enumerate(sorted(groups, key=lambda each: -len(each[0]))):
        stop: dict[int, Stop] = {int(n): named.get(int(n), (group, int(n))) for n, _ in positions}
        top = max(y for _, (_, y) in positions)
        for n, (_, y) in sorted(positions, key=lambda position: position[1][0]):
            stops[round((top - y) / 10)].append(stop[int(n)])
        following = {int(source): int(target) for source, target in edges or []}
        for chain in ([int(source), int(target)] for source, target in edges or [] if int(source) < 0):
            while chain[-1] >= 0:
                chain.append(following[chain[-1]])
            routes += _routes([stop[n] for n in chain], between[named[chain[0]], named[chain[-1]]])
    found, joined = [stops[layer] for layer in sorted(stops)] or [[]], {key for pair in between for key in pair}
    for key in (key for key in number if key not in joined):
        min(found, key=len).append(key)
    rows = ([number[stop] for stop in layer if isinstance(stop, str)] for layer in found)
    if next(
        (row[-1] > row[0] for row in rows if row[1:]), False
    ):  # what is listed first stands at the left, or at the top
        found = [layer[::-1] for layer in found]
    return Layers(found, routes)
