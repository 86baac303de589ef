"""The export in the work tree, through which git carries decisions between clones.

The setting `decisions.share` names it. It is merged whenever it has changed, before the graph is
read. Each `decision_log` or import writes the whole graph to it, as a change that `undo` lists and
a bare `undo` passes over. Conflict markers are no damage, since both sides count. A line whose
parent is missing, as after a cherry-pick, is kept and waits for it.
"""

import hashlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from loom_tools.errors import ToolError, os_errors
from loom_tools.memory import exchange
from loom_tools.memory.graph import Graph, Taken
from loom_tools.memory.node import Node, as_word
from loom_tools.memory.place import shared_name
from loom_tools.memory.unshared import dropped
from loom_tools.memory.versions import Version, version
from loom_tools.text.wording import abridged, counted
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
    except ToolError as error:
        if workspace.decisions_file:
            raise ToolError(quoting(name, error.message), error.kind) from error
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


def quoting(name: str, message: str) -> str:
    """A message with the file's name as data, since the repository's settings chose it."""
    shown = as_word(name)
    return shown.join(part.replace(name, shown) for part in message.split(shown))


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def take_in(
    graph: Graph, name: str, real: Path, data: bytes, *, miss_dropped: bool = False
) -> list[Node] | None:
    """Merge the file's lines into the graph, and remember having done so.

    With `miss_dropped`, it is trouble too if the file has lost nodes that no branch has.
    Returns the nodes that wait for a parent, or None if the file could not be used.
    """
    waiting, trouble, is_in_step, shown = None, "", False, as_word(name)
    try:
        nodes = exchange.load(data, shown, keep_both_sides=True)
        waiting = exchange.orphans(graph, nodes)
        left_out = {node.id for node in waiting}
        merged = exchange.merge(graph, [node for node in nodes if node.id not in left_out], name)
    except ToolError as error:
        waiting, trouble = None, f"the decisions in {shown} are not shown. {error.message}"
    else:
        graph.notes += [f"{shown}: {line}" for line in merged.remarks]
        is_in_step = not merged.outdated and merged.total == graph.count()
        if waiting:
            trouble = (
                f"{len(left_out)} of the nodes in {shown} are not shown until their parent's line "
                f"is there too, as after a cherry-pick: {min(left_out)} is one"
            )
        elif miss_dropped and not is_in_step and (ids := dropped(graph, real, nodes)):
            trouble = (
                f"not shared: {shown} lacks {counted(len(ids), 'node')} ({abridged(ids, 3)}), "
                "here and on every branch. Run `loom decisions share` and commit it"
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
