"""The plan's three diagrams, made from its data."""

from itertools import pairwise

from planroom.outputs.document import Diagram, Edge, Node
from planroom.plan.model import USER, Plan
from planroom.plan.order import critical_path, dependencies, ordered_tasks

_CARDINALITY = {"one-to-one": "1:1", "one-to-many": "1:N", "many-to-many": "N:M"}
_FIELDS_SHOWN = 8
_TASKS_IN_A_GRAPH = 20  # more than this is a tangle that no screen holds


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


def task_graphs(plan: Plan) -> list[Diagram]:
    """One graph, or for a large plan one for each stretch of tasks. Links to an earlier one are then written out."""
    path = critical_path(plan)
    on_path, steps = set(path), set(pairwise(path))
    edges, behind = [], dict[str, set[str]]()
    for task_id, needs in dependencies(plan).items():
        # An arrow that a longer chain implies adds nothing but clutter.
        implied = set[str]().union(*(behind[need] for need in needs))
        behind[task_id] = implied.union(needs)
        edges += [Edge(need, task_id, marked=(need, task_id) in steps) for need in needs if need not in implied]
    tasks, graphs = ordered_tasks(plan), []
    for start in range(0, len(tasks), _TASKS_IN_A_GRAPH):
        part = {task.id: task for task in tasks[start : start + _TASKS_IN_A_GRAPH]}
        arriving = [edge for edge in edges if edge.target in part]
        nodes = []
        for key, task in part.items():
            earlier = ", ".join(edge.source for edge in arriving if edge.target == key and edge.source not in part)
            nodes.append(Node(key, f"{key}, after {earlier}" if earlier else key, [task.title], key in on_path))
        title = f"Tasks {start + 1} to {start + len(part)} of {len(tasks)}"
        graphs.append(_diagram(title if len(tasks) > _TASKS_IN_A_GRAPH else "Task graph", nodes, arriving))
    return graphs
