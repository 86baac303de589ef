"""Undo, redo and rewind in two steps, for a user who confirms what a preview showed."""

import hashlib
from collections.abc import Sequence
from itertools import islice
from typing import Any, Literal

from loom_tools import Context, ToolError, tool
from loom_tools.text.diff import MAX_LINES
from loom_tools.undo.choice import Request
from loom_tools.undo.file_changes import FileChange, file_changes
from loom_tools.undo.tool import go_back, take_back
from loom_tools.workspace.changeset.record import Entry

_MOST_FILES = 1000
_MOST_DIFFS = 20


@tool(name="loom_undo", timeout=600)
def Previewed(
    ctx: Context,
    action: Literal["undo", "redo", "rewind"],
    change: str,
    dry_run: bool = False,
    fingerprint: str = "",
) -> str:
    """A dry run gives the fact `preview`. Its fingerprint lets a second call write just that."""

    def review(entries: Sequence[Entry]) -> None:
        if dry_run:
            ctx.facts["preview"] = _preview(ctx, entries)
        elif _fingerprint(entries) != fingerprint:
            said = "The files have changed since the preview, so nothing was written."
            raise ToolError(said, "stale")

    if action == "rewind":
        return go_back(ctx, change, [], dry_run, review)
    request = Request(action == "redo", change, None, ctx.workspace.scratch.name)
    return take_back(ctx, request, dry_run, review)


def _fingerprint(entries: Sequence[Entry]) -> str:
    """It covers each path, what is there now, and what would be put there."""
    digest = hashlib.sha256()
    for entry in entries:
        sides = entry.before, entry.after
        held = [side and (side.mode, hashlib.sha256(side.content).digest()) for side in sides]
        digest.update(ascii((entry.path, held)).encode())
    return digest.hexdigest()


def _preview(ctx: Context, entries: Sequence[Entry]) -> dict[str, Any]:
    changes = file_changes(ctx.workspace, entries)
    shown = changes.shown[:_MOST_FILES]
    return {
        "fingerprint": _fingerprint(entries),
        "files": [_file(file, number < _MOST_DIFFS) for number, file in enumerate(shown)],
        "more": len(changes.shown) - len(shown),
        "hidden": changes.hidden,
    }


def _file(file: FileChange, with_diff: bool) -> dict[str, Any]:
    most = MAX_LINES if with_diff else 0
    lines = list(islice(file.lines(clipped=True), most + 1))
    if lines[most:]:
        lines[most] = f"… cut after {most} lines" if most else "… its diff is left out"
    diff = "\n".join([file.remark, *lines])
    return {"name": file.name, "kind": file.kind, "diff": diff, "counts": file.counts()}
