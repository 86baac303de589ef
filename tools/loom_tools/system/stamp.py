"""One number that changes whenever a file does. It is the same in every process."""

import os
from operator import attrgetter

STAMPED = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino")


def stamp(status: os.stat_result) -> int:
    """No program can set the ctime, so restoring a file's size and mtime hides nothing."""
    return hash(STAMPED(status))
