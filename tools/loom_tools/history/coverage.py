"""Which paths the history covers, as the feed of file changes has reported them.

A name that is not UTF-8 counts as ignored, unless git tracks it.
"""

import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from loom_tools.history.database import Limits
from loom_tools.workspace.paths import PathRules

SMALL_IGNORED_FILE = 1 << 20
GIT_DATA, IGNORED, NOT_LISTED = "git's own data", "ignored", "not listed"
_TEMPORARY = re.compile(r"(^|/)\.loom-[0-9a-f]+(-\d+)?\.tmp(/|$)")
_ENVIRONMENT_MARK = "/pyvenv.cfg"


class Coverage:
    """Names are project-relative, and the root's is ""."""

    def __init__(self, workspace: PathRules, limits: Limits, own_folders: Sequence[str]) -> None:
        self.limits = limits
        self.stamps: dict[str, str] = {}
        """The names that may differ from the baseline, each with its stamp if the feed gave one."""
        self.is_whole = False
        """Whether names that the feed has not mentioned may differ too."""
        self.is_known = False
        """Whether the feed has listed the project yet."""
        self.workspace = workspace
        self._own_folders = set(map(workspace.relative, own_folders))
        self._ignored: dict[str, bool] = {}
        """Every name in view."""
        self._gaps: Mapping[str, str] = {}

    def follow(self, whole: bool, entries: Mapping[str, Any], gaps: Mapping[str, str]) -> None:
        if whole:
            self._ignored, self.is_whole, self.is_known = {"": False}, True, True
            self.stamps[""] = ""
        for name, (kind, stamp, ignored, _) in entries.items():
            if _TEMPORARY.search(name):
                continue
            if kind == "gone":
                self._ignored.pop(name, None)
            else:
                self._ignored[name] = ignored
            self.stamps[name] = " ".join(map(str, stamp or ()))
        for folder in gaps.keys() ^ self._gaps.keys():
            self.stamps[folder] = ""
        self._gaps = gaps
        for mark in [name for name in entries if name.endswith(_ENVIRONMENT_MARK)]:
            folder = mark.removesuffix(_ENVIRONMENT_MARK)
            inside = (name for name in self._ignored if name.startswith(f"{folder}/"))
            self.stamps |= dict.fromkeys([folder, *inside], "")

    def doubt_everything(self) -> None:
        """The baseline is a new one, so all that is in view must be compared with it."""
        self.stamps, self.is_whole = dict.fromkeys(self._ignored, ""), self.is_known

    def shows(self, name: str) -> bool:
        return name in self._ignored and not any(map(self._is_sealed, ancestors(name)))

    def hides(self, name: str) -> bool:
        """Whether a name is out of view for a reason, and not just too new to have been listed."""
        return not self.shows(name) and any(map(self._why_not_folder, ancestors(name)))

    def why_not(self, name: str, mode: int, size: int) -> str | None:
        """Why the content at this name is not kept, if it is not."""
        if name.rpartition("/")[2] == ".git":
            return GIT_DATA
        if stat.S_ISDIR(mode):
            return self._why_not_folder(name)
        if not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
            return "special"
        if not self.limits.secrets and self.workspace.denies(name):
            return "denied"
        most = min(self.limits.max_file_size, self.limits.max_size // 8)
        if size > (min(most, SMALL_IGNORED_FILE) if self._ignored.get(name) else most):
            return "too large"
        return None

    def is_secret(self, name: str, status: os.stat_result) -> bool:
        """Whether a file is a denied one under another name, under which a diff would show it."""
        return (
            status.st_nlink > 1
            and not self.workspace.denies(name)
            and self.workspace.links.to_a_secret(status)
        )

    def _why_not_folder(self, name: str) -> str | None:
        if self._ignored.get(name) or self._is_sealed(name):
            return IGNORED
        return self._gaps.get(name) and NOT_LISTED

    def _is_sealed(self, folder: str) -> bool:
        """Installed packages and Loom's own state are left out, even if no rule ignores them."""
        return bool(folder) and (
            folder.rpartition("/")[2] == "node_modules"
            or folder + _ENVIRONMENT_MARK in self._ignored
            or folder in self._own_folders
        )


def ancestors(name: str) -> Iterator[str]:
    """The folders above a name, nearest first, up to the root."""
    while name:
        yield (name := name.rpartition("/")[0])
