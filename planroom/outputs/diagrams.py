"""The plan's diagrams, made from its data. Each is left out where it would show nothing, or be a tangle."""

from collections.abc import Iterable
from itertools import pairwise

from planroom.outputs.document import Diagram, Edge, Node
from planroom.plan.items import Component, Flow, Task
from planroom.plan.model import Plan
from planroom.plan.order import critical_path, dependencies, ordered_tasks
from planroom.spec.contract import SESSIONS, Contract

_CARDINALITY = {"one-to-one": "1:1", "one-to-many": "1:N"}
_MOST_BOXES, _MOST_ARROWS = 60, 200
_TASKS_IN_A_GRAPH = 12  # as many as a printed page holds
_FEWEST_STEPS, _FEWEST_PARTIES, _SHORTEST_PATH = 6, 4, 3
Parts = dict[str, Component]


def _diagram(title: str, nodes: Iterable[Node], edges: Iterable[Edge], start: str = "") -> list[Diagram]:
    """A plan edited by hand may repeat an ID or dangle a link. The checks report that; the picture skips it."""
    known = {node.id: node for node in nodes}
    arrows = [edge for edge in edges if edge.source in known and edge.target in known and edge.source != edge.target]
    if not arrows or len(known) > _MOST_BOXES or len(arrows) > _MOST_ARROWS:
        return []
    return [Diagram(title, list(known.values()), arrows, bool(start), start)]


def parts_by_name(plan: Plan) -> Parts:
    return {part.name.casefold(): part for part in reversed(plan.components)}


def _part(part: Component) -> Node:
    return Node(part.id, part.name, [part.runs_on] if part.runs_on else [])


def _party(name: str, parts: Parts) -> Node:
    if part := parts.get(name.casefold()):
        return _part(part)
    return Node(f"outside {name.casefold()}", name, ["(outside)"], linked=False, outside=True)


def architecture(plan: Plan) -> list[Diagram]:
    parts, nodes, edges = parts_by_name(plan), [*map(_part, plan.components)], []
    for part in plan.components:
        for other in (_party(name, parts) for name in part.talks_to):
            nodes.append(other)
            edges.append(Edge(part.id, other.id))
    return _diagram("Architecture", nodes, dict.fromkeys(edges))


def flow(shown: Flow, parts: Parts) -> list[Diagram]:
    """A short flow, or one that never comes back to a party, reads best as its list alone."""
    nodes, steps = dict[str, Node](), dict[tuple[str, str], list[str]]()
    for number, hop in enumerate(shown.steps, 1):
        source, target = _party(hop.source, parts), _party(hop.target, parts)
        nodes |= {source.id: source, target.id: target}
        steps.setdefault((source.id, target.id), []).append(str(number))
    if len(shown.steps) < _FEWEST_STEPS or not _FEWEST_PARTIES <= len(nodes) <= len(shown.steps):
        return []
    edges = [Edge(*ends, ", ".join(numbers)) for ends, numbers in steps.items()]
    return _diagram(shown.name, nodes.values(), edges, start=edges[0].source)


def data_model(contract: Contract) -> list[Diagram]:
    """Each table with its keys. The other fields are listed under it."""
    nodes = [
        Node(table.id, table.name, [column.name for column in table.columns if column.references])
        for table in contract.tables()
        if table.origin != SESSIONS
    ]
    return _diagram("Data model", nodes, [Edge(r.source, r.target, _CARDINALITY[r.kind]) for r in contract.relations])


def _task_graph(title: str, tasks: list[Task], needs: dict[str, list[str]], path: dict[str, str]) -> Diagram:
    """`path` has each task of the critical path, with the one before it."""
    nodes, edges, behind = dict[str, Node](), [], dict[str, set[str]]()
    for task in tasks:
        near = [need for need in needs[task.id] if need in behind]
        earlier = ", ".join(need for need in needs[task.id] if need not in behind)
        # An arrow that a longer chain implies adds nothing but clutter.
        implied = set[str]().union(*(behind[need] for need in near))
        behind[task.id] = implied.union(near)
        edges += [Edge(need, task.id, marked=path.get(task.id) == need) for need in near if need not in implied]
        name = f"{task.id}, after {earlier}" if earlier else task.id
        nodes[task.id] = Node(task.id, name, [task.title], task.id in path)
    return Diagram(title, list(nodes.values()), edges, is_in_order=True)


def task_graphs(plan: Plan) -> list[Diagram]:
    """One for each stretch of tasks, whose links to an earlier one are written out. A plain chain or fan needs none."""
    tasks, needs, longest = ordered_tasks(plan), dependencies(plan), critical_path(plan)
    if not _SHORTEST_PATH <= len(longest) < len(tasks):
        return []
    path, graphs = {task: before for before, task in pairwise(["", *longest])}, []
    for start in range(0, len(tasks), _TASKS_IN_A_GRAPH):
        part = tasks[start : start + _TASKS_IN_A_GRAPH]
        title = f"Tasks {start + 1} to {start + len(part)} of {len(tasks)}"
        graphs.append(_task_graph(title if len(part) < len(tasks) else "Task graph", part, needs, path))
    return graphs
