"""inotify, which queues an event before the write that caused it returns."""

import errno
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

_LOCAL = {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}
"""File systems that change only through this kernel."""
_LIMITS = ("/proc/sys/fs/inotify/max_user_watches", "/proc/sys/user/max_inotify_watches")


class Events(NamedTuple):
    names: set[str]
    """Files and folders that something happened to."""
    folders: set[str]
    """Folders in which a name came or went."""


def mounts(root: str) -> list[tuple[str, str]]:
    """The ID and the type of each file system that holds part of the project."""
    try:
        table = os.fsdecode(Path("/proc/self/mountinfo").read_bytes())
    except OSError:
        return []
    holder, deepest, inside, top = [], "", [], os.path.join(root, "")
    for id, point, kind in re.findall(r"(?m)^(\d+) \S+ \S+ \S+ (\S+) .*? - (\S+)", table):
        point = os.path.join(re.sub(r"\\(\d{3})", lambda code: chr(int(code[1], 8)), point), "")
        if top.startswith(point) and len(point) >= len(deepest):
            holder, deepest = [(id, kind)], point
        elif point.startswith(top):
            inside.append((id, kind))
    return holder + inside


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
        self._inotify: Any = None
        self._mounts = mounts(root) if wanted else []
        kinds = {kind for _, kind in self._mounts}
        if not wanted:
            self.why_not = "search.watch is false"
        elif sys.platform != "linux" or not kinds:
            self.why_not = "this system has no inotify"
        elif kinds - _LOCAL:
            self.why_not = f"inotify may miss changes on {', '.join(sorted(kinds - _LOCAL))}"
        else:
            self._open()

    def __contains__(self, name: str) -> bool:
        return name in self._numbers

    def remounted(self) -> bool:
        """Mounting over a folder sends no event."""
        return not self.why_not and mounts(self._top) != self._mounts

    def add(self, name: str, *, folder: bool) -> None:
        """Watch whatever has this name now. Do so before looking at it."""
        # The limit is shared with the user's editors and other servers, so leave them most of it.
        if self.why_not:
            return
        if name not in self._numbers and len(self._names) >= self._limit // (2 if folder else 4):
            if folder:
                self.close("the project would take over half of the user's inotify watches")
            return
        try:
            number = self._inotify.add_watch(self._top + name, self._mask)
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
        else:
            with suppress(OSError):  # The kernel drops the watch of a deleted file itself.
                self._inotify.rm_watch(number)

    def drain(self) -> Events | None:
        """All that has happened since the last time, or None if only stats can tell."""
        if self.why_not:
            return None
        events = Events(set(), set())
        for number, mask, _, child in self._inotify.read(timeout=0):
            if mask & self._overflow:
                return None
            for name in self._names.get(number, ()):
                events.names.add(f"{name}/{child}" if name and child else name or child)
                if mask & self._naming:
                    events.folders.add(name)
        return events

    def close(self, why: str) -> None:
        """Give every watch back."""
        self.why_not = why
        self._numbers.clear()
        self._names.clear()
        if self._inotify:
            self._inotify.close()

    def _open(self) -> None:
        from inotify_simple import INotify, flags

        self._overflow = int(flags.Q_OVERFLOW)
        self._naming = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        # Closing is the only event of a write through a memory map.
        writing = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE
        self._mask = self._naming | writing | flags.MOVE_SELF | flags.DONT_FOLLOW
        try:
            limits = [int(Path(path).read_text()) for path in _LIMITS if os.path.exists(path)]
            self._limit = min(limits, default=8192)
            self._inotify = INotify()
        except OSError as error:
            self.why_not = f"inotify failed: {error.strerror}"
