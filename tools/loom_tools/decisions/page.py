"""The graph as a Markdown page for a person to review. Stored text is escaped, so it stays text."""

import hashlib
import re

from loom_tools.memory.conflicts import conflicts_in, rivals_of
from loom_tools.memory.graph import Graph
from loom_tools.memory.node import Node
from loom_tools.memory.staleness import describe
from loom_tools.text.wording import counted

_MARK = "<!-- Written by `loom decisions export --format markdown`. Checksum: {} -->\n"
_MARKUP = re.compile(r"[\\`*\[\]<>&~|#${}]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|^[-+=:]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])")


def page(graph: Graph) -> str:
    """The same graph and files give the same page, so that a diff of it shows only news."""
    nodes = graph.everything()[::-1]
    stale = {
        node.id: _escaped(describe(graph.tree, node, found))
        for node in nodes
        if (found := graph.differences(node))
    }
    conflicts, active = conflicts_in(graph, -1), graph.active_ids()
    blocks = [
        "# Decisions",
        f"{counted(len(nodes), 'node')}: {len(active):,} active, {len(stale):,} stale, "
        f"{counted(len(conflicts), 'conflict')}.",
        *(f"Note: {_escaped(note)}" for note in graph.notes),
    ]
    lists = {
        "Conflicts": [
            f"- {' and '.join(map(_link, rivals))} each supersede {_link(graph.get(over))}. "
            "Abandon all but one."
            for over, rivals in conflicts
        ],
        "Stale": [f"- {_link(node)}: {stale[node.id]}" for node in nodes if node.id in stale],
    }
    for heading, items in lists.items():
        blocks += [f"## {heading}", "\n".join(items)] if items else []
    for heading, is_active in ("Active", True), ("No longer active", False):
        if some := [node for node in nodes if (node.id in active) == is_active]:
            blocks += [f"## {heading}", *(_entry(graph, n, stale.get(n.id)) for n in some)]
    body = "\n" + "\n\n".join(blocks) + "\n"
    return _MARK.format(_checksum(body)) + body


def why_not_replace(text: str) -> str | None:
    """None if nothing would be lost: the file is empty, or a page as it was written."""
    first, _, body = text.partition("\n")
    if not text.strip() or first.strip() == _MARK.format(_checksum(body)).strip():
        return None
    if first.startswith(_MARK.partition("{")[0]):
        return "has been edited since it was exported"
    return "is not a page that this command wrote"


def _checksum(body: str) -> str:
    """Line ends and an editor's trimming of spaces do not count."""
    return hashlib.sha256("".join(body.split()).encode(errors="replace")).hexdigest()[:12]


def _entry(graph: Graph, node: Node, stale: str | None) -> str:
    facts = [f"{node.type.capitalize()} `{node.id}`", graph.standing(node), node.created[:10]]
    if node.confidence is not None:
        facts.append(f"confidence {node.confidence}")
    if node.author or node.client:
        facts.append(f"by {_escaped(node.author or node.client)}")
    items = [", ".join(facts)]
    if rivals := rivals_of(graph, node):
        items.append(f"**In conflict** with {', '.join(_link(graph.get(id)) for id in rivals)}")
    if stale:
        items.append(f"**Stale**: {stale}")
    if node.source:
        items.append(f"Quoted from {_escaped(node.source)}")
    if node.files:
        items.append(f"Files: {', '.join(_escaped(graph.place.shown(f)) for f in node.files)}")
    if node.parent and node.edge != "supersedes":
        items.append(f"From {_link(graph.get(node.parent))} (`{node.edge}`)")
    items += [f"Supersedes {_link(older)}" for older in graph.predecessors(node)]
    items += [f"Superseded by {_link(graph.get(id))}" for id in graph.successors(node)]
    items += [
        f"Leads to {_link(child)} (`{child.edge}`)"
        for child in graph.children(node, -1)
        if child.edge != "supersedes"
    ]
    heading = f'### <a id="{node.id}"></a>{_escaped(node.title)}'
    blocks = [heading, "\n".join(f"- {item}" for item in items), _quote(node.description)]
    return "\n\n".join(filter(None, blocks))


def _quote(text: str) -> str:
    """With its line breaks and its indentation."""
    paragraphs = (
        "\\\n> ".join(_indent(line) + _escaped(line) for line in paragraph.split("\n"))
        for paragraph in re.split(r"\n\s*\n", text)
    )
    return "> " + "\n>\n> ".join(paragraphs) if text else ""


def _indent(line: str) -> str:
    return "&nbsp;" * len(line[: -len(line.lstrip())].expandtabs(4))


def _link(node: Node) -> str:
    return f"[{_escaped(node.title)}](#{node.id})"


def _escaped(text: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", " ".join(text.strip().splitlines())))
