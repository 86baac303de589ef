"""A busy worker of a shared pool, lent to the calls that its own call is waiting for.

If such a call waited for a free worker, it would wait for ever in a pool of one. If it got a new
worker, it would see another state, and could block on what the first one holds.
"""

from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any


class Loan:
    """It lasts while the worker waits for one nested call."""

    def __init__(self, pool: object, run: Callable[[Any, Future[Any]], None]) -> None:
        """`run` performs a call and settles its future."""
        self.pool = pool
        self._run = run
        self._jobs: SimpleQueue[tuple[Any, Future[Any]] | None] = SimpleQueue()

    def submit(self, call: object) -> Future[Any]:
        """From any thread. A call that comes too late is cancelled with the one above it."""
        job: Future[Any] = Future()
        self._jobs.put((call, job))
        return job

    def serve_until(self, reply: Future[Any]) -> None:
        """On the thread that made the nested call, run what is submitted until it is answered."""
        reply.add_done_callback(lambda _: self._jobs.put(None))
        while submitted := self._jobs.get():
            self._run(*submitted)
