"""The nodes on a file, kept in the process for as long as the graph is unchanged.

For 2 s after a write the database's times prove nothing, so each read then opens it. A graph that
cannot be read within a second is reported, and the call goes on.
"""

import os
from functools import lru_cache, partial
from typing import NamedTuple

from loom_tools.memory.conflicts import rivals_of
from loom_tools.memory.node import Node
from loom_tools.memory.opening import home_of, reading
from loom_tools.memory.place import shared_name
from loom_tools.memory.targets import Targets
from loom_tools.memory.versions import version
from loom_tools.memory.work_tree import WorkTree
from loom_tools.workspace.workspace import Workspace

_WAIT = 1.0
_MOST_KEPT = 1000


class Recalled(NamedTuple):
    node: Node
    rivals: list[str]
    """The ids of those that it is in conflict with."""


class Recall:
    """The answers for the graph as it is now. Make one for each call."""

    def __init__(self, workspace: Workspace, *, read_only: bool, limit: int) -> None:
        self._reading = partial(reading, workspace, read_only=read_only, wait=_WAIT)
        self._limit = limit
        place = home_of(workspace)
        sources = place.database, f"{workspace.root}/{shared_name(workspace)}"
        versions = tuple(version(path) for path in sources if os.path.exists(path))
        self._kept = _kept(place, limit, sources, versions) if all(versions) else _Kept()
        if not (targets := self._kept.targets):
            with self._reading() as graph:
                targets = self._kept.targets = graph.tree.targets
                self._kept.notes = graph.notes
        self.notes = self._kept.notes
        self.tree = WorkTree(workspace, place, lambda: targets)

    def on(self, targets: list[str]) -> list[Recalled]:
        """As `Graph.on_targets`."""
        kept, key = self._kept.nodes, tuple(targets)
        if targets and key not in kept:
            if len(kept) > _MOST_KEPT:
                kept.clear()
            with self._reading() as graph:
                nodes = graph.on_targets(targets, self._limit)
                kept[key] = [Recalled(node, rivals_of(graph, node)) for node in nodes]
        return kept.get(key, [])


class _Kept:
    def __init__(self) -> None:
        self.targets: Targets | None = None
        """With these, the first read of a file that no node names opens nothing either."""
        self.notes: list[str] = []
        self.nodes: dict[tuple[str, ...], list[Recalled]] = {}


@lru_cache(maxsize=1)
def _kept(*key: object) -> _Kept:
    return _Kept()
