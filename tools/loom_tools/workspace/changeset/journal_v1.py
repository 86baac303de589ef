"""A file of the version 1 journal, named `ID.MASK`, which holds a record and no events.

What its writer did has to be inferred. That writer made every temporary file, then overwrote files
in place, then renamed and deleted in order. So no step was taken from the first entry whose
temporary file is still there.
"""

import os
from contextlib import ExitStack
from functools import cached_property
from typing import Any

from loom_tools.workspace.changeset import disk
from loom_tools.workspace.changeset.journal import JournalFile
from loom_tools.workspace.changeset.locks import keys_of, sharing
from loom_tools.workspace.changeset.record import Record, load


class OlderJournalFile(JournalFile):
    def __init__(self, path: str, locks: str) -> None:
        self._mask = int(os.path.basename(path).partition(".")[2], 16)
        self._locks = locks
        self._held = ExitStack()
        super().__init__(path)

    def close(self) -> None:
        self._held.close()
        super().close()

    def lock(self, deadline: float) -> bool:
        """Its writer held the lock files of its mask, and not the file itself."""
        writer_is_gone = self._held.enter_context(sharing(self._locks, self._mask, deadline))
        return writer_is_gone and super().lock(deadline)

    def exists(self) -> bool:
        return os.path.exists(self.path)  # Its writer finishes by renaming it.

    @cached_property
    def project(self) -> dict[str, Any]:
        summary = self.summary()
        return {"root": summary.root} if summary else {}

    def keys(self) -> list[str]:
        summary = self.summary()
        return list(keys_of(summary.paths if summary else ()))

    def read(self) -> Record | None:
        self._skip(0)
        record = load(self._reader)
        if record is None:
            return None
        reached = True
        for index, entry in enumerate(record.entries):
            if entry.in_place and (status := disk.status_of(entry.path)):
                self.progress.overwriting[index] = status.st_ino
            if entry.after and disk.status_of(disk.temporary(record.id, index, entry.path)):
                reached = False
            if (reached or entry.in_place) and disk.holds(entry.path, entry.after):
                self.progress.assumed.add(index)
            elif reached:
                self.progress.prepared[index] = (-1, -1)  # No file has this time.
        if len(self.progress.assumed) == len(record.entries):
            self.progress.committed, self.progress.overwriting = True, {}
        return record

    def _skip(self, lines: int) -> None:
        """Nothing comes before the record."""
        self._reader.seek(0)
