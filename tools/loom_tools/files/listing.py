"""The `directory_list` tool.

Times are local. A listing that is too long loses its deepest level first.
"""

import os
import stat
import time
from collections import deque
from collections.abc import Iterator
from typing import Annotated

from loom_tools import AtLeast, Context, ToolError, tool
from loom_tools.workspace.lookalikes import path_errors
from loom_tools.workspace.regular import kind_of


@tool(name="directory_list", read_only=True, paths=["path"])
def DirectoryList(ctx: Context, path: str = ".", depth: Annotated[int, AtLeast(1)] = 1) -> str:
    """List a directory: kind, size in bytes, time modified, name."""
    real = ctx.workspace.resolve(path)
    name = ctx.workspace.relative(real)
    rows: dict[tuple[str, ...], str] = {}
    room = ctx.budget.text
    with path_errors(ctx.workspace, real):
        mode = real.stat().st_mode
        if not stat.S_ISDIR(mode):
            raise ToolError(
                f"{name} is a {kind_of(mode)}, not a directory. Use file_read, or list its folder."
            )
        for parts, row in _walk(ctx, str(real), depth):
            room -= ctx.budget.size(f"{row}\n")
            if room < 0:
                ctx.note(
                    f"cut after {len(rows):,} entries, at depth {len(parts)}; "
                    "list a subfolder, or use file_search"
                )
                break
            rows[parts] = row
    if not rows:
        ctx.note("the directory is empty")
    return "\n".join(rows[parts] for parts in sorted(rows))


def _walk(ctx: Context, top: str, depth: int) -> Iterator[tuple[tuple[str, ...], str]]:
    """Rows a level at a time, so that one huge folder cannot crowd out its neighbours."""
    folders: deque[tuple[str, ...]] = deque([()])
    while folders:
        folder = folders.popleft()
        try:
            names = sorted(os.listdir(os.path.join(top, *folder)))
        except OSError as error:
            if not folder:
                raise
            ctx.note(f"{'/'.join(folder)}/ was not listed: {error.strerror}")
            continue
        for name in names:
            parts = (*folder, name)
            path = os.path.join(top, *parts)
            if not ctx.workspace.admits(ctx.workspace.relative(path)):
                continue
            try:
                status = os.lstat(path)
                row = _row(path, "/".join(parts), status)
            except FileNotFoundError:
                continue
            except OSError as error:
                ctx.note(f"{'/'.join(parts)} was not listed: {error.strerror}")
                continue
            yield parts, row
            if stat.S_ISDIR(status.st_mode) and len(parts) < depth and name != ".git":
                folders.append(parts)


def _row(path: str, name: str, status: os.stat_result) -> str:
    kind, size, name = kind_of(status.st_mode), "-", _one_line(name)
    if kind == "file":
        size = str(status.st_size)
    elif kind == "directory":
        kind, name = "dir", name + "/"
    elif kind == "link":
        name += f" -> {_one_line(os.readlink(path))}"
    modified = time.strftime("%Y-%m-%d %H:%M", time.localtime(status.st_mtime))
    return f"{kind:<4} {size:>8} {modified} {name}"


def _one_line(name: str) -> str:
    return name if name.isprintable() else repr(name)
