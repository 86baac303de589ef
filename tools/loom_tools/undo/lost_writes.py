"""What to say to a redo of a change that was never undone, but whose files have moved on."""

import os
import stat
from collections.abc import Sequence

from loom_tools.errors import ToolError
from loom_tools.history.effects import listed
from loom_tools.history.reading import Event, reading
from loom_tools.undo.choice import Request, is_edit
from loom_tools.undo.net_effect import agree, kind_of
from loom_tools.undo.timeline import events, load, standings
from loom_tools.undo.wording import Wording
from loom_tools.workspace.changeset.disk import holds
from loom_tools.workspace.changeset.record import Entry
from loom_tools.workspace.paths import PathRules

_MOST_PATHS = 20


def require_in_effect(
    workspace: PathRules, request: Request, say: Wording, can_rewind: bool
) -> None:
    """Raise `stale`, with the way back, if a file is no longer as the change meant left it."""
    timeline = events(workspace)
    if not (change := _meant(timeline, request)):
        return
    lost = [
        entry
        for entry in load(workspace, change).entries
        if kind_of(entry.after) == stat.S_IFREG
        and workspace.admits(workspace.relative(entry.path))
        and not holds(entry.path, entry.after)
    ]
    if not lost:
        return
    names = [workspace.relative(entry.path) for entry in lost]
    fates = sorted({"changed" if os.path.lexists(entry.path) else "deleted" for entry in lost})
    narrowed = {"paths": names[:_MOST_PATHS]}
    again = f"{say.call('undo', change=change)}, then {say.call('redo', change=change)}"
    if can_rewind and (anchor := _moment_after(workspace, timeline, change, lost)):
        how = say.call("rewind", to=anchor, **narrowed)
    elif fates == ["deleted"] and not any(entry.before for entry in lost):
        how, narrowed = again, {"paths": names}
    elif can_rewind:
        how = f"{say.call('rewind', to=change, **narrowed)}, then {again}"
    else:
        how, narrowed = f"the diff in {say.call('list', change=change)}", {"paths": names}
    has, it = ("has", "it") if len(lost) == 1 else ("have", "them")
    if len(narrowed["paths"]) < len(lost):
        it = f"the first {_MOST_PATHS}"
    raise ToolError(
        f"Change {change} is not undone, so there is nothing to redo, but {listed(names)} {has} "
        f"been {' or '.join(fates)} since. To get {it} back as that change left things, use {how}",
        "stale",
    )


def _meant(timeline: Sequence[Event], request: Request) -> str | None:
    """The change that was named, or else the file tools' latest, and this server's first."""
    in_effect = [each for each in reversed(standings(timeline)) if not each.undone]
    if request.change or request.since:
        return next((each.id for each in in_effect if each.id == request.change), None)
    edits = [each for each in in_effect if is_edit(each.step)]
    own = [each for each in edits if each.step.server == request.server]
    return next((each.id for each in own or edits), None)


def _moment_after(
    workspace: PathRules, timeline: Sequence[Event], change: str, lost: Sequence[Entry]
) -> str | None:
    """The event after the change, if a rewind to it gives back all of these files."""
    ids = [event.id for event in timeline]
    if change not in ids[:-1]:
        return None
    anchor = ids[ids.index(change) + 1]
    with reading(workspace) as history:
        states = history.states_before(anchor)
        try:
            is_whole = all(agree(history.version(states[e.path]), e.after) for e in lost)
        except LookupError:
            return None
    return anchor if is_whole else None
