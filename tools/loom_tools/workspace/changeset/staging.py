"""The changeset that a tool works on.

    with changeset(workspace, [source, target], tool="move") as change:
        change.write(target, change.read(source), mode=change.mode(source))
        change.delete(source)
        change_id = change.commit()

Nothing reaches the disk before `commit`, so a dry run is a changeset that is not committed.
"""

import os
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from loom_tools.errors import ToolError, os_errors
from loom_tools.workspace.changeset.disk import needs_in_place, status_of, writing
from loom_tools.workspace.changeset.journal import JournalFile
from loom_tools.workspace.changeset.record import Entry, Record, Version
from loom_tools.workspace.changeset.seen import note_change
from loom_tools.workspace.changeset.store import Store
from loom_tools.workspace.claims import store as claims
from loom_tools.workspace.paths import PathRules
from loom_tools.workspace.regular import open_regular

FILE_LIMIT = 64 << 20
LOCK_WAIT = 20.0


@contextmanager
def changeset(
    workspace: PathRules, paths: Iterable[Path], *, tool: str, wait: float = LOCK_WAIT
) -> Iterator["Changeset"]:
    """Lock `paths`, which come from `workspace.resolve(..., write=True)`, for one change."""
    store = Store(workspace.state)
    locked = frozenset(map(str, paths))
    with store.locked(str(workspace.root), locked, wait) as journal:
        yield Changeset(workspace, store, locked, journal, tool)


def require_size(size: int, subject: str) -> None:
    if size > FILE_LIMIT:
        raise ToolError(
            f"{subject} is {size:,} bytes, and the limit for a file to change is "
            f"{FILE_LIMIT >> 20} MiB. Use shell, with a tool that streams.",
            "too_large",
        )


class _File:
    """One path: what was found there, and what is staged for it."""

    def __init__(self, path: str, name: str) -> None:
        self.path = path
        self.name = name
        self.status: os.stat_result | None = None
        self.before: Version | None = None
        with os_errors(name):
            try:
                file, self.status = open_regular(path, name)
            except FileNotFoundError:
                pass
            else:
                with file:
                    require_size(self.status.st_size, name)
                    self.before = Version(file.readall(), self.status.st_mode)
        self.after = self.before

    def require_agreement(self, other: "_File") -> None:
        """Two names of one file: hard links, or spellings where the file system ignores case."""
        linked = self.status and self.status.st_nlink > 1
        rivals = self.after and other.after not in (None, other.before, self.after)
        if other is not self and (rivals or not linked):
            raise ToolError(
                f"{self.name} and {other.name} are one file, so a change to one would undo the "
                "other. Use one of the names."
            )

    def entry(self) -> Entry:
        """The staged change, once it is known to be allowed and to overwrite no one's work."""
        with os_errors(self.name):
            try:
                now = os.lstat(self.path)
            except FileNotFoundError:
                now = None
        if _identity(now) != _identity(self.status):
            raise ToolError(
                f"Another program changed {self.name} during this call. Nothing was written. "
                "Read it and try again.",
                "stale",
            )
        # A rename asks only the folder's permission, but a read-only file is meant to stay as is.
        if now and not os.access(self.path, os.W_OK):
            raise ToolError(
                f"{self.name} is read-only. Change its permissions first, if that is intended.",
                "denied",
            )
        in_place = bool(now and self.after and needs_in_place(self.path, now))
        return Entry(self.path, self.before, self.after, in_place)


class Changeset:
    """Changes to locked files, held in memory. A read sees what is staged."""

    def __init__(
        self,
        workspace: PathRules,
        store: Store,
        locked: frozenset[str],
        journal: JournalFile,
        tool: str,
    ) -> None:
        self._workspace = workspace
        self._store = store
        self._locked = locked
        self._journal = journal
        self._tool = tool
        self._files: dict[str, _File] = {}

    def exists(self, path: Path) -> bool:
        return self._file(path).after is not None

    def read(self, path: Path) -> bytes:
        return self._existing(path).content

    def mode(self, path: Path) -> int | None:
        return self._existing(path).mode

    def write(self, path: Path, content: bytes, *, mode: int | None = None) -> None:
        """Stage new content. The file keeps its mode unless one is given."""
        file = self._file(path)
        require_size(len(content), f"The new content of {file.name}")
        if mode is not None:
            mode = stat.S_IFREG | stat.S_IMODE(mode)
        elif current := file.after or file.before:
            mode = current.mode
        file.after = Version(content, mode)

    def delete(self, path: Path) -> None:
        self._existing(path)
        self._file(path).after = None

    def forget(self, path: Path) -> None:
        """Free the memory of a file that was only read."""
        file = self._files.get(str(path))
        if file and file.after == file.before:
            del self._files[file.path]

    def entries(self) -> list[Entry]:
        """What a commit would write. It raises what a commit would, short of a disk's failure."""
        changed = [file for file in self._files.values() if file.after != file.before]
        folders = set(_missing_folders(file.path for file in changed if file.before is None))
        names: dict[tuple[int, int], list[_File]] = {}
        for file in self._files.values():
            if file.status:
                names.setdefault((file.status.st_dev, file.status.st_ino), []).append(file)
        entries = []
        for file in changed:
            with writing(file.path, file.name):
                if file.path in folders:
                    raise ToolError(f"{file.name} cannot be both a file and a folder. Rename one.")
                if file.status:
                    for other in names[file.status.st_dev, file.status.st_ino]:
                        file.require_agreement(other)
                entries.append(file.entry())
        claims.enforce(self._workspace, (entry.path for entry in entries))
        return entries

    def commit(self, *, reverts: Sequence[str] = ()) -> str | None:
        """Write all that is staged, or none of it. Returns the change's ID, if anything differs."""
        entries = self.entries()
        if not entries:
            return None
        with os_errors(self._store.subject):
            change = self._store.history(str(self._workspace.root)).next_id()
        record = Record(
            id=change,
            time=time.time(),
            root=str(self._workspace.root),
            server=self._workspace.scratch.name,
            tool=self._tool,
            reverts=list(reverts),
            folders=_missing_folders(entry.path for entry in entries if entry.before is None),
            entries=entries,
        )
        self._store.commit(record, self._journal)
        note_change(self._workspace, record)
        self._files.clear()
        return record.id

    def _file(self, path: Path) -> _File:
        key = str(path)
        if key not in self._locked:
            raise ValueError(f"{key} is not locked. Name every path when opening the changeset.")
        if key not in self._files:
            self._files[key] = _File(key, self._workspace.relative(key))
        return self._files[key]

    def _existing(self, path: Path) -> Version:
        file = self._file(path)
        if file.after is None:
            raise ToolError(
                f"{file.name} does not exist. Find it with file_search, "
                "or make it with file_write.",
                "not_found",
            )
        return file.after


def _identity(status: os.stat_result | None) -> tuple[int, ...] | None:
    return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_mode) if status else None


def _missing_folders(paths: Iterable[str]) -> list[str]:
    missing: set[str] = set()
    for path in paths:
        with os_errors(path):
            while (path := os.path.dirname(path)) not in missing and not status_of(path):
                missing.add(path)
    return sorted(missing)
