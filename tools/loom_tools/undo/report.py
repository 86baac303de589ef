"""The history for people: rows and diffs. Files that a deny rule matches are left out."""

import stat
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from loom_tools import Workspace
from loom_tools.history.reading import reading
from loom_tools.text.diff import difference
from loom_tools.undo.net_effect import content_of
from loom_tools.undo.timeline import load, standings
from loom_tools.workspace.changeset.record import Entry

_NAMED = 3


class Change(NamedTuple):
    """One change. Every field is JSON data."""

    id: str
    time: float
    tool: str
    server: str
    files: list[str]
    """Project-relative."""
    hidden: int
    """How many more files it has, which are denied."""
    undone: bool
    kind: str = "write"
    """`write` for a file tool's, `command`, `outside` or `checkpoint`."""
    label: str = ""
    """A command's text, or a checkpoint's name."""


class FileDiff(NamedTuple):
    name: str
    kind: str
    """`created`, `deleted` or `changed`."""
    diff: str


def list_changes(workspace: Workspace) -> list[Change]:
    """The project's changes, newest first. Undos and redos show only in `undone`."""
    changes = []
    with reading(workspace) as history:
        timeline = history.events()
        undone = {each.id for each in standings(timeline) if each.undone}
        for id, moment, kind, tool, label, server, reverts, _ in reversed(timeline):
            if not reverts:
                everything = list(map(workspace.relative, history.paths(id)))
                names = list(filter(workspace.admits, everything))
                hidden = len(everything) - len(names)
                changes.append(
                    Change(id, moment, tool, server, names, hidden, id in undone, kind, label)
                )
    return changes


def diff_change(workspace: Workspace, change: str) -> Iterator[FileDiff]:
    """What a change, an undo or a redo did to each file. An unknown ID is `not_found`."""
    return diffs(workspace, load(workspace, change).entries)


def diffs(workspace: Workspace, entries: Sequence[Entry]) -> Iterator[FileDiff]:
    for entry in entries:
        path, before, after, _ = entry
        name = workspace.relative(path)
        if not workspace.admits(name):
            continue
        text = difference(name, content_of(before) or b"", content_of(after) or b"")
        if before and after and before.mode and after.mode and before.mode != after.mode:
            old, new = stat.S_IMODE(before.mode), stat.S_IMODE(after.mode)
            text = f"mode {old:o} becomes {new:o}\n{text}"
        yield FileDiff(name, "deleted" if not after else "changed" if before else "created", text)


def row(change: Change, server: str) -> str:
    """One line of a listing, as the server named `server` sees it."""
    names = [name if name.isprintable() else repr(name) for name in change.files[:_NAMED]]
    if len(change.files) > _NAMED:
        names.append(f"{len(change.files) - _NAMED:,} more")
    if change.hidden:
        names.append(f"{change.hidden:,} denied")
    tags = ["undone"] if change.undone else []
    if change.server == server:
        tags.append("this server")
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(change.time))
    who = f"{change.tool} `{change.label[:80]}`" if change.label else change.tool
    line = f"{change.id} {when} {who} {', '.join(names)}".rstrip()
    return f"{line} ({', '.join(tags)})" if tags else line
