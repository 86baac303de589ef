"""Nodes as a diagram. A title is escaped, so that it is never read as the diagram's syntax."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from loom_tools.memory.graph import Graph
from loom_tools.memory.node import Node

_RETIRED = ("abandoned", "rejected", "superseded")


def mermaid(graph: Graph, nodes: Sequence[Node]) -> str:
    lines = ["flowchart TD", "  classDef retired stroke-dasharray: 4 4, opacity: 0.6"]
    for node, label, retired in _boxes(graph, nodes):
        escaped = (re.sub(r"[^\w ,.]|_", lambda m: f"#{ord(m[0])};", line) for line in label)
        lines.append(f'  n{node.id}["{"<br>".join(escaped)}"]' + (":::retired" if retired else ""))
    lines += [f"  n{start} -->|{edge}| n{end}" for start, edge, end in _arrows(nodes)]
    return "\n".join(lines)


def dot(graph: Graph, nodes: Sequence[Node]) -> str:
    lines = ["digraph decisions {", "  node [shape=box]"]
    for node, label, retired in _boxes(graph, nodes):
        escaped = (re.sub(r'["\\]', r"\\\g<0>", line).replace("&", "&amp;") for line in label)
        text = r"\n".join(escaped)
        lines.append(f'  n{node.id} [label="{text}"{", style=dashed" * retired}]')
    lines += [f'  n{start} -> n{end} [label="{edge}"]' for start, edge, end in _arrows(nodes)]
    return "\n".join([*lines, "}"])


def _boxes(graph: Graph, nodes: Sequence[Node]) -> Iterator[tuple[Node, list[str], bool]]:
    for node in nodes:
        standing = graph.standing(node)
        heading = f"{node.type} {node.id}, {standing}" + (
            ", stale" if graph.differences(node) else ""
        )
        yield node, [heading, *textwrap.wrap(node.title, 48)], standing in _RETIRED


def _arrows(nodes: Sequence[Node]) -> Iterator[tuple[str, str, str]]:
    """Each reads as a sentence, so `supersedes` points from the child to its parent."""
    drawn = {node.id for node in nodes}
    for node in nodes:
        older = node.record.supersedes if node.record else ()
        yield from ((node.id, "supersedes", id) for id in older if id in drawn)
        if node.parent and node.edge and node.parent in drawn:
            if node.edge == "supersedes":
                yield node.id, node.edge, node.parent
            else:
                yield node.parent, node.edge, node.id
