"""The SQLite file of one project's activity, which all its Loom processes share.

It is `activity/v1/HASH/activity.db` in the state folder. A row has the fields of an `Entry`, and
the `revision` of the batch that last wrote it. Beside it, an empty file `lost-TIME-COUNT-RANDOM`
tells of rows that could not be stored: such a file can usually be made even on a full disk. The
next batch that is stored turns it into a row.

No connection is kept, so an idle server holds no memory for it, and its files may be removed.
"""

import hashlib
import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from loom.project.scratch import running_folder
from loom.project.settings.model import Activity as Limits
from loom.project.settings.places import activity_folder
from loom.services.activity.entry import Entry, State, TurnEnded
from loom_tools.history.database import is_damage, remove
from loom_tools.system.locks import is_locked, locked
from loom_tools.text.wording import counted

FORMAT = 1

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS record (identity TEXT, revision INT, dropped INT, cleared REAL);
CREATE TABLE IF NOT EXISTS rows (
    id INTEGER PRIMARY KEY AUTOINCREMENT, revision INT, key TEXT, kind TEXT, started REAL,
    server TEXT, parent INT, expires REAL, state TEXT, ended REAL, change TEXT, decision TEXT,
    tool TEXT, client TEXT, error TEXT, place TEXT, folder TEXT, paths TEXT, subject TEXT,
    reason TEXT, output TEXT);
CREATE INDEX IF NOT EXISTS rows_keys ON rows (key);
CREATE INDEX IF NOT EXISTS rows_times ON rows (started);
CREATE INDEX IF NOT EXISTS rows_revisions ON rows (revision);
CREATE INDEX IF NOT EXISTS rows_changes ON rows (change) WHERE change != '';
CREATE INDEX IF NOT EXISTS rows_prompts ON rows (started) WHERE kind = 'prompt';
CREATE INDEX IF NOT EXISTS rows_running ON rows (server, expires) WHERE state = 'running';
INSERT INTO record SELECT hex(randomblob(4)), 0, 0, 0 WHERE NOT EXISTS (SELECT 1 FROM record);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_VALUES = {name: f"?{number}" for number, name in enumerate((*Entry._fields, "revision"), 1)}
_PARENT = f"(SELECT max(id) FROM rows WHERE key = {_VALUES['parent']})"
_INSERT = (
    f"INSERT INTO rows ({', '.join(_VALUES)}) "
    f"VALUES ({', '.join((_VALUES | {'parent': _PARENT}).values())})"
)
_AT_THE_END = [name for name in _VALUES if name not in ("key", "started", "server", "parent")]
_FINISH = (
    f"UPDATE rows SET {', '.join(f'{name} = {_VALUES[name]}' for name in _AT_THE_END)} "
    "WHERE id = (SELECT max(id) FROM rows WHERE key = ?1 AND ended IS NULL)"
)
_GIVE_UP = "UPDATE rows SET revision = ?, state = ?, reason = ? WHERE state = 'running' AND "

Fate = tuple[State, str]
_WITH_ITS_SERVER: Fate = "interrupted", "ended with its server"
_NEVER_TOLD: Fate = "unknown", "the editor never said how it ended; it may have been declined"


class Loss(NamedTuple):
    file: Path
    time: float
    rows: int

    def __str__(self) -> str:
        return f"{counted(self.rows, 'row')} could not be recorded"


