"""The graph as JSON Lines, and merging such lines into a graph.

Of two versions of a node the later `updated` wins, and the greater line breaks a tie. That is a
total order, so graphs that have seen the same lines are equal, in whatever order they saw them.

An export is UTF-8, with one node a line, sorted by id. A line has `format`, `id`, `type`, `title`,
`description`, `confidence`, `parent`, `edge`, `status`, `created`, `updated`, `commit`, `client`,
`files` and `author`. Times look like `2026-03-02T09:30:00.000000Z`. `files` maps each target, such
as `cart.py::Cart.total` or `api/**`, to what `fingerprints` defines. A node that was made of a
decision record also has `record`, with the fields of `Origin`. Only such a node's `created` may
differ between versions.

Format 1 has no `author`, and its fingerprint is 16 hex digits of the exact text's SHA-256. Until
such a node is confirmed, a reformat makes it stale, and it follows only git's renames and files
that moved unchanged.

The chance that any two of 50,000 ids collide is about one in a million. A merge then stops.
"""

import json
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple, get_args

from loom_tools.errors import ToolError
from loom_tools.memory import wording
from loom_tools.memory.conflicts import conflicts_in
from loom_tools.memory.fingerprints import ANY, HASH_LENGTH
from loom_tools.memory.graph import Graph
from loom_tools.memory.node import (
    EdgeType,
    Node,
    NodeType,
    Origin,
    Status,
    checked,
    one_line,
    quoted,
    stamp,
)

FORMAT = 2
"""A line that needs nothing of it is still written in format 1, as it always was."""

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
del _TYPES["source"], _TYPES["record"]
_MARKERS = ("<<<<<<<", "=======", "|||||||", ">>>>>>>")
_MOST_REMARKS = 10
_OPTIONAL = ("confidence", "parent", "edge", "commit")


class Merged(NamedTuple):
    total: int
    """How many nodes the lines were of."""
    added: int
    updated: int
    outdated: int
    """How many of them the graph has in a later version."""
    remarks: list[str]
    """What a person should look at: conflicts, and statuses that overruled their opposite."""


def dump(nodes: Iterable[Node]) -> bytes:
    """The export, sorted by id. Ids are random, so two people's additions seldom conflict."""
    return "".join(f"{line}\n" for line in sorted(map(_line, nodes))).encode()


