"""The export in the work tree, through which git carries decisions between clones."""

import hashlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from loom_tools.errors import ToolError, os_errors
from loom_tools.memory import exchange
from loom_tools.memory.graph import Graph, Taken
from loom_tools.memory.node import Node
from loom_tools.memory.place import shared_name
from loom_tools.memory.versions import Version, version
from loom_tools.workspace.changeset.staging import require_size
from loom_tools.workspace.regular import open_regular
from loom_tools.workspace.workspace import Workspace


class SharedFile(NamedTuple):
    name: str
    real: Path
    digest: str
    size: int


def shared_file(workspace: Workspace) -> SharedFile | None:
    """None if there is none, or if the file of the usual name is not an export."""
    name = shared_name(workspace)
    try:
        real = workspace.resolve(name)
        settled = version(real)
        found = _kept(name, real, settled) if settled else _look_at(name, real)
    except ToolError:
        if workspace.decisions_file:
            raise
        return None
    return found[0] if found and (workspace.decisions_file or found[1]) else None


def read(name: str, real: Path) -> bytes | None:
    with os_errors(name):
        try:
            file, status = open_regular(real, name)
        except (FileNotFoundError, NotADirectoryError):
            return None
        with file:
            require_size(status.st_size, name)
            return file.read()


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def take_in(graph: Graph, name: str, real: Path, data: bytes) -> list[Node] | None:
    """Merge the file's lines into the graph, and remember having done so.

    Returns the nodes that wait for a parent, or None if the file could not be used.
    """
    waiting, trouble, is_in_step = None, "", False
    try:
        nodes = exchange.load(data, name, keep_both_sides=True)
        waiting = exchange.orphans(graph, nodes)
        left_out = {node.id for node in waiting}
        merged = exchange.merge(graph, [node for node in nodes if node.id not in left_out], name)
    except ToolError as error:
        waiting, trouble = None, f"the decisions in {name} are not shown. {error.message}"
    else:
        graph.notes += [f"{name}: {line}" for line in merged.remarks]
        is_in_step = not merged.outdated and merged.total == graph.count()
        if waiting:
            trouble = (
                f"{len(left_out)} of the nodes in {name} are not shown until their parent's line "
                f"is there too, as after a cherry-pick: {min(left_out)} is one"
            )
    graph.note_taken(real, Taken(digest(data), graph.revision() if is_in_step else "", trouble))
    return waiting


def is_published(graph: Graph, workspace: Workspace) -> bool:
    """Whether the shared file holds the whole graph."""
    with suppress(ToolError):
        if shared := shared_file(workspace):
            return graph.taken(shared.real)[:2] == (shared.digest, graph.revision())
    return not graph.count()


@lru_cache(maxsize=2)
def _kept(name: str, real: Path, settled: Version) -> tuple[SharedFile, bool] | None:
    return _look_at(name, real)


def _look_at(name: str, real: Path) -> tuple[SharedFile, bool] | None:
    """The file, and whether it looks like an export."""
    if (data := read(name, real)) is None:
        return None
    is_export = b'"format":' in data[:200] and b'"title":' in data[:400]
    return SharedFile(name, real, digest(data), len(data)), is_export
