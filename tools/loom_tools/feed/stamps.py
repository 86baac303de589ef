"""Telling from its status whether a file has changed."""

import os
import stat
import time
from collections.abc import Callable, Iterable
from contextlib import closing

from loom_tools.system.parallel_filter import sift
from loom_tools.system.stamp import STAMPED
from loom_tools.system.stamp import stamp as stamp

_FINE_SECONDS, _COARSE_SECONDS = 0.2, 2.2
"""How long a file system may go on giving changes the same time. FAT counts in twos."""

Stamps = dict[str, object]


def differing(root: str, expected: Iterable[tuple[str, object]]) -> list[str]:
    """Those of these names under `root` that no longer have their stamp, or cannot be looked at.

    A sweep spends its time in this loop. The descriptor spares the kernel the way to the root.
    """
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


def sweep(root: str, names: list[str], known: Callable[[str], object]) -> list[str]:
    """As `differing`, on every core if there are many names."""

    def look_at(some: list[str], is_helper: bool = False) -> list[str]:
        return differing(root, zip(some, map(known, some), strict=True))

    # Each name is looked at as it comes, because `sift` gets help only for a slow caller.
    with closing(sift(names, look_at)) as suspects:
        return differing(root, ((name, known(name)) for name in suspects))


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
