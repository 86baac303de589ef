"""Which names a call's `path`, glob and `include_ignored` stand for."""

import stat
from pathlib import Path
from typing import Any

from loom_tools import Context, ToolError, os_errors
from loom_tools.search.globs import compile_glob
from loom_tools.search.walk import Listing, walk


def choose(
    ctx: Context,
    start: Path,
    glob: str | None = None,
    *,
    include_ignored: bool = False,
    query: str | list[Any] | None = None,
) -> Listing:
    """The names at or under `start`, a path from `Workspace.resolve`, that match `glob`.

    With a `query` from `trigrams.query`, files that cannot satisfy it may be left out.
    """
    name = ctx.workspace.relative(start)
    with os_errors(name):
        mode = start.stat().st_mode
    is_folder = stat.S_ISDIR(mode)
    if not is_folder and not stat.S_ISREG(mode):
        kind = (
            "a FIFO" if stat.S_ISFIFO(mode) else "a socket" if stat.S_ISSOCK(mode) else "a device"
        )
        raise ToolError(f"{name} is {kind}. Name a regular file or a folder.")

    folder = start if is_folder else start.parent
    matches = compile_glob(ctx.workspace, glob, folder) if glob else None
    found = walk(ctx, start, include_ignored=include_ignored) if is_folder else Listing([name], [])
    return Listing(list(filter(matches, found.names)), found.gaps)
