"""Where a verifier runs: away from the loop that serves clients.

Mounted, an `async` one stays on the host's loop, to which its pools and clients belong.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

BLOCKED_SECONDS = 1.0
_MOST_LOOPS = 32
_MOST_THREADS = 256
_threads = threading.Semaphore(_MOST_THREADS)


async def on_a_thread(work: Callable[[], object]) -> object:
    """Unlike an executor's, a thread that is stuck here holds up neither the host nor its exit."""
    result: Future[object] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            if not _threads.acquire(blocking=False):
                raise RuntimeError(f"It has yet to return from {_MOST_THREADS} earlier calls.")
            try:
                result.set_result(work())
            finally:
                _threads.release()
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, name="verifier", daemon=True).start()
    return await asyncio.wrap_future(result)


class VerifierLoop:
    """One lasting loop, since a verifier's HTTP client belongs to the loop that first used it.

    Work that cannot begin there, because a verifier is blocking it, moves to another.
    """

    def __init__(self) -> None:
        self._loops: list[_Loop] = []

    async def run(self, work: Callable[[], Awaitable[Any]]) -> Any:
        while True:
            loop = next((each for each in self._loops if not each.is_blocked), None)
            if not loop and len(self._loops) < _MOST_LOOPS:
                self._loops.append(loop := _Loop())
            turn, running = (loop := loop or self._loops[0]).submit(work)
            try:
                await asyncio.wait([running], timeout=BLOCKED_SECONDS)
                if not turn.cancel():  # It has begun.
                    return await running
                loop.note_blocked()
            finally:
                turn.cancel()
                running.cancel()

    def close(self) -> None:
        while self._loops:
            self._loops.pop().close()


class _Loop:
    def __init__(self) -> None:
        self.is_blocked = False
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="verifier", daemon=True)
        self._thread.start()

    def submit(
        self, work: Callable[[], Awaitable[Any]]
    ) -> tuple[Future[None], asyncio.Future[Any]]:
        """The work's turn, which can be cancelled until it begins, and its result."""
        turn: Future[None] = Future()

        async def begin() -> Any:
            return await work() if turn.set_running_or_notify_cancel() else None

        return turn, asyncio.wrap_future(asyncio.run_coroutine_threadsafe(begin(), self._loop))

    def note_blocked(self) -> None:
        self.is_blocked = True
        self._loop.call_soon_threadsafe(setattr, self, "is_blocked", False)

    def close(self) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(0 if self.is_blocked else 0.5)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closing.wait())
