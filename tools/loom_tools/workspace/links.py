"""Detecting hard links to a secret, which only a walk of the whole project can do."""

import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress

from loom_tools.workspace.folders import files_under

_SETTLED_NS = 2_000_000_000
"""File times are coarse, so a change this recent may not be the last with that time."""
_KEPT_NS = 30_000_000_000
"""Renaming a folder moves the ctime of no file in it, so no walk is believed for longer."""

_Inodes = set[tuple[int, int]]
_walks: dict[tuple[str, str], tuple[int, _Inodes]] = {}


class Links:
    """One call's check. Linking or renaming moves a ctime, so a walk serves all older files."""

    def __init__(self, root: str, rules: str, denies: Callable[[str], bool]) -> None:
        self._key = root, rules
        self._denies = denies
        self._walked = False

    def to_a_secret(self, status: os.stat_result) -> bool:
        if status.st_nlink < 2 or not stat.S_ISREG(status.st_mode):
            return False
        began, secrets = _walks.get(self._key, (0, set()))
        outdated = status.st_ctime_ns > began - _SETTLED_NS or time.time_ns() > began + _KEPT_NS
        if outdated and not self._walked:
            began, secrets = time.time_ns(), _secret_inodes(self._key[0], self._denies)
            _walks[self._key], self._walked = (began, secrets), True
        return (status.st_dev, status.st_ino) in secrets


def _secret_inodes(root: str, denies: Callable[[str], bool]) -> _Inodes:
    inodes = set()
    for name in filter(denies, files_under(root, root)):
        with suppress(OSError):
            status = os.lstat(os.path.join(root, name))
            inodes.add((status.st_dev, status.st_ino))
    return inodes
