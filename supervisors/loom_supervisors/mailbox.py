"""An actor's inbox, which also keeps its timers, so that a timer needs no thread."""

import heapq
import itertools
import queue
import time
from dataclasses import dataclass
from typing import Any


@dataclass
class Timer:
    """A message that is held until `due`, on the monotonic clock."""

    due: float
    message: Any
    cancelled: bool = False

    def cancel(self) -> None:
        self.cancelled = True


class Mailbox:
    """Any thread may put. Only the actor's thread gets, so the heap needs no lock."""

    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._timers: list[tuple[float, int, Any]] = []
        self._order = itertools.count()

    def put(self, envelope: Any, /) -> None:
        self._queue.put(envelope)

    def empty(self) -> bool:
        """Asked by pykka once the actor has ended, when what is left has no one to go to."""
        return True

    def get(self) -> Any:
        """The next envelope. A due timer goes first, so that a backlog cannot delay a deadline."""
        while True:
            wait = self._timers[0][0] - time.monotonic() if self._timers else None
            if wait is not None and wait <= 0:
                return heapq.heappop(self._timers)[2]
            try:
                envelope = self._queue.get(timeout=wait and min(wait, 86_400))
            except queue.Empty:
                continue
            if not isinstance(envelope.message, Timer):
                return envelope
            heapq.heappush(self._timers, (envelope.message.due, next(self._order), envelope))
