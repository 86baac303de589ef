"""The graph as JSON Lines, and merging such lines into a graph.

Of two versions of a node the later `updated` wins, and the greater line breaks a tie. That is a
total order, so graphs that have seen the same lines are equal, in whatever order they saw them.
"""

import json
import re
from collections.abc import Iterable
from datetime import datetime
from graphlib import CycleError, TopologicalSorter
from typing import Any, get_args

from loom_tools import ToolError
from loom_tools.memory.graph import Graph
from loom_tools.memory.node import EdgeType, Node, NodeType, Status, checked, stamp

FORMAT = 1

_ID = "[0-9a-z]{10}"
_PATTERNS = {
    "id": _ID,
    "type": "|".join(get_args(NodeType)),
    "parent": _ID,
    "edge": "|".join(get_args(EdgeType)),
    "status": "|".join(get_args(Status)),
    "commit": "[0-9a-f]+",
}
_TYPES: dict[str, Any] = dict.fromkeys(Node._fields, str) | {"confidence": int, "files": dict}
_OPTIONAL = ("confidence", "parent", "edge", "commit")


def dump(nodes: Iterable[Node]) -> bytes:
    """The export, sorted by id. Ids are random, so two people's additions seldom conflict."""
    return "".join(f"{line}\n" for line in sorted(map(_line, nodes))).encode()


def load(data: bytes, name: str) -> list[Node]:
    """The nodes of an export. One that is there twice, as after a merge, counts once."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ToolError(f"{name} is not UTF-8. Save it as UTF-8.", "parse_error") from error
    nodes: dict[str, Node] = {}
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip() and _beats(node := _node(line), nodes.get(node.id)):
                nodes[node.id] = node
        except ToolError as error:
            raise ToolError(f"{name}, line {number}: {error.message}", "parse_error") from error
    return list(nodes.values())


def news(graph: Graph, nodes: Iterable[Node]) -> list[Node]:
    """The nodes that the graph lacks, or has in an earlier version."""
    return [node for node in nodes if _beats(node, graph.find(node.id))]


def merge(graph: Graph, nodes: Iterable[Node]) -> tuple[int, int]:
    """Store what is new, and return how many nodes were added and how many updated."""
    fresh = {node.id: node for node in news(graph, nodes)}
    parents = {node.id: [node.parent] for node in fresh.values() if node.parent}
    for id, [parent] in parents.items():
        if parent not in fresh and not graph.find(parent):
            raise ToolError(f"The parent of {id}, {parent}, is missing. Restore its line.")
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        raise ToolError(f"{error.args[1][0]} is its own ancestor. Restore its line.") from error
    updated = sum(graph.find(id) is not None for id in fresh)
    for node in sorted(fresh.values(), key=lambda node: node.created):
        graph.put(node)
    return len(fresh) - updated, updated


def _beats(node: Node, held: Node | None) -> bool:
    if held is None or held == node:
        return held is None
    if (node.created, node.parent) != (held.created, held.parent):
        raise ToolError(
            f"Two different nodes have the id {node.id}. Restore the line if it was edited, "
            "or give it another id."
        )
    return (node.updated, _line(node)) > (held.updated, _line(held))


def _line(node: Node) -> str:
    fields = {"format": FORMAT, **node._asdict(), "files": dict(sorted(node.files.items()))}
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))


def _node(line: str) -> Node:
    if line.startswith(("<<<<<<<", "=======", "|||||||", ">>>>>>>")):
        raise ToolError("This is a merge conflict. Delete the markers and keep both sides.")
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise ToolError("This is not JSON. Use a file from `loom decisions export`.") from error
    if not isinstance(fields, dict) or type(version := fields.pop("format", None)) is not int:
        raise ToolError("This is not a node. Use a file from `loom decisions export`.")
    if version > FORMAT:
        raise ToolError(f"It has format {version}, and this Loom reads {FORMAT}. Upgrade Loom.")
    if unknown := fields.keys() - _TYPES.keys():
        raise ToolError(f"{min(unknown)!r} is not a field. Use only: {', '.join(_TYPES)}.")
    node = Node._make(_field(name, fields.get(name)) for name in Node._fields)
    if (node.parent is None) != (node.edge is None):
        raise ToolError("parent and edge go together. Give both or neither.")
    return checked(node)


def _field(name: str, value: Any) -> Any:
    if value is None and name in _OPTIONAL:
        return None
    if _TYPES[name] is type(value):
        if name in ("created", "updated"):
            try:
                if (moment := datetime.fromisoformat(value)).tzinfo and moment.year < 9999:
                    return stamp(moment)
            except (ValueError, OverflowError):
                pass
        elif name == "files":
            if all(type(each) is str and each.isalnum() for each in value.values()):
                return value
        elif name not in _PATTERNS or re.fullmatch(_PATTERNS[name], value):
            return value
    problem = "is missing" if value is None else f"cannot be {json.dumps(value)[:60]}"
    raise ToolError(f"{name} {problem}. Restore the line, or export the file again.")
