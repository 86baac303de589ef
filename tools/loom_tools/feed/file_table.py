"""What the catalogue knows of each file, and how a change to one reaches the followers."""

import os
import stat
from bisect import bisect_left
from itertools import filterfalse

from loom_tools.feed.stamps import stamp, sweep
from loom_tools.feed.view import View
from loom_tools.feed.watches import Watches


class FileTable:
    """The status of the files that it is given. `Catalogue` decides which those are."""

    def __init__(self, root: str, watch: bool) -> None:
        self.stamps: dict[str, int] = {}
        """Every entry but the folders that are entered."""
        self.hidden: set[str] = set()
        """The ignored and the denied, which are left out until a follower wants the wide view."""
        self.mtimes: dict[str, int] = {}
        self.irregular: set[str] = set()
        """Symbolic links, FIFOs and the like."""
        self.linked: set[str] = set()
        """Files with several hard links."""
        self.watches = Watches(root, watch)
        self._top = os.path.join(root, "")
        self._sorted: list[str] | None = None
        self._search_backlog: dict[str, bool] | None = None
        self._view: View | None = None

    def names(self, start: str) -> list[str]:
        """The searched files under a folder, in path order. Do not change the list."""
        if self._sorted is None:
            self._sorted = sorted(filterfalse(self.hidden.__contains__, self.stamps))
        names = self._sorted
        if not start:
            return names
        return names[bisect_left(names, f"{start}/") : bisect_left(names, f"{start}0")]

    def _check_files(self, names: list[str]) -> None:
        for name in sweep(self._top, names, [self.stamps[n] for n in names]) if names else ():
            self._look_at_file(name)

    def _note(self, name: str, written: bool = False) -> None:
        if self._search_backlog is not None and name not in self.hidden:
            self._search_backlog[name] = written or self._search_backlog.get(name, False)
        if self._view:
            self._view.note(name)

    def _look_at_file(self, name: str, *, written: bool = False) -> None:
        if name in self.hidden and os.path.isdir(self._top + name):
            self.watches.remove(name)  # A build in an ignored folder would flood the queue.
        else:
            self.watches.add(name, folder=False)
        self._note(name, written)
        self.irregular.discard(name)
        self.linked.discard(name)
        try:
            status = os.lstat(self._top + name)
        except OSError:  # If it has gone, the reading of its folder removes it.
            self.stamps[name] = self.mtimes[name] = 0
            self.irregular.add(name)
            return
        self.stamps[name], self.mtimes[name] = stamp(status), status.st_mtime_ns
        if not stat.S_ISREG(status.st_mode):
            self.irregular.add(name)
        elif status.st_nlink > 1:
            self.linked.add(name)

    def _forget_file(self, name: str) -> None:
        del self.stamps[name], self.mtimes[name]
        for group in self.irregular, self.linked, self.hidden:
            group.discard(name)
        self._sorted = None
