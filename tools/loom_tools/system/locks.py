"""Locks between processes. The kernel releases one however its holder dies."""

import fcntl
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def lock(descriptor: int, deadline: float = math.inf, *, shared: bool = False) -> bool:
    """Lock an open file, unless the monotonic deadline passes first. `flock` has no time-out."""
    kind, pause = fcntl.LOCK_SH if shared else fcntl.LOCK_EX, 0.0002
    while True:
        try:
            fcntl.flock(descriptor, kind if deadline == math.inf else kind | fcntl.LOCK_NB)
            return True
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(pause)
            pause = min(2 * pause, 0.005)


@contextmanager
def locked(
    path: str | Path, deadline: float = math.inf, *, shared: bool = False, folder: bool = False
) -> Iterator[bool]:
    """Hold the lock of a folder, or of a file that is made if need be. Yields what `lock` says."""
    descriptor = os.open(path, os.O_DIRECTORY if folder else os.O_RDWR | os.O_CREAT, 0o600)
    try:
        yield lock(descriptor, deadline, shared=shared)
    finally:
        os.close(descriptor)


def is_locked(folder: str | Path) -> bool:
    """Whether someone holds this folder's lock exclusively."""
    with locked(folder, deadline=0, shared=True, folder=True) as free:
        return not free
