"""Reading a project's history: the database, then the file tools' records not yet in it."""

import json
import os
import sqlite3
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, Literal, NamedTuple

from loom_tools.errors import ToolError, os_errors
from loom_tools.history.database import ABSENT, EMPTY, Database, State, path_of
from loom_tools.workspace.changeset.record import Entry, Summary, Version
from loom_tools.workspace.changeset.store import Store
from loom_tools.workspace.paths import PathRules

SUBJECT = "Loom's history"
_COLUMNS = "id, time, kind, tool, label, server, reverts, head"
_HAS_CONTENT = f"coalesce({{}}, {stat.S_IFREG}) & {0o170000} NOT IN (0, {stat.S_IFDIR})"
_IS_A_FILE = f"({_HAS_CONTENT.format('old_mode')} OR {_HAS_CONTENT.format('new_mode')})"


class Event(NamedTuple):
    """A change or a checkpoint, without its files."""

    id: str
    time: float
    kind: Literal["write", "command", "outside", "checkpoint"]
    """`write` is a file tool's."""
    tool: str
    label: str
    """A command's text, or a checkpoint's name."""
    server: str
    reverts: list[str]
    """The changes that an undo takes back or a redo brings back."""
    head: str | None = None
    """Git's HEAD just before it."""


class Files(NamedTuple):
    """What a change did."""

    entries: list[Entry]
    uncovered: list[str]
    """The real paths that it changed too, but whose content before or after is not kept."""
    read: Callable[[bytes], bytes | None] = bytes
    """Gives a regular file's bytes for the content in its entry, or None if they are damaged."""


