"""What reversing a series of changes comes to, file by file."""

import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby

from loom_tools.errors import ToolError
from loom_tools.history.reading import Files
from loom_tools.undo.timeline import Standing, load
from loom_tools.workspace.changeset.record import Entry, Version
from loom_tools.workspace.paths import PathRules


def net_effect(workspace: PathRules, chosen: Sequence[Standing]) -> Files:
    """For each path, what must be there now and what replaces it.

    A file's `after` without a mode leaves the mode alone, so a later `chmod` survives.
    """
    net: dict[str, Entry] = {}
    uncovered = []
    for change, forwards in _sources(chosen):
        files = load(workspace, change)
        uncovered += files.uncovered
        if len(chosen) == 1 and chosen[0].undone and not forwards:
            files.entries.extend(_found_undone(workspace, chosen[0], files))
        for path, old, new, _ in files.entries:
            before, after = (old, new) if forwards else (new, old)
            earlier = net.get(path)
            if earlier and not agree(earlier.after, before):
                raise ToolError(
                    f"{workspace.relative(path)} was also changed by something else, between "
                    f"{change} and the others, so nothing was written. Name fewer changes, or go "
                    'back to before them all with action="rewind".',
                    "stale",
                )
            if before and after and before.mode == after.mode and kind_of(after) == stat.S_IFREG:
                mode = earlier.after.mode if earlier and earlier.after else None
                after = Version(after.content, mode)
            net[path] = Entry(path, earlier.before if earlier else before, after)
    return Files(sorted(net.values()), uncovered)


def kind_of(version: Version | None) -> int:
    """The file type of its mode, or 0 for nothing."""
    return stat.S_IFMT(version.mode or stat.S_IFREG) if version else 0


def content_of(version: Version | None) -> bytes | None:
    return version.content if version else None


def agree(one: Version | None, other: Version | None) -> bool:
    """Whether they are the same, apart from modes and from whether a folder is there."""
    kinds = {kind_of(one), kind_of(other)}
    return kinds <= {0, stat.S_IFDIR} or (len(kinds) == 1 and content_of(one) == content_of(other))


def _found_undone(workspace: PathRules, change: Standing, undo: Files) -> list[Entry]:
    """The entries that an undo lacks, because it found those files already as it wanted them."""
    with suppress(ToolError):  # The change itself may have expired.
        written = {entry.path for entry in undo.entries}
        entries = load(workspace, change.id).entries
        return [Entry(path, new, old) for path, old, new, _ in entries if path not in written]
    return []


def _sources(chosen: Sequence[Standing]) -> Iterator[tuple[str, bool]]:
    """The records to apply, and whether forwards.

    A whole step is reversed from its own record, which is exact and outlives those that it names.
    """
    for step, group in groupby(chosen, lambda each: each.step):
        members = list(group)
        if len(members) >= len(step.reverts):
            yield step.id, False
        else:
            yield from ((each.id, each.undone) for each in members)
