"""The last known state of every path in view, and how the disk differs from it.

A name with no row is absent only if the nearest folder above it was listed in full. Otherwise it is
unknown, and nothing that is unknown is ever deleted.

So no rewind deletes a file that merely came into view, as when `.gitignore` was edited. A folder
whose names overflow the baseline is covered only in part, and may stay so until it is removed.
"""

import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from loom_tools.errors import ToolError
from loom_tools.feed.stamps import unsettled_for
from loom_tools.history.coverage import GIT_DATA, NOT_LISTED, Coverage, ancestors
from loom_tools.history.database import ABSENT, EMPTY, UNKNOWN, Database, State
from loom_tools.workspace.regular import open_regular

PENDING, NO_ROOM = "not saved yet", "no room"
_BYTES_A_NAME = 300
"""About what a name's rows take, in the baseline and in the change that made it."""


class Row(NamedTuple):
    mode: int | None
    content: int | None
    stamp: str = ""
    """Size, mtime, ctime, inode and mode. It is empty until the path has been looked at."""
    settled: bool = False
    """Whether any later write must change the stamp."""
    why: str | None = None
    """Why the content is not known."""

    @property
    def state(self) -> State:
        return State(self.mode, self.content)


class Finding(NamedTuple):
    """A path whose row is out of date."""

    old: State
    row: Row | None
    """None if it is to have no row."""
    new: State
    is_change: bool
    """False if only Loom's knowledge of it has changed, as when it comes into view."""
    time: float = 0


