"""Putting the files back as they were at one moment, as one changeset.

Its own record holds all that it replaces, so it needs no check for later edits, and can be undone.

If two checkpoints have one name, the later counts.
"""

import os
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from loom_tools.errors import ToolError
from loom_tools.history.baseline import NO_ROOM
from loom_tools.history.coverage import GIT_DATA, IGNORED, NOT_LISTED
from loom_tools.history.database import ABSENT, UNKNOWN, State
from loom_tools.history.reading import Event, Reader, reading
from loom_tools.system.git_layout import find_layout
from loom_tools.undo.permission import Permission, writable
from loom_tools.undo.restoring import restore
from loom_tools.workspace.changeset.record import Entry, Version
from loom_tools.workspace.changeset.staging import changeset
from loom_tools.workspace.paths import PathRules

SIZE_LIMIT = 2 << 30
_ATTEMPTS = 5
_AGO = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?([smhd])")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 24 * 3600}


class Rewind(NamedTuple):
    anchor: Event | None
    """The checkpoint, or the first change that it takes back. None if nothing has changed since."""
    entries: list[Entry]
    left: dict[str, list[str]]
    """The real paths that it cannot restore, by reason."""
    change: str | None
    complete_since: float | None
    """When the history begins, if that is after the moment asked for."""


def rewind(
    workspace: PathRules,
    to: str | None,
    paths: Sequence[str],
    permission: Permission,
    *,
    dry_run: bool,
) -> Rewind:
    within = [_as_named(workspace, path) for path in paths]
    left: dict[str, list[str]] = {}
    with reading(workspace) as history:
        timeline = history.events()
        anchor, moment = _find(timeline, to)
        began = history.fact("complete since") or time.time()
        states = _narrowed(history.states_before(anchor.id), within) if anchor else {}
        unsaved = history.unsaved()
        spared = _other_worktrees(workspace, states, within)
        left["it is another worktree; name it in paths to rewind it too"] = spared
        wanted = _versions(workspace, history, _without(states, spared), permission, left)
        waiting = history.waiting(timeline[timeline.index(anchor) :] if anchor else [])
        left["the history has yet to take in a write to it; try again"] = list(
            _narrowed(dict.fromkeys(sorted(waiting - states.keys()), UNKNOWN), within)
        )
        for path in within:
            if reason := _why_unmatched(path, [*states, *waiting], unsaved):
                left.setdefault(reason, []).append(path)
        partial = [path for path, why in unsaved.items() if why in (NO_ROOM, NOT_LISTED)]
        unseen = history.left_view_since(anchor.id) if anchor else []
        left["the history holds only part of it"] = _overlapping(partial, within)
        left["it became ignored, so any later change went unseen"] = _overlapping(unseen, within)
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            entries, change = _apply(workspace, wanted, left, permission, dry_run)
            break
        except ToolError as error:  # Something wrote one of the files during this very call.
            if error.kind != "stale" or not attempts_left:
                raise
    return Rewind(anchor, entries, left, change, began if moment < began - 1 else None)


def _find(timeline: Sequence[Event], to: str | None) -> tuple[Event | None, float]:
    """The event to go back to, and the moment that is meant."""
    if to is None:
        event = next((each for each in reversed(timeline) if each.kind != "checkpoint"), None)
        if event is None:
            raise ToolError("No change is recorded, so there is nothing to rewind.", "not_found")
        return event, event.time
    for event in reversed(timeline):
        if event.id == to or (event.kind == "checkpoint" and event.label == to):
            return event, event.time
    if not (ago := _AGO.fullmatch(to)):
        raise ToolError(
            f"{to[:80]!r} is no change or checkpoint in this project's history, and no time such "
            'as 10m. It may have expired. The action "list" shows what there is.',
            "not_found",
        )
    moment = time.time() - float(ago[1]) * _SECONDS[ago[2]]
    later = (each for each in timeline if each.time > moment and each.kind != "checkpoint")
    return next(later, None), moment


def _as_named(workspace: PathRules, path: str) -> str:
    """A path to narrow by. It need not exist now, and a link in it may once have been a folder."""
    named = os.path.normpath(os.path.join(workspace.root, path))
    return named if Path(named).is_relative_to(workspace.root) else str(workspace.resolve(path))


