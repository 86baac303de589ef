"""The stored nodes, and the questions that are asked of them. Search and conflicts are apart."""

import heapq
import json
import os
import sqlite3
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from loom_tools.errors import ToolError
from loom_tools.memory import search_index
from loom_tools.memory.fingerprints import ABSENT, HASH_LENGTH
from loom_tools.memory.node import Node, Origin, one_line, plain
from loom_tools.memory.place import Place
from loom_tools.memory.staleness import Difference, differences
from loom_tools.memory.targets import Targets, split
from loom_tools.memory.work_tree import WorkTree
from loom_tools.workspace.workspace import Workspace

LOW_CONFIDENCE = 50

_COLUMNS = (
    "id, type, title, description, confidence, parent, edge, status, created, updated, "
    "git_commit, client, author, source, record"
)
_SELECTED = ", ".join(f"n.{column}" for column in _COLUMNS.split(", "))
NEWEST = "ORDER BY n.created DESC, n.id DESC"
# Being superseded follows from the edge, and is not stored, so no merge can undo it.
ACTIVE = """n.status != 'abandoned' AND n.edge IS NOT 'rejected'
    AND NOT (n.status = 'completed' AND n.type IN ('goal', 'action', 'revisit'))
    AND NOT EXISTS (SELECT 1 FROM nodes s WHERE s.parent = n.id AND s.edge = 'supersedes')
    AND NOT EXISTS (SELECT 1 FROM replaced r WHERE r.old = n.id)"""
_HAS_ACTION = """EXISTS (
    WITH RECURSIVE below (id, type, status) AS (
        SELECT n.id, n.type, n.status UNION ALL
        SELECT c.id, c.type, c.status FROM below JOIN nodes c ON c.parent = below.id
        WHERE c.edge != 'rejected')
    SELECT 1 FROM below WHERE type = 'action' AND status != 'abandoned')"""


_TARGETS = """WITH RECURSIVE each (path) AS (
        SELECT min(path) FROM files UNION ALL
        SELECT (SELECT min(path) FROM files WHERE path > each.path) FROM each WHERE path NOTNULL)
    SELECT f.path, f.fingerprint, n.created, n.git_commit FROM each CROSS JOIN nodes n
    ON n.id = (SELECT node FROM files WHERE path = each.path ORDER BY created DESC)
    CROSS JOIN files f ON (f.path, f.created, f.node) = (each.path, n.created, n.id)"""
_FILES_AT = Node._fields.index("files")


class Taken(NamedTuple):
    """What is known of a shared export, as it was when it was last merged."""

    digest: str = ""
    revision: str = ""
    """The graph's, if the file held all of it."""
    trouble: str = ""


