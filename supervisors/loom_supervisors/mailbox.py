"""An actor's inbox, which also keeps its timers, so that a timer needs no thread."""

import heapq
import itertools
import queue
import time
from dataclasses import dataclass
from typing import Any

_FEWEST_TO_SWEEP = 64


@dataclass
class Timer:
    """A message that is held until `due`, on the monotonic clock."""

    due: float
    message: Any
    cancelled: bool = False

    def cancel(self) -> None:
        self.cancelled = True


class Mailbox:
    """A queue that any thread may put to. Only the actor's gets, so the heap needs no lock."""

    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._timers: list[tuple[float, int, Any]] = []
        self._order = itertools.count()
        self._sweep_at = _FEWEST_TO_SWEEP
        self._closed = False

    def put(self, envelope: Any, /) -> None:
        self._queue.put(envelope)

    def empty(self) -> bool:
        return self._queue.empty()

    def close(self) -> None:
        """Stop keeping timers, so that pykka can drain what is left without blocking."""
        self._closed = True
        self._timers.clear()

    def get(self) -> Any:
        """The next envelope. A due timer overtakes what was sent after it was set, and no more.

        So a flood cannot hold off a deadline, and a timer that sets itself again starves nothing.
        """
        while True:
            wait = self._timers[0][0] - time.monotonic() if self._timers else None
            if wait is not None and wait <= 0:
                return heapq.heappop(self._timers)[2]
            try:
                envelope = self._queue.get(timeout=wait and min(wait, 86_400))
            except queue.Empty:
                continue
            if self._closed or not isinstance(envelope.message, Timer):
                return envelope
            heapq.heappush(self._timers, (envelope.message.due, next(self._order), envelope))
            if len(self._timers) >= self._sweep_at:
                self._sweep()

    def _sweep(self) -> None:
        """Let go of cancelled timers: most deadlines are cancelled long before they are due."""
        self._timers = [entry for entry in self._timers if not entry[2].message.cancelled]
        heapq.heapify(self._timers)
        self._sweep_at = max(_FEWEST_TO_SWEEP, 2 * len(self._timers))
