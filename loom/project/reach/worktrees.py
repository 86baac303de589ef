"""The other worktrees of a project's repository."""

import os
from contextlib import suppress
from pathlib import Path

from loom.project.reach.allowances import Allowance, objection
from loom_tools.system.git_layout import find_layout


class Worktrees:
    """The repository is the one that the project had at the start: a command can re-aim .git."""

    def __init__(self, root: Path | None) -> None:
        self._root = root
        layout = find_layout(root) if root else None
        if root and not layout:  # For a repository that is made later.
            self._common: str | None = f"{root}/.git"
        else:
            self._common = layout.common if layout and layout.is_its_own() else None
        self._subfolder = root.relative_to(layout.top) if root and layout else Path()

    def roots(self) -> list[str]:
        """The project's counterpart in each. For a project in a subfolder, that subfolder."""
        if not (self._common and self._root and (layout := find_layout(self._root))):
            return []
        tops = [os.path.dirname(self._common)] if self._common.endswith("/.git") else []
        with suppress(OSError):
            tops += layout._replace(common=self._common).linked_worktrees()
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
            layout and (layout.top, layout.common) == (top, self._common) and layout.is_its_own()
        )
