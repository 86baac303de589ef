"""The `undo` tool."""

import os
import stat
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal

from loom_tools import TEXT_BUDGET, AtLeast, Context, ToolError, ToolSettings, tool
from loom_tools.api.requests import CATCH_UP
from loom_tools.history.effects import head_note, listed
from loom_tools.history.reading import Event
from loom_tools.system.git_layout import head_of
from loom_tools.text.wording import counted
from loom_tools.undo.choice import NothingToDo, Request, passed_over
from loom_tools.undo.net_effect import kind_of
from loom_tools.undo.permission import Permission
from loom_tools.undo.report import FileDiff, diff_change, diffs, list_changes, row
from loom_tools.undo.reversal import reverse
from loom_tools.undo.rewinding import rewind
from loom_tools.undo.timeline import Standing, events, load, missing
from loom_tools.workspace.changeset.disk import holds

_NAMED = 10
_DIFF_BUDGET = 12_000
_NAME_LIMIT = 200
_CATCH_UP_SECONDS, _SAVE_SECONDS = 15, 45
_TAKES = {
    "undo": ("change", "since"),
    "redo": ("change", "since"),
    "list": ("change", "since"),
    "checkpoint": ("name",),
    "rewind": ("to", "paths"),
}


def _timeout(arguments: Mapping[str, Any], settings: ToolSettings) -> float:
    """Taking back a command may mean writing a whole project."""
    return 55 if arguments.get("action") in ("list", "checkpoint") else 600


