"""The other worktrees of a project's repository."""

import os
import stat
from pathlib import Path

from loom.project.reach.allowances import Allowance, objection
from loom_tools.system.git_layout import find_layout, worktree_mark


class Worktrees:
    """The repository is the one that the project had at the start: a command can re-aim .git."""

    def __init__(self, root: Path | None) -> None:
        self._root = root
        layout = find_layout(root) if root else None
        if root and not layout:  # For a repository that is made later.
            self.repository: str | None = f"{root}/.git"
        else:
            self.repository = layout.common if layout and layout.is_its_own() else None
        """Its git directory, which all its worktrees share."""
        self._subfolder = root.relative_to(layout.top) if root and layout else Path()
        self._found: tuple[object, list[str], list[str]] = None, [], []
        """The stamp of the last look, the files that it rested on, and the roots."""

    def roots(self) -> list[str]:
        """The project's counterpart in each. For a project in a subfolder, that subfolder."""
        if not (self.repository and self._root):
            return []
        try:
            entries = [entry.path for entry in os.scandir(f"{self.repository}/worktrees")]
        except OSError:
            entries = []
        names = ("gitdir", "commondir")
        now = entries, [stamp(f"{entry}/{name}") for entry in entries for name in names]
        before, marks, roots = self._found
        if (now, list(map(stamp, marks))) != before:
            tops = [os.path.dirname(self.repository)] if self.repository.endswith("/.git") else []
            tops += (os.path.dirname(worktree_mark(entry)) for entry in entries)
            marks = [
                str(top / name) for top in map(Path, tops) for name in (".git", self._subfolder)
            ]
            stamps = list(map(stamp, marks))  # First, so that a change meanwhile is seen next time.
            roots = self._verified(tops)
            self._found = (now, stamps), marks, roots
        return roots

    def tops(self) -> list[str]:
        """Those of the roots' worktrees, and that of the project's own."""
        return [self.top_of(str(root)) for root in (*self.roots(), self._root) if root]

    def top_of(self, root: str) -> str:
        return root.removesuffix(f"/{self._subfolder}")

    def _verified(self, tops: list[str]) -> list[str]:
        roots = {str(top / self._subfolder) for top in tops if self._points_back(top)}
        return sorted(
            root
            for root in roots - {str(self._root)}
            if os.path.isdir(root) and not objection(Allowance(root, write=True))
        )

    def _points_back(self, top: str) -> bool:
        """A command can write any entry in .git/worktrees, but not the .git of another folder."""
        layout = find_layout(top)
        return bool(
            layout and (layout.top, layout.common) == (top, self.repository) and layout.is_its_own()
        )


def stamp(path: str) -> object:
    """What changes when a file is written or replaced, or a folder is replaced."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    if stat.S_ISDIR(status.st_mode):
        return status.st_ino
    return status.st_ino, status.st_ctime_ns, status.st_size
