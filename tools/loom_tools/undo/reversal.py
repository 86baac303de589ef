"""Carrying out an undo or a redo, as one changeset.

It is `stale` if a file has been edited, created or deleted since, or if a link or a folder stands
in its place. A file that was only touched, or that already holds what would be restored, is no
obstacle. A later change of mode stays, and is `stale` only if the change set the mode too.
"""

import os
import stat
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from loom_tools.errors import ToolError, os_errors
from loom_tools.history.effects import listed
from loom_tools.history.reading import SUBJECT, Event
from loom_tools.undo.choice import Request, choose
from loom_tools.undo.conflict import Conflict, first_differences
from loom_tools.undo.net_effect import agree, content_of, kind_of, net_effect
from loom_tools.undo.permission import Permission, writable
from loom_tools.undo.restoring import restore
from loom_tools.undo.timeline import Standing, events
from loom_tools.workspace.changeset.record import Entry, Record, Version
from loom_tools.workspace.changeset.staging import Changeset, changeset
from loom_tools.workspace.changeset.store import Store
from loom_tools.workspace.paths import PathRules

_ATTEMPTS = 20


class Reversal(NamedTuple):
    timeline: Sequence[Event]
    chosen: list[Standing]
    entries: list[Entry]
    """The paths that differ afterwards."""
    uncovered: list[str]
    change: str | None
    """None for a dry run."""


def reverse(
    workspace: PathRules, request: Request, permission: Permission, *, dry_run: bool
) -> Reversal:
    timeline = events(workspace)
    for _ in range(_ATTEMPTS):
        chosen = choose(timeline, request)
        net, uncovered, _ = net_effect(workspace, chosen)
        if uncovered and not net:
            raise ToolError(
                f"The history does not cover {_shown(workspace, uncovered)}, so that change "
                "cannot be taken back.",
                "not_found",
            )
        paths = [_writable(workspace, entry.path, permission) for entry in net]
        tool = "redo" if chosen[0].undone else "undo"
        with changeset(workspace, paths, tool=tool) as change:
            # The choice names the locks, so it came first. Another writer may have overtaken it.
            timeline = events(workspace)
            if _ids(choose(timeline, request)) != _ids(chosen):
                continue
            first = chosen[-1].step.id
            wanted = {entry.path: _wanted(workspace, change, entry, first) for entry in net}
            observed = {event.id for event in timeline if event.kind != "write"}
            force = any(each.id in observed or each.step.tool == "rewind" for each in chosen)
            entries, blocked = restore(workspace.root, change, wanted, force=force)
            if blocked:
                raise ToolError(
                    f"A folder, a link or another kind of file is in the way of "
                    f"{_shown(workspace, blocked)}, so nothing was written. Move it first.",
                    "stale",
                )
            if permission.review:
                permission.review(entries)
            step, reverts = None, [each.id for each in chosen]
            if not dry_run:
                step = change.commit(reverts=reverts) or _record_only(workspace, tool, reverts)
            return Reversal(timeline, chosen, entries, uncovered, step)
    raise ToolError("Other writes keep arriving. Name the change, or try again.", "busy")


def _ids(chosen: Sequence[Standing]) -> list[tuple[str, str]]:
    return [(each.id, each.step.id) for each in chosen]


def _shown(workspace: PathRules, paths: Sequence[str]) -> str:
    names = map(workspace.relative, paths)
    return listed([name if workspace.admits(name) else "a denied file" for name in names])


def _writable(workspace: PathRules, path: str, permission: Permission) -> Path:
    if workspace.denies(workspace.relative(path)) and not permission.secrets:
        said = "A file of this change now matches a deny rule, so nothing was written."
        raise ToolError(f"{said} To pass over this change, name another.", "denied")
    return writable(workspace, path, permission)


def _wanted(workspace: PathRules, change: Changeset, entry: Entry, first: str) -> Version | None:
    """What to put at one path, unless that would lose someone's work."""
    name, expected, wanted = workspace.relative(entry.path), entry.before, entry.after
    try:
        found = change.version(Path(entry.path))
    except ToolError as error:
        if error.kind != "invalid_input":
            raise
        raise Conflict(name, "become a special file since", first) from error
    if kind_of(found) == stat.S_IFDIR and stat.S_IFDIR not in map(kind_of, (expected, wanted)):
        raise Conflict(name, "become a folder since", first)
    if not (agree(found, expected) or agree(found, wanted)):
        if found is None and os.path.realpath(entry.path) != entry.path:
            raise Conflict(name, "come to lead through a symbolic link since", first)
        if found is None:
            raise Conflict(name, "been deleted since", first)
        if kind_of(found) == stat.S_IFLNK != kind_of(expected):
            raise Conflict(name, "become a symbolic link since", first)
        what = "changed since" if expected else "been created since"
        if workspace.denies(name):
            raise Conflict(name, what, first)
        lines = first_differences(name, content_of(expected) or b"", found.content)
        raise Conflict(name, what, first, lines)
    if not (found and wanted and kind_of(found) == kind_of(wanted)):
        return wanted
    if kind_of(found) == stat.S_IFDIR and kind_of(expected) != stat.S_IFDIR:
        return found
    modes = (expected.mode if expected else wanted.mode, wanted.mode)
    if None not in modes and found.mode not in modes:
        raise Conflict(name, "had its mode changed since", first)
    return wanted


def _record_only(workspace: PathRules, tool: str, reverts: list[str]) -> str:
    """A step that changes no file still counts, or the next undo would choose the same again."""
    root, server = str(workspace.root), workspace.scratch.name
    recent = Store(workspace.state).history(root)
    with os_errors(SUBJECT):
        step = recent.next_id()
        recent.add(Record(step, time.time(), root, server, tool, reverts, [], []))
    return step
