"""The records of one project's finished changes, bounded by age and size.

A record soon moves into the history's database, unless the history is off. Only a write to the
project prunes its records, and an undo or a redo prunes by size alone. They hold copies of source
files, so only the user can read them. Their folder is named by the CRC-32 of the project's path.
"""

import math
import os
import struct
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from loom_tools.system.atomic_write import save
from loom_tools.system.locks import lock
from loom_tools.workspace.changeset.record import Record, Summary, dump, load, load_summary

MAX_AGE = 14 * 24 * 3600
MAX_BYTES = 256 << 20

_PRUNE_EVERY = 600
_TALLY = struct.Struct("qqq")
"""The moment in the latest ID, the bytes stored, and when records were last pruned."""


class History:
    """Two projects can share a folder by chance. Each record names its own root."""

    def __init__(self, changes: str, root: str) -> None:
        project = f"{zlib.crc32(os.fsencode(root)):08x}"
        self._root = root
        self._folder = f"{changes}/v2/recent/{project}"
        # Nothing is added to the older folder: its readers would take a link for a file.
        self._folders = self._folder, f"{changes}/v1/history/{project}"

    def changes(self) -> list[str]:
        """The IDs of the changes, oldest first."""
        names: set[str] = set()
        for folder in self._folders:
            with suppress(FileNotFoundError):
                names.update(os.listdir(folder))
        return sorted(name for name in names if not name.startswith("."))

    def read(self, change: str) -> Record | None:
        """One of `changes`, or None if its record is gone or damaged."""
        for folder in self._folders:
            with suppress(FileNotFoundError), open(f"{folder}/{change}", "rb") as file:
                return load(file)
        return None

    def summary(self, change: str) -> Summary | None:
        for folder in self._folders:
            with suppress(FileNotFoundError), open(f"{folder}/{change}", "rb") as file:
                return load_summary(file)
        return None

    def size(self, change: str) -> int:
        """The bytes that a record takes up, or 0 if it is gone."""
        status = self._status(change)
        return status.st_size if status else 0

    def next_id(self) -> str:
        """An ID that sorts after every other here. It follows the clock unless that steps back."""
        with self._tally() as tally:
            tally[0] = max(tally[0] + 1, time.time_ns() // 1000)
            return f"{tally[0]:013x}{os.urandom(2).hex()}"

    def add(self, record: Record) -> None:
        """Store a record, in place of any with its ID."""
        parts = dump(record)
        with self._tally() as tally:
            tally[1] += sum(map(len, parts))
        save(f"{self._folder}/{record.id}", *parts, sole_writer=True)

    def remove(self, change: str) -> None:
        for folder in self._folders:
            with suppress(FileNotFoundError):
                os.unlink(f"{folder}/{change}")

    def clear(self) -> None:
        """Remove every record but another project's. Later IDs still sort after these."""
        for change in self.changes():
            summary = self.summary(change)
            if summary is None or summary.root == self._root:
                self.remove(change)

    def prune_if_due(self, record: Record) -> None:
        with self._tally() as tally:
            # Old changes must not expire while someone is undoing their way through them.
            overdue = not record.reverts and not 0 <= time.time() - tally[2] < _PRUNE_EVERY
            pruning = overdue or tally[1] > MAX_BYTES
        if pruning:
            self.prune(math.inf if record.reverts else MAX_AGE, MAX_BYTES)

    def prune(self, max_age: float = MAX_AGE, max_bytes: int = MAX_BYTES) -> None:
        """Drop the oldest records until the rest are within bounds. The latest always stays."""
        oldest, over = time.time() - max_age, False
        with self._tally() as tally:
            tally[1:] = 0, int(time.time())
            for index, change in enumerate(reversed(self.changes())):
                if status := self._status(change):
                    over = over or tally[1] + status.st_size > max_bytes or status.st_mtime < oldest
                    if over and index:
                        self.remove(change)
                    else:
                        tally[1] += status.st_size

    def _status(self, change: str) -> os.stat_result | None:
        for folder in self._folders:
            with suppress(FileNotFoundError):
                return os.stat(f"{folder}/{change}")
        return None

    @contextmanager
    def _tally(self) -> Iterator[list[int]]:
        """The project's running figures, locked. What the block leaves in them is stored."""
        if not os.path.isdir(self._folder):
            os.makedirs(self._folder, exist_ok=True)
        descriptor = os.open(f"{self._folder}/.tally", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            lock(descriptor, time.monotonic() + 5)  # A stopped holder must not stop all writes.
            stored = os.pread(descriptor, _TALLY.size, 0)
            if len(stored) == _TALLY.size:
                tally = list(_TALLY.unpack(stored))
            else:
                tally = [int(max(self.changes(), default="0")[:13], 16), 0, 0]
            yield tally
            os.pwrite(descriptor, _TALLY.pack(*tally), 0)
        finally:
            os.close(descriptor)
