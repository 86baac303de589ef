"""The `undo` tool."""

from collections.abc import Iterable
from typing import Annotated, Literal

from loom_tools import TEXT_BUDGET, AtLeast, Context, ToolError, tool
from loom_tools.text.wording import abridged, counted
from loom_tools.undo.choice import UndoRequest
from loom_tools.undo.report import FileDiff, diff_change, diffs, list_changes, row
from loom_tools.undo.reversal import reverse
from loom_tools.undo.timeline import load

_NAMED = 10
_DIFF_BUDGET = 12_000


@tool(name="undo", takes_claim=True)
def Undo(
    ctx: Context,
    action: Literal["undo", "redo", "list"] = "undo",
    change: str | None = None,
    since: str | None = None,
    limit: Annotated[int, AtLeast(1)] = 20,
    dry_run: bool = False,
) -> str:
    """Undo, redo or list writes by the file tools, not by shell. Never overwrites a later edit.

    Args:
        change: An ID. Default: the latest. With list, shows its diff.
        since: An ID: that change and all later ones, as one.
        limit: Most rows to list.
    """
    if change is not None and since is not None:
        raise ToolError("Both change and since were given. Pass change for one, since for several.")
    workspace = ctx.workspace
    if action == "list":
        if change is not None:
            return _show(ctx, diff_change(workspace, change), TEXT_BUDGET // 2)
        return _list(ctx, since, limit)

    server = workspace.scratch.name
    request = UndoRequest(action == "redo", change, since, server)
    chosen, entries, step = reverse(workspace, request, dry_run=dry_run)
    verbs = ("Would redo", "Redid") if chosen[0].undone else ("Would undo", "Undid")
    ids = abridged([each.id for each in chosen], _NAMED)
    shown = _show(ctx, diffs(workspace, entries), _DIFF_BUDGET) or "No file needs to change."
    if change is None and any(each.step.server != server for each in chosen):
        ctx.note("this reaches work from another server or an earlier session")
    ctx.report_change(step)
    return f"{verbs[bool(step)]} {ids}.\n{shown}"


def _list(ctx: Context, since: str | None, limit: int) -> str:
    changes = list_changes(ctx.workspace)
    if since is not None:
        first = load(ctx.workspace, since).id
        changes = [change for change in changes if change.id >= first]
    if len(changes) > limit:
        ctx.note(f"the newest {limit:,} of {len(changes):,} changes; raise limit for more")
    rows = [row(change, ctx.workspace.scratch.name) for change in changes[:limit]]
    return "\n".join(rows) or "No changes are recorded."


def _show(ctx: Context, files: Iterable[FileDiff], budget: int) -> str:
    """Each file with its diff, then names alone, then a count."""
    parts, room, bare, unnamed = [], TEXT_BUDGET - 1000, 0, 0
    for name, kind, diff in files:
        heading = f"{kind} {name}\n"
        if len(heading) > room:
            unnamed += 1
            continue
        if len(diff) > min(budget, room - len(heading)):
            diff = diff[: diff.rfind("\n", 0, max(0, min(budget, room - len(heading)))) + 1]
            budget, bare = 0, bare + 1
        budget = max(0, budget - len(diff))
        room -= len(heading) + len(diff)
        parts += [heading, diff]
    if bare:
        ctx.note(f"the diff is cut or left out for {counted(bare, 'file')}")
    if unnamed:
        ctx.note(f"{counted(unnamed, 'more file')} not shown")
    return "".join(parts)
