"""The `undo` tool."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from loom_tools import AtLeast, Context, ToolError, ToolSettings, tool
from loom_tools.api.requests import CATCH_UP
from loom_tools.finding.page import Page
from loom_tools.history.reading import reading
from loom_tools.text.wording import abridged
from loom_tools.undo.choice import NothingToDo, Request
from loom_tools.undo.conflict import Conflict
from loom_tools.undo.lost_writes import require_in_effect
from loom_tools.undo.permission import Permission, Review
from loom_tools.undo.report import latest_changes
from loom_tools.undo.reversal import reverse
from loom_tools.undo.rewinding import rewind
from loom_tools.undo.timeline import events, missing
from loom_tools.undo.wording import Wording, moment, origin

_NAMED = 10
_FILES_LOOKED_AT = 200
"""For one row of a listing, which so costs the same however large its change is."""
_NAME_LIMIT = 200
_CATCH_UP_SECONDS, _SAVE_SECONDS = 15, 45
_TAKES = {
    "undo": ("change", "since"),
    "redo": ("change", "since"),
    "list": ("change", "since", "offset"),
    "checkpoint": ("name",),
    "rewind": ("to", "paths"),
}


def _timeout(arguments: Mapping[str, Any], settings: ToolSettings) -> float:
    """Taking back a command may mean writing a whole project."""
    return 55 if arguments.get("action") in ("list", "checkpoint") else 600


@tool(name="undo", always_load=True, takes_claim=True, timeout=_timeout, paths=["paths"])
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
    offset: int | None = None,
    cwd: str = "",
) -> str:
    """Take back file changes, commands' too. undo, redo: the file tools' last write, or any ID;
    never overwrites later edits. rewind: put files back as they were.

    Args:
        change: An ID. list shows its diff.
        since: An ID and all later writes.
        name: For checkpoint.
        to: For rewind: an ID, checkpoint or age (10m). Default: last change.
    """
    ctx.workspace.require_root(cwd)
    if change is not None and since is not None:
        raise ToolError("Both change and since were given. Pass change for one, since for several.")
    given = {
        "change": change,
        "since": since,
        "name": name,
        "to": to,
        "paths": paths,
        "offset": offset,
    }
    if unused := [key for key, value in given.items() if value and key not in _TAKES[action]]:
        raise ToolError(
            f"{action} does not take {unused[0]}. It takes {', '.join(_TAKES[action])}."
        )
    if offset and (offset < 0 or change is None):
        raise ToolError("offset is a line of one change's diff, from 1. Pass change with it.")
    if action == "checkpoint":
        return _checkpoint(ctx, name or "", dry_run)
    if action == "rewind":
        return go_back(ctx, to or None, paths or [], dry_run)
    if action == "list":
        say = Wording(ctx, _caught_up(ctx, save=False)["by_user"])
        if change is not None:
            return _show(ctx, say, change, offset or 1)
        return _list(ctx, say, since, limit)
    request = Request(action == "redo", change, since, ctx.workspace.scratch.name)
    return take_back(ctx, request, dry_run)


def go_back(
    ctx: Context, to: str | None, paths: Sequence[str], dry_run: bool, review: Review | None = None
) -> str:
    """Rewind, and say what was done."""
    answer = _caught_up(ctx, save=True)
    _require_history(answer)
    permission = Permission(answer["by_user"], answer["secrets"], review)
    return _rewind(ctx, Wording(ctx, answer["by_user"]), to, paths, permission, dry_run)


def take_back(ctx: Context, request: Request, dry_run: bool, review: Review | None = None) -> str:
    """Undo or redo, and say what was done."""
    answer = _caught_up(ctx, save=False)
    permission = Permission(answer["by_user"], answer["secrets"], review)
    say = Wording(ctx, answer["by_user"])
    try:
        return _reverse(ctx, say, request, permission, dry_run)
    except Conflict as conflict:
        raise ToolError(_way_past(ctx, say, conflict, answer["enabled"]), "stale") from conflict
    except NothingToDo:
        if request.redo:
            require_in_effect(ctx.workspace, request, say, answer["enabled"])
        elif not request.change:
            say.note_commands(events(ctx.workspace), [])
        raise


def _caught_up(ctx: Context, *, save: bool) -> Mapping[str, Any]:
    answer = _catch_up(ctx, None, save, _CATCH_UP_SECONDS)
    if trouble := answer.get("trouble"):
        ctx.note(f"the latest changes by commands and other programs may be missing: {trouble}")
    return answer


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


def _reverse(
    ctx: Context, say: Wording, request: Request, permission: Permission, dry_run: bool
) -> str:
    done = reverse(ctx.workspace, request, permission, dry_run=dry_run)
    chosen = done.chosen
    verbs = ("Would redo", "Redid") if chosen[0].undone else ("Would undo", "Undid")
    lead = f"{verbs[bool(done.change)]} {abridged([each.id for each in chosen], _NAMED)}"
    text = f"{lead}.\nNo file needs to change."
    if done.entries:
        text = say.written(lead, done.entries, done.change)
    say.note_left({"the history does not cover it": done.uncovered})
    if request.change is None:
        say.note_commands(done.timeline, chosen)
        if any(each.step.tool == "rewind" for each in chosen):
            ctx.note(f"this takes back a rewind; {say.call('redo')} would repeat it")
        if not say.by_user and any(each.step.server != request.server for each in chosen):
            ctx.note("this reaches work from another server or an earlier session")
    elif (event := chosen[0].step).kind != "write":
        say.note_head(event)
    ctx.report_change(done.change)
    return text


def _way_past(ctx: Context, say: Wording, conflict: Conflict, can_rewind: bool) -> str:
    with reading(ctx.workspace) as history:
        other = history.latest_at(conflict.name, conflict.first)
    advice = "Undo the other change first"
    if other and other.kind != "write":  # A write may be one of those that were to be reversed.
        advice = f"Its latest change is {other.id} ({origin(other)}). Undo that first"
    if can_rewind:
        call = say.call("rewind", to=conflict.first, paths=[conflict.name])
        advice += f", or take both back in that file alone with {call}"
    said = f"{conflict.problem} {advice}. To pass over this change, name another."
    return "\n".join([said, *conflict.lines])


def _rewind(
    ctx: Context,
    say: Wording,
    to: str | None,
    paths: Sequence[str],
    permission: Permission,
    dry_run: bool,
) -> str:
    anchor, entries, left, step, began = rewind(
        ctx.workspace, to, paths, permission, dry_run=dry_run
    )
    say.note_left(left)
    if began:
        ctx.note(f"the history is whole only from {moment(began)}, so earlier changes may remain")
    if not anchor:
        return "Nothing has changed in that time."
    say.note_head(anchor)
    where = f"before {anchor.id} ({origin(anchor)})"
    if anchor.kind == "checkpoint":
        where = f"checkpoint {anchor.label or anchor.id}"
    if not entries:
        can = "can be restored" if any(left.values()) else "needs to change"
        return f"No file {can}, to go back to {where}."
    lead = f"{'Rewound' if step else 'Would rewind'} to {where}"
    text = say.written(lead, entries, step, diffs=not say.by_user)
    ctx.facts["to"] = anchor.id
    ctx.report_change(step)
    return text


def _list(ctx: Context, say: Wording, since: str | None, limit: int) -> str:
    changes, total = latest_changes(
        ctx.workspace, since=since, limit=limit, most_files=_FILES_LOOKED_AT
    )
    page = Page(ctx.budget, map(say.row, changes))
    if len(page.entries) < len(changes):
        ctx.note(f"only the newest {len(page.entries):,} of {total:,} changes fit in one answer")
    elif total > limit:
        ctx.note(f"the newest {limit:,} of {total:,} changes; raise limit for more")
    return page.text() or "No changes are recorded."


def _show(ctx: Context, say: Wording, change: str, offset: int) -> str:
    for _ in range(2):  # Its record may move into the database while it is being looked for.
        with reading(ctx.workspace) as history:
            event = next((each for each in history.events() if each.id == change), None)
            if event and (files := history.files(change, lazily=True)):
                return say.page(event, files, offset)
    raise missing(change)
