"""The user's approvals of project settings, kept outside every project.

`trust/v1/` in the state folder holds a JSON file a project, whose `approved` lists the latest sets
of values. Until a set is approved, Loom says so in its log, its instructions and `server_info`.
"""

import hashlib
import json
import os
from pathlib import Path

from loom.project.settings.layers import Layer
from loom.project.settings.places import state_folder
from loom_tools.system.atomic_write import save
from loom_tools.system.git_layout import find_layout

FORMAT = 1
_KEPT = 20
"""Approvals a project: its branches and worktrees may each have their own settings."""


def record_of(root: Path) -> Path:
    name = hashlib.sha256(os.fsencode(_identity(root))).hexdigest()[:32]
    return state_folder() / "trust" / f"v{FORMAT}" / f"{name}.json"


def is_approved(root: Path, values: Layer) -> bool:
    """All or nothing: a model that was approved with one `base_url` is not with another."""
    return values in _approvals(root)


def approve(root: Path, values: Layer) -> None:
    approved = [*(other for other in _approvals(root) if other != values), values][-_KEPT:]
    record = record_of(root)
    record.parent.mkdir(parents=True, exist_ok=True)
    save(record, json.dumps({"project": _identity(root), "approved": approved}, indent=2).encode())


def revoke(root: Path) -> None:
    record_of(root).unlink(missing_ok=True)


def _approvals(root: Path) -> list[Layer]:
    try:
        return list(json.loads(record_of(root).read_bytes())["approved"])
    except (OSError, ValueError, LookupError, TypeError):
        return []


def _identity(root: Path) -> str:
    """The project's path, or in a linked worktree, the same place in the main one."""
    layout = find_layout(root)
    if not (layout and layout.is_linked_worktree()):
        return str(root)
    return str(Path(layout.common.removesuffix("/.git")) / root.relative_to(layout.top))
