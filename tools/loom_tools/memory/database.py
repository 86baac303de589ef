"""The SQLite file: its schema, its migrations, and one transaction at a time.

It uses a rollback journal. In WAL mode even a reader creates and writes files beside the
database, which a read-only server may not do.

`user_version` is the format's version, which is 2, and `application_id` is `Loom` in ASCII.

- `nodes` has a row a node, with the edge from its parent, so that the two are stored together.
- `files` has a node's paths, from the top of the work tree, and their fingerprints.
- `words` is the FTS5 index of titles and descriptions, and `extras` that of file names and of signs
  such as `->`. `spellings` has every word unstemmed.
- `unindexed` has the nodes of version 1 that those last two lack, until the upgrade is stored.
- `replaced` says which decision records supersede which.
- `moves` says where missing files and symbols were last found.
- `shared` has, for each worktree's shared file, the hash of what was last merged.

Writers take turns, and give up as `busy`. The next write or merge upgrades version 1. Until then,
each search that widens, or is for signs alone, first indexes it in memory. A damaged or newer
database is reported, and left as it is.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from loom_tools.errors import ToolError, os_errors
from loom_tools.memory import search_index

APPLICATION_ID = int.from_bytes(b"Loom")

MIGRATIONS = [
    (
        """CREATE TABLE nodes (
            key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, type TEXT NOT NULL,
            title TEXT NOT NULL, description TEXT NOT NULL, confidence INTEGER,
            parent TEXT, edge TEXT, status TEXT NOT NULL, created TEXT NOT NULL,
            updated TEXT NOT NULL, git_commit TEXT, client TEXT NOT NULL)""",
        "CREATE INDEX by_time ON nodes (created, id)",
        "CREATE INDEX by_type ON nodes (type, created, id)",
        "CREATE INDEX by_parent ON nodes (parent, created, id)",
        "CREATE INDEX by_confidence ON nodes (confidence, created, id)",
        "CREATE INDEX successors ON nodes (parent, edge) WHERE edge = 'supersedes'",
        """CREATE TABLE files (
            path TEXT NOT NULL, created TEXT NOT NULL, node TEXT NOT NULL,
            fingerprint TEXT NOT NULL, PRIMARY KEY (path, created, node)) WITHOUT ROWID""",
        "CREATE INDEX by_node ON files (node)",
        """CREATE VIRTUAL TABLE words USING fts5(
            title, description, tokenize = "porter ascii tokenchars '+#'")""",
    ),
    (
        "ALTER TABLE nodes ADD COLUMN author TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE nodes ADD COLUMN source TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE nodes ADD COLUMN record TEXT",
        """CREATE TABLE replaced (
            old TEXT NOT NULL, new TEXT NOT NULL, PRIMARY KEY (old, new)) WITHOUT ROWID""",
        "CREATE INDEX by_new ON replaced (new)",
        "CREATE TABLE moves (old TEXT PRIMARY KEY, new TEXT NOT NULL) WITHOUT ROWID",
        """CREATE TABLE shared (
            path BLOB PRIMARY KEY, digest TEXT NOT NULL, revision TEXT NOT NULL,
            trouble TEXT NOT NULL) WITHOUT ROWID""",
        """CREATE VIRTUAL TABLE extras USING fts5(
            paths, signs, columnsize = 0, tokenize = "porter ascii tokenchars '+#'")""",
        "CREATE TABLE spellings (word TEXT PRIMARY KEY) WITHOUT ROWID",
        "CREATE INDEX by_length ON spellings (length(word))",
        "CREATE TABLE unindexed (key INTEGER PRIMARY KEY)",
        "INSERT INTO unindexed SELECT key FROM nodes",
    ),
]
"""Entry N takes version N to N + 1. Add to the list; never change a released entry."""


@contextmanager
def writing(path: str, wait: float) -> Iterator[sqlite3.Connection]:
    """A transaction that is on disk when the block ends, or is undone if the block raises."""
    with _reported(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with closing(_connect(path, "rwc", wait)) as db:
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA fullfsync = ON")  # or on macOS it stops in the drive's cache
            db.execute("PRAGMA cache_spill = OFF")  # or a long import would lock readers out
            db.execute("BEGIN IMMEDIATE")
            _migrate(db, _version(db, path))
            search_index.catch_up(db)
            yield db
            db.execute("COMMIT")


@contextmanager
def reading(path: str | None, wait: float, *, read_only: bool) -> Iterator[sqlite3.Connection]:
    """One consistent view. No path is an empty graph. `read_only` writes nothing beside it."""
    with _reported(path or "memory"), ExitStack() as stack:
        version = 0
        if path:
            db = _begin(path, wait, read_only, stack)
            version = _version(db, path)
        if version < len(MIGRATIONS):  # Only a write upgrades the file.
            copy = stack.enter_context(closing(sqlite3.connect(":memory:", isolation_level=None)))
            if version:
                db.backup(copy)
            db = copy
            _migrate(db, version)
        yield db


def _begin(path: str, wait: float, read_only: bool, stack: ExitStack) -> sqlite3.Connection:
    db = stack.enter_context(closing(_connect(path, "ro" if read_only else "rw", wait)))
    try:
        db.execute("BEGIN")
        db.execute("PRAGMA schema_version")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname != "SQLITE_READONLY_ROLLBACK":
            raise
        import shutil
        import tempfile

        # A writer was killed in mid-commit, and undoing its work is a write. Do it on a copy.
        copy = f"{stack.enter_context(tempfile.TemporaryDirectory())}/decisions.db"
        for suffix in "", "-journal":
            shutil.copyfile(path + suffix, copy + suffix)
        return stack.enter_context(closing(_connect(copy, "rw", wait)))
    return db


def _connect(path: str, mode: str, wait: float) -> sqlite3.Connection:
    quoted = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    return sqlite3.connect(f"file:{quoted}?mode={mode}", wait, isolation_level=None, uri=True)


def _version(db: sqlite3.Connection, path: str) -> int:
    if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        if db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise _damaged(path, "it is another program's database")
        return 0
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise ToolError(
            f"The decision graph in {path} has format {version}, and this Loom reads up to "
            f"{len(MIGRATIONS)}. It was left as it is. Upgrade Loom.",
            "unavailable",
        )
    return version


def _migrate(db: sqlite3.Connection, version: int) -> None:
    for reached, statements in enumerate(MIGRATIONS[version:], version + 1):
        for statement in statements:
            db.execute(statement)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {reached}")


@contextmanager
def _reported(path: str) -> Iterator[None]:
    subject = f"The decision graph in {path}"
    try:
        with os_errors(subject):
            yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            raise ToolError(f"{subject} is held by another process. Try again.", "busy") from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise _damaged(path, str(error)) from error
        raise ToolError(
            f"{subject}: {error}. Check the file, its permissions and the free disk space.",
            "io_error",
        ) from error


def _damaged(path: str, why: str) -> ToolError:
    return ToolError(
        f"The decision graph in {path} is damaged ({why}). It was left as it is. Ask the user to "
        "move it aside, and to restore an export with `loom decisions import FILE`.",
        "io_error",
    )
