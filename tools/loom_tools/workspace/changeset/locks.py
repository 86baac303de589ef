"""What a writer locks, and the locks that it shares with releases that have the older journal.

Writers exclude each other through the journal, where each publishes the keys of its files. A
release with journal version 1 instead takes one of 63 lock files for each path, exclusively. Taking
those same files in shared mode keeps such a writer out, and makes no other writer wait.
"""

import os
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from loom_tools.system.locks import locked

_STRIPES = 63
_INODE = "inode "


def keys_of(paths: Iterable[str]) -> frozenset[str]:
    """The keys of these real paths. Hard links share one, as do spellings that macOS conflates."""
    keys = set()
    for path in paths:
        keys.add(unicodedata.normalize("NFD", path).casefold())
        with suppress(OSError):  # Reading the file will say what is wrong with it.
            status = os.stat(path)
            if status.st_nlink > 1:
                keys.add(f"{_INODE}{status.st_dev}:{status.st_ino}")
    return frozenset(keys)


def stripes_of(keys: Iterable[str]) -> int:
    """The version 1 lock files for these keys, as a bit mask. The last guards all hard links."""
    stripes = {
        _STRIPES if key.startswith(_INODE) else zlib.crc32(key.encode(errors="replace")) % _STRIPES
        for key in keys
    }
    return sum(1 << stripe for stripe in stripes)


@contextmanager
def sharing(folder: str, mask: int, deadline: float) -> Iterator[bool]:
    """Hold these version 1 locks, lowest first. Yields False if the deadline passed first."""
    with ExitStack() as held:
        files = (f"{folder}/{stripe}" for stripe in range(_STRIPES + 1) if mask >> stripe & 1)
        yield all(held.enter_context(locked(file, deadline, shared=True)) for file in files)
