"""Where a project's graph is kept. Found without starting git, since every read asks.

It is `loom/decisions.db` in git's common directory. Without a repository, it is
`decisions/PROJECT_PATH/decisions.db` in the state folder, and the first write after `git init`
moves it.
"""

import os
from typing import NamedTuple

from loom_tools.system.git_layout import find_layout
from loom_tools.workspace.workspace import Workspace

USUAL_EXPORT = "decisions.jsonl"
SHARING = "decisions"
"""The tool that the history gives for a write of the shared export."""


class Place(NamedTuple):
    database: str
    prefix: str
    """The project's path in the work tree, with a final slash. Stored paths start at the top."""

    def stored(self, name: str) -> str:
        """How the graph spells a project-relative path."""
        return self.prefix + name

    def shown(self, stored: str) -> str:
        """The reverse of `stored`. It starts with `..` for a file of a neighbouring project."""
        return os.path.relpath(f"/{stored}", f"/{self.prefix}") if self.prefix else stored


def in_state(workspace: Workspace) -> Place:
    """The place of a project that has no repository."""
    return Place(f"{workspace.state}/decisions{workspace.root}/decisions.db", "")


def in_git(workspace: Workspace) -> Place | None:
    """The place under git's common directory, which a repository's worktrees share."""
    if (layout := find_layout(workspace.root)) is None:
        return None
    prefix = f"{workspace.root}/".removeprefix(f"{layout.top}/").lstrip("/")
    return Place(f"{layout.common}/loom/decisions.db", prefix)


def existing(workspace: Workspace) -> Place | None:
    """The place that holds a graph. After `git init`, that is the old one until the next write."""
    if (place := in_git(workspace)) and _exists(place.database):
        return place
    place = in_state(workspace)
    return place if _exists(place.database) else None


def shared_name(workspace: Workspace) -> str:
    """The export that is merged into the graph. Only one that the settings name is written."""
    return workspace.decisions_file or USUAL_EXPORT


def may_have_decisions(workspace: Workspace) -> bool:
    return bool(existing(workspace)) or _exists(f"{workspace.root}/{shared_name(workspace)}")


def _exists(path: str) -> bool:
    return os.access(path, os.F_OK)  # It is usually missing, and an exception costs more.
