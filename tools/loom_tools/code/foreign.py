"""The folders in a project whose code is not its own, even where no rule ignores them."""

import os
import re
from contextlib import suppress
from pathlib import Path

from loom_tools import ToolError
from loom_tools.workspace.regular import open_regular

_WORKTREE = re.compile(rb"gitdir: .*/worktrees/[^/]+")
"""What a worktree's `.git` file holds. A submodule's points into `modules`."""


class ForeignFolders:
    """Those below `start`. A caller who starts in one has asked for what it holds."""

    def __init__(self, start: Path) -> None:
        self._known: dict[str, tuple[Path, str] | None] = {str(start): None, "/": None}

    def around(self, real: str) -> tuple[Path, str] | None:
        """The outermost such folder that holds a file, and what it is."""
        folder, unseen = os.path.dirname(real), []
        while folder not in self._known:
            unseen.append(folder)
            folder = os.path.dirname(folder)
        found = self._known[folder]
        for folder in reversed(unseen):
            if not found and (what := _what_is(folder)):
                found = Path(folder), what
            self._known[folder] = found
        return found


def _what_is(folder: str) -> str | None:
    if os.path.isfile(f"{folder}/pyvenv.cfg") or os.path.isfile(f"{folder}/conda-meta/history"):
        return "a virtual environment"
    if os.path.basename(folder) in ("node_modules", "site-packages"):
        return "installed packages"
    if os.path.isfile(link := f"{folder}/.git"):
        with suppress(OSError, ToolError), open_regular(link, ".git")[0] as opened:
            if _WORKTREE.fullmatch(opened.read(8192).strip()):
                return "another worktree"
    return None
