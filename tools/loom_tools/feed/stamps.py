"""Telling from its status whether a file has changed.

A stamp is a hash of ctime, mtime, size and inode. It is trusted only once the ctime is old enough
that a second write in the same clock tick cannot hide. It misses a write through a memory map to a
page that was already dirty, which moves no time.
"""

import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial

from loom_tools.system.parallel_filter import sift
from loom_tools.system.stamp import STAMPED
from loom_tools.system.stamp import stamp as stamp

_FINE_SECONDS, _COARSE_SECONDS = 0.2, 2.2
"""How long a file system may go on giving changes the same time. FAT counts in twos."""
_RUN = 32
"""How many names a sweep checks at once."""

Stamps = dict[str, object]


def differing(root: str, expected: Iterable[tuple[str, object]]) -> list[str]:
    """Those of these names under `root` that no longer have their stamp, or cannot be looked at."""
    try:
        top = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return [name for name, _ in expected]
    names, lstat = [], os.lstat
    try:
        for name, known in expected:
            try:
                if hash(STAMPED(lstat(name or ".", dir_fd=top))) == known:
                    continue
            except OSError:
                pass
            names.append(name)
    finally:
        os.close(top)
    return names


def sweep(root: str, names: list[str], known: list[object]) -> list[str]:
    """As `differing`, on every core if there are many names. `known` has the stamp of each.

    A run of names is packed into one text, with one hash for its stamps. So no Python code runs
    for each name, and after a fork, no page is copied just to count references to the names on it.
    """
    starts = range(0, len(names), _RUN)
    runs = {"\0".join(names[at : at + _RUN]): at for at in starts}
    hashes = {at: hash(tuple(known[at : at + _RUN])) for at in starts}

    def suspect(some: list[str], is_helper: bool) -> Iterator[str]:
        return (run for run in some if _hash_of_run(root, run) != hashes[runs[run]])

    changed = []
    with closing(sift(list(runs), suspect)) as suspects:
        for at in map(runs.__getitem__, suspects):
            part = slice(at, at + _RUN)
            changed += differing(root, zip(names[part], known[part], strict=True))
    return changed


def _hash_of_run(root: str, run: str) -> int | None:
    """A sweep spends its time here. The descriptor spares the kernel the way to the root."""
    try:
        top = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            statuses = map(partial(os.lstat, dir_fd=top), os.fsencode(run).split(b"\0"))
            return hash(tuple(map(hash, map(STAMPED, statuses))))
        finally:
            os.close(top)
    except OSError:
        return None


def unsettled_for(status: os.stat_result) -> float:
    """Seconds during which one more change could leave the stamp as it is."""
    margin = _FINE_SECONDS if status.st_ctime_ns % 1_000_000_000 else _COARSE_SECONDS
    age = time.time() - status.st_ctime
    return margin - age if abs(age) < margin else 0


def cautious_stamp(status: os.stat_result) -> object:
    """The stamp, or while it proves nothing, a value that equals no other."""
    return object() if unsettled_for(status) else stamp(status)


def stamp_all(paths: Iterable[str]) -> Stamps:
    """Follows links. Of a folder, only its being one counts."""
    stamps: Stamps = {}
    for path in paths:
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            stamps[path] = None
        else:
            stamps[path] = stat.S_ISDIR(status.st_mode) or cautious_stamp(status)
    return stamps
