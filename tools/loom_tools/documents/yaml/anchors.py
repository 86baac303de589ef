"""How a change to an anchored value reaches the aliases and merges that use it."""

from collections.abc import Iterator
from typing import Any

from loom_tools.documents import format
from loom_tools.documents.format import KEEP, UNCHANGED, Change, Path, Put, Remove, intended
from loom_tools.documents.values import MISSING, same
from loom_tools.documents.yaml.changes import narrowed
from loom_tools.documents.yaml.nodes import Node, key_of


class Spread:
    """Values after a change, worked out in the order of the text: an anchor precedes its uses."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._anchored: dict[Node, Any] = {}

    def documents(self, roots: list[Node], change: Change) -> Any:
        if len(roots) == 1:
            return self.value(roots[0], change)
        return format.changed_items(roots, change, self.value)

    def value(self, node: Node, change: Change) -> Any:
        parts = narrowed(node.value, change)
        if node.target and change is UNCHANGED:
            value = self._anchored.get(node.target, node.value)
        elif node.target or node.kind == "scalar" or parts.value is not KEEP:
            value = intended(node.value, parts)
        elif node.kind == "list":
            value = format.changed_items([entry.value for entry in node.entries], parts, self.value)
        else:
            value = self._mapping(node, parts)
        if change.value is not KEEP:  # what was spelled out follows nothing
            value = change.value
        if node.anchor:
            self._anchored[node] = value
        return value

    def _mapping(self, node: Node, change: Change) -> dict[Any, Any]:
        inherited: dict[Any, Any] = {}
        own = {}
        for entry in node.entries:
            if entry.merges:
                merged = self.value(entry.value, UNCHANGED)
                for source in merged if isinstance(merged, list) else [merged]:
                    inherited = source | inherited if isinstance(source, dict) else inherited
            else:
                key = key_of(entry, self._text)
                own[key] = self.value(entry.value, change.children.get(key, UNCHANGED))
        for key, child in change.children.items():
            if child.removed:
                own.pop(key, None)
                inherited.pop(key, None)
            elif key not in own:
                own[key] = intended(node.value.get(key), child)
        return inherited | own


def differences(old: Any, new: Any, path: Path = ()) -> Iterator[Put | Remove]:
    if old is new:
        return
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from differences(old.get(key, MISSING), new.get(key, MISSING), (*path, key))
    elif not same(old, new):
        yield Remove(path) if new is MISSING else Put(path, new)
