"""The history as data: its changes and their diffs. Files that a deny rule matches are left out.

Programs may call `list_changes`, `latest_changes` and `diff_change`. A file's diff is cut at 120
lines.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from loom_tools import Workspace
from loom_tools.history.reading import Event, reading
from loom_tools.text.diff import difference
from loom_tools.undo.file_changes import mode_change, without_implied_folders
from loom_tools.undo.net_effect import content_of
from loom_tools.undo.timeline import load, missing, standings
from loom_tools.workspace.changeset.record import Entry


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
    more: int = 0
    """How many files it has beyond those that were looked at."""


class FileDiff(NamedTuple):
    name: str
    kind: str
    """`created`, `deleted` or `changed`."""
    diff: str


def list_changes(workspace: Workspace) -> list[Change]:
    """The project's changes, newest first. Undos and redos show only in `undone`."""
    return latest_changes(workspace)[0]


def latest_changes(
    workspace: Workspace,
    *,
    since: str | None = None,
    limit: int | None = None,
    most_files: int | None = None,
    only: Callable[[Event], bool] | None = None,
) -> tuple[list[Change], int]:
    """The newest `limit` changes, each with its first files, and how many changes there are."""
    changes = []
    with reading(workspace) as history:
        timeline = history.events()
        undone = {each.id for each in standings(timeline) if each.undone}
        if since is not None:
            ids = [event.id for event in timeline]
            if since not in ids:
                raise missing(since)
            timeline = timeline[ids.index(since) :]
        listed = [event for event in filter(only, reversed(timeline)) if not event.reverts]
        for id, moment, kind, tool, label, server, *_ in listed[:limit]:
            paths, more = history.paths(id, most_files)
            names = list(filter(workspace.admits, map(workspace.relative, paths)))
            hidden = len(paths) - len(names)
            changes.append(
                Change(id, moment, tool, server, names, hidden, id in undone, kind, label, more)
            )
    return changes, len(listed)


def diff_change(workspace: Workspace, change: str) -> Iterator[FileDiff]:
    """What a change, an undo or a redo did to each file. An unknown ID is `not_found`."""
    return _diffs(workspace, load(workspace, change).entries)


def _diffs(workspace: Workspace, entries: Sequence[Entry]) -> Iterator[FileDiff]:
    named = {workspace.relative(entry.path): entry for entry in entries}
    for name, (_, before, after, _) in without_implied_folders(named):
        if not workspace.admits(name):
            continue
        text = difference(name, content_of(before) or b"", content_of(after) or b"")
        if modes := mode_change(before, after):
            text = f"{modes}\n{text}"
        yield FileDiff(name, "deleted" if not after else "changed" if before else "created", text)
