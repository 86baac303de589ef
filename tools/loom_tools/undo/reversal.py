"""Carrying out an undo or a redo, as one changeset."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loom_tools import ToolError, Workspace, os_errors
from loom_tools.text.diff import difference
from loom_tools.undo.choice import UndoRequest, choose
from loom_tools.undo.net_effect import content_of, net_effect
from loom_tools.undo.timeline import SUBJECT, Standing, history_of, summaries
from loom_tools.workspace.changeset.record import Entry, Record, Summary, Version
from loom_tools.workspace.changeset.staging import Changeset, changeset

_ATTEMPTS = 20
_OTHERS = "To pass over this change, name another."


class Reversal(NamedTuple):
    chosen: list[Standing]
    entries: list[Entry]
    """The files that differ afterwards."""
    change: str | None
    """None for a dry run."""


def reverse(workspace: Workspace, request: UndoRequest, *, dry_run: bool) -> Reversal:
    timeline = summaries(workspace)
    for _ in range(_ATTEMPTS):
        chosen = choose(timeline, request)
        net = net_effect(workspace, chosen)
        paths = [_writable(workspace, entry.path) for entry in net]
        tool = "redo" if chosen[0].undone else "undo"
        with changeset(workspace, paths, tool=tool) as change:
            # The choice names the locks, so it came first. Another writer may have overtaken it.
            timeline = summaries(workspace, timeline)
            if choose(timeline, request) != chosen:
                continue
            staged = [_stage(workspace, change, entry) for entry in net]
            entries = [entry for entry in staged if entry.before != entry.after]
            if dry_run:
                return Reversal(chosen, entries, None)
            reverts = [each.id for each in chosen]
            step = change.commit(reverts=reverts) or _record_only(workspace, tool, reverts)
            _restore_folders(workspace, timeline, chosen)
            return Reversal(chosen, entries, step)
    raise ToolError("Other writes keep arriving. Name the change, or try again.", "busy")


def _writable(workspace: Workspace, path: str) -> Path:
    """A recorded path, under today's links and deny rules."""
    name = workspace.relative(path)
    if os.path.realpath(path) != path:
        raise ToolError(
            f"{name} now leads through a symbolic link, so nothing was written. {_OTHERS}", "stale"
        )
    if workspace.denies(name):
        raise ToolError(
            f"A file of this change now matches a deny rule, so nothing was written. {_OTHERS}",
            "denied",
        )
    return workspace.resolve(path, write=True)


def _stage(workspace: Workspace, change: Changeset, entry: Entry) -> Entry:
    """Stage one file, unless that would lose someone's work. Returns what happens to it."""
    path, name = Path(entry.path), workspace.relative(entry.path)
    expected, wanted = entry.before, entry.after
    try:
        found = Version(change.read(path), change.mode(path)) if change.exists(path) else None
    except ToolError as error:
        if error.kind != "invalid_input":
            raise
        raise ToolError(
            f"A folder or another kind of file is in the way of {name}, so nothing was written. "
            "Move it, or go one change at a time.",
            "stale",
        ) from error
    if content_of(found) not in (content_of(expected), content_of(wanted)):
        if found is None:
            raise _stale(name, "been deleted")
        detail = difference(name, content_of(expected) or b"", found.content)
        raise _stale(name, "changed" if expected else "been created", detail)
    if wanted is None:
        if found:
            change.delete(path)
        return Entry(entry.path, found, None)
    modes = (expected.mode if expected else wanted.mode, wanted.mode)
    if found and None not in modes and found.mode not in modes:
        raise _stale(name, "had its mode changed")
    change.write(path, wanted.content, mode=wanted.mode)
    return Entry(entry.path, found, Version(wanted.content, change.mode(path)))


def _stale(name: str, what: str, detail: str = "") -> ToolError:
    return ToolError(
        f"{name} has {what} since, so nothing was written. If Loom did that, undo the later "
        f"change first; otherwise edit the file. {_OTHERS}\n{detail}".rstrip("\n"),
        "stale",
    )


def _record_only(workspace: Workspace, tool: str, reverts: list[str]) -> str:
    """A step that changes no file still counts, or the next undo would choose the same again."""
    history, root, server = history_of(workspace), str(workspace.root), workspace.scratch.name
    with os_errors(SUBJECT):
        step = history.next_id()
        history.add(Record(step, time.time(), root, server, tool, reverts, [], []))
    return step


def _restore_folders(
    workspace: Workspace, timeline: Sequence[Summary], chosen: Sequence[Standing]
) -> None:
    """Folders come and go with the change that made them, but only an empty one goes."""
    ids = {each.id for each in chosen}
    of_changes = {folder for each in timeline if each.id in ids for folder in each.folders}
    of_steps = {folder for each in chosen for folder in each.step.folders}
    make, remove = (of_changes, of_steps) if chosen[0].undone else (set(), of_changes | of_steps)
    for folder in sorted(make):
        with suppress(OSError, ToolError):
            _writable(workspace, folder).mkdir()
    for folder in sorted(remove, reverse=True):
        with suppress(OSError, ToolError):
            _writable(workspace, folder).rmdir()
