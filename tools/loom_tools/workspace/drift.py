"""Refusing to overwrite content that this server has not seen."""

from pathlib import Path

from loom_tools.errors import ToolError, os_errors
from loom_tools.text.diff import difference
from loom_tools.workspace.changeset.seen import last_seen
from loom_tools.workspace.paths import PathRules


def require_seen(workspace: PathRules, real: Path, content: bytes) -> None:
    """Raise `stale` if the file, which holds `content`, changed since it was read or written."""
    name = workspace.relative(real)
    mark = last_seen(workspace, real)
    with os_errors(name):
        if mark is None or mark.matches(content, real.stat().st_mtime_ns):
            return
    seen = mark.content()
    if seen is None:
        detail = (
            f"It had {mark.size:,} bytes and has {len(content):,}; no copy was kept to compare."
        )
    else:
        detail = f"What changed:\n{difference(name, seen, content)}"
    raise ToolError(
        f"{name} has changed since this server last read or wrote it, so nothing was written. "
        f"Read it again and keep that change, or pass force to overwrite it. {detail}",
        "stale",
    )
