"""Opening a project's graph, with all that its shared export holds."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from loom_tools.errors import ToolError
from loom_tools.memory import database, exchange, sharing
from loom_tools.memory.graph import Graph, Taken
from loom_tools.memory.node import as_word
from loom_tools.memory.place import SHARING, Place, existing, in_git, in_state
from loom_tools.memory.sharing import SharedFile
from loom_tools.memory.versions import version
from loom_tools.workspace.changeset.staging import changeset
from loom_tools.workspace.workspace import Workspace

WAIT = 30.0

_in_memory: dict[object, tuple[bytes, list[str]]] = {}
"""For a reader that may not write: the latest graph with an export merged in, and its notes."""


@contextmanager
def reading(
    workspace: Workspace, *, read_only: bool, wait: float = WAIT, most_bytes: int | None = None
) -> Iterator[Graph]:
    """The project's graph, which may be empty.

    A shared export that has changed is merged first, in memory if `read_only`. One of more than
    `most_bytes` is left for a caller with more time.
    """
    notes = []
    try:
        shared = sharing.shared_file(workspace)
    except ToolError as error:
        shared, notes = None, [f"the shared decisions are not shown. {error.message}"]
    if shared and not read_only:
        with _stored(workspace, wait, read_only) as graph:
            is_due = not _has_taken(graph, shared)
        with suppress(ToolError):  # It is then merged in memory.
            if is_due:
                with writing(workspace, wait) as graph:
                    pass
                notes += graph.notes
    with _stored(workspace, wait, read_only) as graph:
        graph.notes += notes
        if not shared or _has_taken(graph, shared):
            yield _with_trouble(graph, shared)
        elif most_bytes is not None and shared.size > most_bytes:
            graph.notes.append(f"{as_word(shared.name)} has not been read yet: ask decision_query")
            yield graph
        else:
            with _merged_in_memory(workspace, graph, shared) as merged:
                yield _with_trouble(merged, shared)


@contextmanager
def writing(
    workspace: Workspace, wait: float = WAIT, *, with_shared: bool = True
) -> Iterator[Graph]:
    """The project's graph, for one transaction. It takes over a graph from before `git init`."""
    former = in_state(workspace)
    place = in_git(workspace) or former
    with database.writing(place.database, wait) as db:
        graph = Graph(db, workspace, place)
        if moving := place != former and os.path.exists(former.database):
            with database.reading(former.database, wait, read_only=False) as old:
                for node in Graph(old, workspace, former).everything():
                    if not graph.find(node.id):
                        files = {place.stored(path): was for path, was in node.files.items()}
                        graph.put(node._replace(files=files))
        with suppress(ToolError):  # Readers and `publish` say what is wrong with it.
            shared = sharing.shared_file(workspace) if with_shared else None
            if shared and not _has_taken(graph, shared):
                _take_in(workspace, graph, shared)
        yield graph
    if moving:
        with suppress(OSError):
            os.replace(former.database, f"{former.database}.moved")


def publish(workspace: Workspace) -> list[str]:
    """Write the graph to the file that the settings name, if any. Returns notes.

    Only a change to the graph calls for this. A mere switch of branch must leave the work tree
    clean, or git would refuse the next one.
    """
    if not (name := workspace.decisions_file):
        return []
    try:
        return write_shared(workspace, name)
    except ToolError as error:
        said = f"{name} was not written, so others will not see this yet: {error.message}"
        return [sharing.quoting(name, said)]


def write_shared(workspace: Workspace, name: str) -> list[str]:
    """Make the file and the graph each hold all that either does. Returns notes."""
    real = workspace.resolve(name, write=True)
    with changeset(workspace, [real], tool=SHARING) as change:
        old = change.read(real) if change.exists(real) else b""
        with writing(workspace, with_shared=False) as graph:
            taken = graph.taken(real)
            is_known = taken.digest == sharing.digest(old) and not taken.trouble
            waiting = [] if is_known else sharing.take_in(graph, name, real, old)
            trouble = graph.taken(real).trouble
            if waiting is None:
                raise ToolError(trouble, "parse_error")
            new = exchange.dump([*graph.everything(), *waiting])
            new = new.replace(b"\n", b"\r\n") if b"\r\n" in old else new
            graph.note_taken(real, Taken(sharing.digest(new), graph.revision(), trouble))
        change.write(real, new)
        change.commit()
    return graph.notes


@contextmanager
def _stored(workspace: Workspace, wait: float, read_only: bool) -> Iterator[Graph]:
    place = existing(workspace)
    with database.reading(place and place.database, wait, read_only=read_only) as db:
        yield Graph(db, workspace, place or home_of(workspace))


def home_of(workspace: Workspace) -> Place:
    """Where the graph is, or will be."""
    return existing(workspace) or in_git(workspace) or in_state(workspace)


def _has_taken(graph: Graph, shared: SharedFile) -> bool:
    return graph.taken(shared.real).digest == shared.digest


def _take_in(workspace: Workspace, graph: Graph, shared: SharedFile) -> None:
    data, is_kept_in_step = sharing.read(shared.name, shared.real), bool(workspace.decisions_file)
    sharing.take_in(graph, shared.name, shared.real, data or b"", miss_dropped=is_kept_in_step)


def _with_trouble(graph: Graph, shared: SharedFile | None) -> Graph:
    if shared and (trouble := graph.taken(shared.real).trouble):
        graph.notes.append(trouble)
    return graph


@contextmanager
def _merged_in_memory(workspace: Workspace, stored: Graph, shared: SharedFile) -> Iterator[Graph]:
    path = stored.place.database
    key = stored.place, shared, (version(path) or object()) if os.path.exists(path) else None
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        graph = Graph(db, workspace, stored.place)
        if kept := _in_memory.get(key):
            db.deserialize(kept[0])
        else:
            stored.db.backup(db)
            db.execute("BEGIN")
            _take_in(workspace, graph, shared)
            db.execute("COMMIT")
            _in_memory.clear()
            kept = _in_memory[key] = db.serialize(), graph.notes
        graph.notes = [*stored.notes, *kept[1]]
        yield graph
