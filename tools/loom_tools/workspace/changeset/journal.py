"""One writer's file in the journal: what it has locked, what it means to do, and what it has done.

    {"format": 2, "root": ..., "inode": ...}    the project
    [KEY, ...]                                  the files that it has locked
    the record                                  once it commits
    [EVENT, ...]                                one line for each event of `Progress`

The writer holds an `flock` on the file, which the kernel releases however the writer dies. So
whoever gets that lock while the file still has its name has inherited an unfinished change.
"""

import json
import os
from collections.abc import Collection
from contextlib import closing, suppress
from functools import cached_property, partial
from typing import Any, Self

from loom_tools.system.locks import lock
from loom_tools.system.platform import sync_to_disk
from loom_tools.workspace.changeset.record import Record, Summary, dump, load, load_summary

FORMAT = 2


class Progress:
    """What a writer has really done. Entries are known by their index in the record."""

    def __init__(self) -> None:
        self.prepared: dict[int, tuple[int, int]] = {}
        """The modification time and mode of each replacement, which a rename does not alter."""
        self.overwriting: dict[int, int] = {}
        """The inode of each file that it has begun to overwrite."""
        self.committed = False
        """Every step was taken, so the change stands."""
        self.assumed: set[int] = set()
        """The entries that count as made, where a version 1 journal kept no events."""

    def note(self, event: str, *values: Any) -> None:
        if event == "prepared":
            self.prepared = {index: (modified, mode) for index, modified, mode in values}
        elif event == "overwriting":
            self.overwriting[values[0]] = values[1]
        elif event == "committed":
            self.committed = True


class Damaged(Exception):
    """A change was begun, and its record fails its checksum."""


class JournalFile:
    """An open file of the journal. Closing it releases its lock."""

    def __init__(self, path: str, flags: int = os.O_RDONLY) -> None:
        self.path = path
        self.name = os.path.basename(path)
        self.progress = Progress()
        self.has_record = False
        self._head_size = 0
        self._new_root = ""
        self._descriptor = os.open(path, flags, 0o600)
        self._reader = open(self._descriptor, "rb")  # noqa: SIM115

    @classmethod
    def publish(cls, path: str, root: str, keys: Collection[str]) -> Self:
        """Make and lock a new file. Whoever looks from now on sees that these keys are wanted."""
        project = {"format": FORMAT, "root": root, "inode": None}
        with suppress(FileNotFoundError):
            project["inode"] = os.stat(root).st_ino
        head = f"{json.dumps(project)}\n{json.dumps(list(keys))}\n".encode()
        while True:
            file = cls(path, os.O_RDWR | os.O_CREAT | os.O_EXCL | os.O_APPEND)
            try:
                # Until it is locked, another process may take it for an orphan and remove it.
                if file.lock(deadline=float("inf")) and file.exists():
                    file._append(head)
                    file._head_size = len(head)
                    return file
            except BaseException:
                with closing(file), suppress(OSError):
                    file.remove()
                raise
            file.close()

    def close(self) -> None:
        with suppress(OSError):
            self._reader.close()

    def lock(self, deadline: float) -> bool:
        return lock(self._descriptor, deadline)

    def exists(self) -> bool:
        return os.fstat(self._descriptor).st_nlink > 0

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.path)

    def write(self, record: Record) -> None:
        self.has_record = True
        for part in dump(record):
            self._append(part)

    def clear(self) -> None:
        """Drop a change that has been settled, and keep the locks."""
        os.ftruncate(self._descriptor, self._head_size)
        self.progress, self.has_record = Progress(), False

    def log(self, event: str, *values: Any) -> None:
        self._append(json.dumps([event, *values]).encode() + b"\n")
        self.progress.note(event, *values)

    def sync(self) -> None:
        sync_to_disk(self._descriptor)

    @cached_property
    def project(self) -> dict[str, Any]:
        """The first line, or nothing if its writer has not got that far."""
        self._reader.seek(0)
        return dict(_parsed(self._reader.readline()) or {})

    def keys(self) -> list[str]:
        self._skip(1)
        return _parsed(self._reader.readline()) or []

    def summary(self) -> Summary | None:
        """None until its writer has begun to commit."""
        self._skip(2)
        if summary := load_summary(self._reader):
            paths = [self._moved(summary.root, path) for path in summary.paths]
            return summary._replace(root=self._moved(summary.root, summary.root), paths=paths)
        return None

    def read(self) -> Record | None:
        """The record, which also fills in `progress`. None if it was never written in full."""
        self._skip(2)
        record = load(self._reader)
        events = list(filter(None, map(_parsed, self._reader)))
        if events and not record:
            raise Damaged
        for event in events:
            self.progress.note(*event)
        if record and self._new_root:
            moved = partial(self._moved, record.root)
            entries = [entry._replace(path=moved(entry.path)) for entry in record.entries]
            folders = list(map(moved, record.folders))
            return record._replace(root=self._new_root, folders=folders, entries=entries)
        return record

    def move_to(self, root: str) -> None:
        """From now on, read its paths as under this root, which its project has been renamed to."""
        self._new_root = self.project["root"] = root

    def _moved(self, old_root: str, path: str) -> str:
        return self._new_root + path.removeprefix(old_root) if self._new_root else path

    def _skip(self, lines: int) -> None:
        self._reader.seek(0)
        for _ in range(lines):
            self._reader.readline()

    def _append(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(self._descriptor, rest) :]


def _parsed(line: bytes) -> Any:
    """A line that was cut short says nothing."""
    with suppress(ValueError):
        return json.loads(line) if line.endswith(b"\n") else None
    return None