class Graph:
    """Lists come newest first, unless a method says otherwise. A `limit` of -1 is none."""

    def __init__(self, db: sqlite3.Connection, workspace: Workspace, place: Place) -> None:
        self.place = place
        self.tree = WorkTree(workspace, place, self._targets)
        self.notes: list[str] = []
        """What its reader should know of the shared export."""
        self.db = db

    def put(self, node: Node) -> None:
        """Store a node, in place of any with its id."""
        run = self.db.execute
        for (key,) in run("SELECT key FROM nodes WHERE id = ?", [node.id]).fetchall():
            run("DELETE FROM nodes WHERE key = ?", [key])
            search_index.remove(self.db, key)
            run("DELETE FROM files WHERE node = ?", [node.id])
            run("DELETE FROM replaced WHERE new = ?", [node.id])
        row = (
            *node[:_FILES_AT],
            *node[_FILES_AT + 1 : -1],
            node.record and json.dumps(node.record),
        )
        added = run(f"INSERT INTO nodes ({_COLUMNS}) VALUES ({', '.join('?' * len(row))})", row)
        paths = [*node.files, node.record.path] if node.record else node.files
        search_index.add(self.db, added.lastrowid or 0, node.title, node.description, paths)
        for older in node.record.supersedes if node.record else ():
            run("INSERT OR IGNORE INTO replaced VALUES (?, ?)", [older, node.id])
        for path, fingerprint in node.files.items():
            run("INSERT INTO files VALUES (?, ?, ?, ?)", [path, node.created, node.id, fingerprint])

    def find(self, id: str) -> Node | None:
        return next(iter(self.select("nodes n WHERE n.id = ?", id)), None)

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
        return self.select("nodes n ORDER BY n.created, n.id")

    def records(self) -> list[Node]:
        """The nodes that were made of Markdown decision records, by id."""
        return self.select("nodes n WHERE n.record NOTNULL ORDER BY n.id")

    def active_ids(self) -> set[str]:
        return {id for (id,) in self.db.execute(f"SELECT id FROM nodes n WHERE {ACTIVE}")}

    def recent(self, limit: int, types: Sequence[str] = ()) -> list[Node]:
        if not types:
            return self.select(f"nodes n {NEWEST} LIMIT ?", limit)
        source = f"nodes n WHERE n.type = ? {NEWEST} LIMIT ?"
        found = [node for type in types for node in self.select(source, type, limit)]
        found.sort(key=lambda node: (node.created, node.id), reverse=True)
        return found if limit < 0 else found[:limit]

    def open_goals(self, limit: int, *, without_action: bool = False) -> list[Node]:
        idle = f"AND NOT {_HAS_ACTION}" if without_action else ""
        return self.select(
            f"nodes n WHERE n.type = 'goal' AND {ACTIVE} {idle} {NEWEST} LIMIT ?", limit
        )

    def unfinished_steps(self, limit: int) -> list[Node]:
        """Active actions with no outcome, less those of an abandoned node or a completed goal."""
        return self.select(
            f"""nodes n WHERE n.type = 'action' AND {ACTIVE}
            AND NOT EXISTS (SELECT 1 FROM nodes o INDEXED BY by_parent
                WHERE o.parent = n.id AND o.type = 'outcome')
            AND NOT EXISTS (SELECT 1 FROM nodes p WHERE p.id = n.parent AND n.edge != 'supersedes'
                AND (p.status = 'abandoned' OR p.status = 'completed' AND p.type = 'goal'))
            {NEWEST} LIMIT ?""",
            limit,
        )

    def active_decisions(self, limit: int) -> list[Node]:
        return self.select(
            f"nodes n WHERE n.type = 'decision' AND {ACTIVE} {NEWEST} LIMIT ?", limit
        )

    def doubtful(self, limit: int) -> list[Node]:
        """Active nodes of low confidence, lowest first."""
        return self.select(
            f"nodes n WHERE n.confidence < {LOW_CONFIDENCE} AND {ACTIVE} "
            "ORDER BY n.confidence, n.created, n.id LIMIT ?",
            limit,
        )

    def on_file(self, name: str, limit: int) -> list[Node]:
        """The active nodes that bear on this project-relative path, or `path::Symbol`."""
        path, symbol = split(wanted := self._stored(name))
        targets = self.tree.leading_to(path)
        if symbol:
            targets = [each for each in targets if wanted in (each, self.tree.followed.get(each))]
        return self.on_targets(targets, limit)

    def on_targets(self, targets: Sequence[str], limit: int) -> list[Node]:
        """The active nodes that name any of these."""
        asking = f"""SELECT f.created, f.node FROM files f CROSS JOIN nodes n ON n.id = f.node
            WHERE f.path = ? AND {ACTIVE} ORDER BY f.created DESC, f.node DESC LIMIT ?"""
        return self._newest(
            {row for target in targets for row in self.db.execute(asking, [target, limit])}, limit
        )

    def in_folder(self, name: str, limit: int) -> list[Node]:
        """The active nodes that name any file that is below this project-relative path, or was."""
        start = self._stored("" if name == "." else f"{name}/")
        rows = self.db.execute(
            "SELECT DISTINCT created, node FROM files WHERE path >= ? AND path < ? "
            "ORDER BY created DESC, node DESC",
            [start, start + "\U0010ffff"],
        )
        found: list[Node] = []
        for _, id in rows:
            if len(found) == limit:
                break
            found += self.select(f"nodes n WHERE n.id = ? AND {ACTIVE}", id)
        around = self.tree.globs_over(start)
        found += self.on_targets([*around, *self.tree.moved_below(start)], limit)
        return self._newest({(node.created, node.id) for node in found}, limit)

    def stale(self, limit: int) -> list[Node]:
        """The active nodes with a changed file. Each named file is read once."""
        found: set[tuple[str, str]] = set()
        asking = f"""SELECT f.created, f.node FROM files f CROSS JOIN nodes n ON n.id = f.node
            WHERE f.path = ? AND substr(f.fingerprint, 1, {HASH_LENGTH}) NOT IN (?, ?) AND {ACTIVE}
            ORDER BY f.created DESC, f.node DESC LIMIT ?"""
        for target, was in self.tree.targets.fingerprints.items():
            if (current := self.tree.hashes(target)) == (ABSENT,) and self.on_targets([target], 1):
                current = self.tree.hashes(self.tree.find(target, was) or target)
            if current:
                found.update(self.db.execute(asking, [target, current[0], current[-1], limit]))
        return self._newest(found, limit)

    def children(self, node: Node, limit: int) -> list[Node]:
        """Oldest first."""
        return self.select(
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

    def successors(self, node: Node) -> list[str]:
        asking = """SELECT id FROM nodes WHERE parent = ?1 AND edge = 'supersedes'
            UNION ALL SELECT new FROM replaced WHERE old = ?1"""
        return sorted(id for (id,) in self.db.execute(asking, [node.id]))

    def predecessors(self, node: Node) -> list[Node]:
        """The nodes that this one supersedes."""
        ids = [node.parent] if node.parent and node.edge == "supersedes" else []
        ids += node.record.supersedes if node.record else ()
        return list(filter(None, map(self.find, ids)))

    def standing(self, node: Node) -> str:
        """Its status, or `superseded` or `rejected` where an edge says so."""
        if self.successors(node):
            return "superseded"
        return "rejected" if node.edge == "rejected" else node.status

    def differences(self, node: Node) -> list[Difference]:
        """What makes an active node stale."""
        asking = f"SELECT 1 FROM nodes n WHERE n.id = ? AND {ACTIVE}"
        if not (node.files and self.db.execute(asking, [node.id]).fetchone()):
            return []
        return differences(self.tree, node)

    def count(self) -> int:
        return int(self.db.execute("SELECT count(*) FROM nodes").fetchone()[0])

    def revision(self) -> str:
        """Text that changes when a node is added or updated."""
        asking = "SELECT count(*), max(updated), total(key) FROM nodes"
        return " ".join(map(str, self.db.execute(asking).fetchone()))

    def taken(self, export: Path) -> Taken:
        asking = "SELECT digest, revision, trouble FROM shared WHERE path = ?"
        return Taken(*self.db.execute(asking, [os.fsencode(export)]).fetchone() or ())

    def note_taken(self, export: Path, taken: Taken) -> None:
        row = os.fsencode(export), taken.digest, taken.revision, plain(taken.trouble)
        self.db.execute("INSERT OR REPLACE INTO shared VALUES (?, ?, ?, ?)", row)

    def note_moves(self, moves: Mapping[str, str]) -> None:
        rows = [(old, new) for old, new in moves.items() if plain(new) == new]
        self.db.executemany("INSERT OR REPLACE INTO moves VALUES (?, ?)", rows)

    def _targets(self) -> Targets:
        moves = dict(self.db.execute("SELECT * FROM moves"))
        return Targets(self.db.execute(_TARGETS).fetchall(), moves)

    def _newest(self, found: set[tuple[str, str]], limit: int) -> list[Node]:
        """From pairs of a time and an id."""
        return [self.get(id) for _, id in heapq.nlargest(len(found) if limit < 0 else limit, found)]

    def _stored(self, name: str) -> str:
        return self.place.stored(name).encode(errors="replace").decode()

    def select(self, source: str, *values: object) -> list[Node]:
        """The nodes of a query from its `FROM` on, in which they are called `n`."""
        run = self.db.execute
        files = "SELECT path, fingerprint FROM files WHERE node = ? ORDER BY path"
        return [
            Node._make(
                (*row[:_FILES_AT], dict(run(files, row[:1])), *row[_FILES_AT:], _origin(record))
            )
            for *row, record in run(f"SELECT {_SELECTED} FROM {source}", values).fetchall()
        ]


def _origin(stored: str | None) -> Origin | None:
    if not stored:
        return None
    path, digest, status, supersedes = json.loads(stored)
    return Origin(path, digest, status, tuple(supersedes))
