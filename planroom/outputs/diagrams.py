"""The plan's three diagrams, made from its data."""

from itertools import pairwise

from planroom.outputs.document import Diagram, Edge, Node
from planroom.plan.model import USER, Plan
from planroom.plan.order import critical_path, dependencies, ordered_tasks

_CARDINALITY = {"one-to-one": "1:1", "one-to-many": "1:N", "many-to-many": "N:M"}
_FIELDS_SHOWN = 8


def _diagram(title: str, nodes: list[Node], edges: list[Edge]) -> Diagram:
    """A plan edited by hand may repeat an ID or dangle a link. The checks report that; the picture skips it."""
    known = {node.id: node for node in nodes}
    return Diagram(title, list(known.values()), [e for e in edges if e.source in known and e.target in known])


def architecture(plan: Plan) -> Diagram:
    nodes = [Node(c.id, c.name, [c.id]) for c in plan.components]
    if any(USER in (flow.source, flow.target) for flow in plan.flows):
        nodes.insert(0, Node(USER, "User", linked=False))
    return _diagram(
        "Architecture", nodes, [Edge(f.source, f.target, str(step)) for step, f in enumerate(plan.flows, 1)]
    )


def data_model(plan: Plan) -> Diagram:
    nodes = []
    for entity in plan.entities:
        more = len(entity.fields) - _FIELDS_SHOWN
        nodes.append(
            Node(entity.id, entity.name, entity.fields[:_FIELDS_SHOWN] + ([f"and {more} more"] if more > 0 else []))
        )
    return _diagram("Data model", nodes, [Edge(r.source, r.target, _CARDINALITY[r.kind]) for r in plan.relations])


def task_graph(plan: Plan) -> Diagram:
    path = critical_path(plan)
    on_path, steps = set(path), set(pairwise(path))
    nodes = [Node(task.id, task.id, [task.title], task.id in on_path) for task in ordered_tasks(plan)]
    edges, behind = [], dict[str, set[str]]()
    for task_id, needs in dependencies(plan).items():
        # An arrow that a longer chain implies adds nothing but clutter.
        implied = set[str]().union(*(behind[need] for need in needs))
        behind[task_id] = implied.union(needs)
        edges += [Edge(need, task_id, marked=(need, task_id) in steps) for need in needs if need not in implied]
    return _diagram("Task graph", nodes, edges)