@tool(name="undo", takes_claim=True, timeout=_timeout)
def Undo(
    ctx: Context,
    action: Literal["undo", "redo", "list", "checkpoint", "rewind"] = "undo",
    change: str | None = None,
    since: str | None = None,
    limit: Annotated[int, AtLeast(1)] = 20,
    dry_run: bool = False,
    name: str | None = None,
    to: str | None = None,
    paths: list[str] | None = None,
) -> str:
    """Take back changes to files, whoever made them. undo, redo: the file tools' latest write, or
    any change by ID; never overwrites a later edit. rewind: put all files back as they were.

    Args:
        change: An ID. With list, shows its diff.
        since: An ID: that write and all later ones, as one.
        limit: Most rows to list.
        name: For checkpoint.
        to: For rewind: an ID, a checkpoint, or how long ago (10m). Default: the latest change.
        paths: For rewind: only these.
    """
    if change is not None and since is not None:
        raise ToolError("Both change and since were given. Pass change for one, since for several.")
    given = {"change": change, "since": since, "name": name, "to": to, "paths": paths}
    if unused := [key for key, value in given.items() if value and key not in _TAKES[action]]:
        raise ToolError(
            f"{action} does not take {unused[0]}. It takes {', '.join(_TAKES[action])}."
        )
    if action == "checkpoint":
        return _checkpoint(ctx, name or "", dry_run)
    answer = _catch_up(ctx, None, action == "rewind", _CATCH_UP_SECONDS)
    permission = Permission(answer["by_user"], answer["secrets"])
    if trouble := answer.get("trouble"):
        ctx.note(f"the latest changes by commands and other programs may be missing: {trouble}")
    if action == "rewind":
        _require_history(answer)
        return _rewind(ctx, to or None, paths or [], permission, dry_run)
    if action != "list":
        request = Request(action == "redo", change, since, ctx.workspace.scratch.name)
        return _reverse(ctx, request, permission, dry_run)
    if change is not None:
        return _show(ctx, diff_change(ctx.workspace, change), TEXT_BUDGET // 2)
    return _list(ctx, since, limit)


def _catch_up(
    ctx: Context, checkpoint: str | None, save: bool, seconds: float
) -> Mapping[str, Any]:
    if not hasattr(ctx.host, "request"):  # It is being called as a plain function, with no server.
        return {"enabled": False, "by_user": False, "secrets": False}
    return CATCH_UP.ask(ctx.host, checkpoint, save, seconds)


def _checkpoint(ctx: Context, name: str, dry_run: bool) -> str:
    if len(name) > _NAME_LIMIT or not name.isprintable():
        raise ToolError(f"A checkpoint's name is one line of at most {_NAME_LIMIT} characters.")
    if dry_run:
        raise ToolError("A checkpoint changes no file, so it has no dry run. Leave dry_run out.")
    answer = _catch_up(ctx, name, True, _SAVE_SECONDS)
    _require_history(answer)
    if trouble := answer["trouble"]:
        raise ToolError(f"The checkpoint may not be whole: {trouble}. Try again.", "unavailable")
    if answer["unsaved"]:
        ctx.note("some files are still being saved; one that changes before that is not covered")
    ctx.facts["checkpoint"] = answer["checkpoint"]
    return f"Checkpoint {answer['checkpoint']}{f': {name}' if name else ''}"


def _require_history(answer: Mapping[str, Any]) -> None:
    if not answer["enabled"]:
        said = (
            "[history] enabled is false, so only the file tools' writes are recorded. Undo those."
        )
        raise ToolError(said, "not_configured")


def _reverse(ctx: Context, request: Request, permission: Permission, dry_run: bool) -> str:
    workspace = ctx.workspace
    try:
        timeline, chosen, entries, uncovered, step = reverse(
            workspace, request, permission, dry_run=dry_run
        )
    except NothingToDo:
        if request.redo and request.change:
            _require_in_effect(ctx, request.change)
        if not (request.change or request.redo):
            _note_commands(ctx, events(workspace), [])
        raise
    verbs = ("Would redo", "Redid") if chosen[0].undone else ("Would undo", "Undid")
    ids = ", ".join(each.id for each in chosen[:_NAMED])
    if len(chosen) > _NAMED:
        ids += f" and {len(chosen) - _NAMED:,} more"
    shown = _show(ctx, diffs(workspace, entries), _DIFF_BUDGET) or "No file needs to change."
    _note_left(ctx, {"the history does not cover it": uncovered})
    if request.change is None:
        _note_commands(ctx, timeline, chosen)
        if any(each.step.server != request.server for each in chosen):
            ctx.note("this reaches work from another server or an earlier session")
    elif (event := chosen[0].step).kind != "write":
        _note_head(ctx, event)
    ctx.report_change(step)
    return f"{verbs[bool(step)]} {ids}.\n{shown}"


def _require_in_effect(ctx: Context, change: str) -> None:
    """A change that was never undone may still have been lost to a later one."""
    workspace = ctx.workspace
    lost = [
        workspace.relative(entry.path)
        for entry in load(workspace, change).entries
        if kind_of(entry.after) == stat.S_IFREG and not holds(entry.path, entry.after)
    ]
    if not (lost := list(filter(workspace.admits, lost))):
        return
    timeline = events(workspace)
    later = timeline[[event.id for event in timeline].index(change) + 1 :]
    what = "changed" if any(os.path.lexists(workspace.root / n) for n in lost) else "deleted"
    how = (
        f'action="rewind", to={later[0].id} and paths' if later else f"the diff in list of {change}"
    )
    raise ToolError(
        f"Change {change} was never undone, but {listed(lost)} has been {what} since. "
        f"Get it back as that change left it with {how}.",
        "stale",
    )


def _rewind(
    ctx: Context, to: str | None, paths: Sequence[str], permission: Permission, dry_run: bool
) -> str:
    anchor, entries, left, step, began = rewind(
        ctx.workspace, to, paths, permission, dry_run=dry_run
    )
    shown = _show(ctx, diffs(ctx.workspace, entries), _DIFF_BUDGET)
    _note_left(ctx, left)
    if began:
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(began))
        ctx.note(f"the history is whole only from {when}, so earlier changes may remain")
    if not anchor:
        return "Nothing has changed in that time."
    _note_head(ctx, anchor)
    where = f"before {anchor.id}"
    if anchor.kind == "checkpoint":
        where = f"checkpoint {anchor.label or anchor.id}"
    if not entries:
        return f"No file needs to change, to go back to {where}."
    ctx.facts["to"] = anchor.id
    ctx.report_change(step)
    return f"{'Rewound' if step else 'Would rewind'} to {where}.\n{shown}"


def _note_left(ctx: Context, left: Mapping[str, Sequence[str]]) -> None:
    for reason, paths in left.items():
        names = [ctx.workspace.relative(path) for path in paths]
        if shown := [name for name in names if ctx.workspace.admits(name)]:
            ctx.note(f"not restored, because {reason}: {listed(shown)}")
        if hidden := len(names) - len(shown):
            ctx.note(f"not restored: {hidden:,} denied file{'s' * (hidden != 1)}")


def _note_head(ctx: Context, event: Event) -> None:
    if moved := head_note(event.head, head_of(ctx.workspace.root)):
        ctx.note(moved)


def _note_commands(ctx: Context, timeline: Sequence[Event], chosen: Sequence[Standing]) -> None:
    if passed := passed_over(timeline, chosen):
        more = f" and {len(passed) - 1:,} more" if len(passed) > 1 else ""
        ctx.note(
            f"this passes over change {passed[0].id} by `{passed[0].label[:80]}`{more}; "
            'take that back with change, or with action="rewind"'
        )


def _list(ctx: Context, since: str | None, limit: int) -> str:
    changes = list_changes(ctx.workspace)
    if since is not None:
        ids = [event.id for event in events(ctx.workspace)]
        if since not in ids:
            raise missing(since)
        later = set(ids[ids.index(since) :])
        changes = [change for change in changes if change.id in later]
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
