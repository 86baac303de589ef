"""Running a function in a forked child."""

import _thread
import gc
import os
import signal
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
_DESCRIPTORS = 1024


def can_fork() -> bool:
    """A fork of a process with threads may inherit a lock that nobody will release."""
    return not _thread._count()


def fork(work: Callable[[], object]) -> int:
    """Start a child, and return its id. Its exit code is 0 if `work` returns, and 1 if not."""
    if child := os.fork():
        return child
    try:
        work()
        os._exit(0)
    finally:
        os._exit(1)


def leave_parent(keep: int = _DESCRIPTORS) -> None:
    """In a child, let go of the parent's objects and of every descriptor but `keep`."""
    gc.disable()  # A collection would copy every page, and could run the parent's finalizers.
    os.closerange(0, keep)  # The parent's port must close when the parent dies.
    os.closerange(keep + 1, _DESCRIPTORS)


def call_in_child(work: Callable[[], T], seconds: float) -> T | None:
    """What `work` returns, or None if it raises, dies or runs out of time.

    Parsing needs this: on odd text tree-sitter can take minutes, or abort its process.
    A process with threads does the work itself. No worker has any.
    """
    import pickle

    def answer() -> None:
        leave_parent(keep=writing)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        with open(writing, "wb") as file:
            pickle.dump(work(), file)

    if not can_fork():
        try:
            return work()
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException:  # A panic in a parser is no Exception.
            return None
    try:
        reading, writing = os.pipe()
        with open(reading, "rb") as pipe:
            try:
                child = fork(answer)
            finally:
                os.close(writing)
            data = pipe.read()
        return None if os.waitpid(child, 0)[1] else pickle.loads(data)
    except OSError:
        return None
