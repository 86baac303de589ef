"""The stored nodes, and every question that is asked of them."""

import heapq
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from loom_tools.errors import ToolError
from loom_tools.memory import database, words
from loom_tools.memory.fingerprints import Fingerprints
from loom_tools.memory.node import Node, one_line, plain
from loom_tools.memory.place import Place, existing, in_git, in_state
from loom_tools.memory.targets import MARK
from loom_tools.syntax.languages import language_of
from loom_tools.workspace.workspace import Workspace

WAIT = 30.0
LOW_CONFIDENCE = 50

_COLUMNS = (
    "id, type, title, description, confidence, parent, edge, status, created, updated, "
    "git_commit, client"
)
_SELECTED = ", ".join(f"n.{column}" for column in _COLUMNS.split(", "))
_NEWEST = "ORDER BY n.created DESC, n.id DESC"
# Being superseded follows from the edge, and is not stored, so no merge can undo it.
_ACTIVE = """n.status != 'abandoned' AND n.edge IS NOT 'rejected'
    AND NOT (n.status = 'completed' AND n.type IN ('goal', 'action', 'revisit'))
    AND NOT EXISTS (SELECT 1 FROM nodes s WHERE s.parent = n.id AND s.edge = 'supersedes')"""
_HAS_ACTION = """EXISTS (
    WITH RECURSIVE below (id, type, status) AS (
        SELECT n.id, n.type, n.status UNION ALL
        SELECT c.id, c.type, c.status FROM below JOIN nodes c ON c.parent = below.id
        WHERE c.edge != 'rejected')
    SELECT 1 FROM below WHERE type = 'action' AND status != 'abandoned')"""


@contextmanager
def reading(workspace: Workspace, *, read_only: bool, wait: float = WAIT) -> Iterator["Graph"]:
    """The project's graph, which may be empty. It creates nothing."""
    place = existing(workspace)
    with database.reading(place and place.database, wait, read_only=read_only) as db:
        yield Graph(db, workspace, place or in_state(workspace))


@contextmanager
def writing(workspace: Workspace) -> Iterator["Graph"]:
    """The project's graph, for one transaction. It takes over a graph from before `git init`."""
    former = in_state(workspace)
    place = in_git(workspace) or former
    with database.writing(place.database, WAIT) as db:
        graph = Graph(db, workspace, place)
        if moving := place != former and os.path.exists(former.database):
            with database.reading(former.database, WAIT, read_only=False) as old:
                for node in Graph(old, workspace, former).everything():
                    if not graph.find(node.id):
                        files = {place.stored(path): was for path, was in node.files.items()}
                        graph.put(node._replace(files=files))
        yield graph
    if moving:
        with suppress(OSError):
            os.replace(former.database, f"{former.database}.moved")


