"""Linux's inotify, which queues an event before the write that caused it returns."""

import os
import re
import select
import weakref
from contextlib import suppress
from pathlib import Path

from loom_tools.system.platform import PORTABLE

LOCAL = {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}
"""File systems that change only through this kernel."""
_LIMITS = ("/proc/sys/fs/inotify/max_user_watches", "/proc/sys/user/max_inotify_watches")


def mounts(root: str) -> list[tuple[str, str]]:
    """The ID and the type of each file system that holds part of the project."""
    if PORTABLE:
        return []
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


class MountTable:
    """A watch on the table of mounts, which is far cheaper than reading it. See proc(5)."""

    def __init__(self) -> None:
        if PORTABLE:
            raise FileNotFoundError("This system has no table of mounts.")
        self._descriptor = os.open("/proc/self/mountinfo", os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self._poll = select.poll()
        self._poll.register(self._descriptor, select.POLLPRI)

    def has_changed(self) -> bool:
        """Whether anything was mounted or unmounted since the last time that this was asked."""
        return bool(self._poll.poll(0))


class Inotify:
    """One queue of events. A watch is known by its number, which all names of a file share."""

    def __init__(self) -> None:
        from inotify_simple import INotify, flags

        self._overflow = int(flags.Q_OVERFLOW)
        self._naming = int(flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO)
        # Closing is the only event of a write through a memory map.
        writing = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE
        self._mask = self._naming | writing | flags.MOVE_SELF | flags.DONT_FOLLOW
        limits = [int(Path(path).read_text()) for path in _LIMITS if os.path.exists(path)]
        self.limit = min(limits, default=8192)
        self._queue = INotify()
        self.close, self.fileno = self._queue.close, self._queue.fileno

    def add(self, path: str) -> int:
        return int(self._queue.add_watch(path, self._mask))

    def remove(self, number: int) -> None:
        with suppress(OSError):  # The kernel drops the watch of a deleted file itself.
            self._queue.rm_watch(number)

    def read(self) -> list[tuple[int, str, bool]] | None:
        """Each event's watch, child, and whether that came or went. None if events were lost."""
        events = self._queue.read(timeout=0)
        if any(event.mask & self._overflow for event in events):
            return None
        return [(number, child, bool(mask & self._naming)) for number, mask, _, child in events]
