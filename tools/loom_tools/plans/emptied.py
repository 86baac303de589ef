"""The last step of staging: folders go if the plan empties them, and stay if it refills them."""

import os
from contextlib import suppress
from pathlib import Path

from loom_tools.plans.stage import Stage
from loom_tools.workspace.changeset.disk import look
from loom_tools.workspace.changeset.record import is_folder


def settle_folders(stage: Stage) -> None:
    change = stage.change
    if not stage.removed:
        return
    filled: set[Path] = set()
    for path in stage.writers:
        if change.version(path):
            while (path := path.parent) not in filled:
                filled.add(path)
    for path, version in stage.removed.items():
        if is_folder(version) and path in filled and not change.version(path):
            change.put(path, version)
    emptied: set[Path] = set()
    above = {folder for path in stage.removed for folder in path.parents}
    for folder in sorted(above - filled, key=str, reverse=True):
        if (
            folder in stage.touched.paths
            and is_folder(change.version(folder))
            and _may_go(stage, folder, emptied)
        ):
            change.put(folder, None)
            emptied.add(folder)


def _may_go(stage: Stage, folder: Path, emptied: set[Path]) -> bool:
    """Whether the plan has emptied a folder, and removing it cannot be what fails the plan."""
    with suppress(OSError):
        if folder in stage.writers and not look(str(folder)):
            return True
        if os.path.ismount(folder) or not os.access(folder.parent, os.W_OK):
            return False
        held = [folder / name for name in os.listdir(folder)]
        gone = (path in stage.removed or path in emptied for path in held)
        return bool(held) and all(gone)
    return False