class Graph:
    """Lists come newest first, unless a method says otherwise. A `limit` of -1 is none."""

    def __init__(self, db: sqlite3.Connection, workspace: Workspace, place: Place) -> None:
        self.place = place
        self.fingerprints = Fingerprints(workspace, place)
        self._db = db

    def put(self, node: Node) -> None:
        """Store a node, in place of any with its id."""
        run = self._db.execute
        for (key,) in run("SELECT key FROM nodes WHERE id = ?", [node.id]).fetchall():
            run("DELETE FROM nodes WHERE key = ?", [key])
            run("DELETE FROM words WHERE rowid = ?", [key])
            run("DELETE FROM files WHERE node = ?", [node.id])
        row = node[:-1]
        added = run(f"INSERT INTO nodes ({_COLUMNS}) VALUES ({', '.join('?' * len(row))})", row)
        texts = (" ".join(words.tokens(text)) for text in (node.title, node.description))
        run(
            "INSERT INTO words (rowid, title, description) VALUES (?, ?, ?)",
            [added.lastrowid, *texts],
        )
        for path, fingerprint in node.files.items():
            run("INSERT INTO files VALUES (?, ?, ?, ?)", [path, node.created, node.id, fingerprint])

    def find(self, id: str) -> Node | None:
        return next(iter(self._nodes("nodes n WHERE n.id = ?", id)), None)

    def get(self, typed: str) -> Node:
        """The node whose id someone typed, or a ToolError."""
        if node := self.find(one_line(typed).lower()):
            return node
        raise ToolError(
            f"No node has the id {typed[:40]!r}. Find it with a search of the decisions.",
            "not_found",
        )

    def everything(self) -> list[Node]:
        """Oldest first."""
        return self._nodes("nodes n ORDER BY n.created, n.id")

    def recent(self, limit: int, types: Sequence[str] = ()) -> list[Node]:
        if not types:
            return self._nodes(f"nodes n {_NEWEST} LIMIT ?", limit)
        source = f"nodes n WHERE n.type = ? {_NEWEST} LIMIT ?"
        found = [node for type in types for node in self._nodes(source, type, limit)]
        found.sort(key=lambda node: (node.created, node.id), reverse=True)
        return found if limit < 0 else found[:limit]

    def open_goals(self, limit: int, *, without_action: bool = False) -> list[Node]:
        idle = f"AND NOT {_HAS_ACTION}" if without_action else ""
        return self._nodes(
            f"nodes n WHERE n.type = 'goal' AND {_ACTIVE} {idle} {_NEWEST} LIMIT ?", limit
        )

    def unfinished_steps(self, limit: int) -> list[Node]:
        """Active actions with no outcome, less those of an abandoned node or a completed goal."""
        return self._nodes(
            f"""nodes n WHERE n.type = 'action' AND {_ACTIVE}
            AND NOT EXISTS (SELECT 1 FROM nodes o INDEXED BY by_parent
                WHERE o.parent = n.id AND o.type = 'outcome')
            AND NOT EXISTS (SELECT 1 FROM nodes p WHERE p.id = n.parent AND n.edge != 'supersedes'
                AND (p.status = 'abandoned' OR p.status = 'completed' AND p.type = 'goal'))
            {_NEWEST} LIMIT ?""",
            limit,
        )

    def active_decisions(self, limit: int) -> list[Node]:
        return self._nodes(
            f"nodes n WHERE n.type = 'decision' AND {_ACTIVE} {_NEWEST} LIMIT ?", limit
        )

    def conflicts(self, limit: int) -> list[list[Node]]:
        """Each group of active decisions that supersede the same node."""
        rivals = f"n.edge = 'supersedes' AND +n.type = 'decision' AND {_ACTIVE}"
        parents = self._db.execute(
            f"""SELECT n.parent FROM nodes n WHERE n.parent IN (
                SELECT parent FROM nodes WHERE edge = 'supersedes'
                GROUP BY parent HAVING count(*) > 1)
            AND {rivals} GROUP BY n.parent HAVING count(*) > 1
            ORDER BY max(n.created) DESC LIMIT ?""",
            [limit],
        )
        return [
            self._nodes(f"nodes n WHERE n.parent = ? AND {rivals} {_NEWEST}", parent)
            for (parent,) in parents.fetchall()
        ]

    def doubtful(self, limit: int) -> list[Node]:
        """Active nodes of low confidence, lowest first."""
        return self._nodes(
            f"nodes n WHERE n.confidence < {LOW_CONFIDENCE} AND {_ACTIVE} "
            "ORDER BY n.confidence, n.created, n.id LIMIT ?",
            limit,
        )

    def on_file(self, name: str, limit: int) -> list[Node]:
        """The active nodes that name this project-relative path, or a symbol in that file."""
        whole = self._nodes(
            f"files f CROSS JOIN nodes n ON n.id = f.node WHERE f.path = ? AND {_ACTIVE} "
            "ORDER BY f.created DESC, f.node DESC LIMIT ?",
            self._stored(name),
            limit,
        )
        if not language_of(name):
            return whole
        found = {node.id: node for node in whole + self._below(name + MARK, limit)}
        nodes = sorted(found.values(), key=lambda node: (node.created, node.id), reverse=True)
        return nodes if limit < 0 else nodes[:limit]

    def in_folder(self, name: str, limit: int) -> list[Node]:
        """The active nodes that name any file below this project-relative path."""
        return self._below("" if name == "." else f"{name}/", limit)

    def _below(self, prefix: str, limit: int) -> list[Node]:
        start = self._stored(prefix)
        rows = self._db.execute(
            "SELECT DISTINCT created, node FROM files WHERE path >= ? AND path < ? "
            "ORDER BY created DESC, node DESC",
            [start, start + "\U0010ffff"],
        )
        found: list[Node] = []
        for _, id in rows:
            if len(found) == limit:
                break
            found += self._nodes(f"nodes n WHERE n.id = ? AND {_ACTIVE}", id)
        return found

    def paths(self) -> list[str]:
        """Every stored path that a node names."""
        return [path for (path,) in self._db.execute("SELECT DISTINCT path FROM files")]

    def stale(self, limit: int) -> list[Node]:
        """The active nodes with a changed file. Each named file is read once."""
        found: set[tuple[str, str]] = set()
        for path in self.paths():
            if current := self.fingerprints.of(path):
                found.update(
                    self._db.execute(
                        "SELECT f.created, f.node FROM files f CROSS JOIN nodes n ON n.id = f.node "
                        f"WHERE f.path = ? AND f.fingerprint != ? AND {_ACTIVE} "
                        "ORDER BY f.created DESC, f.node DESC LIMIT ?",
                        [path, current, limit],
                    )
                )
        return [self.get(id) for _, id in heapq.nlargest(len(found) if limit < 0 else limit, found)]

    def search(self, text: str, limit: int, *, every_word: bool = True) -> list[Node]:
        """Best first: matches in the title alone, then the rest, each by BM25."""
        query = words.every_word(text) if every_word else words.any_word(text)
        if not query:  # Only symbols, such as `->`, which the index leaves out.
            return self._nodes(
                f"nodes n WHERE instr(n.title, ?) OR instr(n.description, ?) {_NEWEST} LIMIT ?",
                *[plain(text)] * 2,
                limit,
            )
        found: dict[str, Node] = {}
        for match in f"title: ({query})", query:
            if len(found) != limit:
                nodes = self._nodes(
                    "(SELECT rowid, bm25(words, 5, 1) AS score FROM words WHERE words MATCH ? "
                    "ORDER BY score, rowid DESC LIMIT ?) w CROSS JOIN nodes n ON n.key = w.rowid "
                    "ORDER BY w.score, n.key DESC",
                    match,
                    limit,
                )
                found |= {node.id: node for node in nodes}
        return list(found.values())[: None if limit < 0 else limit]

    def children(self, node: Node, limit: int) -> list[Node]:
        """Oldest first."""
        return self._nodes(
            "nodes n WHERE n.parent = ? ORDER BY n.created, n.id LIMIT ?", node.id, limit
        )

    def story(self, node: Node, limit: int) -> list[tuple[int, Node]]:
        """All that came of the nearest goal at or above `node`, depth first, with each depth."""
        while node.type != "goal" and node.parent:
            node = self.get(node.parent)
        told: list[tuple[int, Node]] = []
        waiting = [(0, node)]
        while waiting and len(told) != limit:
            depth, node = waiting.pop()
            told.append((depth, node))
            room = limit if limit < 0 else limit - len(told)
            waiting += [(depth + 1, child) for child in reversed(self.children(node, room))]
        return told

    def successor(self, node: Node) -> str | None:
        """The id of a node that supersedes this one."""
        asking = "SELECT min(id) FROM nodes WHERE parent = ? AND edge = 'supersedes'"
        id: str | None = self._db.execute(asking, [node.id]).fetchone()[0]
        return id

    def standing(self, node: Node) -> str:
        """Its status, or `superseded` or `rejected` where an edge says so."""
        if self.successor(node):
            return "superseded"
        return "rejected" if node.edge == "rejected" else node.status

    def changed(self, node: Node) -> list[str]:
        """The project-relative files that make an active node stale."""
        asking = f"SELECT 1 FROM nodes n WHERE n.id = ? AND {_ACTIVE}"
        if not (node.files and self._db.execute(asking, [node.id]).fetchone()):
            return []
        return self.fingerprints.changed(node)

    def _stored(self, name: str) -> str:
        return self.place.stored(name).encode(errors="replace").decode()

    def _nodes(self, source: str, *values: object) -> list[Node]:
        run = self._db.execute
        files = "SELECT path, fingerprint FROM files WHERE node = ? ORDER BY path"
        return [
            Node._make((*row, dict(run(files, row[:1]))))
            for row in run(f"SELECT {_SELECTED} FROM {source}", values).fetchall()
        ]
