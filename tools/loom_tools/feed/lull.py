"""Seeing from outside the feed's process that it has nothing new, which spares waking it."""

import os
import select
import threading
import weakref
from collections.abc import Callable
from functools import partial

from loom_tools.feed.stamps import Stamps, differing, stamp_all
from loom_tools.system.inotify import MountTable


class Lulls:
    """A lull is the time after a follower's answer, during which a refresh would find nothing."""

    def __init__(self, root: str, events: int) -> None:
        """`events` is a copy of the catalogue's inotify descriptor, which this never reads."""
        weakref.finalize(self, os.close, events)
        os.set_inheritable(events, False)
        self._root = root
        self._events = select.poll()
        self._events.register(events, select.POLLIN)
        self._mounts = MountTable()
        self._current: Stamps | None = None
        self._lock = threading.Lock()
        """Guards a follower's look at the queue of events against the feed's reading it."""

    def begin(self, root_stamp: int, inputs: Stamps) -> Callable[..., bool]:
        """Returns a check that this lull lasts, given the stamps of what no event tells of."""
        present = {path: known for path, known in inputs.items() if known is not None}
        self._current = present
        missing = [path for path in inputs if path not in present and "\0" not in path]
        return partial(self._lasts, root_stamp, present, missing)

    def end(self) -> None:
        """Call this before the process may read its events. An empty queue then proves nothing."""
        with self._lock:
            self._current = None

    def _lasts(
        self, root_stamp: int, present: Stamps, missing: list[str], *, files_only: bool = False
    ) -> bool:
        """With `files_only`, a change to the rules for which files are in view does not count."""
        with self._lock:
            if self._current is present and (
                self._events.poll(0)
                or self._mounts.has_changed()
                or differing(self._root, [("", root_stamp)])
                or not (files_only or _are_unchanged(present, missing))
            ):
                self._current = None
            return self._current is present


def _are_unchanged(present: Stamps, missing: list[str]) -> bool:
    """Most inputs are missing, and `access` raises no exception for each."""
    return stamp_all(present) == present and not any(os.access(path, os.F_OK) for path in missing)