def _narrowed(states: dict[str, State], within: Sequence[str]) -> dict[str, State]:
    """Those at or under one of these paths, and the folders that were on the way to them."""
    if not within:
        return states
    prefixes = tuple(os.path.join(path, "") for path in within)
    above = {str(folder) for path in within for folder in Path(path).parents}
    return {
        path: state
        for path, state in states.items()
        if f"{path}/".startswith(prefixes)
        or (path in above and state.is_folder and not os.path.isdir(path))
    }


def _other_worktrees(
    workspace: PathRules, states: Mapping[str, State], within: Sequence[str]
) -> list[str]:
    """The changed ones inside the project that no path names. Someone else may be at work there."""
    layout = find_layout(workspace.root)
    return [
        top
        for top in (layout.linked_worktrees() if layout else [])
        if workspace.root in Path(top).parents
        and any(f"{path}/".startswith(f"{top}/") for path in states)
        and not any(Path(path).is_relative_to(top) for path in within)
    ]


def _without(states: dict[str, State], folders: Sequence[str]) -> dict[str, State]:
    """Less all that is in these folders, and the removal of the folders on the way to them."""
    prefixes = tuple(f"{folder}/" for folder in folders)
    above = {str(each) for folder in folders for each in Path(folder).parents}
    return {
        path: state
        for path, state in states.items()
        if not (f"{path}/".startswith(prefixes) or (path in above and state == ABSENT))
    }


def _why_unmatched(path: str, changed: Sequence[str], unsaved: Mapping[str, str]) -> str | None:
    """Why a path to narrow by gives nothing, unless that is because it has not changed."""
    if any(f"{each}/".startswith(os.path.join(path, "")) for each in changed):
        return None
    if any(unsaved.get(str(each)) in (IGNORED, GIT_DATA) for each in (path, *Path(path).parents)):
        return "the history does not cover it"
    return None if os.path.lexists(path) else "the history knows no such path, then or now"


def _overlapping(paths: Sequence[str], within: Sequence[str]) -> list[str]:
    """Those that are folders around or under the paths to narrow by."""
    return [
        path
        for path in filter(os.path.isdir, paths)
        if not within or any(os.path.commonpath([path, each]) in (path, each) for each in within)
    ]


def _versions(
    workspace: PathRules,
    history: Reader,
    states: dict[str, State],
    permission: Permission,
    left: dict[str, list[str]],
) -> dict[str, Version | None]:
    """What to put at each path. Those that cannot be restored go into `left`."""
    unsaved, wanted, size = history.unsaved(), {}, 0
    for path, state in states.items():
        reason = None
        try:
            version = history.version(state)
            writable(workspace, path, permission)
        except ToolError:
            reason = _why_unwritable(workspace, workspace.relative(path))
        except LookupError:
            reason = "its earlier content is not in the history"
        if not reason and path in unsaved and not os.path.isdir(path):
            reason = f"its present content is not in the history: {unsaved[path]}"
        if reason:
            left.setdefault(reason, []).append(path)
            continue
        wanted[path] = version
        if (size := size + len(version.content if version else b"")) > SIZE_LIMIT:
            said = f"One rewind may restore {SIZE_LIMIT >> 30} GiB. Do it in parts, with paths."
            raise ToolError(said, "too_large")
    return wanted


def _why_unwritable(workspace: PathRules, name: str) -> str:
    if workspace.denies(name):
        return "denied"
    if ".git" in name.lower().split("/"):
        return f"it is {GIT_DATA}"
    return "only the user's own `loom rewind` may write it"


def _apply(
    workspace: PathRules,
    wanted: dict[str, Version | None],
    left: dict[str, list[str]],
    permission: Permission,
    dry_run: bool,
) -> tuple[list[Entry], str | None]:
    with changeset(workspace, map(Path, wanted), tool="rewind") as change:
        for path in list(wanted):
            try:
                change.version(Path(path))
            except ToolError:
                left.setdefault("what is there now cannot be saved", []).append(path)
                del wanted[path]
        entries, blocked = restore(workspace.root, change, wanted, force=True)
        if permission.review:
            permission.review(entries)
        result = None if dry_run else change.commit()
    gone = {entry.path for entry in entries if entry.after is None}
    kept = [p for p in wanted if wanted[p] is None and p not in gone and change.version(Path(p))]
    left["something else is in the way"] = blocked
    left["it holds files that the history does not cover"] = kept
    return entries, result
