"""Parsing in a forked child, for a call that must answer whatever the parser does.

On odd text tree-sitter can take minutes, or abort its process.
"""

import _thread
import gc
import os
import pickle
import signal
from collections.abc import Callable
from typing import NoReturn, TypeVar

T = TypeVar("T")


def apart(work: Callable[[], T], seconds: float) -> T | None:
    """What `work` returns, or None if it raises, dies or runs out of time.

    A process with threads cannot fork safely, so it does the work itself. No worker has any.
    """
    if _thread._count():
        try:
            return work()
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException:  # A panic in the parser is no Exception.
            return None
    try:
        reading, writing = os.pipe()
        with open(reading, "rb") as answer:
            try:
                child = os.fork() or _answer(work, seconds, writing)
            finally:
                os.close(writing)
            data = answer.read()
        value: T | None = None if os.waitpid(child, 0)[1] else pickle.loads(data)
    except OSError:
        return None
    return value


def _answer(work: Callable[[], object], seconds: float, pipe: int) -> NoReturn:
    try:
        gc.disable()  # A collection would copy every page, and could run the parent's finalizers.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        os.closerange(0, pipe)  # The parent's port must close when the parent dies.
        os.closerange(pipe + 1, 1024)
        with open(pipe, "wb") as file:
            pickle.dump(work(), file)
        os._exit(0)
    finally:
        os._exit(1)
