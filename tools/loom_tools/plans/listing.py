"""All that a folder holds, for an operation on the whole of it."""

import os
import stat

from loom_tools import ToolError, Workspace, os_errors
from loom_tools.workspace.changeset.staging import require_size
from loom_tools.workspace.regular import kind_of

STAGED_LIMIT = 256 << 20
FOLDER_LIMIT = 30_000


def too_much() -> ToolError:
    said = f"The files that one plan changes may total {STAGED_LIMIT >> 20} MiB. Split it."
    return ToolError(said, "too_large")


def too_many() -> ToolError:
    return ToolError(
        f"The folders in one plan may hold {FOLDER_LIMIT:,} entries in all. Use shell.", "too_large"
    )


def contents(workspace: Workspace, folder: str, *, copies: int) -> dict[str, int]:
    """The mode of each path below a folder. No file is read, so a limit is met quickly."""
    found: dict[str, int] = {}
    waiting, size = [folder], 0
    while waiting:
        with os_errors(workspace.relative(waiting[-1])), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                name, status = workspace.relative(entry.path), entry.stat(follow_symlinks=False)
                found[entry.path] = status.st_mode
                if stat.S_ISDIR(status.st_mode):
                    waiting.append(entry.path)
                elif stat.S_ISREG(status.st_mode):
                    require_size(status.st_size, name)
                    size += status.st_size * copies
                elif not stat.S_ISLNK(status.st_mode):
                    raise ToolError(
                        f"It holds {name}, a {kind_of(status.st_mode)}, which a plan could not "
                        "bring back. Use shell."
                    )
                if size > STAGED_LIMIT:
                    raise too_much()
                if len(found) > FOLDER_LIMIT:
                    raise too_many()
    return found
