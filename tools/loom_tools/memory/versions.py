"""Telling that a file has not changed, without opening it."""

import os
import time

Version = tuple[int, ...]

_SETTLED_NS = 2_000_000_000
"""The coarsest tick of a file system's clock. Two writes within one tick get the same times."""


def version(path: str | os.PathLike[str]) -> Version | None:
    """A value that any later write changes. None if the file is missing, or too fresh to tell."""
    present = time.time_ns()
    try:
        status = os.stat(path)
    except OSError:
        return None
    if present - max(status.st_mtime_ns, status.st_ctime_ns) < _SETTLED_NS:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
