"""The SQLite file of one project's history, which all its Loom processes share.

It is `changes/v2/history/HASH.db` in the state folder, and only the user can read it. HASH is the
first 24 hex digits of the SHA-256 of the root's path. A row of each table is:

- `contents`: one content, stored once, with its SHA-256 and its bytes under zlib.
- `baseline`: a path's last known mode, content and stat figures, or why its content is not kept.
- `changes`: a change or a checkpoint. `number` gives the order, whatever the clock does, and `head`
  is git's HEAD before it.
- `entries`: one path in one change, with its mode and content before and after.
- `left_view`: a folder that became ignored. A rewind past that moment says so.
- `running`: a command that is under way, in any server.
- `facts`: a key and its value, such as the root, or since when the history is whole.

A file that is found damaged is renamed `HASH.db.damaged`, and a new one is begun.
"""

import hashlib
import os
import sqlite3
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

FORMAT = 2
EMPTY = 0
"""The content of a folder, of an empty file, and of nothing at all. It has no row."""

_SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS contents (
    id INTEGER PRIMARY KEY AUTOINCREMENT, sha256 BLOB UNIQUE, zlib BLOB);
CREATE TABLE IF NOT EXISTS baseline (
    name BLOB PRIMARY KEY, mode INT, content INT, stamp TEXT, settled INT, why TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS changes (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, time REAL, kind TEXT, tool TEXT,
    label TEXT, server TEXT, command TEXT, reverts TEXT, head TEXT);
CREATE TABLE IF NOT EXISTS entries (
    number INT, name BLOB, old_mode INT, old_content INT, new_mode INT, new_content INT,
    PRIMARY KEY (number, name)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS running (
    token TEXT PRIMARY KEY, tool TEXT, label TEXT, is_job INT, server TEXT, since INT);
-- Folders that became ignored, each with the latest change at that moment.
CREATE TABLE IF NOT EXISTS left_view (name BLOB PRIMARY KEY, number INT) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS baseline_contents ON baseline (content);
CREATE INDEX IF NOT EXISTS baseline_gaps ON baseline (why) WHERE why IS NOT NULL;
CREATE INDEX IF NOT EXISTS entries_names ON entries (name);
CREATE INDEX IF NOT EXISTS entries_old ON entries (old_content);
CREATE INDEX IF NOT EXISTS entries_new ON entries (new_content);
INSERT OR IGNORE INTO facts VALUES ('identity', hex(randomblob(8)));
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class State(NamedTuple):
    """What is at a path at one moment."""

    mode: int | None
    """Its `st_mode`, 0 for nothing, or None for a new file whose mode the umask decided."""
    content: int | None
    """A row of `contents`, or EMPTY. None if it is not known, which is never taken for absent."""

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode or 0)

    @property
    def is_no_file(self) -> bool:
        return self.is_folder or self.mode == 0

    def matches(self, other: "State") -> bool:
        if self.mode is None or other.mode is None:
            kinds = {stat.S_IFMT(mode) for mode in (self.mode, other.mode) if mode is not None}
            return self.content == other.content and kinds <= {stat.S_IFREG}
        return self == other


ABSENT = State(0, EMPTY)
UNKNOWN = State(0, None)


class Limits(NamedTuple):
    """The `[history]` settings, with sizes in bytes."""

    max_size: int
    max_days: float
    max_file_size: int
    secrets: bool


def path_of(state: str | Path, root: str | Path) -> Path:
    name = hashlib.sha256(os.fsencode(root)).hexdigest()[:24]
    return Path(state, "changes", f"v{FORMAT}", "history", f"{name}.db")


def size_on_disk(path: Path) -> int:
    total = 0
    for suffix in "", "-wal":
        with suppress(OSError):
            total += os.stat(f"{path}{suffix}").st_size
    return total


def is_damage(error: sqlite3.Error) -> bool:
    """Whether the file itself is bad, rather than its disk full or its lock taken."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.parents[2].mkdir(
            0o700, parents=True, exist_ok=True
        )  # It holds copies of source files.
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):  # Closing an open database's file would drop its locks.
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        self._inode = path.stat().st_ino
        self._connection = sqlite3.connect(path, timeout=10, isolation_level=None)
        self.execute = self._connection.execute
        self.execute_many = self._connection.executemany
        try:
            if not self.one("PRAGMA user_version"):
                self._connection.executescript(_SCHEMA)
            self.execute("PRAGMA synchronous = NORMAL")
            self.execute("PRAGMA checkpoint_fullfsync = ON")  # Only macOS needs it, or heeds it.
            self.execute("PRAGMA journal_size_limit = 0")
            self.execute("PRAGMA secure_delete = FAST")  # Or each freed page goes through the log.
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def is_replaced(self) -> bool:
        """Whether its file has been removed, perhaps for another, since it was opened."""
        with suppress(FileNotFoundError):
            return self.path.stat().st_ino != self._inode
        return True

    @contextmanager
    def transaction(self, *, writing: bool = True) -> Iterator[None]:
        """One process at a time may be in a writing one."""
        self.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
        with self._connection:
            yield

    def one(self, query: str, *values: Any) -> Any:
        row = self.execute(query, values).fetchone()
        return row and row[0]

    def fact(self, key: str) -> Any:
        return self.one("SELECT value FROM facts WHERE key = ?", key)

    def set_fact(self, key: str, value: Any) -> None:
        if self.fact(key) != value:
            self.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (key, value))

    def used_bytes(self) -> int:
        pages = self.one("PRAGMA page_count") - self.one("PRAGMA freelist_count")
        return int(pages * self.one("PRAGMA page_size"))

    def find(self, data: bytes) -> int | None:
        """The ID of this content, if it is stored and undamaged."""
        query = "SELECT id FROM contents WHERE sha256 = ?"
        found = self.one(query, hashlib.sha256(data).digest()) if data else EMPTY
        return found if found is not None and self.load(found) is not None else None

    def store(self, data: bytes) -> int:
        """The ID of this content. It is stored once, however many files have held it."""
        if (found := self.find(data)) is not None:
            return found
        digest = hashlib.sha256(data).digest()
        self.execute(
            """INSERT INTO contents VALUES (NULL, ?1, ?2)
            ON CONFLICT (sha256) DO UPDATE SET zlib = ?2""",
            (digest, zlib.compress(data, 1)),
        )
        return int(self.one("SELECT id FROM contents WHERE sha256 = ?", digest))

    def shrink(self, most: int, step: int) -> None:
        """Give `step` free bytes back to the disk, or more if the file would be over `most`."""
        if free := self.one("PRAGMA freelist_count"):
            size = self.one("PRAGMA page_size")
            pages = max(step, self.one("PRAGMA page_count") * size - most) // size
            for _ in range(min(free, pages)):
                self.execute("PRAGMA incremental_vacuum(1)").fetchall()

    def load(self, content: int | None) -> bytes | None:
        """None if the content is not known, or is damaged."""
        if content == EMPTY:
            return b""
        row = self.execute("SELECT sha256, zlib FROM contents WHERE id = ?", (content,)).fetchone()
        with suppress(zlib.error, TypeError):
            if row and hashlib.sha256(data := zlib.decompress(row[1])).digest() == row[0]:
                return data
        return None

    def release(self, contents: set[int | None]) -> None:
        """Delete those of these contents that nothing refers to."""
        self.execute_many(
            """DELETE FROM contents WHERE id = ?1
            AND NOT EXISTS (SELECT 1 FROM baseline WHERE content = ?1)
            AND NOT EXISTS (SELECT 1 FROM entries WHERE old_content = ?1)
            AND NOT EXISTS (SELECT 1 FROM entries WHERE new_content = ?1)""",
            [(content,) for content in contents if content],
        )


def remove(path: Path) -> None:
    """Delete a history. A process that has it open notices, and starts a new one."""
    for suffix in "-wal", "-shm", "":
        with suppress(FileNotFoundError):
            os.unlink(f"{path}{suffix}")