class Store:
    def __init__(self, root: Path) -> None:
        name = hashlib.sha256(os.fsencode(root)).hexdigest()[:24]
        self.folder = activity_folder() / f"v{FORMAT}" / name
        self.path = self.folder / "activity.db"

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view, which is empty if nothing has been recorded."""
        if self.path.exists():
            uri = f"{self.path.as_uri()}?mode=rw"
            with closing(sqlite3.connect(uri, 2, isolation_level=None, uri=True)) as database:
                database.execute("BEGIN")
                if _is_made(database):
                    yield database
                    return
        with closing(empty()) as database:
            yield database

    def add(self, batch: Iterable[Entry | TurnEnded], limits: Limits, wait: float) -> None:
        """Store all of a batch or none. A damaged record is replaced, and the new one says so."""
        batch = list(batch)
        with self._turn(wait):
            try:
                self._add(batch, limits, wait)
            except sqlite3.Error as error:
                if not is_damage(error):
                    raise
                remove(self.path)
                gap = _gap(time.time(), "The record was damaged, and its earlier rows are lost")
                self._add([gap, *batch], limits, wait)

    def clear(self) -> None:
        """Leave nothing of any row on the disk. No ID is used again, unless it was damaged."""
        with self._turn(wait=5):
            last_id = 0
            with suppress(sqlite3.Error), self.reading() as database:
                last_id = database.execute("SELECT max(seq) FROM sqlite_sequence").fetchone()[0]
            remove(self.path)
            for loss in self.losses():
                loss.file.unlink(missing_ok=True)
            with self._writing(wait=5) as database:
                database.execute("UPDATE record SET cleared = ?", [time.time()])
                database.execute("INSERT INTO sqlite_sequence VALUES ('rows', ?)", [last_id or 0])

    def note_loss(self, rows: int) -> None:
        self._make_folder()
        (self.folder / f"lost-{int(time.time())}-{rows}-{os.urandom(4).hex()}").touch(0o600)

    def losses(self) -> list[Loss]:
        """Those that are not rows yet."""
        found = []
        for file in sorted(self.folder.glob("lost-*")):
            with suppress(ValueError):
                _, moment, rows, _ = file.name.split("-")
                found.append(Loss(file, int(moment), int(rows)))
        return found

    def _make_folder(self) -> None:
        for folder in self.folder.parents[1], self.folder.parent, self.folder:
            folder.mkdir(0o700, parents=True, exist_ok=True)

    @contextmanager
    def _turn(self, wait: float) -> Iterator[None]:
        """Writers take turns, so that none removes a file that another has just made."""
        if not self.folder.exists():
            self._make_folder()
        with locked(self.folder, time.monotonic() + wait, folder=True) as is_ours:
            if not is_ours:
                raise TimeoutError("another process holds its lock")
            yield

    @contextmanager
    def _writing(self, wait: float) -> Iterator[sqlite3.Connection]:
        if not self.path.exists():
            self.path.touch(0o600)  # SQLite gives its other files the same mode.
        with closing(sqlite3.connect(self.path, wait, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute("PRAGMA cache_size = -256")
            if not _is_made(database):
                database.executescript(_SCHEMA)
            database.execute("BEGIN IMMEDIATE")
            with database:
                yield database

    def _add(self, batch: list[Entry | TurnEnded], limits: Limits, wait: float) -> None:
        losses = self.losses()
        with self._writing(wait) as database:
            database.execute("UPDATE record SET revision = revision + 1")
            [revision] = database.execute("SELECT revision FROM record").fetchone()
            for each in [*(_gap(loss.time, str(loss)) for loss in losses), *batch]:
                if isinstance(each, TurnEnded):
                    values = revision, *_NEVER_TOLD, each.key_prefix
                    database.execute(_GIVE_UP + "instr(key, ?) = 1", values)
                    continue
                paths = json.dumps(each.paths) if each.paths else ""
                fields = *each._replace(paths=paths), revision
                if each.ended is None or not database.execute(_FINISH, fields).rowcount:
                    database.execute(_INSERT, fields)
            for id, fate in abandoned(database).items():
                database.execute(_GIVE_UP + "id = ?", (revision, *fate, id))
            _prune(database, limits)
        for loss in losses:
            loss.file.unlink(missing_ok=True)


def empty() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", isolation_level=None)
    database.executescript(f"{_SCHEMA} UPDATE record SET identity = ''")
    return database


def abandoned(database: sqlite3.Connection) -> dict[int, Fate]:
    """The rows that are stored as running, and that nobody will finish."""
    query = "SELECT id, server, expires FROM rows WHERE state = 'running'"
    rows, now = database.execute(query).fetchall(), time.time()
    gone = {server for server in {row[1] for row in rows} if server and not _lives(server)}
    return {
        id: _NEVER_TOLD if expires else _WITH_ITS_SERVER
        for id, server, expires in rows
        if server in gone or (expires and expires < now)
    }


def _lives(server: str) -> bool:
    try:
        return is_locked(running_folder() / server)
    except FileNotFoundError:
        return False


def _is_made(database: sqlite3.Connection) -> bool:
    return bool(database.execute("PRAGMA user_version").fetchone()[0])


def _gap(moment: float, said: str) -> Entry:
    return Entry("gap", "gap", moment, subject=said, state="failed", ended=moment)


def _prune(database: sqlite3.Connection, limits: Limits) -> None:
    """Drop the oldest rows. One that is still running stays, however old."""

    def drop(which: str, value: float) -> int:
        query = f"DELETE FROM rows WHERE state != 'running' AND {which}"
        return database.execute(query, [value]).rowcount

    def pragma(name: str) -> int:
        return int(database.execute(f"PRAGMA {name}").fetchone()[0])

    dropped = drop("started < ?", time.time() - limits.max_days * 86_400)
    dropped += drop("id <= (SELECT max(id) FROM rows) - ?", limits.max_rows)
    oldest = "id IN (SELECT id FROM rows WHERE state != 'running' ORDER BY id LIMIT ?)"
    while (pragma("page_count") - pragma("freelist_count")) * pragma("page_size") > limits.max_size:
        if not (count := drop(oldest, 20)):
            break
        dropped += count
    if dropped:
        database.execute("UPDATE record SET dropped = dropped + ?", [dropped])
