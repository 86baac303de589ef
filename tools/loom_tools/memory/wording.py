"""Nodes as text. A description is always indented, so it cannot pass for a line of Loom's."""

from loom_tools.memory.graph import Graph
from loom_tools.memory.node import Node
from loom_tools.memory.targets import split

_LINKS = 5
_MOST_LINKS = 100
_EXCERPT = 600


def headline(graph: Graph, node: Node) -> str:
    facts = [graph.standing(node)]
    if node.confidence is not None:
        facts.append(f"confidence {node.confidence}")
    if changed := graph.changed(node):
        facts.append(_stale(changed))
    return f"{node.type} {node.id} ({', '.join(facts)}): {node.title}"


def body(graph: Graph, node: Node, *, whole: bool = False) -> list[str]:
    """The indented description and files."""
    description = node.description if whole else _cut(node.description, _EXCERPT)
    lines = description.splitlines()
    if node.files:
        lines.append(f"files: {', '.join(map(graph.place.shown, node.files))}")
    return [f"  {line}" for line in lines]


def entry(graph: Graph, node: Node, *, whole: bool = False) -> str:
    """A node with its description, origin and links."""
    lines = [headline(graph, node), *body(graph, node, whole=whole)]
    origin = f" by {node.client}" if node.client else ""
    if node.commit:
        origin += f" at commit {node.commit[:10]}"
    if node.updated != node.created:
        origin += f"; {node.status} {node.updated[:10]}"
    lines.append(f"  logged {node.created[:10]}{origin}")
    if node.parent:
        parent = graph.get(node.parent)
        link = "supersedes" if node.edge == "supersedes" else f"<- {node.edge} from"
        lines.append(f"  {link} {_label(parent)}")
    most = _MOST_LINKS if whole else _LINKS
    children = graph.children(node, most + 1)
    for child in children[:most]:
        link = "superseded by" if child.edge == "supersedes" else f"-> {child.edge}"
        lines.append(f"  {link} {_label(child)}")
    if len(children) > most:
        lines.append("  -> more, in its history")
    return "\n".join(lines)


def reminder(node: Node, path: str, changed: list[str]) -> str:
    """One short line, for the reader of the file with this stored path."""
    symbols = [symbol for file, symbol in map(split, node.files) if symbol and file == path]
    on = f" on {_cut(', '.join(symbols), 100)}" if symbols else ""
    mark = f" ({_stale(changed)}; confirm or supersede it)" if changed else ""
    why = " ".join(node.description.split())
    line = f"{node.type} {node.id}{on}{mark}: {node.title}"
    return f"{line} - {_cut(why, 160)}" if why else line


def _label(node: Node) -> str:
    return f"{node.type} {node.id}: {_cut(node.title, 100)}"


def _stale(changed: list[str]) -> str:
    others = f" and {len(changed) - 1} more" if len(changed) > 1 else ""
    return f"stale: {changed[0]}{others} changed"


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most].rstrip()}..."
