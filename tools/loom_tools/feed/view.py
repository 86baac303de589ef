"""The part of the catalogue that followers see, and what each has yet to be told.

Followers share `MOST_ENTRIES`. Past that, new names are left out and their folders are gaps, until
a tenth of the room is free again. Search is not bound by this limit.
"""

import os
import stat
from typing import Any

from loom_tools.feed.stamps import unsettled_for

MOST_ENTRIES = 100_000
_KINDS = {stat.S_IFREG: "file", stat.S_IFLNK: "link", stat.S_IFDIR: "folder"}
_FLAGS = ((False, False), (False, True)), ((True, False), (True, True))
"""Shared, where a pair for each name would take 64 bytes."""


class View:
    """Once it is full, new names are left out. They never push out those that are in it."""

    def __init__(self, top: str) -> None:
        self.names: dict[str, tuple[bool, bool]] = {}
        """Each entry, with whether it is ignored and whether it is denied."""
        self.crowded: set[str] = set()
        """Folders with entries that did not fit."""
        self._top = top
        self._backlogs: dict[tuple[int, bool], set[str]] = {}
        """By follower, and whether that follows the wide view."""

    def has_room(self) -> bool:
        """Whether there is enough to repay listing the crowded folders again."""
        return len(self.names) < 0.9 * MOST_ENTRIES

    def add(self, name: str, ignored: bool, denied: bool) -> bool:
        if len(self.names) >= MOST_ENTRIES:
            self.crowded.add(name.rpartition("/")[0])
            return False
        self.names[name] = _FLAGS[ignored][denied]
        self.note(name)
        return True

    def note(self, name: str) -> None:
        for (follower, wide), backlog in list(self._backlogs.items()):
            if self._shows(name, wide):
                backlog.add(name)
            if len(backlog) > 2 * MOST_ENTRIES:  # The whole listing is shorter.
                del self._backlogs[follower, wide]

    def remove(self, name: str) -> None:
        self.names.pop(name, None)
        self.crowded.discard(name)

    def forget(self, follower: int, wide: bool) -> None:
        self._backlogs.pop((follower, wide), None)

    def take(self, follower: int, wide: bool, by_stats: bool) -> dict[str, Any]:
        """A follower's backlog, or if it has none, the whole listing. An entry is an `Entry`."""
        backlog = self._backlogs.get((follower, wide))
        again = self._backlogs[follower, wide] = set()
        entries: dict[str, object] = dict.fromkeys(backlog or (), ("gone", None))
        for name in self.names if backlog is None else backlog:
            if not self._shows(name, wide):
                continue
            try:
                status = os.lstat(self._top + name)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                entries[name] = "other", None, *self.names[name]
                continue
            kind = _KINDS.get(stat.S_IFMT(status.st_mode), "other")
            content = status.st_size, status.st_mtime_ns, status.st_ctime_ns
            stamp = *((0, 0, 0) if kind == "folder" else content), status.st_ino, status.st_mode
            entries[name] = kind, stamp, *self.names[name]
            if by_stats and kind != "folder" and unsettled_for(status):
                again.add(name)  # One more write could leave its stamp as it is.
        return {"whole": backlog is None, "entries": entries}

    def _shows(self, name: str, wide: bool) -> bool:
        return name in self.names and (wide or not any(self.names[name]))
