"""The locks, journal and history that all of a user's Loom processes share.

    locks/v1/N                      see `locks`
    changes/v1/journal/ID.MASK      a change under way, and the locks that its writer holds
    changes/v1/history/PROJECT/ID   a change that was made

A record is written to the journal before the work tree is touched, and is renamed into the
history afterwards. Its writer holds its locks throughout. So whoever holds one of those locks and
still sees the record in the journal knows that the writer is gone.
"""

import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from loom_tools.changeset import disk
from loom_tools.changeset.history import History
from loom_tools.changeset.locks import LINKED, Locks, mask_of
from loom_tools.changeset.record import FORMAT, Record, dump, read
from loom_tools.errors import ToolError, os_errors


class Store:
    def __init__(self, state: str | os.PathLike[str]) -> None:
        self._changes = os.path.join(state, "changes")
        self._folder = f"{self._changes}/v{FORMAT}"
        # Versioned apart, so that releases with different record formats still exclude each other.
        self._locks = os.path.join(state, "locks", "v1")
        self._journal = f"{self._folder}/journal"
        self._subject = f"Loom's journal in {self._folder}"

    @contextmanager
    def locked(self, paths: Collection[str], wait: float) -> Iterator[int]:
        """Hold the locks of these real paths, with no unfinished change left on any of them."""
        deadline = time.monotonic() + wait
        with Locks(self._locks) as locks:
            with os_errors(self._subject):
                self._create()
                self.recover()
                if not self._acquire(locks, paths, deadline):
                    raise ToolError(
                        f"Another write has held the lock for over {wait:g} s. "
                        "Nothing was changed. Try again.",
                        "busy",
                    )
            yield locks.mask

    def commit(self, record: Record, mask: int) -> None:
        """Journal a change, make it and record it, or raise and leave the files as they were."""
        pending = f"{self._journal}/{record.id}.{mask:x}"
        history = self.history(record.root)
        try:
            with os_errors(self._subject):
                history.create()
                self._write(record, pending)
            disk.apply(record)
            with os_errors(self._subject):
                history.adopt(pending, record.id)
        except BaseException:
            with suppress(OSError):  # the record then stays, for the next writer to settle
                disk.roll_back(record)
                os.unlink(pending)
            raise
        with suppress(OSError):
            history.prune_if_due(record.id)

    def recover(self) -> None:
        """Settle every change whose writer is gone. It never waits, and skips what it cannot do."""
        with suppress(OSError):
            for name, mask in self._pending():
                with suppress(OSError), Locks(self._locks) as locks:
                    if locks.take(mask, deadline=0):
                        self._settle(name)

    def unfinished(self) -> list[Record]:
        """The changes whose writer is gone, for a server that may not settle them."""
        found = []
        with suppress(OSError):
            for name, mask in self._pending():
                with Locks(self._locks) as locks:
                    if locks.take(mask, deadline=0) and (record := read(f"{self._journal}/{name}")):
                        found.append(record)
        return found

    def history(self, root: str) -> History:
        return History(f"{self._folder}/history", root)

    def _acquire(self, locks: Locks, paths: Collection[str], deadline: float) -> bool:
        while True:
            if not locks.take(mask_of(paths), deadline):
                return False
            if any(map(_is_linked, paths)) and not locks.take(LINKED, deadline):
                return False
            orphan = self._orphan(locks.mask, paths)
            if orphan is None:
                return True
            # Its locks may come before ours in the order, so ours have to go first.
            name, mask = orphan
            locks.release()
            if not locks.take(mask, deadline):
                return False
            self._settle(name)
            locks.release()

    def _orphan(self, held: int, paths: Collection[str]) -> tuple[str, int] | None:
        """An unfinished change that may involve these paths, under any of their names."""
        for name, mask in self._pending():
            record = read(f"{self._journal}/{name}") if mask & held else None
            if record and (
                mask & held & LINKED or any(entry.path in paths for entry in record.entries)
            ):
                return name, mask
        return None

    def _pending(self) -> Iterator[tuple[str, int]]:
        for name in os.listdir(self._journal):
            with suppress(ValueError):  # not ours, such as .DS_Store
                yield name, int(name.partition(".")[2], 16)

    def _settle(self, name: str) -> None:
        """Keep an orphaned change if all of it was made, and otherwise take all of it back."""
        pending = f"{self._journal}/{name}"
        record = read(pending)
        if record and disk.is_applied(record):
            history = self.history(record.root)
            history.create()
            history.adopt(pending, record.id)
            return
        if record:
            disk.roll_back(record)
        with suppress(FileNotFoundError):
            os.unlink(pending)

    def _write(self, record: Record, pending: str) -> None:
        with open(os.open(pending, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            dump(record, file)
            # One rename is atomic by itself. Anything more may need this record after a power cut.
            if len(record.entries) > 1 or record.entries[0].in_place:
                file.flush()
                os.fsync(file.fileno())

    def _create(self) -> None:
        if not (os.path.isdir(self._journal) and os.path.isdir(self._locks)):
            os.makedirs(self._changes, 0o700, exist_ok=True)  # it holds copies of source files
            os.makedirs(self._locks, exist_ok=True)
            os.makedirs(self._journal, exist_ok=True)


def _is_linked(path: str) -> bool:
    try:
        return os.stat(path).st_nlink > 1
    except OSError:
        return False