class Reader:
    """One consistent view. Open it with `reading`."""

    def __init__(self, workspace: PathRules) -> None:
        self._root = str(workspace.root)
        self._recent = Store(workspace.state).history(self._root)
        # These are listed first, since a record leaves them only after the database has it.
        found = filter(None, map(self._recent.summary, self._recent.changes()))
        self._summaries = {each.id: each for each in found if each.root == self._root}
        path = path_of(workspace.state, workspace.root)
        self.database = Database(path) if path.exists() else None

    def events(self) -> list[Event]:
        """All of them, in the order in which they happened."""
        rows = self._rows(f"SELECT {_COLUMNS} FROM changes ORDER BY number")
        events = {row[0]: _event_in(row) for row in rows}
        for summary in self._summaries.values():
            events.setdefault(summary.id, _event_of(summary))
        return list(events.values())

    def paths(self, change: str, most: int | None = None) -> tuple[list[str], int]:
        """The first real paths of a change's files, and how many more there are.

        A change that has no files gives its folders.
        """
        if summary := self._summaries.get(change):
            return summary.paths[:most], len(summary.paths[most:]) if most else 0
        own = "FROM entries WHERE number = (SELECT number FROM changes WHERE id = ?)"
        for source in f"{own} AND {_IS_A_FILE}", own:
            if rows := self._rows(
                f"SELECT name {source} ORDER BY name LIMIT ?", change, most or -1
            ):
                is_cut = len(rows) == most
                total = self._rows(f"SELECT count(*) {source}", change)[0][0] if is_cut else 0
                return [self._path(name) for (name,) in rows], max(0, total - len(rows))
        return [], 0

    def names_with(self, word: str) -> Iterator[tuple[str, str]]:
        """Each project-relative name that holds a case-folded word, after its change's ID."""
        query = "SELECT id, name FROM entries JOIN changes USING (number)"
        if word.isascii():  # SQLite folds no other letters.
            rows = self._rows(f"{query} WHERE instr(lower(CAST(name AS TEXT)), ?)", word)
        else:
            rows = self._rows(query)
        named = [(change, os.fsdecode(name)) for change, name in rows]
        for each in self._summaries.values():
            named += ((each.id, path.removeprefix(f"{self._root}/")) for path in each.paths)
        return (pair for pair in named if word in pair[1].casefold())

    def files(self, change: str, *, lazily: bool = False) -> Files | None:
        """None if there is no such change, or its record is damaged. `change` may be any text.

        `lazily` may leave keys in place of files' bytes, which `read` takes while this is open.
        """
        if self._rows(
            "SELECT 1 FROM changes WHERE id = ?", change.encode(errors="replace").decode()
        ):
            files = Files([], [], self._read_key if lazily else bytes)
            version = self._keyed if lazily else self.version
            for path, old, new in self._moves(change):
                try:
                    files.entries.append(Entry(path, version(old), version(new)))
                except LookupError:
                    files.uncovered.append(path)
            return files
        if change not in self._summaries or not (record := self._recent.read(change)):
            return None
        made = [Entry(path, None, Version(b"", stat.S_IFDIR | 0o755)) for path in record.folders]
        return Files([*made, *record.entries], [])

    def states_before(self, change: str) -> dict[str, State]:
        """For each path that this change or a later one touched, what it held just before."""
        rows = self._rows(
            """SELECT name, old_mode, old_content, min(number) FROM entries
            WHERE number >= (SELECT number FROM changes WHERE id = ?) GROUP BY name""",
            change,
        )
        return {self._path(name): State(mode, content) for name, mode, content, _ in rows}

    def latest_at(self, name: str, after: str) -> Event | None:
        """The latest change in the database to a project-relative name, if it follows `after`."""
        query = f"""SELECT {_COLUMNS} FROM changes
            WHERE number = (SELECT max(number) FROM entries WHERE name = ?)
            AND number > (SELECT number FROM changes WHERE id = ?)"""
        return next(map(_event_in, self._rows(query, os.fsencode(name), after)), None)

    def waiting(self, changes: Iterable[Event]) -> set[str]:
        """The real paths in those of these changes that the database has yet to take in."""
        summaries = filter(None, (self._summaries.get(each.id) for each in changes))
        return {path for summary in summaries for path in summary.paths}

    def left_view_since(self, change: str) -> list[str]:
        """The real paths of the folders that became ignored with this change or after it."""
        query = """SELECT name FROM left_view
            WHERE number >= (SELECT number FROM changes WHERE id = ?)"""
        return [self._path(name) for (name,) in self._rows(query, change)]

    def unsaved(self) -> dict[str, str]:
        """The real paths whose present content is not kept, each with the reason."""
        rows = self._rows("SELECT name, why FROM baseline WHERE why IS NOT NULL")
        return {self._path(name): why for name, why in rows}

    def fact(self, key: str) -> Any:
        return self.database and self.database.fact(key)

    def version(self, state: State) -> Version | None:
        """Raises LookupError if the content is not kept, or is damaged."""
        if state == ABSENT:
            return None
        if not self.database or (content := self.database.load(state.content)) is None:
            raise LookupError(state)
        return Version(content, state.mode)

    def _keyed(self, state: State) -> Version | None:
        """A content is stored once, so two keys are equal just if the bytes are."""
        if state.content and stat.S_ISREG(state.mode or stat.S_IFREG):
            return Version(b"%d" % state.content, state.mode)
        return self.version(state)

    def _read_key(self, key: bytes) -> bytes | None:
        return self.database.load(int(key or EMPTY)) if self.database else None

    def _moves(self, change: str) -> Iterator[tuple[str, State, State]]:
        query = "SELECT entries.* FROM entries JOIN changes USING (number) WHERE id = ?"
        for _, name, *fields in self._rows(query, change):
            yield self._path(name), State(*fields[:2]), State(*fields[2:])

    def _path(self, name: bytes) -> str:
        return os.path.join(self._root, os.fsdecode(name)) if name else self._root

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self.database.execute(query, values).fetchall() if self.database else []


@contextmanager
def reading(workspace: PathRules) -> Iterator[Reader]:
    try:
        with os_errors(SUBJECT):
            reader = Reader(workspace)
        if not reader.database:
            yield reader
            return
        with closing(reader.database), reader.database.transaction(writing=False):
            yield reader
    except sqlite3.Error as error:
        said = f"{SUBJECT} cannot be read: {error}. If that lasts, run `loom history clear`."
        raise ToolError(said, "io_error") from error


def _event_in(row: Any) -> Event:
    id, moment, kind, tool, label, server, reverts, head = row
    reverts = [] if reverts == "[]" else json.loads(reverts)
    return Event(id, moment, kind, tool, label, server, reverts, head)


def _event_of(summary: Summary) -> Event:
    return Event(
        summary.id, summary.time, "write", summary.tool, "", summary.server, summary.reverts
    )
