"""Nodes as text.

A description is always indented, so it cannot pass for a line of Loom's. Text that came from a
repository is also quoted, with its source, so that it cannot pass for Loom's advice.
"""

from collections.abc import Sequence

from loom_tools.memory.conflicts import Conflict, rivals_of
from loom_tools.memory.graph import Graph
from loom_tools.memory.node import Node, as_word, quoted
from loom_tools.memory.staleness import describe, differences
from loom_tools.memory.targets import split
from loom_tools.memory.work_tree import WorkTree

_LINKS = 5
_MOST_LINKS = 100
_EXCERPT = 600


def headline(graph: Graph, node: Node) -> str:
    facts = [graph.standing(node)]
    if node.confidence is not None:
        facts.append(f"confidence {node.confidence}")
    if rivals := rivals_of(graph, node):
        facts.append(f"in conflict with {', '.join(rivals)}")
    if found := graph.differences(node):
        facts.append(f"stale: {describe(graph.tree, node, found)}")
    return f"{node.type} {node.id} ({', '.join(facts)}): {_text(node, node.title)}{source_of(node)}"


def body(graph: Graph, node: Node, *, whole: bool = False) -> list[str]:
    """The indented description and files."""
    description = node.description if whole else _cut(node.description, _EXCERPT)
    lines = [f"> {line}" if node.source else line for line in description.splitlines()]
    if node.files:
        lines.append(f"files: {', '.join(_place(graph.tree, *at) for at in node.files.items())}")
    return [f"  {line}" for line in lines]


def entry(graph: Graph, node: Node, *, whole: bool = False) -> str:
    """A node with its description, origin and links."""
    lines = [headline(graph, node), *body(graph, node, whole=whole)]
    origin = f" by {_text(node, node.client)}" if node.client else ""
    if node.commit:
        origin += f" at commit {node.commit[:10]}"
    if node.author:
        origin += f" for {_text(node, node.author)}"
    if node.updated != node.created and not (node.record and node.record.status == node.status):
        origin += f"; {node.status} {node.updated[:10]}"
    lines.append(f"  logged {node.created[:10]}{origin}")
    if node.parent:
        parent = graph.get(node.parent)
        link = "supersedes" if node.edge == "supersedes" else f"<- {node.edge} from"
        lines.append(f"  {link} {_label(parent)}")
    most = _MOST_LINKS if whole else _LINKS
    if node.record:
        newer = [each for each in map(graph.get, graph.successors(node)) if each.record]
        links = [f"  supersedes {_label(each)}" for each in graph.predecessors(node)]
        links += [f"  superseded by {_label(each)}" for each in newer]
        lines += links[:most] + (["  and more, in its record"] if len(links) > most else [])
    children = graph.children(node, most + 1)
    for child in children[:most]:
        link = "superseded by" if child.edge == "supersedes" else f"-> {child.edge}"
        lines.append(f"  {link} {_label(child)}")
    if len(children) > most:
        lines.append("  -> more, in its history")
    return "\n".join(lines)


def reminder(
    tree: WorkTree, node: Node, path: str, targets: Sequence[str], rivals: Sequence[str]
) -> str:
    """One short line, for the reader of the file at `path`, to which `targets` lead."""
    here = {each: tree.find(each, was) for each, was in node.files.items() if each in targets}
    symbols = [symbol for old, now in here.items() if (symbol := split(now or old)[1])]
    on = f" on {_cut(', '.join(map(as_word, symbols)), 100)}" if symbols else ""
    facts = []
    if moves := [(old, now) for old, now in here.items() if now and now != old]:
        old, now = (as_word(tree.place.shown(each)) for each in moves[0])
        facts.append(f"logged on {old}" if split(moves[0][1])[0] == path else f"moved to {now}")
    if rivals:
        facts.append(f"in conflict with {', '.join(rivals)}: abandon all but one")
    if found := differences(tree, node):
        facts.append(f"stale: {describe(tree, node, found)}; confirm or supersede it")
    marks = f" ({'; '.join(facts)})" if facts else ""
    line = f"{node.type} {node.id}{on}{marks}: {_text(node, node.title)}"
    why = _cut(" ".join(node.description.split()), 160)
    return (f"{line} - {_text(node, why)}" if why else line) + source_of(node)


def conflict(found: Conflict, most: int = 60) -> str:
    named = [f"{node.id} {quoted(node.title, most)}{source_of(node)}" for node in found.rivals[:2]]
    others = f" and {len(found.rivals) - 2} more" if len(found.rivals) > 2 else ""
    return f"{' and '.join(named)}{others} each supersede {found.over}"


def source_of(node: Node) -> str:
    """What follows its text. It is empty for a node that was logged here."""
    return f" (quoted from {as_word(node.source)})" if node.source else ""


def _place(tree: WorkTree, target: str, was: str) -> str:
    name, now = as_word(tree.place.shown(target)), tree.find(target, was)
    return f"{as_word(tree.place.shown(now))} (was {name})" if now and now != target else name


def _label(node: Node) -> str:
    return f"{node.type} {node.id}: {_text(node, _cut(node.title, 100))}{source_of(node)}"


def _text(node: Node, text: str) -> str:
    return quoted(text) if node.source else text


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most].rstrip()}..."
