"""Renders a diagram as Mermaid that parses whatever its labels hold."""

import re

from planroom.outputs.document import Diagram, Edge, Node
from planroom.text import shorten

# Mermaid refuses more than 500 edges or 50,000 characters, so a large graph becomes several.
_MOST_EDGES = 450
_MOST_CHARS = 45_000
# All becomes a character code, but for letters, digits, and what means nothing to Mermaid where it stands.
_SPECIAL = re.compile(r"(?P<plain>(?<=[^\W_])_(?=[^\W_])|(?<=\d):(?=\w))|[^\w .,()/'-]|_")


def _label(text: str) -> str:
    text = shorten(text, 60)
    coded = _SPECIAL.sub(lambda found: found["plain"] or f"#{ord(found[0])};", text)
    # Mermaid takes "direction TB" as a statement, even between quotes.
    return re.sub(r"(?i)(direction) ", r"\1#32;", coded) or "#32;"


def _node(node: Node, name: str) -> str:
    label = f'["{"<br/>".join(map(_label, [node.title, *node.lines]))}"]'
    text = f"  {name}({label})" if node.outside else f"  {name}{label}"
    return text + (f"\n  class {name} marked" if node.marked else "")


def _edge(edge: Edge, names: dict[str, str]) -> str:
    label = f'|"{_label(edge.label)}"|' if edge.label else ""
    return f"  {names[edge.source]} {'==>' if edge.marked else '-->'}{label} {names[edge.target]}"


def to_mermaid(diagram: Diagram) -> list[str]:
    names = {node.id: f"n{place}" for place, node in enumerate(diagram.nodes)}
    nodes = {node.id: _node(node, names[node.id]) for node in diagram.nodes}
    incoming: dict[str, list[Edge]] = {key: [] for key in nodes}
    for edge in diagram.edges:
        incoming[edge.target].append(edge)
    parts: list[dict[str, None]] = []
    edges = chars = 0
    for key, arriving in incoming.items():
        lines = [nodes[key], *(line for edge in arriving for line in (nodes[edge.source], _edge(edge, names)))]
        if not parts or edges + len(arriving) > _MOST_EDGES or chars + sum(map(len, lines)) > _MOST_CHARS:
            parts.append({})
            edges = chars = 0
        edges += len(arriving)
        chars += sum(len(line) + 1 for line in dict.fromkeys(lines) if line not in parts[-1])
        parts[-1] |= dict.fromkeys(lines)
    style = ["  classDef marked stroke:#d9480f,stroke-width:3px"] if any(node.marked for node in diagram.nodes) else []
    return ["\n".join(["flowchart LR", *lines, *style]) for lines in parts]
