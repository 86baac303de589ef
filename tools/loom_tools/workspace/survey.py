"""The parts of a big tree that hold only what git tracks, where no ignore rule can matter.

Listing them here is several times faster than leaving them to the walker that knows the rules.
"""

import os
import time
from typing import NamedTuple

from loom_tools.workspace.folders import lineage

_TRIAL = 100
"""After this many folders, a survey that mostly meets untracked names is given up."""


class Survey(NamedTuple):
    names: list[str]
    """The tracked files and their folders, as they are on disk. None is under a link."""
    settled: list[str] | None
    """The outermost folders with nothing untracked in them, or None if nothing at all is."""


def survey(top: str, start: str, tracked: set[str], deadline: float) -> Survey | None:
    """Look under `top + start`, of which each is empty or ends in `/`. None if it does not pay."""
    known = lineage({name.rpartition("/")[0] for name in tracked})
    names: list[str] = []
    folders = [start]
    mixed: set[str] = set()
    for seen, folder in enumerate(folders):
        if (seen >= _TRIAL and 2 * len(mixed) > seen) or time.monotonic() > deadline:
            return None
        try:
            with os.scandir(top + folder) as entries:
                for entry in entries:
                    name = folder + entry.name
                    if not entry.is_dir(follow_symlinks=False):
                        if name in tracked:
                            names.append(name)
                            continue
                    elif name in known:
                        names.append(name)
                        folders.append(name + "/")
                        continue
                    if entry.name != ".git":
                        mixed.add(folder)
        except OSError:
            return None
    if not mixed:
        return Survey(names, None)
    mixed = {"", *(f"{one}/" for one in lineage([one[:-1] for one in mixed]))}
    return Survey(names, [one[:-1] for one in folders if one not in mixed and _up(one) in mixed])


def _up(folder: str) -> str:
    return folder[: folder.rfind("/", 0, -1) + 1]
