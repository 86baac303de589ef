"""The project's inotify watches, by name, and when they cannot be trusted.

A file with no watch of its own is checked by its stamp if it has several hard links. So a write to
it is missed if it comes through a link that was made later, and is outside the searched folders or
gone again. A write through a shared memory map is reported only once the writer closes and unmaps
the file.
"""

import errno
import os
from contextlib import suppress
from typing import NamedTuple

from loom_tools.system.inotify import LOCAL, Inotify, MountTable, mounts


class Events(NamedTuple):
    names: set[str]
    """Files and folders that something happened to."""
    folders: set[str]
    """Folders in which a name came or went."""


class Watches:
    """Watches on a project's folders, and on its files too while the user has plenty to spare.

    A folder's watch misses a write made through a hard link elsewhere. A file's own does not.
    """

    def __init__(self, root: str, wanted: bool) -> None:
        self.why_not: str | None = None
        """Why nothing is watched. Once it is set, it stays."""
        self._top = os.path.join(root, "")
        self._numbers: dict[str, int] = {}
        self._names: dict[int, tuple[str, ...]] = {}
        self._inotify: Inotify | None = None
        self._table: MountTable | None = None
        with suppress(OSError):  # Watched before it is read.
            self._table = MountTable()
        self._mounts = mounts(root) if wanted else []
        kinds = {kind for _, kind in self._mounts}
        if not wanted:
            self.why_not = "search.watch is false"
        elif not kinds:
            self.why_not = "this system has no inotify"
        elif kinds - LOCAL:
            self.why_not = f"inotify may miss changes on {', '.join(sorted(kinds - LOCAL))}"
        else:
            try:
                self._inotify = Inotify()
            except OSError as error:
                self.why_not = f"inotify failed: {error.strerror}"

    def __contains__(self, name: str) -> bool:
        return name in self._numbers

    def descriptors(self) -> list[int]:
        """That of the queue of events, if there is one."""
        return [self._inotify.fileno()] if self._inotify else []

    def remounted(self) -> bool:
        """Mounting over a folder sends no event."""
        if self.why_not or (self._table and not self._table.has_changed()):
            return False
        return mounts(self._top) != self._mounts

    def add(self, name: str, *, folder: bool) -> None:
        """Watch whatever has this name now. Do so before looking at it."""
        # The limit is shared with the user's editors and other servers, so leave them most of it.
        if not (inotify := self._inotify):
            return
        if name not in self._numbers and len(self._names) >= inotify.limit // (2 if folder else 4):
            if folder:
                self.close("the project would take over half of the user's inotify watches")
            return
        try:
            number = inotify.add(self._top + name)
        except OSError as error:
            self.remove(name)
            if error.errno == errno.ENOSPC:
                self.close("the user's inotify watches ran out")
            elif folder and error.errno != errno.ENOENT and os.access(self._top + name, os.R_OK):
                self.close(f"inotify failed: {error.strerror}")
            return
        if self._numbers.get(name) != number:
            self.remove(name)
            self._numbers[name] = number
            self._names[number] = (*self._names.get(number, ()), name)

    def remove(self, name: str) -> None:
        if (number := self._numbers.pop(name, None)) is None:
            return
        if others := tuple(other for other in self._names.pop(number) if other != name):
            self._names[number] = others
        elif self._inotify:
            self._inotify.remove(number)

    def drain(self) -> Events | None:
        """All that has happened since the last time, or None if only stats can tell."""
        if not self._inotify or (queued := self._inotify.read()) is None:
            return None
        events = Events(set(), set())
        for number, child, came_or_went in queued:
            for name in self._names.get(number, ()):
                events.names.add(f"{name}/{child}" if name and child else name or child)
                if came_or_went:
                    events.folders.add(name)
        return events

    def close(self, why: str) -> None:
        """Give every watch back."""
        self.why_not = why
        if self._inotify:
            for number in self._names:  # Closing is not enough, since the server shares the queue.
                self._inotify.remove(number)
            self._inotify.close()
        self._numbers.clear()
        self._names.clear()
        self._inotify = None
