"""The order in which files are first saved: what git cannot give back comes first."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from loom_tools.history.baseline import PENDING
from loom_tools.history.database import Database
from loom_tools.system.git import ask_git

_FEW = 200
_INDEXED = re.compile(r"([^\0]*)\0  ctime: .*\n  mtime: (\d+):.*\n.*\n.*\n  size: (\d+).*\n")


def pending_names(database: Database, root: Path, environment: Mapping[str, str]) -> list[str]:
    """Untracked and modified files, then the rest. In each group the newest lead.

    The index's own figures tell which is which. `git status` would run the repository's filters.
    """
    rows = database.execute("SELECT name, stamp FROM baseline WHERE why = ?", (PENDING,))
    stamps = {os.fsdecode(name): stamp.split()[:2] for name, stamp in rows}
    listing = (
        ask_git(["ls-files", "-z", "--debug"], root, environment, 1) if len(stamps) > _FEW else ""
    )
    indexed = {name: [size, seconds] for name, seconds, size in _INDEXED.findall(listing or "")}

    def rank(name: str) -> tuple[bool, int]:
        size, modified = stamps[name]
        return indexed.get(name) == [size, modified[:-9]], -int(modified)

    return sorted(stamps, key=rank)