def load(data: bytes, name: str, *, keep_both_sides: bool = False) -> list[Node]:
    """An export's lines. After a merge, some may be versions of one node."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ToolError(f"{name} is not UTF-8. Save it as UTF-8.", "parse_error") from error
    nodes: list[Node] = []
    first: dict[str, Node] = {}
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip() and not (keep_both_sides and line.startswith(_MARKERS)):
                nodes.append(node := _node(line))
                _require_same(node, first.setdefault(node.id, node))
        except ToolError as error:
            raise ToolError(f"{name}, line {number}: {error.message}", "parse_error") from error
    return nodes


def news(graph: Graph, nodes: Iterable[Node]) -> list[Node]:
    """The nodes that the graph lacks, or has in an earlier version."""
    return [node for node in _latest(nodes).values() if _beats(node, graph.find(node.id))]


def orphans(graph: Graph, nodes: Sequence[Node]) -> list[Node]:
    """Those with an ancestor that is neither among these nor in the graph."""
    latest, children = _latest(nodes), dict[str | None, list[Node]]()
    for node in latest.values():
        children.setdefault(node.parent, []).append(node)
    waiting = [id for id in children if id and id not in latest and not graph.find(id)]
    found = []
    while waiting:
        found += (below := children.get(waiting.pop(), []))
        waiting += [node.id for node in below]
    return found


def merge(graph: Graph, nodes: Sequence[Node], source: str, *, asked: bool = False) -> Merged:
    """Store what is new, all or nothing. Its text is marked as coming from `source`.

    Unless someone `asked` for this, lines that are merely old, as on an old branch, get no remark.
    """
    latest = _latest(nodes)
    held = {id: node for id in latest if (node := graph.find(id))}
    fresh = {id: node for id, node in latest.items() if _beats(node, held.get(id))}
    parents = {node.id: [node.parent] for node in fresh.values() if node.parent}
    for id, [parent] in parents.items():
        if parent not in fresh and not graph.find(parent):
            raise ToolError(f"The parent of {id}, {parent}, is missing. Restore its line.")
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        raise ToolError(f"{error.args[1][0]} is its own ancestor. Restore its line.") from error
    for node in sorted(fresh.values(), key=lambda node: node.created):
        old = held.get(node.id)
        origin = old.source if old and _text(old) == _text(node) else source
        graph.put(
            node._replace(source=graph.place.shown(node.record.path) if node.record else origin)
        )
    losers = [held[id] for id in fresh if id in held]
    losers += [node for node in nodes if asked or node is not latest[node.id]]
    remarks = [*_overruled(losers, held | fresh), *_conflicts(graph, fresh)]
    if len(remarks) > _MOST_REMARKS:
        remarks[_MOST_REMARKS:] = [f"and {len(remarks) - _MOST_REMARKS} more of these"]
    updated = len(fresh.keys() & held.keys())
    outdated = sum(_beats(node, latest[id]) for id, node in held.items())
    return Merged(len(latest), len(fresh) - updated, updated, outdated, remarks)


def _text(node: Node) -> tuple[str, ...]:
    """All that is shown unquoted of a node that was logged here."""
    return node.title, node.description, node.author, node.client


def _latest(nodes: Iterable[Node]) -> dict[str, Node]:
    latest: dict[str, Node] = {}
    for node in nodes:
        if _beats(node, latest.get(node.id)):
            latest[node.id] = node
    return latest


def _overruled(losers: Iterable[Node], winners: dict[str, Node]) -> Iterable[str]:
    """Where one version gave a node up and the other kept it."""
    remarks = {}
    for loser in losers:
        winner = winners[loser.id]
        if {loser.status, winner.status} in (
            {"abandoned", "confirmed"},
            {"abandoned", "completed"},
        ):
            remarks[loser.id] = (
                f"{winner.type} {winner.id} {quoted(winner.title, 60)} was {loser.status} "
                f"on {loser.updated[:10]} and {winner.status} later, on {winner.updated[:10]}, "
                f"so it is now {winner.status}"
            )
    return remarks.values()


def _conflicts(graph: Graph, fresh: dict[str, Node]) -> list[str]:
    if not any(node.edge == "supersedes" or node.record for node in fresh.values()):
        return []
    return [
        f"conflict: {wording.conflict(each)}; abandon all but one"
        for each in conflicts_in(graph, -1)
        if any(rival.id in fresh for rival in each.rivals)
    ]


def _beats(node: Node, held: Node | None) -> bool:
    if held is None or held._replace(source=node.source) == node:
        return held is None
    _require_same(node, held)
    return (node.updated, _line(node)) > (held.updated, _line(held))


def _require_same(node: Node, other: Node) -> None:
    is_redated = bool(node.record and other.record)  # A record's date is part of its text.
    if node.parent != other.parent or (node.created != other.created and not is_redated):
        raise ToolError(
            f"Two different nodes have the id {node.id}. Restore the line if it was edited, "
            "or give it another id."
        )


def _line(node: Node) -> str:
    fields = {"format": FORMAT, **node._asdict(), "files": dict(sorted(node.files.items()))}
    del fields["source"], fields["record"]
    if node.record:
        fields["record"] = node.record._asdict()
    is_new = any(len(was) > HASH_LENGTH or was == ANY for was in node.files.values())
    if not (is_new or node.author or node.record):
        fields["format"] = 1
        del fields["author"]
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))


def _node(line: str) -> Node:
    if line.startswith(_MARKERS):
        raise ToolError("This is a merge conflict. Delete the markers and keep both sides.")
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise ToolError("This is not JSON. Use a file from `loom decisions export`.") from error
    if not isinstance(fields, dict) or type(version := fields.pop("format", None)) is not int:
        raise ToolError("This is not a node. Use a file from `loom decisions export`.")
    if version > FORMAT:
        raise ToolError(f"It has format {version}, and this Loom reads {FORMAT}. Upgrade Loom.")
    record = fields.pop("record", None)
    if unknown := fields.keys() - _TYPES.keys():
        raise ToolError(f"{min(unknown)[:60]!r} is not a field. Use only: {', '.join(_TYPES)}.")
    fields.setdefault("author", "")
    node = Node(*(_field(name, fields.get(name)) for name in _TYPES))
    if (node.parent is None) != (node.edge is None):
        raise ToolError("parent and edge go together. Give both or neither.")
    return checked(node if record is None else node._replace(record=_origin(record)))


def _origin(value: Any) -> Origin:
    match value:
        case {"path": str(path), "digest": str(digest), "status": status, "supersedes": list(ids)}:
            if path and path == one_line(path) and digest.isalnum() and len(value) == 4:
                older = tuple(_field("id", id) for id in ids)
                return Origin(path, digest, _field("status", status), older)
    raise ToolError("record is damaged. Restore the line, or export the file again.")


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
