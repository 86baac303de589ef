"""Which recorded paths may be written back."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from loom_tools.workspace.changeset.record import Entry
from loom_tools.workspace.paths import PathRules

Review = Callable[[Sequence[Entry]], None]


class Permission(NamedTuple):
    """What a call may restore beyond what any tool may write. A model's gets neither."""

    settings: bool = False
    secrets: bool = False
    review: Review | None = None
    """It sees what would be written while those paths are locked, and refuses by raising."""


def writable(workspace: PathRules, path: str, permission: Permission) -> Path:
    """A recorded path, if today's rules allow it. No link on the way to it is followed."""
    name = workspace.relative(path)
    allowed = permission.secrets if workspace.denies(name) else permission.settings
    if allowed and not os.path.isabs(name) and ".git" not in name.lower().split("/"):
        return Path(path)
    return workspace.resolve_literally(path, write=True)
