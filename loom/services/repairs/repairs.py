"""When a server settles interrupted changes: as a worker ends, and before a tool runs."""

from pathlib import Path

from loom.project.settings.places import state_folder
from loom.telemetry import log
from loom_tools.workspace.changeset.store import Store

COMMIT_WAIT = 10.0
"""Seconds that a tool waits for a change which is being written or repaired in its project."""


class Repairs:
    def __init__(self, root: Path | None) -> None:
        self.read_only = True
        """A read-only server reports an unfinished change, and leaves it."""
        self._root = root and str(root)
        self._store = Store(state_folder())

    def recover(self) -> None:
        if not self.read_only:
            self._store.recover()

    def review(self, wait: float) -> list[str]:
        """Make the project whole. Returns what keeps it from being so."""
        if not self._root:
            return []
        return self._store.review(self._root, repair=not self.read_only, wait=wait)

    def take_notices(self) -> list[str]:
        notices = self._store.take_notices(self._root) if self._root and not self.read_only else []
        for notice in notices:
            log.warning("%s", notice)
        return notices