class Baseline:
    """It lasts for one writing transaction, which stops storing at a sixteenth of the cap."""

    def __init__(self, database: Database, root: str, coverage: Coverage, deadline: float) -> None:
        self.replaced: set[int | None] = set()
        """The contents that nothing may refer to any more."""
        self.partial: set[str] = set()
        """The folders in which names were found to have been left out."""
        self._database = database
        self._top = os.path.join(root, "")
        self._coverage = coverage
        self._deadline = deadline
        self._used_before = database.used_bytes()
        self._rows: dict[str, Row | None] = {}
        self._folders: dict[str, os.stat_result | None] = {}

    def row(self, name: str) -> Row | None:
        if name not in self._rows:
            query = "SELECT mode, content, stamp, settled, why FROM baseline WHERE name = ?"
            found = self._database.execute(query, (os.fsencode(name),)).fetchone()
            self._rows[name] = found and Row(*found)
        return self._rows[name]

    def state(self, name: str) -> State:
        if row := self.row(name):
            return row.state
        above = next(filter(None, map(self.row, ancestors(name))), None)
        if above is None or (above.state.is_folder and above.content is None):
            return UNKNOWN
        return ABSENT

    def put(self, name: str, row: Row | None) -> None:
        if old := self.row(name):
            self.replaced.add(old.content)
        self._rows[name] = row
        if row:
            query = "INSERT OR REPLACE INTO baseline VALUES (?, ?, ?, ?, ?, ?)"
            self._database.execute(query, (os.fsencode(name), *row))
        else:
            self._database.execute("DELETE FROM baseline WHERE name = ?", (os.fsencode(name),))

    def doubtful(self) -> set[str]:
        """The names that may differ from their rows."""
        stamps = self._coverage.stamps
        names = {*stamps, ".git"}  # The feed does not report git's data, but its loss must be told.
        query = "SELECT name FROM baseline WHERE why = ?"
        names.update(os.fsdecode(key) for (key,) in self._database.execute(query, (GIT_DATA,)))
        if not self._coverage.is_whole:
            return names
        for key, *fields in self._database.execute("SELECT * FROM baseline"):
            row = self._rows[name := os.fsdecode(key)] = Row(*fields)
            same = row.settled and row.stamp == stamps.get(name) and self._coverage.shows(name)
            size = _size(row.stamp) or 0
            if same and self._coverage.why_not(name, row.mode or 0, size) == row.why:
                names.discard(name)
            else:
                names.add(name)
        self._rows |= dict.fromkeys(names - self._rows.keys())
        return names

    def compare(self, names: Iterable[str]) -> dict[str, Finding]:
        """Look at these names on the disk. It stores new content, and changes no row."""
        findings: dict[str, Finding] = {}
        waiting, seen, added = sorted(names, reverse=True), set(), 0
        while waiting:
            if (name := waiting.pop()) in seen:
                continue
            seen.add(name)
            old = self.row(name)
            if not old and self._coverage.hides(name):
                continue
            if not old and added > 50 and added > self._room_for_names:
                self._mark_crowded(name, findings)
                continue
            if finding := self._compare(name, old):
                findings[name] = finding
                added += not old
                if finding.old.is_folder and (finding.new.content is None or finding.is_change):
                    waiting += self._names_under(name)
                if finding.new.is_folder and finding.new.content is not None:
                    waiting.append(os.path.join(name, ".git"))
                if finding.row and finding.row.why == NOT_LISTED:
                    self.partial.add(name)
        self._follow_moves(findings)
        return findings

    def _follow_moves(self, findings: dict[str, Finding]) -> None:
        """Correct the findings for what was moved, which looks new but is not.

        What a moved folder holds keeps its old times, so it is given the folder's. What was moved
        from where it was not covered may be the only copy, so it must not count as once absent.
        """
        gone = [self.row(name) for name, each in findings.items() if each.new == ABSENT]
        unsaved = {_without_ctime(row.stamp) for row in gone if row and row.content is None}
        moved: set[str] = set()
        for name in sorted(findings):
            finding, folder = findings[name], name.rpartition("/")[0]
            above = findings.get(folder) if folder else None
            is_older = above and finding.time < above.time
            if above and is_older:
                finding = finding._replace(time=above.time)
            if unsaved and finding.row and finding.old == ABSENT:
                is_same = _without_ctime(finding.row.stamp) in unsaved
                if finding.new.is_folder and (is_same or folder in moved):
                    moved.add(name)  # A new folder may have reused the inode, so its files decide.
                elif is_same or (folder in moved and is_older):
                    finding = finding._replace(old=UNKNOWN)
            findings[name] = finding

    def save_pending(self, names: Iterator[str]) -> bool:
        """Store the content of these rows, until time or room is up. True if none is left."""
        while self._may_store():
            if (name := next(names, None)) is None:
                return True
            if not (row := self.row(name)) or row.why != PENDING:
                continue
            status = None
            with suppress(OSError):
                status = self._status(name)
            if not status or _stamp(status) != row.stamp:  # The next catch-up finds this change.
                self.put(name, row._replace(why="changed first", settled=False))
                continue
            self.put(name, saved := self._read(name, status, None, may_store=True))
            self._database.execute(
                """UPDATE entries SET new_content = ?2 WHERE name = ?1 AND new_content IS NULL
                AND number = (SELECT max(number) FROM entries WHERE name = ?1)""",
                (os.fsencode(name), saved.content),
            )
        return False

    def _compare(self, name: str, old: Row | None) -> Finding | None:
        before = self.state(name)
        try:
            status = self._status(name)
        except OSError:  # It may be there still, so what it last held is the best that is known.
            return None
        if status is None and before == UNKNOWN and (stamp := self._coverage.stamps.get(name)):
            # It went between its listing and this first look. The next catch-up records the loss.
            row = Row(int(stamp.split()[-1]), None, stamp, False, "changed first")
            return Finding(before, row, row.state, False)
        if status is None:
            above = next(filter(None, map(self._folder, ancestors(name))), None)
            moment = above.st_ctime if above else time.time()
            return old and Finding(before, None, ABSENT, True, moment)
        row = self._look(name, status, old, eagerly=before != UNKNOWN)
        if row == old and not self._coverage.hides(name):
            return None
        kept = None if self._coverage.hides(name) else row
        return Finding(before, kept, row.state, _is_change(before, old, row), status.st_ctime)

    def _look(self, name: str, status: os.stat_result, old: Row | None, eagerly: bool) -> Row:
        stamp, mode = _stamp(status), status.st_mode
        why = self._coverage.why_not(name, mode, status.st_size)
        if stat.S_ISDIR(mode):
            if old and old.why == NO_ROOM:  # What did not fit is still not in the baseline.
                why = why or NO_ROOM
            return Row(mode, None if why else EMPTY, stamp, True, why)
        if why or self._coverage.is_secret(name, status):
            return Row(mode, None, stamp, True, why or "denied")
        if old and old.stamp == stamp and old.settled and old.why in (None, PENDING):
            return old
        # A file that may only have been touched is read now, or it would pass for changed.
        touched = old and old.content is not None and _size(old.stamp) in (None, status.st_size)
        may_store = eagerly and self._may_store()
        if touched or may_store:
            return self._read(name, status, old, may_store=may_store)
        return Row(mode, None, stamp, True, PENDING)

    def _read(self, name: str, status: os.stat_result, old: Row | None, *, may_store: bool) -> Row:
        row = Row(status.st_mode, None, _stamp(status), not unsettled_for(status))
        had = _size(old.stamp) if old and old.content is not None else 0
        if had is not None and status.st_size > had and not self._fits(status.st_size - had):
            return row._replace(why=NO_ROOM)
        try:
            if stat.S_ISLNK(status.st_mode):
                data = os.fsencode(os.readlink(self._top + name))
            else:
                with open_regular(self._top + name, name)[0] as file:
                    data = file.read(status.st_size + 1)
            if _stamp(os.lstat(self._top + name)) != row.stamp and not old:
                return row._replace(why="changed first", settled=False)
        except (OSError, ToolError):
            return row._replace(why="unreadable", settled=False)
        content = self._database.store(data) if may_store else self._database.find(data)
        self.replaced.add(content)
        return row._replace(content=content, why=PENDING if content is None else None)

    def _may_store(self) -> bool:
        grown = self._database.used_bytes() - self._used_before
        return time.monotonic() < self._deadline and grown < self._coverage.limits.max_size // 16

    def _fits(self, size: int) -> bool:
        """Whether the baseline's contents stay within half of the cap."""
        most, used = self._coverage.limits.max_size // 2, self._database.used_bytes()
        return used + size <= most or self._bytes_before + used - self._used_before + size <= most

    @cached_property
    def _bytes_before(self) -> int:
        query = (
            "SELECT total(length(zlib)) FROM contents WHERE id IN (SELECT content FROM baseline)"
        )
        return int(self._database.one(query))

    @cached_property
    def _room_for_names(self) -> int:
        most = self._coverage.limits.max_size // 8 // _BYTES_A_NAME
        return int(most - self._database.one("SELECT count(*) FROM baseline"))

    def _mark_crowded(self, name: str, findings: dict[str, Finding]) -> None:
        """A name gets no row, so the nearest folder that has one is no longer known in full."""
        for folder in ancestors(name):
            finding = findings.get(folder)
            if row := finding.row if finding else self.row(folder):
                partial = row._replace(content=None, why=row.why or NO_ROOM)
                unchanged = Finding(row.state, partial, partial.state, False)
                findings[folder] = (finding or unchanged)._replace(row=partial)
                self.partial.add(folder)
                return

    def _names_under(self, folder: str) -> list[str]:
        bounds = (
            (os.fsencode(f"{folder}/"), os.fsencode(f"{folder}0")) if folder else (b"\0", b"\xff")
        )
        query = "SELECT name FROM baseline WHERE name > ? AND name < ?"
        return [os.fsdecode(name) for (name,) in self._database.execute(query, bounds)]

    def _status(self, name: str) -> os.stat_result | None:
        """None if nothing is there. What lies behind a link is not there."""
        if name and not self._folder(name.rpartition("/")[0]):
            return None
        with suppress(FileNotFoundError, NotADirectoryError):
            return os.lstat(self._top + name)
        return None

    def _folder(self, name: str) -> os.stat_result | None:
        if name not in self._folders:
            for each in reversed([name, *ancestors(name)]):
                if each not in self._folders:
                    status = self._status(each)
                    self._folders[each] = (
                        status if status and stat.S_ISDIR(status.st_mode) else None
                    )
        return self._folders[name]


def _is_change(before: State, old: Row | None, row: Row) -> bool:
    if before == UNKNOWN:
        return False
    if before.content is not None and row.content is not None:
        return not before.matches(row.state)
    if row.state.is_folder:  # That a cache or a build folder has appeared is not worth a change.
        return bool(old) and not before.is_folder
    if before.content is not None and row.why == PENDING:  # Its size or its hash is another.
        return True
    return not old or (bool(old.stamp) and _without_ctime(old.stamp) != _without_ctime(row.stamp))


def _stamp(status: os.stat_result) -> str:
    """As the feed gives it. A folder's entries do not count."""
    content = status.st_size, status.st_mtime_ns, status.st_ctime_ns
    figures = (
        *((0, 0, 0) if stat.S_ISDIR(status.st_mode) else content),
        status.st_ino,
        status.st_mode,
    )
    return " ".join(map(str, figures))


def _size(stamp: str) -> int | None:
    return int(stamp.partition(" ")[0]) if stamp else None


def _without_ctime(stamp: str) -> tuple[str, ...]:
    """A new hard link moves the ctime, and changes nothing."""
    figures = stamp.split()
    return *figures[:2], *figures[3:]
