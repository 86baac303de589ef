"""`memory_mb`: the resident memory of a worker's process and of those under it.

It is measured, and not capped with `setrlimit`. macOS does not enforce those limits, and Linux
counts reserved addresses, of which threads and numeric libraries take far more than they use.

It is measured every 20 ms, and the peak again after each call, so a call can overshoot briefly.
That costs no restart budget. On macOS, pages that the system has compressed are not counted.
"""

import resource
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count

from loom_tools.system.platform import MACOS

_INTERVAL_SECONDS = 0.02
_LOOKS_PER_LISTING = 5
"""Finding descendants reads the whole process table, so it is done less often."""


def peak_mb() -> float:
    """In the worker: the most that it, or a child that has ended, ever held. It misses no spike."""
    whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    peak = max(resource.getrusage(each).ru_maxrss for each in whose)
    return peak / (1 << 20 if MACOS else 1 << 10)


@contextmanager
def watched(
    pid: Callable[[], int | None], limit_mb: float, exceeded: Callable[[], object]
) -> Iterator[None]:
    """In the server: call `exceeded`, on another thread, if the limit is passed in the block."""
    import psutil

    done = threading.Event()

    def watch() -> None:
        processes: list[psutil.Process] = []
        for look in count():
            if done.wait(_INTERVAL_SECONDS):
                return
            if look % _LOOKS_PER_LISTING == 0 and (number := pid()):
                with suppress(psutil.Error, OSError):
                    processes = [psutil.Process(number)]
                    processes += processes[0].children(recursive=True)
            resident = 0
            for process in processes:
                with suppress(psutil.Error, OSError):
                    resident += process.memory_info().rss
            if resident > limit_mb * (1 << 20):
                exceeded()
                return

    threading.Thread(target=watch, name="loom memory", daemon=True).start()
    try:
        yield
    finally:
        done.set()
