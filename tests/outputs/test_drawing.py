"""Any graph is drawn within its room, with boxes apart, and with each arrow's direction plain."""

import math
import re
from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from planroom.outputs import diagrams
from planroom.outputs.document import Diagram, Edge, Node
from planroom.outputs.drawing.column import WIDTH, column
from planroom.outputs.drawing.layered import layered
from planroom.outputs.drawing.layers import layers_of
from planroom.outputs.drawing.svg import PRINTED_PAGE
from tests.outputs.crowded import crowded_plan

PAIRS = st.lists(
    st.tuples(st.integers(0, 9), st.integers(0, 9)).filter(lambda pair: pair[0] != pair[1]),
    min_size=1,
    max_size=18,
    unique=True,
)


def box_at(drawing, x, y):
    (key,) = [b.node.id for b in drawing.boxes if -1 <= x - b.x <= b.width + 1 and -1 <= y - b.y <= b.height + 1]
    return key


def start_of(arrow):
    return tuple(map(float, re.match(r"M(\d+),(\d+)", arrow.path).groups()))


def as_read(drawing):
    """From each arrow's one end to each of its heads."""
    found = set()
    for arrow in drawing.arrows:
        last = re.search(r"L(\d+),(\d+)$", arrow.path)
        ends = {
            box_at(drawing, *start_of(arrow)),
            box_at(drawing, *(map(float, last.groups()) if last else arrow.heads[0][0])),
        }
        for target in (box_at(drawing, *tip) for tip, _ in arrow.heads):
            found |= {(source, target) for source in ends - {target}}
    return found


@settings(max_examples=60)
@given(PAIRS, st.sampled_from(["", "1, 2"]), st.booleans())
def test_any_graph(pairs, label, is_a_flow):
    nodes = [Node(str(n), f"Part {n}", ["a server " * (n % 3)]) for n in range(max(map(max, pairs)) + 1)]
    edges = [Edge(str(source), str(target), label) for source, target in pairs]
    diagram = Diagram("Any", nodes, edges, is_a_flow, "0" if is_a_flow else "")
    layers = layers_of(diagram)
    for drawing, room in ((layered(diagram, layers, PRINTED_PAGE), PRINTED_PAGE), (column(diagram, layers), WIDTH)):
        if not drawing:
            continue
        assert all(0 <= box.x < box.x + box.width <= drawing.width <= room + 1 for box in drawing.boxes)
        for a, b in combinations(drawing.boxes, 2):
            assert min(a.x + a.width, b.x + b.width) < max(a.x, b.x) or min(a.y + a.height, b.y + b.height) < max(
                a.y, b.y
            )
        assert as_read(drawing) == {(edge.source, edge.target) for edge in edges}
        for arrow in drawing.arrows:
            tips = [tip for other in drawing.arrows if other is not arrow for tip, _ in other.heads]
            assert all(math.dist(start_of(arrow), tip) > 7 for tip in tips)


def test_a_flow_starts_at_the_left_or_the_top_though_it_comes_back():
    plan = crowded_plan()
    (flow,) = diagrams.flow(plan.flows[-1], diagrams.parts_by_name(plan))
    first, *others = layered(flow, layers_of(flow), PRINTED_PAGE).boxes
    assert first.node.title == "Resident"
    assert all(box.x > first.x for box in others) or all(box.y > first.y for box in others)
