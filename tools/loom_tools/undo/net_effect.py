"""The net effect of reversing a series of changes, file by file."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from loom_tools import ToolError, Workspace
from loom_tools.undo.timeline import Standing, load
from loom_tools.workspace.changeset.record import Entry, Version


def net_effect(workspace: Workspace, chosen: Sequence[Standing]) -> list[Entry]:
    """For each file, what must be there now and what replaces it.

    An `after` without a mode leaves the mode alone, so a later `chmod` survives.
    """
    net: dict[str, Entry] = {}
    for change, path, before, after in _moves(workspace, chosen):
        earlier = net.get(path)
        if earlier and content_of(earlier.after) != content_of(before):
            raise ToolError(
                f"{workspace.relative(path)} was also changed by something else, between {change} "
                "and the others, so nothing was written. Name fewer changes.",
                "stale",
            )
        if before and after and before.mode == after.mode:
            after = Version(
                after.content, earlier.after.mode if earlier and earlier.after else None
            )
        net[path] = Entry(path, earlier.before if earlier else before, after)
    return sorted(net.values())


def content_of(version: Version | None) -> bytes | None:
    return version.content if version else None


def _moves(
    workspace: Workspace, chosen: Sequence[Standing]
) -> Iterator[tuple[str, str, Version | None, Version | None]]:
    """A whole step is reversed from its own record, which is exact and outlives those it names."""
    for step, group in groupby(chosen, lambda each: each.step):
        members = list(group)
        if len(members) >= len(step.reverts):
            sources = [(step.id, False)]
        else:
            sources = [(each.id, each.undone) for each in members]
        for change, forwards in sources:
            for path, before, after, _ in load(workspace, change).entries:
                yield (change, path, before, after) if forwards else (change, path, after, before)
