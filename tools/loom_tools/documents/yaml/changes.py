"""Changes narrowed to what differs, and values copied with their tags and spellings."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from loom_tools.documents.format import KEEP, UNCHANGED, Change, Edit, Remove, changed_items
from loom_tools.documents.values import holds
from loom_tools.documents.yaml.nodes import Child, Node


class Verbatim(NamedTuple):
    """A plain scalar that keeps its spelling: `0644` and `yes` depend on who reads them."""

    text: str


class Tagged(NamedTuple):
    tag: str
    value: Any


def narrowed(old: Any, change: Change) -> Change:
    """Turn the replacement of a collection into changes of just the parts that differ."""
    new = change.value
    if new is KEEP:
        return change
    if holds(old, new):
        return UNCHANGED
    parts = Change()
    if isinstance(old, dict) and isinstance(new, dict):
        parts.children = {key: Change(removed=True) for key in old if key not in new}
        parts.children.update({key: Change(value) for key, value in new.items()})
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) == len(new):
            parts.children = {index: Change(value) for index, value in enumerate(new)}
            return parts
        head = _matching(old, new)
        tail = _matching(reversed(old[head:]), reversed(new[head:]))
        parts.children = {index: Change(removed=True) for index in range(head, len(old) - tail)}
        parts.inserts[head] = new[head : len(new) - tail]
    else:
        return change
    return parts


def _matching(old: Iterable[Any], new: Iterable[Any]) -> int:
    return sum(takewhile(bool, map(holds, old, new)))


def copied(node: Node, change: Change, text: str) -> Any:
    """The changed value of `node`, to write elsewhere with its tags and spellings."""
    node = node.target or node
    change = narrowed(node.value, change)
    value: Any
    if change.value is not KEEP:
        return change.value
    if node.kind == "mapping":
        value = {}
        for key, entry in node.members.items():
            child = change.children.get(key, UNCHANGED)
            if not child.removed:
                value[copied_key(key, entry, text)] = copied(entry.value, child, text)
        value.update({k: c.value for k, c in change.children.items() if k not in node.members})
    elif node.kind == "list":
        value = changed_items(node.entries, change, lambda e, child: copied(e.value, child, text))
    else:
        value = _spelling(node, text) or node.value
    return Tagged(text[node.tag.start : node.tag.end], value) if node.tag else value


def copied_key(key: Any, entry: Child, text: str) -> Any:
    return (entry.key and not entry.key.tag and _spelling(entry.key, text)) or key


def _spelling(node: Node, text: str) -> Verbatim | None:
    if node.kind != "scalar" or node.style:
        return None
    written = text[node.body : node.end]
    return Verbatim(written) if len(written.splitlines()) == 1 else None


def carried(edits: Sequence[Edit], roots: list[Node], text: str) -> Sequence[Edit]:
    """If the edits move a value, have it arrive with its tags and spellings."""
    if len(edits) != 2:
        return edits
    removal, arrival = edits
    if not isinstance(removal, Remove) or isinstance(arrival, Remove):
        return edits
    index, *steps = removal.path if len(roots) > 1 else (0, *removal.path)
    node = roots[index]
    for step in steps:
        node = node.target or node
        node = (node.members[step] if node.kind == "mapping" else node.entries[step]).value
    value, parents = arrival.value, []
    while value is not node.value:
        if not isinstance(value, dict) or len(value) != 1:
            return edits
        [(key, value)] = value.items()
        parents.append(key)
    value = copied(node, UNCHANGED, text)
    for key in reversed(parents):
        value = {key: value}
    return [removal, arrival._replace(value=value)]
