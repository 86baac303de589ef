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

    def begin(self, root_stamp: int, inputs: Stamps) -> Callable[[], bool]:
        """Returns a check that this lull lasts, given the stamps of what no event tells of."""
        self._current = inputs
        return partial(self._lasts, root_stamp, inputs)

    def end(self) -> None:
        """Call this before the process may read its events. An empty queue then proves nothing."""
        with self._lock:
            self._current = None

    def _lasts(self, root_stamp: int, inputs: Stamps) -> bool:
        with self._lock:
            if self._current is inputs and (
                self._events.poll(0)
                or self._mounts.has_changed()
                or differing(self._root, [("", root_stamp)])
                or stamp_all(inputs) != inputs
            ):
                self._current = None
            return self._current is inputs
