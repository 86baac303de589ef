"""Locks that hold across processes and end with their holder.

Every real path hashes to one of a fixed set of lock files, so they never pile up and a change to
a thousand files needs few descriptors. A set of locks is a bit mask. They are always taken from
the lowest bit up, so two writers cannot wait on each other.
"""

import fcntl
import os
import time
import unicodedata
import zlib
from collections.abc import Iterable

_STRIPES = 63

LINKED = 1 << _STRIPES
"""Guards every file that has several names. It is last in the order, so it can be added once
the other locks are held and the files have been looked at."""


def mask_of(paths: Iterable[str]) -> int:
    """The locks for these real paths. Spellings that macOS takes for one file share a lock."""
    names = (unicodedata.normalize("NFD", path).casefold() for path in paths)
    return sum({1 << zlib.crc32(name.encode(errors="replace")) % _STRIPES for name in names})


class Locks:
    """The locks that one writer holds. Leaving the `with` block releases them."""

    def __init__(self, folder: str) -> None:
        self.mask = 0
        self._folder = folder
        self._descriptors: list[int] = []

    def __enter__(self) -> "Locks":
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def take(self, mask: int, deadline: float) -> bool:
        """Add locks that come after those held. False if the monotonic deadline passes first."""
        for stripe in range(_STRIPES + 1):
            if mask >> stripe & 1:
                descriptor = os.open(f"{self._folder}/{stripe}", os.O_RDWR | os.O_CREAT, 0o600)
                self._descriptors.append(descriptor)
                if not _lock(descriptor, deadline):
                    return False
                self.mask |= 1 << stripe
        return True

    def release(self) -> None:
        self.mask = 0
        while self._descriptors:
            os.close(self._descriptors.pop())


def _lock(descriptor: int, deadline: float) -> bool:
    """`flock` has no time-out, so a bounded wait has to poll."""
    pause = 0.0002
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(pause)
            pause = min(2 * pause, 0.005)
        else:
            return True
