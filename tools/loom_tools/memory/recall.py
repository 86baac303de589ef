"""The newest decisions on a file, kept in the process for as long as the database is unchanged."""

from functools import lru_cache, partial

from loom_tools.memory.graph import reading
from loom_tools.memory.node import Node
from loom_tools.memory.place import Place
from loom_tools.memory.targets import split
from loom_tools.memory.versions import Version, version
from loom_tools.workspace.workspace import Workspace

_WAIT = 1.0


class Recall:
    """The answers for the database as it is now. Make one for each call."""

    def __init__(self, workspace: Workspace, place: Place, *, read_only: bool, limit: int) -> None:
        self._reading = partial(reading, workspace, read_only=read_only, wait=_WAIT)
        self._place = place
        self._limit = limit
        settled = version(place.database)
        self._kept = _kept(place, limit, settled) if settled else _Kept()
        if settled and self._kept.named is None:
            with self._reading() as graph:
                self._kept.named = frozenset(split(path)[0] for path in graph.paths())

    def on_file(self, name: str) -> list[Node]:
        """As `Graph.on_file`."""
        kept = self._kept
        if kept.named is not None and self._place.stored(name) not in kept.named:
            return []
        if name not in kept.nodes:
            with self._reading() as graph:
                kept.nodes[name] = graph.on_file(name, self._limit)
        return kept.nodes[name]


class _Kept:
    def __init__(self) -> None:
        self.named: frozenset[str] | None = None
        """Every stored path, so that the first read of any other file opens nothing either."""
        self.nodes: dict[str, list[Node]] = {}


@lru_cache(maxsize=1)
def _kept(place: Place, limit: int, settled: Version) -> _Kept:
    return _Kept()
