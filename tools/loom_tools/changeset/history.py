"""The records of one project's finished changes, bounded by age and size."""

import math
import os
import time
import zlib
from contextlib import suppress

from loom_tools.changeset.record import Record, Summary, dump, read, read_summary

MAX_AGE = 14 * 24 * 3600
MAX_BYTES = 256 << 20

_PRUNE_EVERY = 600
_LARGE = 1 << 20


class History:
    """Two projects can share a folder by chance. Each record names its own root."""

    def __init__(self, folder: str, root: str) -> None:
        self._folder = f"{folder}/{zlib.crc32(os.fsencode(root)):08x}"
        self._stamp = f"{self._folder}/.pruned"

    def changes(self) -> list[str]:
        """The IDs of the changes, oldest first."""
        try:
            return sorted(name for name in os.listdir(self._folder) if not name.startswith("."))
        except FileNotFoundError:
            return []

    def read(self, change: str) -> Record | None:
        """One of `changes`, or None if its record is gone or damaged."""
        return read(f"{self._folder}/{change}")

    def summary(self, change: str) -> Summary | None:
        return read_summary(f"{self._folder}/{change}")

    def add(self, record: Record) -> None:
        """Store a record that changes no file, and so needs no journal."""
        path = f"{self._folder}/{record.id}"
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            dump(record, file)

    def create(self) -> None:
        if not os.path.isdir(self._folder):
            os.makedirs(self._folder, exist_ok=True)

    def adopt(self, journalled: str, change: str) -> None:
        """Move a record here from the journal. This rename is what finishes a change."""
        os.rename(journalled, f"{self._folder}/{change}")

    def prune_if_due(self, change: str) -> None:
        """Pruning looks at every record, so it runs now and then, and after each large change."""
        with suppress(FileNotFoundError):
            recent = 0 <= time.time() - os.stat(self._stamp).st_mtime < _PRUNE_EVERY
            if recent and os.stat(f"{self._folder}/{change}").st_size < _LARGE:
                return
        summary = self.summary(change)
        if summary and summary.reverts:  # old changes must not expire in mid-walk through them
            self.prune(max_age=math.inf)
            return
        with open(self._stamp, "wb"):
            self.prune()

    def prune(self, max_age: float = MAX_AGE, max_bytes: int = MAX_BYTES) -> None:
        """Drop the oldest records until the rest are within bounds. The latest always stays."""
        oldest, total, over = time.time() - max_age, 0, False
        for index, change in enumerate(reversed(self.changes())):
            with suppress(FileNotFoundError):  # another process is pruning too
                status = os.stat(f"{self._folder}/{change}")
                total += status.st_size
                over = over or total > max_bytes or status.st_mtime < oldest
                if over and index:
                    os.unlink(f"{self._folder}/{change}")
