"""Giving freed memory back to the system. A process otherwise keeps what its largest task took."""

import gc
import select
import time

from loom_tools.system.platform import LINUX

_LARGE_WORK_SECONDS = 0.03
"""Of processor time. Less cannot have filled much memory."""
_IDLE_MS = 1000
_M_MMAP_THRESHOLD, _LARGE_BLOCK = -3, 256 << 10

_is_claimed = False


class Shrinker:
    """For a process that answers one request at a time. It costs a run of requests nothing."""

    def __init__(self, requests: int) -> None:
        """`requests` is the descriptor that they come from."""
        self._requests = select.poll()
        self._requests.register(requests, select.POLLIN)
        self._shrunk_at = time.process_time()

    def shrink_if_idle(self) -> None:
        """Call it after an answer. It returns as soon as there is another request."""
        is_due = time.process_time() > self._shrunk_at + _LARGE_WORK_SECONDS
        if is_due and not self._requests.poll(_IDLE_MS):
            _shrink()
            self._shrunk_at = time.process_time()


def claim_process() -> None:
    """The server has this process to itself. A program that embeds one keeps its heap as it is."""
    global _is_claimed
    _is_claimed = True


def shrink_server() -> None:
    if _is_claimed:
        _shrink()


def _shrink() -> None:
    gc.collect()  # It also empties Python's lists of spare objects, each of which can pin 1 MiB.
    _call_glibc("malloc_trim", 0)


def keep_no_large_blocks() -> None:
    """For the server, each of whose many threads would keep room for its largest message."""
    if _is_claimed:
        _call_glibc("mallopt", _M_MMAP_THRESHOLD, _LARGE_BLOCK)


def _call_glibc(name: str, *arguments: int) -> None:
    if LINUX:
        import ctypes

        if function := getattr(ctypes.pythonapi, name, None):
            function(*arguments)
